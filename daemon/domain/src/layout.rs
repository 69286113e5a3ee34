//! The files that one run sees: a side of the snapshot, perhaps with a few laid over it.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use proto::{Digest, Mode, ObjectId, RepoPath};

use crate::dependencies;

/// One side, which may have many thousand files and is therefore shared between runs.
#[derive(Debug)]
pub struct Tree {
    /// The same for the same files.
    pub key: Digest,
    pub files: BTreeMap<RepoPath, (Mode, ObjectId)>,
    /// Where installed dependencies may lie in the working tree, if they are installed.
    pub dependency_folders: BTreeSet<RepoPath>,
}

impl Tree {
    pub fn new(key: Digest, files: BTreeMap<RepoPath, (Mode, ObjectId)>) -> Self {
        Self { key, dependency_folders: dependencies::usual_folders(files.keys()), files }
    }

    /// Whether a file lies at `path` or below it.
    pub fn holds(&self, path: &RepoPath) -> bool {
        self.files.contains_key(path) || self.files.range(path.descendants()).next().is_some()
    }

    /// Whether something new can be put at `path`, without replacing anything or following a link.
    pub fn is_free(&self, path: &RepoPath) -> bool {
        let is_file =
            |above: RepoPath| self.files.get(&above).is_some_and(|(mode, _)| *mode != Mode::Submodule);
        self.files.get(path).is_some_and(|(mode, _)| *mode == Mode::Submodule)
            || !(self.holds(path) || path.ancestors().any(is_file))
    }
}

#[derive(Debug, Clone)]
pub struct Layout {
    pub tree: Arc<Tree>,
    /// Regular files that replace or join the tree's.
    pub overlay: BTreeMap<RepoPath, Vec<u8>>,
    /// What either side of the review has that the other lacks.
    pub changed: HashSet<RepoPath>,
}

impl Layout {
    pub fn key(&self) -> Digest {
        let overlay: Vec<_> =
            self.overlay.iter().map(|(path, bytes)| (path, crate::digest::of_bytes(bytes))).collect();
        crate::digest::of(&(&self.tree.key, overlay))
    }

    pub fn has(&self, path: &RepoPath) -> bool {
        self.overlay.contains_key(path) || self.tree.files.contains_key(path)
    }

    /// Whether the working tree may lend `path`. It may not where the change put something there,
    /// since that would carry the candidate's bytes into the base.
    pub fn may_borrow(&self, path: &RepoPath) -> bool {
        let is_submodule = self.tree.files.get(path).is_some_and(|(mode, _)| *mode == Mode::Submodule);
        let is_touched = |changed: &RepoPath| changed.is_within(path) || path.is_within(changed);
        self.tree.is_free(path)
            && !self.overlay.keys().any(is_touched)
            && (is_submodule || !self.changed.iter().any(is_touched))
    }

    /// Whether a module or package of this name is the repository's own, on either side.
    pub fn is_own_module(&self, name: &str) -> bool {
        let name = name.rsplit('/').next().unwrap_or(name).as_bytes();
        let is_named =
            |part: &[u8]| part.strip_prefix(name).is_some_and(|rest| matches!(rest, b"" | b".py" | b".pyx"));
        // A folder of that name may hold only the settings for a server of that name.
        let is_code = |path: &&RepoPath| {
            let extension = path.as_bytes().rsplit(|byte| *byte == b'.').next().unwrap_or_default();
            matches!(extension, b"py" | b"pyx" | b"rs" | b"js" | b"mjs" | b"cjs" | b"jsx" | b"ts" | b"tsx")
        };
        self.tree.files.keys().chain(&self.changed).filter(is_code).any(|path| path.parts().any(is_named))
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::{layout, with};

    #[test]
    fn the_working_tree_lends_only_what_neither_side_has_touched() {
        let mut layout = layout(&["src/a.py", "link", "vendor@"]);
        layout.changed = ["new/a.py", "vendor", "file"].map(Into::into).into();
        layout.overlay.insert("laid/t.py".into(), vec![]);
        for path in [".venv", "src/node_modules", "vendor"] {
            assert!(layout.may_borrow(&path.into()), "{path}");
        }
        for path in ["src", "src/a.py", "link/below", "new", "file/below", "laid"] {
            assert!(!layout.may_borrow(&path.into()), "{path}");
        }
    }

    #[test]
    fn what_is_laid_over_a_tree_is_part_of_it_and_of_its_key() {
        let laid = |text: &str| {
            with(layout(&["a.py"]), |layout| _ = layout.overlay.insert("t.py".into(), text.into()))
        };
        assert_eq!(["a.py", "t.py", "b.py"].map(|path| laid("x").has(&path.into())), [true, true, false]);
        assert!(laid("x").key() == laid("x").key() && laid("x").key() != laid("y").key());
    }
}
