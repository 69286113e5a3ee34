//! Hands out warm copies. Each has a build cache of its own, which is never paired with another copy.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use proto::Result;

use super::copy::Copy;
use super::files;
use crate::storage;

/// A workspace that no run has used for this long is deleted.
const UNUSED: Duration = Duration::from_secs(14 * 24 * 60 * 60);
/// Beyond this many, the daemon forgets what idle copies hold. Their build caches stay.
const REMEMBERED: usize = 16;
const CLOCK: &str = "clock";

pub struct Workspaces {
    folder: PathBuf,
    known: Mutex<HashMap<PathBuf, Arc<Workspace>>>,
}

pub struct Workspace {
    pub copy: Mutex<Copy>,
    pub cache: PathBuf,
    is_leased: Mutex<bool>,
}

pub struct Lease(pub Arc<Workspace>);

impl Workspaces {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, known: Mutex::default() }
    }

    /// The first free workspace of that name. There is a second only when two commands run at once.
    pub fn lease(&self, worktree: &Path, name: &str) -> Result<Lease> {
        let key = domain::digest::of_bytes(worktree.as_os_str().as_encoded_bytes());
        let key = &key.as_str()["sha256:".len()..][..12];
        let mut known = self.known.lock();
        let is_free =
            |folder: &PathBuf| known.get(folder).is_none_or(|workspace| !*workspace.is_leased.lock());
        let folder = (1..=u16::MAX)
            .map(|number| self.folder.join(format!("{key}-{name}-{number}")))
            .find(is_free)
            .unwrap_or_default();
        if !known.contains_key(&folder) {
            self.make_room(&mut known);
        }
        let cache = folder.join("cache");
        fs::create_dir_all(&cache).map_err(storage(&cache))?;
        // Tools name things after their folder, so the copy's is called as the worktree's is.
        let root = folder.join("tree").join(worktree.file_name().unwrap_or("root".as_ref()));
        fs::create_dir_all(folder.join("tree")).map_err(storage(&folder))?;
        let copy = Mutex::new(Copy::new(root, folder.join(CLOCK)));
        let workspace =
            known.entry(folder).or_insert(Arc::new(Workspace { copy, cache, is_leased: Mutex::default() }));
        *workspace.is_leased.lock() = true;
        Ok(Lease(workspace.clone()))
    }

    fn make_room(&self, known: &mut HashMap<PathBuf, Arc<Workspace>>) {
        if known.len() >= REMEMBERED {
            known.retain(|_, workspace| Arc::strong_count(workspace) > 1);
        }
        for folder in files::matching(&self.folder, "*").iter().filter(|folder| !known.contains_key(*folder))
        {
            let used = fs::metadata(folder.join(CLOCK)).and_then(|clock| clock.modified());
            if used.is_ok_and(|used| used.elapsed().is_ok_and(|idle| idle > UNUSED))
                && let Err(error) = files::remove(folder)
            {
                tracing::warn!(%error, "cannot delete an unused workspace");
            }
        }
    }
}

impl Workspace {
    /// Keeps one whose copy is never filled from being deleted as unused, and lets it be once it is.
    pub fn note_use(&self) -> std::io::Result<()> {
        fs::write(self.cache.with_file_name(CLOCK), "")
    }

    /// Cargo leaves a program in place when its source is gone, where a script would find it. It links
    /// the present ones back at no cost.
    pub fn drop_final_outputs(&self) {
        let outputs = ["cargo/debug/*", "cargo/release/*"]
            .into_iter()
            .flat_map(|pattern| files::matching(&self.cache, pattern));
        // The cache is the commands', so a link in it may lead anywhere.
        for output in
            outputs.filter(|path| path.is_file() && dunce::canonicalize(path).is_ok_and(|real| real == *path))
        {
            let _ = fs::remove_file(output);
        }
    }
}

impl Drop for Lease {
    /// The result need not wait for the cleaning. Whoever needs the copy next does.
    fn drop(&mut self) {
        let workspace = self.0.clone();
        *workspace.is_leased.lock() = false;
        let _ = std::thread::Builder::new().spawn(move || workspace.copy.lock().scrub());
    }
}
