//! Git. The `git` program resolves revisions and looks at the disk, since only it agrees with itself on
//! filters, sparse checkouts and every ref format. git2 reads the frozen objects.

mod command;
mod diff;
mod disk;
mod history;
mod locate;
mod objects;
mod store;

use std::path::{Path, PathBuf};

use app::ports::{Env, Git, Objects, Repository, Worktree};
use proto::Result;

use self::command::Live;
use self::objects::FrozenObjects;
use self::store::Store;

pub struct GitProgram {
    /// Holds one private object store for each repository.
    pub stores: PathBuf,
    /// For copies of the index, and whatever filters want to write.
    pub scratch: PathBuf,
}

impl Git for GitProgram {
    fn locate(&self, folder: &Path, env: &Env) -> Result<Repository> {
        locate::repository(folder, env)
    }

    fn worktree(&self, repository: &Repository, env: &Env) -> Result<Box<dyn Worktree>> {
        Ok(Box::new(Live::new(repository, env, Store::open(&self.stores, repository)?, &self.scratch)?))
    }

    fn objects(&self, repository: &Repository) -> Result<Box<dyn Objects>> {
        Ok(Box::new(FrozenObjects::open(&Store::open(&self.stores, repository)?)?))
    }
}
