//! What a host, or Git, needs in one file.

use std::path::PathBuf;

use serde_json::Value;

use crate::GitHook;
use crate::settings::Settings;
use crate::texts::MARK;

#[derive(Clone)]
pub struct Part {
    pub path: PathBuf,
    pub content: Content,
    pub need: Need,
}

#[derive(Clone)]
pub enum Content {
    /// The whole file is ours, for as long as it holds [`MARK`].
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

impl Content {
    pub fn toml(table: &Value) -> Self {
        let text = toml_edit::ser::to_string_pretty(table).expect("TOML can hold this");
        Self::File(format!("# {MARK}\n{text}"))
    }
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

    /// Both lists. Settings for one file become one part, so that it is edited, and restored, in one step.
    /// It takes the later place, after all the files that it names.
    pub fn joined(mut parts: Vec<Self>, more: Vec<Self>) -> Vec<Self> {
        for part in more {
            let same = parts.iter().position(|known| known.path == part.path && known.need == part.need);
            let content = match (same.map(|at| parts.remove(at).content), part.content) {
                (Some(Content::Settings(known)), Content::Settings(more)) => {
                    Content::Settings(known.and(more))
                }
                (_, content) => content,
            };
            parts.push(Self { content, ..part });
        }
        parts
    }
}
