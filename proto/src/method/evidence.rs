//! Parameters and replies for running commands.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{BaselineOrigin, CommandSummary, EvidenceSummary, ReviewId, Sides};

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
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunEvidence {
    pub review_id: Option<String>,
    pub command_id: String,
    /// The finding to support: its id, or `role/id`. Both sides then run.
    pub finding: Option<String>,
    #[serde(default)]
    pub side: Sides,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AwaitEvidence {
    pub review_id: Option<String>,
    pub evidence_id: String,
    /// How long to wait for it to be done.
    #[serde(default)]
    pub wait_ms: u64,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CancelEvidence {
    pub review_id: Option<String>,
    pub evidence_id: String,
}
