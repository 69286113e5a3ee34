//! What one role was served, and which files it has therefore covered.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use proto::{Bundle, CarriedRole, FilePart, RepoPath, Role, RoleCoverage, Skip};

#[derive(Debug, Default)]
pub struct Reading {
    /// For each file and the number of parts that it was cut into, the parts served.
    served: HashMap<(RepoPath, usize), BTreeSet<usize>>,
    covered: HashSet<RepoPath>,
    /// Covered in an earlier review. They are never served, so a skip of one means nothing.
    carried: BTreeSet<RepoPath>,
    skipped: BTreeMap<RepoPath, Skip>,
    submitted: bool,
}

impl Reading {
    pub fn after(earlier: &CarriedRole) -> Self {
        let carried = earlier.unchanged.iter().cloned().collect();
        Self { carried, submitted: earlier.submitted, ..Self::default() }
    }

    pub fn has_covered(&self, path: &RepoPath) -> bool {
        self.covered.contains(path) || self.carried.contains(path)
    }

    pub fn has_seen(&self, part: &FilePart) -> bool {
        self.served.get(&(part.path.clone(), part.parts)).is_some_and(|parts| parts.contains(&part.part))
    }

    pub fn serve(&mut self, parts: &[FilePart]) {
        for part in parts {
            self.served.entry((part.path.clone(), part.parts)).or_default().insert(part.part);
        }
    }

    /// A skipped file has to be served again, so that a later submission that merely fails to repeat
    /// the skip does not turn it into coverage.
    pub fn submit(&mut self, skipped: &[Skip]) {
        self.submitted = true;
        let skipped = skipped.iter().filter(|skip| !self.carried.contains(skip.path()));
        let skipped: HashMap<&RepoPath, &Skip> = skipped.map(|skip| (skip.path(), skip)).collect();
        self.served.retain(|(path, _), _| !skipped.contains_key(path));
        for ((path, _), _) in self.served.iter().filter(|((_, parts), served)| served.len() == *parts) {
            self.covered.insert(path.clone());
            self.skipped.remove(path);
        }
        for (path, skip) in skipped {
            self.covered.remove(path);
            self.skipped.insert(path.clone(), skip.clone());
        }
    }

    pub fn coverage(&self, role: &Role, bundle: &Bundle) -> RoleCoverage {
        let readable = bundle.files.iter().filter(|file| !file.kind.is_unreadable()).map(|file| &file.path);
        let (covered, open): (Vec<_>, Vec<_>) = readable.partition(|path| self.has_covered(path));
        let unread = open.into_iter().filter(|path| self.submitted && !self.skipped.contains_key(path));
        RoleCoverage {
            role: role.clone(),
            submitted: self.submitted,
            files_covered: covered.len(),
            carried: self.carried.iter().cloned().collect(),
            unread: unread.cloned().collect(),
            skipped: self.skipped.values().cloned().collect(),
        }
    }
}
