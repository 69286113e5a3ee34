//! What the architecture role gets around the diff: layer rules, new imports and the public surface.

use std::collections::HashMap;

use proto::text::{count, some_of};
use proto::{CycleHarm, LayerRule, NewImport, SectionKind, SymbolChange, SymbolId, SymbolKind};

use super::assignment::Assignment;
use super::correctness::describe;
use super::surroundings::Priority::Normal;
use super::surroundings::{Content, Offer, Surroundings, place};
use crate::patterns::Patterns;
use crate::purpose;

pub fn gather<'a>(assignment: &'a Assignment<'a>, around: &mut Surroundings<'a>) {
    let imports = assignment.impact.imports.iter().filter(|import| !assignment.is_carried(&import.path));
    let (cyclic, plain): (Vec<_>, Vec<_>) = imports.partition(|import| import.cycle.is_some());
    let rules = assignment.bundle.baseline.config.layers.iter();
    around.offer(SectionKind::Layers, Normal, rules.filter_map(|rule| layer_rule(assignment, rule)));
    around.offer(SectionKind::Imports, Normal, cyclic.into_iter().map(import));
    around.offer(SectionKind::Surface, Normal, surface(assignment));
    around.offer(SectionKind::Imports, Normal, plain.into_iter().map(import));

    let old_imports = assignment.diffs().filter(|due| !purpose::is_prose(&due.whole.path)).map(|due| {
        let path = &due.whole.path;
        let text = assignment.candidate(path);
        let lines = text.source.lines().zip(1..).filter(|(line, _)| purpose::is_import(line));
        let spans = lines.map(|(_, number)| [number; 2]).collect();
        Offer { label: format!("the imports of {path}"), content: Content::InDiff { path, spans } }
    });
    around.offer(SectionKind::Diff, Normal, old_imports);
}

fn layer_rule<'a>(assignment: &Assignment, rule: &LayerRule) -> Option<Offer<'a>> {
    let patterns = Patterns::validated(&rule.paths);
    let bound = some_of(assignment.files.iter().map(|due| &due.whole.path).filter(|p| patterns.matches(p)));
    let reason = rule.reason.as_ref().map(|reason| format!(" ({})", reason.trim())).unwrap_or_default();
    let (paths, forbidden) = (rule.paths.join(", "), rule.must_not_import.join(", "));
    let note = format!("{paths} must not import {forbidden}{reason}. This binds {bound}.");
    (!bound.is_empty()).then(|| Offer::note(format!("the rule for {paths}"), note))
}

fn import<'a>(import: &NewImport) -> Offer<'a> {
    let NewImport { path, line, module, target, cycle, .. } = import;
    let target = target.as_ref().map_or("outside the repository".into(), ToString::to_string);
    let cycle = cycle.as_ref().map(|cycle| {
        let harm = match cycle.harm {
            CycleHarm::DoesNotCompile => "does not compile",
            CycleHarm::LoadOrder => "depends on the order of loading",
            CycleHarm::Coupling => "ties the files together",
        };
        format!(". This closes a cycle that {harm}, through {}", some_of(&cycle.through))
    });
    let note = format!("{path}:{line} now imports {module} ({target}){}", cycle.unwrap_or_default());
    Offer::note(format!("{module} ({path}:{line})"), note)
}

fn surface<'a>(assignment: &'a Assignment<'a>) -> impl Iterator<Item = Offer<'a>> {
    let impact = assignment.impact;
    let mut outside_uses: HashMap<&SymbolId, Vec<_>> = HashMap::new();
    for link in impact.callers.iter().chain(&impact.uses).filter(|link| link.path != link.symbol.path) {
        outside_uses.entry(&link.symbol).or_default().push(&link.path);
    }
    for paths in outside_uses.values_mut() {
        paths.sort();
        paths.dedup();
    }
    let public = assignment.symbols().filter(|changed| {
        let is_test = changed.symbol.kind == SymbolKind::Test || purpose::is_test(&changed.symbol.id.path);
        changed.is_public && changed.change != SymbolChange::BodyChanged && !is_test
    });
    public.map(move |changed| {
        let users = outside_uses.get(&changed.symbol.id);
        let users =
            users.map(|paths| format!("; used in {}: {}", count(paths.len(), "other file"), some_of(paths)));
        Offer::note(place(&changed.symbol), describe(changed) + &users.unwrap_or_default())
    })
}
