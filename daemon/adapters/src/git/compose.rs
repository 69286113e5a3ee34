//! Makes trees that no commit has, in our own store: the files on disk, and those with a merge laid over them.

use app::ports::Change;
use git2::build::TreeUpdateBuilder;
use git2::{FileFavor, FileMode, MergeOptions, Repository};
use proto::{Mode, ObjectId, Result};

use super::store::Store;
use crate::storage_failed;

/// The bits of an index entry's flags that say which side of a conflict it is.
const STAGE: u16 = 0x3000;

impl Store {
    /// Reads the user's objects too, and writes only ours.
    fn writer(&self) -> Result<Repository> {
        let own = self.own()?;
        own.odb()
            .and_then(|odb| odb.add_disk_alternate(&self.borrowed.to_string_lossy()))
            .map_err(storage_failed)?;
        Ok(own)
    }

    pub fn tree_with(&self, base: &ObjectId, changes: &[Change]) -> Result<ObjectId> {
        if changes.is_empty() {
            return Ok(base.clone());
        }
        let (mut removals, mut additions) = (TreeUpdateBuilder::new(), TreeUpdateBuilder::new());
        for Change { base: old, candidate: new } in changes {
            if let Some(old) = old {
                removals.remove(old.path.as_bytes()).map_err(storage_failed)?;
            }
            if let Some(new) = new {
                let mode = match new.mode {
                    Mode::File => FileMode::Blob,
                    Mode::Executable => FileMode::BlobExecutable,
                    Mode::Symlink => FileMode::Link,
                    Mode::Submodule => FileMode::Commit,
                };
                additions.upsert(new.path.as_bytes(), self.oid(&new.id)?, mode).map_err(storage_failed)?;
            }
        }
        // In two steps, since a file and a folder may have changed places.
        let writer = self.writer()?;
        let tree = [removals, additions]
            .iter_mut()
            .try_fold(self.oid(base)?, |tree, step| step.create_updated(&writer, &writer.find_tree(tree)?));
        Ok(ObjectId::new(tree.map_err(storage_failed)?.to_string()))
    }

    pub fn merge(&self, [ancestor, ours, theirs]: [&ObjectId; 3]) -> Result<ObjectId> {
        let (writer, ids) = (self.writer()?, [self.oid(ancestor)?, self.oid(ours)?, self.oid(theirs)?]);
        let merge = || {
            let [ancestor, ours, theirs] = ids.map(|id| writer.find_tree(id));
            let mut options = MergeOptions::new();
            options.file_favor(FileFavor::Ours);
            let mut merged = writer.merge_trees(&ancestor?, &ours?, &theirs?, Some(&options))?;
            if merged.has_conflicts() {
                let mut settled = git2::Index::new_ext(writer.object_format())?;
                for mut entry in merged.iter().filter(|entry| matches!((entry.flags & STAGE) >> 12, 0 | 2)) {
                    entry.flags &= !STAGE;
                    settled.add(&entry)?;
                }
                merged = settled;
            }
            merged.write_tree_to(&writer)
        };
        Ok(ObjectId::new(merge().map_err(storage_failed)?.to_string()))
    }
}
