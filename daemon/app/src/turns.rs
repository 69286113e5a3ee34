//! A lock for each of any number of names.

use std::collections::HashSet;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use crate::ports::Stop;

const STOP_POLL: Duration = Duration::from_millis(20);

#[derive(Default)]
pub(crate) struct Turns {
    taken: Mutex<HashSet<String>>,
    freed: Condvar,
}

pub(crate) struct Turn<'a>(&'a Turns, String);

impl Turns {
    pub fn enter(&self, name: &str) -> Turn<'_> {
        self.freed.wait_while(&mut self.taken.lock(), |taken| !taken.insert(name.into()));
        Turn(self, name.into())
    }

    /// Absent if told to stop meanwhile.
    pub fn enter_unless(&self, name: &str, stop: &Stop) -> Option<Turn<'_>> {
        let mut taken = self.taken.lock();
        while stop.reason().is_none() {
            if taken.insert(name.into()) {
                return Some(Turn(self, name.into()));
            }
            self.freed.wait_for(&mut taken, STOP_POLL);
        }
        None
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.0.taken.lock().remove(&self.1);
        self.0.freed.notify_all();
    }
}
