//! Files on Windows, which has no modes, refuses many names, and makes links only for the privileged.

use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::os::windows::fs::{FileTypeExt, MetadataExt, symlink_file};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use proto::RepoPath;

use super::names::windows_name;

/// A name that every call refuses.
const NOWHERE: &str = "|";

/// Differs after a change to a file, or to a folder's list of names, unless the time was set back.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Stamp {
    pub changed: u64,
    created: u64,
    attributes: u32,
    size: u64,
}

impl From<&Metadata> for Stamp {
    fn from(file: &Metadata) -> Self {
        Self {
            changed: file.last_write_time(),
            created: file.creation_time(),
            attributes: file.file_attributes(),
            size: file.file_size(),
        }
    }
}

pub fn stamps_below(root: &Path) -> io::Result<impl Fn(&RepoPath) -> Option<Stamp> + Sync + use<>> {
    let root = root.to_owned();
    Ok(move |path: &RepoPath| Some((&fs::symlink_metadata(super::below(&root, path)).ok()?).into()))
}

/// Differs for another folder at the same path.
pub fn identity(folder: &Metadata) -> (u64, u64) {
    (0, folder.creation_time())
}

pub fn has_other_names(file: &Path) -> bool {
    File::open(file).and_then(winapi_util::file::information).is_ok_and(|file| file.number_of_links() > 1)
}

pub fn can_hold(path: &RepoPath) -> bool {
    names(path).all(|name| name.is_some())
}

/// A path that Windows would take for a drive, a device or a way up leads nowhere.
pub fn native(path: &RepoPath) -> PathBuf {
    names(path).collect::<Option<_>>().unwrap_or(NOWHERE.into())
}

fn names(path: &RepoPath) -> impl Iterator<Item = Option<&str>> {
    path.parts().filter(|part| !matches!(*part, b"" | b".")).map(windows_name)
}

pub fn repo_path(relative: &Path) -> RepoPath {
    RepoPath::from_bytes(relative.as_os_str().as_encoded_bytes().replace(r"\", "/"))
}

pub fn mode(_: &Metadata) -> u32 {
    0o644
}

pub fn set_mode(_: &Path, _mode: u32) -> io::Result<()> {
    Ok(())
}

pub fn create_new(path: &Path, _mode: u32) -> io::Result<File> {
    File::create_new(path)
}

pub fn create_folder(path: &Path, _mode: u32) -> io::Result<()> {
    fs::create_dir(path)
}

/// A junction needs no privilege. What does not exist yet is taken for a folder.
pub fn link(target: &Path, place: &Path) -> io::Result<()> {
    let target = place.parent().unwrap_or(place).join(target);
    if target.is_file() {
        symlink_file(&target, place).or_else(|_| clone(&target, place))
    } else {
        junction::create(target, place)
    }
}

/// A file that holds the link's text, as Git for Windows writes by default.
pub fn check_out_link(target: &[u8], place: &Path) -> io::Result<()> {
    File::create_new(place)?.write_all(target)
}

/// The system keeps the time.
pub fn clone(source: &Path, place: &Path) -> io::Result<()> {
    fs::copy(source, place).map(drop)
}

/// A link to a folder is one itself. Removing it leaves its target alone.
pub(super) fn is_removed_as_folder(found: &Metadata) -> bool {
    found.is_dir() || found.file_type().is_symlink_dir()
}
