//! What clients that call models share through the daemon, which itself calls none and sees no key.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Budget, Commission, Model, ReviewId, Ruling, ShellConfig, Work};

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct GetModels {}

/// That part of the user's configuration.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Models {
    pub reviewer: Option<String>,
    pub seats: BTreeMap<String, String>,
    pub budget: Budget,
    pub models: BTreeMap<String, Model>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct GetShell {}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ShellSetting {
    /// The absolute path of the worktree's root.
    pub root: std::path::PathBuf,
    pub config: ShellConfig,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ChooseModel {
    /// In order of preference. Each is any text that is the same for the same model, address and key.
    pub endpoints: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Choice {
    /// The index of the first that may be called now.
    pub chosen: Option<usize>,
    /// With none chosen: when to ask again. Absent if all are cooling down.
    pub wait_ms: Option<u64>,
    /// Those before it.
    pub passed: Vec<Passed>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Passed {
    pub cause: String,
    pub remaining_ms: u64,
    /// True for one caller in each cool-down, which should tell the user.
    pub is_news: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ReportCall {
    pub endpoint: String,
    /// Absent for a success.
    pub failure: Option<CallFailure>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CallFailure {
    pub cause: String,
    /// The length of a first cool-down.
    pub cool_down_ms: u64,
    pub retry_after_ms: Option<u64>,
    /// It may pass by itself, and the caller has no other model to turn to.
    pub would_retry: bool,
    pub is_overload: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Noted {}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BeginWork {
    pub review_id: ReviewId,
    pub commission: Commission,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RecordWork {
    pub review_id: ReviewId,
    pub work: Work,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Rule {
    pub review_id: ReviewId,
    pub ruling: Ruling,
}
