//! The outside systems: Git, the ledger, processes, code intelligence, and a collector of traces.

mod archives;
mod collector;
mod git;
mod intelligence;
mod ledger;
mod runner;
mod surroundings;

pub use self::{archives::*, collector::*, git::*, intelligence::*, ledger::*, runner::*, surroundings::*};

/// Environment variables, by name.
pub type Env = std::collections::BTreeMap<String, String>;
