//! Parameters and replies of the delivery gate, the guard and the memory.
//!
//! A `conversation` is any text that is the same for all of one conversation, such as a host's session id.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Delivery, Memory, MemoryKind, RepoPath, ReviewId, ToolUse, WaiverKind};

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Guard {
    pub tool: ToolUse,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct BeginTask {
    pub conversation: String,
    /// What the user asked for.
    #[serde(default)]
    pub goal: String,
    #[serde(default)]
    pub criteria: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct BeforeTool {
    pub conversation: String,
    pub tool: ToolUse,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct AfterTool {
    pub conversation: String,
    pub tool: ToolUse,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Told {
    /// For the agent. Empty if there is nothing to say.
    pub text: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct AdvanceGate {
    /// Without one, the working tree is held against HEAD, and no round is counted.
    pub conversation: Option<String>,
    /// From the last step. Without one, a new attempt begins.
    pub review_id: Option<ReviewId>,
    /// The caller waits no longer, and needs a `DONE`.
    pub out_of_time: bool,
    /// When the host asked, in milliseconds since 1970. Hooks that ask together count as one round.
    pub asked_at_ms: Option<i64>,
}

/// What the caller has to do before it calls again.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "next", rename_all = "SCREAMING_SNAKE_CASE", rename_all_fields = "camelCase")]
pub enum GateStep {
    /// Call `evidence.check`. A hook gives up `waitSeconds` after it began.
    Checks {
        review_id: ReviewId,
        wait_seconds: u32,
    },
    /// Start the models on this review, and finalize it when they are done.
    Panel {
        review_id: ReviewId,
        wait_seconds: u32,
    },
    Wait {
        review_id: ReviewId,
        wait_seconds: u32,
    },
    Done {
        delivery: Delivery,
    },
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Waive {
    pub kind: WaiverKind,
    pub reason: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct GetBrief {
    /// Add the anchor of this conversation's task, as is needed after compaction.
    pub conversation: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Brief {
    /// At most 2 KB. Empty if there is nothing to say.
    pub text: String,
    /// How many are open, whether or not the text has room for them.
    pub open_questions: usize,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ListMemory {
    /// Closed entries too.
    pub all: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Memories {
    /// Oldest first.
    pub entries: Vec<Memory>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct AddMemory {
    #[serde(default)]
    pub kind: MemoryKind,
    pub text: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct CloseMemory {
    pub id: String,
    pub reason: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Evolve {}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Evolution {
    /// How many of the repository's reviews with findings were read.
    pub reviews: usize,
    pub waivers: usize,
    pub proposals: Vec<Amendment>,
    /// All of them, against the files on disk, as `git apply` takes it. Empty if there are none.
    pub patch: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Amendment {
    /// The file that it edits. Absent for advice that no patch can carry.
    pub path: Option<RepoPath>,
    pub title: String,
    /// What in the ledger speaks for it.
    pub grounds: Vec<String>,
}
