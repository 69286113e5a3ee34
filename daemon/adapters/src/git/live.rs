//! Points `git` at one of the user's worktrees, with a private index and our own object store.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use app::ports::{Env, Repository};
use bstr::ByteSlice;
use proto::{Code, Problem, Result};
use tempfile::TempDir;

use super::command::{failed, git, output, stdout};
use super::store::Store;
use super::warm::Session;
use crate::storage;

/// One worktree, for the length of one call.
pub struct Live {
    pub repository: Repository,
    pub env: Env,
    pub store: Store,
    /// Absent where the files on disk are to be scanned.
    pub session: Option<Arc<Session>>,
    pub scratch_parent: PathBuf,
    scratch: TempDir,
}

impl Live {
    pub fn new(repository: &Repository, env: &Env, store: Store, scratch: &Path) -> Result<Self> {
        #[cfg(target_os = "linux")]
        crate::sandbox::linux::git_settings::put_back_in(&repository.root);
        if !repository.root.is_dir() || !repository.git_dir.is_dir() {
            let message = format!("the repository at {} is gone", repository.root.display());
            return Err(Problem::new(Code::NOT_A_REPOSITORY, message, "the review itself can still be read"));
        }
        let scratch_parent = scratch.to_owned();
        let scratch =
            fs::create_dir_all(scratch).and_then(|()| TempDir::new_in(scratch)).map_err(storage(scratch))?;
        Ok(Self {
            repository: repository.clone(),
            env: env.clone(),
            store,
            session: None,
            scratch_parent,
            scratch,
        })
    }

    /// The same worktree, for work that outlasts this call.
    pub fn another(&self) -> Result<Self> {
        Self::new(&self.repository, &self.env, self.store.clone(), &self.scratch_parent)
    }

    /// Where the private copy of the index goes. Until one is made, Git sees an empty index.
    pub fn index_copy(&self) -> PathBuf {
        self.scratch.path().join("index")
    }

    pub fn git(&self, args: &[&str]) -> Command {
        let Repository { root, git_dir, .. } = &self.repository;
        // Quoted, since the variable is a list and a folder's name may hold its separator.
        let borrowed = self.store.borrowed.to_string_lossy().replace('\\', r"\\").replace('"', r#"\""#);
        let mut command = git(root, &self.env);
        command
            .env("GIT_DIR", git_dir)
            .env("GIT_WORK_TREE", root)
            .env("GIT_INDEX_FILE", self.index_copy())
            .env("GIT_OBJECT_DIRECTORY", self.store.objects())
            .env("GIT_ALTERNATE_OBJECT_DIRECTORIES", format!("\"{borrowed}\""))
            .arg("-c")
            .arg(format!("lfs.storage={}", self.scratch.path().join("lfs").display()))
            .args(args);
        command
    }

    pub fn run(&self, args: &[&str]) -> Result<Vec<u8>> {
        stdout(&mut self.git(args), &[])
    }

    /// One line of output, or `None` where Git answers "no such thing" with status 1.
    pub fn ask(&self, args: &[&str]) -> Result<Option<String>> {
        let output = output(&mut self.git(args), &[])?;
        match output.status.code() {
            Some(0) => Ok(Some(output.stdout.to_str_lossy().trim().into())),
            Some(1) => Ok(None),
            _ => Err(failed(&output)),
        }
    }
}
