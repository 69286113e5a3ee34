//! Findings, which reviewers claim, and diagnostics, which mechanical checks observe.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

use crate::{Channel, EvidenceId, FixedIn, RepoPath, ReviewId, Role, Side};

/// What a reviewer hands in. It is accepted whole or refused whole.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(deny_unknown_fields)]
pub struct Submission {
    pub findings: Vec<Claim>,
    #[serde(default)]
    pub criteria: Vec<CriterionClaim>,
    /// Changed files that the reviewer did not review.
    #[serde(default)]
    pub skipped: Vec<Skip>,
    #[serde(default)]
    pub open_questions: Vec<String>,
}

/// A finding as its reviewer states it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Claim {
    /// Letters, digits, `.`, `_` and `-`; unique within the role.
    pub finding_id: String,
    pub severity: Severity,
    /// One line, at most 200 characters.
    pub title: String,
    pub description: String,
    pub location: Location,
    /// Code copied from the frozen file at `line`. Required with `line`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quote: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suggestion: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Location {
    pub path: RepoPath,
    /// Counts from 1. Absent for a claim about the whole file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    /// The last line, itself included.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub end_line: Option<usize>,
    #[serde(default)]
    pub side: Side,
}

impl Location {
    /// Absent for a whole file.
    pub fn lines(&self) -> Option<std::ops::RangeInclusive<usize>> {
        self.line.map(|line| line..=self.end_line.unwrap_or(line))
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.path)?;
        match (self.line, self.end_line) {
            (Some(line), Some(end)) if end > line => write!(f, ":{line}-{end}")?,
            (Some(line), _) => write!(f, ":{line}")?,
            (None, _) => {}
        }
        if self.side == Side::Base { write!(f, " (base)") } else { Ok(()) }
    }
}

// Ordered from the least to the most serious.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    Display,
    EnumString,
    VariantNames,
)]
#[serde(rename_all = "UPPERCASE")]
#[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
pub enum Severity {
    Info,
    Low,
    Medium,
    High,
    Critical,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CriterionClaim {
    pub id: String,
    pub verdict: Verdict,
    #[serde(default)]
    pub reason: String,
}

// Ordered so that the greatest of several verdicts wins.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    Display,
    EnumString,
    VariantNames,
)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE", ascii_case_insensitive)]
pub enum Verdict {
    Unknown,
    Met,
    NotMet,
}

/// A path, alone or with the reason.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Skip {
    Path(RepoPath),
    Explained { path: RepoPath, reason: String },
}

impl Skip {
    pub fn path(&self) -> &RepoPath {
        match self {
            Self::Path(path) | Self::Explained { path, .. } => path,
        }
    }
}

/// A claim that was checked against the frozen bytes, with what the check found there.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AcceptedClaim {
    #[serde(flatten)]
    pub claim: Claim,
    /// The line that the reviewer named, where the quote stood elsewhere.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub moved_from: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub excerpt: Option<Excerpt>,
    /// Covers the role, the path and the code at the location, but not the line's number.
    pub fingerprint: crate::Digest,
}

/// Frozen lines around a location, with secrets redacted.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Excerpt {
    /// Counts from 1.
    pub first_line: usize,
    pub lines: Vec<String>,
}

/// A finding as it stands now.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    pub role: Role,
    pub status: Status,
    #[serde(flatten)]
    pub accepted: AcceptedClaim,
    /// The channel by which it was submitted.
    pub channel: Channel,
    /// Its author, with channel `model`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    pub evidence: Vec<EvidenceId>,
    /// Oldest first. The last one decides.
    pub judgements: Vec<Judgement>,
    /// The review to which it was submitted, where it was carried over.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub carried_from: Option<ReviewId>,
}

impl Finding {
    pub fn claim(&self) -> &Claim {
        &self.accepted.claim
    }

    pub fn key(&self) -> FindingKey {
        FindingKey { role: self.role.clone(), finding_id: self.claim().finding_id.clone() }
    }

    /// `terminal`, or `model main`.
    pub fn author(&self) -> String {
        author(self.channel, &self.model)
    }

    pub fn fixed_in(&self) -> Option<&FixedIn> {
        self.judgements.last()?.fixed_in.as_ref()
    }

    pub fn is_open(&self) -> bool {
        matches!(self.status, Status::Unverified | Status::Supported | Status::Verified)
            && self.claim().severity > Severity::Info
    }

    pub fn summary(&self) -> FindingSummary {
        let Claim { severity, title, location, .. } = self.claim().clone();
        let carried_from = self.carried_from.clone();
        FindingSummary { key: self.key(), status: self.status, severity, title, location, carried_from }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FindingSummary {
    #[serde(flatten)]
    pub key: FindingKey,
    pub status: Status,
    pub severity: Severity,
    pub title: String,
    pub location: Location,
    /// The review to which it was submitted, where it was carried over.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub carried_from: Option<ReviewId>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FindingKey {
    pub finding_id: String,
    pub role: Role,
}

impl fmt::Display for FindingKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.role, self.finding_id)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "UPPERCASE")]
#[strum(serialize_all = "UPPERCASE")]
pub enum Status {
    Unverified,
    Supported,
    Verified,
    Refuted,
    Dismissed,
    Fixed,
}

/// An explicit decision on a finding, which no later run overrides.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Judgement {
    pub decision: Decision,
    pub reason: String,
    pub channel: Channel,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// With decision `FIX`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fixed_in: Option<FixedIn>,
    /// The review in which the same code was judged.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inherited_from: Option<ReviewId>,
    /// The trusted commit, where the decision is a line of its `.agent-review/dismissals.txt`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub committed_in: Option<crate::ObjectId>,
}

impl Judgement {
    /// `DISMISSED by terminal in review 1f…`.
    pub fn describe(&self) -> String {
        if let Some(commit) = &self.committed_in {
            return format!("{} by {} as of {}", Status::Dismissed, crate::DISMISSALS_FILE, commit.short());
        }
        let origin = self.inherited_from.as_ref().map(|review| format!(" in review {review}, and inherited"));
        let fix = self.fixed_in.as_ref().map(|fix| format!(" in review {}, confirmed", fix.review_id));
        let (status, author) = (Status::from(self.decision), author(self.channel, &self.model));
        format!("{status}{} by {author}{}", fix.unwrap_or_default(), origin.unwrap_or_default())
    }
}

fn author(channel: Channel, model: &Option<String>) -> String {
    model.as_ref().map_or(channel.to_string(), |model| format!("{channel} {model}"))
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Decision {
    Verify,
    Refute,
    Dismiss,
    /// Only through `fix.confirm`.
    Fix,
}

impl From<Decision> for Status {
    fn from(decision: Decision) -> Self {
        match decision {
            Decision::Verify => Self::Verified,
            Decision::Refute => Self::Refuted,
            Decision::Dismiss => Self::Dismissed,
            Decision::Fix => Self::Fixed,
        }
    }
}

/// What a mechanical check observed. It never becomes a finding by itself.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Diagnostic {
    pub rule_id: String,
    pub level: Level,
    pub path: RepoPath,
    /// In the candidate, from 1. Absent where it concerns the whole file.
    pub line: Option<usize>,
    pub message: String,
    /// The command that reported it. Absent for a built-in check.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub excerpt: Option<Excerpt>,
}

impl Diagnostic {
    /// `secret`, or `F401 from python.ruff`.
    pub fn origin(&self) -> String {
        self.command_id
            .as_ref()
            .map_or(self.rule_id.clone(), |command| format!("{} from {command}", self.rule_id))
    }

    pub fn location(&self) -> Location {
        Location { path: self.path.clone(), line: self.line, end_line: None, side: Side::Candidate }
    }
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema, Display,
)]
#[serde(rename_all = "UPPERCASE")]
#[strum(serialize_all = "UPPERCASE")]
pub enum Level {
    Note,
    Warning,
    Error,
}
