//! The brief, the memory and `evolve`.

use std::path::Path;

use proto::method::{Brief, Evolution, Memories};
use proto::text::count;

use super::code::diff_line;
use super::page::{BOLD, DIM, Page, paint};

/// The daemon has already made each line harmless.
pub fn brief(brief: &Brief) -> String {
    if brief.text.is_empty() {
        "There is no open question and no principle.\n".into()
    } else {
        brief.text.clone()
    }
}

pub fn memories(memories: &Memories) -> String {
    let mut page = Page::default();
    for entry in &memories.entries {
        let day = entry.at.get(..10).unwrap_or_default();
        let about = format!("{}, {day}{}", entry.kind, if entry.closed.is_some() { ", closed" } else { "" });
        page.gap().line(0, format!("{}  {}", paint(BOLD, &entry.id), paint(DIM, about))).prose(
            2,
            "",
            &entry.text,
        );
        entry.details.iter().for_each(|line| _ = page.prose(2, &paint(DIM, "│ "), line));
        entry
            .closed
            .iter()
            .flat_map(|closed| &closed.reason)
            .for_each(|reason| _ = page.prose(2, "Closed: ", reason));
    }
    if memories.entries.is_empty() {
        page.prose(0, "", "Nothing is open. `agent-review memory add TEXT` adds a question, or with `--principle` a principle.");
    }
    page.finish()
}

pub fn evolution(evolution: &Evolution, file: Option<&Path>) -> String {
    let mut page = Page::default();
    let read = format!(
        "{} with findings and {}",
        count(evolution.reviews, "review"),
        count(evolution.waivers, "waiver")
    );
    if evolution.proposals.is_empty() {
        return page.prose(0, "", &format!("Nothing new recurs in {read}.")).finish();
    }
    page.heading(&format!("From {read}"));
    for proposal in &evolution.proposals {
        page.prose(2, "- ", &proposal.title);
        proposal.grounds.iter().for_each(|ground| _ = page.prose(4, &paint(DIM, "│ "), ground));
    }
    page.gap();
    let next = match file {
        Some(file) => format!("Read {0}, and accept it with `git apply {0}`.", file.display()),
        None if evolution.patch.is_empty() => return page.finish(),
        None => {
            evolution.patch.lines().for_each(|line| _ = page.line(0, diff_line(line)));
            "To accept this, save it with `--output FILE`, and `git apply` that.".into()
        }
    };
    page.gap().prose(0, "", &format!("{next} It takes effect once it is on the default branch.")).finish()
}
