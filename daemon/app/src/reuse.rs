//! Lets requests that overlap in time share one run, whatever its result.

use std::time::Instant;

use domain::observe::Observed;
use hashlink::LruCache;
use parking_lot::Mutex;
use proto::Digest;

use crate::turns::Turns;

const KEPT: usize = 16;

pub(crate) struct SharedRuns {
    /// Mixed into any key that covers passed variables, so that a stored key gives none of them away.
    pub salt: String,
    /// By key: the right to make that run.
    pub turns: Turns,
    ended: Mutex<LruCache<Digest, (Instant, Observed)>>,
}

impl Default for SharedRuns {
    fn default() -> Self {
        let salt = uuid::Uuid::new_v4().to_string();
        Self { salt, turns: Turns::default(), ended: Mutex::new(LruCache::new(KEPT)) }
    }
}

impl SharedRuns {
    pub fn ended_since(&self, key: &Digest, asked: Instant) -> Option<Observed> {
        self.ended.lock().peek(key).filter(|(at, _)| *at > asked).map(|(_, observed)| observed.clone())
    }

    pub fn share(&self, key: Digest, observed: Observed) {
        self.ended.lock().insert(key, (Instant::now(), observed));
    }
}
