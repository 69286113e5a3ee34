//! A copy of frozen files that is kept between runs, and put right after each.
//!
//! Commands write into the copy itself, rather than into a layer above it. A file that a run changed is
//! therefore written anew, and no build cache can take it for the one that it last saw.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use app::ports::Entry;
use app::snapshot::Snapshot;
use proto::{Code, Digest, Mode, ObjectId, Problem, RepoPath, Result};
use rayon::prelude::*;

use super::files::{self, Stamp, below};
use crate::storage;

/// What stands at one path of a copy.
#[derive(Debug, Clone, PartialEq)]
pub enum Content {
    Folder,
    /// As Git stores it: no line-ending or LFS filter is applied.
    Frozen(Mode, ObjectId),
    Bytes {
        bytes: Vec<u8>,
        is_executable: bool,
    },
    Link(PathBuf),
    /// A file from outside, as it was when last looked at.
    Cloned(PathBuf, Stamp),
}

pub type Contents = BTreeMap<RepoPath, Content>;

pub struct Copy {
    pub root: PathBuf,
    /// Its modification time is past that of every file that any run has seen.
    clock: PathBuf,
    held: BTreeMap<RepoPath, (Content, Stamp)>,
    /// Names what is held, unless something has been lost.
    key: Option<Digest>,
    /// Whether a command has run in it since it was last put right.
    is_used: bool,
}

impl Copy {
    /// Whatever is in `root` is unknown, and goes at the first [`Self::fill`].
    pub fn new(root: PathBuf, clock: PathBuf) -> Self {
        Self { root, clock, held: BTreeMap::new(), key: None, is_used: false }
    }

    /// Makes the copy hold `wanted`, at the cost of what differs, and hands it to a command.
    pub fn fill(
        &mut self,
        key: Digest,
        wanted: impl FnOnce() -> Result<Contents>,
        snapshot: &Snapshot,
    ) -> Result<()> {
        self.scrub();
        if self.key.as_ref() != Some(&key) {
            self.key = None;
            self.change_to(with_folders(wanted()?)?, snapshot).inspect_err(|_| self.held.clear())?;
            self.key = Some(key);
        }
        self.is_used = true;
        self.advance_clock(SystemTime::now()).map_err(storage(&self.clock))
    }

    /// Whether the file is one that the command made or changed.
    pub fn is_new(&self, path: &RepoPath, file: &fs::Metadata) -> bool {
        self.held.get(path).is_none_or(|(_, stamp)| *stamp != file.into())
    }

    /// Removes whatever a command made or touched.
    pub fn scrub(&mut self) {
        if std::mem::take(&mut self.is_used)
            && let Err(error) = self.remove_traces()
        {
            tracing::warn!(%error, "cannot put a copy right, so it will be written anew");
            (self.held, self.key) = Default::default();
        }
    }

    fn remove_traces(&mut self) -> io::Result<()> {
        let (mut lost, mut touched) = (BTreeSet::new(), BTreeSet::new());
        let stamp_of = files::stamps_below(&self.root)?;
        let suspects = self.held.par_iter().filter(|(path, (_, stamp))| stamp_of(path) != Some(*stamp));
        // A folder comes before what is in it, so a link in its place is gone before it could be followed.
        for (path, (content, _)) in suspects.collect::<Vec<_>>() {
            let place = below(&self.root, path);
            match fs::symlink_metadata(&place) {
                Ok(found) if found.is_dir() && *content == Content::Folder => {
                    files::set_mode(&place, 0o755)?;
                    for child in fs::read_dir(&place)? {
                        let child = child?;
                        if !self.held.contains_key(&path.join(child.file_name().as_encoded_bytes())) {
                            files::remove(&child.path())?;
                        }
                    }
                    touched.insert(path.clone());
                }
                _ if place == self.root => return Err(io::Error::other("its root was replaced")),
                _ => {
                    files::remove(&place)?;
                    // Seen through a link to the moved folder, its files looked untouched.
                    lost.extend(self.held.range(path.descendants()).map(|(inner, _)| inner.clone()));
                    lost.insert(path.clone());
                }
            }
        }
        for path in lost {
            self.key = None;
            self.held.remove(&path);
            touched.extend(path.parent());
        }
        self.restamp(touched)?;
        self.advance_clock(SystemTime::now())
    }

    fn change_to(&mut self, wanted: Contents, snapshot: &Snapshot) -> Result<()> {
        let root = self.root.clone();
        if self.held.is_empty() {
            files::remove(&root).map_err(storage(&root))?;
        }
        let mut touched = BTreeSet::new();
        for (path, _) in self.held.extract_if(.., |path, (content, _)| wanted.get(path) != Some(content)) {
            files::remove(&below(&root, &path)).map_err(storage(&root))?;
            touched.extend(path.parent());
        }
        let modified = self.fresh_time();
        for (path, content) in wanted {
            if self.held.contains_key(&path) {
                continue;
            }
            let place = below(&root, &path);
            write(&place, &path, &content, modified, snapshot)?;
            let stamp = (&fs::symlink_metadata(&place).map_err(storage(&place))?).into();
            touched.extend(path.parent());
            self.held.insert(path, (content, stamp));
        }
        self.advance_clock(modified).and_then(|()| self.restamp(touched)).map_err(storage(&root))
    }

    /// Python and mypy tell versions of a file apart by its size and the whole second in which it was written.
    fn fresh_time(&self) -> SystemTime {
        let seconds = self.read_clock().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
        SystemTime::now().max(UNIX_EPOCH + Duration::from_secs(seconds + 1))
    }

    fn read_clock(&self) -> SystemTime {
        fs::metadata(&self.clock).and_then(|clock| clock.modified()).unwrap_or(UNIX_EPOCH)
    }

    fn advance_clock(&self, to: SystemTime) -> io::Result<()> {
        let time = self.read_clock().max(to);
        File::options().create(true).append(true).open(&self.clock)?.set_modified(time)
    }

    /// The stamp of a file that is changed now.
    fn tick(&self) -> io::Result<Stamp> {
        if cfg!(windows) {
            // Its stamps have no change time, so touching the clock would not show.
            let beside = self.clock.parent().unwrap_or(&self.clock);
            return Ok((&tempfile::tempfile_in(beside)?.metadata()?).into());
        }
        self.advance_clock(UNIX_EPOCH)?;
        Ok((&fs::metadata(&self.clock)?).into())
    }

    fn restamp(&mut self, folders: BTreeSet<RepoPath>) -> io::Result<()> {
        for folder in &folders {
            if let Some((_, stamp)) = self.held.get_mut(folder) {
                *stamp = (&fs::symlink_metadata(below(&self.root, folder))?).into();
            }
        }
        // A write within the same tick of the file system's clock would leave a stamp as it is.
        let tick = || self.tick().map(|stamp| stamp.changed);
        let last = if folders.is_empty() { return Ok(()) } else { tick()? };
        while tick()? == last {
            std::thread::sleep(Duration::from_millis(1));
        }
        Ok(())
    }
}

/// Adds the folders above each path. A commit can be forged to hold names that Git itself would refuse
/// to check out, or a link that is also a folder.
fn with_folders(mut contents: Contents) -> Result<Contents> {
    let folders: BTreeSet<RepoPath> = contents.keys().filter_map(RepoPath::parent).collect();
    let folders: BTreeSet<RepoPath> =
        folders.iter().flat_map(RepoPath::ancestors).chain([RepoPath::default()]).collect();
    let is_frozen = |path: &&RepoPath| matches!(contents[*path], Content::Frozen(..));
    let is_unsafe = |part: &[u8]| matches!(part, b"" | b"." | b"..") || part.eq_ignore_ascii_case(b".git");
    let clash =
        folders.iter().find(|folder| contents.get(folder).is_some_and(|content| *content != Content::Folder));
    if let Some(path) =
        clash.or_else(|| contents.keys().filter(is_frozen).find(|path| path.parts().any(is_unsafe)))
    {
        let message = format!("the snapshot holds the unsafe path `{path}`");
        return Err(Problem::new(Code::PATH_OUTSIDE_SNAPSHOT, message, "run `git fsck` on the repository"));
    }
    if let Some(path) = contents.keys().find(|path| !files::can_hold(path)) {
        let message = format!("the snapshot holds `{path}`, a name that this system cannot give a file");
        return Err(Problem::new(Code::PATH_OUTSIDE_SNAPSHOT, message, "rename it, or run checks on Unix"));
    }
    contents.extend(folders.into_iter().map(|folder| (folder, Content::Folder)));
    Ok(contents)
}

/// Nothing is ever replaced, so where names differ only in case, no link can stand in for a folder.
fn write(
    place: &Path,
    path: &RepoPath,
    content: &Content,
    modified: SystemTime,
    snapshot: &Snapshot,
) -> Result<()> {
    let file = |bytes: &[u8], is_executable| {
        let mode = if is_executable { 0o755 } else { 0o644 };
        let mut file = files::create_new(place, mode)?;
        file.write_all(bytes).and_then(|()| file.set_modified(modified))
    };
    let written = match content {
        Content::Folder => fs::create_dir(place),
        Content::Link(target) => files::link(target, place),
        Content::Bytes { bytes, is_executable } => file(bytes, *is_executable),
        Content::Frozen(mode, id) => {
            let bytes = snapshot.read(&Entry { path: path.clone(), mode: *mode, id: id.clone() })?;
            if *mode == Mode::Symlink {
                files::check_out_link(&bytes, place)
            } else {
                file(&bytes, *mode == Mode::Executable)
            }
        }
        Content::Cloned(source, _) => files::clone(source, place),
    };
    written.map_err(storage(place))
}
