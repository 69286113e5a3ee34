//! Where the state, the socket and the user's configuration live.
//!
//! Clients and the daemon must agree on this before they can speak, so it is the one thing that they
//! share besides `proto`. It knows nothing of reviews.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{self, Path, PathBuf};

use proto::{Code, Problem, Result};
use sha2::{Digest, Sha256};

pub const HOME_VARIABLE: &str = "AGENT_REVIEW_HOME";

/// A socket's address holds 104 bytes on macOS and 108 on Linux.
const SOCKET_PATH_BYTES: usize = 100;

#[derive(Debug, Clone)]
pub struct Home {
    state: PathBuf,
    user_config: PathBuf,
}

impl Home {
    /// `AGENT_REVIEW_HOME` if set, or else the platform's folders.
    pub fn locate() -> Result<Self> {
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

    pub fn log(&self) -> PathBuf {
        self.state.join("daemon.log")
    }

    /// In a private folder beside the state or, where that path is too long for a socket, in `/tmp`.
    /// Never from a variable such as `TMPDIR` or `XDG_RUNTIME_DIR`, which coding hosts withhold.
    pub fn socket(&self) -> PathBuf {
        // Two spellings of one folder share a lock, so they have to share the socket too.
        let state = fs::canonicalize(&self.state).unwrap_or_else(|_| self.state.clone());
        let beside_state = state.join("run/daemon.sock");
        if beside_state.as_os_str().len() <= SOCKET_PATH_BYTES {
            return beside_state;
        }
        let name = hex::encode(&Sha256::digest(state.as_os_str().as_encoded_bytes())[..8]);
        format!("/tmp/agent-review-{}/{name}.sock", user_id()).into()
    }

    /// Opens the file whose `flock` marks the one running daemon, creating the state folder if need be.
    pub fn open_lock(&self) -> Result<File> {
        let mut options = File::options();
        options.create(true).append(true).mode(0o600);
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&self.state)
            .and_then(|()| options.open(self.state.join("daemon.lock")))
            .map_err(|error| unusable(&self.state, &error))
    }
}

pub fn user_id() -> u32 {
    rustix::process::geteuid().as_raw()
}

/// Makes a folder that only this user can enter. One that exists must already be so.
pub fn create_private_folder(folder: &Path) -> Result<()> {
    let created = DirBuilder::new().recursive(true).mode(0o700).create(folder);
    let found =
        created.and_then(|()| fs::symlink_metadata(folder)).map_err(|error| unusable(folder, &error))?;
    if found.is_dir() && found.uid() == user_id() && found.mode() & 0o077 == 0 {
        return Ok(());
    }
    Err(Problem::new(
        Code::ACCESS_DENIED,
        format!("{} is not a folder private to this user", folder.display()),
        format!("run `chmod 700` on it if it is yours, or set {HOME_VARIABLE} to another, short path"),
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
