//! One file's changes as numbered rows. Every changed line is there; a role chooses only the surroundings.

use std::collections::BTreeSet;

use proto::{ChangedFile, Hunk};

use super::frozen::{BothSides, Text};
use super::paging::{self, Row};

pub const GAP: &str = "      …";
/// Unchanged lines on each side of a hunk, whatever the budget.
const MARGIN: usize = 3;

/// Whether one of these lines of the candidate is changed, or in the margin of a hunk.
pub fn shows_any(file: &ChangedFile, first: usize, last: usize) -> bool {
    let next = file.hunks.partition_point(|hunk| hunk.candidate_line + hunk.added + MARGIN <= first);
    file.hunks.get(next).is_some_and(|hunk| hunk.candidate_line <= last.saturating_add(MARGIN))
}

/// `widened` are further lines of the candidate to show.
pub fn rows(file: &ChangedFile, sides: &BothSides, widened: &BTreeSet<usize>) -> Vec<Row> {
    let BothSides { base, candidate } = sides;
    let opening = paging::rows("", &super::summary::heading(file)).into_iter().chain(unseen_changes(sides));
    let mut rows: Vec<Row> = opening.map(Row::Needed).collect();
    let push = |rows: &mut Vec<Row>, text: &Text, number: usize, marker: char| {
        let row = if marker == ' ' { Row::Surrounding } else { Row::Needed };
        rows.extend(paging::numbered(number, marker, text.line(number)).into_iter().map(row));
    };

    // A last, empty hunk past the end of the file brings out the lines after the real ones.
    let end = Hunk { base_line: 1, removed: 0, candidate_line: candidate.last_line() + 1, added: 0 };
    let mut next = 1;
    for hunk in file.hunks.iter().chain([&end]) {
        for number in next..hunk.candidate_line {
            if shows_any(file, number, number) || widened.contains(&number) {
                push(&mut rows, candidate, number, ' ');
            } else if rows.last().is_none_or(|row| row.text() != GAP) {
                rows.push(Row::Surrounding(GAP.into()));
            }
        }
        next = hunk.candidate_line + hunk.added;
        (hunk.base_line..hunk.base_line + hunk.removed).for_each(|number| push(&mut rows, base, number, '-'));
        (hunk.candidate_line..next).for_each(|number| push(&mut rows, candidate, number, '+'));
    }
    rows
}

/// Changes that would otherwise show as a line replaced by itself.
pub fn unseen_changes(sides: &BothSides) -> impl Iterator<Item = String> {
    let changed = sides.candidate.traits.iter().zip(&sides.base.traits).filter(|(now, before)| now != before);
    changed.map(|((what, has), _)| {
        format!("The file {} {what}.", if *has { "now has" } else { "no longer has" })
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::changed;

    #[test]
    fn each_side_keeps_its_own_numbers() {
        let base = "import os\n2\n3\n4\n5\n6\n7\nold\n9\n10\n11\n12\ngone\n";
        let candidate = "import os\n2\n3\n4\n5\n6\n7\nnew\nnewer\n9\n10\n11\n12\n";
        let mut file = changed("a.py", Some(base), Some(candidate));
        file.hunks = vec![
            Hunk { base_line: 8, removed: 1, candidate_line: 8, added: 2 },
            Hunk { base_line: 13, removed: 1, candidate_line: 14, added: 0 },
        ];
        let [base, candidate] = [base, candidate].map(|text| Text::new(text.as_bytes()).into());
        let rows = rows(&file, &BothSides { base, candidate }, &[1].into());
        let rows: Vec<&str> = rows.iter().map(|row| row.text().trim()).collect();
        assert_eq!(
            rows.join("|"),
            "MODIFIED a.py (+2 -2)|1   import os|…|5   5|6   6|7   7|8 - old|8 + new|9 + newer|\
             10   9|11   10|12   11|13   12|13 - gone"
        );
    }
}
