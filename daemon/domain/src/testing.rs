//! Values for this crate's tests.

use proto::{ChangedFile, FileKind, FileStatus, FileVersion, Hunk, Mode, ObjectId};

use crate::digest;

/// A text file whose every line changed.
pub fn changed(path: &str, base: Option<&str>, candidate: Option<&str>) -> ChangedFile {
    let version = |text: &str| FileVersion {
        mode: Mode::File,
        object_id: ObjectId::new("0".repeat(40)),
        digest: digest::of_bytes(text),
        size: text.len() as u64,
    };
    let lines = |text: Option<&str>| text.map_or(0, |text| text.lines().count());
    ChangedFile {
        path: path.into(),
        status: match (base, candidate) {
            (None, _) => FileStatus::Added,
            (_, None) => FileStatus::Deleted,
            _ => FileStatus::Modified,
        },
        old_path: None,
        kind: FileKind::Text,
        base: base.map(version),
        candidate: candidate.map(version),
        hunks: vec![Hunk { base_line: 1, removed: lines(base), candidate_line: 1, added: lines(candidate) }],
    }
}
