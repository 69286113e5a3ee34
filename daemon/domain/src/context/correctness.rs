//! What the correctness role gets around the diff: whole changed functions, their callers and their callees.

use std::collections::HashSet;

use proto::{Breakage, ChangedSymbol, Link, SectionKind, SymbolKind, TOP_LEVEL};

use super::assignment::Assignment;
use super::surroundings::Priority::{Always, High, Normal};
use super::surroundings::{Content, Offer, Surroundings, place};

const CALLERS_ALWAYS_SHOWN: usize = 5;
/// A function of up to this many lines is shown whole.
const SHORT_FUNCTION: usize = 14;
/// Otherwise: the lines on each side of a call, and those at the start of a callee.
const CALL_MARGIN: usize = 3;
const CALLEE_HEAD: usize = 6;
/// So that a function with many callers leaves room for its callees, and the other way round.
const FIRST_HELPING: usize = 5;

pub fn gather<'a>(assignment: &'a Assignment<'a>, around: &mut Surroundings<'a>) {
    let impact = assignment.impact;
    let functions = assignment.edited(SymbolKind::Function).chain(assignment.edited(SymbolKind::Test));
    around.offer(SectionKind::Diff, High, functions.map(Offer::whole));

    let is_broken = |link: &&Link| link.breakage.is_some();
    let calls = || assignment.links(&impact.callers);
    let uses = || assignment.links(&impact.uses);
    let mut broken = calls().filter(is_broken).map(caller).chain(uses().filter(is_broken).map(user));
    let mut sound = calls().filter(|link| !is_broken(link)).map(caller);
    let sound_among_first = calls().take(CALLERS_ALWAYS_SHOWN).filter(|link| !is_broken(link)).count();
    around.offer(SectionKind::Callers, Always, broken.by_ref().take(CALLERS_ALWAYS_SHOWN));
    around.offer(SectionKind::Callers, Normal, broken);
    around.offer(SectionKind::Callers, Always, sound.by_ref().take(sound_among_first));
    around.offer(
        SectionKind::Symbols,
        Normal,
        assignment.symbols().map(|s| Offer::note(place(&s.symbol), describe(s))),
    );

    let mut seen = HashSet::new();
    let callees = assignment.links(&impact.callees).filter(|link| seen.insert((&link.path, link.span)));
    let mut callees = callees.map(callee);
    around.offer(SectionKind::Callees, Normal, callees.by_ref().take(FIRST_HELPING));
    around.offer(SectionKind::Callers, Normal, sound);
    around.offer(SectionKind::Callees, Normal, callees);
    around.offer_first(SectionKind::Callers, FIRST_HELPING, uses().filter(|link| !is_broken(link)).map(user));
    let possible =
        assignment.links(&impact.possible_callers).map(|link| far_end(link, "may call", [link.line; 2]));
    around.offer_first(SectionKind::Callers, FIRST_HELPING, possible);
}

/// `SIGNATURE_CHANGED function Cart.total (cart.py:12)`.
pub fn describe(changed: &ChangedSymbol) -> String {
    let remark = match &changed.renamed_to {
        Some(new) => format!(", now {} in {}", new.name, new.path),
        None if changed.is_compatible => ", by optional parameters only".into(),
        None => String::new(),
    };
    format!("{} {} {}{remark}", changed.change, changed.symbol.kind, place(&changed.symbol))
}

/// The call with its function where that is short, and else with the lines beside it.
pub fn call_site(link: &Link) -> [usize; 2] {
    let [first, last] = link.span;
    let window = [link.line.saturating_sub(CALL_MARGIN), link.line.saturating_add(CALL_MARGIN)];
    match link.name.as_str() {
        TOP_LEVEL => window,
        _ if is_short(link) => link.span,
        _ => [window[0].max(first), window[1].min(last)],
    }
}

pub fn far_end<'a>(link: &'a Link, relation: &str, span: [usize; 2]) -> Offer<'a> {
    let Link { path, name, line, symbol, confidence, reason, .. } = link;
    let label = format!("{name} ({path}:{line})");
    let breakage = link.breakage.as_ref().map(|Breakage { cause, doubt }| match doubt {
        None => format!(" BROKEN: {cause}"),
        Some(doubt) => format!(" PERHAPS BROKEN: {cause} ({doubt})"),
    });
    let heading = format!(
        "{label} {relation} {} [{confidence}: {reason}]{}",
        symbol.name,
        breakage.unwrap_or_default()
    );
    Offer { label, content: Content::Code { heading, path, span, key_line: *line } }
}

fn is_short(link: &Link) -> bool {
    link.span[1].saturating_sub(link.span[0]) < SHORT_FUNCTION
}

fn caller(link: &Link) -> Offer<'_> {
    far_end(link, "calls", call_site(link))
}

fn user(link: &Link) -> Offer<'_> {
    far_end(link, "uses", [link.line; 2])
}

fn callee(link: &Link) -> Offer<'_> {
    let head = [link.line, link.line.saturating_add(CALLEE_HEAD - 1).min(link.span[1])];
    match is_short(link) {
        true => far_end(link, "is called by", link.span),
        false => far_end(link, &format!("runs to line {}, and is called by", link.span[1]), head),
    }
}
