//! What the test role gets around the diff: weakened tests, untested symbols and related tests.

use std::collections::HashMap;

use proto::{Diagnostic, RelatedTest, SectionKind, SymbolChange, SymbolKind, TOP_LEVEL};

use super::assignment::Assignment;
use super::checks;
use super::correctness::describe;
use super::surroundings::Priority::{Always, High, Normal};
use super::surroundings::{Content, Offer, Surroundings, place};
use crate::weakening;

/// A longer test is cut after this many lines.
const TEST_LINES: usize = 30;

pub fn is_weakening(diagnostic: &Diagnostic) -> bool {
    [weakening::DELETED, weakening::SKIPPED, weakening::FOCUSED, weakening::ASSERTION_REMOVED]
        .contains(&diagnostic.rule_id.as_str())
}

pub fn gather<'a>(assignment: &'a Assignment<'a>, around: &mut Surroundings<'a>) {
    // Other roles get these among the diagnostics, which no budget trims.
    let weakened = assignment.bundle.diagnostics.iter().filter(|diagnostic| is_weakening(diagnostic));
    around.offer(SectionKind::WeakenedTests, Always, weakened.map(checks::describe).map(Offer::line));
    around.offer(SectionKind::Diff, High, assignment.edited(SymbolKind::Test).map(Offer::whole));

    let untested =
        assignment.symbols().filter(|s| s.is_tested == Some(false) && s.change != SymbolChange::Removed);
    around.offer(SectionKind::Untested, Normal, untested.map(|s| Offer::note(place(&s.symbol), describe(s))));
    around.offer(SectionKind::RelatedTests, Normal, related(assignment).map(test));
    around.offer(SectionKind::Diff, Normal, assignment.edited(SymbolKind::Function).map(Offer::whole));
}

/// Without the tests that are carried themselves, or call nothing but carried code.
fn related<'a>(assignment: &'a Assignment<'a>) -> impl Iterator<Item = &'a RelatedTest> {
    let mut calls_due_code = HashMap::new();
    for link in &assignment.impact.callers {
        *calls_due_code.entry((&link.path, &link.name)).or_default() |=
            !assignment.is_carried(&link.symbol.path);
    }
    assignment.impact.tests.iter().filter(move |test| {
        let is_due = calls_due_code.get(&(&test.path, &test.name)).copied();
        is_due.unwrap_or_else(|| !assignment.files.is_empty() && !assignment.is_carried(&test.path))
    })
}

fn test(test: &RelatedTest) -> Offer<'_> {
    let RelatedTest { path, name, span: [first, last], confidence, reason } = test;
    if name == TOP_LEVEL {
        return Offer::note(path.to_string(), format!("{path} [{confidence}: {reason}]"));
    }
    let heading = format!("{name} ({path}:{first}-{last}) [{confidence}: {reason}]");
    let span = [*first, first.saturating_add(TEST_LINES - 1).min(*last)];
    let content = Content::Code { heading, path, span, key_line: *first };
    Offer { label: format!("{name} ({path}:{first})"), content }
}
