//! The frozen files that a context quotes. Each is decoded and redacted once, within a bound on memory.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use bstr::ByteSlice;
use proto::{ChangedFile, Digest, FileVersion, RepoPath, Result};

use crate::source::Source;

const KEPT_BYTES: usize = 16 << 20;

/// Both answer with nothing for what is absent or is not text.
pub trait FrozenFiles {
    fn version(&self, path: &RepoPath, version: &FileVersion) -> Result<Option<Vec<u8>>>;
    fn candidate(&self, path: &RepoPath) -> Result<Option<Vec<u8>>>;
}

#[derive(Default)]
pub struct Text {
    pub source: Source,
    /// What its lines do not show, and whether it has that. Empty where there are no lines.
    pub traits: Vec<(&'static str, bool)>,
}

impl Text {
    pub fn new(bytes: &[u8]) -> Self {
        let traits = [
            ("CRLF line endings", bytes.contains_str("\r\n")),
            ("a final newline", bytes.ends_with(b"\n")),
            ("a byte-order mark", bytes.starts_with("\u{FEFF}".as_bytes())),
        ];
        Self { source: Source::new(bytes), traits: if bytes.is_empty() { Vec::new() } else { traits.into() } }
    }

    /// As reviewers get it. Lines count from 1, and one that is not there is empty.
    pub fn line(&self, number: usize) -> &str {
        self.source.shown().get(number.wrapping_sub(1)).map_or("", String::as_str)
    }

    pub fn last_line(&self) -> usize {
        self.source.shown().len()
    }
}

pub struct BothSides {
    pub base: Rc<Text>,
    pub candidate: Rc<Text>,
}

#[derive(PartialEq, Eq, Hash)]
enum Key {
    Content(Digest),
    Unchanged(RepoPath),
}

pub struct Texts<'a> {
    files: &'a dyn FrozenFiles,
    kept: RefCell<HashMap<Key, Rc<Text>>>,
    kept_bytes: Cell<usize>,
}

impl<'a> Texts<'a> {
    pub fn new(files: &'a dyn FrozenFiles) -> Self {
        Self { files, kept: RefCell::default(), kept_bytes: Cell::new(0) }
    }

    pub fn sides(&self, file: &ChangedFile) -> Result<BothSides> {
        let side = |version: &Option<FileVersion>| match version {
            Some(v) => self.get(Key::Content(v.digest.clone()), || self.files.version(&file.path, v)),
            None => Ok(Rc::default()),
        };
        Ok(BothSides { base: side(&file.base)?, candidate: side(&file.candidate)? })
    }

    /// Empty if it cannot be read: lost surroundings must not keep the hunks from being served.
    pub fn surrounding(&self, path: &RepoPath, version: Option<&FileVersion>) -> Rc<Text> {
        let text = match version {
            Some(v) => self.get(Key::Content(v.digest.clone()), || self.files.version(path, v)),
            None => self.get(Key::Unchanged(path.clone()), || self.files.candidate(path)),
        };
        text.unwrap_or_default()
    }

    fn get(&self, key: Key, read: impl FnOnce() -> Result<Option<Vec<u8>>>) -> Result<Rc<Text>> {
        let mut kept = self.kept.borrow_mut();
        if let Some(text) = kept.get(&key) {
            return Ok(text.clone());
        }
        let bytes = read()?.unwrap_or_default();
        if self.kept_bytes.get() > KEPT_BYTES {
            kept.clear();
            self.kept_bytes.set(0);
        }
        self.kept_bytes.set(self.kept_bytes.get() + bytes.len());
        Ok(kept.entry(key).or_insert(Rc::new(Text::new(&bytes))).clone())
    }
}
