//! What a host, or Git, needs in one file.

use std::path::PathBuf;

use crate::GitHook;
use crate::settings::Settings;

#[derive(Clone)]
pub struct Part {
    pub path: PathBuf,
    pub content: Content,
    pub need: Need,
}

#[derive(Clone)]
pub enum Content {
    /// The whole file is ours, for as long as it holds [`crate::texts::MARK`].
    File(String),
    /// A first version of a file that is then the user's.
    Seed(String),
    /// Some entries in a file of the user's.
    Settings(Settings),
    /// Some lines in a script of the user's.
    Hook(GitHook),
    /// A symbolic link to this path.
    Link(PathBuf),
    /// A file of ours that nobody needs any more.
    Leftover,
}

/// Who needs a part, which decides when it is removed.
#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    /// One host or hook, which counts as set up while the part is there.
    Sole,
    /// Several at this site. It goes with the last of them.
    Shared,
    /// Another site as well. It stays.
    Elsewhere,
}

impl Part {
    pub fn new(path: PathBuf, content: Content) -> Self {
        Self { path, content, need: Need::Sole }
    }

    pub fn needed(self, need: Need) -> Self {
        Self { need, ..self }
    }
}
