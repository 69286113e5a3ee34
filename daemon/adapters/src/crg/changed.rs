//! Which of a file's definitions the hunks touch.
//!
//! CRG's own `detect-changes` counts enclosing classes, depends on Git's settings, and answers "no changes"
//! when it cannot tell.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use domain::source::Source;
use proto::{Hunk, SymbolChange};

/// The indices of the innermost `spans` around the changed lines.
pub fn touched(
    spans: &[[usize; 2]],
    hunks: &[Hunk],
    base: &Source,
    candidate: &Source,
) -> BTreeMap<usize, SymbolChange> {
    let (before, after): (Vec<&str>, Vec<&str>) = (base.lines().collect(), candidate.lines().collect());
    let mut widest_first: Vec<usize> = (0..spans.len()).collect();
    widest_first.sort_by_key(|&index| Reverse(spans[index][1] - spans[index][0]));
    let mut owners = vec![None; after.len() + 1];
    for index in widest_first {
        let [first, last] = spans[index];
        owners.iter_mut().take(last.saturating_add(1)).skip(first).for_each(|owner| *owner = Some(index));
    }
    let owner = |line: usize| owners.get(line).copied().flatten();

    let mut touched = BTreeMap::new();
    for hunk in hunks {
        let added = hunk.candidate_line..hunk.candidate_line + hunk.added;
        let filled = added.clone().filter(|&line| depth(&after, line).is_some());
        for index in filled.filter_map(owner) {
            let is_new = hunk.removed == 0 && spans[index].iter().all(|end| added.contains(end));
            touched.insert(index, if is_new { SymbolChange::Added } else { SymbolChange::BodyChanged });
        }
        // Lines removed from inside a definition, or from the end of one that indentation closes.
        let lost_lines = |&index: &usize| {
            let [first, last] = spans[index];
            last >= hunk.candidate_line || depth(&before, hunk.base_line) > depth(&after, first)
        };
        let above = owner(hunk.candidate_line.saturating_sub(1)).filter(|_| hunk.added == 0);
        touched.extend(above.filter(lost_lines).map(|index| (index, SymbolChange::BodyChanged)));
    }
    touched
}

/// The indentation of a line that is not blank.
fn depth(lines: &[&str], number: usize) -> Option<usize> {
    lines.get(number.checked_sub(1)?)?.find(|c: char| !c.is_whitespace())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_innermost_definition_changes() {
        let candidate = Source::new(b"class A:\n  def f():\n    one\n\n  def g():\n    two\n");
        let base = Source::new(b"class A:\n  def f():\n    one\n    gone\n\n  def h():\n");
        let check = |base_line, removed, candidate_line, added| {
            let hunks = [Hunk { base_line, removed, candidate_line, added }];
            Vec::from_iter(touched(&[[1, 6], [2, 3], [5, 6]], &hunks, &base, &candidate))
        };
        assert_eq!(check(3, 1, 3, 1), [(1, SymbolChange::BodyChanged)]);
        assert_eq!(check(4, 0, 4, 3), [(2, SymbolChange::Added)]);
        assert_eq!(check(4, 1, 4, 0), [(1, SymbolChange::BodyChanged)]);
        assert_eq!(check(5, 2, 4, 0), []);
    }
}
