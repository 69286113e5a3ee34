//! The bridge's messages. Extensions depend on their form, and `editors/vscode/src/protocol.ts` repeats it.

use std::fmt::Display;
use std::path::PathBuf;

use proto::limits::REQUEST_BYTES;
use proto::{Code, Problem, Result, ReviewId, Severity, Status, parse_arguments};
use serde::{Deserialize, Serialize};
use shell::{Approval, Consent, Event, Listing, Question, SlashCommand, TurnEnd};
use tokio::sync::mpsc::UnboundedSender;

/// Rises when a message changes its meaning, and not when one is added.
pub const PROTOCOL: u32 = 1;

/// From the extension.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Order {
    Open { resume: Option<String>, model: Option<String> },
    Prompt { text: String },
    Approve { id: u64, consent: Consent },
    Answer { id: u64, text: Option<String> },
    Cancel,
    List,
}

/// To the extension.
#[derive(Serialize)]
#[serde(tag = "type", rename_all = "SCREAMING_SNAKE_CASE", rename_all_fields = "camelCase")]
pub enum Notice {
    Hello {
        protocol: u32,
        version: &'static str,
        root: PathBuf,
    },
    Opened {
        conversation_id: String,
        model: String,
        planning: bool,
        commands: Vec<SlashCommand>,
        history: Vec<Event>,
    },
    Started {
        text: String,
    },
    Event {
        event: Event,
    },
    Approval {
        id: u64,
        approval: Approval,
    },
    Question {
        id: u64,
        question: Question,
    },
    /// That approval or question was answered, or withdrawn.
    Settled {
        id: u64,
    },
    Ended(TurnEnd),
    Conversations {
        conversations: Vec<Listing>,
    },
    Findings(Findings),
    Error {
        error: Problem,
    },
}

#[derive(Clone, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Findings {
    pub review_id: Option<ReviewId>,
    pub findings: Vec<PlacedFinding>,
    pub omitted: usize,
}

#[derive(Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PlacedFinding {
    /// `role/findingId`.
    pub id: String,
    pub severity: Severity,
    pub status: Status,
    pub title: String,
    pub description: String,
    /// Absolute.
    pub path: PathBuf,
    /// Where its code is now, counting from 1. Absent for a whole file, and for code that the change removed.
    pub line: Option<usize>,
    /// Itself included.
    pub end_line: Option<usize>,
    /// Its code has changed since it was reviewed.
    pub stale: bool,
}

/// What is sent to a socket that has closed is dropped.
pub struct Outbox(pub UnboundedSender<Notice>);

impl Outbox {
    pub fn send(&self, notice: Notice) {
        let _ = self.0.send(notice);
    }

    pub fn fail(&self, error: Problem) {
        self.send(Notice::Error { error });
    }
}

impl Order {
    pub fn parse(text: &str) -> Result<Self> {
        parse_arguments(&serde_json::from_str(text).map_err(unreadable)?)
    }
}

pub fn unreadable(cause: impl Display) -> Problem {
    let hint = format!("send one JSON object as text, of at most {} MiB", REQUEST_BYTES >> 20);
    Problem::new(Code::INVALID_ARGUMENT, format!("cannot read the message: {cause}"), hint)
}
