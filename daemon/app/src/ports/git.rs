use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use domain::gate::authorship::Move;
use proto::{Base, Hunk, Mode, ObjectId, RepoPath, Result, Warning};
use serde::{Deserialize, Serialize};

use super::Env;

pub trait Git: Send + Sync {
    /// The worktree that holds `folder`.
    fn locate(&self, folder: &Path, env: &Env) -> Result<Repository>;

    /// The same, or a bare repository, whose root is then its Git folder. Only its commits may be read.
    fn locate_history(&self, folder: &Path, env: &Env) -> Result<Repository>;

    /// The live repository, seen with the caller's Git settings.
    fn worktree(&self, repository: &Repository, env: &Env, sight: Sight) -> Result<Box<dyn Worktree>>;

    /// Copies every frozen object into the state folder that is being made at `folder`.
    fn back_up(&self, folder: &Path) -> Result<()>;

    /// Removes every frozen object that is not `needed`, and says how many bytes that freed.
    fn sweep(&self, needed: &[Needs]) -> Result<u64>;

    /// Stops watching the worktrees that nobody has asked about for a while.
    fn release_idle(&self);

    /// Adds a blob to the frozen objects.
    fn keep(&self, repository: &Repository, bytes: &[u8]) -> Result<ObjectId>;

    /// Keeps a tree safe from `git gc`. `false` if the repository lacks any of it.
    fn pin(&self, repository: &Repository, tree: &ObjectId) -> Result<bool>;

    /// Adds a tree: `base` with these changes.
    fn tree_with(&self, repository: &Repository, base: &ObjectId, changes: &[Change]) -> Result<ObjectId>;

    /// Adds the merge of two trees, given as their ancestor, ours and theirs. In a conflict ours stands.
    fn merge(&self, repository: &Repository, trees: [&ObjectId; 3]) -> Result<ObjectId>;

    /// The frozen objects, which outlive the repository.
    fn objects(&self, repository: &Repository) -> Result<Box<dyn Objects>>;
}

/// What the kept reviews of one repository read.
pub struct Needs {
    pub repository: Repository,
    /// With all that is below them.
    pub trees: HashSet<ObjectId>,
    pub blobs: HashSet<ObjectId>,
}

/// How the files on disk are looked at. Both ways give the same answer.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Sight {
    /// Starting from what a watcher saw, wherever that is sure.
    Watched,
    Scanned,
}

/// Where this machine keeps a worktree. It is stored beside a review, and is never part of one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Repository {
    pub root: PathBuf,
    pub git_dir: PathBuf,
    /// The Git folder that all worktrees of the repository share.
    pub common_dir: PathBuf,
    /// `sha1` or `sha256`.
    pub object_format: String,
}

/// Reads a live repository. No method writes into it.
pub trait Worktree {
    /// Absent before the first commit.
    fn head(&self) -> Result<Option<ObjectId>>;
    fn resolve(&self, revision: &str) -> Result<ObjectId>;
    /// The tip of the default branch.
    fn default_branch(&self) -> Result<Option<ObjectId>>;
    fn is_shallow(&self) -> Result<bool>;
    fn merge_base(&self, a: &ObjectId, b: &ObjectId) -> Result<Option<ObjectId>>;
    /// Whether `earlier` is `later`, or in its history.
    fn is_ancestor(&self, earlier: &ObjectId, later: &ObjectId) -> Result<bool> {
        Ok(self.merge_base(earlier, later)?.as_ref() == Some(earlier))
    }
    /// Absent for a root commit. A shallow boundary is an error.
    fn first_parent(&self, commit: &ObjectId) -> Result<Option<ObjectId>>;
    fn parents(&self, commit: &ObjectId) -> Result<Vec<ObjectId>>;
    /// Absent where HEAD is detached.
    fn branch(&self) -> Result<Option<String>>;
    /// The end of HEAD's log, newest first. Not before the first commit.
    fn moves(&self, most: usize) -> Result<Vec<Move>>;
    /// What a merge in progress brings in.
    fn merge_heads(&self) -> Result<Vec<ObjectId>>;
    /// A commit with its tree, or the empty tree.
    fn base(&self, commit: Option<ObjectId>) -> Result<Base>;

    fn file_in_commit(&self, commit: &ObjectId, path: &RepoPath, limit: usize) -> Result<Option<Content>>;
    /// The start of a file, which is longer than `limit` bytes only if the file is.
    fn file_on_disk(&self, path: &RepoPath, limit: usize) -> Result<Option<Vec<u8>>>;
    fn saved_at(&self, path: &RepoPath) -> Option<SystemTime>;
    /// Every file on disk that no rule ignores.
    fn names_on_disk(&self) -> Result<BTreeSet<RepoPath>>;
    fn ignored_on_disk(&self) -> Result<Vec<RepoPath>>;
    fn hooks_folder(&self) -> Result<PathBuf>;

    /// The changes that pass `filters`, with both sides of each, and the base, kept safe from `git gc`.
    fn freeze(&self, base: &Base, candidate: &Candidate, filters: &[RepoPath]) -> Result<Frozen>;
    /// How the files on disk differ from the base, without pairing renames or storing anything.
    fn survey(&self, base: &Base, filters: &[RepoPath]) -> Result<Vec<Change>>;
}

#[derive(Debug, Clone, PartialEq)]
pub enum Candidate {
    Disk,
    Index,
    /// Or a tree.
    Commit(ObjectId),
}

#[derive(Debug)]
pub struct Frozen {
    pub changes: Vec<Change>,
    pub warnings: Vec<Warning>,
    /// Whether no scan was needed.
    pub is_warm: bool,
    pub watcher_trouble: Option<Warning>,
}

/// At least one side is present. Their paths differ in a rename.
#[derive(Debug, Clone, PartialEq)]
pub struct Change {
    pub base: Option<Entry>,
    pub candidate: Option<Entry>,
}

impl Change {
    /// In the candidate, or in the base for a deletion.
    pub fn path(&self) -> Option<&RepoPath> {
        self.candidate.as_ref().or(self.base.as_ref()).map(|entry| &entry.path)
    }
}

/// A file, link or submodule in a tree.
#[derive(Debug, Clone, PartialEq)]
pub struct Entry {
    pub path: RepoPath,
    pub mode: Mode,
    pub id: ObjectId,
}

/// The bytes of a file that says what is trusted, or why they were not read.
pub type Content = Result<Vec<u8>, String>;

pub trait Objects {
    fn size(&self, blob: &ObjectId) -> Result<u64>;
    fn read(&self, blob: &ObjectId) -> Result<Vec<u8>>;
    /// A link is not followed, since an edit to its target would not be seen as an edit to what is trusted.
    fn content(&self, entry: &Entry, limit: usize) -> Result<Content> {
        Ok(match entry.mode {
            Mode::Symlink => Err("it is a symbolic link, and has to be the file itself".into()),
            Mode::Submodule => Err("it is a submodule".into()),
            _ if self.size(&entry.id)? > limit as u64 => Err(proto::saved::too_large(limit)),
            _ => Ok(self.read(&entry.id)?),
        })
    }
    /// A blob or a tree, as Git hashes it.
    fn raw(&self, object: &ObjectId) -> Result<Vec<u8>>;
    /// Absent for a folder, too.
    fn entry(&self, tree: &ObjectId, path: &RepoPath) -> Result<Option<Entry>>;
    /// Everything at or below `folder`, which is empty for the root.
    fn entries(&self, tree: &ObjectId, folder: &RepoPath) -> Result<Vec<Entry>>;
    /// What stands directly in one of `folders` under a wanted name. The folders above each are listed too.
    fn entries_in(
        &self,
        tree: &ObjectId,
        folders: &BTreeSet<RepoPath>,
        is_wanted: fn(&[u8]) -> bool,
    ) -> Result<Vec<Entry>>;
    /// The changed lines, as Git reports them.
    fn diff(&self, base: &[u8], candidate: &[u8]) -> Result<Vec<Hunk>>;
}
