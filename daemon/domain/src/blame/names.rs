//! What a test of the base is called on the candidate. Runners name a test by its file, as a path or as
//! a module, so renaming the file renames the test.

use std::collections::HashSet;

use proto::{Bundle, RepoPath};

use crate::observe::Observed;

pub struct Renames<'a> {
    /// Old and new.
    spellings: Vec<(String, String)>,
    candidate: HashSet<&'a str>,
}

impl<'a> Renames<'a> {
    pub fn new(bundle: &Bundle, candidate: &'a Observed) -> Self {
        let spell = |path: &RepoPath| {
            let stem = |text: &str| text.rsplit_once('.').map_or(text, |(stem, _)| stem).to_owned();
            [path.to_string(), stem(&path.text()).replace('/', "."), stem(&path.file_name())]
        };
        let renamed = bundle.files.iter().filter_map(|file| Some((file.old_path.as_ref()?, &file.path)));
        Self {
            spellings: renamed
                .flat_map(|(old, new)| spell(old).into_iter().zip(spell(new)))
                .filter(|(old, _)| !old.is_empty())
                .collect(),
            candidate: candidate.seen.tests.iter().map(|test| test.name.as_str()).collect(),
        }
    }

    pub fn is_in_candidate(&self, name: &str) -> bool {
        self.candidate.contains(name)
    }

    /// The file's name may stand in a test's more than once, so only a result that the candidate has counts.
    pub fn present_name(&self, name: &str) -> String {
        let guesses = self.spellings.iter().flat_map(|(old, new)| {
            name.match_indices(old)
                .map(move |(at, _)| format!("{}{new}{}", &name[..at], &name[at + old.len()..]))
        });
        std::iter::once(name.to_owned())
            .chain(guesses)
            .find(|guess| self.is_in_candidate(guess))
            .unwrap_or_else(|| name.into())
    }
}
