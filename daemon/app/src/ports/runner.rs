use std::path::Path;
use std::sync::OnceLock;

use domain::dependencies::Installed;
use domain::layout::Layout;
use domain::observe::Observed;
use proto::method::{JobEnd, SandboxSupport};
use proto::{Command, Digest, Isolation, RepoPath, ResourceLimits, Result, RunResult, SandboxConfig};

use super::{Env, Job, Repository};
use crate::snapshot::Snapshot;

pub trait Runner: Send + Sync {
    /// Each kind of sandbox that this system could have, the strongest first.
    fn sandboxes(&self) -> &[SandboxSupport];

    fn limits(&self, config: &SandboxConfig) -> ResourceLimits;

    /// Finds what a run would take from this machine. Nothing is written yet.
    fn stage<'a>(&'a self, execution: &'a Execution<'a>) -> Box<dyn Stage + 'a>;

    fn stage_live(&self, command: &LiveCommand) -> Result<LiveRun>;

    /// Gives a wait that lasts for as long as another process has the file locked.
    fn tether(&self, path: &Path) -> Result<Box<dyn FnOnce() + Send>>;
}

/// Runs the command, and returns once every process has ended.
pub type LiveRun = Box<dyn FnOnce(&Stop, &dyn OutputSink) -> Result<JobEnd> + Send>;

/// One that runs in the working tree itself, and may change it.
pub struct LiveCommand<'a> {
    pub repository: &'a Repository,
    pub argv: &'a [String],
    pub env: &'a Env,
    pub has_network: bool,
    pub timeout_seconds: u64,
    pub isolation: Isolation,
    pub sandbox: &'a SandboxConfig,
}

pub trait Stage: Installed {
    /// Changes whenever the toolchain or the installed dependencies do.
    fn fingerprint(&self) -> Digest;

    fn working_tree_file(&self, path: &RepoPath) -> Option<Vec<u8>>;

    /// Runs each batch of steps on one clean copy, and returns once every process has ended.
    /// `output` is given redacted text as it is written.
    fn run(&self, batches: &[Vec<Vec<String>>], output: &dyn OutputSink) -> Result<Observed>;
}

pub trait OutputSink: Sync {
    fn write(&self, text: String);
}

pub struct Execution<'a> {
    pub repository: &'a Repository,
    pub snapshot: &'a Snapshot,
    pub layout: &'a Layout,
    /// Runs of one worktree with the same name share a warm copy and its build cache.
    pub workspace: &'static str,
    pub command: &'a Command,
    /// Untracked paths to take from the working tree, beside the usual ones.
    pub borrow: &'a [RepoPath],
    pub has_network: bool,
    pub isolation: Isolation,
    pub sandbox: &'a SandboxConfig,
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
