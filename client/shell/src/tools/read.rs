//! `read`, `list` and `show_file`: one file, or one folder.

use std::collections::HashSet;
use std::{fs, io};

use async_trait::async_trait;
use proto::text::{grouped, visible};
use proto::{Code, Problem, Result, secrets};
use schemars::JsonSchema;
use serde::Deserialize;

use super::look::Look;
use super::page::Window;
use super::place::Place;
use super::text::{TextFile, digest};
use super::{off_thread, walk};
use crate::bench::Bench;
use crate::signal::Event;

const LINES: usize = 2_000;
const ENTRIES: usize = 300;

#[derive(Deserialize, JsonSchema)]
pub struct Read {
    /// From the worktree's root, or absolute.
    path: String,
    /// The first line, from 1.
    offset: Option<usize>,
    /// At most this many lines.
    limit: Option<usize>,
}

#[async_trait(?Send)]
impl Look for Read {
    fn title(&self) -> String {
        format!("Read {}", self.path)
    }

    fn path(&self) -> &str {
        &self.path
    }

    async fn look(self, bench: &Bench, place: Place) -> Result<String> {
        let key = place.path.to_string_lossy().into_owned();
        let window = Window::new(bench, self.offset, self.limit.unwrap_or(LINES).min(LINES));
        let (page, digest) = off_thread(move || {
            let file =
                TextFile::at(&place)?.ok_or_else(|| place.unreadable(&io::ErrorKind::NotFound.into()))?;
            // As a whole, since neither half of a secret would be known in a page, or between line numbers.
            let text = secrets::redact(&file.text);
            let lines = text.lines().zip(1..).map(|(line, number)| format!("{number}\t{line}"));
            Ok((window.page(lines, "The file is empty.")?, digest(&file.bytes)))
        })
        .await?;
        bench.notes.borrow_mut().seen.insert(key, digest);
        Ok(page)
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct List {
    /// Default: the worktree's root.
    path: Option<String>,
    /// The first line of the listing, from 1.
    offset: Option<usize>,
}

#[async_trait(?Send)]
impl Look for List {
    fn title(&self) -> String {
        format!("List {}", self.path())
    }

    fn path(&self) -> &str {
        self.path.as_deref().unwrap_or(".")
    }

    async fn look(self, bench: &Bench, place: Place) -> Result<String> {
        let window = Window::new(bench, self.offset, ENTRIES);
        off_thread(move || {
            if !place.metadata()?.is_dir() {
                return Err(Problem::new(
                    Code::INVALID_ARGUMENT,
                    format!("`{place}` is no folder"),
                    "use `read`",
                ));
            }
            let entries = fs::read_dir(&place.path).map_err(|error| place.unreadable(&error))?;
            let mut entries: Vec<_> = entries.flatten().filter(|entry| entry.file_name() != ".git").collect();
            entries.sort_by_cached_key(fs::DirEntry::file_name);
            let kept = walk::builder(&place.path).max_depth(Some(1)).build().flatten();
            let kept: HashSet<_> = kept.map(ignore::DirEntry::into_path).collect();
            let lines = entries.iter().map(|entry| {
                let remark = if kept.contains(&entry.path()) { "" } else { "  (ignored)" };
                format!("{}{remark}", visible(&describe(entry)))
            });
            window.page(lines, "The folder is empty.")
        })
        .await
    }
}

fn describe(entry: &fs::DirEntry) -> String {
    let name = entry.file_name().display().to_string();
    match (entry.metadata(), fs::read_link(entry.path())) {
        (_, Ok(target)) => format!("{name} -> {}", target.display()),
        (Ok(found), _) if found.is_dir() => format!("{name}/"),
        (Ok(found), _) if found.is_file() => format!("{name}  {} B", grouped(found.len())),
        _ => format!("{name}  (no regular file)"),
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct ShowFile {
    path: String,
    /// From 1.
    line: Option<u32>,
}

#[async_trait(?Send)]
impl Look for ShowFile {
    fn title(&self) -> String {
        format!("Show {}", self.path)
    }

    fn path(&self) -> &str {
        &self.path
    }

    async fn look(self, bench: &Bench, place: Place) -> Result<String> {
        if !place.metadata()?.is_file() {
            return Err(Problem::new(
                Code::INVALID_ARGUMENT,
                format!("`{place}` is no file"),
                "name a regular file",
            ));
        }
        bench.user.show(Event::Open { path: place.path.clone(), line: self.line.map(|line| line.max(1)) });
        Ok(format!("The user was pointed to {place}."))
    }
}
