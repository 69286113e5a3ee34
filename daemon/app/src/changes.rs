//! Reads each frozen change once: its digests, its kind, its hunks, and what the built-in checks see in it.

use domain::builtin::Checks;
use domain::classify::{self, Content};
use domain::digest;
use domain::patterns::Patterns;
use domain::source::Source;
use proto::{ChangedFile, FileStatus, FileVersion, Mode, Problem, RepoConfig, Result};

use crate::ports::{Change, Entry, Objects};
use crate::snapshot;

/// The files come back sorted by path.
pub(crate) fn describe(
    objects: &dyn Objects,
    changes: Vec<Change>,
    trusted: &RepoConfig,
) -> Result<(Vec<ChangedFile>, Checks)> {
    let generated = Patterns::validated(&trusted.generated);
    let mut checks = Checks::new(trusted);
    let mut files = Vec::with_capacity(changes.len());
    for change in changes {
        let (base, candidate) =
            (Loaded::read(objects, change.base)?, Loaded::read(objects, change.candidate)?);
        let mut file = changed_file(base.as_ref(), candidate.as_ref(), &generated)?;
        let (before, after) =
            (base.as_ref().and_then(Loaded::text), candidate.as_ref().and_then(Loaded::text));
        if candidate.is_none() || after.is_some() {
            file.hunks = objects.diff(before.unwrap_or_default(), after.unwrap_or_default())?;
        }
        checks.inspect(
            &file,
            &Source::new(before.unwrap_or_default()),
            &Source::new(after.unwrap_or_default()),
        );
        files.push(file);
    }
    files.sort_by(|a, b| a.path.cmp(&b.path));
    Ok((files, checks.finish()))
}

struct Loaded {
    entry: Entry,
    bytes: Vec<u8>,
}

impl Loaded {
    fn read(objects: &dyn Objects, side: Option<Entry>) -> Result<Option<Self>> {
        side.map(|entry| Ok(Self { bytes: snapshot::read(objects, &entry)?, entry })).transpose()
    }

    fn text(&self) -> Option<&[u8]> {
        (self.entry.mode != Mode::Submodule && classify::has_lines(&self.bytes)).then_some(&self.bytes)
    }

    fn content(&self) -> Content<'_> {
        Content { mode: self.entry.mode, bytes: &self.bytes }
    }

    fn version(&self) -> FileVersion {
        let Entry { mode, id, .. } = self.entry.clone();
        FileVersion {
            mode,
            object_id: id,
            digest: digest::of_bytes(&self.bytes),
            size: self.bytes.len() as u64,
        }
    }
}

fn changed_file(
    base: Option<&Loaded>,
    candidate: Option<&Loaded>,
    generated: &Patterns,
) -> Result<ChangedFile> {
    let is_file = |mode| matches!(mode, Mode::File | Mode::Executable);
    let (status, path) = match (base.map(|side| &side.entry), candidate.map(|side| &side.entry)) {
        (None, None) => return Err(Problem::internal("a change has no sides")),
        (None, Some(new)) => (FileStatus::Added, &new.path),
        (Some(old), None) => (FileStatus::Deleted, &old.path),
        (Some(old), Some(new)) if old.path != new.path => (FileStatus::Renamed, &new.path),
        (Some(old), Some(new)) if old.mode == new.mode || (is_file(old.mode) && is_file(new.mode)) => {
            (FileStatus::Modified, &new.path)
        }
        (Some(_), Some(new)) => (FileStatus::TypeChanged, &new.path),
    };
    Ok(ChangedFile {
        path: path.clone(),
        status,
        old_path: base.map(|old| old.entry.path.clone()).filter(|old| old != path),
        kind: classify::kind(path, base.map(Loaded::content), candidate.map(Loaded::content), generated),
        base: base.map(Loaded::version),
        candidate: candidate.map(Loaded::version),
        hunks: Vec::new(),
    })
}
