//! How far the guard follows a command, and what it says when it gives up.

use std::cell::Cell;

use proto::limits::GUARDED_BYTES;

/// Levels of syntax, wrappers and scripts within scripts, together.
pub const NESTING: usize = 100;
const EFFORT: usize = 32 * GUARDED_BYTES;
/// The effort of one step. That of a byte which is read, made or copied is 1.
pub const STEP: usize = 200;

/// Loops, functions and variables can multiply a short script, so all work on one command is counted.
#[derive(Default)]
pub struct Effort(Cell<usize>);

impl Effort {
    /// Says whether the work may be done.
    pub fn spend(&self, effort: usize) -> bool {
        self.0.update(|spent| spent.saturating_add(effort));
        !self.is_used_up()
    }

    pub fn is_used_up(&self) -> bool {
        self.0.get() > EFFORT
    }
}

#[derive(Debug, Clone, Copy)]
pub enum Unreadable {
    Length,
    Syntax,
    Nesting,
    Effort,
}

impl Unreadable {
    pub fn reason(self) -> String {
        match self {
            Self::Length => format!(
                "The command is longer than the {} KiB that the guard reads; write long text with the edit tool.",
                GUARDED_BYTES / 1024
            ),
            Self::Syntax => {
                "The guard cannot parse this command as Bash; check its quotes, or split it into simpler ones.".into()
            }
            Self::Nesting => {
                format!("The command nests more than the {NESTING} levels that the guard follows; flatten it.")
            }
            Self::Effort => "The command has more steps than the guard follows; split it into several.".into(),
        }
    }
}
