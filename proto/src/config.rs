//! The two configuration files. Unlike the rest of the wire they refuse unknown keys, since a
//! misspelt key would silently switch a check off.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use crate::RepoPath;

/// The folder, at a repository's root, that configures its reviews.
pub const CONFIG_FOLDER: &str = ".agent-review";
pub const CONFIG_FILE: &str = ".agent-review/config.yaml";

/// A repository's `.agent-review/config.yaml`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct RepoConfig {
    /// The version of this file's format: 1.
    pub version: Option<u32>,
    #[serde(deserialize_with = "empty_as_default")]
    pub evidence: EvidenceConfig,
    /// Sets of mechanical checks, by name.
    pub packs: Vec<String>,
    /// Patterns of generated files, which reviewers get as a summary.
    pub generated: Vec<String>,
    /// For a rule's id, patterns of the files where it reports nothing.
    pub ignore_diagnostics: BTreeMap<String, Vec<String>>,
}

impl RepoConfig {
    pub fn command(&self, id: &str) -> Option<&Command> {
        self.evidence.commands.iter().find(|command| command.id == id)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct EvidenceConfig {
    pub commands: Vec<Command>,
}

/// A command that a review may run, by its id.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Command {
    /// Letters, digits, `.`, `_` and `-`.
    pub id: String,
    /// The program and its arguments. No shell reads them.
    pub argv: Vec<String>,
    /// Tells reviewers what the command shows.
    pub description: Option<String>,
    /// The folder to run in, from the repository's root.
    pub cwd: Option<RepoPath>,
    /// Variables to set.
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// Variables to take from the caller. Needs the user's trust.
    #[serde(default)]
    pub pass_env: Vec<String>,
    /// Whether the command needs the network. Needs the user's trust.
    #[serde(default)]
    pub network: bool,
    /// Outside folders that the command reads. Needs the user's trust.
    #[serde(default)]
    pub mounts: Vec<String>,
    /// Argument lists to run first, in order, such as a build.
    #[serde(default)]
    pub before: Vec<Vec<String>>,
    /// Commands with the same lock never overlap.
    pub lock: Option<String>,
    /// For one side, `before` included.
    #[serde(default = "default_timeout")]
    pub timeout_seconds: u64,
    /// Makes it a planned check, which every review runs.
    #[serde(default)]
    pub on_review: bool,
    /// Plan it only when a changed file matches one of these patterns.
    #[serde(default)]
    pub paths: Vec<String>,
    /// The pattern of paths at which a reviewer's test file may be laid.
    pub reproduction: Option<String>,
}

/// A section whose lines are all commented out reads as null.
fn empty_as_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    input: D,
) -> Result<T, D::Error> {
    Option::deserialize(input).map(Option::unwrap_or_default)
}

fn default_timeout() -> u64 {
    300
}

impl Command {
    /// Whether it reaches beyond the snapshot, which cloning a repository must not grant.
    pub fn needs_consent(&self) -> bool {
        self.network || !self.pass_env.is_empty() || !self.mounts.is_empty()
    }
}

/// The user's own `config.yaml`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct UserConfig {
    /// The version of this file's format: 1.
    pub version: Option<u32>,
    #[serde(deserialize_with = "empty_as_default")]
    pub evidence: QueueConfig,
    /// The default reviewer.
    pub reviewer: Option<String>,
    /// Models by name. Listing one sends no code anywhere.
    pub models: BTreeMap<String, Model>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct QueueConfig {
    /// How many commands may run at once.
    pub slots: std::num::NonZeroU8,
}

impl Default for QueueConfig {
    fn default() -> Self {
        Self { slots: std::num::NonZeroU8::MIN }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Model {
    pub api: ModelApi,
    pub model: String,
    pub base_url: Option<String>,
    /// The variable that holds the key.
    pub key_env: Option<String>,
    /// The file that holds the key.
    pub key_file: Option<String>,
    /// Models to try, in order, when this one fails.
    #[serde(default)]
    pub fallback: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ModelApi {
    Openai,
    Anthropic,
}
