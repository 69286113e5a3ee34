//! Parameters and replies about what this machine gives to commands.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Isolation, ResourceLimits};

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Examine {}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Machine {
    /// What a command would get now, under the user's configuration.
    pub isolation: Isolation,
    /// Each kind of sandbox that this system could have, the strongest first.
    pub sandboxes: Vec<SandboxSupport>,
    pub limits: ResourceLimits,
    /// Whether planned checks run without being asked for by name.
    pub runs_planned_checks: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SandboxSupport {
    pub isolation: Isolation,
    /// Whether one was really entered.
    pub available: bool,
    /// What it gives and lacks here, or why it could not be entered.
    pub detail: String,
    /// How to get it.
    pub advice: Option<String>,
}
