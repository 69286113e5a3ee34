//! Goes through the files below a folder, for `glob` and `search`.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
use ignore::{DirEntry, WalkBuilder};
use proto::text::shorten;
use proto::{Code, Problem, Result};
use tokio::sync::mpsc;

use super::place::Place;
use super::withheld;
use crate::bench::Bench;

const GLOB_CHARS: usize = 1_000;
/// Those before a page are held in memory too.
const RESULTS: usize = 100_000;
/// Files with something to show, for one question to the guard.
const BATCH: usize = 256;

/// In the order of names, with hidden files and without ignored ones. It follows no link.
pub fn builder(folder: &Path) -> WalkBuilder {
    let mut builder = WalkBuilder::new(folder);
    builder.hidden(false).sort_by_file_name(Ord::cmp).filter_entry(|entry| entry.file_name() != ".git");
    builder
}

/// As in `.gitignore`, a pattern without `/` is for a file's name, at any depth.
pub fn matcher(pattern: &str) -> Result<GlobMatcher> {
    let refusal = |cause: &dyn std::fmt::Display| {
        let message = format!("the glob `{}` is not valid: {cause}", shorten(pattern, 200));
        let hint =
            "write it as in `*.py` or `src/**/*.{ts,tsx}`, and give the folder to start from as `path`";
        Problem::new(Code::INVALID_ARGUMENT, message, hint)
    };
    if pattern.starts_with('/') || pattern.starts_with("../") {
        return Err(refusal(&"it has to count from `path`"));
    }
    if pattern.chars().count() > GLOB_CHARS || pattern.matches('{').count() > 20 {
        return Err(refusal(&format!("it may have {GLOB_CHARS} characters, and 20 groups")));
    }
    let whole =
        if pattern.contains('/') { pattern.trim_start_matches("./").into() } else { format!("**/{pattern}") };
    let glob = GlobBuilder::new(&whole).literal_separator(true).empty_alternates(true).build();
    Ok(glob.map_err(|error| refusal(error.kind()))?.compile_matcher())
}

/// The lines that `describe` has for each file that may be read, until there are as many as are `needed`.
///
/// Nothing tells of a file that is withheld: that it matched would give its text away, one guess at a time.
pub async fn lines(
    bench: &Bench,
    place: Place,
    only: Option<GlobMatcher>,
    needed: usize,
    describe: impl Fn(&DirEntry, &str) -> Vec<String> + Send + 'static,
) -> Result<Vec<String>> {
    place.metadata()?;
    if needed > RESULTS {
        let message = format!("`offset` is too large: only the first {RESULTS} results can be paged");
        return Err(Problem::new(Code::INVALID_ARGUMENT, message, "narrow the pattern, or give a `path`"));
    }
    let (sender, mut batches) = mpsc::channel::<Vec<(PathBuf, Vec<String>)>>(1);
    let walker = tokio::task::spawn_blocking(move || {
        let is_wanted = |entry: &DirEntry| {
            let below = entry.path().strip_prefix(&place.path).unwrap_or(entry.path());
            let fits = entry.depth() == 0 || only.as_ref().is_none_or(|only| only.is_match(below));
            fits && entry.file_type().is_some_and(|kind| !kind.is_dir())
        };
        let (mut batch, mut lines_in_batch) = (Vec::new(), 0);
        // The channel closes when the page is full, and at Ctrl-C.
        let entries = builder(&place.path).build().flatten().take_while(|_| !sender.is_closed());
        for entry in entries.filter(is_wanted) {
            let lines = describe(&entry, &proto::text::visible(&place.show(entry.path())));
            lines_in_batch += lines.len();
            batch.extend((!lines.is_empty()).then(|| (entry.into_path(), lines)));
            if batch.len() == BATCH || lines_in_batch >= needed {
                let _ = sender.blocking_send(std::mem::take(&mut batch));
                lines_in_batch = 0;
            }
        }
        let _ = sender.blocking_send(batch);
    });
    let mut found = Vec::new();
    while let Some(batch) = batches.recv().await {
        let paths: Vec<PathBuf> = batch.iter().map(|(path, _)| path.clone()).collect();
        let withheld = withheld::among(bench, &paths).await?;
        found.extend(
            batch.into_iter().filter(|(path, _)| !withheld.contains(path)).flat_map(|(_, lines)| lines),
        );
        if found.len() >= needed {
            return Ok(found);
        }
    }
    walker.await.map_err(Problem::internal)?;
    Ok(found)
}
