//! What `setup` has to know of a repository. The client writes the files.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct InspectProject {}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Project {
    pub root: PathBuf,
    /// The one that all its worktrees share.
    pub git_folder: PathBuf,
    /// Where Git looks for hooks, `core.hooksPath` considered. No folder if that switches them off.
    pub hooks_folder: PathBuf,
    /// Those whose build files stand near the root.
    pub languages: Vec<String>,
    /// A first `.agent-review/config.yaml`, whether or not there is one.
    pub proposed_config: String,
    /// The ids of its planned checks.
    pub proposed_checks: Vec<String>,
    /// Whether HEAD or the default branch has a configuration.
    pub config_is_committed: bool,
    /// Whether the one on disk is neither the default branch's nor trusted by the user.
    pub config_is_pending: bool,
}
