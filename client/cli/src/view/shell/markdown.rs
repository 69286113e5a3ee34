//! Markdown as it arrives. It goes line by line, so that a line is final once it is whole, and the cost
//! of a reply follows its length. The price: emphasis cannot span lines.

use std::mem::take;

use shell::Fence;

use super::{dim, inline, width};
use crate::view::code::{Highlighter, diff_line};
use crate::view::page::{PLAIN, WIDEST, paint};

/// Of a line or a table that has no end yet, only so much is drawn again and again.
const UNFINISHED_BYTES: usize = 4000;
const UNFINISHED_ROWS: usize = 30;
/// Each line of a code block repeats its indent.
const DEEPEST_CODE: usize = 16;

#[derive(Default)]
pub struct Markdown {
    /// The line that has no end yet.
    partial: String,
    block: Option<Block>,
    /// A table waits for its last row, which may widen a column.
    table: Vec<String>,
    has_begun: bool,
    /// A blank line is held back until something follows it.
    owes_gap: bool,
}

struct Block {
    fence: Fence,
    /// Absent for a diff.
    highlighter: Option<Highlighter>,
}

impl Markdown {
    pub fn whole(text: &str) -> String {
        let mut markdown = Self::default();
        markdown.push(text) + &markdown.finish()
    }

    /// The lines that this piece completes.
    pub fn push(&mut self, piece: &str) -> String {
        let mut lines = String::new();
        for part in piece.split_inclusive('\n') {
            self.partial += part;
            if part.ends_with('\n') {
                let line = take(&mut self.partial);
                lines += &self.line(&line);
            }
        }
        lines
    }

    pub fn finish(mut self) -> String {
        let last = take(&mut self.partial);
        let lines = if last.is_empty() { String::new() } else { self.line(&last) };
        lines + &self.end_table()
    }

    /// How the rest looks for now.
    pub fn unfinished(&self) -> String {
        let partial = &self.partial
            [self.partial.ceil_char_boundary(self.partial.len().saturating_sub(UNFINISHED_BYTES))..];
        if self.block.is_some() {
            return if partial.is_empty() {
                String::new()
            } else {
                format!("  {}\n", paint(PLAIN, tidy(partial)))
            };
        }
        let table = self.table.iter().take(UNFINISHED_ROWS).cloned().collect();
        Self { partial: partial.into(), block: None, table, ..*self }.finish()
    }

    fn line(&mut self, line: &str) -> String {
        let line = tidy(line);
        let text = line.trim();
        if let Some(Block { fence, highlighter }) = &mut self.block {
            if fence.is_closed_by(text) {
                (self.block, self.owes_gap) = (None, true);
                return String::new();
            }
            let code = fence.code(&line);
            let code = highlighter.as_mut().map_or_else(|| diff_line(code), |colours| colours.line(code));
            let row = " ".repeat(fence.indent.min(DEEPEST_CODE) + 2) + &code;
            return self.after_gap(format!("{}\n", row.trim_end()));
        }
        if text.starts_with('|') {
            self.table.push(line);
            return String::new();
        }
        let table = self.end_table();
        self.block = Fence::opened_by(&line).map(Block::within);
        if text.is_empty() || self.block.is_some() {
            self.owes_gap = true;
            return table;
        }
        table + &self.after_gap(inline::line(&line, width().min(WIDEST)))
    }

    fn end_table(&mut self) -> String {
        let lines = take(&mut self.table);
        if lines.is_empty() {
            return String::new();
        }
        let as_typed = || lines.iter().map(|line| dim(line) + "\n").collect();
        self.after_gap(inline::table(&lines, width()).unwrap_or_else(as_typed))
    }

    fn after_gap(&mut self, rows: String) -> String {
        let has_begun = std::mem::replace(&mut self.has_begun, true);
        if take(&mut self.owes_gap) && has_begun { format!("\n{rows}") } else { rows }
    }
}

fn tidy(line: &str) -> String {
    line.trim_end_matches(['\n', '\r']).replace('\t', "    ")
}

impl Block {
    fn within(fence: Fence) -> Self {
        let is_diff = ["diff", "patch"].contains(&&*fence.language);
        Self { highlighter: (!is_diff).then(|| Highlighter::of_language(&fence.language)), fence }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PARTS: [&str; 14] = [
        "\n",
        "\r\n",
        "```\n",
        "~~~diff\n",
        "| a | é |\n",
        "|-|-|\n",
        "> ",
        "- ",
        "1. ",
        "**b",
        "`",
        "[a](b)",
        "\t",
        "\x07&#7;",
    ];

    #[test]
    fn a_reply_looks_the_same_however_it_is_cut_and_stays_inert() {
        for mut number in 0..PARTS.len().pow(3) {
            let mut text = String::new();
            for _ in 0..3 {
                text += PARTS[number % PARTS.len()];
                number /= PARTS.len();
            }
            let (mut markdown, mut streamed) = (Markdown::default(), String::new());
            for piece in text.split_inclusive(|_| true) {
                streamed += &markdown.push(piece);
                assert!(!markdown.unfinished().contains(['\x07', '\r']), "{text:?}");
            }
            streamed += &markdown.finish();
            assert_eq!(streamed, Markdown::whole(&text), "{text:?}");
            assert!(!streamed.contains(['\x07', '\r']), "{text:?}");
        }
    }

    #[test]
    fn extreme_lines_are_drawn_in_proportion() {
        let (indent, word) = (" ".repeat(70_000), "w".repeat(70_000));
        let nested = "> ".repeat(2000) + &"word ".repeat(2000);
        for text in [format!("{indent}```{}", "\na".repeat(100)), format!("|a|b|\n|-|-|\n|c|{word}|"), nested]
        {
            assert!(Markdown::whole(&text).len() < 20 * text.len());
        }
    }
}
