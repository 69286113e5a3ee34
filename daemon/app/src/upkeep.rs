//! Looking after the state: backups, and letting go of what nobody uses.

use std::collections::HashMap;
use std::thread;
use std::time::Duration;

use domain::chain;
use jiff::{SignedDuration, Timestamp};
use parking_lot::RwLockWriteGuard;
use proto::method::{BackUp, BackedUp, Collect, Collected};
use proto::{Code, Mode, Problem, Result, ReviewId};

use crate::ports::{Holding, Needs, Repository, StoredTask, Write};
use crate::{Call, Kernel};

/// `gc` waits this long, this often, for a moment in which nothing is being frozen.
const PATIENCE: (Duration, usize) = (Duration::from_millis(10), 3_000);

impl Kernel {
    pub fn back_up(&self, _: &Call, params: BackUp) -> Result<BackedUp> {
        if !params.folder.is_absolute() {
            return Err(Problem::new(
                Code::INVALID_ARGUMENT,
                "`folder` must be an absolute path",
                "name a new or empty folder",
            ));
        }
        let _unswept = self.stores.read();
        // The ledger goes first: every object that it names is then already in the stores.
        let reviews = self.ports.ledger.back_up(&params.folder)?;
        self.ports.git.back_up(&params.folder)?;
        Ok(BackedUp { folder: params.folder, reviews })
    }

    pub fn collect(&self, _: &Call, params: Collect) -> Result<Collected> {
        let _alone = (!params.dry_run).then(|| self.stores_alone()).transpose()?;
        let (mut kept, removed) = retention(self.ports.ledger.inventory()?, &params, Timestamp::now());
        if params.dry_run {
            return Ok(Collected { removed, kept: kept.len(), freed_bytes: None });
        }
        // Before anything goes: if a kept review cannot be read, nobody knows what it needs.
        let mut needed = HashMap::new();
        kept.iter().try_for_each(|id| self.note_needs(id, &mut needed))?;
        // A task of today may be under way.
        let unused_days = params.keep_days.unwrap_or(Collect::KEEP_DAYS).max(1);
        self.ports.ledger.commit(&[Write::ForgetTasks { unused_days }])?;
        for StoredTask { repository, task } in self.ports.ledger.tasks_in(None, u32::MAX)? {
            let dirty = task.start.filter(|start| start.tree != start.head.tree).map(|start| start.tree);
            let left = task.left_as.filter(|_| task.is_awaited || !task.is_delivered);
            dirty
                .into_iter()
                .chain(left)
                .for_each(|tree| _ = needs_of(&mut needed, &repository).trees.insert(tree));
        }
        let (in_use, removed, freed) = self.remove_unused(removed)?;
        in_use.iter().try_for_each(|id| self.note_needs(id, &mut needed))?;
        kept.extend(in_use);
        let swept = self.ports.git.sweep(&needed.into_values().collect::<Vec<_>>())?;
        let cleared = self.ports.index.clear()? + self.ports.crg.clear()?;
        Ok(Collected { removed, kept: kept.len(), freed_bytes: Some(freed + swept + cleared) })
    }

    /// It never queues for the lock, which would hold up new freezes behind a long one.
    fn stores_alone(&self) -> Result<RwLockWriteGuard<'_, ()>> {
        let attempt = |_| self.stores.try_write().ok_or_else(|| thread::sleep(PATIENCE.0)).ok();
        (0..PATIENCE.1).find_map(attempt).ok_or_else(|| {
            Problem::new(Code::DAEMON_BUSY, "a freeze or a backup is under way", "try again when it is done")
        })
    }

    fn note_needs(&self, id: &ReviewId, needed: &mut Needed) -> Result<()> {
        let stored = self.ports.ledger.review(id)?;
        let (needs, bundle) =
            (needs_of(needed, &stored.repository), chain::verify(&stored.bundle, &stored.events)?);
        needs.trees.insert(bundle.base.tree);
        let changed = bundle.files.into_iter().flat_map(|file| file.base.into_iter().chain(file.candidate));
        let revised =
            bundle.since.into_iter().flat_map(|since| since.revisions).map(|revision| revision.earlier);
        let blobs = changed.chain(revised).filter(|version| version.mode != Mode::Submodule);
        needs.blobs.extend(blobs.map(|version| version.object_id));
        Ok(())
    }

    pub fn has_queued_work(&self) -> bool {
        self.queue.len() > 0 || !self.jobs.is_empty()
    }

    /// To be called now and then. Says for how long the user wants an idle daemon kept, if not for ever.
    pub fn tidy(&self) -> Option<Duration> {
        self.ports.git.release_idle();
        self.ports.index.release_idle();
        let seconds = (self.ports.user_config)().unwrap_or_default().daemon.idle_seconds;
        (seconds > 0).then(|| Duration::from_secs(seconds.into()))
    }
}

/// By object store.
type Needed = HashMap<(std::path::PathBuf, String), Needs>;

fn needs_of<'a>(needed: &'a mut Needed, repository: &Repository) -> &'a mut Needs {
    let key = (repository.common_dir.clone(), repository.object_format.clone());
    needed.entry(key).or_insert(Needs { repository: repository.clone(), trees: [].into(), blobs: [].into() })
}

/// The reviews to keep, and those to remove.
fn retention(newest_first: Vec<Holding>, params: &Collect, now: Timestamp) -> (Vec<ReviewId>, Vec<ReviewId>) {
    let span = SignedDuration::from_hours(24 * i64::from(params.keep_days.unwrap_or(Collect::KEEP_DAYS)));
    let (mut kept, mut removed) = (Vec::new(), Vec::new());
    let mut seen: HashMap<String, u32> = HashMap::new();
    for review in newest_first {
        let rank = seen.entry(review.worktree).or_default();
        *rank += u32::from(!review.is_trial);
        let is_latest = !review.is_trial && *rank <= params.keep_latest.unwrap_or(Collect::KEEP_LATEST);
        // A damaged review may have lost its time, and then goes only if no day is to be kept.
        let is_old = now.duration_since(review.used_at.parse().unwrap_or(now)) >= span;
        if is_old && !is_latest && !review.has_queued_work { &mut removed } else { &mut kept }
            .push(review.id);
    }
    (kept, removed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn recent_latest_and_working_reviews_are_kept() {
        let held = |id: &str, worktree: &str, day: u8| Holding {
            id: ReviewId::new(id),
            worktree: worktree.into(),
            is_trial: id == "trial",
            has_queued_work: id == "working",
            used_at: format!("2001-01-{day:02}T12:00:00.000Z"),
        };
        let all = vec![
            held("trial", "a", 1),
            held("latest", "a", 1),
            held("judged-lately", "a", 2),
            held("old", "a", 1),
            held("working", "a", 1),
            held("latest-elsewhere", "b", 1),
        ];
        let params = Collect { keep_latest: Some(1), ..Collect::default() };
        let (_, removed) = retention(all, &params, "2001-02-01T00:00:00Z".parse().unwrap());
        assert_eq!(removed, ["trial", "old"].map(ReviewId::new));
    }
}
