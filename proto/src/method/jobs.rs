//! Commands that the shell's agent runs on the live tree. They are no evidence, and the ledger has nothing of them.

use std::num::NonZeroU32;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Isolation, RunResult};

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct StartJob {
    /// The program and its arguments. It runs in the worktree's root.
    pub argv: Vec<String>,
    #[serde(default)]
    pub network: bool,
    /// Default: the longest that any command may run.
    pub timeout_seconds: Option<NonZeroU32>,
    /// A file on which the caller holds an exclusive `flock`. When that goes, the job is ended and forgotten.
    pub tether: PathBuf,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct JobState {
    pub job_id: String,
    pub argv: Vec<String>,
    pub isolation: Isolation,
    /// Absent while it runs.
    pub end: Option<JobEnd>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct JobEnd {
    pub result: RunResult,
    /// Absent where the command did not exit by itself.
    pub exit_code: Option<i32>,
    /// Why the result is not simply the exit code's.
    pub cause: Option<String>,
    /// Settings of Git or of reviews that changed while it ran, in a sandbox that cannot protect them.
    pub changed_settings: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AwaitJob {
    pub job_id: String,
    /// 0, or an earlier reply's `next`.
    #[serde(default)]
    pub after: u64,
    /// How long to wait for output after that, or for the end.
    #[serde(default)]
    pub wait_ms: u64,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct JobOutput {
    #[serde(flatten)]
    pub state: JobState,
    /// Both streams, redacted. Of a long stretch, only the head and the tail.
    pub output: String,
    /// How many bytes it has written so far.
    pub next: u64,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ListJobs {}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Jobs {
    /// Oldest first.
    pub jobs: Vec<JobState>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CancelJob {
    pub job_id: String,
}
