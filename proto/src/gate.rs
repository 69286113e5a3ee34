//! The delivery gate: what an agent does, in no host's words, and what the gate says to it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

use crate::{Channel, Digest, ObjectId, RepoPath, ReviewId};

/// Begins whatever the gate says to an agent. A host may hand that back as a prompt, which is then no new goal.
pub const GATE_VOICE: &str = "[Agent Review]";

/// One call of a host's tool.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "SCREAMING_SNAKE_CASE", rename_all_fields = "camelCase")]
pub enum ToolUse {
    Shell {
        command: String,
        /// Where it runs, if not in the caller's folder.
        folder: Option<String>,
    },
    /// Creates, changes or deletes files. Paths are absolute, or from the caller's folder.
    Edit { paths: Vec<String> },
    /// Reads, searches or asks, and changes nothing.
    Read { paths: Vec<String> },
    Todos {
        todos: Vec<Todo>,
        /// These amend the list, instead of replacing it.
        #[serde(default)]
        partial: bool,
    },
    /// Any other tool, which may change files.
    Other,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Todo {
    /// Without one, it is known by its text.
    pub id: Option<String>,
    /// An amendment may leave it empty.
    #[serde(default)]
    pub text: String,
    pub status: TodoStatus,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum TodoStatus {
    Pending,
    InProgress,
    Completed,
    Cancelled,
}

// Ordered so that the greatest of several wins.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, Display,
)]
#[serde(rename_all = "UPPERCASE")]
#[strum(serialize_all = "UPPERCASE")]
pub enum Permission {
    #[default]
    Allow,
    /// The guard leaves it to the user.
    Ask,
    Block,
}

/// The guard's answer.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Guarded {
    pub decision: Permission,
    /// Whole sentences, the gravest first. Empty for `ALLOW`.
    pub reasons: Vec<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum GateMode {
    #[default]
    Block,
    /// Check, and say what would have blocked.
    Warn,
    /// Check nothing at delivery.
    Off,
}

/// The gate's answer to an attempt to finish.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Delivery {
    /// `ALLOW` or `BLOCK`.
    pub decision: Permission,
    /// The `verdicts` that decide, as text: those that failed or, with none, all.
    pub reasons: Vec<String>,
    /// Every verdict, waiver, skip and degradation. Empty for a turn with no new edit.
    pub verdicts: Vec<GateVerdict>,
    pub mode: GateMode,
    /// How often this task has been blocked, this time included. 0 outside a conversation.
    pub round: u32,
    /// Holds the checks' evidence.
    pub review_id: Option<ReviewId>,
    pub content_id: Option<Digest>,
    pub files: Vec<RepoPath>,
    /// All of it in words: for the agent if it is blocked, and otherwise for the user.
    pub summary: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GateVerdict {
    pub layer: GateLayer,
    pub result: GateResult,
    /// One sentence.
    pub message: String,
    /// Failing tests, diagnostics, output or a must-fix list, one line each.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub details: Vec<String>,
    /// The check that it is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command_id: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "UPPERCASE")]
#[strum(serialize_all = "lowercase")]
pub enum GateLayer {
    Claims,
    Verification,
    Review,
    /// The gate itself.
    Gate,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum GateResult {
    Passed,
    Failed,
    Warning,
    Waived,
    /// There was nothing to run, or no call for it.
    Skipped,
    /// It was due, and gave no answer.
    NotVerified,
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display, EnumString, VariantNames,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum WaiverKind {
    VerifySkipped,
    ReviewAccepted,
}

impl WaiverKind {
    pub fn layer(self) -> GateLayer {
        match self {
            Self::VerifySkipped => GateLayer::Verification,
            Self::ReviewAccepted => GateLayer::Review,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Waiver {
    pub kind: WaiverKind,
    pub reason: String,
    /// Of the working tree against HEAD, when it was given.
    pub content_id: Digest,
    /// The files on disk, as a Git tree. It holds while they are these, committed or not.
    pub tree: ObjectId,
    pub files: Vec<RepoPath>,
    /// The checks that had failed on this content.
    pub failed_checks: Vec<String>,
    pub channel: Channel,
    /// RFC 3339, in UTC.
    pub at: String,
}

/// What a repository remembers from one conversation to the next.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Memory {
    /// `M1`, `M2` and so on, within the repository.
    pub id: String,
    pub kind: MemoryKind,
    pub text: String,
    /// What was left unfixed, one line each.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub details: Vec<String>,
    pub channel: Channel,
    /// RFC 3339, in UTC.
    pub at: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub closed: Option<Closure>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "UPPERCASE")]
#[strum(serialize_all = "lowercase")]
pub enum MemoryKind {
    #[default]
    Question,
    Principle,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Closure {
    pub reason: Option<String>,
    pub channel: Channel,
    /// RFC 3339, in UTC.
    pub at: String,
}
