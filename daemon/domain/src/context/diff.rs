//! One file's changes as numbered rows. Every changed line is there; a role chooses only the surroundings.

use bstr::ByteSlice;
use proto::{ChangedFile, Hunk};

use super::paging;
use crate::roles::{self, Viewpoint};
use crate::source::Source;

const GAP: &str = "      …";

/// A changed file's bytes, empty on a side where it is absent or has no lines.
pub struct BothSides {
    pub base: Vec<u8>,
    pub candidate: Vec<u8>,
}

pub fn rows(file: &ChangedFile, sides: &BothSides, viewpoint: &Viewpoint) -> Vec<String> {
    let (base, candidate) = (Source::new(&sides.base), Source::new(&sides.candidate));
    let (base, candidate) = (base.shown(), candidate.shown());
    let reach = if (viewpoint.is_focus)(file) { viewpoint.surroundings.0 } else { viewpoint.surroundings.1 };

    let mut rows = paging::rows("", &super::heading(file));
    rows.extend(unseen_changes(sides));
    let push = |rows: &mut Vec<String>, lines: &[String], number: usize, marker: char| {
        rows.extend(paging::numbered(number, marker, lines.get(number - 1).map_or("", String::as_str)));
    };

    // A last, empty hunk past the end of the file brings out the lines after the real ones.
    let end = Hunk { base_line: 1, removed: 0, candidate_line: candidate.len() + 1, added: 0 };
    let mut next = 1;
    for (index, hunk) in file.hunks.iter().chain([&end]).enumerate() {
        for number in next..hunk.candidate_line {
            let follows_hunk = index > 0 && number < next + reach;
            let precedes_hunk = index < file.hunks.len() && number + reach >= hunk.candidate_line;
            let is_import = || candidate.get(number - 1).is_some_and(|line| roles::is_import(line));
            if follows_hunk || precedes_hunk || (viewpoint.shows_imports && is_import()) {
                push(&mut rows, candidate, number, ' ');
            } else if rows.last().is_none_or(|row| row != GAP) {
                rows.push(GAP.into());
            }
        }
        next = hunk.candidate_line + hunk.added;
        (hunk.base_line..hunk.base_line + hunk.removed).for_each(|number| push(&mut rows, base, number, '-'));
        (hunk.candidate_line..next).for_each(|number| push(&mut rows, candidate, number, '+'));
    }
    rows
}

/// Changes that would otherwise show as a line replaced by itself.
fn unseen_changes(sides: &BothSides) -> Vec<String> {
    let traits = |bytes: &[u8]| {
        [
            ("CRLF line endings", bytes.contains_str("\r\n")),
            ("a final newline", bytes.ends_with(b"\n")),
            ("a byte-order mark", bytes.starts_with("\u{FEFF}".as_bytes())),
        ]
    };
    if sides.base.is_empty() || sides.candidate.is_empty() {
        return Vec::new();
    }
    let changed =
        traits(&sides.candidate).into_iter().zip(traits(&sides.base)).filter(|(now, before)| now != before);
    changed
        .map(|((what, has), _)| format!("The file {} {what}.", if has { "now has" } else { "no longer has" }))
        .collect()
}

#[cfg(test)]
mod tests {
    use proto::Role;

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
        let sides = BothSides { base: base.into(), candidate: candidate.into() };
        let rows = rows(&file, &sides, roles::viewpoint(&Role::new("architecture")).unwrap());
        let rows: Vec<&str> = rows.iter().map(|row| row.trim()).collect();
        assert_eq!(
            rows.join("|"),
            "MODIFIED a.py (+2 -2)|1   import os|…|5   5|6   6|7   7|8 - old|8 + new|9 + newer|\
             10   9|11   10|12   11|13   12|13 - gone"
        );
    }
}
