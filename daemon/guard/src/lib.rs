//! Judges one call of an agent's tool: allow it, ask the user, or block it.
//!
//! It is a seat belt and no sandbox: it reads what a command says, never what a program would do. It does no
//! I/O, and learns of the disk through [`Facts`], only when a rule needs to know.

mod access;
mod args;
mod facts;
mod judge;
mod marks;
mod paths;
mod places;
mod removal;
mod rules;
mod shell;
#[cfg(test)]
mod tests;

use proto::{Guarded, ToolUse};

use crate::access::Access;
pub use crate::facts::{Facts, Presence, Setting, Work};
use crate::judge::Judge;
use crate::shell::Shell;

pub fn judge(tool: &ToolUse, setting: &Setting, facts: &dyn Facts) -> Guarded {
    let mut judge = Judge::new(setting, facts);
    match tool {
        ToolUse::Shell { command, folder } => {
            if let Some(folder) = folder {
                judge.folder = judge.real(&judge.locate(folder));
            }
            judge = Shell::follow(judge, command);
        }
        ToolUse::Edit { paths } => paths.iter().for_each(|path| judge.touch(path, Access::Edit)),
        ToolUse::Read { paths } => paths.iter().for_each(|path| judge.touch(path, Access::Read)),
        ToolUse::Todos { .. } | ToolUse::Other => {}
    }
    judge.verdict()
}
