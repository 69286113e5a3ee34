//! What the security role gets around the diff: entry points, sinks, permissions and dependencies.

mod permissions;
mod signs;

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, HashSet};

use proto::text::shorten;
use proto::{ChangedFile, Link, RepoPath, Result, SectionKind, Symbol, SymbolKind, TOP_LEVEL};

use self::permissions::Shift;
use super::assignment::Assignment;
use super::correctness::{call_site, far_end};
use super::frozen::Text;
use super::packages;
use super::surroundings::Priority::{High, Normal};
use super::surroundings::{Offer, Surroundings, place};
use crate::purpose;

/// How far a function's decorators and signature, or a route above its nameless handler, are looked for.
const HEAD_LINES: usize = 12;
/// So that a lock file with a thousand changes leaves room for the rest, and the other way round.
const FIRST_HELPING: usize = 12;

/// What was seen, each with its rank. That in tests comes last.
#[derive(Default)]
struct Seen<'a> {
    entry_points: Vec<(bool, String)>,
    sinks: Vec<((bool, usize, bool), String)>,
    permissions: Vec<((bool, Shift), String)>,
    /// Changed functions that are an entry point, or hold a sink.
    exposed: HashSet<(&'a RepoPath, usize)>,
}

pub fn gather<'a>(assignment: &'a Assignment<'a>, around: &mut Surroundings<'a>) -> Result<()> {
    let mut functions: HashMap<&RepoPath, Vec<&Symbol>> = HashMap::new();
    for function in assignment.edited(SymbolKind::Function) {
        functions.entry(&function.id.path).or_default().push(function);
    }
    let (mut seen, mut dependencies) = (Seen::default(), Vec::new());
    for due in &assignment.files {
        let (file, in_test) = (&*due.served, purpose::is_test(&due.whole.path));
        let mut shifts = Vec::from_iter(permissions::of_mode(file));
        if file.kind.is_served() && !purpose::is_prose(&file.path) {
            let sides = assignment.texts.sides(file)?;
            shifts.extend(permissions::of_lines(file, &sides));
            seen.scan(file, &sides.candidate, functions.get(&file.path).map_or(&[], Vec::as_slice));
        }
        seen.permissions.extend(shifts.into_iter().map(|(shift, note)| ((in_test, shift), note)));
        let changes = packages::changes(file, &assignment.texts)?.into_iter().flatten();
        let is_locked = !file.kind.is_served();
        dependencies.extend(changes.map(|c| ((is_locked, c.step), format!("{}: {c}", file.path))));
    }

    let mut lists = [
        (SectionKind::Permissions, ranked(seen.permissions)),
        (SectionKind::Sinks, ranked(seen.sinks)),
        (SectionKind::EntryPoints, ranked(seen.entry_points)),
        (SectionKind::Dependencies, ranked(dependencies)),
    ];
    for (kind, offers) in &mut lists {
        around.offer(*kind, Normal, offers.take(FIRST_HELPING));
    }
    let (exposed, others): (Vec<_>, Vec<_>) = (assignment.edited(SymbolKind::Function))
        .partition(|function| seen.exposed.contains(&(&function.id.path, function.line)));
    around.offer(SectionKind::Diff, High, exposed.into_iter().map(Offer::whole));
    around.offer(SectionKind::EntryPoints, Normal, entries_among_callers(assignment));
    for (kind, offers) in lists {
        around.offer(kind, Normal, offers);
    }
    around.offer(SectionKind::Diff, Normal, others.into_iter().map(Offer::whole));
    Ok(())
}

impl<'a> Seen<'a> {
    /// Looks at the added lines, and at all of each changed function.
    fn scan(&mut self, file: &ChangedFile, text: &Text, functions: &[&'a Symbol]) {
        let (path, in_test) = (&file.path, purpose::is_test(&file.path));
        let added = file.hunks.iter().flat_map(|hunk| hunk.candidate_line..hunk.candidate_line + hunk.added);
        let mut lines: BTreeMap<usize, (bool, Option<&Symbol>)> = added.map(|n| (n, (true, None))).collect();
        let mut marks = HashSet::new();
        for &function in functions {
            for number in function.line..=function.end_line.min(text.last_line()) {
                lines.entry(number).or_default().1.get_or_insert(function);
            }
            if let Some(mark) = handler_mark(text, &function.id.name, [function.line, function.end_line]) {
                marks.insert(mark);
                self.exposed.insert((&function.id.path, function.line));
                let note = format!("{} is changed: {}", place(function), brief_line(text.line(mark)));
                self.entry_points.push((in_test, note));
            }
        }
        for (number, (is_added, function)) in lines {
            let line = text.line(number);
            let is_entry = || signs::is_route(line) || (function.is_none() && signs::marks_handler(line));
            if is_added && !marks.contains(&number) && is_entry() {
                self.entry_points.push((in_test, format!("{path}:{number} is new: {}", brief_line(line))));
            }
            if let Some((rank, danger)) = signs::sink(line) {
                self.exposed.extend(function.map(|function| (&function.id.path, function.line)));
                let within = function.map(|function| format!(" in {}", function.id.name)).unwrap_or_default();
                let age = if is_added { "new" } else { "unchanged" };
                let note = format!("{path}:{number}{within} ({danger}, {age}): {}", brief_line(line));
                self.sinks.push(((in_test, rank, !is_added), note));
            }
        }
    }
}

/// Callers, and lines that register a changed function as a handler.
fn entries_among_callers<'a>(assignment: &'a Assignment<'a>) -> Vec<Offer<'a>> {
    let impact = assignment.impact;
    let links = assignment.links(&impact.callers).chain(assignment.links(&impact.uses));
    let mut links: Vec<(usize, &Link)> = links.filter(|link| !link.in_test).enumerate().collect();
    // File by file, so that each is read once.
    links.sort_by_key(|(_, link)| &link.path);
    let entries = links.into_iter().filter_map(|(rank, link)| {
        let text = assignment.candidate(&link.path);
        let first = if link.name == TOP_LEVEL { 1 } else { link.span[0] };
        let mut above = (first..=link.line).rev().take(HEAD_LINES);
        let own = (link.name != TOP_LEVEL).then(|| handler_mark(&text, &link.name, link.span)).flatten();
        let mark = own.or_else(|| above.find(|&number| signs::is_route(text.line(number))))?;
        let relation =
            format!("is an entry point (line {mark}: {}) that reaches", brief_line(text.line(mark)));
        Some((rank, far_end(link, &relation, call_site(link))))
    });
    entries.collect::<BTreeMap<_, _>>().into_values().collect()
}

/// The line that shows a function to be an entry point.
fn handler_mark(text: &Text, name: &str, [first, last]: [usize; 2]) -> Option<usize> {
    let own_name = name.rsplit('.').next().unwrap_or(name);
    let head = || (first..=last).take(HEAD_LINES);
    let is_named = |line: &str| line.contains(own_name) && !line.trim_start().starts_with(['@', '#', '[']);
    let named = head().find(|&number| is_named(text.line(number))).unwrap_or(first);
    // Parameters may go on below the name.
    let goes_on = |number: usize| text.line(number).trim_end().ends_with(['(', ',']);
    let mut signature = head().take_while(|&number| number <= named || goes_on(number - 1));
    let by_convention = own_name.eq_ignore_ascii_case("main") || signs::is_controller_action(name);
    signature.find(|&number| signs::marks_handler(text.line(number))).or(by_convention.then_some(named))
}

fn ranked<'a, Rank: Ord>(mut notes: Vec<(Rank, String)>) -> std::vec::IntoIter<Offer<'a>> {
    notes.sort_by(|a, b| a.0.cmp(&b.0));
    notes.into_iter().map(|(_, note)| Offer::line(note)).collect::<Vec<_>>().into_iter()
}

fn brief_line(line: &str) -> Cow<'_, str> {
    shorten(line.trim(), 120)
}
