//! The tools of a job. They are all that its model can do.

mod form;
mod kernel;
mod prose;

use proto::text::shorten;
use proto::{Code, Failure, Problem, Result};
use serde_json::{Value, json};

pub use self::form::{Answer, Form};
pub use self::kernel::{Reach, spec_of};
pub use self::prose::only_object;
use crate::conversation::{Conversation, Reply, ToolSpec};
use crate::endpoint::Endpoint;
use crate::session::Session;

// Conversations run on one thread, so no future here has to be `Send`.
#[allow(async_fn_in_trait)]
pub trait Toolbox {
    /// The most replies that the job gets.
    const TURNS: usize = proto::limits::TURNS;

    fn tools(&self) -> Vec<ToolSpec>;

    /// Absent where the answer is prose.
    fn ending(&self) -> Option<Ending>;

    fn stage(&self) -> Stage;

    async fn call(&mut self, caller: &Endpoint, tool: &str, arguments: Value) -> Result<Value>;

    /// Before each request. It may shorten the conversation, or add to it.
    async fn prepare(&mut self, _conversation: &mut Conversation) {}

    /// Shown the conversation after each reply, and after each result.
    fn keep(&mut self, _conversation: &Conversation) {}

    /// Shown each reply before any of its calls. It may refuse them all.
    fn hear(&mut self, _reply: &Reply) -> Result<()> {
        Ok(())
    }

    /// Shown what the model wrote that could not be read.
    fn notice_unreadable(&mut self, _text: &str) {}

    /// Whether the job could be done in smaller parts.
    fn can_be_split(&self) -> bool {
        false
    }
}

/// The tool that takes the job's answer.
#[derive(Clone, Copy)]
pub struct Ending {
    pub tool: &'static str,
    /// An argument by which its JSON is known, where a model writes that as text.
    pub key: &'static str,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    Unanswered,
    /// The model may go on, and need not.
    Answered,
    Closed,
}

/// For a job with no tools.
impl Toolbox for () {
    fn tools(&self) -> Vec<ToolSpec> {
        Vec::new()
    }

    fn ending(&self) -> Option<Ending> {
        None
    }

    fn stage(&self) -> Stage {
        Stage::Unanswered
    }

    async fn call(&mut self, _: &Endpoint, tool: &str, _: Value) -> Result<Value> {
        Err(unknown_tool(tool))
    }
}

pub fn unknown_tool(name: &str) -> Problem {
    Problem::new(
        Code::INVALID_ARGUMENT,
        format!("there is no tool `{}`", shorten(name, 60)),
        "use one of those that you were given",
    )
}

/// What the model is shown.
pub fn shown(session: &Session, result: Result<Value>) -> String {
    match result.unwrap_or_else(|error| json!(Failure { error })) {
        Value::String(text) => session.redacted(&text),
        value => session.redacted(&mcp::abridge(value).to_string()),
    }
}
