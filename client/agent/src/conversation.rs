//! A conversation in no API's dialect.

use std::borrow::Cow;
use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub const DROPPED: &str = "[Dropped to make room. Call the tool again if you need this.]";
const INTERRUPTED: &str = "[Interrupted. It may have had some effect, so look before you repeat it.]";
const NOT_BEGUN: &str = "[Interrupted before it began.]";
const TOOL_NAME_CHARS: usize = 64;

#[derive(Clone)]
pub struct Conversation {
    /// Ours alone: it holds no reviewed text.
    pub system: String,
    pub tools: Vec<ToolSpec>,
    pub messages: Vec<Message>,
}

#[derive(Clone)]
pub struct ToolSpec {
    pub name: Cow<'static, str>,
    pub description: Cow<'static, str>,
    pub schema: Map<String, Value>,
}

/// The shell stores these, so their form is a promise.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Message {
    User(String),
    Assistant(Reply),
    /// One for each call of the reply before it.
    Results(Vec<ToolResult>),
}

#[derive(Default, Clone, Serialize, Deserialize)]
pub struct Reply {
    /// The endpoint's name.
    pub author: String,
    /// Without any reasoning.
    pub text: String,
    pub calls: Vec<ToolCall>,
    /// Reasoning in its API's own form, which its author wants back with the calls' results. Nobody else sees it.
    pub sealed: Vec<Value>,
}

#[derive(Default, Clone, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// As the model wrote them, which may not be JSON.
    pub arguments: String,
}

impl ToolCall {
    /// Nine letters and digits, which is all that Mistral takes.
    pub(crate) fn new_id() -> String {
        format!("{:.9}", uuid::Uuid::new_v4().simple().to_string())
    }

    pub fn parsed(&self) -> serde_json::Result<Map<String, Value>> {
        serde_json::from_str(if self.arguments.trim().is_empty() { "{}" } else { &self.arguments })
    }
}

#[derive(Clone, Serialize, Deserialize)]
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

    /// Without what a server would refuse: another model's reasoning and ids, and the spelling of a made-up tool.
    pub(crate) fn as_sent_to(&self, reader: &str) -> Self {
        let (mut sent, mut ids, mut renamed) = (self.clone(), Vec::new(), 0);
        for message in &mut sent.messages {
            match message {
                Message::User(_) => {}
                Message::Assistant(reply) => {
                    let is_own = reply.author == reader;
                    reply.sealed.retain(|_| is_own);
                    for call in &mut reply.calls {
                        let name = call.name.chars().map(|c| if is_plain(c) { c } else { '_' });
                        call.name = format!("{:_<1}", name.take(TOOL_NAME_CHARS).collect::<String>());
                        if !is_own {
                            renamed += 1;
                            call.id = format!("call{renamed:05}");
                        }
                    }
                    ids = reply.calls.iter().map(|call| call.id.clone()).collect();
                }
                Message::Results(results) => {
                    results.iter_mut().zip(ids.drain(..)).for_each(|(result, id)| result.id = id);
                }
            }
        }
        sent
    }

    /// Says whether there was any.
    pub(crate) fn drop_reasoning(&mut self) -> bool {
        let mut had_any = false;
        for message in &mut self.messages {
            if let Message::Assistant(reply) = message {
                had_any |= !std::mem::take(&mut reply.sealed).is_empty();
            }
        }
        had_any
    }

    /// Some servers give calls no id, or number those of each reply anew. Anthropic's refuses an id that stands twice.
    pub(crate) fn replace_unusable_ids(&self, reply: &mut Reply) {
        let earlier = self.messages.iter().flat_map(|message| match message {
            Message::Assistant(reply) => &reply.calls[..],
            _ => &[],
        });
        let mut taken: HashSet<String> = earlier.map(|call| call.id.clone()).collect();
        for call in &mut reply.calls {
            if call.id.is_empty() || !call.id.chars().all(is_plain) || !taken.insert(call.id.clone()) {
                call.id = ToolCall::new_id();
            }
        }
    }

    pub fn add_result(&mut self, result: ToolResult) {
        match self.messages.last_mut() {
            Some(Message::Results(results)) => results.push(result),
            _ => self.messages.push(Message::Results(vec![result])),
        }
    }

    /// Answers the calls that an interruption left open. No API takes a call without its result.
    pub fn close_calls(&mut self) {
        let open = match self.messages.as_slice() {
            [.., Message::Assistant(reply), Message::Results(results)] => reply.calls.get(results.len()..),
            [.., Message::Assistant(reply)] => Some(&reply.calls[..]),
            _ => None,
        };
        for (index, call) in open.unwrap_or_default().to_vec().into_iter().enumerate() {
            let text = if index == 0 { INTERRUPTED } else { NOT_BEGUN };
            self.add_result(ToolResult { id: call.id, text: text.into() });
        }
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

/// What every API takes in a tool's name, and in a call's id.
fn is_plain(character: char) -> bool {
    character.is_ascii_alphanumeric() || "_-".contains(character)
}

/// A guess that errs on the high side, for numbered code.
pub fn tokens(text: &str) -> u64 {
    text.len().div_ceil(3) as u64
}
