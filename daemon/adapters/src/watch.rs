//! Tells which paths of a folder were touched, with one guarantee: after [`Watcher::take`], every edit
//! that finished before the call has been reported.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use notify::{EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _};
use parking_lot::{Condvar, Mutex};
use proto::RepoPath;
use tempfile::TempDir;

use crate::files::{below, repo_path};

/// Beyond this, remembering costs more than a scan.
const MOST_TOUCHED: usize = 20_000;
const BARRIER_TIME: Duration = Duration::from_secs(2);

pub struct Watcher {
    inner: RecommendedWatcher,
    root: PathBuf,
    folders: BTreeSet<RepoPath>,
    markers: TempDir,
    marks: u64,
    heard: Arc<(Mutex<Heard>, Condvar)>,
}

#[derive(Default)]
struct Heard {
    touched: BTreeSet<RepoPath>,
    last_mark: u64,
    loss: Option<Loss>,
}

/// Why the watcher can no longer vouch for anything.
#[derive(Debug)]
pub enum Loss {
    /// Too much happened at once.
    Overflow,
    WatchLimit,
    Failed(String),
}

impl From<notify::Error> for Loss {
    fn from(error: notify::Error) -> Self {
        match &error.kind {
            notify::ErrorKind::MaxFilesWatch => Self::WatchLimit,
            _ => Self::Failed(error.set_paths(Vec::new()).to_string()),
        }
    }
}

/// Whether edits in `root` arrive whole and in order. Only inotify orders events across folders, and no
/// network or FUSE file system reports what is changed from its other side.
#[cfg(target_os = "linux")]
pub fn is_reliable(root: &Path) -> bool {
    // ext4, XFS, Btrfs, tmpfs, ZFS, F2FS, bcachefs, overlayfs.
    const LOCAL: [u32; 8] =
        [0xEF53, 0x5846_5342, 0x9123_683E, 0x0102_1994, 0x2FC1_2FC1, 0xF2F5_2010, 0xCA45_1A4E, 0x794C_7630];
    rustix::fs::statfs(root).is_ok_and(|system| LOCAL.contains(&(system.f_type as u32)))
}

#[cfg(not(target_os = "linux"))]
pub fn is_reliable(_: &Path) -> bool {
    false
}

impl Watcher {
    /// It watches no folder of `root` yet.
    pub fn new(root: &Path, scratch: &Path) -> Result<Self, Loss> {
        let markers = TempDir::new_in(scratch).map_err(|error| Loss::Failed(error.to_string()))?;
        let heard = Arc::<(Mutex<Heard>, Condvar)>::default();
        let (shared, own_root, own_markers) = (heard.clone(), root.to_owned(), markers.path().to_owned());
        let listen = move |event| {
            shared.0.lock().note(event, &own_root, &own_markers);
            shared.1.notify_all();
        };
        // Closing a file is the only sign of a write through a memory map.
        let config =
            notify::Config::default().with_event_kinds(EventKindMask::CORE | EventKindMask::ACCESS_CLOSE);
        let mut inner = RecommendedWatcher::new(listen, config)?;
        inner.watch(markers.path(), RecursiveMode::NonRecursive)?;
        Ok(Self { inner, root: root.into(), folders: BTreeSet::new(), markers, marks: 0, heard })
    }

    pub fn watches(&self, folder: &RepoPath) -> bool {
        self.folders.contains(folder)
    }

    /// Whatever was made in it before this call has to be found by looking.
    pub fn add(&mut self, folder: RepoPath) -> Result<(), Loss> {
        match self.inner.watch(&below(&self.root, &folder), RecursiveMode::NonRecursive) {
            Ok(()) => drop(self.folders.insert(folder)),
            // Its parent will report that it went.
            Err(error) if matches!(error.kind, notify::ErrorKind::PathNotFound) => {}
            Err(error) => return Err(error.into()),
        }
        Ok(())
    }

    /// A watch follows a folder that is moved, and would go on reporting under its old name.
    pub fn remove_within(&mut self, top: &RepoPath) {
        let inside: Vec<RepoPath> =
            self.folders.range(top.descendants()).chain(self.folders.get(top)).cloned().collect();
        for folder in inside {
            let _ = self.inner.unwatch(&below(&self.root, &folder));
            self.folders.remove(&folder);
        }
    }

    /// The paths touched since the last call. Events come late, so this waits for one of its own making.
    pub fn take(&mut self) -> Result<BTreeSet<RepoPath>, Loss> {
        self.marks += 1;
        let marker = self.markers.path().join(self.marks.to_string());
        fs::File::create(&marker)
            .and_then(|_| fs::remove_file(&marker))
            .map_err(|error| Loss::Failed(error.to_string()))?;
        let (heard, arrived) = &*self.heard;
        let mut heard = heard.lock();
        if arrived
            .wait_while_for(
                &mut heard,
                |heard| heard.last_mark < self.marks && heard.loss.is_none(),
                BARRIER_TIME,
            )
            .timed_out()
        {
            return Err(Loss::Overflow);
        }
        heard.loss.take().map_or_else(|| Ok(std::mem::take(&mut heard.touched)), Err)
    }
}

impl Heard {
    fn note(&mut self, event: notify::Result<notify::Event>, root: &Path, markers: &Path) {
        let event = match event {
            Ok(event) if !event.need_rescan() && self.touched.len() < MOST_TOUCHED => event,
            Ok(_) => return self.loss = Some(Loss::Overflow),
            Err(error) => return self.loss = Some(error.into()),
        };
        for path in &event.paths {
            if let Ok(mark) = path.strip_prefix(markers) {
                self.last_mark = self.last_mark.max(mark.to_string_lossy().parse().unwrap_or(0));
            } else if let Ok(inner) = path.strip_prefix(root) {
                self.touched.insert(repo_path(inner));
            }
        }
    }
}
