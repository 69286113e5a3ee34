//! Reads the report files that a command wrote, once all its processes have ended.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use domain::patterns::Patterns;
use proto::limits::PARSED_BYTES;
use walkdir::WalkDir;

use super::copy::Copy;
use super::files::repo_path;

/// `named`, and the new files in the copy that match `patterns`. Absent if they are too large to parse.
/// They are taken away, so that the next batch cannot pass them off as its own.
pub fn take(named: &Path, patterns: &[String], copy: &Copy) -> Option<Vec<String>> {
    let wanted = Patterns::validated(patterns);
    // A report that was committed is no result of this run.
    let is_wanted = |file: &PathBuf| {
        let path = repo_path(file.strip_prefix(&copy.root).unwrap_or(file));
        wanted.matches(&path) && fs::symlink_metadata(file).is_ok_and(|found| copy.is_new(&path, &found))
    };
    let walk = (!patterns.is_empty())
        .then(|| WalkDir::new(&copy.root).sort_by_file_name())
        .into_iter()
        .flatten()
        .flatten();
    let files = walk.map(|entry| entry.into_path()).filter(is_wanted).chain([named.to_owned()]);

    let (mut reports, mut room) = (Vec::new(), PARSED_BYTES);
    // The daemon is not confined, so it must not follow a link of the command's making.
    for file in files.filter(|file| fs::symlink_metadata(file).is_ok_and(|found| found.is_file())) {
        let mut bytes = Vec::new();
        // One that cannot be read stays empty, which no parser accepts.
        let _ = File::open(&file).and_then(|open| open.take(room as u64 + 1).read_to_end(&mut bytes));
        let _ = fs::remove_file(&file);
        room = room.checked_sub(bytes.len())?;
        reports.push(proto::saved::lossy_text(&bytes).into_owned());
    }
    Some(reports)
}
