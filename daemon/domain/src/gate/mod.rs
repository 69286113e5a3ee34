//! The delivery gate's rules: whose work a change is, what it calls for, and whether it may be delivered.

pub mod authorship;
pub mod brief;
pub mod claims;
pub mod delivery;
pub mod evolve;
pub mod opinion;
pub mod risk;
mod task;
pub mod verification;

use proto::text::{shorten, visible};
use proto::{GateLayer, GateResult, GateVerdict};

pub use self::task::{Attempt, Outcome, Start, Task};

/// What a verdict lists. An agent's window is no place for the rest, which the review keeps.
const DETAILS: usize = 30;

pub fn verdict(layer: GateLayer, result: GateResult, message: impl AsRef<str>) -> GateVerdict {
    GateVerdict {
        layer,
        result,
        message: one_line(message.as_ref(), 800),
        details: Vec::new(),
        command_id: None,
    }
}

fn detailed(verdict: GateVerdict, details: impl IntoIterator<Item = String>) -> GateVerdict {
    let mut all = details.into_iter().filter(|line| !line.trim().is_empty());
    let mut details: Vec<String> = all
        .by_ref()
        .take(DETAILS)
        .map(|line| shorten(&visible(line.replace('\n', " ").trim_end()), 300).into())
        .collect();
    details.extend(Some(all.count()).filter(|more| *more > 0).map(|more| format!("and {more} more")));
    GateVerdict { details, ..verdict }
}

/// Someone else's text, unable to begin a line of its own.
fn one_line(text: &str, chars: usize) -> String {
    let joined = text.split_whitespace().take(chars).collect::<Vec<_>>().join(" ");
    shorten(&visible(&joined), chars).into_owned()
}
