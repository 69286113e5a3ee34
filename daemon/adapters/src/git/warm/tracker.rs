//! One watched worktree: its index, and how its files differ from each base in use.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::ErrorKind;

use app::ports::{Change, Entry, Objects};
use hashlink::LruCache;
use proto::limits::FILE_BYTES;
use proto::{Base, Mode, ObjectId, RepoPath, Result};

use super::controls::Controls;
use super::{Doubt, folders};
use crate::files::Stamp;
use crate::git::diff;
use crate::git::disk::Keep;
use crate::git::live::Live;
use crate::git::objects::FrozenObjects;
use crate::watch::Watcher;

/// Git tries every named path against every file that it meets, so beyond this a scan is quicker.
const MOST_NAMED: usize = 400;
const MOST_BASES: usize = 4;

type Files = BTreeMap<RepoPath, (Mode, ObjectId)>;

pub struct Tracker {
    watcher: Watcher,
    controls: Controls,
    index: Files,
    index_stamp: Option<Stamp>,
    /// For each base tree, the changes by path.
    known: LruCache<ObjectId, BTreeMap<RepoPath, Change>>,
}

impl Tracker {
    pub fn start(live: &Live) -> Result<Self, Doubt> {
        let controls = Controls::read(live)?;
        if let Some(why) = controls.obstacle() {
            return Err(Doubt::Unfit(why));
        }
        let watcher = Watcher::new(&live.repository.root, &live.scratch_parent)?;
        let mut tracker = Self {
            watcher,
            controls,
            index: Files::new(),
            index_stamp: None,
            known: LruCache::new(MOST_BASES),
        };
        tracker.reread_index(live)?;
        tracker.watch(live, vec![RepoPath::default()])?;
        Ok(tracker)
    }

    /// Scans, unless this base is known. An edit during the scan is reported afterwards, and looked at again.
    pub fn learn(&mut self, live: &Live, base: &Base) -> Result<(), Doubt> {
        self.catch_up(live, BTreeSet::new(), Keep::HashOnly)?;
        if !self.known.contains_key(&base.tree) {
            let changes = diff::scan(live, base, &[])?
                .into_iter()
                .filter_map(|change| Some((change.path()?.clone(), change)));
            self.known.insert(base.tree.clone(), changes.collect());
        }
        Ok(())
    }

    /// Absent where only a scan can tell.
    pub fn changes(&mut self, live: &Live, base: &Base, keep: Keep) -> Result<Option<Vec<Change>>, Doubt> {
        let of_base = |tracker: &mut Self| -> Option<Vec<Change>> {
            Some(tracker.known.get(&base.tree)?.values().cloned().collect())
        };
        let mut unstored = BTreeSet::new();
        if keep == Keep::Content {
            // So far these were only hashed.
            let (objects, changes) = (FrozenObjects::open(&live.store)?, of_base(self).unwrap_or_default());
            let candidates = changes.into_iter().filter_map(|change| change.candidate);
            unstored.extend(candidates.filter(|entry| !objects.has(&entry.id)).map(|entry| entry.path));
        }
        self.catch_up(live, unstored, keep)?;
        Ok(of_base(self))
    }

    fn catch_up(&mut self, live: &Live, also: BTreeSet<RepoPath>, keep: Keep) -> Result<(), Doubt> {
        let mut touched = self.watcher.take()?;
        touched.remove(&".git".into());
        let sets_rules = |path: &RepoPath| {
            path.parts().any(|part| matches!(part, b"" | b".git" | b".gitignore" | b".gitattributes"))
        };
        if touched.iter().any(sets_rules) || Controls::read(live)? != self.controls {
            return Err(Doubt::NewRules);
        }
        let restaged = self.reread_index(live)?;
        touched.iter().for_each(|path| self.watcher.remove_within(path));
        // A file that is newly tracked may lie in an ignored folder, which is not watched yet.
        let unwatched = restaged
            .iter()
            .flat_map(|path| path.ancestors().skip(1))
            .filter(|folder| !self.watcher.watches(folder));
        let is_folder = |path: &RepoPath| are_folders(live, path.ancestors());
        let new_folders = topmost(touched.iter().cloned().chain(unwatched).filter(is_folder).collect());
        self.watch(live, new_folders)?;

        let paths = topmost(touched.into_iter().chain(restaged).chain(also).collect());
        // An event names one of a file's hard links, and the others changed with it.
        let is_linked = |path: &RepoPath| {
            let place = live.on_disk(path);
            fs::symlink_metadata(&place).is_ok_and(|file| file.is_file())
                && crate::files::has_other_names(&place)
        };
        if paths.len() > MOST_NAMED || paths.iter().any(is_linked) {
            self.known.clear();
        }
        if paths.is_empty() || self.known.is_empty() { Ok(()) } else { Ok(self.look_at(live, &paths, keep)?) }
    }

    /// Brings the changes against every known base up to date for these paths.
    fn look_at(&mut self, live: &Live, paths: &[RepoPath], keep: Keep) -> Result<()> {
        let on_disk = self.entries_on_disk(live, paths, keep)?;
        let objects = FrozenObjects::open(&live.store)?;
        for (tree, changes) in &mut self.known {
            let mut now: BTreeMap<RepoPath, Change> = BTreeMap::new();
            for path in paths {
                changes.remove(path);
                changes.extract_if(path.descendants(), |_, _| true).for_each(drop);
                now.extend(
                    objects
                        .entries(tree, path)?
                        .into_iter()
                        .map(|old| (old.path.clone(), Change { base: Some(old), candidate: None })),
                );
            }
            for new in &on_disk {
                now.entry(new.path.clone()).or_insert(Change { base: None, candidate: None }).candidate =
                    Some(new.clone());
            }
            changes.extend(now.into_iter().filter(|(_, change)| change.base != change.candidate));
        }
        Ok(())
    }

    /// Does for these paths what a scan does for all, on an index that holds nothing else.
    fn entries_on_disk(&self, live: &Live, paths: &[RepoPath], keep: Keep) -> Result<Vec<Entry>> {
        // Editors leave many events for files that are gone again.
        let is_gone = |path: &RepoPath| {
            fs::symlink_metadata(live.on_disk(path)).is_err_and(|error| error.kind() == ErrorKind::NotFound)
        };
        let present: Vec<RepoPath> = paths.iter().filter(|path| !is_gone(path)).cloned().collect();
        if present.is_empty() {
            return Ok(Vec::new());
        }
        let staged = present.iter().flat_map(|path| {
            self.index.get_key_value(path).into_iter().chain(self.index.range(path.descendants()))
        });
        let staged: Vec<Entry> = staged
            .map(|(path, (mode, id))| Entry { path: path.clone(), mode: *mode, id: id.clone() })
            .collect();
        live.index_only(&staged)?;
        // `git status` reads every folder and tree above its paths, to decide what is plain for these.
        let (edited, unclear): (Vec<_>, Vec<_>) =
            present.into_iter().partition(|path| self.is_still_a_tracked_file(live, path));
        if !unclear.is_empty() {
            live.stage(&unclear, &[], keep)?;
        }
        live.add(&edited, keep)?;
        Ok(live.index_entries()?.into_iter().map(|(_, entry)| entry).collect())
    }

    fn is_still_a_tracked_file(&self, live: &Live, path: &RepoPath) -> bool {
        matches!(self.index.get(path), Some((Mode::File | Mode::Executable, _)))
            && fs::symlink_metadata(live.on_disk(path))
                .is_ok_and(|file| file.is_file() && file.len() <= FILE_BYTES)
            && are_folders(live, path.ancestors().skip(1))
    }

    /// The paths whose entries changed. Git rewrites the index often, mostly to note times.
    fn reread_index(&mut self, live: &Live) -> Result<BTreeSet<RepoPath>, Doubt> {
        let file = live.repository.git_dir.join("index");
        let stamp = fs::metadata(&file).ok().map(|found| Stamp::from(&found));
        if stamp == self.index_stamp {
            return Ok(BTreeSet::new());
        }
        live.copy_index(&file)?;
        let entries = live.index_entries()?;
        if entries.iter().any(|(tag, entry)| *tag != b'H' || entry.mode == Mode::Submodule) {
            return Err(Doubt::Unfit(
                "its index has submodules, conflicts, or files that Git is told not to look at",
            ));
        }
        let new: Files = entries.into_iter().map(|(_, entry)| (entry.path, (entry.mode, entry.id))).collect();
        let old = std::mem::replace(&mut self.index, new);
        self.index_stamp = stamp;
        let differing = |these: &Files, others: &Files| -> Vec<RepoPath> {
            these
                .iter()
                .filter(|(path, entry)| others.get(*path) != Some(*entry))
                .map(|(path, _)| path.clone())
                .collect()
        };
        Ok([differing(&old, &self.index), differing(&self.index, &old)].concat().into_iter().collect())
    }

    fn watch(&mut self, live: &Live, tops: Vec<RepoPath>) -> Result<(), Doubt> {
        folders::watch_below(&mut self.watcher, live, tops, |folder| {
            self.index.range(folder.descendants()).next().is_some()
        })
    }
}

/// A link to a folder is none, since Git does not look through it.
fn are_folders(live: &Live, mut paths: impl Iterator<Item = RepoPath>) -> bool {
    paths.all(|path| fs::symlink_metadata(live.on_disk(&path)).is_ok_and(|found| found.is_dir()))
}

fn topmost(paths: BTreeSet<RepoPath>) -> Vec<RepoPath> {
    paths
        .iter()
        .filter(|path| !path.ancestors().skip(1).any(|above| paths.contains(&above)))
        .cloned()
        .collect()
}
