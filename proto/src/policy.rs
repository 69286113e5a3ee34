//! The written rules and the extra roles that a repository gives its reviewers.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Digest, RepoPath, Role};

/// All of it comes from the trusted commit.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Policies {
    /// Each file that was consulted, used or not, with the digest of its text.
    pub sources: BTreeMap<RepoPath, Digest>,
    pub rules: Vec<Policy>,
    /// The extra roles that take part in this review.
    pub roles: Vec<ExtraRole>,
    pub faults: Vec<PolicyFault>,
}

impl Policies {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// A file of `.agent-review/policies/`, an `AGENTS.md` or a `CLAUDE.md`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Policy {
    pub source: RepoPath,
    /// Patterns of the files that it binds; any file if empty.
    pub paths: Vec<String>,
    /// The folders whose files it binds; any folder if empty.
    pub folders: Vec<RepoPath>,
    /// The roles that are shown it; all if empty.
    pub roles: Vec<Role>,
    /// Markdown, without front matter.
    pub text: String,
}

/// A file of `.agent-review/roles/`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ExtraRole {
    pub name: Role,
    /// Patterns of the files that call for it, and that it is shown first; any file if empty.
    pub paths: Vec<String>,
    /// The built-in role whose surrounding code it gets.
    pub like: Role,
    /// What it is asked to decide.
    pub charge: String,
}

/// Why a file, or a part of one, has no effect.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PolicyFault {
    pub source: RepoPath,
    pub cause: String,
}
