//! Tools' calls: a line for each, and under it what it printed or wrote.

use std::collections::VecDeque;
use std::path::Path;

use anstream::adapter::strip_str;
use proto::text::{count, shorten};
use shell::{Change, ToolCall};

use super::{clipped, diff, dim, width};
use crate::view::page::{CYAN, GREEN, PLAIN, Page, RED, paint};

const OUTPUT_LINES: usize = 6;
const OUTPUT_LINE_BYTES: usize = 2000;
const DIFF_LINES: usize = 24;
const FAILURE_CHARS: usize = 300;

#[derive(Clone, Copy)]
pub enum CallState {
    Running,
    Done,
    Failed,
}

/// Whether the call's line already shows this command, exactly and whole.
pub fn title_shows(call: &ToolCall, command: &str) -> bool {
    call.title.strip_prefix("Run ") == Some(command) && !is_cut(call)
}

pub fn is_cut(call: &ToolCall) -> bool {
    clipped(&label(call), width() - 2) != label(call)
}

fn label(call: &ToolCall) -> String {
    call.agent.as_ref().map_or_else(|| call.title.clone(), |name| format!("[{name}] {}", call.title))
}

pub fn call(call: &ToolCall, state: CallState) -> String {
    let style = match state {
        CallState::Running => CYAN,
        CallState::Done => GREEN,
        CallState::Failed => RED,
    };
    format!("{} {}\n", paint(style, "●"), clipped(&label(call), width() - 2))
}

/// A command's result is its output, and then a line such as `[exit status 1]`.
pub fn split_ending(text: &str) -> Option<(&str, &str)> {
    let start = text.rfind("\n[").map_or(0, |at| at + 1);
    let ending = text[start..].lines().next()?.strip_prefix('[')?.strip_suffix(']')?;
    Some((&text[..start], ending))
}

/// The start of what the model was told.
pub fn failure(text: &str) -> String {
    let told: Vec<&str> = text.lines().filter(|line| !line.trim().is_empty()).take(3).collect();
    let told = shorten(&told.join("\n"), FAILURE_CHARS).into_owned();
    Page::default().prose(2, &paint(RED, "✗ "), if told.is_empty() { "It failed." } else { &told }).finish()
}

/// The start of each diff.
pub fn written(root: &Path, call: &ToolCall, changes: Vec<&Change>) -> String {
    let mut page = Page::default();
    for change in changes {
        diff::show(&mut page, root, call, change, DIFF_LINES);
    }
    page.finish()
}

pub fn open(root: &Path, path: &Path, line: Option<u32>) -> String {
    let line = line.map(|line| format!(":{line}")).unwrap_or_default();
    let path = path.strip_prefix(root).unwrap_or(path).display();
    format!("{} {}\n", paint(PLAIN, "→"), paint(CYAN, format!("{path}{line}")))
}

/// The end of a command's output.
#[derive(Default)]
pub struct Tail {
    lines: VecDeque<String>,
    dropped: usize,
    /// Whether the last line has no end yet.
    is_open: bool,
}

impl Tail {
    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    pub fn push(&mut self, text: &str) {
        for piece in text.split_inclusive('\n') {
            let mut line = self.lines.pop_back_if(|_| self.is_open).unwrap_or_default() + piece;
            self.is_open = !piece.ends_with('\n');
            // A progress bar draws over its line.
            line.drain(..line.trim_end_matches(['\r', '\n']).rfind('\r').map_or(0, |at| at + 1));
            line.truncate(line.floor_char_boundary(OUTPUT_LINE_BYTES));
            self.lines.push_back(line);
            if self.lines.len() > OUTPUT_LINES {
                self.lines.pop_front();
                self.dropped += 1;
            }
        }
    }

    pub fn view(&self) -> String {
        let earlier = (self.dropped > 0).then(|| format!("… {}", count(self.dropped, "earlier line")));
        // Spelled out, a command's colours would bury its words.
        let lines = self.lines.iter().map(|line| strip_str(line.trim_end()).to_string());
        let shown = earlier.into_iter().chain(lines);
        shown.map(|line| dim(format!("  │ {}", clipped(&line, width() - 4)).trim_end()) + "\n").collect()
    }
}
