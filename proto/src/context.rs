//! What reviewers read: pages of context, numbered lines and search matches.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Digest, Provider, RepoPath, ReviewId, Role, Side};

/// One page of what a role is shown. It holds nothing of the author, and nothing of another role.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ContextPage {
    pub review_id: ReviewId,
    pub snapshot_hash: Digest,
    pub role: Role,
    pub provider: Provider,
    /// Counts from 1.
    pub page: usize,
    pub pages: usize,
    /// Absent on the last page.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_cursor: Option<String>,
    /// What remains, and what to do next.
    pub next: String,
    pub sections: Vec<Section>,
}

/// A section too long for its page goes on, under the same kind and path, on the next.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Section {
    pub kind: SectionKind,
    /// Of a `DIFF` or a `SUMMARY`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<RepoPath>,
    pub text: String,
}

/// In the order in which they come.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, strum::Display,
)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum SectionKind {
    /// The role's instructions. Every kind but this and `POLICY` is data.
    Brief,
    /// Rules from the trusted baseline.
    Policy,
    Requirement,
    Criteria,
    Files,
    /// In a re-review: what became of the role's earlier work.
    Earlier,
    Diagnostics,
    Commands,
    /// The changed symbols, riskiest first.
    Symbols,
    /// Changed code that takes input from outside, or is called by such code.
    EntryPoints,
    /// Calls that are dangerous with untrusted input.
    Sinks,
    Permissions,
    /// Packages that were added, removed or changed.
    Dependencies,
    /// The layer rules that bind changed files.
    Layers,
    /// New imports, and the cycles that they close.
    Imports,
    /// Public symbols that were added or removed, or whose signature changed.
    Surface,
    WeakenedTests,
    /// Changed symbols that no test reaches.
    Untested,
    Diff,
    /// Stands in for a file whose lines are not served.
    Summary,
    Callers,
    Callees,
    RelatedTests,
    /// What the budget left out, and what the provider could not see.
    Omitted,
    /// What the planned checks have shown so far. These pages come last.
    Checks,
}

/// Numbered lines of a frozen file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Lines {
    pub path: RepoPath,
    pub side: Side,
    pub total_lines: usize,
    pub text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_cursor: Option<String>,
}

/// A frozen file, whole and exact.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FileContent {
    pub path: RepoPath,
    pub side: Side,
    /// In bytes.
    pub size: usize,
    pub encoding: Encoding,
    pub content: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Encoding {
    Utf8,
    Base64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Matches {
    pub matches: Vec<Match>,
    /// Files passed over on this page for being binary, too large or a submodule.
    pub files_not_searched: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_cursor: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Match {
    pub path: RepoPath,
    /// Counts from 1.
    pub line: usize,
    pub text: String,
}
