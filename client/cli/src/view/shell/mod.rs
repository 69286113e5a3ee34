//! A conversation on a terminal.

mod asking;
mod calls;
mod diff;
mod inline;
mod markdown;

use std::iter::once;
use std::path::Path;
use std::time::Duration;

use proto::text::{count, shorten};
use proto::{Delivery, Todo, TodoStatus, Usage};
use shell::{EndReason, Listing, TurnEnd};
use textwrap::core::{Word, display_width};

pub use self::asking::{answered, approval, choices, question, refused, scope, unasked};
pub use self::calls::{CallState, Tail, call, failure, open, split_ending, written};
pub use self::markdown::Markdown;
use super::page::{BOLD, CYAN, DIM, GREEN, PLAIN, Page, RED, YELLOW, paint};
use super::words::age;

const SPINNER: [char; 10] = ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧', '⠇', '⠏'];

/// One less than the window has, since terminals differ in what a full row does to the cursor.
fn width() -> usize {
    textwrap::termwidth().saturating_sub(1).max(10)
}

/// A painted line, cut into rows with nothing left out.
pub fn rows(painted: &str, width: usize) -> Vec<String> {
    let word = Word::from(painted);
    let mut rows: Vec<String> = word.break_apart(width.max(1)).map(|row| row.word.into()).collect();
    let last = rows.pop().unwrap_or_default();
    let room = width.saturating_sub(display_width(&last));
    rows.push(last + &word.whitespace[..room.min(word.whitespace.len())]);
    rows
}

/// Plain text as one line of at most `width` columns.
fn clipped(text: &str, width: usize) -> String {
    let line = shorten(text, 4 * width).replace('\n', " ⏎ ").replace('\t', "    ");
    let line = paint(PLAIN, line);
    if display_width(&line) <= width {
        line
    } else {
        rows(&line, width.saturating_sub(1)).swap_remove(0) + "…"
    }
}

pub fn dim(text: &str) -> String {
    paint(DIM, text)
}

pub fn aside(text: &str) -> String {
    let wrapped = Page::default().prose(0, "", text).finish();
    wrapped.lines().map(|line| dim(line) + "\n").collect()
}

pub fn notice(text: &str) -> String {
    Page::default().prose(0, &paint(YELLOW, "! "), text).finish()
}

pub fn welcome(root: &Path, model: &str) -> String {
    let lead = paint(BOLD, "Agent Review  ");
    Page::default().prose(0, &lead, &format!("model {model}, in {}", root.display())).finish()
        + &aside("/help lists commands and keys. Ctrl-C stops a turn, and Ctrl-D leaves.")
}

pub fn keys() -> String {
    Markdown::whole(
        "| Key | Does |\n|-|-|\n\
         | `Tab` | Complete a command, a model or a path |\n\
         | `Alt-Enter` | Add a line, as a backslash before Enter does |\n\
         | `Up`, `Ctrl-R` | Recall or search earlier prompts |\n\
         | `Ctrl-C`, `Esc` | Stop the turn |\n\
         | `Ctrl-D`, `/exit` | Leave |",
    )
}

pub fn resumed(id: &str, skipped: usize) -> String {
    let earlier =
        if skipped > 0 { format!(", after {}", count(skipped, "earlier turn")) } else { String::new() };
    aside(&format!("Resuming conversation {id}{earlier}."))
}

pub fn farewell(id: &str) -> String {
    format!("{} {}\n", dim("To resume:"), paint(BOLD, format!("agent-review shell --resume {id}")))
}

pub fn prompt_mark(is_planning: bool) -> String {
    paint(CYAN.bold(), if is_planning { "plan> " } else { "> " })
}

pub fn prompt(text: &str, is_planning: bool) -> String {
    Page::default().prose(0, &prompt_mark(is_planning), text).finish()
}

/// A line that is being typed, with the cursor's place at its end.
pub fn typed(label: &str, text: &str) -> String {
    let latest = &text[text.ceil_char_boundary(text.len().saturating_sub(500))..];
    paint(CYAN.bold(), label) + &paint(PLAIN, latest.replace('\n', " ⏎ ").replace('\t', " "))
}

pub fn queued(line: &str) -> String {
    dim(&clipped(&format!("Next: {line}"), width()))
}

pub fn status(label: &str, elapsed: Duration) -> String {
    let spinner = SPINNER[(elapsed.as_millis() / 100) as usize % SPINNER.len()];
    let stop = if width() >= 50 { " · Ctrl-C stops" } else { "" };
    let rest = format!(" · {}{stop}", duration(elapsed));
    let label = clipped(label, width().saturating_sub(display_width(&rest) + 2));
    format!("{} {label}{}", paint(CYAN, spinner), dim(&rest))
}

fn duration(time: Duration) -> String {
    match time.as_secs() {
        seconds @ ..60 => format!("{seconds} s"),
        seconds => format!("{} min {} s", seconds / 60, seconds % 60),
    }
}

pub fn mode(is_planning: bool) -> String {
    aside(match is_planning {
        true => "Planning: nothing is edited or run until you accept a plan.",
        false => "Planning is over.",
    })
}

pub fn todos(todos: &[Todo]) -> String {
    let mut page = Page::default();
    for todo in todos {
        let mark = match todo.status {
            TodoStatus::Pending => paint(DIM, "[ ] "),
            TodoStatus::InProgress => paint(CYAN.bold(), "[>] "),
            TodoStatus::Completed => paint(GREEN, "[x] "),
            TodoStatus::Cancelled => paint(DIM, "[-] "),
        };
        page.prose(2, &mark, &todo.text);
    }
    if todos.is_empty() { String::new() } else { paint(BOLD, "To do") + "\n" + &page.finish() }
}

/// Nothing for a turn that changed nothing.
pub fn gate(delivery: &Delivery) -> String {
    if delivery.verdicts.is_empty() {
        return String::new();
    }
    paint(BOLD, "Gate") + "\n" + &super::gate::delivery_by_agent(delivery)
}

pub fn turn_end(end: &TurnEnd, took: Duration) -> String {
    let mut page = Page::default();
    match end.reason {
        EndReason::Done => &mut page,
        EndReason::Cancelled => page.line(0, paint(YELLOW, "Stopped.")),
        EndReason::Failed => {
            page.prose(0, &paint(RED, "Failed: "), end.cause.as_deref().unwrap_or("no reply"))
        }
    };
    let used = (end.usage != Usage::default()).then(|| aside(&format!("{} · {}", duration(took), end.usage)));
    page.finish() + &used.unwrap_or_default()
}

pub fn conversations(conversations: &[Listing]) -> String {
    if conversations.is_empty() {
        return "No conversations yet. Run `agent-review shell`.\n".into();
    }
    let head = ["Conversation", "Updated", "Turns", "Title"].map(dim).to_vec();
    let row = |listing: &Listing| {
        vec![
            paint(BOLD, &listing.id),
            paint(PLAIN, age(&listing.updated_at)),
            paint(PLAIN, listing.turns),
            clipped(&listing.title, width().saturating_sub(40).max(30)),
        ]
    };
    Page::default().table(0, once(head).chain(conversations.iter().map(row))).finish()
}
