//! What a re-review takes over from an earlier review.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    CriterionResult, Digest, FileVersion, Finding, FindingSummary, Hunk, OpenQuestion, RepoPath, ReviewId,
    Role,
};

/// Fixed at `prepare`: what happens to the earlier review afterwards does not reach this one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Since {
    pub review_id: ReviewId,
    /// The hash of that review's last event at the time.
    pub chain_hash: Digest,
    pub roles: Vec<CarriedRole>,
    /// Changed files that were edited again, on the same base. Sorted by path.
    pub revisions: Vec<Revision>,
    /// Files that the earlier change edited, and this one leaves as the base has them.
    pub reverted: Vec<RepoPath>,
    /// Findings whose code is the same, at their new places.
    pub findings: Vec<Finding>,
    /// Open findings whose code has changed, at their old places.
    pub lapsed: Vec<FindingSummary>,
    /// These two are empty unless the content and the request are the same.
    pub criteria: Vec<CriterionResult>,
    pub open_questions: Vec<OpenQuestion>,
    /// So are these: what models finished, and a panel's `FAIL`, which asking again must not undo.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub work: Vec<crate::Work>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ruling: Option<crate::Ruling>,
}

impl Since {
    pub fn role(&self, role: &Role) -> Option<&CarriedRole> {
        self.roles.iter().find(|carried| carried.role == *role)
    }

    pub fn revision(&self, path: &RepoPath) -> Option<&Revision> {
        let found = self.revisions.binary_search_by(|revision| revision.path.cmp(path));
        found.ok().map(|index| &self.revisions[index])
    }
}

/// What one role covered in the earlier review. Both lists are sorted.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CarriedRole {
    pub role: Role,
    /// Files that are the same on both sides. They count as covered, and are not served.
    pub unchanged: Vec<RepoPath>,
    /// Files of which the role is served the revision alone.
    pub revised: Vec<RepoPath>,
    /// The role submitted, and nothing at all has changed.
    pub submitted: bool,
}

/// How a file's candidate differs from its earlier candidate.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Revision {
    pub path: RepoPath,
    pub earlier: FileVersion,
    /// With the earlier candidate in the place of the base.
    pub hunks: Vec<Hunk>,
}
