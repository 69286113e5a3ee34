//! `glob` and `search`: files by their names, and by their text.

use async_trait::async_trait;
use ignore::DirEntry;
use proto::limits::TEXT_BYTES;
use proto::text::shorten;
use proto::{Code, Problem, Result, secrets};
use regex::{Regex, RegexBuilder};
use schemars::JsonSchema;
use serde::Deserialize;

use super::look::Look;
use super::page::Window;
use super::place::Place;
use super::text::{TextFile, Unfit};
use super::walk;
use crate::bench::Bench;

const LINES: usize = 200;
const CONTEXT_LINES: usize = 10;
/// What is shown of a long line, and how much of that comes before the match.
const EXCERPT_CHARS: usize = 300;
const LEAD_BYTES: usize = 100;
const NOTHING: &str =
    "Nothing matches. Ignored files were left out; to look into them, give their folder as `path`.";

#[derive(Deserialize, JsonSchema)]
pub struct Glob {
    /// As in `src/**/*.{ts,tsx}`, from `path`. One without `/`, such as `*.py`, matches at any depth.
    pattern: String,
    /// The folder to look in. Default: the worktree's root.
    path: Option<String>,
    /// The first line of the results, from 1.
    offset: Option<usize>,
}

#[async_trait(?Send)]
impl Look for Glob {
    fn title(&self) -> String {
        title("Find", &self.pattern, self.path.as_deref())
    }

    fn path(&self) -> &str {
        self.path.as_deref().unwrap_or(".")
    }

    async fn look(self, bench: &Bench, place: Place) -> Result<String> {
        let (only, window) = (walk::matcher(&self.pattern)?, Window::new(bench, self.offset, LINES));
        let names =
            walk::lines(bench, place, Some(only), window.needed(), |_, name| vec![name.into()]).await?;
        window.page(names, NOTHING)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Search {
    /// A regular expression in Rust's syntax, matched within each line.
    pattern: String,
    /// A folder or a file. Default: the worktree's root.
    path: Option<String>,
    /// Only files that match this, as in `*.py`.
    glob: Option<String>,
    /// Take `pattern` as plain text.
    literal: Option<bool>,
    ignore_case: Option<bool>,
    /// Lines to show around each match, up to 10.
    context: Option<usize>,
    /// Only name each file, with its number of matching lines.
    files_only: Option<bool>,
    /// The first line of the results, from 1.
    offset: Option<usize>,
}

#[async_trait(?Send)]
impl Look for Search {
    fn title(&self) -> String {
        title("Search for", &self.pattern, self.path.as_deref())
    }

    fn path(&self) -> &str {
        self.path.as_deref().unwrap_or(".")
    }

    async fn look(self, bench: &Bench, place: Place) -> Result<String> {
        let window = Window::new(bench, self.offset, LINES);
        let only = self.glob.as_deref().filter(|glob| !glob.is_empty()).map(walk::matcher).transpose()?;
        let seeker = Seeker {
            pattern: self.compile()?,
            context: self.context.unwrap_or(0).min(CONTEXT_LINES),
            files_only: self.files_only == Some(true),
            needed: window.needed(),
        };
        let describe = move |entry: &DirEntry, name: &str| seeker.lines_of(entry, name);
        window.page(walk::lines(bench, place, only, window.needed(), describe).await?, NOTHING)
    }
}

impl Search {
    fn compile(&self) -> Result<Regex> {
        let pattern =
            if self.literal == Some(true) { regex::escape(&self.pattern) } else { self.pattern.clone() };
        let mut builder = RegexBuilder::new(&pattern);
        builder.case_insensitive(self.ignore_case == Some(true)).multi_line(true).crlf(true);
        let refusal =
            |cause: &str, hint| Problem::new(Code::INVALID_ARGUMENT, format!("`pattern` {cause}"), hint);
        if pattern.is_empty() || pattern.contains('\n') {
            return Err(refusal(
                "has to be one line, and not empty",
                "search for one line, and ask for `context`",
            ));
        }
        builder.build().map_err(|error| {
            // The lines before the last repeat the pattern.
            let cause = error.to_string();
            let cause = cause.lines().last().unwrap_or_default().trim_start_matches("error: ");
            refusal(
                &format!("is not valid: {cause}"),
                "escape special characters with `\\`, or set `literal`",
            )
        })
    }
}

struct Seeker {
    pattern: Regex,
    context: usize,
    files_only: bool,
    needed: usize,
}

impl Seeker {
    fn lines_of(&self, entry: &DirEntry, name: &str) -> Vec<String> {
        // A link may lead out of the worktree, or to a secret.
        if entry.path_is_symlink() {
            return Vec::new();
        }
        match TextFile::open(entry.path()) {
            // Secrets are hidden first, so that none can be matched or cut in two.
            Ok(file) if self.pattern.is_match(&file.text) => self.matches(&secrets::redact(&file.text), name),
            Err(Unfit::Large) => {
                vec![format!("{name}: not searched, being larger than {} MiB", TEXT_BYTES >> 20)]
            }
            Err(Unfit::Unreadable(error)) => vec![format!("{name}: not searched: {error}")],
            _ => Vec::new(),
        }
    }

    fn matches(&self, text: &str, name: &str) -> Vec<String> {
        let lines: Vec<&str> = text.lines().collect();
        let hits: Vec<usize> =
            (0..lines.len()).filter(|&index| self.pattern.is_match(lines[index])).collect();
        if self.files_only {
            return Vec::from_iter((!hits.is_empty()).then(|| format!("{name}: {}", hits.len())));
        }
        let (mut shown, mut next) = (Vec::new(), 0);
        for hit in hits.into_iter().take(self.needed) {
            let around = hit.saturating_sub(self.context).max(next)..lines.len().min(hit + self.context + 1);
            next = around.end;
            shown.extend(around.map(|index| self.line(name, index + 1, lines[index])));
        }
        shown
    }

    fn line(&self, name: &str, number: usize, line: &str) -> String {
        let Some(found) = self.pattern.find(line) else {
            return format!("{name}-{number}-{}", shorten(line, EXCERPT_CHARS));
        };
        let start = match line.len() > EXCERPT_CHARS {
            true => line.floor_char_boundary(found.start().saturating_sub(LEAD_BYTES)),
            false => 0,
        };
        format!(
            "{name}:{number}:{}{}",
            if start > 0 { "…" } else { "" },
            shorten(&line[start..], EXCERPT_CHARS)
        )
    }
}

fn title(verb: &str, pattern: &str, path: Option<&str>) -> String {
    format!("{verb} {}{}", shorten(pattern, 100), path.map(|path| format!(" in {path}")).unwrap_or_default())
}
