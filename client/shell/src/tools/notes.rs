//! `todos`, `memory` and `ask_user`: tools that touch no file.

use async_trait::async_trait;
use proto::limits::MEMORY_CHARS;
use proto::method::{AddMemory, CloseMemory, ListMemory};
use proto::text::shorten;
use proto::{Code, Memory, MemoryKind, Problem, Result, Todo, TodoStatus, ToolUse};
use schemars::JsonSchema;
use serde::Deserialize;

use super::CHANGES_NOTHING;
use super::page::Window;
use crate::bench::Bench;
use crate::signal::{Event, Question};
use crate::tool::{Call, Done, Request};

const TODOS: usize = 50;
const TODO_CHARS: usize = 200;
const QUESTION_CHARS: usize = 2_000;
const OPTIONS: usize = 9;
const OPTION_CHARS: usize = 200;
const MEMORY_LINES: usize = 200;

#[derive(Deserialize, JsonSchema)]
pub struct Todos {
    /// The whole list, which replaces the last one. Keep an item's text, since it is known by that.
    todos: Vec<Item>,
}

#[derive(Deserialize, JsonSchema)]
struct Item {
    text: String,
    status: Status,
}

// In the spelling that models know from other agents.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Status {
    #[serde(alias = "PENDING")]
    Pending,
    #[serde(alias = "IN_PROGRESS")]
    InProgress,
    #[serde(alias = "COMPLETED")]
    Completed,
    #[serde(alias = "CANCELLED")]
    Cancelled,
}

impl Todos {
    fn list(&self) -> Result<Vec<Todo>> {
        if self.todos.len() > TODOS {
            return Err(invalid(format!("a list has at most {TODOS} to-dos"), "drop those that are done"));
        }
        let todo = |item: &Item| {
            let status = match item.status {
                Status::Pending => TodoStatus::Pending,
                Status::InProgress => TodoStatus::InProgress,
                Status::Completed => TodoStatus::Completed,
                Status::Cancelled => TodoStatus::Cancelled,
            };
            Ok(Todo { id: None, text: sized(&item.text, "a to-do's `text`", TODO_CHARS)?, status })
        };
        self.todos.iter().map(todo).collect()
    }
}

#[async_trait(?Send)]
impl Call for Todos {
    fn title(&self) -> String {
        "Update the to-dos".into()
    }

    /// The gate holds the conversation to one list, which is the coordinator's.
    fn usage(&self, bench: &Bench) -> ToolUse {
        let todos = self.list().ok().filter(|_| bench.agent.is_none());
        todos.map_or(CHANGES_NOTHING, |todos| ToolUse::Todos { todos, partial: false })
    }

    async fn run(self: Box<Self>, bench: &Bench, _id: &str) -> Result<Done> {
        let todos = self.list()?;
        let open =
            todos.iter().filter(|todo| matches!(todo.status, TodoStatus::Pending | TodoStatus::InProgress));
        let text = format!("Noted: {} of {} open.", open.count(), todos.len());
        bench.notes.borrow_mut().todos.clone_from(&todos);
        if bench.agent.is_none() {
            bench.user.show(Event::Todos { todos });
        }
        Ok(text.into())
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Remember {
    action: Action,
    /// For `add`: a sentence or two. For `close`: the reason.
    text: Option<String>,
    /// For `add`: it is a rule to keep, rather than an open question.
    principle: Option<bool>,
    /// For `close`: as in `M3`.
    id: Option<String>,
    /// For `list`: its first line, from 1.
    offset: Option<usize>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Action {
    List,
    Add,
    Close,
}

impl Remember {
    fn text(&self) -> Result<String> {
        sized(self.text.as_deref().unwrap_or_default(), "`text`", MEMORY_CHARS)
    }

    fn kind(&self) -> MemoryKind {
        if self.principle == Some(true) { MemoryKind::Principle } else { MemoryKind::Question }
    }

    async fn open_entry(&self, bench: &Bench) -> Result<Memory> {
        let id = self.id.as_deref().unwrap_or_default().trim();
        let entries = bench.client().call(ListMemory { all: false }).await?.entries;
        entries.into_iter().find(|entry| entry.id.eq_ignore_ascii_case(id)).ok_or_else(|| {
            let message = format!("the memory has no open entry whose `id` is `{}`", shorten(id, 40));
            Problem::new(Code::UNKNOWN_MEMORY, message, "the action `list` gives the ids")
        })
    }
}

#[async_trait(?Send)]
impl Call for Remember {
    fn title(&self) -> String {
        match self.action {
            Action::List => "List the memory".into(),
            Action::Add => format!("Remember a {}", self.kind()),
            Action::Close => "Close an entry of the memory".into(),
        }
    }

    fn usage(&self, _bench: &Bench) -> ToolUse {
        CHANGES_NOTHING
    }

    /// Every later conversation is told what the memory holds.
    async fn request(&mut self, bench: &Bench) -> Result<Option<Request>> {
        let detail = match self.action {
            Action::List => return Ok(None),
            Action::Add => self.text()?,
            Action::Close => {
                format!("{}\nReason: {}", describe(&self.open_entry(bench).await?), self.text()?)
            }
        };
        Ok(Some(Request { grant: Some("tool:memory".into()), detail, ..Request::default() }))
    }

    async fn run(self: Box<Self>, bench: &Bench, _id: &str) -> Result<Done> {
        Ok(Done::from(match self.action {
            Action::List => {
                let entries = bench.client().call(ListMemory { all: false }).await?.entries;
                let text = entries.iter().map(describe).collect::<Vec<_>>().join("\n");
                Window::new(bench, self.offset, MEMORY_LINES).page(text.lines(), "The memory is empty.")?
            }
            Action::Add => {
                let entry = bench.client().call(AddMemory { kind: self.kind(), text: self.text()? }).await?;
                format!("Added {} {}.", entry.kind, entry.id)
            }
            Action::Close => {
                let id = self.open_entry(bench).await?.id;
                let entry = bench.client().call(CloseMemory { id, reason: Some(self.text()?) }).await?;
                format!("Closed {} {}.", entry.kind, entry.id)
            }
        }))
    }
}

fn describe(entry: &Memory) -> String {
    let details: String = entry.details.iter().map(|detail| format!("\n  {detail}")).collect();
    format!("{} ({}): {}{details}", entry.id, entry.kind, entry.text)
}

#[derive(Deserialize, JsonSchema)]
pub struct AskUser {
    question: String,
    /// Up to 9 short answers to choose from. The user may give another.
    options: Option<Vec<String>>,
}

#[async_trait(?Send)]
impl Call for AskUser {
    fn title(&self) -> String {
        "Ask the user".into()
    }

    fn usage(&self, _bench: &Bench) -> ToolUse {
        CHANGES_NOTHING
    }

    async fn run(self: Box<Self>, bench: &Bench, _id: &str) -> Result<Done> {
        let options = self.options.iter().flatten().map(|option| sized(option, "an option", OPTION_CHARS));
        let (text, options) =
            (sized(&self.question, "`question`", QUESTION_CHARS)?, options.collect::<Result<Vec<_>>>()?);
        if options.len() > OPTIONS {
            return Err(invalid(format!("a question has at most {OPTIONS} options"), "keep the likeliest"));
        }
        let answer =
            bench.user.ask(Question { text, options }).await.filter(|answer| !answer.trim().is_empty());
        Ok(Done::from(match answer {
            Some(answer) => format!("The user answered: {answer}"),
            None => "No answer came. Take the most cautious course, and say what you assumed.".into(),
        }))
    }
}

fn sized(text: &str, what: &str, most: usize) -> Result<String> {
    if (1..=most).contains(&text.trim().chars().count()) {
        return Ok(text.trim().into());
    }
    Err(invalid(format!("{what} must have 1 to {most} characters"), "say it briefly"))
}

fn invalid(message: String, hint: &str) -> Problem {
    Problem::new(Code::INVALID_ARGUMENT, message, hint)
}
