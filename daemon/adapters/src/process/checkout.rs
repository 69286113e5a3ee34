//! Writes one side of a snapshot into an empty folder.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::Path;

use app::snapshot::Snapshot;
use proto::{Code, Mode, Problem, RepoPath, Result, Side};

use crate::storage;

/// Files hold what Git stores: no line-ending or LFS filter is applied. A submodule is an empty folder.
pub fn write(snapshot: &Snapshot, side: Side, root: &Path) -> Result<()> {
    let entries = snapshot.entries(&"".into(), side)?;
    let target = |path: &RepoPath| root.join(OsStr::from_bytes(path.as_bytes()));
    fs::create_dir(root).map_err(storage(root))?;
    // Every folder is made before any link, so that no write can be led through one.
    for entry in &entries {
        check_name(&entry.path)?;
        let path = target(&entry.path);
        let folder = if entry.mode == Mode::Submodule { Some(&*path) } else { path.parent() };
        folder.map_or(Ok(()), fs::create_dir_all).map_err(storage(&path))?;
    }
    for entry in entries.iter().filter(|entry| entry.mode != Mode::Submodule) {
        let path = target(&entry.path);
        write_file(&path, entry.mode, &snapshot.read(entry)?).map_err(storage(&path))?;
    }
    Ok(())
}

fn write_file(path: &Path, mode: Mode, bytes: &[u8]) -> io::Result<()> {
    if mode == Mode::Symlink {
        return symlink(OsStr::from_bytes(bytes), path);
    }
    let permissions = if mode == Mode::Executable { 0o755 } else { 0o644 };
    File::options().write(true).create_new(true).mode(permissions).open(path)?.write_all(bytes)
}

/// A commit can be forged to hold names that Git itself would refuse to check out.
fn check_name(path: &RepoPath) -> Result<()> {
    if path.parts().any(|part| matches!(part, b"" | b"." | b"..") || part.eq_ignore_ascii_case(b".git")) {
        let message = format!("the snapshot holds the unsafe path `{path}`");
        return Err(Problem::new(Code::PATH_OUTSIDE_SNAPSHOT, message, "run `git fsck` on the repository"));
    }
    Ok(())
}
