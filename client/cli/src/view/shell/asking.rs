//! Approvals and questions. Nothing of what is to be approved is left out.

use std::path::Path;

use shell::{Approval, Question};

use super::calls::{is_cut, title_shows};
use super::{Markdown, clipped, diff, dim, rows, typed, width};
use crate::view::page::{BOLD, CYAN, PLAIN, Page, RED, YELLOW, paint};

const GRANT_CHARS: usize = 100;

pub fn approval(root: &Path, approval: &Approval) -> String {
    let mut page = Page::default();
    // A call that only the guard or a hook asks about has nothing but its title to say what it does.
    let is_bare = approval.detail.is_empty() && approval.changes.is_empty();
    let detail = if is_bare && is_cut(&approval.call) { &approval.call.title } else { &approval.detail };
    if approval.call.tool == "present_plan" {
        // Not as Markdown, which drops a table's spare cells, a link's title and more.
        page.line(0, "").prose(0, "", &approval.detail);
    } else if !title_shows(&approval.call, detail) {
        for line in detail.split_terminator('\n') {
            for (index, row) in
                rows(&paint(PLAIN, line.replace('\t', "    ")), width() - 4).iter().enumerate()
            {
                page.line(2, dim(if index == 0 { "│ " } else { "┆ " }) + row);
            }
        }
    }
    for change in &approval.changes {
        diff::show(&mut page, root, &approval.call, change, usize::MAX);
    }
    approval.reasons.iter().for_each(|reason| _ = page.prose(2, &paint(YELLOW, "! "), reason));
    page.finish()
}

/// It repeats the title, which a long diff has pushed off the screen.
pub fn choices(title: &str, grant: Option<&str>, answer: &str) -> Vec<String> {
    let choice = |key: &str, meaning: &str| {
        Page::default().prose(2, &paint(CYAN.bold(), format!("{key}  ")), meaning).finish()
    };
    let mut text = format!("\n{}\n{}", paint(BOLD, clipped(title, width())), choice("y", "yes, once"));
    text.extend(grant.map(|grant| choice("a", &format!("always in this conversation: {}", scope(grant)))));
    text += &choice("n", "no");
    text.extend(grant.map(|_| choice("v", "never in this conversation")));
    let question = if grant.is_some() { "Allow? [y/a/n/v] " } else { "Allow? [y/n] " };
    text.lines().map(String::from).chain([typed(question, answer)]).collect()
}

/// What a grant covers. The command that it may hold stands whole in the approval.
pub fn scope(grant: &str) -> &str {
    match grant.split_once(':') {
        None if grant == "edit" => "any edit",
        None if grant.starts_with("trust-") => "all of this, as it is now",
        Some(("run", _)) => "this command",
        Some(("network", _)) => "this command, with the network",
        _ => grant,
    }
}

pub fn question(question: &Question) -> String {
    let mut page = Page::default();
    for (option, number) in question.options.iter().zip(1..) {
        page.prose(2, &paint(CYAN.bold(), format!("{number}  ")), option);
    }
    format!("{}\n{}{}", paint(BOLD, "Question"), Markdown::whole(&question.text), page.finish())
}

pub fn answered(words: &str) -> String {
    Page::default().prose(2, &dim("└ "), words).finish()
}

/// Under a call's title. It is not wrapped, so that a flag can be copied from a log.
pub fn refused(notice: &str) -> String {
    format!("  {}{}\n", paint(RED, "✗ "), paint(PLAIN, notice))
}

/// The words of a notice, for an approval that nobody can be asked for.
pub fn unasked(approval: &Approval) -> String {
    // Nobody would copy a whole script into a flag.
    let is_short = |grant: &str| grant.len() <= GRANT_CHARS && !grant.contains('\n');
    let grant = approval
        .grant
        .as_deref()
        .and_then(|grant| if is_short(grant) { Some(grant) } else { grant.split(':').next() });
    let way = match grant {
        Some(grant) if grant.contains(|c: char| !c.is_ascii_alphanumeric() && !":/._-".contains(c)) => {
            format!("`--allow '{}'` would grant it.", grant.replace('\'', r"'\''"))
        }
        Some(grant) => format!("`--allow {grant}` would grant it."),
        None => format!("No `--allow` grants it. {}", approval.reasons.join(" ")),
    };
    format!("Refused, since there is no terminal to ask. {}", way.trim_end())
}
