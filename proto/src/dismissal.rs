//! Dismissals that a team has committed.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Digest, ObjectId, RepoPath, Role};

pub const DISMISSALS_FILE: &str = ".agent-review/dismissals.txt";

/// What the trusted commit's file says.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Dismissals {
    pub commit: ObjectId,
    /// Sorted by `code`, each once.
    pub entries: Vec<Dismissal>,
    pub faults: Vec<DismissalFault>,
}

/// One line of the file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Dismissal {
    #[serde(flatten)]
    pub code: JudgedCode,
    pub reason: String,
}

/// The fingerprint covers the path and the role too. They must match as well, so that a line cannot seem
/// to be about something else than it is.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct JudgedCode {
    pub path: RepoPath,
    pub role: Role,
    pub fingerprint: Digest,
}

/// Why a line has no effect.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DismissalFault {
    /// From 1. Absent where none of the file is used.
    pub line: Option<usize>,
    pub cause: String,
}
