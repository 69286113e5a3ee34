//! The report, and the live status of a review.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::Display;

use crate::{
    Base, BaselineOrigin, Code, Comparison, Diagnostic, Digest, Evidence, EvidenceId, EvidenceState,
    FileSummary, Finding, FindingKey, FindingSummary, ModelReport, Provider, RepoPath, ReviewId, Role,
    Ruling, RunResult, Scope, Skip, Verdict, Warning,
};

/// A pure function of the bundle and the events up to `asOf`, under `rulesVersion`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub schema_version: String,
    pub rules_version: u32,
    pub review_id: ReviewId,
    pub snapshot_hash: Digest,
    pub content_id: Digest,
    pub outcome: Outcome,
    pub conclusion: String,
    pub finalized: bool,
    /// 0 for a draft, 1 at finalization, and one more for each later judgement or result.
    pub revision: u32,
    /// The position of the last event that it reflects.
    pub as_of: u64,
    /// That event's hash, which covers all before it.
    pub chain_hash: Digest,
    /// The review from which coverage and findings were carried.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub since: Option<ReviewId>,
    pub scope: Scope,
    pub paths: Vec<RepoPath>,
    pub requirement: Option<String>,
    pub base: Base,
    pub baseline: BaselineOrigin,
    pub provider: Provider,
    pub files: Vec<FileSummary>,
    /// Open ones first, then by severity.
    pub findings: Vec<Finding>,
    pub diagnostics: Vec<Diagnostic>,
    pub checks: Vec<Check>,
    pub evidence: Vec<Evidence>,
    pub criteria: Vec<CriterionResult>,
    pub coverage: Coverage,
    /// As recorded at finalization.
    pub drift: Option<Drift>,
    pub warnings: Vec<Warning>,
    /// What was not read, not run or cut short.
    pub blind_spots: Vec<Warning>,
    pub open_questions: Vec<OpenQuestion>,
    /// Findings of different roles that seem to say the same, each group in the order of `findings`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub duplicates: Vec<Vec<FindingKey>>,
    /// Absent unless a panel's judge has ruled.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub panel: Option<Ruling>,
    /// Absent unless one of our commands ran models for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub models: Option<ModelReport>,
}

impl Report {
    /// Every finding once, with its duplicates behind it.
    pub fn finding_groups(&self) -> Vec<Vec<&Finding>> {
        let by_key: HashMap<FindingKey, &Finding> = self.findings.iter().map(|f| (f.key(), f)).collect();
        let group_of: HashMap<&FindingKey, &Vec<FindingKey>> =
            self.duplicates.iter().flat_map(|group| group.iter().map(move |key| (key, group))).collect();
        let groups = self.findings.iter().filter_map(|finding| match group_of.get(&finding.key()) {
            None => Some(vec![finding]),
            Some(keys) => (keys[0] == finding.key())
                .then(|| keys.iter().filter_map(|key| by_key.get(key).copied()).collect()),
        });
        groups.collect()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum Outcome {
    NothingToReview,
    IssuesFound,
    Incomplete,
    Clean,
}

/// A planned check, and what its runs amount to.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Check {
    pub command_id: String,
    pub answer: CheckAnswer,
    /// The evidence that decides.
    pub evidence_id: Option<EvidenceId>,
}

/// Ordered so that the greatest of several runs' answers counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum CheckAnswer {
    NotRun,
    /// It was started, and gave no usable answer.
    Unanswered,
    Passed,
    FailsOnBoth,
    /// It fails, and the base does not.
    Failed,
}

impl CheckAnswer {
    pub fn is_usable(self) -> bool {
        self > Self::Unanswered
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CriterionResult {
    pub id: String,
    pub text: String,
    pub verdict: Verdict,
    pub verdicts: Vec<RoleVerdict>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RoleVerdict {
    pub role: Role,
    pub verdict: Verdict,
    pub reason: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OpenQuestion {
    pub role: Role,
    pub text: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Coverage {
    /// Whether every role covered every file.
    pub complete: bool,
    pub roles: Vec<RoleCoverage>,
    /// Files that count as covered by a summary.
    pub summarised: Vec<RepoPath>,
    /// Files that no role can cover.
    pub unreadable: Vec<RepoPath>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RoleCoverage {
    pub role: Role,
    pub submitted: bool,
    pub files_covered: usize,
    /// Those of the covered files that the role read in an earlier review, and not in this one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub carried: Vec<RepoPath>,
    /// Files not wholly served before the role's last submission. Empty until it submits.
    pub unread: Vec<RepoPath>,
    pub skipped: Vec<Skip>,
}

/// Where the working tree differs from the candidate.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Drift {
    /// Also true where it is unknown.
    pub diverged: bool,
    pub paths: Vec<RepoPath>,
    /// Findings that quote code which has changed: the id, or `role/id` where that is ambiguous.
    pub stale_findings: Vec<String>,
    /// Findings whose code is the same, and now stands elsewhere.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub moved_findings: Vec<crate::IntactFinding>,
    /// The code of the error that prevented the comparison.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unknown: Option<Code>,
}

/// A review as it stands now, beside the working tree as it is now.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReviewStatus {
    pub review_id: ReviewId,
    pub snapshot_hash: Digest,
    pub scope: Scope,
    pub finalized: bool,
    /// Whether it was made elsewhere, and can only be read here.
    #[serde(default)]
    pub imported: bool,
    /// What finalizing now, with no more checks, would give. Withheld from a connection bound to a role.
    pub outcome: Option<Outcome>,
    pub file_count: usize,
    pub drift: Drift,
    pub roles: Vec<RoleCoverage>,
    pub findings: Vec<FindingSummary>,
    /// This review's evidence that waits or runs.
    pub queue: Vec<EvidenceSummary>,
    /// And that which is done.
    pub evidence: Vec<EvidenceSummary>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct EvidenceSummary {
    pub evidence_id: EvidenceId,
    pub command_id: String,
    pub state: EvidenceState,
    pub result: Option<RunResult>,
    pub comparison: Option<Comparison>,
}

impl From<&Evidence> for EvidenceSummary {
    fn from(evidence: &Evidence) -> Self {
        Self {
            evidence_id: evidence.request.evidence_id.clone(),
            command_id: evidence.request.command_id.clone(),
            state: evidence.state,
            result: evidence.result(),
            comparison: evidence.comparison,
        }
    }
}
