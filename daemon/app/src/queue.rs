//! Decides which evidence runs next. The ledger holds the same jobs, so a restart loses none.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::{Condvar, Mutex};
use proto::limits::QUEUE_LENGTH;
use proto::{Code, EvidenceId, Problem, Result, ReviewId};

use crate::ports::{Job, Stop};

#[derive(Default)]
pub(crate) struct Queue {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    waiting: Vec<Job>,
    running: Vec<(Job, Arc<Stop>)>,
    slots: usize,
    /// When each worktree last had its turn, on a counter.
    last_turn: HashMap<PathBuf, u64>,
    turns: u64,
    closed: bool,
}

impl State {
    /// The oldest job of the worktree that has waited longest, among those whose lock is free. Background work is last.
    fn next(&self) -> Option<usize> {
        let is_free =
            |job: &Job| job.lock.is_none() || self.running.iter().all(|(other, _)| other.lock != job.lock);
        let ready = self.waiting.iter().enumerate().filter(|(_, job)| is_free(job));
        let next = ready
            .min_by_key(|(_, job)| (job.background, self.last_turn.get(&job.worktree)))
            .map(|(index, _)| index);
        next.filter(|_| self.running.len() < self.slots.max(1))
    }

    /// Ends the background work that holds the slot or the lock which a requested job needs.
    fn displace_for(&self, job: &Job) {
        let is_full = self.running.len() >= self.slots.max(1);
        for (other, stop) in self.running.iter().filter(|(other, _)| other.background && !job.background) {
            if is_full || (job.lock.is_some() && other.lock == job.lock) {
                stop.cancel();
            }
        }
    }
}

impl Job {
    fn is(&self, review: &ReviewId, evidence: &EvidenceId) -> bool {
        self.review == *review && self.evidence == *evidence
    }
}

impl Queue {
    /// Checks that there is room, and takes the user's present number of slots.
    pub fn admit(&self, slots: usize) -> Result<()> {
        self.change(|state| state.slots = slots);
        if self.len() < QUEUE_LENGTH {
            return Ok(());
        }
        let message = format!("{QUEUE_LENGTH} commands are already waiting");
        Err(Problem::new(Code::QUEUE_FULL, message, "wait for some to finish, or cancel them"))
    }

    pub fn len(&self) -> usize {
        let state = self.state.lock();
        state.waiting.len() + state.running.len()
    }

    /// How many jobs run, or were queued earlier.
    pub fn position(&self, review: &ReviewId, evidence: &EvidenceId) -> Option<usize> {
        let state = self.state.lock();
        state.waiting.iter().position(|job| job.is(review, evidence)).map(|ahead| ahead + state.running.len())
    }

    pub fn push(&self, job: Job) {
        self.change(|state| {
            state.displace_for(&job);
            state.waiting.push(job);
        });
    }

    pub fn withdraw(&self, review: &ReviewId, evidence: &EvidenceId) {
        self.change(|state| state.waiting.retain(|job| !job.is(review, evidence)));
    }

    pub fn cancel(&self, review: &ReviewId, evidence: &EvidenceId) {
        let state = self.state.lock();
        state.running.iter().filter(|(job, _)| job.is(review, evidence)).for_each(|(_, stop)| stop.cancel());
    }

    /// Blocks until a job may run, and gives it a slot. `None` once the queue is closed.
    pub fn claim(&self) -> Option<(Job, Arc<Stop>)> {
        let mut state = self.state.lock();
        self.changed.wait_while(&mut state, |state| !state.closed && state.next().is_none());
        let index = state.next().filter(|_| !state.closed)?;
        let claimed = (state.waiting.remove(index), Arc::default());
        state.turns += 1;
        let turn = state.turns;
        state.last_turn.insert(claimed.0.worktree.clone(), turn);
        state.running.push(claimed.clone());
        Some(claimed)
    }

    pub fn release(&self, done: &Job) {
        self.change(|state| state.running.retain(|(job, _)| !job.is(&done.review, &done.evidence)));
    }

    /// Starts nothing more, interrupts what runs, and waits for it to be released.
    pub fn close(&self) {
        self.change(|state| {
            state.closed = true;
            state.running.iter().for_each(|(_, stop)| stop.interrupt());
        });
        self.changed.wait_while(&mut self.state.lock(), |state| !state.running.is_empty());
    }

    fn change(&self, change: impl FnOnce(&mut State)) {
        change(&mut self.state.lock());
        self.changed.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn queue_of(slots: usize, jobs: &[(&str, &str, Option<&str>)]) -> Queue {
        let queue = Queue::default();
        queue.admit(slots).unwrap();
        for &(evidence, worktree, lock) in jobs {
            queue.push(Job {
                review: ReviewId::new("r"),
                evidence: EvidenceId::new(evidence),
                worktree: worktree.into(),
                lock: lock.map(Into::into),
                env: Default::default(),
                passed: Default::default(),
                fresh: false,
                background: evidence.starts_with("background"),
                asked_at: None,
            });
        }
        queue
    }

    #[test]
    fn worktrees_take_turns_one_command_at_a_time() {
        let queue =
            queue_of(1, &[("a1", "a", None), ("a2", "a", None), ("a3", "a", None), ("b1", "b", None)]);
        for expected in ["a1", "b1", "a2", "a3"] {
            let (job, _) = queue.claim().unwrap();
            assert_eq!((job.evidence.as_str(), queue.state.lock().next()), (expected, None));
            queue.release(&job);
        }
    }

    #[test]
    fn requested_work_goes_first_and_displaces_background_work() {
        let queue = queue_of(1, &[("background", "a", None), ("asked", "a", None)]);
        let (asked, _) = queue.claim().unwrap();
        assert_eq!(asked.evidence.as_str(), "asked");
        queue.release(&asked);
        let (_, stop) = queue.claim().unwrap();
        assert!(stop.reason().is_none());
        queue.push(asked);
        assert!(stop.reason().is_some());
    }

    #[test]
    fn commands_with_one_lock_never_overlap() {
        let queue =
            queue_of(3, &[("first", "a", Some("db")), ("second", "a", Some("db")), ("free", "a", None)]);
        let (first, _) = queue.claim().unwrap();
        assert_eq!(queue.claim().unwrap().0.evidence.as_str(), "free");
        assert_eq!(queue.state.lock().next(), None);
        queue.release(&first);
        assert_eq!(queue.claim().unwrap().0.evidence.as_str(), "second");
    }
}
