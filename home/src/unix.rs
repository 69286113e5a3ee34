//! On Unix, modes keep other users out.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

pub const MAKE_PRIVATE: &str = "run `chmod 700` on it";

/// A socket's address holds 104 bytes on macOS and 108 on Linux.
const SOCKET_PATH_BYTES: usize = 100;

/// In a private folder beside the state or, where that path is too long for a socket, in `/tmp`.
/// Never from a variable such as `TMPDIR` or `XDG_RUNTIME_DIR`, which coding hosts withhold.
pub fn socket(state: &Path) -> PathBuf {
    let beside_state = state.join("run/daemon.sock");
    if beside_state.as_os_str().len() <= SOCKET_PATH_BYTES {
        return beside_state;
    }
    format!("/tmp/agent-review-{}/{}.sock", user_id(), crate::short_name(state)).into()
}

pub fn user_id() -> u32 {
    rustix::process::geteuid().as_raw()
}

/// For appending to a file of the state folder, which is made if need be.
pub fn private_file() -> OpenOptions {
    File::options().create(true).append(true).mode(0o600).clone()
}

pub fn create_folder(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

pub fn is_private(folder: &Path) -> io::Result<bool> {
    let found = fs::symlink_metadata(folder)?;
    Ok(found.is_dir() && found.uid() == user_id() && found.mode() & 0o077 == 0)
}
