//! Events: every act on a review, as the ledger keeps it and subscribers receive it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::Display;

use crate::{
    AcceptedClaim, Bite, Blame, CriterionClaim, Digest, EvidenceId, EvidenceRequest, FindingKey, Judgement,
    RepoPath, ReviewId, Role, Run, Skip, Warning,
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Event {
    /// Rises across all reviews of one ledger; a subscriber resumes from it.
    pub number: u64,
    /// The digest of `record`.
    pub hash: Digest,
    pub record: Record,
}

/// The part of an event that its hash covers, and that means the same in any ledger.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    pub review_id: ReviewId,
    /// Counts from 1 within the review.
    pub position: u64,
    /// The hash of the review's previous event.
    pub previous: Option<Digest>,
    /// RFC 3339, in UTC.
    pub at: String,
    pub channel: Channel,
    pub bound_role: Option<Role>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    pub act: Act,
}

/// How an act arrived, as its client states. The daemon cannot tell a person from an agent.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Channel {
    Terminal,
    #[default]
    Script,
    Mcp,
    Daemon,
    /// A model that one of our commands ran.
    Model,
    /// A page served by `agent-review ui`.
    Dashboard,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "SCREAMING_SNAKE_CASE", rename_all_fields = "camelCase")]
pub enum Act {
    Prepared {
        bundle_digest: Digest,
    },
    ContextServed {
        role: Role,
        page: usize,
        parts: Vec<FilePart>,
    },
    Submitted {
        role: Role,
        findings: Vec<AcceptedClaim>,
        criteria: Vec<CriterionClaim>,
        skipped: Vec<Skip>,
        open_questions: Vec<String>,
    },
    Judged {
        finding: FindingKey,
        judgement: Judgement,
    },
    EvidenceRequested {
        request: EvidenceRequest,
    },
    EvidenceStarted {
        evidence_id: EvidenceId,
    },
    CancellationRequested {
        evidence_id: EvidenceId,
    },
    EvidenceFinished {
        evidence_id: EvidenceId,
        run: Box<Run>,
        base: Option<Box<Run>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        blame: Option<Box<Blame>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        bite: Option<Bite>,
        /// What was seen of the machine, such as dependencies installed for another lock file.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        warnings: Vec<Warning>,
    },
    Commissioned {
        commission: crate::Commission,
    },
    Worked {
        work: crate::Work,
    },
    Ruled {
        ruling: crate::Ruling,
    },
    /// Recorded only while someone watches. No report depends on it.
    Drifted {
        drift: DriftRecord,
    },
    Finalized {
        drift: DriftRecord,
    },
}

/// A changed file's share of one context page.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FilePart {
    pub path: RepoPath,
    /// Counts from 1.
    pub part: usize,
    pub parts: usize,
}

/// Where the working tree differed from the candidate.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DriftRecord {
    pub paths: Vec<RepoPath>,
    /// Findings in those files whose lines are still there. The others are stale.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub intact: Vec<IntactFinding>,
    /// The code of the error that prevented the comparison.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unknown: Option<crate::Code>,
}

/// Where a finding's first line now stands.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct IntactFinding {
    pub finding: FindingKey,
    pub path: RepoPath,
    pub line: usize,
}
