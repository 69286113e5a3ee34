//! Files on Unix, whose names, modes and links are Git's own.

use std::ffi::OsStr;
use std::fs::{self, DirBuilder, File, Metadata, Permissions};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt, symlink};
use std::path::Path;

use proto::RepoPath;
use rustix::fs::{AtFlags, Mode, OFlags};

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

/// Gives the stamps of what lies below `root`. The way to `root` is walked once, and is most of a file's path.
pub fn stamps_below(root: &Path) -> io::Result<impl Fn(&RepoPath) -> Option<Stamp> + Sync + use<>> {
    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let root = rustix::fs::open(root, flags, Mode::empty())?;
    Ok(move |path: &RepoPath| {
        let name = if path.as_bytes().is_empty() { b"." } else { path.as_bytes() };
        let file = rustix::fs::statat(&root, name, AtFlags::SYMLINK_NOFOLLOW).ok()?;
        // The fields' types differ between systems.
        Some(Stamp {
            changed: (file.st_ctime as _, file.st_ctime_nsec as _),
            inode: file.st_ino as _,
            size: file.st_size as _,
        })
    })
}

/// Differs for another folder at the same path.
pub fn identity(folder: &Metadata) -> (u64, u64) {
    (folder.dev(), folder.ino())
}

pub fn has_other_names(file: &Path) -> bool {
    file.metadata().is_ok_and(|file| file.nlink() > 1)
}

pub fn can_hold(_: &RepoPath) -> bool {
    true
}

pub fn native(path: &RepoPath) -> &OsStr {
    OsStr::from_bytes(path.as_bytes())
}

pub fn repo_path(relative: &Path) -> RepoPath {
    RepoPath::from_bytes(relative.as_os_str().as_bytes())
}

pub fn mode(file: &Metadata) -> u32 {
    file.mode()
}

pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, Permissions::from_mode(mode))
}

pub fn create_new(path: &Path, mode: u32) -> io::Result<File> {
    File::options().write(true).create_new(true).mode(mode).open(path)
}

pub fn create_folder(path: &Path, mode: u32) -> io::Result<()> {
    DirBuilder::new().mode(mode).create(path)
}

pub fn link(target: &Path, place: &Path) -> io::Result<()> {
    symlink(target, place)
}

/// A link as Git stores it.
pub fn check_out_link(target: &[u8], place: &Path) -> io::Result<()> {
    symlink(OsStr::from_bytes(target), place)
}

/// The system shares the blocks where it can. The time is kept, since compiled files go by it.
pub fn clone(source: &Path, place: &Path) -> io::Result<()> {
    fs::copy(source, place)?;
    File::open(place)?.set_modified(fs::metadata(source)?.modified()?)
}

pub(super) fn is_removed_as_folder(found: &Metadata) -> bool {
    found.is_dir()
}
