//! Knows how a worktree differs from a base without scanning it, by asking Git only about the paths
//! that a watcher saw touched. Whenever it cannot be sure it says nothing, and the caller scans.

mod controls;
mod folders;
mod renames;
mod tracker;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use app::ports::Change;
use hashlink::LruCache;
use parking_lot::Mutex;
use proto::{Base, Problem, Warning, WarningCode};

pub use self::renames::pair_renames;
use self::tracker::Tracker;
use super::disk::Keep;
use super::live::Live;
use crate::watch::Loss;

/// A worktree that nobody asks about for this long gives its watches back.
const IDLE: Duration = Duration::from_secs(10 * 60);
const MOST_WORKTREES: usize = 16;
/// How long a worktree that could not be watched is left alone.
const RETRY: Duration = Duration::from_secs(60);
/// Long enough for another request's update, and short enough never to wait out a scan.
const PATIENCE: Duration = Duration::from_millis(50);

/// By the worktree's Git folder. All its reviews share one session.
pub struct Sessions(Mutex<LruCache<PathBuf, (Instant, Arc<Session>)>>);

impl Default for Sessions {
    fn default() -> Self {
        Self(Mutex::new(LruCache::new(MOST_WORKTREES)))
    }
}

#[derive(Default)]
pub struct Session {
    state: Mutex<State>,
    /// Why the last request had to scan, where the user should know.
    trouble: Mutex<Option<Warning>>,
}

#[derive(Default)]
enum State {
    #[default]
    Unwatched,
    Unfit(Instant),
    Watched(Box<Tracker>),
}

/// Why a tracker has to be given up.
#[derive(Debug)]
enum Doubt {
    /// What Git ignores, or how it reads files, may have changed.
    NewRules,
    /// Something decides the worktree's content that no watcher sees.
    Unfit(&'static str),
    Lost(Loss),
    Git(Problem),
}

impl From<Loss> for Doubt {
    fn from(loss: Loss) -> Self {
        Self::Lost(loss)
    }
}

impl From<Problem> for Doubt {
    fn from(problem: Problem) -> Self {
        Self::Git(problem)
    }
}

impl Sessions {
    pub fn of(&self, git_dir: PathBuf) -> Arc<Session> {
        let mut all = self.0.lock();
        let session = all.remove(&git_dir).map(|(_, session)| session).unwrap_or_default();
        all.insert(git_dir, (Instant::now(), Arc::clone(&session)));
        session
    }

    pub fn release_idle(&self) {
        self.0.lock().retain(|_, (used, _)| used.elapsed() < IDLE);
    }
}

impl Session {
    /// Without pairing renames.
    pub fn changes(&self, live: &Live, base: &Base, keep: Keep) -> Option<Vec<Change>> {
        let mut state = self.state.try_lock_for(PATIENCE)?;
        let State::Watched(tracker) = &mut *state else { return None };
        tracker.changes(live, base, keep).unwrap_or_else(|doubt| {
            *state = self.give_up(doubt);
            None
        })
    }

    /// Makes the next request about `base` a warm one, in the background.
    pub fn warm_up(self: &Arc<Self>, live: &Live, base: &Base) {
        let is_due = |state: &State| !matches!(state, State::Unfit(since) if since.elapsed() < RETRY);
        if !self.state.try_lock().is_some_and(|state| is_due(&state)) {
            return;
        }
        let (session, live, base) = (self.clone(), live.another(), base.clone());
        let _ = std::thread::Builder::new().spawn(move || {
            let (mut state, Ok(live)) = (session.state.lock(), live) else { return };
            let tracker = match std::mem::take(&mut *state) {
                State::Watched(tracker) => Ok(tracker),
                _ => Tracker::start(&live).map(Box::new).inspect(|_| *session.trouble.lock() = None),
            };
            let learned = tracker.and_then(|mut tracker| tracker.learn(&live, &base).map(|()| tracker));
            *state = learned.map_or_else(|doubt| session.give_up(doubt), State::Watched);
        });
    }

    pub fn trouble(&self) -> Option<Warning> {
        self.trouble.lock().clone()
    }

    fn give_up(&self, doubt: Doubt) -> State {
        let (cause, state) = match doubt {
            Doubt::NewRules => return State::Unwatched,
            Doubt::Git(problem) => {
                tracing::info!(code = %problem.code, "scanning, since Git could not follow the watcher");
                return State::Unwatched;
            }
            Doubt::Unfit(why) => {
                tracing::info!(why, "scanning a worktree instead of watching it");
                return State::Unfit(Instant::now());
            }
            Doubt::Lost(Loss::Overflow) => ("too many files changed at once".into(), State::Unwatched),
            Doubt::Lost(Loss::WatchLimit) => (
                "the system's watch limit, `fs.inotify.max_user_watches`, is used up".into(),
                State::Unfit(Instant::now()),
            ),
            Doubt::Lost(Loss::Failed(cause)) => {
                (format!("the watcher failed ({cause})"), State::Unfit(Instant::now()))
            }
        };
        let message = format!("The working tree was scanned in full, which is slower, since {cause}.");
        tracing::warn!(message);
        *self.trouble.lock() = Some(Warning::new(WarningCode::WATCHER_UNAVAILABLE, message));
        state
    }
}
