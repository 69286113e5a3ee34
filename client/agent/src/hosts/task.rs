//! A host fetches its task through a tool. It reads `@path` in a prompt as a file to attach, so reviewed text
//! must not stand there.

use std::collections::BTreeSet;

use proto::limits::PAGE_BYTES;
use proto::{Code, Problem};
use serde_json::{Value, json};

use super::SERVER;
use crate::conversation::{Conversation, Message, ToolSpec};

pub const TASK_TOOL: &str = "get_task";

/// The conversation so far, in pieces that no host cuts.
pub struct TaskPages {
    pages: Vec<String>,
    served: BTreeSet<usize>,
}

impl TaskPages {
    pub fn of(conversation: &Conversation) -> Self {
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

    pub fn spec() -> ToolSpec {
        let schema = json!({"type": "object", "properties": {"page": {"type": "integer", "description": "From 1."}}, "required": ["page"]});
        ToolSpec {
            name: TASK_TOOL.into(),
            description: "One page of your task.".into(),
            schema: schema.as_object().cloned().unwrap_or_default(),
        }
    }

    pub fn prompt(&self, system: &str) -> String {
        format!(
            "{system}\n\nUse only the tools of the MCP server `{SERVER}`. Your task is in its tool `{TASK_TOOL}`, on pages 1 to {}. \
             Fetch them all first; you may do so in one step.",
            self.pages.len()
        )
    }

    pub fn read(&mut self, arguments: &Value) -> proto::Result<Value> {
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
    pub fn unread(&self) -> Option<Problem> {
        let page = (1..=self.pages.len()).find(|page| !self.served.contains(page))?;
        Some(Problem::new(
            Code::NOT_PERMITTED,
            format!("you have not read page {page} of your task"),
            format!("call `{TASK_TOOL}` for every page first"),
        ))
    }
}
