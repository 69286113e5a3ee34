//! What one role was served, and which files it has therefore covered.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use proto::{Bundle, FilePart, RepoPath, Role, RoleCoverage, Skip};

#[derive(Debug, Default)]
pub struct Reading {
    /// For each file and the number of parts that it was cut into, the parts served.
    served: HashMap<(RepoPath, usize), BTreeSet<usize>>,
    covered: HashSet<RepoPath>,
    skipped: BTreeMap<RepoPath, Skip>,
    submitted: bool,
}

impl Reading {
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
        let skipped: HashMap<&RepoPath, &Skip> = skipped.iter().map(|skip| (skip.path(), skip)).collect();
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
        let (covered, open): (Vec<_>, Vec<_>) = readable.partition(|path| self.covered.contains(path));
        let unread = open.into_iter().filter(|path| self.submitted && !self.skipped.contains_key(path));
        RoleCoverage {
            role: role.clone(),
            submitted: self.submitted,
            files_covered: covered.len(),
            unread: unread.cloned().collect(),
            skipped: self.skipped.values().cloned().collect(),
        }
    }
}
