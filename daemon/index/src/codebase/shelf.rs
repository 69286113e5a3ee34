//! The files of a tree that the index has a use for.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::OnceLock;

use app::ports::Entry;
use proto::{Mode, ObjectId, RepoPath};
use rustc_hash::FxHashMap;

use crate::languages::Language;
use crate::vocabulary::Vocabulary;
use crate::word::Word;

/// They say where imports lead.
fn is_manifest(name: &str) -> bool {
    matches!(name, "Cargo.toml" | "go.mod" | "jsconfig.json" | "package.json")
        || (name.starts_with("tsconfig.") && name.ends_with(".json"))
}

pub struct File {
    pub path: RepoPath,
    pub blob: ObjectId,
    /// Absent for a manifest.
    pub language: Option<&'static Language>,
    pub scan: OnceLock<Scan>,
    /// The words of its name, and those of its whole path.
    pub topics: OnceLock<(BTreeSet<Word>, BTreeSet<Word>)>,
    is_test: OnceLock<bool>,
}

/// What one look at a file's bytes gives.
pub struct Scan {
    pub size: u64,
    /// Absent for a file that is too large, or is no text.
    pub vocabulary: Option<Vocabulary>,
}

pub struct Shelf {
    /// Sorted by path.
    pub files: Vec<File>,
    by_stem: FxHashMap<Word, Vec<usize>>,
}

impl Shelf {
    pub fn new(entries: impl IntoIterator<Item = Entry>) -> Self {
        let regular = entries.into_iter().filter(|entry| matches!(entry.mode, Mode::File | Mode::Executable));
        let useful = regular.filter_map(|Entry { path, id, .. }| {
            let language = Language::of(&path);
            let (scan, topics, is_test) = Default::default();
            (language.is_some() || is_manifest(&path.file_name())).then_some(File {
                path,
                blob: id,
                language,
                scan,
                topics,
                is_test,
            })
        });
        let mut files: Vec<File> = useful.collect();
        files.sort_by(|a, b| a.path.cmp(&b.path));
        let mut by_stem: FxHashMap<Word, Vec<usize>> = FxHashMap::default();
        for (index, file) in files.iter().enumerate() {
            by_stem.entry(Word::of(file.stem())).or_default().push(index);
        }
        Self { files, by_stem }
    }

    pub fn find(&self, path: &RepoPath) -> Option<usize> {
        self.files.binary_search_by(|file| file.path.cmp(path)).ok()
    }

    pub fn with_stem(&self, stem: Word) -> &[usize] {
        self.by_stem.get(&stem).map_or(&[], Vec::as_slice)
    }

    pub fn below(&self, folder: &RepoPath) -> Range<usize> {
        if folder.as_bytes().is_empty() {
            return 0..self.files.len();
        }
        let place = |path: RepoPath| self.files.partition_point(|file| file.path < path);
        let paths = folder.descendants();
        place(paths.start)..place(paths.end)
    }
}

impl File {
    /// The name by which it is imported: its own without extensions or, for an `index.js`, its folder's.
    pub fn stem(&self) -> &[u8] {
        let mut parts = self.path.parts().rev();
        let own = parts.next().and_then(|name| name.split(|byte| *byte == b'.').next()).unwrap_or_default();
        if matches!(own, b"__init__" | b"mod" | b"index") { parts.next().unwrap_or(own) } else { own }
    }

    /// Whether it stands for its folder, or its crate.
    pub fn is_front(&self) -> bool {
        matches!(self.path.file_name().split('.').next(), Some("__init__" | "index" | "lib" | "main" | "mod"))
    }

    pub fn folder(&self) -> RepoPath {
        self.path.parent().unwrap_or_default()
    }

    pub fn is_test(&self) -> bool {
        *self.is_test.get_or_init(|| domain::purpose::is_test(&self.path))
    }
}
