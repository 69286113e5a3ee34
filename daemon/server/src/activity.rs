//! Knows whether anyone is using the daemon, and since when nobody has.

use std::sync::Mutex;
use std::time::{Duration, Instant};

pub struct Activity(Mutex<(usize, Instant)>);

/// One call or subscription in progress.
pub struct Busy<'a>(&'a Activity);

impl Activity {
    pub fn new() -> Self {
        Self(Mutex::new((0, Instant::now())))
    }

    pub fn enter(&self) -> Busy<'_> {
        self.change(|count| count + 1);
        Busy(self)
    }

    pub fn calls(&self) -> usize {
        self.read().0
    }

    /// Zero while anything is in progress.
    pub fn idle_time(&self) -> Duration {
        let (count, since) = self.read();
        if count == 0 { since.elapsed() } else { Duration::ZERO }
    }

    fn read(&self) -> (usize, Instant) {
        *self.0.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }

    fn change(&self, count: fn(usize) -> usize) {
        let mut state = self.0.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
        *state = (count(state.0), Instant::now());
    }
}

impl Drop for Busy<'_> {
    fn drop(&mut self) {
        self.0.change(|count| count - 1);
    }
}
