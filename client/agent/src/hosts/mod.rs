//! A coding host as a model: run headless, in an empty folder, with our tools and no others.
//!
//! The task reaches it through a tool too. A host reads `@path` in a prompt as a file to attach, so reviewed
//! text must not stand there.

mod claude;
mod codex;
mod gemini;
mod opencode;
mod process;
pub mod relay;

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::pin::pin;

use proto::limits::PAGE_BYTES;
use proto::{Code, ModelHost, Problem, Usage};
use serde_json::{Value, json};
use tokio::process::Command;

use self::relay::Relay;
use crate::api::draft::Draft;
use crate::conversation::{Conversation, Message, Reply, ToolSpec};
use crate::endpoint::Endpoint;
use crate::fault::Fault;
use crate::fault::FaultKind::{Lasting, Passing};
use crate::session::{Progress, Session};
use crate::toolbox::{self, Stage, Toolbox};

/// Not that of `setup`'s servers, which the user's settings may also hold.
const SERVER: &str = "kernel";
const TASK_TOOL: &str = "get_task";

/// What a host's module needs in order to start it.
struct Launch<'a> {
    program: PathBuf,
    folder: &'a Path,
    model: Option<&'a str>,
    /// Our program, and its arguments as an MCP server.
    server: (String, [String; 3]),
}

impl Launch<'_> {
    fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.current_dir(self.folder).env("PWD", self.folder);
        // A Git hook's variables would lead it to the repository.
        for name in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "OLDPWD"] {
            command.env_remove(name);
        }
        command
    }

    fn model_flag(&self) -> impl Iterator<Item = String> {
        self.model.map(|model| format!("--model={model}")).into_iter()
    }

    fn servers(&self) -> Value {
        json!({SERVER: {"command": self.server.0, "args": self.server.1}})
    }
}

/// What a host printed.
#[derive(Default)]
struct Printed {
    text: String,
    error: Option<String>,
    usage: Usage,
}

pub async fn run(
    session: &Session,
    endpoint: &Endpoint,
    host: ModelHost,
    conversation: &Conversation,
    toolbox: &mut impl Toolbox,
    title: &str,
    usage: &mut Option<Usage>,
) -> Result<Reply, Fault> {
    let not_started = |error: io::Error| Lasting.because(format!("it could not be started: {error}"));
    let program =
        which::which(host.to_string()).map_err(|_| Lasting.because(format!("`{host}` is not on PATH")))?;
    let scratch = tempfile::Builder::new().prefix("agent-review-").tempdir().map_err(not_started)?;
    let folder = scratch.path().join("empty");
    std::fs::create_dir(&folder).map_err(not_started)?;
    let mut task = TaskPages::of(conversation);
    let tools = [TaskPages::spec()].into_iter().chain(conversation.tools.iter().cloned());
    let mut relay = Relay::listen(scratch.path(), tools.collect()).map_err(not_started)?;

    let own = std::env::current_exe().map_err(not_started)?.to_string_lossy().into_owned();
    let server = (own, ["mcp".into(), "--relay".into(), relay.address.clone()]);
    let launch = Launch { program, folder: &folder, model: endpoint.config.model.as_deref(), server };
    let (command, read): (_, fn(&str) -> Printed) = match host {
        ModelHost::Claude => (claude::command(&launch), claude::read),
        ModelHost::Codex => (codex::command(&launch, endpoint.connect_time() * 3).await, codex::read),
        ModelHost::Gemini => (gemini::command(&launch), gemini::read),
        ModelHost::Opencode | ModelHost::Kilo => (Ok(opencode::command(&launch, host)), opencode::read),
    };
    // These two lock their database while they start, and a second one then gives up.
    let mut starting = None;
    if matches!(host, ModelHost::Opencode | ModelHost::Kilo) {
        starting = Some(endpoint.starting.lock().await);
    }
    let mut running = pin!(process::output(command.map_err(not_started)?, task.prompt(&conversation.system)));
    let output = loop {
        tokio::select! {
            output = &mut running => break output.map_err(not_started)?,
            Some(call) = relay.calls.recv() => {
                drop(starting.take());
                session.tell(Progress::Called { title, tool: &call.tool });
                let arguments = session.arguments_without_keys(&call.arguments);
                let result = match task.unread() {
                    _ if call.tool == TASK_TOOL => task.read(&arguments),
                    Some(problem) => Err(problem),
                    None => crate::traces::call_tool(toolbox, endpoint, &call.tool, arguments).await,
                };
                let _ = call.reply.send((result.is_ok(), toolbox::shown(session, result)));
            }
            () = tokio::time::sleep(endpoint.silence_time()) => {
                return Err(Lasting.because(format!("it called no tool for {} s", endpoint.silence_time().as_secs())));
            }
        }
    };

    let Printed { text, error, usage: used } = read(&String::from_utf8_lossy(&output.stdout));
    *usage = Some(used);
    let stderr = String::from_utf8_lossy(&output.stderr);
    let last_words =
        || stderr.lines().rfind(|line| !line.trim().is_empty()).map_or(output.status.to_string(), Into::into);
    match error.or_else(|| (!output.status.success()).then(last_words)) {
        _ if toolbox.stage() != Stage::Unanswered => Ok(Reply { text, ..Reply::default() }),
        Some(error) if error.contains("database is locked") => {
            Err(Passing.because(format!("it failed: {error}")))
        }
        Some(error) => Err(Lasting.because(format!("it failed: {error}"))),
        None if task.unread().is_some() => {
            Err(Lasting.because(format!("it ended without reading its task: {text}")))
        }
        None => Draft { text, is_closed: true, ..Draft::default() }.finish(0),
    }
}

/// The conversation so far, in pieces that no host cuts.
struct TaskPages {
    pages: Vec<String>,
    served: BTreeSet<usize>,
}

impl TaskPages {
    fn of(conversation: &Conversation) -> Self {
        let whole = conversation.messages.iter().map(Message::transcript).collect::<Vec<_>>().join("\n\n");
        let (mut pages, mut rest) = (Vec::new(), whole.as_str());
        while !rest.is_empty() {
            let most = rest.floor_char_boundary(PAGE_BYTES);
            let end =
                if most == rest.len() { most } else { rest[..most].rfind('\n').map_or(most, |end| end + 1) };
            pages.push(rest[..end].into());
            rest = &rest[end..];
        }
        Self { pages, served: BTreeSet::new() }
    }

    fn spec() -> ToolSpec {
        let schema = json!({"type": "object", "properties": {"page": {"type": "integer", "description": "From 1."}}, "required": ["page"]});
        ToolSpec {
            name: TASK_TOOL.into(),
            description: "One page of your task.".into(),
            schema: schema.as_object().cloned().unwrap_or_default(),
        }
    }

    fn prompt(&self, system: &str) -> String {
        format!(
            "{system}\n\nUse only the tools of the MCP server `{SERVER}`. Your task is in its tool `{TASK_TOOL}`, on pages 1 to {}. \
             Fetch them all first; you may do so in one step.",
            self.pages.len()
        )
    }

    fn read(&mut self, arguments: &Value) -> proto::Result<Value> {
        let (number, pages) = (arguments["page"].as_u64().unwrap_or(1) as usize, self.pages.len());
        let page = number.checked_sub(1).and_then(|index| self.pages.get(index));
        let page = page.ok_or_else(|| {
            Problem::new(
                Code::INVALID_CURSOR,
                format!("there is no page {number}"),
                format!("ask for 1 to {pages}"),
            )
        })?;
        self.served.insert(number);
        Ok(format!("Page {number} of {pages}.\n{page}").into())
    }

    /// An answer from a model that has not seen the code would pass for a review.
    fn unread(&self) -> Option<Problem> {
        let page = (1..=self.pages.len()).find(|page| !self.served.contains(page))?;
        Some(Problem::new(
            Code::NOT_PERMITTED,
            format!("you have not read page {page} of your task"),
            format!("call `{TASK_TOOL}` for every page first"),
        ))
    }
}

/// The JSON documents that stand on lines of their own.
fn events(stdout: &str) -> impl Iterator<Item = Value> {
    stdout.lines().filter_map(|line| serde_json::from_str(line).ok())
}

/// The sum of the numbers at these JSON pointers.
fn total(value: &Value, pointers: &[&str]) -> u64 {
    pointers.iter().filter_map(|pointer| value.pointer(pointer)?.as_u64()).fold(0, u64::saturating_add)
}

fn millionths(cost: &Value) -> Option<u64> {
    cost.as_f64().filter(|cost| *cost > 0.0).map(|cost| (cost * 1e6).ceil() as u64)
}
