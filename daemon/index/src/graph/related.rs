//! Ranks the tests that bear on a change: by the calls that lead from them to it, and by names.

use std::collections::{BTreeMap, VecDeque};

use proto::limits::SEARCHED_BYTES;
use proto::text::count;
use proto::{Confidence, RelatedTest, SymbolChange, TOP_LEVEL};
use rustc_hash::FxHashSet;

use super::Graph;
use super::changes::{Change, Pair};
use super::likeness::Likeness;
use super::uses::Effort;
use crate::codebase::FileId;
use crate::outline::{Def, Kind, Usage};
use crate::resolve::DefId;
use crate::word::Word;

/// Calls between a test and a symbol. The longer way is tried only while no test has been found.
const STEPS: (usize, usize) = (2, 6);
/// Functions visited on the way from one symbol, and from all.
const VISITS: (usize, usize) = (40, 600);
/// Source that is read for each of those functions, and for all.
const READ_BYTES: (u64, u64) = (SEARCHED_BYTES / 128, SEARCHED_BYTES / 32);
/// What a call counts for, against one that is a step nearer.
const FADING: f64 = 0.35;
const FILES_LISTED: usize = 20;
const TESTS_LISTED: usize = 100;
/// So many files are each given a place before any has a second.
const LEADING_FILES: usize = 5;
/// So many are parsed for their tests, where no call leads from one.
const NAMED_FILES: usize = 2;

#[derive(Default)]
struct TestFile {
    score: f64,
    /// The name that it shares with the change.
    name: Option<Word>,
    /// `None` stands for the file as a whole.
    tests: BTreeMap<Option<Def>, Tie>,
}

struct Tie {
    weight: f64,
    confidence: Confidence,
    reason: String,
}

struct Budget {
    visits: usize,
    bytes: u64,
}

impl Graph<'_> {
    /// Also says of each changed function whether a test reaches it.
    pub(super) fn related_tests(&self, pairs: &[Pair], changes: &mut [Change]) -> Vec<RelatedTest> {
        let mut files: BTreeMap<FileId, TestFile> = BTreeMap::new();
        let mut budget = Budget { visits: VISITS.1, bytes: READ_BYTES.1 };
        for change in changes.iter_mut() {
            let is_removed = change.symbol.change == SymbolChange::Removed;
            let is_test_code = self.is_test_code(change.id.file, Some(change.id.def));
            let (mut ties, is_exhausted) = self.ties_to(change, &mut budget);
            if !is_removed && !is_test_code && self.now.kind(change.id).is_callable() {
                let is_reached = ties.iter().any(|(.., tie)| tie.confidence != Confidence::Possible);
                change.symbol.is_tested = (is_reached || is_exhausted).then_some(is_reached);
            }
            if !is_removed && self.is_test(change.id) {
                let tie = Tie {
                    weight: 0.5,
                    confidence: Confidence::Certain,
                    reason: "the change edits it".into(),
                };
                ties.push((change.id.file, Some(change.id.def), tie));
            }
            // A symbol that every test uses says little about any of them.
            let mut weights: BTreeMap<FileId, f64> = BTreeMap::new();
            for (file, test, tie) in ties {
                *weights.entry(file).or_default() += tie.weight;
                let tests = &mut files.entry(file).or_default().tests;
                if tests.get(&test).is_none_or(|known| known.weight < tie.weight) {
                    tests.insert(test, tie);
                }
            }
            let total: f64 = weights.values().map(|weight| weight.sqrt()).sum();
            for (file, weight) in weights {
                files.entry(file).or_default().score += weight.sqrt() / total.max(1.0);
            }
        }
        files.values_mut().for_each(|file| file.score = 2.0 * file.score.sqrt());
        for Likeness { file, score, reason, name } in self.likenesses(pairs, changes) {
            let known = files.entry(file).or_default();
            (known.score, known.name) = (known.score + score, name);
            if known.tests.is_empty() {
                known.tests.insert(None, Tie { weight: 0.0, confidence: Confidence::Possible, reason });
            }
        }
        self.ranked(files)
    }

    /// The tests from which calls lead to a symbol, and whether every way to it was followed to its end.
    fn ties_to(&self, change: &Change, budget: &mut Budget) -> (Vec<(FileId, Option<Def>, Tie)>, bool) {
        let name = &change.symbol.symbol.id.name;
        let mut unvisited = VecDeque::from([(change.id, 0, Confidence::Certain)]);
        let mut seen = FxHashSet::from_iter([change.id]);
        let (mut ties, mut is_exhausted, mut visits) = (Vec::<(_, _, Tie)>::new(), true, 0);
        while let Some((id, step, so_far)) = unvisited.pop_front() {
            let has_tie = ties.iter().any(|(.., tie)| tie.confidence != Confidence::Possible);
            if step > 0
                && (step >= if has_tie { STEPS.0 } else { STEPS.1 }
                    || visits >= VISITS.0
                    || budget.visits == 0)
            {
                return (ties, false);
            }
            (visits, budget.visits) = (visits + 1, budget.visits.saturating_sub(usize::from(step > 0)));
            // With a test in hand, a few more are not worth much time.
            let effort = Effort {
                bytes: if has_tie { READ_BYTES.0 / 8 } else { READ_BYTES.0 },
                patience: READ_BYTES.0 / 2,
            };
            let search = self.search_within(id, effort, &mut budget.bytes);
            is_exhausted &=
                search.files_left == 0 && !self.code.has_unscanned() && !self.may_be_called_unseen(id);

            for found in search.uses.iter().filter(|found| found.reference.usage != Usage::Import) {
                let (file, outline) = (found.file, self.code.outline(found.file));
                let confidence = so_far.max(self.weigh(file, found.basis).0);
                let around = || outline.outwards(found.reference.within).map(|def| DefId { file, def });
                let test = around().filter(|id| self.is_test(*id)).last();
                if self.is_test_code(file, found.reference.within) {
                    let verb = if self.is_call(id, found) { "calls" } else { "uses" };
                    let reason = match step {
                        _ if confidence == Confidence::Possible => {
                            format!("it may use `{}`", self.symbol_id(id).name)
                        }
                        0 => format!("it {verb} `{name}`"),
                        _ => format!("it {verb} `{}`, which leads to `{name}`", self.symbol_id(id).name),
                    };
                    let weight = FADING.powi(step as i32 + i32::from(found.basis.is_none()));
                    ties.push((file, test.map(|test| test.def), Tie { weight, confidence, reason }));
                }
                // A lambda or a nested function runs as a part of the function that holds it.
                let function = around().filter(|id| self.now.kind(*id).is_callable()).last();
                match function.filter(|_| test.is_none()) {
                    _ if found.basis.is_none() => is_exhausted = false,
                    Some(function) if seen.insert(function) => {
                        unvisited.push_back((function, step + 1, confidence))
                    }
                    None if !self.is_call(id, found) => is_exhausted = false,
                    _ => {}
                }
            }
            let outline = self.code.outline(id.file);
            let outer = outline[id.def]
                .parent
                .filter(|def| outline[*def].kind.is_callable())
                .map(|def| DefId { def, ..id });
            unvisited
                .extend(outer.filter(|outer| seen.insert(*outer)).map(|outer| (outer, step + 1, so_far)));
        }
        (ties, is_exhausted)
    }

    /// By a framework, through an operator, or as a method of an outside interface.
    fn may_be_called_unseen(&self, id: DefId) -> bool {
        let outline = self.code.outline(id.file);
        let definition = &outline[id.def];
        let parent = definition.parent.map(|parent| &outline[parent]);
        let is_in_trait = parent.is_some_and(|it| it.kind == Kind::Extension && !it.supertypes.is_empty());
        let is_hook = definition.own_name().starts_with("__") && definition.word != Word::CONSTRUCTOR;
        let is_wrapped = definition.traits.is_decorated && definition.kind != Kind::Property;
        is_in_trait
            || is_hook
            || is_wrapped
            || self.now.owners(id).into_iter().any(|it| self.now.lineage(it).is_open)
    }

    fn tests_naming(&self, file: FileId, name: Option<Word>) -> Vec<Def> {
        let Some(name) =
            name.filter(|_| self.code.take_in(&mut vec![file], &mut { READ_BYTES.0 }).is_empty())
        else {
            return Vec::new();
        };
        let outline = self.code.outline(file);
        let around =
            outline.references_to(name).iter().flat_map(|reference| outline.outwards(reference.within));
        around.filter(|def| self.is_test(DefId { file, def: *def })).collect()
    }

    fn ranked(&self, files: BTreeMap<FileId, TestFile>) -> Vec<RelatedTest> {
        let has_tests = |(file, found): &(FileId, TestFile)| {
            found.tests.keys().any(Option::is_some)
                || self.code.vocabulary(*file).is_some_and(|names| names.has_tests())
        };
        let mut files: Vec<_> = files.into_iter().filter(has_tests).collect();
        files.sort_by(|(a, one), (b, other)| {
            other.score.total_cmp(&one.score).then_with(|| self.code[*a].path.cmp(&self.code[*b].path))
        });
        let unlisted = files.split_off(files.len().min(FILES_LISTED));
        let mut all = Vec::new();
        for (place, (file, TestFile { mut tests, name, .. })) in files.into_iter().enumerate() {
            if place < NAMED_FILES && !tests.keys().any(Option::is_some) {
                let reason = tests.get(&None).map(|tie| tie.reason.clone()).unwrap_or_default();
                let tie = || Tie { weight: 0.0, confidence: Confidence::Possible, reason: reason.clone() };
                tests.extend(self.tests_naming(file, name).into_iter().map(|test| (Some(test), tie())));
            }
            let mut tests = most_specific(tests);
            tests.sort_by(|(_, a), (_, b)| b.weight.total_cmp(&a.weight));
            for (number, (test, Tie { confidence, reason, .. })) in tests.into_iter().enumerate() {
                let symbol = test.map(|def| self.symbol(DefId { file, def }));
                let (name, span) =
                    symbol.map_or((TOP_LEVEL.into(), [1, 1]), |it| (it.id.name, [it.line, it.end_line]));
                let is_leading = number == 0 && place < LEADING_FILES;
                all.push((
                    !is_leading,
                    RelatedTest { path: self.code[file].path.clone(), name, span, confidence, reason },
                ));
            }
        }
        all.sort_by_key(|(follows, _)| *follows);
        let ties = unlisted
            .into_iter()
            .flat_map(|(_, file)| most_specific(file.tests))
            .map(|(_, tie)| tie.confidence);
        let cut = all.iter().skip(TESTS_LISTED).map(|(_, test)| test.confidence).chain(ties);
        // A guess from names alone is no loss: some file always comes next.
        let lost = cut.filter(|confidence| *confidence != Confidence::Possible).count();
        self.code.leave_out(lost, |lost| count(lost, "related test"));
        all.into_iter().map(|(_, test)| test).take(TESTS_LISTED).collect()
    }
}

/// A file as a whole counts only where none of its tests does.
fn most_specific(mut tests: BTreeMap<Option<Def>, Tie>) -> Vec<(Option<Def>, Tie)> {
    if tests.len() > 1 {
        tests.remove(&None);
    }
    tests.into_iter().collect()
}
