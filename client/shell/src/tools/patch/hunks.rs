//! Finds each hunk's place in a file by its text. A line number only chooses among places that fit.

use proto::text::{shorten, some_of};

use super::parse::{Hunk, Row};
use crate::tools::text::line_end;

pub fn apply(text: &str, hunks: &[Hunk]) -> Result<String, String> {
    let (end, mut ends_in_newline) = (line_end(text), text.is_empty() || text.ends_with('\n'));
    let whole = if ends_in_newline { text.into() } else { format!("{text}{end}") };
    let (lines, bare): (Vec<&str>, Vec<&str>) = whole.split_inclusive('\n').zip(whole.lines()).unzip();
    let (mut patched, mut next) = (String::new(), 0);
    for (hunk, number) in hunks.iter().zip(1..) {
        let start = locate(&bare, next, hunk).map_err(|cause| format!("hunk {number} {cause}"))?;
        patched.extend(lines[next..start].iter().copied());
        next = start;
        for (row, text) in &hunk.rows {
            match row {
                Row::Kept => patched += lines[next],
                Row::Added => patched.extend([text, end]),
                Row::Removed => {}
            }
            next += usize::from(*row != Row::Added);
        }
        ends_in_newline = hunk.ends_in_newline.filter(|_| next == lines.len()).unwrap_or(ends_in_newline);
    }
    patched.extend(lines[next..].iter().copied());
    // A carriage return that ended the file is the user's own, and no half of a line end.
    let last_end = if text.ends_with('\r') { end } else { "\r\n" };
    let cut = patched.strip_suffix(last_end).or(patched.strip_suffix('\n')).filter(|_| !ends_in_newline);
    Ok(cut.unwrap_or(&patched).into())
}

/// The index of its first line, which is at least `from`.
fn locate(lines: &[&str], from: usize, hunk: &Hunk) -> Result<usize, String> {
    let old: Vec<&str> =
        hunk.rows.iter().filter(|(row, _)| *row != Row::Added).map(|(_, text)| &**text).collect();
    if old.is_empty() {
        let after =
            hunk.line.filter(|line| (from..=lines.len()).contains(line)).or(lines.is_empty().then_some(0));
        return after
            .ok_or_else(|| "has no context, and no line number that the file has; add context".into());
    }
    // A model cannot see the spaces that end a line.
    let fitting = |start: usize| {
        let pairs = lines[start..].iter().zip(&old);
        pairs.take_while(|(line, wanted)| line.trim_end() == wanted.trim_end()).count()
    };
    let starts: Vec<usize> = (from..lines.len()).filter(|&start| fitting(start) == old.len()).collect();
    match (&starts[..], hunk.line.and_then(|line| line.checked_sub(1))) {
        (_, Some(stated)) if starts.contains(&stated) => Ok(stated),
        ([only], _) => Ok(*only),
        ([], _) => {
            let best = (from..lines.len()).map(fitting).max().unwrap_or(0);
            let line = shorten(old[best], 120);
            Err(format!(
                "does not fit at its line `{line}`; copy the lines exactly, and keep hunks in the file's order"
            ))
        }
        (several, _) => {
            let lines = some_of(several.iter().map(|start| start + 1));
            Err(format!("fits at lines {lines}; give more context, or its exact line after `@@ -`"))
        }
    }
}

#[cfg(test)]
mod tests {
    use similar::TextDiff;

    use super::super::parse;
    use super::*;

    fn patched(text: &str, hunks: &str) -> Result<String, String> {
        apply(text, &parse::files(&format!("--- a/f\n+++ b/f\n{hunks}"))?[0].hunks)
    }

    #[test]
    fn hunks_are_placed_by_their_text() {
        for (text, hunks, expected) in [
            ("a\nb\nc\n", "@@ -70,1 +70,1 @@\n a\n-b\n+x\n+y\n c\n", "a\nx\ny\nc\n"),
            ("a\n\nb\n", "@@\n a\n\n-b\n+x\n\n", "a\n\nx\n"),
            ("a\na\n", "@@ -2 +2 @@\n-a\n+x\n", "a\nx\n"),
            ("a  \r\nb", "@@\n a\n-b\n+x\n+y\n", "a  \r\nx\r\ny"),
            ("a\nb\r", "@@\n-a\n+x\n", "x\nb\r"),
            ("a\nb\n", "@@ -1,0 +2 @@\n+x\n", "a\nx\nb\n"),
            ("-- x\nb\n", "@@\n--- x\n+++ y\n b\n", "++ y\nb\n"),
        ] {
            assert_eq!(patched(text, hunks).as_deref(), Ok(expected), "{hunks}");
        }
    }

    #[test]
    fn a_hunk_is_never_placed_by_a_guess() {
        for (hunks, cause) in [
            ("@@ -9 +9 @@\n-a\n+x\n", "fits at lines 1, 3"),
            ("@@\n a\n-c\n", "does not fit at its line `c`"),
            ("@@\n+x\n", "has no context"),
            ("@@\n-b\né\n", "line 5 of the diff"),
        ] {
            let said = patched("a\nb\na\n", hunks).unwrap_err();
            assert!(said.contains(cause), "{said}");
        }
    }

    #[test]
    fn the_diff_of_any_two_short_texts_leads_from_one_to_the_other() {
        let mut texts = vec![String::new()];
        for index in 0..40 {
            texts.extend(["a", "b\n", "\n"].map(|piece| format!("{}{piece}", texts[index])));
        }
        for (old, new) in texts.iter().flat_map(|old| texts.iter().map(move |new| (old, new))) {
            let hunks = TextDiff::from_lines(old, new).unified_diff().to_string();
            assert_eq!(patched(old, &hunks).as_ref(), Ok(new), "{hunks}");
        }
    }
}
