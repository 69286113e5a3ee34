//! The delivery gate in a host: what setup installs, and the translation of each hook's input and reply.
//! Every rule is the daemon's.

mod answer;
mod event;
pub(crate) mod install;
mod tools;

pub use self::answer::Answer;
pub use self::event::{Event, Moment};

/// The protocol of a host's hooks.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Dialect {
    Claude,
    Codex,
    Gemini,
    Cursor,
    VsCode,
    /// Our own plugins write Claude Code's input, and read an [`Answer`] as it is.
    Plugin {
        can_ask: bool,
    },
}

impl Dialect {
    /// Gemini takes an undocumented `ask`, on which a run with no terminal waits for ever.
    fn can_ask(self) -> bool {
        !matches!(self, Self::Codex | Self::Gemini | Self::Plugin { can_ask: false })
    }
}
