//! A change to one file, with numbered lines.

use std::path::Path;
use std::time::Duration;

use proto::text::count;
use shell::{Change, ToolCall};
use similar::{ChangeTag, TextDiff};

use super::{dim, rows, width};
use crate::view::code::{Highlighter, REMOVED};
use crate::view::page::{BOLD, DIM, GREEN, PLAIN, Page, RED, paint};

const CONTEXT: usize = 3;
/// After this, the diff is still right, but longer than it need be.
const SEARCH: Duration = Duration::from_millis(500);
/// Colouring holds up the screen, so a long diff has it only at its start.
const HIGHLIGHTED_LINES: usize = 300;

/// At most `limit` rows. A line that is too long for the window goes on in the next row.
pub fn show(page: &mut Page, root: &Path, call: &ToolCall, change: &Change, limit: usize) {
    let (old, new) = (change.old.as_deref().unwrap_or(""), change.new.as_deref().unwrap_or(""));
    let (old_lines, new_lines) =
        (Vec::from_iter(old.split_inclusive('\n')), Vec::from_iter(new.split_inclusive('\n')));
    let diff = TextDiff::configure().timeout(SEARCH).diff_slices(&old_lines, &new_lines);
    let path = change.path.strip_prefix(root).unwrap_or(&change.path).display().to_string();
    let counted = |tag| diff.iter_all_changes().filter(|line| line.tag() == tag).count();
    let (added, removed) = (counted(ChangeTag::Insert), counted(ChangeTag::Delete));
    let note = match (&change.old, &change.new) {
        (None, _) => format!("new, +{added}"),
        (_, None) => format!("deleted, -{removed}"),
        _ => format!("+{added} -{removed}"),
    };
    // An approval always names the file, since the title may have been cut.
    if limit == usize::MAX || !call.title.ends_with(&path) {
        page.line(2, format!("{}  {}", paint(BOLD, &path), dim(&note)));
    }

    let digits = old_lines.len().max(new_lines.len()).to_string().len();
    let is_crlf = |text: &str| text.matches('\n').count() == text.matches("\r\n").count();
    // A carriage return is spelled out only where it is news.
    let line_end = if is_crlf(old) && is_crlf(new) { "\r\n" } else { "\n" };
    let file_name = change.path.file_name().unwrap_or_default().to_string_lossy();
    let (mut shown, mut left_out) = (0, 0);
    for (index, hunk) in diff.grouped_ops(CONTEXT).iter().enumerate() {
        if index > 0 && shown < limit {
            page.line(2, dim(&format!("{:>digits$}", "⋮")));
        }
        let mut highlighter = Highlighter::of_file(&file_name);
        for line in hunk.iter().flat_map(|step| diff.iter_changes(step)) {
            if shown >= limit {
                left_out += 1;
                continue;
            }
            let text = line.value().strip_suffix(line_end).unwrap_or(line.value()).replace('\t', "    ");
            let (sign, mut code) = match line.tag() {
                ChangeTag::Delete => (paint(RED, "-"), paint(REMOVED, &text)),
                ChangeTag::Insert if shown < HIGHLIGHTED_LINES => {
                    (paint(GREEN, "+"), highlighter.line(&text))
                }
                ChangeTag::Insert => (paint(GREEN, "+"), paint(PLAIN, &text)),
                ChangeTag::Equal => (" ".into(), paint(DIM, &text)),
            };
            if line.tag() != ChangeTag::Equal && !line.value().ends_with('\n') {
                code += &dim(" (no line end)");
            }
            let mut number = (line.new_index().or(line.old_index()).unwrap_or(0) + 1).to_string();
            for row in rows(&code, width().saturating_sub(digits + 5)).into_iter().take(limit - shown) {
                page.line(
                    2,
                    format!("{} {sign} {row}", dim(&format!("{:>digits$}", std::mem::take(&mut number)))),
                );
                shown += 1;
            }
        }
    }
    if left_out > 0 {
        page.line(2, dim(&format!("… and {} ({note})", count(left_out, "more line"))));
    }
}
