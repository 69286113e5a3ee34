//! Evidence: a trusted command, run on the frozen bytes.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

use crate::{Diagnostic, EvidenceId, FindingKey, RepoPath, ReviewId, Role, Warning, text};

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
    /// What the change caused, where a parser could tell.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blame: Option<Blame>,
    /// The candidate's tests on the base's source, where that was tried.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bite: Option<Bite>,
    #[serde(default)]
    pub warnings: Vec<Warning>,
    /// Only for a caller that follows the output, and never in a report.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<LiveOutput>,
}

impl Evidence {
    pub fn result(&self) -> Option<RunResult> {
        self.run.as_ref().map(|run| run.result)
    }

    /// Just asked for.
    pub fn queued(request: EvidenceRequest) -> Self {
        let (queue_position, run, comparison, base, blame, bite, warnings, output) = Default::default();
        let state = EvidenceState::Queued;
        Self { request, state, queue_position, run, comparison, base, blame, bite, warnings, output }
    }

    pub fn runs(&self) -> impl Iterator<Item = &Run> {
        self.run.iter().chain(&self.base)
    }

    /// Whether named tests or diagnostics account for its failure, so that its output need not be shown.
    pub fn is_explained(&self) -> bool {
        let names =
            |blame: &Blame| blame.already_there + blame.introduced_tests.len() + blame.diagnostics.len();
        self.run.as_ref().is_some_and(|run| !run.did_not_load && run.exit_code.is_some())
            && self.blame.as_ref().is_some_and(|blame| names(blame) > 0 && blame.doubt.is_none())
    }

    pub fn diagnostics(&self) -> impl Iterator<Item = &Diagnostic> {
        let caused = self.blame.iter().flat_map(|blame| &blame.diagnostics);
        caused.chain(self.bite.iter().flat_map(|bite| &bite.diagnostics))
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
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reproduction: Option<Reproduction>,
}

/// A reviewer's test file, laid over both sides.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Reproduction {
    /// A path that neither side has, and that the command's pattern allows.
    pub path: RepoPath,
    pub content: String,
}

/// The candidate's tests and diagnostics, less those of the base.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Blame {
    /// Tests that fail on the candidate, twice, and not on the base.
    pub introduced_tests: Vec<FailedTest>,
    /// Tests that fail on the base, and pass on the candidate.
    pub resolved_tests: Vec<String>,
    /// Tests that failed and then passed, on the same bytes.
    pub flaky_tests: Vec<String>,
    /// Those that the base does not have, errors first.
    pub diagnostics: Vec<Diagnostic>,
    /// How many failing tests and diagnostics both sides have.
    pub already_there: usize,
    /// How many entries were left out of the lists above.
    pub unlisted: usize,
    /// Why having nothing new does not clear the change, such as tests that never ran.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub doubt: Option<String>,
}

impl Blame {
    /// One line for each test that changed its answer.
    pub fn describe_tests(&self) -> Vec<String> {
        let introduced = self.introduced_tests.iter().map(|test| {
            let verb = if test.loaded { "now fails" } else { "does not load" };
            let separator = if test.message.is_empty() { "" } else { ": " };
            format!("{verb}: {}{separator}{}", test.name, test.message)
        });
        let resolved = self.resolved_tests.iter().map(|name| format!("now passes: {name}"));
        introduced
            .chain(resolved)
            .chain(self.flaky_tests.iter().map(|name| format!("flaky: {name}")))
            .collect()
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FailedTest {
    pub name: String,
    /// False where its file did not compile or import, so that it never ran.
    pub loaded: bool,
    pub message: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Bite {
    pub result: RunResult,
    /// One for each new test that does not fail without the change.
    pub diagnostics: Vec<Diagnostic>,
}

/// Redacted output, as it is written.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LiveOutput {
    pub pieces: Vec<OutputPiece>,
    /// The `outputAfter` for the next call.
    pub next: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OutputPiece {
    /// Such as `candidate`, `candidate, again` or `base`.
    pub run: String,
    pub text: String,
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
    /// Absent where the output does not count them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tests: Option<TestCounts>,
    /// It failed because code did not compile or import, and no test failed by itself.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub did_not_load: bool,
    /// This side has no test, or no folder, for the command.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub nothing_to_run: bool,
    /// The result of running a failure a second time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rerun: Option<RunResult>,
    /// The evidence whose run this is, where it was not made anew.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reused_from: Option<EvidenceOrigin>,
    /// What it took from the working tree, unfrozen.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub borrowed: Vec<RepoPath>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TestCounts {
    pub passed: usize,
    pub failed: usize,
    pub skipped: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct EvidenceOrigin {
    pub review_id: ReviewId,
    pub evidence_id: EvidenceId,
}

impl Run {
    /// `FAIL with exit code 1 after 0.3 s`.
    pub fn describe(&self) -> String {
        let code = self.exit_code.filter(|code| *code != 0).map(|code| format!(" with exit code {code}"));
        let cause = self.cause.as_ref().map(|cause| format!(": {cause}"));
        let time = if self.duration_ms > 0 {
            format!(" after {:.1} s", self.duration_ms as f64 / 1000.0)
        } else {
            String::new()
        };
        let reused = if self.reused_from.is_some() { ", reused" } else { "" };
        format!("{}{}{time}{reused}{}", self.result, code.unwrap_or_default(), cause.unwrap_or_default())
    }

    /// The end of each stream, where a failure is usually explained, made harmless to show.
    pub fn last_lines(&self, count: usize) -> Vec<String> {
        let end_of = |stream: &str| {
            let stream = text::without_colours(stream);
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
            tests: None,
            did_not_load: false,
            nothing_to_run: false,
            rerun: None,
            reused_from: None,
            borrowed: Vec::new(),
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

/// What one run may use. Absent where this system cannot hold a command to it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ResourceLimits {
    pub memory_mib: Option<u64>,
    pub processes: Option<u64>,
    pub file_size_mib: Option<u64>,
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
    /// Where a reproduction may be laid, for a command that runs one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reproduction: Option<String>,
}
