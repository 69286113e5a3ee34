//! Parameters for reading the frozen files.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{RepoPath, Side};

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReadFile {
    pub review_id: Option<String>,
    pub path: RepoPath,
    #[serde(default)]
    pub side: Side,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReadLines {
    pub review_id: Option<String>,
    pub path: RepoPath,
    #[serde(default)]
    pub side: Side,
    /// The first line, counting from 1.
    pub line: Option<usize>,
    pub cursor: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Search {
    pub review_id: Option<String>,
    /// Text to find within a line.
    pub pattern: String,
    /// Read the pattern as a regular expression.
    #[serde(default)]
    pub regex: bool,
    #[serde(default)]
    pub ignore_case: bool,
    /// Only this file or folder.
    pub path: Option<RepoPath>,
    #[serde(default)]
    pub side: Side,
    pub cursor: Option<String>,
}
