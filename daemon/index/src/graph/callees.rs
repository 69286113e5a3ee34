//! Finds what the changed functions call.

use proto::text::count;
use proto::{Link, SymbolChange};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Graph;
use super::changes::Change;
use crate::outline::Usage;
use crate::resolve::DefId;

/// Of one function's calls, as many are followed: first those on changed lines, then the nearest to one.
const CALLS_FOLLOWED: usize = 24;
const FUNCTIONS_FOLLOWED: usize = 200;

impl Graph<'_> {
    pub(super) fn callees(&self, changes: &[Change]) -> Vec<Link> {
        let is_followed = |change: &&Change| {
            change.symbol.change != SymbolChange::Removed
                && self.now.kind(change.id).is_callable()
                && !self.is_test(change.id)
        };
        let mut functions = changes.iter().filter(is_followed);
        let mut calls: FxHashMap<DefId, Vec<_>> =
            functions.by_ref().take(FUNCTIONS_FOLLOWED).map(|it| (it.id, Vec::new())).collect();
        for file in calls.keys().map(|id| id.file).collect::<FxHashSet<_>>() {
            for reference in
                self.code.outline(file).references.iter().filter(|it| matches!(it.usage, Usage::Call(_)))
            {
                let own = reference.within.and_then(|def| calls.get_mut(&DefId { file, def }));
                own.into_iter().for_each(|own| own.push(*reference));
            }
        }
        let cut_short = functions.count() + calls.values().filter(|own| own.len() > CALLS_FOLLOWED).count();
        self.code.leave_out(cut_short, |cut| format!("some callees of {}", count(cut, "function")));

        let mut links = Vec::new();
        for change in changes {
            let Some(mut calls) = calls.remove(&change.id) else { continue };
            let hunks = self.code.change_of(change.id.file).map_or(&[][..], |file| &file.hunks);
            calls.sort_by_cached_key(|call| {
                let line = call.line as usize;
                let next = hunks.partition_point(|hunk| hunk.candidate_line + hunk.added <= line);
                let around = hunks.iter().skip(next.saturating_sub(1)).take(2);
                let last = |hunk: &proto::Hunk| hunk.candidate_line + hunk.added.saturating_sub(1);
                (around.map(|hunk| line.abs_diff(line.clamp(hunk.candidate_line, last(hunk)))).min(), line)
            });
            let mut seen = FxHashSet::from_iter([change.id]);
            for found in
                calls.iter().take(CALLS_FOLLOWED).flat_map(|call| self.now.targets(change.id.file, call))
            {
                let Some(id) =
                    found.definition().filter(|id| self.now.kind(*id).is_callable() && seen.insert(*id))
                else {
                    continue;
                };
                let (symbol, (confidence, reason)) =
                    (self.symbol(id), self.weigh(change.id.file, Some(found.basis)));
                links.push(Link {
                    path: symbol.id.path,
                    name: symbol.id.name,
                    line: self.now.with(id, |it| it.line as usize),
                    span: [symbol.line, symbol.end_line],
                    symbol: change.symbol.symbol.id.clone(),
                    confidence,
                    reason: reason.into(),
                    in_test: self.is_test_code(id.file, Some(id.def)),
                    breakage: None,
                });
            }
        }
        links
    }
}
