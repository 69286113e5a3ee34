//! A proposed fix: a new snapshot, made of a review's candidate and some edits.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{RepoPath, Reproduction, ReviewId};

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ProposeFix {
    pub review_id: Option<String>,
    /// The id, or `role/id`.
    pub finding: String,
    pub edits: Vec<FileEdit>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct FileEdit {
    pub path: RepoPath,
    /// The whole new text. Absent to delete the file.
    pub content: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GetFix {
    /// That of the fix.
    pub review_id: ReviewId,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Fix {
    /// The review of the new snapshot, in which evidence is to be run.
    pub review_id: ReviewId,
    pub worktree: PathBuf,
    pub paths: Vec<RepoPath>,
    /// From the reviewed candidate, as `git apply` takes it.
    pub patch: String,
    /// What failed for the finding, and has to pass.
    pub proofs: Vec<Proof>,
    /// Why it cannot be confirmed as things stand.
    pub obstacles: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Proof {
    pub command_id: String,
    pub reproduction: Option<Reproduction>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ConfirmFix {
    /// That of the fix.
    pub review_id: ReviewId,
    pub reason: String,
}
