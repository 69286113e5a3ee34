//! What models did for a review, and what it cost. Their reasoning is never part of it.

use std::fmt;
use std::ops::AddAssign;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::Display;

use crate::{Digest, FindingKey, RepoPath, ReviewId};

/// A command's plan for its models.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Commission {
    pub estimate: Usage,
    pub budget: Allowance,
}

/// A budget, with its defaults filled in.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Allowance {
    pub tokens: u64,
    pub cost_millionths: Option<u64>,
    pub seconds: u32,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Usage {
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// Of the price's currency. Absent where no model had a price.
    pub cost_millionths: Option<u64>,
    /// Some of the tokens were counted from the text, since no server named them.
    pub estimated: bool,
}

impl Usage {
    pub fn tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        self.input_tokens = self.input_tokens.saturating_add(more.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(more.output_tokens);
        self.cost_millionths =
            self.cost_millionths.into_iter().chain(more.cost_millionths).reduce(u64::saturating_add);
        self.estimated = self.estimated || more.estimated;
    }
}

impl std::iter::Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        let mut total = Self::default();
        all.for_each(|usage| total += usage);
        total
    }
}

impl fmt::Display for Usage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        amount(f, if self.estimated { "about " } else { "" }, self.tokens(), self.cost_millionths)
    }
}

impl fmt::Display for Allowance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        amount(f, "", self.tokens, self.cost_millionths)?;
        write!(f, ", {} s", self.seconds)
    }
}

fn amount(f: &mut fmt::Formatter<'_>, lead: &str, tokens: u64, cost_millionths: Option<u64>) -> fmt::Result {
    write!(f, "{lead}{} tokens", crate::text::grouped(tokens))?;
    let digits = |cost| if cost < 100_000 { 4 } else { 2 };
    cost_millionths.map_or(Ok(()), |cost| write!(f, ", cost {:.*}", digits(cost), cost as f64 / 1e6))
}

/// One conversation.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Work {
    pub seat: Seat,
    /// A role, or a finding as `role/id`.
    pub subject: String,
    /// Those that answered or, with none, the one that was asked.
    pub models: Vec<Speaker>,
    pub result: WorkResult,
    /// Why it is not `DONE`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// The last reply, where that could not be used.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reply: Option<String>,
    pub usage: Usage,
    pub duration_ms: u64,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub switches: Vec<Switch>,
}

impl Work {
    /// `security reviewer`, `verifier of test/slow`.
    pub fn title(&self) -> String {
        self.seat.title(&self.subject)
    }

    pub fn model_names(&self) -> String {
        crate::text::some_of(self.models.iter().map(|speaker| &speaker.name))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Seat {
    Reviewer,
    Verifier,
    Judge,
    Fixer,
    /// The verifier of a fix.
    Confirmer,
    Adviser,
    /// An agent of the shell, whose work no review records.
    Agent,
}

impl Seat {
    pub fn title(self, subject: &str) -> String {
        match self {
            _ if subject.is_empty() => self.to_string(),
            Self::Reviewer | Self::Adviser => format!("{subject} {self}"),
            Self::Confirmer => format!("verifier of the fix for {subject}"),
            _ => format!("{self} of {subject}"),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Speaker {
    /// In the user's configuration.
    pub name: String,
    /// As its server knows it. Two names may stand for one model.
    pub model: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum WorkResult {
    Done,
    Failed,
    OverBudget,
    Cancelled,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Switch {
    pub from: String,
    pub to: String,
    pub cause: String,
}

/// The models' part of a report.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ModelReport {
    /// The latest, where a review was resumed. Absent if models only worked on a fix.
    #[serde(flatten)]
    pub commission: Option<Commission>,
    /// Of all the work together.
    pub usage: Usage,
    pub work: Vec<Work>,
}

impl ModelReport {
    pub fn describe(&self) -> String {
        let plan = self.commission.as_ref().map(|Commission { estimate, budget }| {
            format!(" The estimate was {estimate}, and the budget {budget}.")
        });
        format!("Used {}.{}", self.usage, plan.unwrap_or_default())
    }
}

/// The verdict of a panel's judge.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Ruling {
    pub verdict: PanelVerdict,
    pub reason: String,
    /// Empty exactly for a `PASS`.
    #[serde(default)]
    pub must_fix: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "UPPERCASE")]
#[strum(serialize_all = "UPPERCASE")]
pub enum PanelVerdict {
    #[serde(alias = "pass")]
    Pass,
    #[serde(alias = "fail")]
    Fail,
}

/// What makes a review that of a proposed fix.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FixOf {
    pub review_id: ReviewId,
    pub finding: FindingKey,
    /// The files that differ from that review's candidate.
    pub paths: Vec<RepoPath>,
    /// How the edits make tests or checks easier to pass.
    pub weakenings: Vec<String>,
}

/// The snapshot in which a finding is fixed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FixedIn {
    pub review_id: ReviewId,
    pub content_id: Digest,
}
