//! Whether a change's new tests fail without the change.

use std::collections::BTreeMap;

use proto::{Bundle, ChangedFile, Command, Diagnostic, Level, Mode, RepoPath, RunResult, Side};

use crate::observe::Observed;
use crate::parse::{TestCase, TestStatus};
use crate::patterns::Patterns;
use crate::source::Source;
use crate::test_code::{self, Definition};
use crate::{invocation, purpose};

pub const RULE: &str = "test-passes-without-change";

const RUST_TESTS: &str = "\n#[cfg(test)]\nmod tests {";

/// The candidate's tests, to be laid over the base.
pub struct Trial {
    pub overlay: BTreeMap<RepoPath, Vec<u8>>,
    new_tests: Vec<(RepoPath, Definition)>,
}

impl Trial {
    /// Absent unless the change has both new tests of this command and other code for them to test.
    pub fn plan(
        bundle: &Bundle,
        command: &Command,
        candidate: &Observed,
        read: impl Fn(&RepoPath, Side) -> Vec<u8>,
    ) -> Option<Self> {
        let runs_tests = candidate.is_parsed && command.parser.is_none_or(proto::Parser::names_tests);
        if command.skip_bite
            || !runs_tests
            || invocation::mentions(command, invocation::FILES)
            || bundle.base.commit.is_none()
        {
            return None;
        }
        let mut trial = Self { overlay: BTreeMap::new(), new_tests: Vec::new() };
        let mut changes_code = false;
        let (patterns, cwd) = (Patterns::validated(&command.paths), command.folder());
        let is_file = |file: &ChangedFile| {
            file.candidate.as_ref().is_some_and(|v| matches!(v.mode, Mode::File | Mode::Executable))
        };
        for file in
            bundle.files.iter().filter(|file| !purpose::is_prose(&file.path) || purpose::is_test(&file.path))
        {
            if !is_file(file) || !test_code::may_hold_tests(&file.path) {
                changes_code |= !purpose::is_test(&file.path);
                continue;
            }
            let [old, new] = [Side::Base, Side::Candidate].map(|side| read(&file.path, side));
            let (old_source, new_source) = (Source::new(&old), Source::new(&new));
            let laid = if purpose::is_test(&file.path) {
                Some(new.clone())
            } else {
                with_rust_tests(&old_source, &new_source)
            };
            changes_code |= laid.as_ref() != Some(&new);
            let Some(laid) = laid else { continue };
            if file.path.is_within(&cwd) && (command.paths.is_empty() || patterns.matches(&file.path)) {
                let added = test_code::added(&old_source, &new_source);
                trial.new_tests.extend(added.into_iter().map(|test| (file.path.clone(), test)));
            }
            trial.overlay.insert(file.path.clone(), laid);
        }
        // Where the runner names what passed, a test that it does not name is not this command's.
        if candidate.names_passes() {
            trial
                .new_tests
                .retain(|(_, test)| statuses(candidate, test).any(|status| status == TestStatus::Passed));
        }
        (changes_code && !trial.new_tests.is_empty()).then_some(trial)
    }

    pub fn diagnostics(&self, command: &Command, without_change: &Observed) -> Vec<Diagnostic> {
        let passes = |test: &Definition| match statuses(without_change, test).collect::<Vec<_>>()[..] {
            [] => without_change.run.result == RunResult::Pass && !without_change.names_passes(),
            ref named => named.iter().all(|status| *status == TestStatus::Passed),
        };
        let toothless =
            self.new_tests.iter().filter(|(_, test)| passes(test)).map(|(path, test)| Diagnostic {
                rule_id: RULE.into(),
                level: Level::Warning,
                path: path.clone(),
                line: Some(test.line),
                message: format!(
                    "The new test `{}` does not fail in {} without the change",
                    crate::secrets::redact(&test.name),
                    command.id
                ),
                command_id: None,
                excerpt: None,
            });
        toothless.take(proto::limits::BLAMED_ITEMS).collect()
    }
}

/// The base's code, with the candidate's test module after it.
fn with_rust_tests(base: &Source, candidate: &Source) -> Option<Vec<u8>> {
    let (_, tests) = candidate.text().split_once(RUST_TESTS)?;
    let code = base.text().split(RUST_TESTS).next().filter(|code| !code.is_empty())?;
    Some([code, RUST_TESTS, tests].concat().into_bytes())
}

/// A runner adds a file or class before a test's name, and parameters after it.
fn statuses<'a>(observed: &'a Observed, test: &'a Definition) -> impl Iterator<Item = TestStatus> + 'a {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let is_it = move |case: &&TestCase| {
        case.name.match_indices(&test.name).any(|(at, found)| {
            let rest = &case.name[at + found.len()..];
            !case.name[..at].ends_with(is_word)
                && (rest.is_empty() || rest.starts_with(['[', '(', '/']) || rest.starts_with(" ("))
        })
    };
    observed.seen.tests.iter().filter(is_it).map(|case| case.status)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{bundle, command, edited, ran, with};

    const CODE: [&str; 3] = ["a.py", "old\n", "new\n"];
    const TEST: [&str; 3] = ["test_a.py", "def test_old():\n", "def test_old():\ndef test_new():\n"];

    fn side(result: RunResult, tests: &[(&str, TestStatus)]) -> Observed {
        let tests = tests.iter().map(|(name, status)| TestCase::new(*name, *status, "")).collect();
        with(Observed { is_parsed: true, ..ran(result).into() }, |side| side.seen.tests = tests)
    }

    /// Each file is its path, its base and its candidate.
    fn trial(keys: &str, files: &[[&str; 3]], passed: &str) -> Option<Trial> {
        let bundle = Bundle {
            files: files.iter().map(|[path, old, new]| edited(path, old, new)).collect(),
            ..bundle()
        };
        let read = |path: &RepoPath, side| {
            files.iter().find(|file| file[0] == path.text()).unwrap()[if side == Side::Base { 1 } else { 2 }]
                .into()
        };
        Trial::plan(&bundle, &command(keys), &side(RunResult::Pass, &[(passed, TestStatus::Passed)]), read)
    }

    #[test]
    fn a_trial_needs_new_tests_of_this_command_and_other_code_for_them_to_test() {
        for (keys, files, passed, is_tried) in [
            ("id: c", &[CODE, TEST][..], "test_a.py::test_new[1]", true),
            ("id: c", &[CODE, TEST], "test_newer", false),
            ("id: c", &[CODE, TEST], "a_test_new", false),
            ("id: c", &[["README.md", "a\n", "b\n"], TEST], "test_new", false),
            ("id: c, skipBite: true", &[CODE, TEST], "test_new", false),
            ("id: c, parser: ruff", &[CODE, TEST], "test_new", false),
            ("id: c, cwd: web", &[CODE, TEST], "test_new", false),
            ("id: c, paths: ['*.js']", &[CODE, TEST], "test_new", false),
            ("id: c, before: [[c, '{files}']]", &[CODE, TEST], "test_new", false),
        ] {
            assert_eq!(trial(keys, files, passed).is_some(), is_tried, "{keys}, {files:?}, {passed}");
        }
        let [old, new] = ["old", "new"].map(|code| format!("{code}{RUST_TESTS}\n#[test]\nfn t() {{}}\n}}\n"));
        assert_eq!(
            trial("id: c", &[["a.rs", "old", &new]], "t").unwrap().overlay[&"a.rs".into()],
            old.as_bytes()
        );
    }

    #[test]
    fn a_new_test_is_toothless_if_it_passes_without_the_change() {
        use TestStatus::{Failed, Passed};
        let trial = trial("id: c", &[CODE, TEST], "test_new").unwrap();
        for (without_change, toothless) in [
            (side(RunResult::Fail, &[("test_new", Passed), ("other", Failed)]), 1),
            (side(RunResult::Fail, &[("test_new[1]", Passed), ("test_new[2]", Failed)]), 0),
            (side(RunResult::Pass, &[]), 1),
            (side(RunResult::Fail, &[]), 0),
            (side(RunResult::Pass, &[("other", Passed)]), 0),
        ] {
            assert_eq!(
                trial.diagnostics(&command("id: c"), &without_change).len(),
                toothless,
                "{without_change:?}"
            );
        }
    }
}
