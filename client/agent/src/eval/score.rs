//! Precision and recall, with each finding and each known one paired at most once.

use std::collections::{HashMap, HashSet};

use proto::Location;
use serde::Serialize;

/// In lines, as AACR-Bench has it.
const REACH: usize = 1;

#[derive(Default, Serialize)]
pub struct Score {
    pub known: usize,
    pub reported: usize,
    pub matched: usize,
    /// Each is absent where its divisor is 0.
    pub precision: Option<f64>,
    pub recall: Option<f64>,
}

impl Score {
    pub(super) fn new(known: usize, reported: usize, matched: usize) -> Self {
        let share = |of: usize| (of > 0).then(|| matched as f64 / of as f64);
        Self { known, reported, matched, precision: share(reported), recall: share(known) }
    }

    pub(super) fn total<'a>(all: impl Iterator<Item = &'a Self>) -> Self {
        all.fold(Self::default(), |sum, one| {
            Self::new(sum.known + one.known, sum.reported + one.reported, sum.matched + one.matched)
        })
    }
}

/// A claim about a whole file does not find what is known of one line.
pub fn is_at(found: &Location, known: &Location) -> bool {
    let is_near = match (found.lines(), known.lines()) {
        (Some(a), Some(b)) => *a.start() <= b.end().saturating_add(REACH) && *b.start() <= a.end() + REACH,
        (_, known) => known.is_none(),
    };
    is_near && found.side == known.side && Some(&found.path) == known.path.normalized().as_ref()
}

/// The most pairs that can be made, given the known findings that each reported one matches.
pub fn pairs(candidates: &[Vec<usize>]) -> usize {
    fn seat(
        one: usize,
        candidates: &[Vec<usize>],
        taken: &mut HashMap<usize, usize>,
        tried: &mut HashSet<usize>,
    ) -> bool {
        candidates[one].iter().any(|&known| {
            let is_free = tried.insert(known)
                && taken.get(&known).copied().is_none_or(|other| seat(other, candidates, taken, tried));
            is_free.then(|| taken.insert(known, one)).is_some()
        })
    }
    let mut taken = HashMap::new();
    (0..candidates.len()).filter(|&one| seat(one, candidates, &mut taken, &mut HashSet::new())).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_is_paired_twice_and_order_costs_no_pair() {
        assert_eq!(pairs(&[vec![0], vec![0], vec![]]), 1);
        assert_eq!(pairs(&[vec![0, 1], vec![0]]), 2);
    }
}
