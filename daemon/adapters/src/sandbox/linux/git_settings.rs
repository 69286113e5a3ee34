//! Landlock cannot close `.git` in a tree that is open. So the settings there that can name a program are remembered
//! while commands run, and put back: when one ends, and before the daemon runs Git.

use std::collections::BTreeMap;
use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Weak};
use std::thread;

use parking_lot::Mutex;
use regex::bytes::Regex;
use walkdir::WalkDir;

use super::landlock;

/// A larger file counts as unreadable: it is neither compared nor put back.
const BYTES: u64 = 64 << 20;
const FILES: usize = 1_000;

/// The user's own Git writes these all day, as on `push -u`, and they name no program.
static BRANCH_SECTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?m)^\[branch "[^"\\\n]+"\]\n(\t[a-zA-Z-]+ = [\w./@+-]+\n)*"#).expect("a valid pattern")
});

/// Commands that overlap share one, or the second would remember what the first has planted.
static IN_USE: Mutex<Vec<Weak<Remembered>>> = Mutex::new(Vec::new());

pub struct Remembered {
    root: PathBuf,
    settings: Vec<(PathBuf, Content)>,
    /// Where each changed setting was moved, until a command's end tells of it.
    set_aside: Mutex<Vec<PathBuf>>,
}

/// What is no folder, at a path or below it.
type Content = BTreeMap<PathBuf, Entry>;

#[derive(PartialEq)]
enum Entry {
    File(Vec<u8>, Permissions),
    Link(PathBuf),
    Unreadable,
}

/// `paths` are files and folders in `root`, which need not exist.
pub fn remember(root: &Path, paths: impl IntoIterator<Item = PathBuf>) -> Arc<Remembered> {
    let mut in_use = IN_USE.lock();
    in_use.retain(|remembered| remembered.strong_count() > 0);
    find(&in_use, root).unwrap_or_else(|| {
        let settings = paths.into_iter().map(|path| (path.clone(), content(&path, None))).collect();
        let remembered = Arc::new(Remembered { root: root.into(), settings, set_aside: Mutex::default() });
        in_use.push(Arc::downgrade(&remembered));
        remembered
    })
}

/// Does nothing unless a command runs in `root`.
pub fn put_back_in(root: &Path) {
    let remembered = find(&IN_USE.lock(), root);
    if let Some(remembered) = remembered {
        remembered.put_back();
    }
}

fn find(in_use: &[Weak<Remembered>], root: &Path) -> Option<Arc<Remembered>> {
    in_use.iter().filter_map(Weak::upgrade).find(|remembered| remembered.root == root)
}

impl Remembered {
    /// Gives where the changed settings now lie, from the root, and those that could not be put back.
    pub fn settle(&self) -> [Vec<PathBuf>; 2] {
        let left = self.put_back();
        let from_root = |path: &PathBuf| path.strip_prefix(&self.root).unwrap_or(path).to_owned();
        [std::mem::take(&mut *self.set_aside.lock()), left].map(|paths| paths.iter().map(from_root).collect())
    }

    fn put_back(&self) -> Vec<PathBuf> {
        let mut set_aside = self.set_aside.lock();
        let changed = || self.settings.iter().filter(|(path, before)| has_changed(path, before));
        if changed().next().is_none() {
            return Vec::new();
        }
        // On a thread with no more rights than a command has, since one may lay a link anywhere on the way.
        let moved = thread::scope(|scope| {
            let confined = scope.spawn(|| {
                landlock::confine_thread(&self.root)?;
                io::Result::Ok(changed().flat_map(|(path, before)| restore(path, before)).collect::<Vec<_>>())
            });
            confined.join().ok().and_then(Result::ok).unwrap_or_default()
        });
        set_aside.extend(moved);
        let left: Vec<_> = changed().map(|(path, _)| path.clone()).collect();
        tracing::warn!(not_put_back = left.len(), "Git's settings changed while a command ran");
        left
    }
}

fn has_changed(path: &Path, before: &Content) -> bool {
    let now = content(path, Some(before));
    match (before.get(path), now.get(path)) {
        (Some(Entry::File(before, _)), Some(Entry::File(now, _))) if path.ends_with("config") => {
            BRANCH_SECTION.replace_all(before, b"") != BRANCH_SECTION.replace_all(now, b"")
        }
        _ => now != *before,
    }
}

/// With `known`, no other file is read, so that a command cannot fill the daemon's memory.
fn content(path: &Path, known: Option<&Content>) -> Content {
    // Of `.git` itself, it only matters whether it leads elsewhere.
    let depth = if path.ends_with(".git") { 0 } else { usize::MAX };
    let entries = WalkDir::new(path).follow_root_links(false).max_depth(depth).sort_by_file_name();
    let entries = entries.into_iter().filter_map(|entry| match entry {
        Ok(entry) if entry.file_type().is_dir() => None,
        Ok(entry) => {
            let is_wanted = known.is_none_or(|known| known.contains_key(entry.path()));
            let found =
                entry.metadata().ok().filter(|_| is_wanted).and_then(|it| read(entry.path(), &it).ok());
            Some((entry.into_path(), found.unwrap_or(Entry::Unreadable)))
        }
        Err(error) if error.io_error().is_some_and(|error| error.kind() == io::ErrorKind::NotFound) => None,
        Err(error) => Some((error.path().unwrap_or(path).into(), Entry::Unreadable)),
    });
    entries.take(FILES).collect()
}

fn read(path: &Path, metadata: &Metadata) -> io::Result<Entry> {
    if !metadata.is_file() {
        return fs::read_link(path).map(Entry::Link);
    }
    let mut bytes = Vec::new();
    let is_whole = File::open(path)?.take(BYTES + 1).read_to_end(&mut bytes)? as u64 <= BYTES;
    Ok(if is_whole { Entry::File(bytes, metadata.permissions()) } else { Entry::Unreadable })
}

/// Nothing is deleted, since the change may have been the user's own. Gives where it now lies.
fn restore(path: &Path, before: &Content) -> Option<PathBuf> {
    let is_free = |path: &Path| path.symlink_metadata().is_err();
    let mut names = (1..=u16::MAX).map(|number| path.with_added_extension(format!("undone-{number}")));
    let aside = names.find(|name| is_free(name)).filter(|name| fs::rename(path, name).is_ok());
    // Whatever fails here still differs afterwards, and is told then.
    if is_free(path) && path.parent().is_some_and(Path::is_dir) {
        before.iter().for_each(|(place, entry)| drop(write(place, entry)));
    }
    aside
}

fn write(place: &Path, entry: &Entry) -> io::Result<()> {
    place.parent().map_or(Ok(()), fs::create_dir_all)?;
    match entry {
        Entry::File(bytes, permissions) => {
            let mut file = File::create_new(place)?;
            file.set_permissions(permissions.clone())?;
            file.write_all(bytes)
        }
        Entry::Link(target) => symlink(target, place),
        Entry::Unreadable => Ok(()),
    }
}
