//! Follows a finding's lines from the frozen file into the working tree.

use std::ops::RangeInclusive;

use proto::Hunk;

use crate::source::Source;

/// Where `lines` of `frozen` begin in `now`, which `hunks` made of it, if they are still there.
pub fn follow(frozen: &Source, lines: &RangeInclusive<usize>, hunks: &[Hunk], now: &Source) -> Option<usize> {
    through_edits(lines, hunks).or_else(|| moved_to(frozen, lines, now))
}

/// Where the first of `lines` stands after `hunks`, unless they edit or split any of them.
fn through_edits(lines: &RangeInclusive<usize>, hunks: &[Hunk]) -> Option<usize> {
    let mut first = *lines.start();
    for hunk in hunks.iter().take_while(|hunk| hunk.base_line <= *lines.end()) {
        let after = lines.start().checked_sub(hunk.base_line + hunk.removed)?;
        first = hunk.candidate_line + hunk.added + after;
    }
    Some(first)
}

/// Where the same `lines` of `frozen` begin in `now`, if at exactly one place. A twin that the frozen file
/// already had is no sign that they moved.
pub fn moved_to(frozen: &Source, lines: &RangeInclusive<usize>, now: &Source) -> Option<usize> {
    let then = frozen.code_lines();
    let block: Vec<&str> =
        then.iter().copied().take(*lines.end()).skip(lines.start().saturating_sub(1)).collect();
    let only_place = |all: &[&str]| {
        let mut places = all.windows(block.len().max(1)).zip(1..).filter(|(window, _)| *window == block);
        places.next().filter(|_| places.next().is_none()).map(|(_, line)| line)
    };
    only_place(&then).and_then(|_| only_place(&now.code_lines()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_followed_past_edits_and_not_through_them() {
        let follow = |base_line, removed, added| {
            through_edits(&(5..=6), &[Hunk { base_line, removed, candidate_line: base_line, added }])
        };
        assert_eq!(
            [follow(1, 0, 2), follow(5, 0, 1), follow(3, 2, 0), follow(7, 0, 9)],
            [7, 6, 3, 5].map(Some)
        );
        assert_eq!([follow(6, 0, 1), follow(4, 2, 2), follow(6, 1, 1)], [None; 3]);
    }

    #[test]
    fn only_a_line_without_a_twin_can_be_said_to_have_moved() {
        let [frozen, now] = ["a\nb\nb\n", "b\n  a\na \n"].map(|text| Source::new(text.as_bytes()));
        assert_eq!([1, 2].map(|line| moved_to(&frozen, &(line..=line), &now)), [Some(3), None]);
    }

    #[test]
    fn a_line_that_a_diff_shows_as_edited_is_sought_by_its_text() {
        let [frozen, now] = ["a\nb\nc\n", "b\nc\na\n"].map(|text| Source::new(text.as_bytes()));
        let rewritten = [Hunk { base_line: 1, removed: 3, candidate_line: 1, added: 3 }];
        assert_eq!(follow(&frozen, &(1..=1), &rewritten, &now), Some(3));
    }
}
