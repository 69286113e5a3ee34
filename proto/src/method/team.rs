//! What a team keeps of its reviews: committed dismissals, and statistics.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Channel, FindingSummary, ReviewId, Role, Usage, Warning};

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct DraftDismissals {
    pub review_id: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DismissalsDraft {
    pub review_id: ReviewId,
    /// The working tree's file, with a line for each of `added`.
    pub text: String,
    pub added: Vec<FindingSummary>,
    pub warnings: Vec<Warning>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct GetStats {
    /// Of every repository, and not only the caller's.
    pub all: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Stats {
    pub reviews: usize,
    /// Reviews that the ledger could not give, and that count for nothing.
    pub unreadable: Vec<ReviewId>,
    pub by_role: Vec<RoleStats>,
    pub by_model: Vec<ModelStats>,
    pub total: Tally,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RoleStats {
    /// Null for work that serves no one role, such as a panel's judge.
    pub role: Option<Role>,
    #[serde(flatten)]
    pub tally: Tally,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ModelStats {
    /// In the user's configuration. Null where none of our commands ran the reviewer.
    pub name: Option<String>,
    /// As its server knows it.
    pub model: Option<String>,
    pub channel: Channel,
    #[serde(flatten)]
    pub tally: Tally,
}

/// Each finding counts under one status, so the six add up to `findings`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Tally {
    pub findings: usize,
    pub unverified: usize,
    pub supported: usize,
    pub verified: usize,
    pub refuted: usize,
    pub dismissed: usize,
    pub fixed: usize,
    pub conversations: usize,
    /// Of those conversations, added up even where they ran at once.
    pub duration_ms: u64,
    pub usage: Usage,
}
