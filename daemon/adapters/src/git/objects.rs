//! Reads frozen trees and blobs, and diffs them, without the `git` program or the user's settings.

use std::collections::BTreeSet;

use app::ports::{Entry, Objects};
use bstr::ByteSlice;
use git2::{DiffOptions, ObjectType, Oid, Patch, Repository, TreeEntry};
use proto::{Code, Hunk, Mode, ObjectId, Problem, RepoPath, Result};

use super::store::Store;

pub struct FrozenObjects(Repository);

impl FrozenObjects {
    pub fn open(store: &Store) -> Result<Self> {
        store.reader().map(Self)
    }

    /// From its first line, since libgit2 refuses commits with a malformed author, which Git accepts.
    pub fn tree_of(&self, commit: &ObjectId) -> Result<ObjectId> {
        let raw = self.raw(commit)?;
        let tree = raw.lines().next().and_then(|line| line.strip_prefix(b"tree ")?.to_str().ok());
        tree.map(ObjectId::new).ok_or_else(|| gone(git2::Error::from_str(&format!("{commit} is no commit"))))
    }

    /// Without looking for new packs, which makes a miss slow.
    pub fn has(&self, id: &ObjectId) -> bool {
        let found = self.oid(id).ok().zip(self.0.odb().ok());
        found.is_some_and(|(id, odb)| odb.exists_ext(id, git2::OdbLookupFlags::NO_REFRESH))
    }

    fn oid(&self, id: &ObjectId) -> Result<Oid> {
        Oid::from_str_ext(id.as_str(), self.0.object_format()).map_err(Problem::internal)
    }

    fn find(&self, tree: &ObjectId, path: &RepoPath) -> Result<Option<TreeEntry<'static>>> {
        let mut tree = self.0.find_tree(self.oid(tree)?).map_err(gone)?;
        let mut parts = path.parts().peekable();
        // Step by step, since `get_path` gives one error for "no such path" and for "a tree is lost".
        while let Some(name) = parts.next() {
            let Some(found) = tree.get_name_bytes(name).map(|entry| entry.to_owned()) else { break };
            match found.kind() {
                _ if parts.peek().is_none() => return Ok(Some(found)),
                Some(ObjectType::Tree) => tree = self.0.find_tree(found.id()).map_err(gone)?,
                _ => break,
            }
        }
        Ok(None)
    }
}

impl Objects for FrozenObjects {
    fn size(&self, blob: &ObjectId) -> Result<u64> {
        let id = self.oid(blob)?;
        self.0.odb().and_then(|odb| odb.read_header(id)).map(|(size, _)| size as u64).map_err(gone)
    }

    fn read(&self, blob: &ObjectId) -> Result<Vec<u8>> {
        self.0.find_blob(self.oid(blob)?).map(|blob| blob.content().to_vec()).map_err(gone)
    }

    fn raw(&self, object: &ObjectId) -> Result<Vec<u8>> {
        let id = self.oid(object)?;
        self.0.odb().and_then(|odb| Ok(odb.read(id)?.data().to_vec())).map_err(gone)
    }

    fn entry(&self, tree: &ObjectId, path: &RepoPath) -> Result<Option<Entry>> {
        Ok(self.find(tree, path)?.and_then(|found| leaf(&found, path.clone())))
    }

    fn entries(&self, tree: &ObjectId, folder: &RepoPath) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        let mut unvisited = Vec::new();
        if folder.as_bytes().is_empty() {
            unvisited.push((self.oid(tree)?, Vec::new()));
        } else if let Some(found) = self.find(tree, folder)? {
            match leaf(&found, folder.clone()) {
                Some(entry) => entries.push(entry),
                None => unvisited.push((found.id(), [folder.as_bytes(), b"/"].concat())),
            }
        }
        while let Some((id, prefix)) = unvisited.pop() {
            for child in &self.0.find_tree(id).map_err(gone)? {
                let path = [&prefix, child.name_bytes()].concat();
                match child.kind() {
                    Some(ObjectType::Tree) => unvisited.push((child.id(), [&path[..], b"/"].concat())),
                    _ => entries.extend(leaf(&child, RepoPath::from_bytes(path))),
                }
            }
        }
        Ok(entries)
    }

    fn entries_in(
        &self,
        tree: &ObjectId,
        folders: &BTreeSet<RepoPath>,
        is_wanted: fn(&[u8]) -> bool,
    ) -> Result<Vec<Entry>> {
        // One walk, since a look-up for each folder would parse a large tree again for each of its children.
        let mut entries = Vec::new();
        let mut unvisited = vec![(self.oid(tree)?, RepoPath::default())];
        while let Some((id, folder)) = unvisited.pop() {
            for child in &self.0.find_tree(id).map_err(gone)? {
                let path = || folder.join(child.name_bytes());
                match child.kind() {
                    Some(ObjectType::Tree) if folders.contains(&path()) => {
                        unvisited.push((child.id(), path()))
                    }
                    _ if is_wanted(child.name_bytes()) => entries.extend(leaf(&child, path())),
                    _ => {}
                }
            }
        }
        Ok(entries)
    }

    fn diff(&self, base: &[u8], candidate: &[u8]) -> Result<Vec<Hunk>> {
        let mut options = DiffOptions::new();
        options.force_text(true).context_lines(0).indent_heuristic(true);
        let patch = Patch::from_buffers(base, None, candidate, None, Some(&mut options))
            .map_err(Problem::internal)?;
        // Git numbers an empty side by the line before the gap.
        let side = |start: u32, lines: u32| ((start + u32::from(lines == 0)) as usize, lines as usize);
        let hunks = (0..patch.num_hunks()).map(|index| {
            let (hunk, _) = patch.hunk(index).map_err(Problem::internal)?;
            let (base_line, removed) = side(hunk.old_start(), hunk.old_lines());
            let (candidate_line, added) = side(hunk.new_start(), hunk.new_lines());
            Ok(Hunk { base_line, removed, candidate_line, added })
        });
        hunks.collect()
    }
}

/// `None` for a folder.
fn leaf(entry: &TreeEntry, path: RepoPath) -> Option<Entry> {
    let mode: Mode = format!("{:o}", entry.filemode()).parse().ok()?;
    Some(Entry { path, mode, id: ObjectId::new(entry.id().to_string()) })
}

fn gone(error: git2::Error) -> Problem {
    Problem::new(
        Code::SNAPSHOT_OBJECT_GONE,
        format!("an object of the snapshot cannot be read: {}", error.message()),
        "fetch the base commit into the repository again, or prepare a new review",
    )
}
