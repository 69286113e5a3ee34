//! Small operations on folders that a command, or a package manager, has had its hands on.

#[cfg(any(windows, test))]
mod names;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use proto::RepoPath;

pub use self::system::*;

pub fn below(root: &Path, path: &RepoPath) -> PathBuf {
    if path.as_bytes().is_empty() { root.into() } else { root.join(native(path)) }
}

/// The paths that exist for a `pattern` in which a part may end in `*`.
pub fn matching(folder: &Path, pattern: &str) -> Vec<PathBuf> {
    let step = |folders: Vec<PathBuf>, part: &str| -> Vec<PathBuf> {
        let Some(start) = part.strip_suffix('*') else {
            return folders.iter().map(|folder| folder.join(part)).collect();
        };
        let children = folders.iter().flat_map(fs::read_dir).flatten().flatten();
        children
            .filter(|child| child.file_name().as_encoded_bytes().starts_with(start.as_bytes()))
            .map(|child| child.path())
            .collect()
    };
    let mut found = pattern.split('/').fold(vec![folder.into()], step);
    found.retain(|path| path.exists());
    found.sort();
    found
}

/// Removes whatever is there, even folders that were made unreadable. No link is followed.
pub fn remove(path: &Path) -> io::Result<()> {
    let attempt = || {
        if is_removed_as_folder(&fs::symlink_metadata(path)?) {
            fs::remove_dir_all(path)
        } else {
            fs::remove_file(path)
        }
    };
    match attempt() {
        Err(error) if error.kind() == ErrorKind::PermissionDenied => open_up(path).and_then(|()| attempt()),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(()),
        done => done,
    }
}

fn open_up(top: &Path) -> io::Result<()> {
    let mut unvisited = vec![top.to_owned()];
    while let Some(path) = unvisited.pop() {
        if fs::symlink_metadata(&path)?.is_dir() {
            set_mode(&path, 0o700)?;
            unvisited.extend(fs::read_dir(&path)?.flatten().map(|child| child.path()));
        }
    }
    Ok(())
}
