//! Git. The `git` program resolves revisions and looks at the disk, since only it agrees with itself on
//! filters, sparse checkouts and every ref format. git2 reads the frozen objects.

mod command;
mod compose;
mod diff;
mod disk;
mod live;
mod locate;
mod nested;
mod objects;
mod store;
mod surroundings;
mod sweep;
mod warm;
mod worktree;

use std::path::{Path, PathBuf};

use app::ports::{Change, Env, Git, Needs, Objects, Repository, Sight, Worktree};
use proto::{ObjectId, Result};

use self::live::Live;
use self::objects::FrozenObjects;
use self::store::Store;
pub use self::surroundings::LiveDisk;
use self::warm::Sessions;
use crate::{STORES_FOLDER, backup_failed};

pub struct GitProgram {
    /// Holds one private object store for each repository.
    stores: PathBuf,
    /// For copies of the index, and whatever filters want to write.
    scratch: PathBuf,
    sessions: Sessions,
}

impl GitProgram {
    pub fn new(stores: PathBuf, scratch: PathBuf) -> Self {
        Self { stores, scratch, sessions: Sessions::default() }
    }
}

impl Git for GitProgram {
    fn locate(&self, folder: &Path, env: &Env) -> Result<Repository> {
        locate::repository(folder, env, "--show-toplevel")
    }

    fn locate_history(&self, folder: &Path, env: &Env) -> Result<Repository> {
        self.locate(folder, env).or_else(|_| locate::repository(folder, env, "--git-dir"))
    }

    fn worktree(&self, repository: &Repository, env: &Env, sight: Sight) -> Result<Box<dyn Worktree>> {
        let mut live = Live::new(repository, env, Store::open(&self.stores, repository)?, &self.scratch)?;
        live.session = (sight == Sight::Watched).then(|| self.sessions.of(repository.git_dir.clone()));
        Ok(Box::new(live))
    }

    fn back_up(&self, folder: &Path) -> Result<()> {
        store::copy_all(&self.stores, &folder.join(STORES_FOLDER))
            .map_err(|error| backup_failed(folder, error))
    }

    fn sweep(&self, needed: &[Needs]) -> Result<u64> {
        sweep::sweep(&self.stores, needed)
    }

    fn release_idle(&self) {
        self.sessions.release_idle();
    }

    fn keep(&self, repository: &Repository, bytes: &[u8]) -> Result<ObjectId> {
        Store::open(&self.stores, repository)?.write(git2::ObjectType::Blob, bytes)
    }

    fn pin(&self, repository: &Repository, tree: &ObjectId) -> Result<bool> {
        Store::open(&self.stores, repository)?.pin_if_whole(tree)
    }

    fn tree_with(&self, repository: &Repository, base: &ObjectId, changes: &[Change]) -> Result<ObjectId> {
        Store::open(&self.stores, repository)?.tree_with(base, changes)
    }

    fn merge(&self, repository: &Repository, trees: [&ObjectId; 3]) -> Result<ObjectId> {
        Store::open(&self.stores, repository)?.merge(trees)
    }

    fn objects(&self, repository: &Repository) -> Result<Box<dyn Objects>> {
        Ok(Box::new(FrozenObjects::open(&Store::open(&self.stores, repository)?)?))
    }
}
