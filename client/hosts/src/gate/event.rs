//! What a host writes to the hook.

use std::path::PathBuf;

use proto::{Code, Problem, Result, ToolUse};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::Dialect;
use super::tools::{self, Call};
use crate::Host;
use crate::texts::VERIFIER;

pub struct Event {
    /// As the host calls it.
    pub(super) name: String,
    /// A sub-agent's is its parent's.
    pub conversation: String,
    /// Absent if the host names none, and starts the hook there instead.
    pub folder: Option<PathBuf>,
    pub moment: Moment,
}

pub enum Moment {
    Start {
        /// After compaction, or on resuming.
        has_history: bool,
    },
    /// Empty if the host speaks, and not the user.
    Prompt(String),
    BeforeTool(ToolUse),
    AfterTool(ToolUse),
    /// The verifier reaches for a tool that is not for reading.
    Trespass,
    Stop,
}

/// The fields of all dialects. A tool's input and result may be huge or deep, and are parsed only on need.
#[derive(Deserialize)]
struct Input {
    #[serde(alias = "hookEventName")]
    hook_event_name: String,
    #[serde(alias = "sessionId")]
    session_id: Option<String>,
    cwd: Option<String>,
    source: Option<String>,
    prompt: Option<String>,
    tool_name: Option<String>,
    tool_input: Option<Box<RawValue>>,
    tool_response: Option<Box<RawValue>>,
    /// Only within a sub-agent.
    agent_id: Option<IgnoredAny>,
    agent_type: Option<String>,
    background_tasks: Option<Vec<Value>>,
    permission_mode: Option<IgnoredAny>,
    timestamp: Option<IgnoredAny>,

    // Cursor's own.
    cursor_version: Option<IgnoredAny>,
    conversation_id: Option<String>,
    workspace_roots: Option<Vec<String>>,
    command: Option<String>,
    status: Option<String>,
    failure_type: Option<String>,
}

impl Event {
    /// Absent if it is none of the gate's business.
    pub fn read(host: &Host, bytes: &[u8]) -> Result<Option<Self>> {
        let text = without_surrogates(&proto::saved::lossy_text(bytes));
        let input: Input = serde_json::from_str(&text).map_err(unreadable)?;
        if host.dialect == Dialect::Claude && input.is_from_an_editor() {
            return Ok(None);
        }
        let Some(moment) = input.moment(host.dialect).map_err(unreadable)? else { return Ok(None) };
        let session =
            input.conversation_id.or(input.session_id).ok_or_else(|| unreadable("it names no session"))?;
        let mut folders = input.cwd.into_iter().chain(input.workspace_roots.into_iter().flatten());
        Ok(Some(Self {
            name: input.hook_event_name,
            conversation: format!("{}:{session}", host.name),
            folder: folders.find(|folder| !folder.is_empty()).map(|folder| native(&folder).into()),
            moment,
        }))
    }
}

impl Input {
    /// Cursor and VS Code run Claude Code's hooks beside their own, and a stop must count once.
    fn is_from_an_editor(&self) -> bool {
        self.cursor_version.is_some() || (self.timestamp.is_some() && self.permission_mode.is_none())
    }

    fn moment(&self, dialect: Dialect) -> serde_json::Result<Option<Moment>> {
        let call = Call {
            name: self.tool_name.as_deref().unwrap_or_default(),
            input: self.tool_input.as_deref(),
            response: self.tool_response.as_deref(),
            by_sub_agent: self.agent_id.is_some(),
        };
        // Elsewhere the host itself keeps the verifier to its list of tools.
        let is_confined = matches!(dialect, Dialect::Codex | Dialect::Plugin { .. })
            && self.agent_type.as_deref() == Some(VERIFIER);
        Ok(Some(match self.hook_event_name.to_lowercase().as_str() {
            "pretooluse" if is_confined && !call.only_reads() => Moment::Trespass,
            // Cursor can ask the user only at the later of its two hooks before a command.
            "pretooluse" if dialect == Dialect::Cursor && call.name == "Shell" => return Ok(None),
            "beforeshellexecution" => Moment::BeforeTool(tools::shell(&json!({"command": self.command}))),
            "pretooluse" | "beforetool" => Moment::BeforeTool(call.tool_use()?),
            _ if self.failure_type.as_deref() == Some("permission_denied") => return Ok(None),
            name @ ("posttooluse" | "aftertool" | "posttoolusefailure") => match call.tool_use()? {
                // A command that fails has still run. An edit that fails is no work, and such a list no claim.
                ToolUse::Edit { .. } | ToolUse::Todos { .. }
                    if name.ends_with("failure") || call.failed() =>
                {
                    return Ok(None);
                }
                tool => Moment::AfterTool(tool),
            },
            _ if call.by_sub_agent => return Ok(None),
            "sessionstart" => {
                Moment::Start { has_history: matches!(self.source.as_deref(), Some("compact" | "resume")) }
            }
            // Claude Code hands in another agent's message, or a notice of its own, as a prompt.
            "userpromptsubmit" if matches!(self.source.as_deref(), Some("system" | "poll_event")) => {
                Moment::Prompt(String::new())
            }
            "userpromptsubmit" | "beforeagent" | "beforesubmitprompt" => {
                Moment::Prompt(users_words(self.prompt.as_deref().unwrap_or_default()).into())
            }
            "stop" | "afteragent" if self.is_finishing() => Moment::Stop,
            _ => return Ok(None),
        }))
    }

    /// Not broken off by the user, and not pausing for sub-agents that will wake it again.
    fn is_finishing(&self) -> bool {
        self.status.as_deref().is_none_or(|status| status == "completed")
            && !self
                .background_tasks
                .iter()
                .flatten()
                .any(|task| task["type"] == "subagent" || task["type"] == "workflow")
    }
}

/// Cursor gives a folder of Windows as a URL's path: `/c:/work`.
fn native(folder: &str) -> &str {
    match folder.as_bytes() {
        [b'/', drive, b':', ..] if drive.is_ascii_alphabetic() => &folder[1..],
        _ => folder,
    }
}

/// Gemini puts the brief before a prompt, and Claude Code hands in a sub-agent's result as one.
fn users_words(prompt: &str) -> &str {
    let context = prompt.strip_prefix("<hook_context>").and_then(|rest| rest.split_once("</hook_context>"));
    let words = context.map_or(prompt, |(_, words)| words).trim_start();
    if words.starts_with("<task-notification>") { "" } else { words }
}

/// JavaScript writes half of a cut emoji as a lone `\ud83d`, which the parser refuses. A run of escapes that
/// holds one becomes the replacement character.
fn without_surrogates(json: &str) -> String {
    let has_lone_half = |piece: &str| serde_json::from_str::<String>(&format!("\"{piece}\"")).is_err();
    let mut mended = String::with_capacity(json.len());
    let mut rest = json;
    while let Some(at) = rest.find('\\') {
        let escapes = rest.as_bytes()[at..].chunks_exact(6).take_while(|escape| escape.starts_with(b"\\u"));
        let length = (escapes.count() * 6).max(2);
        let Some(piece) = rest.get(at..at + length) else { break };
        mended.push_str(&rest[..at]);
        mended.push_str(if length > 2 && has_lone_half(piece) { "\u{FFFD}" } else { piece });
        rest = &rest[at + length..];
    }
    mended + rest
}

fn unreadable(cause: impl std::fmt::Display) -> Problem {
    let message = format!("the hook's input is not an event of this host: {cause}");
    Problem::new(Code::INVALID_ARGUMENT, message, "run `agent-review setup --gate` again")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cursors_folder_on_windows_begins_with_its_drive() {
        let input =
            json!({"hook_event_name": "stop", "conversation_id": "a", "workspace_roots": ["/c:/work"]});
        let event = Event::read(Host::named("cursor").unwrap(), input.to_string().as_bytes());
        assert_eq!(event.unwrap().unwrap().folder, Some("c:/work".into()));
    }
}
