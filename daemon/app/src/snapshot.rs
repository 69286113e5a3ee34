//! The two frozen sides of a review. The candidate is the base tree with the bundle's changes laid over it.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use domain::classify;
use proto::limits::TEXT_BYTES;
use proto::{Bundle, FileVersion, Mode, RepoPath, Result, Side};

use crate::ports::{Change, Content, Entry, Objects};

pub struct Snapshot {
    objects: Box<dyn Objects>,
    bundle: Arc<Bundle>,
    renamed_away: HashSet<RepoPath>,
}

impl Snapshot {
    pub fn new(objects: Box<dyn Objects>, bundle: Arc<Bundle>) -> Self {
        let renamed_away = bundle.files.iter().filter_map(|file| file.old_path.clone()).collect();
        Self { objects, bundle, renamed_away }
    }

    /// On the base, a renamed file answers to both of its names.
    pub fn entry(&self, path: &RepoPath, side: Side) -> Result<Option<Entry>> {
        match (self.bundle.file(path), side) {
            (Some(file), Side::Candidate) => Ok(entry(path, &file.candidate)),
            (Some(file), Side::Base) => Ok(entry(file.base_path(), &file.base)),
            (None, Side::Candidate) if self.renamed_away.contains(path) => Ok(None),
            (None, _) => self.objects.entry(&self.bundle.base.tree, path),
        }
    }

    /// Everything at or below `folder`, sorted by path.
    pub fn entries(&self, folder: &RepoPath, side: Side) -> Result<Vec<Entry>> {
        let base = self.objects.entries(&self.bundle.base.tree, folder)?;
        let mut entries: BTreeMap<RepoPath, Entry> = base.into_iter().map(|e| (e.path.clone(), e)).collect();
        if side == Side::Candidate {
            for file in &self.bundle.files {
                entries.remove(file.base_path());
            }
            let added = self.bundle.files.iter().filter_map(|file| entry(&file.path, &file.candidate));
            entries.extend(added.filter(|e| e.path.is_within(folder)).map(|e| (e.path.clone(), e)));
        }
        Ok(entries.into_values().collect())
    }

    pub fn size(&self, entry: &Entry) -> Result<u64> {
        if entry.mode == Mode::Submodule { Ok(0) } else { self.objects.size(&entry.id) }
    }

    pub fn read(&self, entry: &Entry) -> Result<Vec<u8>> {
        read(&*self.objects, entry)
    }

    /// The candidate's version of a file that says what is trusted.
    pub fn own_file(&self, path: &RepoPath, limit: usize) -> Result<Option<Content>> {
        self.entry(path, Side::Candidate)?.map(|entry| self.objects.content(&entry, limit)).transpose()
    }

    /// Absent where this side has no such file, or it is not text.
    pub fn text_at(&self, path: &RepoPath, side: Side) -> Result<Option<Vec<u8>>> {
        self.entry(path, side)?.map_or(Ok(None), |entry| self.read_text(&entry))
    }

    /// Absent for a submodule, a binary file and one that is too large.
    pub fn read_text(&self, entry: &Entry) -> Result<Option<Vec<u8>>> {
        if entry.mode == Mode::Submodule || self.size(entry)? > TEXT_BYTES {
            return Ok(None);
        }
        Ok(Some(self.read(entry)?).filter(|bytes| classify::has_lines(bytes)))
    }
}

/// A blob's bytes, or the digits of a submodule's commit.
pub(crate) fn read(objects: &dyn Objects, entry: &Entry) -> Result<Vec<u8>> {
    if entry.mode == Mode::Submodule { Ok(entry.id.as_str().into()) } else { objects.read(&entry.id) }
}

/// What turns the base tree into the candidate.
pub(crate) fn changes(bundle: &Bundle) -> Vec<Change> {
    let change = |file: &proto::ChangedFile| Change {
        base: entry(file.base_path(), &file.base),
        candidate: entry(&file.path, &file.candidate),
    };
    bundle.files.iter().map(change).collect()
}

pub(crate) fn entry(path: &RepoPath, version: &Option<FileVersion>) -> Option<Entry> {
    version.as_ref().map(|version| Entry {
        path: path.clone(),
        mode: version.mode,
        id: version.object_id.clone(),
    })
}
