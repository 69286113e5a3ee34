//! Puts first what a reviewer most needs to see, and removes duplicates.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use proto::{ChangedFile, Impact, Link, RepoPath, SymbolId, SymbolKind};

use super::changed_file;

pub(super) fn rank(impact: &mut Impact, files: &[ChangedFile]) {
    let Impact { symbols, callers, possible_callers, uses, callees, tests, imports, .. } = impact;
    for links in [&mut *callers, possible_callers, uses, callees] {
        links.sort_by_cached_key(|link| {
            let is_touched = changed_file(files, &link.path).is_some();
            (soundness(link), link.confidence, link.in_test, is_touched, site(link))
        });
        keep_first(links, site);
    }
    let known: HashSet<_> = callers.iter().map(site).collect();
    possible_callers.retain(|link| !known.contains(&site(link)));

    let mut calls: HashMap<&SymbolId, usize> = HashMap::new();
    callers.iter().for_each(|link| *calls.entry(&link.symbol).or_default() += 1);
    symbols.sort_by_cached_key(|changed| {
        let (symbol, id) = (&changed.symbol, &changed.symbol.id);
        let risk = (changed.change, !changed.is_public, Reverse(calls.get(id).copied()));
        // Nothing depends on a test, however it changed.
        (symbol.kind == SymbolKind::Test, risk, id.path.clone(), symbol.line, id.name.clone())
    });
    keep_first(symbols, |changed| (changed.symbol.id.clone(), changed.symbol.line, changed.change as u8));

    // Backwards, so that overloads get the place of their riskiest.
    let places = symbols.iter().enumerate().rev().map(|(place, changed)| (&changed.symbol.id, place));
    let places: HashMap<&SymbolId, usize> = places.collect();
    for links in [callers, possible_callers, uses, callees] {
        take_turns(links, &places);
    }

    keep_first(tests, |test| (test.path.clone(), test.name.clone()));
    imports.sort_by_cached_key(|new| {
        (new.cycle.is_none(), new.path.clone(), new.line, new.module.clone(), new.target.clone())
    });
    imports.dedup();
}

/// What makes two links the same.
pub(super) fn site(link: &Link) -> (RepoPath, usize, SymbolId) {
    (link.path.clone(), link.line, link.symbol.clone())
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Soundness {
    Broken,
    PerhapsBroken,
    Sound,
}

fn soundness(link: &Link) -> Soundness {
    match &link.breakage {
        Some(breakage) if breakage.doubt.is_none() => Soundness::Broken,
        Some(_) => Soundness::PerhapsBroken,
        None => Soundness::Sound,
    }
}

/// Each symbol's best link, then each symbol's second, and so on. `links` come best first.
fn take_turns(links: &mut Vec<Link>, places: &HashMap<&SymbolId, usize>) {
    // A second call in one function shows less than the first in another.
    let repeats =
        occurrences(links, |link| (link.symbol.clone(), link.path.clone(), link.name.clone(), link.span));
    reorder(links, repeats, |_, repeat| repeat > 0);
    let turns = occurrences(links, |link| (soundness(link), link.symbol.clone()));
    let place = |link: &Link| places.get(&link.symbol).copied().unwrap_or(usize::MAX);
    reorder(links, turns, |link, turn| (soundness(link), turn, place(link)));
}

/// For each link, how many before it have its key.
fn occurrences<K: Eq + Hash>(links: &[Link], key: impl Fn(&Link) -> K) -> Vec<usize> {
    let mut seen: HashMap<K, usize> = HashMap::new();
    links.iter().map(|link| *seen.entry(key(link)).and_modify(|count| *count += 1).or_default()).collect()
}

fn reorder<K: Ord>(links: &mut Vec<Link>, numbers: Vec<usize>, key: impl Fn(&Link, usize) -> K) {
    let mut numbered: Vec<(Link, usize)> = links.drain(..).zip(numbers).collect();
    numbered.sort_by_cached_key(|(link, number)| key(link, *number));
    links.extend(numbered.into_iter().map(|(link, _)| link));
}

fn keep_first<T, K: Eq + Hash>(items: &mut Vec<T>, key: impl Fn(&T) -> K) {
    let mut seen = HashSet::new();
    items.retain(|item| seen.insert(key(item)));
}
