//! Compares the two sides, so that a red main blocks nobody and hides no new failure.

mod diagnostics;
mod names;

use std::collections::{BTreeSet, HashMap, HashSet};

use proto::limits::BLAMED_ITEMS;
use proto::{Blame, Bundle, Comparison, FailedTest, Level, RepoPath, Run, RunResult, Scope, Side};

use self::names::Renames;
use crate::observe::Observed;
use crate::parse::TestStatus;
use crate::source::Source;
use crate::{report, test_code};

/// In SHA-1 and in SHA-256.
const EMPTY_TREES: [&str; 2] = [
    "4b825dc642cb6eb9a060e54bf8d69288fbee4904",
    "6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321",
];

/// Whether the code was at fault. A `before` step that fails is an error, and still the code's doing.
pub fn fails(run: &Run) -> bool {
    run.result == RunResult::Fail || run.did_not_load
}

pub fn has_answer(run: &Run) -> bool {
    run.result.is_answer() || run.did_not_load
}

/// Such a base cannot say which tests the change broke.
pub fn ran_nothing(run: &Run) -> bool {
    run.did_not_load && run.tests.is_none_or(|tests| tests.passed == 0)
}

/// Notes on `first` what a second run of the same bytes gave.
pub fn confirm(mut first: Observed, second: &Observed) -> Observed {
    first.run.rerun = Some(second.run.result);
    if has_answer(&second.run) {
        let names = |side: &Observed| side.failing().map(|test| test.name.clone()).collect::<BTreeSet<_>>();
        first.flaky = names(&first).symmetric_difference(&names(second)).cloned().collect();
    }
    first
}

/// Absent where neither side's output named anything. `read` gives a frozen file.
pub fn blame(
    bundle: &Bundle,
    candidate: &Observed,
    base: &Observed,
    read: impl Fn(&RepoPath, Side) -> Source,
) -> Option<Blame> {
    if !(candidate.is_parsed || base.is_parsed)
        || !has_answer(&candidate.run)
        || !(has_answer(&base.run) || is_empty(bundle, &base.run))
    {
        return None;
    }
    let renames = Renames::new(bundle, candidate);
    let mut blame = tests(&renames, candidate, base);
    blame.diagnostics =
        diagnostics::introduced(bundle, &candidate.seen.diagnostics, &base.seen.diagnostics, &read);
    blame.already_there += candidate.seen.diagnostics.len() - blame.diagnostics.len();
    blame.doubt = doubt(bundle, &renames, [candidate, base], &blame, &read)
        .filter(|_| fails(&candidate.run) && fails(&base.run));
    report::sort_diagnostics(&mut blame.diagnostics);

    let lengths = [
        blame.introduced_tests.len(),
        blame.resolved_tests.len(),
        blame.flaky_tests.len(),
        blame.diagnostics.len(),
    ];
    blame.unlisted = lengths.iter().map(|length| length.saturating_sub(BLAMED_ITEMS)).sum();
    blame.introduced_tests.truncate(BLAMED_ITEMS);
    blame.resolved_tests.truncate(BLAMED_ITEMS);
    blame.flaky_tests.truncate(BLAMED_ITEMS);
    blame.diagnostics.truncate(BLAMED_ITEMS);
    for same_file in blame.diagnostics.chunk_by_mut(|a, b| a.path == b.path) {
        let source = read(&same_file[0].path, Side::Candidate);
        for diagnostic in same_file {
            let line = diagnostic.line.filter(|line| *line <= source.shown().len());
            diagnostic.excerpt = line.map(|line| source.excerpt(line..=line));
        }
    }
    Some(blame)
}

/// Whether the base has nothing for the command to fail on.
fn is_empty(bundle: &Bundle, base: &Run) -> bool {
    // A task may begin with files and no commit.
    let has_files = bundle.request.scope == Scope::Task && !EMPTY_TREES.contains(&bundle.base.tree.as_str());
    (bundle.base.commit.is_none() && !has_files) || base.nothing_to_run
}

/// Why a candidate with no new failure may only have stopped before it reached one.
fn doubt(
    bundle: &Bundle,
    renames: &Renames,
    [candidate, base]: [&Observed; 2],
    blame: &Blame,
    read: &impl Fn(&RepoPath, Side) -> Source,
) -> Option<String> {
    if candidate.trouble.is_some() {
        return candidate.trouble.clone();
    }
    let names_failures = base.failing().next().is_some() || !base.seen.diagnostics.is_empty();
    if names_failures && blame.already_there == 0 {
        return Some("it fails for another reason than the base does".into());
    }
    // A test in a changed file may have been deleted or given other parameters.
    let changed = bundle.files.iter().filter(|file| test_code::may_hold_tests(file.base_path()));
    let edited: Vec<_> =
        changed.flat_map(|file| test_code::definitions(&read(&file.path, Side::Base))).collect();
    let passed = base.seen.tests.iter().filter(|test| test.status == TestStatus::Passed);
    let mut absent = passed.filter(|test| !renames.is_in_candidate(&renames.present_name(&test.name)));
    let unreached = absent.find(|test| !edited.iter().any(|definition| test.name.contains(&definition.name)));
    let passes = |side: &Observed| side.run.tests.map(|tests| tests.passed);
    let has_fewer = !base.names_passes() && edited.is_empty() && passes(candidate) < passes(base);
    unreached
        .map(|test| format!("it never ran {}, which passes on the base", test.name))
        .or(has_fewer.then(|| "it ran fewer tests than the base".into()))
}

fn tests(renames: &Renames, candidate: &Observed, base: &Observed) -> Blame {
    let present_name = |name: &String| renames.present_name(name);
    // Counted, since two tests may share a name.
    let mut old: HashMap<String, usize> = HashMap::new();
    base.failing().for_each(|test| *old.entry(present_name(&test.name)).or_default() += 1);
    let flaky: BTreeSet<String> =
        candidate.flaky.iter().cloned().chain(base.flaky.iter().map(present_name)).collect();

    let mut blame = Blame::default();
    for test in candidate.failing().filter(|test| !flaky.contains(&test.name)) {
        match old.get_mut(&test.name).filter(|left| **left > 0) {
            Some(left) => (*left, blame.already_there) = (*left - 1, blame.already_there + 1),
            None => blame.introduced_tests.push(FailedTest {
                name: test.name.clone(),
                loaded: test.status == TestStatus::Failed,
                message: test.message.clone(),
            }),
        }
    }
    blame.introduced_tests.sort_by_key(|test| !test.loaded);
    let passed = candidate.seen.tests.iter().filter(|test| test.status == TestStatus::Passed);
    let passed: HashSet<&String> = passed.map(|test| &test.name).collect();
    let resolved =
        old.into_iter().filter(|(name, left)| *left > 0 && passed.contains(name) && !flaky.contains(name));
    blame.resolved_tests = resolved.map(|(name, _)| name).collect::<BTreeSet<_>>().into_iter().collect();
    blame.flaky_tests = flaky.into_iter().collect();
    blame
}

/// The two sides of one piece of evidence, as the ledger keeps them.
pub struct Sides<'a> {
    pub candidate: &'a Run,
    pub base: &'a Run,
    pub blame: Option<&'a Blame>,
    pub is_reproduction: bool,
}

pub fn compare(bundle: &Bundle, sides: &Sides) -> Comparison {
    let Sides { candidate, base, blame, is_reproduction } = *sides;
    let is_steady = |run: &Run| has_answer(run) && run.rerun.is_none_or(|again| again == run.result);
    // Whatever a command says in an empty folder, all the code that fails is new.
    if is_empty(bundle, base) && is_steady(candidate) && candidate.result == RunResult::Fail {
        return Comparison::Introduced;
    }
    if !is_steady(candidate) || !is_steady(base) {
        return Comparison::Inconclusive;
    }
    let none = Blame::default();
    let Blame { introduced_tests, flaky_tests, diagnostics, doubt, .. } = blame.unwrap_or(&none);
    let has_new = !introduced_tests.is_empty() || diagnostics.iter().any(|d| d.level == Level::Error);
    match (fails(candidate), fails(base)) {
        (false, false) => Comparison::PassesOnBoth,
        (false, true) => Comparison::Resolved,
        (true, _) if !has_new && !flaky_tests.is_empty() => Comparison::Inconclusive,
        (true, false) => Comparison::Introduced,
        // A reproduction may well need code that only the candidate has.
        (true, true) if ran_nothing(base) && is_reproduction && !candidate.did_not_load => {
            Comparison::Introduced
        }
        (true, true) if ran_nothing(base) => Comparison::Inconclusive,
        (true, true) if has_new || ran_nothing(candidate) => Comparison::Introduced,
        (true, true) if candidate.exit_code.is_none() && base.exit_code.is_some() => Comparison::Introduced,
        (true, true) if doubt.is_some() || candidate.exit_code != base.exit_code => Comparison::Inconclusive,
        (true, true) => Comparison::FailsOnBoth,
    }
}

#[cfg(test)]
mod tests;
