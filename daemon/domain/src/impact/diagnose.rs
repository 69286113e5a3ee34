//! Diagnostics about symbols. Only a breakage that the provider does not doubt is an error.

use std::collections::{BTreeMap, HashMap, HashSet};

use proto::text::{count, shorten, some_of};
use proto::{
    Breakage, ChangedFile, ChangedSymbol, Impact, Level, Link, RepoConfig, RepoPath, SymbolChange, SymbolId,
    SymbolKind,
};

use super::{changed_file, imports};
use crate::builtin::{Checks, Ignored, Observation};
use crate::source::Source;
use crate::{purpose, secrets};

pub const REMOVED_SYMBOL_USED: &str = "removed-symbol-used";
pub const SIGNATURE_CALLERS: &str = "signature-callers";
pub const UNTESTED_CHANGE: &str = "untested-change";

/// An edit this near a call shows that the author looked at it. Its arguments follow its line.
const LINES_BEFORE_CALL: usize = 2;
const LINES_AFTER_CALL: usize = 8;
const MESSAGE_CHARS: usize = 1_000;

/// Observations by file and rule, so that each file is read once.
pub(super) struct Observed {
    ignored: Ignored,
    by_file: BTreeMap<RepoPath, BTreeMap<&'static str, Vec<Observation>>>,
}

impl Observed {
    pub(super) fn add(&mut self, rule: &'static str, level: Level, path: &RepoPath, line: usize, what: &str) {
        if !self.ignored.covers(rule, path) {
            let message = shorten(&secrets::redact(what), MESSAGE_CHARS).into_owned();
            let observation = Observation { line: Some(line.max(1)), level, message };
            self.by_file.entry(path.clone()).or_default().entry(rule).or_default().push(observation);
        }
    }
}

/// `impact` is ranked.
pub(super) fn diagnose(
    impact: &Impact,
    files: &[ChangedFile],
    trusted: &RepoConfig,
    mut read: impl FnMut(&RepoPath) -> Source,
) -> Checks {
    let mut observed = Observed { ignored: Ignored::new(trusted), by_file: BTreeMap::new() };
    broken_lines(impact, &mut observed);
    untouched_callers(impact, files, &mut observed);
    untested(impact, &mut observed);
    imports::cycles(&impact.imports, &mut observed);
    imports::breaches(&impact.imports, &trusted.layers, &mut observed);

    let mut checks = Checks::new(trusted);
    for (path, rules) in observed.by_file {
        let source = read(&path);
        for (rule, observations) in rules {
            checks.report(rule, &path, &source, observations);
        }
    }
    checks
}

/// Overloads share an id, which the riskiest of them gets.
fn by_id(impact: &Impact, wanted: impl Fn(SymbolChange) -> bool) -> HashMap<&SymbolId, &ChangedSymbol> {
    let symbols = impact.symbols.iter().rev().filter(|changed| wanted(changed.change));
    symbols.map(|changed| (&changed.symbol.id, changed)).collect()
}

fn broken_lines(impact: &Impact, observed: &mut Observed) {
    let symbols = by_id(impact, |change| change <= SymbolChange::SignatureChanged);
    let calls = impact.callers.iter().map(|link| (link, "called"));
    let links = calls.chain(impact.uses.iter().map(|link| (link, "used")));
    let mut broken: Vec<(&Link, &Breakage, &str)> =
        links.filter_map(|(link, verb)| Some((link, link.breakage.as_ref()?, verb))).collect();
    // A line may both call and name a symbol. It is reported once, at the higher level.
    broken.sort_by_key(|(_, breakage, _)| breakage.doubt.is_some());
    let mut seen = HashSet::new();
    broken.retain(|(link, ..)| seen.insert((&link.path, link.line, &link.symbol)));

    for (link, Breakage { cause, doubt }, verb) in broken {
        let Some(changed) = symbols.get(&link.symbol) else { continue };
        let (SymbolId { path, name }, line) = (&changed.symbol.id, changed.symbol.line);
        let (rule, mut message) = if changed.change == SymbolChange::Removed {
            let fate = match &changed.renamed_to {
                Some(new) if new.path == *path => format!(" and is now `{}`", new.name),
                Some(new) => format!(" and is now `{}` in {}", new.name, new.path),
                None => String::new(),
            };
            let message = format!("`{name}` is still {verb} here, but was removed from {path}:{line}{fate}");
            (REMOVED_SYMBOL_USED, message)
        } else {
            (SIGNATURE_CALLERS, format!("The signature of `{name}` changed at {path}:{line}: here {cause}"))
        };
        message.extend(doubt.iter().map(|doubt| format!(". It may still work: {doubt}")));
        let level = if doubt.is_some() { Level::Warning } else { Level::Error };
        observed.add(rule, level, &link.path, link.line, &message);
    }
}

fn untouched_callers(impact: &Impact, files: &[ChangedFile], observed: &mut Observed) {
    let symbols = by_id(impact, |change| change == SymbolChange::SignatureChanged);
    let mut untouched: BTreeMap<&SymbolId, Vec<&Link>> = BTreeMap::new();
    for link in impact.callers.iter().filter(|link| symbols.contains_key(&link.symbol)) {
        let is_ignored = observed.ignored.covers(SIGNATURE_CALLERS, &link.path);
        if link.breakage.is_none() && !is_ignored && !is_touched(link, files) {
            untouched.entry(&link.symbol).or_default().push(link);
        }
    }
    for (id, calls) in untouched {
        let (Some(changed), Some((first, rest))) = (symbols.get(id), calls.split_first()) else { continue };
        let (level, what) = match changed.is_compatible {
            true => (Level::Note, "gained optional parameters"),
            false => (Level::Warning, "changed"),
        };
        let place = format!("{}:{}", id.path, changed.symbol.line);
        let mut message =
            format!("The signature of `{}` {what} at {place}, and this call was not touched", id.name);
        if !rest.is_empty() {
            let others = some_of(rest.iter().map(|link| format!("{}:{}", link.path, link.line)));
            message += &format!(", nor {}: {others}", count(rest.len(), "other"));
        }
        observed.add(SIGNATURE_CALLERS, level, &first.path, first.line, &message);
    }
}

fn is_touched(call: &Link, files: &[ChangedFile]) -> bool {
    let Some(file) = changed_file(files, &call.path) else { return false };
    // An edit to the neighbouring function says nothing of this one.
    let first = call.line.saturating_sub(LINES_BEFORE_CALL).max(call.span[0].min(call.line));
    let last = (call.line + LINES_AFTER_CALL).min(call.span[1].max(call.line));
    let next = file.hunks.partition_point(|hunk| hunk.candidate_line + hunk.added <= first);
    file.hunks.get(next).is_some_and(|hunk| hunk.candidate_line <= last)
}

fn untested(impact: &Impact, observed: &mut Observed) {
    let mut by_file: BTreeMap<&RepoPath, Vec<&ChangedSymbol>> = BTreeMap::new();
    for changed in impact.symbols.iter().filter(|changed| changed.is_tested == Some(false)) {
        if changed.change != SymbolChange::Removed && changed.symbol.kind != SymbolKind::Test {
            by_file.entry(&changed.symbol.id.path).or_default().push(changed);
        }
    }
    for (path, symbols) in by_file.into_iter().filter(|(path, _)| !purpose::is_test(path)) {
        let Some(first) = symbols.first() else { continue };
        let names = some_of(symbols.iter().map(|changed| format!("`{}`", changed.symbol.id.name)));
        let message = format!("No test was found to reach {names}");
        observed.add(UNTESTED_CHANGE, Level::Note, path, first.symbol.line, &message);
    }
}
