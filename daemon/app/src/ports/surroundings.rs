//! The disk around a caller, as the guard needs it.

use std::path::Path;

pub use guard::{Facts, Presence, Setting, Work};

use super::Env;

pub trait Surroundings: Send + Sync {
    /// Starts no process, since every call of an agent's tool waits for it.
    fn around<'a>(&self, folder: &Path, env: &'a Env) -> (Setting, Box<dyn Facts + 'a>);
}
