//! Small operations on folders that a command, or a package manager, has had its hands on.

use std::ffi::OsStr;
use std::fs::{self, Metadata, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use proto::RepoPath;

/// Differs after any change to a file, or to a folder's list of names: nobody can set a change time back.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Stamp {
    pub changed: (i64, i64),
    inode: u64,
    size: u64,
}

impl From<&Metadata> for Stamp {
    fn from(file: &Metadata) -> Self {
        Self { changed: (file.ctime(), file.ctime_nsec()), inode: file.ino(), size: file.size() }
    }
}

pub fn below(root: &Path, path: &RepoPath) -> PathBuf {
    if path.as_bytes().is_empty() { root.into() } else { root.join(OsStr::from_bytes(path.as_bytes())) }
}

/// The paths that exist for a `pattern` in which a part may end in `*`.
pub fn matching(folder: &Path, pattern: &str) -> Vec<PathBuf> {
    let step = |folders: Vec<PathBuf>, part: &str| -> Vec<PathBuf> {
        let Some(start) = part.strip_suffix('*') else {
            return folders.iter().map(|folder| folder.join(part)).collect();
        };
        let children = folders.iter().flat_map(fs::read_dir).flatten().flatten();
        children
            .filter(|child| child.file_name().as_bytes().starts_with(start.as_bytes()))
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
        if fs::symlink_metadata(path)?.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }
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
            fs::set_permissions(&path, Permissions::from_mode(0o700))?;
            unvisited.extend(fs::read_dir(&path)?.flatten().map(|child| child.path()));
        }
    }
    Ok(())
}
