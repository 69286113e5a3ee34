//! `read` and `search`: the frozen files, changed or not.

use base64::prelude::{BASE64_STANDARD, Engine};
use domain::context::paging::{self, Budget};
use domain::request::inside_repository;
use domain::source::Source;
use proto::limits::READ_BYTES;
use proto::method::{ReadFile, ReadLines, Search};
use proto::text::shorten;
use proto::{Code, Encoding, FileContent, Lines, Match, Matches, Mode, Problem, RepoPath, Result, Side};
use regex::{Regex, RegexBuilder};

use crate::context::{invalid_cursor, position};
use crate::ports::Entry;
use crate::snapshot::Snapshot;
use crate::{Call, Kernel};

/// A page of search ends after reading this much, with or without matches, so that no call runs long.
const SEARCHED_BYTES_PER_PAGE: u64 = 128 << 20;
const MATCH_CHARS: usize = 240;

impl Kernel {
    pub fn read_file(&self, call: &Call, params: ReadFile) -> Result<FileContent> {
        let snapshot = self.snapshot(&*self.find(call, params.review_id.as_deref())?)?;
        let entry = existing(&snapshot, &params.path, params.side)?;
        if entry.mode == Mode::Submodule {
            return Err(not_served(
                &entry,
                &format!("a submodule, at commit {}", entry.id),
                "review it in its own folder",
            ));
        }
        if snapshot.size(&entry)? > READ_BYTES {
            return Err(not_served(
                &entry,
                &format!("larger than {} MiB", READ_BYTES >> 20),
                "take it from Git",
            ));
        }
        let bytes = snapshot.read(&entry)?;
        let size = bytes.len();
        let (encoding, content) = match String::from_utf8(bytes) {
            Ok(text) if !text.contains('\0') => (Encoding::Utf8, text),
            Ok(text) => (Encoding::Base64, BASE64_STANDARD.encode(text)),
            Err(error) => (Encoding::Base64, BASE64_STANDARD.encode(error.as_bytes())),
        };
        Ok(FileContent { path: entry.path, side: params.side, size, encoding, content })
    }

    pub fn read_lines(&self, call: &Call, params: ReadLines) -> Result<Lines> {
        let snapshot = self.snapshot(&*self.find(call, params.review_id.as_deref())?)?;
        let entry = existing(&snapshot, &params.path, params.side)?;
        let bytes = snapshot.read_text(&entry)?;
        let bytes = bytes.ok_or_else(|| {
            not_served(&entry, "binary, too large or a submodule", "it has no lines to read")
        })?;
        let source = Source::new(&bytes);

        let numbered = source.shown().iter().zip(1..);
        let rows = numbered
            .flat_map(|(line, n)| paging::numbered(n, ' ', line).into_iter().map(move |row| (n, row)));
        let rows: Vec<(usize, String)> = rows.collect();
        let first = match (params.cursor.as_deref(), params.line) {
            (None | Some(""), Some(line)) => rows.partition_point(|(number, _)| *number < line),
            (cursor, _) => position(cursor, rows.len())?,
        };
        let mut budget = Budget::after(paging::json_bytes(&entry.path.text()));
        let page = rows[first..].iter().map(|(_, row)| row.as_str());
        let page: Vec<&str> = page.take_while(|row| budget.admits(paging::json_bytes(row))).collect();
        let next = first + page.len();
        Ok(Lines {
            path: entry.path,
            side: params.side,
            total_lines: source.shown().len(),
            text: page.join("\n"),
            next_cursor: (next < rows.len()).then(|| (next + 1).to_string()),
        })
    }

    pub fn search(&self, call: &Call, params: Search) -> Result<Matches> {
        let snapshot = self.snapshot(&*self.find(call, params.review_id.as_deref())?)?;
        let pattern = compile(&params)?;
        let folder = inside_repository(&params.path.unwrap_or("".into()))?;
        let entries = snapshot.entries(&folder, params.side)?;
        if entries.is_empty() && !folder.as_bytes().is_empty() {
            return Err(absent(&folder, params.side, "name a file or folder from the repository's root"));
        }
        let start = search_cursor(params.cursor.as_deref())?;

        let mut page = Matches { matches: Vec::new(), files_not_searched: 0, next_cursor: None };
        let (mut budget, mut searched) = (Budget::after(0), 0);
        for (index, entry) in entries.iter().enumerate().skip(start.0) {
            if searched > SEARCHED_BYTES_PER_PAGE {
                return Ok(Matches { next_cursor: Some(format!("{index}:1")), ..page });
            }
            let Some(bytes) = snapshot.read_text(entry)? else {
                page.files_not_searched += 1;
                continue;
            };
            searched += bytes.len() as u64;
            let found = matches_in(entry, &Source::new(&bytes), &pattern);
            for found in found.into_iter().filter(|found| (index, found.line) >= start) {
                if !budget.admits(serde_json::json!(found).to_string().len() + 1) {
                    return Ok(Matches { next_cursor: Some(format!("{index}:{}", found.line)), ..page });
                }
                page.matches.push(found);
            }
        }
        Ok(page)
    }
}

fn matches_in(entry: &Entry, source: &Source, pattern: &Regex) -> Vec<Match> {
    if !pattern.is_match(source.text()) {
        return Vec::new();
    }
    // The redacted lines are what is matched, or a search could spell out a secret letter by letter.
    let found = source.shown().iter().zip(1..).filter_map(|(text, line)| {
        let from = text.floor_char_boundary(pattern.find(text)?.start().saturating_sub(MATCH_CHARS / 2));
        Some(Match { path: entry.path.clone(), line, text: shorten(text[from..].trim(), MATCH_CHARS).into() })
    });
    found.collect()
}

fn compile(params: &Search) -> Result<Regex> {
    let invalid = |message: &str| {
        Problem::new(
            Code::INVALID_ARGUMENT,
            shorten(message, 400),
            "give text, or a regular expression, that one line holds",
        )
    };
    if params.pattern.is_empty() {
        return Err(invalid("the pattern is empty"));
    }
    let pattern = if params.regex { params.pattern.clone() } else { regex::escape(&params.pattern) };
    let compiled = RegexBuilder::new(&pattern).case_insensitive(params.ignore_case).multi_line(true).build();
    compiled.map_err(|error| invalid(&error.to_string()))
}

/// The index of a file, and a line in it.
fn search_cursor(cursor: Option<&str>) -> Result<(usize, usize)> {
    let Some(cursor) = cursor.filter(|cursor| !cursor.is_empty()) else { return Ok((0, 1)) };
    let parsed =
        cursor.split_once(':').and_then(|(file, line)| Some((file.parse().ok()?, line.parse().ok()?)));
    parsed.ok_or_else(|| invalid_cursor(cursor))
}

fn existing(snapshot: &Snapshot, typed: &RepoPath, side: Side) -> Result<Entry> {
    let path = inside_repository(typed)?;
    if let Some(entry) = snapshot.entry(&path, side)? {
        return Ok(entry);
    }
    let other = if side == Side::Base { Side::Candidate } else { Side::Base };
    let hint = match snapshot.entry(&path, other)? {
        Some(_) => format!("it exists on side `{other}`"),
        None => "name a file from the repository's root; ignored files are not in a snapshot".into(),
    };
    Err(absent(&path, side, &hint))
}

fn absent(path: &RepoPath, side: Side, hint: &str) -> Problem {
    Problem::new(
        Code::PATH_OUTSIDE_SNAPSHOT,
        format!("the {side} has no file `{}`", shorten(&path.text(), 300)),
        hint,
    )
}

fn not_served(entry: &Entry, what: &str, hint: &str) -> Problem {
    Problem::new(Code::FILE_NOT_SERVED, format!("`{}` is {what}", entry.path), hint)
}
