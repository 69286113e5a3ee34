//! The outside systems: Git, the ledger, processes, and code intelligence.

mod archives;
mod git;
mod intelligence;
mod ledger;
mod runner;
mod surroundings;

pub use self::{archives::*, git::*, intelligence::*, ledger::*, runner::*, surroundings::*};

/// Environment variables, by name.
pub type Env = std::collections::BTreeMap<String, String>;
