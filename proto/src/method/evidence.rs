//! Parameters and replies for running commands.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{BaselineOrigin, CommandSummary, EvidenceId, EvidenceSummary, Reproduction, ReviewId, Sides};

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct ListCommands {
    pub review_id: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Commands {
    pub review_id: ReviewId,
    pub baseline: BaselineOrigin,
    pub commands: Vec<CommandSummary>,
    pub evidence: Vec<EvidenceSummary>,
    /// It was made elsewhere, and so may run nothing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub imported: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunEvidence {
    pub review_id: Option<String>,
    pub command_id: String,
    /// The finding to support: its id, or `role/id`. Both sides then run.
    pub finding: Option<String>,
    #[serde(default)]
    pub side: Sides,
    /// A test file for a command that takes one. Both sides then run.
    pub reproduction: Option<Reproduction>,
    /// Run it even if an identical run has passed, or is under way.
    #[serde(default)]
    pub fresh: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct RunChecks {
    pub review_id: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PendingChecks {
    pub review_id: ReviewId,
    /// All of the review's evidence that waits or runs.
    pub pending: Vec<EvidenceId>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AwaitEvidence {
    pub review_id: Option<String>,
    pub evidence_id: String,
    /// How long to wait for it to be done.
    #[serde(default)]
    pub wait_ms: u64,
    /// Also return the output so far: from 0, or from the last reply's `output.next`.
    pub output_after: Option<usize>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CancelEvidence {
    pub review_id: Option<String>,
    pub evidence_id: String,
}
