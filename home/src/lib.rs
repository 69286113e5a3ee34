//! Where the state, the socket and the user's configuration live.
//!
//! Clients and the daemon must agree on this before they can speak, so it is the one thing that they
//! share besides `proto`. It knows nothing of reviews.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use std::fs::{self, File};
use std::io;
use std::path::{self, Path, PathBuf};

use proto::{Code, Problem, Result};
use sha2::{Digest, Sha256};

#[cfg(windows)]
pub use crate::system::{is_own, private_descriptor};
pub use crate::system::{private_file, user_id};

pub const HOME_VARIABLE: &str = "AGENT_REVIEW_HOME";

#[derive(Debug, Clone)]
pub struct Home {
    state: PathBuf,
    user_config: PathBuf,
}

impl Home {
    /// `AGENT_REVIEW_HOME` if set, or else the platform's folders.
    pub fn locate() -> Result<Self> {
        let home = Self::chosen()?;
        // JSON, SQLite and libgit2 all take the path as text.
        if home.state.to_str().is_none() {
            let message = format!("the state folder's path is not UTF-8: {}", home.state.display());
            let hint = format!("set {HOME_VARIABLE} to another folder");
            return Err(Problem::new(Code::STORAGE_FAILED, message, hint));
        }
        Ok(home)
    }

    fn chosen() -> Result<Self> {
        if let Some(folder) = std::env::var_os(HOME_VARIABLE).filter(|value| !value.is_empty()) {
            let state = path::absolute(&folder).map_err(|error| unusable(Path::new(&folder), &error))?;
            return Ok(Self { user_config: state.join("config.yaml"), state });
        }
        let folders = directories::ProjectDirs::from("", "", "agent-review").ok_or_else(|| {
            Problem::new(Code::STORAGE_FAILED, "this user has no home folder", format!("set {HOME_VARIABLE}"))
        })?;
        Ok(Self {
            state: folders.state_dir().unwrap_or(folders.data_local_dir()).into(),
            user_config: folders.config_dir().join("config.yaml"),
        })
    }

    pub fn state(&self) -> &Path {
        &self.state
    }

    pub fn user_config(&self) -> &Path {
        &self.user_config
    }

    /// A path of the user's configuration. A relative one is beside it, and never in the folder under review.
    pub fn configured_path(&self, written: &str) -> PathBuf {
        resolve(written, self.user_config.parent().unwrap_or(&self.state))
    }

    pub fn log(&self) -> PathBuf {
        self.state.join("daemon.log")
    }

    /// A Unix socket, or on Windows a named pipe.
    pub fn socket(&self) -> PathBuf {
        // Two spellings of one folder share a lock, so they have to share the socket too.
        system::socket(&fs::canonicalize(&self.state).unwrap_or_else(|_| self.state.clone()))
    }

    /// Opens the file whose `flock` marks the one running daemon, creating the state folder if need be.
    pub fn open_lock(&self) -> Result<File> {
        system::create_folder(&self.state)
            .and_then(|()| private_file().open(self.state.join("daemon.lock")))
            .map_err(|error| unusable(&self.state, &error))
    }
}

/// A path as people write it: from `~/`, absolute, or relative to `folder`.
pub fn resolve(written: &str, folder: &Path) -> PathBuf {
    match written.strip_prefix("~/").zip(std::env::home_dir()) {
        Some((below, home)) => home.join(below),
        None => folder.join(written),
    }
}

/// Short, and different for each state folder.
fn short_name(state: &Path) -> String {
    hex::encode(&Sha256::digest(state.as_os_str().as_encoded_bytes())[..8])
}

/// Makes a folder that only this user can enter. One that exists must already be so.
pub fn create_private_folder(folder: &Path) -> Result<()> {
    let is_private = system::create_folder(folder).and_then(|()| system::is_private(folder));
    if is_private.map_err(|error| unusable(folder, &error))? {
        return Ok(());
    }
    Err(Problem::new(
        Code::ACCESS_DENIED,
        format!("{} is not a folder private to this user", folder.display()),
        format!("{} if it is yours, or set {HOME_VARIABLE} to another, short path", system::MAKE_PRIVATE),
    ))
}

/// Whether the system forbade the call, as a sandbox does, rather than the call failing.
pub fn is_denial(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem)
}

/// The problem with a path of the state folder, or with the socket.
pub fn unusable(path: &Path, error: &io::Error) -> Problem {
    let message = format!("cannot use {}: {error}", path.display());
    if is_denial(error) {
        let hint = format!(
            "if this runs in a sandbox, use the MCP tools or run it outside; \
             otherwise check the folder's owner, or set {HOME_VARIABLE}"
        );
        Problem::new(Code::ACCESS_DENIED, message, hint)
    } else {
        let hint = format!("check the path and the free space, or set {HOME_VARIABLE} to another folder");
        Problem::new(Code::STORAGE_FAILED, message, hint)
    }
}
