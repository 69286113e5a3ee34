//! Cuts a tool's lines to one page, which says how to get the next.

use std::borrow::Cow;

use proto::text::count;
use proto::{Code, Problem, Result};

use crate::bench::Bench;

const PAGE_BYTES: usize = 16_000;
pub const LINE_CHARS: usize = 2_000;

#[derive(Clone, Copy)]
pub struct Window {
    /// How many lines come before it.
    skipped: usize,
    lines: usize,
    bytes: usize,
}

impl Window {
    /// `offset` is its first line, from 1.
    pub fn new(bench: &Bench, offset: Option<usize>, lines: usize) -> Self {
        // A result that is too much for a small model would lose its middle.
        let bytes = PAGE_BYTES.min(bench.voice.borrow().room() as usize * 2 / 3);
        Self { skipped: offset.unwrap_or(1).saturating_sub(1), lines: lines.max(1), bytes }
    }

    /// So many lines fill it, and tell whether more follow.
    pub fn needed(self) -> usize {
        self.skipped.saturating_add(self.lines).saturating_add(1)
    }

    /// `all` is every line, or at least as many as are `needed`. Without any, the page is `nothing`.
    pub fn page<T: AsRef<str>>(self, all: impl IntoIterator<Item = T>, nothing: &str) -> Result<String> {
        let mut all = all.into_iter().peekable();
        let before = all.by_ref().take(self.skipped).count();
        match (before, all.peek()) {
            (0, None) => return Ok(nothing.into()),
            (_, None) => {
                let message =
                    format!("`offset` is past the end: there is no more than {}", count(before, "line"));
                return Err(Problem::new(Code::INVALID_ARGUMENT, message, "give a smaller one, or none"));
            }
            _ => {}
        }
        let mut page = String::new();
        for (index, line) in all.enumerate() {
            let line = cut(line.as_ref());
            if index == self.lines || (index > 0 && page.len() + line.len() > self.bytes) {
                return Ok(format!(
                    "{page}[There is more: call again with `offset` {}.]",
                    before + index + 1
                ));
            }
            page.extend([&line, "\n"]);
        }
        page.pop();
        Ok(page)
    }
}

fn cut(line: &str) -> Cow<'_, str> {
    let Some((end, _)) = line.char_indices().nth(LINE_CHARS) else { return line.into() };
    format!(
        "{}[… {} cut; `search` finds text in them]",
        &line[..end],
        count(line[end..].chars().count(), "character")
    )
    .into()
}
