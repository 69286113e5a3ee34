//! The three outside systems: Git, the ledger, and processes.

mod git;
mod ledger;
mod runner;

pub use self::{git::*, ledger::*, runner::*};

/// Environment variables, by name.
pub type Env = std::collections::BTreeMap<String, String>;
