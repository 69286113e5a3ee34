//! All that a conversation tells or asks its user, for a terminal, an editor and a script alike.
//!
//! Events are stored, printed by `-p --json` and sent over the bridge, so their form is a promise. Their text
//! comes from models, files and commands: a front end has to keep it inert.

use std::path::PathBuf;

use proto::{Delivery, Report, Todo};
use serde::{Deserialize, Serialize};
use tokio::sync::{mpsc, oneshot};

pub type Signals = mpsc::UnboundedSender<Signal>;

/// A front end that cannot ask drops the sender, which is a refusal. One whose sender has closed withdraws its question.
pub enum Signal {
    Event(Event),
    Approve(Approval, oneshot::Sender<Consent>),
    Ask(Question, oneshot::Sender<String>),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "SCREAMING_SNAKE_CASE", rename_all_fields = "camelCase")]
pub enum Event {
    /// What the user said. Only a replay has it.
    Prompt {
        text: String,
    },
    /// More of the agent's reply, in Markdown. It ends at the next event of another type, or with the turn.
    Text {
        text: String,
    },
    /// The reply so far broke off, and another will follow.
    Retracted,
    ToolStarted {
        call: ToolCall,
    },
    /// More of a running command's output.
    ToolOutput {
        id: String,
        text: String,
    },
    ToolEnded {
        id: String,
        failed: bool,
        /// What the model is told, shortened.
        text: String,
        /// What it wrote.
        changes: Vec<Change>,
    },
    Todos {
        todos: Vec<Todo>,
    },
    /// `/plan` began or ended.
    Mode {
        planning: bool,
    },
    /// The shell's own answer to a command, in Markdown.
    Answer {
        text: String,
    },
    /// One thing that the user should know.
    Notice {
        text: String,
    },
    /// What is being waited for. The next event replaces it, and it is not stored.
    Progress {
        text: String,
    },
    /// The gate's verdict on an attempt to finish.
    Delivery {
        delivery: Delivery,
    },
    Report {
        report: Box<Report>,
    },
    /// The agent wants the user to look at a file.
    Open {
        path: PathBuf,
        line: Option<u32>,
    },
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolCall {
    /// Unique in the conversation.
    pub id: String,
    /// The sub-agent that made it, if one did.
    pub agent: Option<String>,
    pub tool: String,
    pub kind: ToolKind,
    /// As in `Edit src/cart.py`.
    pub title: String,
    /// The absolute paths that it reads or writes.
    pub paths: Vec<PathBuf>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum ToolKind {
    Read,
    Search,
    Edit,
    Execute,
    Fetch,
    /// It acts on the conversation alone, as to-dos and questions do.
    Think,
    /// An outside tool, which may do anything.
    Other,
}

impl ToolKind {
    /// Whether it may be used in a plan, or by a sub-agent that does not write.
    pub fn is_read_only(self) -> bool {
        matches!(self, Self::Read | Self::Search | Self::Fetch | Self::Think)
    }
}

/// One file's text. It is new without `old`, and deleted without `new`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Change {
    /// Absolute.
    pub path: PathBuf,
    pub old: Option<String>,
    pub new: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Approval {
    pub call: ToolCall,
    /// To be shown whole, as plain text: the command, the arguments or the plan.
    pub detail: String,
    pub changes: Vec<Change>,
    /// Why the guard or a hook wants it asked.
    pub reasons: Vec<String>,
    /// What `ALWAYS` and `NEVER` would cover, as in `edit` or `run:cargo test`. Without one, they are not offered.
    pub grant: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Consent {
    Once,
    /// For this conversation.
    Always,
    No,
    /// For this conversation.
    Never,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Question {
    pub text: String,
    /// Suggestions. Any text is an answer.
    pub options: Vec<String>,
}

/// How a turn ended.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TurnEnd {
    pub reason: EndReason,
    /// The agent's last reply.
    pub text: String,
    /// Why it `FAILED`.
    pub cause: Option<String>,
    /// The gate's last verdict, if there was work to check.
    pub delivery: Option<Delivery>,
    pub usage: proto::Usage,
    /// It `FAILED` at the model's limit for a request or for a reply.
    #[serde(skip)]
    pub ran_out_of_tokens: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum EndReason {
    #[default]
    Done,
    Cancelled,
    /// No model answered, or a limit was reached.
    Failed,
}
