//! What the guard is told, and what it may ask. Every path is absolute, and written with `/`.

use std::collections::BTreeMap;

/// Where a tool is called.
#[derive(Debug, Clone, Default)]
pub struct Setting {
    /// The caller's folder.
    pub folder: String,
    /// The root of the worktree that holds it, if any does.
    pub worktree: Option<String>,
    pub home: Option<String>,
    /// The product's own: the state folder and the user's configuration.
    pub own: Vec<String>,
    pub socket: String,
    /// Those of the caller's variables that are known.
    pub variables: BTreeMap<String, String>,
}

/// The disk. A question is put only when a rule needs its answer.
pub trait Facts {
    /// With links resolved, as far as it exists.
    fn real(&self, path: &str) -> String;
    /// Does not follow a link at the end. `None` if nothing is there.
    fn presence(&self, path: &str) -> Option<Presence>;
    /// At most `limit` of the names in a folder.
    fn names(&self, folder: &str, limit: usize) -> Vec<String>;
    /// At most `limit` bytes from the start of a regular file.
    fn text(&self, file: &str, limit: usize) -> Option<String>;
    /// The files at or below `path` that Git does not ignore, or `None` if it cannot say. The only slow question.
    fn work(&self, worktree: &str, path: &str) -> Option<Vec<Work>>;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Presence {
    Folder,
    /// A file, a link or a device.
    Other,
}

#[derive(Debug, Clone)]
pub struct Work {
    pub path: String,
    pub is_tracked: bool,
    /// Untracked or modified, so that Git could not bring it back.
    pub uncommitted: bool,
}
