//! A conversation in no API's dialect.

use serde_json::{Map, Value};

const DROPPED: &str = "[Dropped to make room. Call the tool again if you need this.]";

pub struct Conversation {
    /// Ours alone: it holds no reviewed text.
    pub system: String,
    pub tools: Vec<ToolSpec>,
    pub messages: Vec<Message>,
}

#[derive(Clone)]
pub struct ToolSpec {
    pub name: &'static str,
    pub description: &'static str,
    pub schema: Map<String, Value>,
}

pub enum Message {
    User(String),
    Assistant(Reply),
    /// One for each call of the reply before it.
    Results(Vec<ToolResult>),
}

#[derive(Default, Clone)]
pub struct Reply {
    /// The endpoint's name.
    pub author: String,
    /// Without any reasoning.
    pub text: String,
    pub calls: Vec<ToolCall>,
    /// Signed reasoning, which its author wants back with the calls' results. Nobody else sees it.
    pub sealed: Vec<Value>,
}

#[derive(Default, Clone)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// As the model wrote them, which may not be JSON.
    pub arguments: String,
}

impl ToolCall {
    pub fn parsed(&self) -> serde_json::Result<Map<String, Value>> {
        serde_json::from_str(if self.arguments.trim().is_empty() { "{}" } else { &self.arguments })
    }
}

pub struct ToolResult {
    pub id: String,
    pub text: String,
}

impl Reply {
    /// All that it says, as text.
    pub fn transcript(&self) -> String {
        let calls = self.calls.iter().map(|call| format!("\n{}({})", call.name, call.arguments));
        format!("{}{}", self.text, calls.collect::<String>()).trim().into()
    }
}

impl Message {
    pub fn transcript(&self) -> String {
        match self {
            Self::User(text) => text.clone(),
            Self::Assistant(reply) => format!("You answered: {}", reply.transcript()),
            Self::Results(results) => {
                results.iter().map(|result| format!("Result: {}\n", result.text)).collect()
            }
        }
    }
}

impl Conversation {
    pub fn tokens(&self) -> u64 {
        let tools = self
            .tools
            .iter()
            .map(|tool| tokens(&format!("{}{}", tool.description, Value::from(tool.schema.clone()))));
        tokens(&self.system)
            + tools.chain(self.messages.iter().map(|message| tokens(&message.transcript()))).sum::<u64>()
    }

    /// Drops the oldest results until it has at most `limit` tokens. The task and the latest results stay.
    /// Says whether anything went.
    pub fn trim(&mut self, limit: u64) -> bool {
        let (mut size, mut has_dropped) = (self.tokens(), false);
        let earlier = self.messages.len().saturating_sub(1);
        for message in &mut self.messages[..earlier] {
            let Message::Results(results) = message else { continue };
            for result in results.iter_mut().filter(|result| result.text.len() > DROPPED.len()) {
                if size > limit {
                    size = size.saturating_sub(tokens(&result.text) - tokens(DROPPED));
                    (result.text, has_dropped) = (DROPPED.into(), true);
                }
            }
        }
        has_dropped
    }
}

/// A guess that errs on the high side, for numbered code.
pub fn tokens(text: &str) -> u64 {
    text.len().div_ceil(3) as u64
}
