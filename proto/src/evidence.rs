//! Evidence: a trusted command, run on the frozen bytes.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

use crate::{EvidenceId, FindingKey, Role, text};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Evidence {
    #[serde(flatten)]
    pub request: EvidenceRequest,
    pub state: EvidenceState,
    /// How many commands are ahead of it. Only while it waits, and never in a report.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub queue_position: Option<usize>,
    /// The candidate's run, or the base's where only that was asked for. Absent until `DONE`.
    #[serde(flatten)]
    pub run: Option<Run>,
    /// Absent unless both sides have an answer.
    pub comparison: Option<Comparison>,
    /// The base's run, where both sides ran.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base: Option<Run>,
}

impl Evidence {
    pub fn result(&self) -> Option<RunResult> {
        self.run.as_ref().map(|run| run.result)
    }

    pub fn runs(&self) -> impl Iterator<Item = &Run> {
        self.run.iter().chain(&self.base)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct EvidenceRequest {
    pub evidence_id: EvidenceId,
    pub command_id: String,
    pub argv: Vec<String>,
    pub side: Sides,
    /// The finding that it is meant to support.
    pub finding: Option<FindingKey>,
    /// The role that asked, on a connection bound to one.
    pub requested_by: Option<Role>,
}

#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    Display,
    EnumString,
    VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Sides {
    #[default]
    Candidate,
    Base,
    Both,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "UPPERCASE")]
#[strum(serialize_all = "UPPERCASE")]
pub enum EvidenceState {
    Queued,
    Running,
    Done,
}

/// One command on one side.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    pub result: RunResult,
    /// Absent where the command did not exit by itself.
    pub exit_code: Option<i32>,
    pub duration_ms: u64,
    pub stdout: String,
    pub stderr: String,
    /// Whether the middle of either stream was dropped.
    pub truncated: bool,
    pub isolation: Isolation,
    /// Why the result is not simply the exit code's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
}

impl Run {
    /// `FAIL with exit code 1 after 0.3 s`.
    pub fn describe(&self) -> String {
        let code = self.exit_code.filter(|code| *code != 0).map(|code| format!(" with exit code {code}"));
        let cause = self.cause.as_ref().map(|cause| format!(": {cause}"));
        let seconds = self.duration_ms as f64 / 1000.0;
        format!(
            "{}{} after {seconds:.1} s{}",
            self.result,
            code.unwrap_or_default(),
            cause.unwrap_or_default()
        )
    }

    /// The end of each stream, where a failure is usually explained, made harmless to show.
    pub fn last_lines(&self, count: usize) -> Vec<String> {
        let end_of = |stream: &str| {
            let lines: Vec<&str> = stream.trim_end().lines().collect();
            let dropped = lines.len().saturating_sub(count);
            let mark = (dropped > 0).then(|| format!("[… {} …]", text::count(dropped, "earlier line")));
            let kept =
                lines[dropped..].iter().map(|line| text::shorten(&text::visible(line), 400).into_owned());
            mark.into_iter().chain(kept).collect::<Vec<_>>()
        };
        [end_of(&self.stdout), end_of(&self.stderr)].concat()
    }

    /// A run that ended before any program's output could be kept.
    pub fn without_output(result: RunResult, cause: impl Into<String>) -> Self {
        Self {
            result,
            exit_code: None,
            duration_ms: 0,
            stdout: String::new(),
            stderr: String::new(),
            truncated: false,
            isolation: Isolation::None,
            cause: Some(cause.into()),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "UPPERCASE")]
#[strum(serialize_all = "UPPERCASE")]
pub enum RunResult {
    Pass,
    Fail,
    Timeout,
    Cancelled,
    /// It could not run.
    Error,
    /// The daemon stopped while it ran.
    Interrupted,
}

impl RunResult {
    /// Whether the command itself said yes or no.
    pub fn is_answer(self) -> bool {
        matches!(self, Self::Pass | Self::Fail)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum Comparison {
    Introduced,
    FailsOnBoth,
    Resolved,
    PassesOnBoth,
    Inconclusive,
}

/// The confinement that a run really had.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "UPPERCASE")]
#[strum(serialize_all = "UPPERCASE")]
pub enum Isolation {
    Namespace,
    Landlock,
    Seatbelt,
    None,
}

/// A command as reviewers and people are told of it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CommandSummary {
    pub id: String,
    /// The configured description, or else the argument list.
    pub description: String,
    /// Whether this review must run it.
    pub planned: bool,
    /// Whether it is barred until the user trusts the configuration.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub needs_trust: bool,
    /// The variables that the caller should send with a request to run it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pass_env: Vec<String>,
}
