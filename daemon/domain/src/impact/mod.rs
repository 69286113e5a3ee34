//! What is decided about an impact, whichever provider made it: its order, its size and its diagnostics.

mod diagnose;
mod imports;
mod merge;
mod rank;
#[cfg(test)]
mod tests;
mod trim;

use proto::{ChangedFile, Impact, RepoConfig, RepoPath};

pub use self::diagnose::{REMOVED_SYMBOL_USED, SIGNATURE_CALLERS, UNTESTED_CHANGE};
pub use self::imports::{IMPORT_CYCLE, LAYER_RULE};
pub use self::merge::supplement;
pub use self::trim::Redactor;
use crate::builtin::Checks;
use crate::source::Source;

/// A provider's answer made fit to store, and what it shows. `files` are sorted by path, and `read` gives
/// a file of the candidate.
pub fn conclude(
    mut impact: Impact,
    files: &[ChangedFile],
    trusted: &RepoConfig,
    read: impl FnMut(&RepoPath) -> Source,
) -> (Impact, Checks) {
    rank::rank(&mut impact, files);
    // Before the lists are cut, so that no broken line is lost with them.
    let checks = diagnose::diagnose(&impact, files, trusted, read);
    trim::cap(&mut impact);
    Redactor::default().impact(&mut impact);
    (impact, checks)
}

fn changed_file<'a>(files: &'a [ChangedFile], path: &RepoPath) -> Option<&'a ChangedFile> {
    files.get(files.binary_search_by(|file| file.path.cmp(path)).ok()?)
}
