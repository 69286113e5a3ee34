//! The short replies.

use std::path::Path;

use proto::method::{BackedUp, Collected, DismissalsDraft, Prepared, Trust};
use proto::text::{count, some_of};
use proto::{CONFIG_FILE, DISMISSALS_FILE, Finding, Matches, Problem};

use super::page::{BOLD, CYAN, DIM, PLAIN, Page, RED, YELLOW, paint};
use super::{evidence, report};

pub fn problem(problem: &Problem) -> String {
    let mut page = Page::default();
    let mut lines = problem.message.lines().map(|line| paint(PLAIN, line));
    page.line(
        0,
        format!("{} {}", paint(RED, format!("error[{}]:", problem.code)), lines.next().unwrap_or_default()),
    );
    for line in lines {
        page.line(2, line);
    }
    for fault in &problem.faults {
        page.line(2, format!("{} {}", paint(BOLD, format!("{}:", fault.at)), paint(PLAIN, &fault.message)));
    }
    page.line(0, format!("{} {}", paint(CYAN, "hint:"), paint(PLAIN, &problem.hint))).finish()
}

/// Someone else's text, line for line.
pub fn plain_lines(text: &str) -> String {
    text.lines().map(|line| paint(PLAIN, line) + "\n").collect()
}

pub fn prepared(reply: &Prepared) -> String {
    let mut page = Page::default();
    let change = format!("{}, {}", count(reply.files.len(), "file"), reply.scope);
    page.line(0, format!("{}  {}", paint(BOLD, format!("Review {}", reply.review_id)), paint(DIM, change)));
    page.line(0, paint(DIM, format!("Snapshot {}", reply.snapshot_hash)));
    report::files(&mut page, &reply.files);
    if !reply.commands.is_empty() {
        evidence::command_table(page.heading("Commands"), &reply.commands);
    }
    page.warnings("Warnings", &reply.warnings).gap();
    if let Some(since) = &reply.since {
        let (files, findings) = (count(since.files, "file"), count(since.findings, "finding"));
        page.prose(
            0,
            "",
            &format!("Carried from review {}: {files} covered, and {findings}.", since.review_id),
        );
    }
    let next = match some_of(reply.since.as_ref().map_or(&reply.roles, |since| &since.roles_due)) {
        _ if reply.files.is_empty() => {
            "Nothing changed in this scope. Try `--scope branch` or `--scope commit`.".into()
        }
        due if due.is_empty() => "Next: `agent-review finalize`.".into(),
        due => format!("Next: `agent-review context --role ROLE`, for each of {due}."),
    };
    page.prose(0, "", &next).finish()
}

pub fn backed_up(reply: &BackedUp) -> String {
    plain_lines(&format!("Backed up {} to {}.", count(reply.reviews, "review"), reply.folder.display()))
}

pub fn collected(reply: &Collected) -> String {
    let (removed, kept) = (count(reply.removed.len(), "review"), reply.kept);
    match reply.freed_bytes {
        Some(bytes) => format!("Removed {removed}, kept {kept}, and freed {:.1} MB.\n", bytes as f64 / 1e6),
        None => format!("Would remove {removed}, and keep {kept}.\n"),
    }
}

pub fn matches(reply: &Matches) -> String {
    let mut page = Page::default();
    for found in &reply.matches {
        page.line(
            0,
            format!(
                "{} {}",
                paint(CYAN, format!("{}:{}:", found.path, found.line)),
                paint(PLAIN, &found.text)
            ),
        );
    }
    match &reply.next_cursor {
        Some(cursor) => page.line(0, paint(DIM, format!("There may be more: add `--cursor {cursor}`."))),
        None if reply.matches.is_empty() => page.line(0, paint(DIM, "No line matches.")),
        None => &mut page,
    }
    .finish()
}

pub fn judged(finding: &Finding) -> String {
    let mut page = Page::default();
    report::finding(&mut page, finding, &[]);
    format!("{}\n", page.finish().trim_end())
}

pub fn configuration(reply: &Trust) -> String {
    let mut page = Page::default();
    page.line(0, paint(BOLD, CONFIG_FILE));
    for line in reply.text.lines() {
        page.line(2, format!("{} {}", paint(DIM, "│"), paint(PLAIN, line)));
    }
    if !reply.commands.is_empty() {
        page.heading("Commands, as they apply to the files now on disk");
    }
    let width = reply.commands.iter().map(|command| command.id.len()).max().unwrap_or_default();
    for command in &reply.commands {
        page.prose(2, &paint(BOLD, format!("{:width$}  ", command.id)), &command.argv.join(" "));
    }
    page.gap();
    if !reply.reaching_out.is_empty() {
        let names = reply.reaching_out.join(", ");
        page.prose(
            0,
            &paint(YELLOW, "Note: "),
            &format!("these ask for the network, your variables or outside folders: {names}."),
        );
    }
    page.finish()
}

pub fn trusted() -> String {
    let text = "Trusted for new reviews, until its meaning changes. `agent-review doctor --run` tries its commands, \
                and `agent-review trust --revoke` undoes this.";
    Page::default().prose(0, "", text).finish()
}

pub fn dismissals(draft: &DismissalsDraft, file: Option<&Path>) -> String {
    let mut page = Page::default();
    let added = count(draft.added.len(), "dismissal");
    let said = match file {
        _ if draft.added.is_empty() => format!(
            "Nothing to add{}: review {} has no dismissal that {DISMISSALS_FILE} lacks. \
             `agent-review finding dismiss` makes one.",
            if file.is_some() { ", so nothing was written" } else { "" },
            draft.review_id
        ),
        Some(file) => format!("Wrote {}, and added {added}:", file.display()),
        None => format!("This is {DISMISSALS_FILE} with {added} added:"),
    };
    page.prose(0, "", &said);
    for finding in &draft.added {
        page.prose(2, "- ", &format!("{}  {}", finding.location, finding.title));
    }
    if !draft.added.is_empty() {
        let how = if file.is_none() {
            format!("To save it, add `--output {DISMISSALS_FILE}`. ")
        } else {
            String::new()
        };
        page.prose(0, "", &format!("{how}It applies for everyone once it is on the default branch."));
    }
    page.warnings("Warnings", &draft.warnings).finish()
}
