//! Parameters and replies for trusting the configuration on disk.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Digest;

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct ShowTrust {}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GrantTrust {
    /// From `trust.show`, so that only what was shown can be trusted.
    pub digest: Digest,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct RevokeTrust {}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Trust {
    pub digest: Digest,
    pub trusted: bool,
    /// The file as it stands.
    pub text: String,
    /// What it offers for the files on disk, its packs' commands included.
    #[serde(default)]
    pub commands: Vec<OfferedCommand>,
    /// The commands that ask for the network, variables or mounts.
    pub reaching_out: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct OfferedCommand {
    pub id: String,
    pub argv: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Revoked {
    /// How many digests were forgotten.
    pub revoked: usize,
}
