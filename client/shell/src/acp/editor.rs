//! A conversation's signals, as the updates of a session.

use std::collections::BTreeMap;
use std::path::Path;

use agent_client_protocol::v1::schema::{
    self as acp, ContentChunk, CurrentModeUpdate, Diff, MessageId, Plan, PlanEntry, PlanEntryPriority,
    PlanEntryStatus, SessionId, SessionNotification, SessionUpdate, ToolCallContent, ToolCallLocation,
    ToolCallStatus, ToolCallUpdate, ToolCallUpdateFields,
};
use proto::method::{DocumentFormat, Render};
use proto::{Delivery, GateResult, GateVerdict, Permission, Report, Todo, TodoStatus};
use rpc::Client;

use super::rewrite::Reply;
use super::{Connection, asking, markdown, session};
use crate::{Change, Event, Signal, ToolCall, ToolKind};

/// An update replaces a call's content, so a running command shows only this much of its end.
const OUTPUT_BYTES: usize = 8 * 1024;

pub struct Editor {
    connection: Connection,
    session: SessionId,
    client: Client,
    has_forms: bool,
    /// The agent's reply that is being streamed.
    reply: Option<Reply>,
    /// The message that more text would belong to.
    message: Option<MessageId>,
    /// Whether the last thing shown was a message, to which some editors would join the next.
    needs_gap: bool,
    /// The calls that have not ended, with their output.
    running: BTreeMap<String, String>,
}

impl Editor {
    pub fn new(connection: Connection, session: SessionId, client: Client, has_forms: bool) -> Self {
        Self {
            connection,
            session,
            client,
            has_forms,
            reply: None,
            message: None,
            needs_gap: false,
            running: BTreeMap::new(),
        }
    }

    pub async fn take(&mut self, signal: Signal) {
        let (connection, session) = (self.connection.clone(), self.session.clone());
        match signal {
            Signal::Event(event) => self.show(event).await,
            Signal::Approve(approval, consent) => {
                self.end_reply();
                let is_announced = self.running.contains_key(&approval.call.id);
                asking::approve(connection, session, approval, consent, is_announced);
            }
            Signal::Ask(question, answer) if self.has_forms => {
                asking::ask(&connection, session, question, answer)
            }
            // The agent goes without an answer, and the user can give one in the next prompt.
            Signal::Ask(question, _) => self.say(&markdown::quoted(&asking::wording(&question))),
        }
    }

    pub async fn show(&mut self, event: Event) {
        if !matches!(event, Event::Text { .. }) {
            self.end_reply();
        }
        match event {
            Event::Prompt { text } => {
                self.end_turn();
                self.update(SessionUpdate::UserMessageChunk(
                    ContentChunk::new(text.into()).message_id(new_id()),
                ));
            }
            Event::Text { text } => {
                let ready = self.reply.get_or_insert_default().push(&text);
                self.stream(&ready);
            }
            Event::Retracted => self.say(&markdown::quoted("That reply broke off, and is withdrawn.")),
            Event::ToolStarted { call } => {
                self.needs_gap = false;
                self.running.insert(call.id.clone(), String::new());
                self.update(SessionUpdate::ToolCall(tool_call(&call).status(ToolCallStatus::InProgress)));
            }
            Event::ToolOutput { id, text } => {
                let Some(output) = self.running.get_mut(&id) else { return };
                output.push_str(&text);
                output.drain(..output.ceil_char_boundary(output.len().saturating_sub(OUTPUT_BYTES)));
                let fields = ToolCallUpdateFields::new().content(content(output, Vec::new()));
                self.amend(id, fields);
            }
            Event::ToolEnded { id, failed, text, changes } => {
                self.running.remove(&id);
                let status = if failed { ToolCallStatus::Failed } else { ToolCallStatus::Completed };
                self.amend(id, ToolCallUpdateFields::new().status(status).content(content(&text, changes)));
            }
            Event::Todos { todos } => {
                self.update(SessionUpdate::Plan(Plan::new(todos.iter().filter_map(plan_entry).collect())));
            }
            Event::Mode { planning } => {
                self.update(SessionUpdate::CurrentModeUpdate(CurrentModeUpdate::new(session::mode(
                    planning,
                ))));
            }
            Event::Answer { text } => self.say(&Reply::whole(&text)),
            Event::Notice { text } => self.say(&markdown::quoted(&text)),
            Event::Progress { text } => {
                let line = format!("{}\n\n", markdown::escaped(&text));
                self.update(SessionUpdate::AgentThoughtChunk(ContentChunk::new(line.into())));
            }
            Event::Delivery { delivery } => {
                self.say(&format!("**{}**\n\n{}", headline(&delivery), markdown::fenced(&delivery.summary)));
            }
            Event::Report { report } => {
                let text = self.rendered(&report).await;
                self.say(&text);
            }
            Event::Open { path, line } => self.say(&link(&path, line)),
        }
    }

    pub fn end_turn(&mut self) {
        self.end_reply();
        self.needs_gap = false;
    }

    fn end_reply(&mut self) {
        if let Some(reply) = self.reply.take() {
            self.stream(&reply.finish());
        }
        self.message = None;
    }

    pub fn update(&self, update: SessionUpdate) {
        let _ = self.connection.send_notification(SessionNotification::new(self.session.clone(), update));
    }

    fn amend(&self, id: String, fields: ToolCallUpdateFields) {
        self.update(SessionUpdate::ToolCallUpdate(ToolCallUpdate::new(id, fields)));
    }

    fn stream(&mut self, text: &str) {
        if text.is_empty() {
            return;
        }
        let gap = if self.message.is_none() && self.needs_gap { "\n\n" } else { "" };
        let id = self.message.get_or_insert_with(new_id).clone();
        self.needs_gap = true;
        self.update(SessionUpdate::AgentMessageChunk(
            ContentChunk::new(format!("{gap}{text}").into()).message_id(id),
        ));
    }

    /// A whole message of its own.
    fn say(&mut self, text: &str) {
        self.end_reply();
        self.stream(text);
        self.message = None;
    }

    /// A replayed conversation may have outlived its review.
    async fn rendered(&self, report: &Report) -> String {
        let (review_id, as_of) = (Some(report.review_id.to_string()), Some(report.as_of));
        match self.client.call(Render { review_id, as_of, format: DocumentFormat::Markdown }).await {
            Ok(rendered) => rendered.text,
            Err(problem) => {
                markdown::quoted(&format!("{}\nNo full report: {}.", report.conclusion, problem.message))
            }
        }
    }
}

pub fn tool_call(call: &ToolCall) -> acp::ToolCall {
    let kind = match call.kind {
        ToolKind::Read => acp::ToolKind::Read,
        ToolKind::Search => acp::ToolKind::Search,
        ToolKind::Edit => acp::ToolKind::Edit,
        ToolKind::Execute => acp::ToolKind::Execute,
        ToolKind::Fetch => acp::ToolKind::Fetch,
        ToolKind::Think => acp::ToolKind::Think,
        ToolKind::Other => acp::ToolKind::Other,
    };
    let title = call.agent.as_ref().map_or(call.title.clone(), |agent| format!("{agent}: {}", call.title));
    acp::ToolCall::new(call.id.clone(), markdown::label(&title))
        .name(call.tool.clone())
        .kind(kind)
        .locations(call.paths.iter().map(ToolCallLocation::new).collect())
}

/// The protocol has no deletion, so a deleted file is shown as emptied, and named.
pub fn content(text: &str, changes: Vec<Change>) -> Vec<ToolCallContent> {
    let text = Some(text).filter(|text| !text.trim().is_empty()).map(|text| markdown::fenced(text).into());
    let deleted = changes.iter().filter(|change| change.new.is_none());
    let notes: Vec<ToolCallContent> = deleted
        .map(|change| markdown::escaped(&format!("Deletes {}", change.path.display())).into())
        .collect();
    let diff = |Change { path, old, new }| Diff::new(path, new.unwrap_or_default()).old_text(old).into();
    text.into_iter().chain(notes).chain(changes.into_iter().map(diff)).collect()
}

/// The gate also lets go of what it could not verify, and of a failure once its rounds are spent.
fn headline(delivery: &Delivery) -> &'static str {
    let is_open =
        |verdict: &GateVerdict| matches!(verdict.result, GateResult::Failed | GateResult::NotVerified);
    match delivery.decision {
        Permission::Block => "The gate blocked the delivery.",
        _ if delivery.verdicts.iter().any(is_open) => "The delivery did not pass, and the gate let it go.",
        _ => "The gate allowed the delivery.",
    }
}

fn plan_entry(todo: &Todo) -> Option<PlanEntry> {
    let status = match todo.status {
        TodoStatus::Pending => PlanEntryStatus::Pending,
        TodoStatus::InProgress => PlanEntryStatus::InProgress,
        TodoStatus::Completed => PlanEntryStatus::Completed,
        TodoStatus::Cancelled => return None,
    };
    Some(PlanEntry::new(markdown::label(&todo.text), PlanEntryPriority::Medium, status))
}

fn link(path: &Path, line: Option<u32>) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let label = markdown::escaped(&line.map_or(name.to_string(), |line| format!("{name}:{line}")));
    let Ok(mut url) = url::Url::from_file_path(path) else { return label };
    url.set_fragment(line.map(|line| format!("L{line}")).as_deref());
    format!("[{label}](<{url}>)")
}

fn new_id() -> MessageId {
    MessageId::new(uuid::Uuid::new_v4().to_string())
}
