//! The outside systems: Git, the ledger, processes, and code intelligence.

mod git;
mod intelligence;
mod ledger;
mod runner;

pub use self::{git::*, intelligence::*, ledger::*, runner::*};

/// Environment variables, by name.
pub type Env = std::collections::BTreeMap<String, String>;
