//! What a viewer needs beside the report: one file's changes, and the queue of all reviews.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{EvidenceSummary, RepoPath, ReviewId};

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReadDiff {
    pub review_id: Option<String>,
    /// One of the changed files.
    pub path: RepoPath,
    /// Unchanged lines on each side of a change. Default: the whole file.
    pub margin: Option<usize>,
    /// The previous page's `nextCursor`.
    pub cursor: Option<String>,
}

/// A page of one file's changes, with secrets redacted and invisible characters spelled out.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FileDiff {
    /// Empty for a file that reviewers get as a summary, or not at all.
    pub lines: Vec<DiffLine>,
    /// What changed that no line shows, such as the mode or the line endings.
    pub notes: Vec<String>,
    pub next_cursor: Option<String>,
}

/// A removed line has no number in the candidate, and an added one none in the base. Both count from 1.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DiffLine {
    pub base: Option<usize>,
    pub candidate: Option<usize>,
    pub text: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct GetQueue {}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct WholeQueue {
    /// What runs, and then what waits, oldest first.
    pub queue: Vec<QueueEntry>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct QueueEntry {
    pub review_id: ReviewId,
    pub worktree: PathBuf,
    #[serde(flatten)]
    pub evidence: EvidenceSummary,
}
