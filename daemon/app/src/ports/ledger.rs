use std::path::{Path, PathBuf};

use domain::chain::Sealed;
use domain::gate::Task;
use proto::{ChangedFile, Digest, Event, EvidenceId, Judgement, Memory, ObjectId, Result, ReviewId, Waiver};
use serde::{Deserialize, Serialize};

use super::{Arrival, Env, Repository};

pub trait Ledger: Send + Sync {
    /// Stores all of the writes durably, or none.
    fn commit(&self, writes: &[Write]) -> Result<()>;

    /// Starts a new state folder with a copy of the ledger as of one moment, and counts its reviews.
    fn back_up(&self, folder: &Path) -> Result<usize>;

    /// Every review, newest first.
    fn inventory(&self) -> Result<Vec<Holding>>;
    /// Removes whole reviews, and says how many bytes that freed.
    fn remove(&self, reviews: &[ReviewId]) -> Result<u64>;

    fn review(&self, id: &ReviewId) -> Result<StoredReview>;
    fn reviews_starting_with(&self, prefix: &str, limit: u32) -> Result<Vec<ReviewId>>;
    /// Newest first, without imports.
    fn latest_reviews(&self, worktree: Option<&Path>, limit: u32) -> Result<Vec<ReviewId>>;
    /// Oldest first, without trials and imports.
    fn reviews_of(&self, repository: Option<&Path>) -> Result<Vec<ReviewId>>;
    /// Oldest first.
    fn events_after(&self, number: u64, review: Option<&ReviewId>, limit: u32) -> Result<Vec<Event>>;
    /// 0 in an empty ledger.
    fn latest_event(&self) -> Result<u64>;

    /// A review's events, as the bytes that were hashed.
    fn sealed_events(&self, review: &ReviewId) -> Result<Vec<Sealed>>;
    /// Newest first.
    fn latest_imports(&self, repository: Option<&Path>, limit: u32) -> Result<Vec<ReviewId>>;
    /// The signed imports that leave some file as one of `files` does, newest first.
    fn imports_sharing(&self, repository: &Path, files: &[ChangedFile]) -> Result<Vec<ReviewId>>;
    /// The first changed file of each review, newest first and without trials.
    fn first_files(&self) -> Result<Vec<(ReviewId, Option<ChangedFile>)>>;

    fn receipt(&self, request_id: &str) -> Result<Option<Receipt>>;
    /// Oldest first.
    fn jobs(&self) -> Result<Vec<Job>>;
    /// A run that passed, by a key that covers everything that it depended on.
    fn pass(&self, key: &Digest) -> Result<Option<String>>;
    fn trusted_configs(&self, repository: &Path) -> Result<Vec<Digest>>;
    fn dismissal(&self, repository: &Path, fingerprint: &Digest) -> Result<Option<Judgement>>;

    /// In these four, the newest comes first.
    fn tasks_of(&self, conversation: &str) -> Result<Vec<StoredTask>>;
    fn tasks_in(&self, repository: Option<&Path>, limit: u32) -> Result<Vec<StoredTask>>;
    fn waivers(&self, repository: &Path, tree: Option<&ObjectId>) -> Result<Vec<Waiver>>;
    fn reviews_with_findings(&self, repository: &Path) -> Result<Vec<ReviewId>>;
    /// Oldest first.
    fn memory(&self, repository: &Path) -> Result<Vec<Memory>>;
}

#[derive(Debug, Clone)]
pub struct StoredTask {
    pub repository: Repository,
    pub task: Task,
}

/// In these, `repository` is the Git folder that all its worktrees share.
#[derive(Debug, Clone)]
pub enum Write {
    Review {
        id: ReviewId,
        repository: Repository,
        bundle: String,
        /// A trial is never its worktree's latest review.
        is_trial: bool,
    },
    Event {
        review: ReviewId,
        position: u64,
        record: Sealed,
    },
    Import {
        review: ReviewId,
        arrival: Arrival,
    },
    /// Removes the review, if it was imported.
    ForgetImport {
        review: ReviewId,
    },
    Receipt(Receipt),
    Enqueue(Job),
    Dequeue {
        review: ReviewId,
        evidence: EvidenceId,
    },
    /// With no run, forgets the pass.
    Pass {
        key: Digest,
        observed: Option<String>,
    },
    Trust {
        repository: PathBuf,
        config: Digest,
    },
    RevokeTrust {
        repository: PathBuf,
    },
    /// With no judgement, forgets the dismissal.
    Dismissal {
        repository: PathBuf,
        fingerprint: Digest,
        judgement: Option<Judgement>,
    },
    Task(Box<StoredTask>),
    ForgetTasks {
        unused_days: u32,
    },
    Waiver {
        repository: PathBuf,
        waiver: Waiver,
    },
    /// Adds the entry, or replaces the one with its id.
    Memory {
        repository: PathBuf,
        entry: Memory,
    },
}

pub struct Holding {
    pub id: ReviewId,
    pub worktree: String,
    pub is_trial: bool,
    pub has_queued_work: bool,
    /// Of its last event, or its import: RFC 3339, in UTC.
    pub used_at: String,
}

pub struct StoredReview {
    pub repository: Repository,
    pub bundle: String,
    pub events: Vec<Event>,
    /// Absent for one that was made here.
    pub arrival: Option<Arrival>,
}

/// The first reply to a request.
#[derive(Debug, Clone)]
pub struct Receipt {
    pub request_id: String,
    /// Of the method and its own parameters.
    pub request: Digest,
    pub reply: String,
}

/// What the queue needs in order to run a piece of evidence.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Job {
    pub review: ReviewId,
    pub evidence: EvidenceId,
    pub worktree: PathBuf,
    pub lock: Option<String>,
    /// The few variables that every command gets from its caller.
    pub env: Env,
    /// The values of `passEnv`. They may be secrets, so they are never stored.
    #[serde(skip)]
    pub passed: Env,
    /// Whether it refuses an earlier or a shared run.
    #[serde(default)]
    pub fresh: bool,
    /// Nobody asked for it, so it gives way to any job that someone did.
    #[serde(default)]
    pub background: bool,
    /// Absent for a job that an earlier daemon queued.
    #[serde(skip)]
    pub asked_at: Option<std::time::Instant>,
}
