//! The built-in tools.

mod edit;
mod fetch;
mod git;
mod look;
mod notes;
mod page;
mod patch;
mod place;
mod read;
pub(crate) mod run;
mod search;
mod swap;
mod symbols;
mod text;
mod walk;
mod withheld;
mod writing;

use proto::{Problem, Result, ToolUse};

use crate::signal::ToolKind::{Fetch, Read, Search, Think};
use crate::tool::Tool;

const CHANGES_NOTHING: ToolUse = ToolUse::Read { paths: Vec::new() };

const READ: &str =
    "Read a page of a text file. Each line begins with its number and a tab, which are no part of it.";
const LIST: &str = "List one folder, with the size of each file.";
const GLOB: &str = "Find files by name. Ignored files, and those that hold secrets, are left out.";
const SEARCH: &str = "Find lines in files, as `PATH:LINE:TEXT`. Ignored and binary files, and those that hold \
    secrets, are left out.";
const SYMBOLS: &str = "The code of a function, type or variable, or its callers. Unlike `search`, it follows imports \
    and tells namesakes apart.";
const EDIT: &str = "Replace text in a file that you have read. Line ends and encoding are kept for you.";
const WRITE: &str =
    "Make a file and its folders, or replace all of one that you have read. For a part, use `edit`.";
const PATCH: &str = "Change several places or files at once, or move or delete files. It is applied whole or not at \
    all. Read each file first.";
const GIT: &str = "Git's status, diff, log, or one commit. `diff` has both staged and unstaged changes.";
const TODOS: &str = "Keep a list of the steps of a longer task, which the user sees. Mark each as soon as it is done: \
    you cannot finish with one open.";
const MEMORY: &str = "The repository's open questions and principles, which later conversations are told. Add only \
    what should outlast this task.";
const ASK_USER: &str =
    "Ask the user one question, and wait for the answer. Only for what you cannot find out.";
const SHOW_FILE: &str =
    "Point the user to a line of a file, which opens in their editor. It tells you nothing.";
const FETCH: &str = "Get a web page or a text document, as text. The user approves each host.";

pub fn all() -> Vec<Tool> {
    let on_files = [
        look::tool::<read::Read>("read", Read, READ),
        look::tool::<read::List>("list", Read, LIST),
        look::tool::<search::Glob>("glob", Search, GLOB),
        look::tool::<search::Search>("search", Search, SEARCH),
        Tool::of::<symbols::Symbols>("symbols", Search, SYMBOLS),
        writing::tool::<edit::Edit>("edit", EDIT),
        writing::tool::<edit::Write>("write", WRITE),
        writing::tool::<patch::Patch>("patch", PATCH),
    ];
    let others = [
        Tool::of::<git::Query>("git", Read, GIT),
        Tool::of::<notes::Todos>("todos", Think, TODOS),
        Tool::of::<notes::Remember>("memory", Think, MEMORY),
        Tool::of::<notes::AskUser>("ask_user", Think, ASK_USER),
        look::tool::<read::ShowFile>("show_file", Read, SHOW_FILE),
        Tool::of::<fetch::Fetch>("fetch", Fetch, FETCH),
    ];
    on_files.into_iter().chain(run::tools()).chain(others).collect()
}

/// The conversation's thread has to stay free to hear Ctrl-C.
async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(Problem::internal)?
}
