//! Parameters and replies of a review's life, from `prepare` to the report.
//!
//! Wherever `reviewId` is optional it may be shortened, and defaults to the worktree's latest review.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    CommandSummary, Decision, Digest, EvidenceId, FileSummary, FindingSummary, Outcome, Provider, RepoPath,
    Report, ReviewId, Role, RoleCoverage, Scope, Submission, Warning,
};

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Prepare {
    /// Default: working-tree, or what `base` or `commit` implies.
    pub scope: Option<Scope>,
    /// For scope branch: the revision to compare with. Default: the default branch.
    pub base: Option<String>,
    /// For scope branch: its last commit. Default: HEAD.
    pub head: Option<String>,
    /// With `base`: also leave out what the default branch has, as after a rebase or a merge.
    pub beyond_default: bool,
    /// For scope commit. Default: HEAD.
    pub commit: Option<String>,
    /// For scope branch: take the files on disk instead of HEAD.
    pub uncommitted: bool,
    /// Only changes in these files or folders, from the repository's root.
    pub paths: Vec<RepoPath>,
    pub provider: Option<Provider>,
    /// What the change is meant to do.
    pub requirement: Option<String>,
    pub acceptance_criteria: Vec<String>,
    /// Take the configuration from this revision. Not over MCP.
    pub trust: Option<String>,
    /// An earlier review of this repository. Only what changed since is served, and coverage and findings
    /// are carried for the rest. Its scope, paths, requirement and criteria are the defaults.
    pub since: Option<String>,
    /// With no scope and a clean working tree, review the branch.
    pub branch_if_clean: bool,
    /// Add the roles of a panel, whose judge then has to rule.
    pub panel: bool,
    /// Take up a recent review of the same snapshot that models left unfinished.
    pub resume: bool,
    /// Made only to try commands: it never becomes the worktree's latest review.
    pub trial: bool,
    /// For scope `task`: whose. Default: the conversation that was blocked last, or else was active last.
    pub conversation: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Prepared {
    pub review_id: ReviewId,
    pub snapshot_hash: Digest,
    pub content_id: Digest,
    pub scope: Scope,
    pub provider: Provider,
    pub roles: Vec<Role>,
    pub files: Vec<FileSummary>,
    pub commands: Vec<CommandSummary>,
    pub warnings: Vec<Warning>,
    /// Whether the watcher's paths were enough, with no scan. The review is the same either way.
    pub warm: bool,
    /// Whether it goes on from a review that models left unfinished.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub resumed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub since: Option<Carried>,
}

/// What a re-review took over, in numbers. Its status and report mark each item.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Carried {
    pub review_id: ReviewId,
    /// Those that no role is served again.
    pub files: usize,
    pub findings: usize,
    /// The roles that have to read and submit.
    pub roles_due: Vec<Role>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Compare {
    /// The earlier review.
    pub from: String,
    /// The later one.
    pub review_id: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Compared {
    pub from: ReviewId,
    pub review_id: ReviewId,
    pub new: Vec<FindingSummary>,
    /// As the later review has them.
    pub remaining: Vec<FindingSummary>,
    /// As the earlier review has them. Gone is not fixed: nobody has reported them again.
    pub gone: Vec<FindingSummary>,
    /// Roles that have not covered the later review, and so may yet report what is listed as gone.
    pub roles_not_covered: Vec<Role>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct ListReviews {
    /// Of every worktree, not only the caller's.
    pub all: bool,
    /// Default: 20.
    pub limit: Option<u32>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Reviews {
    pub reviews: Vec<ReviewSummary>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReviewSummary {
    pub review_id: ReviewId,
    pub snapshot_hash: Digest,
    /// RFC 3339, in UTC.
    pub created_at: String,
    pub worktree: PathBuf,
    /// The first line of the requirement.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    pub scope: Scope,
    pub file_count: usize,
    pub open_findings: usize,
    pub finalized: bool,
    pub outcome: Outcome,
    /// It was made elsewhere.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub imported: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct GetPrepared {
    pub review_id: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct GetBundle {
    pub review_id: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GetContext {
    pub review_id: Option<String>,
    pub role: String,
    /// The previous page's `nextCursor`.
    pub cursor: Option<String>,
    /// The page counts as served only once a submission lists it in `pages`.
    #[serde(default)]
    pub peek: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Submit {
    pub review_id: Option<String>,
    pub role: String,
    /// From the context that the reviewer read.
    pub snapshot_hash: String,
    // Left unparsed, so that every fault can be listed rather than the first.
    #[schemars(with = "Submission")]
    pub submission: Value,
    /// The pages, from 1, that were fetched with `peek` and that this submission's author read.
    #[serde(default)]
    pub pages: Vec<usize>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Submitted {
    pub review_id: ReviewId,
    pub findings: Vec<FindingSummary>,
    pub coverage: RoleCoverage,
    pub warnings: Vec<Warning>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Judge {
    pub review_id: Option<String>,
    /// The id, or `role/id`.
    pub finding: String,
    pub decision: Decision,
    pub reason: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct GetStatus {
    pub review_id: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct GetDrift {
    pub review_id: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Finalize {
    pub review_id: Option<String>,
    /// Close the review as it stands, queueing and awaiting nothing.
    pub no_checks: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Finalized {
    pub review_id: ReviewId,
    /// Evidence to await before calling again with `noChecks`.
    pub pending: Vec<EvidenceId>,
    /// Absent while anything is pending.
    pub report: Option<Report>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct GetReport {
    pub review_id: Option<String>,
    /// The report as it stood after this event of the review.
    pub as_of: Option<u64>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Render {
    pub review_id: Option<String>,
    /// The report as it stood after this event of the review.
    pub as_of: Option<u64>,
    pub format: DocumentFormat,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum DocumentFormat {
    Markdown,
    Sarif,
    /// reviewdog's format.
    Rdjson,
    /// Short Markdown for a CI job.
    Summary,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Rendered {
    pub format: DocumentFormat,
    pub text: String,
}
