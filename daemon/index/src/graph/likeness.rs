//! Finds the test files that resemble a change: in their paths, or in the names that they use.
//!
//! It reads vocabularies alone, so it also finds tests that reach the code through a framework.

use std::collections::{BTreeMap, BTreeSet};

use proto::RepoPath;

use super::Graph;
use super::changes::{Change, Pair};
use crate::codebase::FileId;
use crate::word::{Word, names_in};

/// Changed files that tests are compared with, and names taken from the changed lines of each.
const SOURCES: usize = 50;
const NAMES: usize = 100;
/// Parts of a path that say nothing of its subject.
const FILLER: [&str; 11] =
    ["test", "spec", "it", "src", "lib", "main", "java", "kotlin", "init", "index", "mod"];

pub struct Likeness {
    pub file: FileId,
    pub score: f64,
    pub reason: String,
}

impl Graph<'_> {
    pub(super) fn likenesses(&self, pairs: &[Pair], changes: &[Change]) -> Vec<Likeness> {
        let sources = pairs.iter().filter_map(|pair| Some((pair, pair.after.or(pair.before)?)));
        let mut best: BTreeMap<FileId, Likeness> = BTreeMap::new();
        for (pair, source) in sources.filter(|(_, file)| !self.code[*file].is_test()).take(SOURCES) {
            for likeness in self.tests_like(pair, source, changes) {
                if best.get(&likeness.file).is_none_or(|known| known.score < likeness.score) {
                    best.insert(likeness.file, likeness);
                }
            }
        }
        best.into_values().collect()
    }

    fn tests_like(&self, pair: &Pair, source: FileId, changes: &[Change]) -> Vec<Likeness> {
        let path = &self.code[source].path;
        let tests = self.code.find(source, |file, _| self.code.is_live(file) && self.code[file].is_test());
        // What few tests have says most.
        let rarity = |holders: usize| (1.0 + tests.len() as f64 / (1.0 + holders as f64)).ln().powi(2);

        let symbols = changes.iter().map(|change| &change.symbol.symbol.id).filter(|id| id.path == *path);
        let stem = String::from_utf8_lossy(self.code[source].stem());
        let subjects: BTreeSet<&str> =
            symbols.flat_map(|id| names_in(&id.name)).chain([&*stem]).take(NAMES).collect();
        let text = self.code.text(source);
        let lines: Vec<&str> = text.lines().collect();
        let added = pair
            .file
            .hunks
            .iter()
            .flat_map(|hunk| lines.iter().skip(hunk.candidate_line - 1).take(hunk.added));
        let written: BTreeSet<&str> =
            added.flat_map(|line| names_in(line)).filter(|name| name.len() > 3).collect();
        let weighted = subjects
            .iter()
            .map(|name| (*name, 1.0))
            .chain(written.into_iter().take(NAMES).map(|name| (name, 0.25)));

        let (mut by_names, mut named) = (vec![0.0; tests.len()], vec![None; tests.len()]);
        for (name, weight) in weighted {
            let word = Word::of(name);
            let has_it =
                |index: &usize| self.code.vocabulary(tests[*index]).is_some_and(|names| names.mentions(word));
            let holders: Vec<usize> = (0..tests.len()).filter(has_it).collect();
            for index in &holders {
                by_names[*index] += weight * rarity(holders.len());
                named[*index] = named[*index].or(Some(name).filter(|name| subjects.contains(name)));
            }
        }
        let (own_name, own_folders) = (topics(&stem), topics(&path.parent().unwrap_or_default().text()));
        let their_topics: Vec<_> = tests.iter().map(|test| self.topics_of(*test)).collect();
        let mut by_path = vec![0.0; tests.len()];
        for (topic, weight) in
            own_name.iter().map(|it| (it, 1.0)).chain(own_folders.iter().map(|it| (it, 0.6)))
        {
            let holders: Vec<usize> =
                (0..tests.len()).filter(|index| their_topics[*index].1.contains(topic)).collect();
            holders.iter().for_each(|index| by_path[*index] += weight * rarity(holders.len()));
        }

        let [most_by_names, most_by_path] =
            [&by_names, &by_path].map(|all| all.iter().copied().fold(f64::MIN_POSITIVE, f64::max));
        let likeness = |(index, file): (usize, &FileId)| {
            let is_namesake = !own_name.is_empty() && their_topics[index].0 == own_name;
            let reason = match named[index] {
                _ if is_namesake => format!("it is named after {path}"),
                Some(name) => format!("it mentions `{name}`"),
                None if by_path[index] > 0.0 => format!("its path resembles {path}"),
                None => return None,
            };
            let by_path = by_path[index] / most_by_path * (1.0 + f64::from(u8::from(is_namesake)));
            Some(Likeness { file: *file, score: 2.0 * by_names[index] / most_by_names + by_path, reason })
        };
        tests.iter().enumerate().filter_map(likeness).collect()
    }

    /// Those of a test file's name, and those of its whole path.
    fn topics_of(&self, test: FileId) -> &(BTreeSet<String>, BTreeSet<String>) {
        let file = &self.code[test];
        file.topics.get_or_init(|| {
            let own = topics(&String::from_utf8_lossy(file.stem()));
            let all = topics(&RepoPath::text(&file.folder())).into_iter().chain(own.clone()).collect();
            (own, all)
        })
    }
}

/// `order` and `item`, of `test_OrderItems`.
fn topics(text: &str) -> BTreeSet<String> {
    let mut spaced = String::new();
    for (previous, letter) in [' '].into_iter().chain(text.chars()).zip(text.chars()) {
        if previous.is_lowercase() && letter.is_uppercase() {
            spaced.push(' ');
        }
        spaced.extend(letter.to_lowercase());
    }
    let singular =
        spaced.split(|it: char| !it.is_alphanumeric()).map(|word| word.strip_suffix('s').unwrap_or(word));
    singular.filter(|word| !word.is_empty() && !FILLER.contains(word)).map(Into::into).collect()
}
