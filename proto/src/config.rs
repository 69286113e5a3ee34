//! The two configuration files. Unlike the rest of the wire they refuse unknown keys, since a
//! misspelt key would silently switch a check off.

use std::collections::BTreeMap;
use std::num::{NonZeroU8, NonZeroU32};

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use crate::{Budget, Command, GateMode, Model, RepoPath, ShellConfig};

/// The folder, at a repository's root, that configures its reviews.
pub const CONFIG_FOLDER: &str = ".agent-review";
pub const CONFIG_FILE: &str = ".agent-review/config.yaml";
/// The usual slip for its name. It is never read, and so is pointed out.
pub const MISNAMED_CONFIG_FILE: &str = ".agent-review/config.yml";

/// A repository's `.agent-review/config.yaml`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct RepoConfig {
    /// The version of this file's format: 1.
    pub version: Option<u32>,
    #[serde(deserialize_with = "empty_as_default")]
    pub evidence: EvidenceConfig,
    /// The packs to use, by name. `name@folder` uses one in a subfolder.
    #[serde(deserialize_with = "empty_as_default")]
    pub packs: Vec<String>,
    /// The repository's own packs, by name. One is used only if `packs` lists it.
    #[serde(deserialize_with = "empty_as_default")]
    pub custom_packs: BTreeMap<String, Pack>,
    /// The ids of packs' commands to leave out.
    #[serde(deserialize_with = "empty_as_default")]
    pub skip_checks: Vec<String>,
    /// Patterns of generated files, which reviewers get as a summary.
    #[serde(deserialize_with = "empty_as_default")]
    pub generated: Vec<String>,
    /// For a rule's id, patterns of the files where it reports nothing.
    #[serde(deserialize_with = "empty_as_default")]
    pub ignore_diagnostics: BTreeMap<String, Vec<String>>,
    /// What some parts of the repository must not import.
    #[serde(deserialize_with = "empty_as_default")]
    pub layers: Vec<LayerRule>,
    #[serde(deserialize_with = "empty_as_default")]
    pub context: ContextConfig,
    /// The language in which reviewers write findings, as a name or a tag: `Japanese`, `pt-BR`.
    pub language: Option<String>,
    #[serde(deserialize_with = "empty_as_default", skip_serializing_if = "GateConfig::is_unset")]
    pub gate: GateConfig,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct GateConfig {
    /// What a failed layer does. The user's own setting wins. Default: `block`.
    pub mode: Option<GateMode>,
    /// Patterns of the files whose change calls for a review. Default: authentication, payments and migrations.
    pub high_risk: Option<Vec<String>>,
    /// A change to this many files of code calls for a review. Default: 3.
    pub review_files: Option<NonZeroU32>,
    /// The ids of planned checks that the gate leaves to reviews.
    #[serde(deserialize_with = "empty_as_default")]
    pub skip_checks: Vec<String>,
    /// Files that have to be rebuilt when their sources change.
    #[serde(deserialize_with = "empty_as_default")]
    pub generated: Vec<Generated>,
}

impl GateConfig {
    fn is_unset(&self) -> bool {
        *self == Self::default()
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Generated {
    /// Patterns of what is generated.
    pub files: Vec<String>,
    /// Patterns of what it is generated from.
    pub sources: Vec<String>,
    /// How to rebuild it. The agent is told this, and the gate never runs it.
    pub rebuild: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct LayerRule {
    /// Patterns of the files that it binds.
    pub paths: Vec<String>,
    /// Patterns of the repository's files, or names of outside modules.
    pub must_not_import: Vec<String>,
    /// Shown with each breach.
    pub reason: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct ContextConfig {
    /// Have provider `auto` add what code-review-graph finds.
    pub crg: bool,
    /// For the code around the change, in each role's context. Default: it grows with the change.
    pub budget_bytes: Option<NonZeroU32>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct EvidenceConfig {
    /// What a review may run, beside the packs' commands.
    #[serde(deserialize_with = "empty_as_default")]
    pub commands: Vec<Command>,
    /// Untracked files or folders that commands need from the working tree, beside the usual
    /// dependency folders. Never list build output.
    #[serde(deserialize_with = "empty_as_default")]
    pub borrow: Vec<RepoPath>,
}

/// Checks that belong together. Their ids get the pack's name in front, as in `python.ruff`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Pack {
    /// Its checks.
    #[serde(deserialize_with = "empty_as_default")]
    pub commands: Vec<Command>,
}

/// A section whose lines are all commented out reads as null.
pub(crate) fn empty_as_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    input: D,
) -> Result<T, D::Error> {
    Option::deserialize(input).map(Option::unwrap_or_default)
}

/// The user's own `config.yaml`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct UserConfig {
    /// The version of this file's format: 1.
    pub version: Option<u32>,
    #[serde(deserialize_with = "empty_as_default")]
    pub evidence: QueueConfig,
    #[serde(deserialize_with = "empty_as_default")]
    pub sandbox: SandboxConfig,
    #[serde(deserialize_with = "empty_as_default")]
    pub daemon: DaemonConfig,
    /// The model or host that reviews when `--with` names none.
    pub reviewer: Option<String>,
    /// Another one for a role, or for the `verifier`, the `judge` or the `fixer`.
    #[serde(deserialize_with = "empty_as_default")]
    pub seats: BTreeMap<String, String>,
    #[serde(deserialize_with = "empty_as_default")]
    pub budget: Budget,
    /// Models by name. Listing one sends no code anywhere.
    #[serde(deserialize_with = "empty_as_default")]
    pub models: BTreeMap<String, Model>,
    #[serde(deserialize_with = "empty_as_default")]
    pub gate: UserGateConfig,
    /// How you want code written, in every project. Each conversation's brief gives them.
    #[serde(deserialize_with = "empty_as_default")]
    pub principles: Vec<String>,
    #[serde(deserialize_with = "empty_as_default")]
    pub shell: ShellConfig,
    #[serde(deserialize_with = "empty_as_default")]
    pub telemetry: TelemetryConfig,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct TelemetryConfig {
    /// An OpenTelemetry collector's address for OTLP over HTTP. Without one, nothing is traced.
    pub endpoint: Option<String>,
    /// A file with a `Name: value` on each line, sent as headers. The daemon never reads it.
    pub headers_file: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct UserGateConfig {
    /// What a failed layer does, in every repository. Default: the repository's.
    pub mode: Option<GateMode>,
    /// How long a hook waits for checks and models, at most 540.
    pub wait_seconds: u32,
    /// Guard the tools' calls.
    pub guard: bool,
    /// Run the fast checks after edits.
    pub background: bool,
}

impl Default for UserGateConfig {
    fn default() -> Self {
        Self { mode: None, wait_seconds: 240, guard: true, background: true }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct QueueConfig {
    /// How many commands may run at once, up to 255.
    pub slots: NonZeroU8,
}

impl Default for QueueConfig {
    fn default() -> Self {
        Self { slots: NonZeroU8::MIN }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct SandboxConfig {
    /// `auto` takes the strongest. One that is named and cannot be had is an error.
    pub isolation: SandboxChoice,
    /// Run planned checks, and the shell's commands, even where there is no sandbox.
    pub allow_unsandboxed: bool,
    /// Let a reproduction use the network, where its command asks for that.
    pub reproduction_network: bool,
    /// More folders that every command may read, such as a toolchain: absolute, or from `~/`.
    #[serde(deserialize_with = "empty_as_default")]
    pub read: Vec<String>,
    /// For all of a command's processes together. Default: three quarters of the machine's.
    pub memory_mib: Option<NonZeroU32>,
    /// Processes and threads at one time. Default: 4096.
    pub processes: Option<NonZeroU32>,
    /// For any one file. Default: 8192.
    pub file_size_mib: Option<NonZeroU32>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct DaemonConfig {
    /// Watch worktrees in use, instead of scanning them for each request.
    pub watch: bool,
    /// A daemon that a client started exits after this long with nothing to do. 0 means never.
    pub idle_seconds: u32,
}

impl Default for DaemonConfig {
    fn default() -> Self {
        Self { watch: true, idle_seconds: 30 * 60 }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum SandboxChoice {
    /// The strongest that this machine gives.
    #[default]
    Auto,
    Namespace,
    Landlock,
    Seatbelt,
    None,
}
