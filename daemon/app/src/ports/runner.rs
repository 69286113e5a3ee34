use std::sync::OnceLock;

use proto::{Command, Run, RunResult, Side};

use super::Job;
use crate::snapshot::Snapshot;

pub trait Runner: Send + Sync {
    /// Runs a command on a copy of one side, and returns once its whole process tree has ended.
    /// The output is redacted. A failure to run is a result like any other.
    fn run(&self, execution: &Execution) -> Run;
}

pub struct Execution<'a> {
    pub snapshot: &'a Snapshot,
    pub side: Side,
    pub command: &'a Command,
    pub job: &'a Job,
    pub stop: &'a Stop,
}

/// Tells a run to end early, and with which result. The first reason stands.
#[derive(Debug, Default)]
pub struct Stop(OnceLock<(RunResult, &'static str)>);

impl Stop {
    pub fn cancel(&self) {
        self.0.get_or_init(|| (RunResult::Cancelled, CANCELLED));
    }

    pub fn interrupt(&self) {
        self.0.get_or_init(|| (RunResult::Interrupted, INTERRUPTED));
    }

    pub fn reason(&self) -> Option<(RunResult, &'static str)> {
        self.0.get().copied()
    }
}

pub(crate) const CANCELLED: &str = "it was cancelled";
pub(crate) const INTERRUPTED: &str = "the daemon stopped while it ran";
