use proto::{ChangedFile, Impact, ObjectId, RepoPath, Result, Sightings};

use super::{Env, Objects, Repository};

/// A frozen change, as a provider of code intelligence reads it.
pub struct Subject<'a> {
    pub repository: &'a Repository,
    pub base_tree: &'a ObjectId,
    /// Sorted by path.
    pub files: &'a [ChangedFile],
    /// Opens the frozen objects. Each thread needs a reader of its own.
    pub objects: &'a (dyn Fn() -> Result<Box<dyn Objects>> + Sync),
    pub env: &'a Env,
}

pub trait Analyser: Send + Sync {
    /// Its lists are in no order yet, except the tests.
    fn impact(&self, subject: &Subject) -> Result<Impact>;

    /// Removes what it keeps on disk, all of which it can make again. Says how many bytes that freed.
    fn clear(&self) -> Result<u64>;
}

pub trait CodeIndex: Analyser {
    /// The candidate's definitions whose qualified name ends in `name`, at or below `within`.
    fn look_up(&self, subject: &Subject, name: &str, within: &RepoPath, callers: bool) -> Result<Sightings>;

    /// Lets go of the memory that no recent review has used.
    fn release_idle(&self);
}
