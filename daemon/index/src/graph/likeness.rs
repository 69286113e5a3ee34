//! Finds the test files that resemble a change: in their paths, or in the names that they use.
//!
//! It reads vocabularies alone, so it also finds tests that reach the code through a framework.

use std::collections::{BTreeMap, BTreeSet};

use proto::Hunk;

use super::Graph;
use super::changes::{Change, Pair};
use crate::codebase::FileId;
use crate::vocabulary::Vocabulary;
use crate::word::{Word, names_in};

/// Changed files that tests are compared with, and names taken from the changed lines of each.
const SOURCES: usize = 50;
const NAMES: usize = 100;
/// A name that is merely on a changed line is a reason if at most one test file in so many has it.
const RARE: usize = 4;
/// Parts of a path that say nothing of its subject.
const FILLER: [&str; 11] =
    ["test", "spec", "it", "src", "lib", "main", "java", "kotlin", "init", "index", "mod"];

pub struct Likeness {
    pub file: FileId,
    pub score: f64,
    pub reason: String,
    /// The name that speaks most for it.
    pub name: Option<Word>,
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
        let is_test = |file, names: &Vocabulary| {
            names.has_tests() && self.code.is_live(file) && self.code[file].is_test()
        };
        let tests = self.code.find(source, is_test);

        let symbols = changes.iter().map(|change| &change.symbol.symbol.id).filter(|id| id.path == *path);
        let stem = String::from_utf8_lossy(self.code[source].stem());
        let subjects: BTreeSet<&str> =
            symbols.flat_map(|id| names_in(&id.name)).take(NAMES).chain([&*stem]).collect();
        let written = self.written_names(pair);
        let written = || written.iter().map(String::as_str);
        let by_names = Votes::count(
            tests.len(),
            weighted(subjects.iter().copied(), 1.0).chain(weighted(written(), 0.25)),
            |test, name| self.code.vocabulary(tests[test]).is_some_and(|names| names.mentions(*name)),
        );

        let (own_name, folders) = (topics(&stem), topics(&self.code[source].folder().text()));
        let in_symbols: BTreeSet<String> = subjects.iter().flat_map(|name| topics(name)).collect();
        let in_lines: BTreeSet<String> = written().flat_map(topics).collect();
        let all_topics = [(&own_name, 1.0), (&folders, 0.6), (&in_symbols, 0.5), (&in_lines, 0.25)];
        let all_topics =
            all_topics.into_iter().flat_map(|(all, weight)| weighted(all.iter().map(String::as_str), weight));
        let by_path = Votes::count(tests.len(), all_topics, |test, topic| {
            self.topics_of(tests[test]).1.contains(topic)
        });

        let likeness = |(index, file): (usize, &FileId)| {
            let is_namesake = !own_name.is_empty() && self.topics_of(*file).0 == words_of(&own_name);
            let reason = match (by_names.best[index], by_path.best[index]) {
                _ if is_namesake => format!("it is named after {path}"),
                (Some(name), _) => format!("it mentions `{name}`"),
                (None, Some(topic)) => format!("its path has the word `{topic}`"),
                (None, None) => return None,
            };
            let score =
                2.0 * by_names.shares[index] + by_path.shares[index] + f64::from(u8::from(is_namesake));
            Some(Likeness { file: *file, score, reason, name: by_names.best[index].map(Word::of) })
        };
        tests.iter().enumerate().filter_map(likeness).collect()
    }

    /// The names on the changed lines of either side.
    fn written_names(&self, pair: &Pair) -> BTreeSet<String> {
        let of_side = |file: Option<FileId>, lines_of: fn(&Hunk) -> (usize, usize)| {
            let text = file.map(|file| self.code.text(file)).unwrap_or_default();
            let lines: Vec<&str> = text.lines().collect();
            let changed = pair
                .file
                .hunks
                .iter()
                .map(lines_of)
                .flat_map(|(first, count)| lines.iter().skip(first - 1).take(count));
            let names: BTreeSet<&str> =
                changed.take(NAMES).flat_map(|line| names_in(line)).filter(|name| name.len() > 3).collect();
            names.into_iter().take(NAMES).map(String::from).collect::<Vec<_>>()
        };
        let added = of_side(pair.after, |hunk| (hunk.candidate_line, hunk.added));
        added.into_iter().chain(of_side(pair.before, |hunk| (hunk.base_line, hunk.removed))).collect()
    }

    /// Those of a test file's name, and those of its whole path.
    fn topics_of(&self, test: FileId) -> &(BTreeSet<Word>, BTreeSet<Word>) {
        let file = &self.code[test];
        file.topics.get_or_init(|| {
            let own = topics(&String::from_utf8_lossy(file.stem()));
            let all = topics(&file.folder().text()).into_iter().chain(own.clone()).collect();
            (words_of(&own), words_of(&all))
        })
    }
}

/// How much of a change's names, or of its topics, each test file has.
struct Votes<'a> {
    /// From 0 to 1, which is the best file's.
    shares: Vec<f64>,
    /// What speaks most for each file, if anything is telling enough to list it for.
    best: Vec<Option<&'a str>>,
}

impl<'a> Votes<'a> {
    fn count(
        files: usize,
        signs: impl Iterator<Item = (&'a str, f64)>,
        has: impl Fn(usize, &Word) -> bool,
    ) -> Self {
        let (mut sums, mut best) = (vec![0.0; files], vec![(0.0, None); files]);
        for (sign, weight) in signs {
            let word = Word::of(sign);
            let holders: Vec<usize> = (0..files).filter(|file| has(*file, &word)).collect();
            // What few tests have says most.
            let vote = weight * (1.0 + files as f64 / (1.0 + holders.len() as f64)).ln().powi(2);
            let is_telling = weight >= 0.5 || holders.len() * RARE <= files;
            for file in holders {
                sums[file] += vote;
                if is_telling && vote > best[file].0 {
                    best[file] = (vote, Some(sign));
                }
            }
        }
        let most = sums.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
        Self {
            shares: sums.iter().map(|sum| sum / most).collect(),
            best: best.into_iter().map(|(_, sign)| sign).collect(),
        }
    }
}

fn weighted<'a>(signs: impl Iterator<Item = &'a str>, weight: f64) -> impl Iterator<Item = (&'a str, f64)> {
    signs.map(move |sign| (sign, weight))
}

fn words_of(topics: &BTreeSet<String>) -> BTreeSet<Word> {
    topics.iter().map(Word::of).collect()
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
