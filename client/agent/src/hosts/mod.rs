//! A coding host as a model: run headless, in an empty folder, with our tools and no others.

mod claude;
mod codex;
mod gemini;
mod opencode;
mod process;
pub mod relay;
mod task;

use std::io;
use std::path::{Path, PathBuf};
use std::pin::pin;

use proto::{ModelHost, Usage};
use serde_json::{Value, json};
use tokio::process::Command;

use self::relay::Relay;
use self::task::{TASK_TOOL, TaskPages};
use crate::api::draft::Draft;
use crate::conversation::{Conversation, Reply};
use crate::endpoint::Endpoint;
use crate::fault::Fault;
use crate::fault::FaultKind::{Lasting, Passing};
use crate::session::{Progress, Session};
use crate::toolbox::{self, Stage, Toolbox};

/// Not that of `setup`'s servers, which the user's settings may also hold.
const SERVER: &str = "kernel";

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
        for name in crate::git::LOCATING.into_iter().chain(["OLDPWD"]) {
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

    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    // Gemini's result goes to standard error when it is a failure.
    let has_failed = host == ModelHost::Gemini && stdout.trim().is_empty();
    let Printed { text, error, usage: used } = read(if has_failed { &stderr } else { &stdout });
    *usage = Some(used);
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

/// For the fuzzer: the answer and the error that each host's reader finds in some output.
#[cfg(feature = "fuzzing")]
pub fn read_as_each(stdout: &str) -> [(String, Option<String>); 4] {
    [claude::read, codex::read, gemini::read, opencode::read]
        .map(|read| read(stdout))
        .map(|said| (said.text, said.error))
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
