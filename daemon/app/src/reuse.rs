//! Lets requests that overlap in time share one run, whatever its result.

use std::collections::{HashSet, VecDeque};
use std::time::{Duration, Instant};

use domain::observe::Observed;
use parking_lot::{Condvar, Mutex};
use proto::Digest;

use crate::ports::Stop;

const KEPT: usize = 16;
const STOP_POLL: Duration = Duration::from_millis(20);

pub(crate) struct SharedRuns {
    /// Mixed into any key that covers passed variables, so that a stored key gives none of them away.
    pub salt: String,
    running: Mutex<HashSet<Digest>>,
    freed: Condvar,
    ended: Mutex<VecDeque<(Digest, Instant, Observed)>>,
}

impl Default for SharedRuns {
    fn default() -> Self {
        let (running, freed, ended) = Default::default();
        Self { salt: uuid::Uuid::new_v4().to_string(), running, freed, ended }
    }
}

/// The right to make the run with one key.
pub(crate) struct Turn<'a>(&'a SharedRuns, Digest);

impl SharedRuns {
    /// Waits for an identical run that is under way. Absent if told to stop meanwhile.
    pub fn turn(&self, key: &Digest, stop: &Stop) -> Option<Turn<'_>> {
        let mut running = self.running.lock();
        while stop.reason().is_none() {
            if running.insert(key.clone()) {
                return Some(Turn(self, key.clone()));
            }
            self.freed.wait_for(&mut running, STOP_POLL);
        }
        None
    }
}

impl Turn<'_> {
    pub fn ended_since(&self, asked: Instant) -> Option<Observed> {
        let ended = self.0.ended.lock();
        ended.iter().find(|(key, at, _)| *key == self.1 && *at > asked).map(|(.., observed)| observed.clone())
    }

    pub fn share(&self, observed: Observed) {
        let mut ended = self.0.ended.lock();
        ended.truncate(KEPT - 1);
        ended.push_front((self.1.clone(), Instant::now(), observed));
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.0.running.lock().remove(&self.1);
        self.0.freed.notify_all();
    }
}
