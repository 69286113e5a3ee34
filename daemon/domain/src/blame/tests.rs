use proto::RunResult::{Fail, Pass, Timeout};
use proto::{Comparison::*, Diagnostic, Hunk};

use super::*;
use crate::parse::TestCase;
use crate::testing::{bundle, diagnostic, ran, with};

/// A side whose tests are written `a+` (passes), `a-` (fails) and `a?` (does not load).
fn side(result: RunResult, tests: &str) -> Observed {
    let case = |word: &str| {
        let (name, mark) = word.split_at(word.len() - 1);
        let status = [("+", TestStatus::Passed), ("-", TestStatus::Failed), ("?", TestStatus::NotLoaded)];
        TestCase::new(name, status.into_iter().find(|(known, _)| *known == mark).unwrap().1, "")
    };
    let mut side = Observed { is_parsed: true, ..Run::without_output(result, "").into() };
    side.seen.tests = tests.split_whitespace().map(case).collect();
    let (passed, failed) = (tests.matches('+').count(), tests.matches(['-', '?']).count());
    side.run.tests = Some(proto::TestCounts { passed, failed, skipped: 0 });
    side.run.did_not_load = tests.contains('?') && !tests.contains('-');
    side
}

#[track_caller]
fn check(candidate: Observed, base: Observed, expected: Comparison) {
    let blame = blame(&bundle(), &candidate, &base, |_, _| Source::default());
    let sides =
        Sides { candidate: &candidate.run, base: &base.run, blame: blame.as_ref(), is_reproduction: false };
    assert_eq!(compare(&bundle(), &sides), expected);
}

#[test]
fn sides_are_compared_test_by_test() {
    check(side(Fail, "a- b+"), side(Fail, "a- b+"), FailsOnBoth);
    check(side(Fail, "a- b+"), side(Fail, "a- b-"), FailsOnBoth);
    check(side(Fail, "a+ b-"), side(Fail, "a- b+"), Introduced);
    check(side(Fail, "a- new-"), side(Fail, "a-"), Introduced);
    check(side(Fail, "twin- twin-"), side(Fail, "twin- twin+"), Introduced);
    check(side(Fail, "all?"), side(Fail, "a- b+"), Introduced);
    check(side(Pass, "a+"), side(Fail, "a-"), Resolved);
}

#[test]
fn a_side_that_names_nothing_decides_nothing() {
    check(side(Fail, "all?"), side(Fail, "all?"), Inconclusive);
    check(side(Fail, "a-"), side(Fail, "all?"), Inconclusive);
    check(side(Fail, "a+"), side(Fail, "a-"), Inconclusive);
    check(side(Fail, "a-"), side(Fail, "a- unreached+"), Inconclusive);
    check(side(Fail, "a-"), side(Timeout, ""), Inconclusive);
}

#[test]
fn only_a_failure_that_repeats_counts() {
    let twice = |first, second| confirm(first, &second);
    check(twice(side(Fail, "a-"), side(Fail, "a-")), side(Pass, "a+"), Introduced);
    check(twice(side(Fail, "a-"), side(Pass, "a+")), side(Pass, "a+"), Inconclusive);
    check(twice(side(Fail, "a-"), side(Timeout, "")), side(Pass, "a+"), Inconclusive);
    check(twice(side(Fail, "a- b+"), side(Fail, "a+ b-")), side(Pass, "a+ b+"), Inconclusive);
    check(twice(side(Fail, "a- b-"), side(Fail, "a- b+")), side(Pass, "a+ b+"), Introduced);
    check(side(Fail, "a-"), twice(side(Fail, "a-"), side(Pass, "a+")), Inconclusive);
}

#[test]
fn fixing_one_diagnostic_does_not_pay_for_the_same_one_elsewhere() {
    let mut bundle = bundle();
    let hunk = |base_line, candidate_line, removed, added| Hunk { base_line, removed, candidate_line, added };
    bundle.files[0].hunks = vec![hunk(1, 1, 1, 0), hunk(3, 2, 1, 2), hunk(9, 9, 0, 1)];
    let at = |line: usize| Diagnostic {
        rule_id: "long".into(),
        level: Level::Error,
        path: "a.py".into(),
        line: Some(line),
        message: format!("{} characters", 90 + line),
        command_id: None,
        excerpt: None,
    };
    let read = |_: &RepoPath, side: Side| {
        Source::new((1..12).map(|n| format!("{side} {n}\n")).collect::<String>().as_bytes())
    };
    let new =
        diagnostics::introduced(&bundle, &[1, 2, 3, 5, 9, 11].map(at), &[1, 2, 3, 5, 10].map(at), &read);
    assert_eq!(new, [at(3), at(9)]);
}

#[test]
fn exit_codes_decide_where_no_output_names_anything() {
    let exit = |exit_code| Run { exit_code, ..ran(Fail) };
    let unloaded = || Run { did_not_load: true, ..ran(RunResult::Error) };
    let absent = || Run { nothing_to_run: true, ..ran(RunResult::Error) };
    for (candidate, base, is_reproduction, expected) in [
        (ran(Pass), ran(Pass), false, PassesOnBoth),
        (exit(Some(2)), exit(Some(1)), false, Inconclusive),
        (exit(None), exit(Some(1)), false, Introduced),
        (exit(None), exit(None), false, FailsOnBoth),
        (unloaded(), ran(Fail), false, Introduced),
        (ran(Fail), unloaded(), false, Inconclusive),
        (ran(Fail), unloaded(), true, Introduced),
        (ran(Fail), ran(Fail), true, FailsOnBoth),
        (unloaded(), unloaded(), true, Inconclusive),
        (ran(Fail), absent(), false, Introduced),
        (ran(Pass), absent(), false, Inconclusive),
        (Run { rerun: Some(Pass), ..ran(Fail) }, absent(), false, Inconclusive),
    ] {
        let sides = Sides { candidate: &candidate, base: &base, blame: None, is_reproduction };
        assert_eq!(compare(&bundle(), &sides), expected, "{candidate:?} against {base:?}");
    }
}

#[test]
fn against_a_base_with_no_files_every_failure_is_new() {
    for (scope, tree, expected) in [
        (Scope::Staged, "t", Introduced),
        (Scope::Task, EMPTY_TREES[0], Introduced),
        (Scope::Task, "t", FailsOnBoth),
    ] {
        let mut bundle = bundle();
        (bundle.request.scope, bundle.base.commit, bundle.base.tree) =
            (scope, None, proto::ObjectId::new(tree));
        let sides = Sides { candidate: &ran(Fail), base: &ran(Fail), blame: None, is_reproduction: false };
        assert_eq!(compare(&bundle, &sides), expected);
    }
}

#[test]
fn blame_sorts_each_test_and_follows_a_renamed_file() {
    let renamed = with(bundle(), |bundle| bundle.files[0].old_path = Some("old.py".into()));
    let candidate = confirm(
        side(Fail, "m? a.py::t- new- mended+ shaky- twin- twin+"),
        &side(Fail, "m? a.py::t- new- twin-"),
    );
    let base = side(Fail, "old.py::t- mended- shaky- twin- deleted-");
    let found = blame(&renamed, &candidate, &base, |_, _| Source::default()).unwrap();
    assert_eq!(
        found.describe_tests(),
        ["now fails: new", "does not load: m", "now passes: mended", "flaky: shaky"]
    );
    assert_eq!((found.already_there, found.doubt), (2, None));
}

#[test]
fn nothing_is_blamed_unless_both_sides_answer_and_one_is_understood() {
    let is_blamed = |candidate, base| blame(&bundle(), &candidate, &base, |_, _| Source::default()).is_some();
    assert!(is_blamed(side(Fail, "a-"), ran(Pass).into()) && !is_blamed(ran(Fail).into(), ran(Pass).into()));
    assert!(
        !is_blamed(side(Timeout, "a-"), side(Pass, "a+")) && !is_blamed(side(Fail, "a-"), side(Timeout, ""))
    );
}

#[test]
fn a_quiet_runner_that_passes_fewer_tests_may_have_stopped_early() {
    let quiet = |passed| with(side(Fail, "a-"), |side| side.run.tests.as_mut().unwrap().passed = passed);
    check(quiet(4), quiet(5), Inconclusive);
    check(quiet(5), quiet(5), FailsOnBoth);
    check(quiet(6), quiet(5), FailsOnBoth);
}

#[test]
fn a_new_error_is_blamed_with_its_excerpt_even_where_the_base_fails() {
    let at = |level, line| Diagnostic { line: Some(line), ..diagnostic(level) };
    let linted = |all: &[Diagnostic]| with(side(Fail, ""), |side| side.seen.diagnostics = all.into());
    let old = || linted(&[at(Level::Error, 2)]);
    let and = |level| linted(&[at(Level::Error, 2), at(level, 3)]);
    check(and(Level::Error), old(), Introduced);
    check(and(Level::Warning), old(), FailsOnBoth);
    check(linted(&[]), old(), Inconclusive);

    let found = blame(&bundle(), &and(Level::Error), &old(), |_, _| Source::new(b"a\nb\nc\n")).unwrap();
    assert_eq!((found.already_there, found.diagnostics[0].excerpt.as_ref().unwrap().lines.len()), (1, 3));
}

#[test]
fn an_untouched_line_below_an_edit_keeps_its_diagnostic() {
    let bundle = Bundle {
        files: vec![crate::testing::edited("a.py", "a\nb\nc\nd\ne\nf\n", "a\nb\nx\nf\n")],
        ..bundle()
    };
    let at = |line| [Diagnostic { line: Some(line), ..diagnostic(Level::Error) }];
    assert_eq!(diagnostics::introduced(&bundle, &at(4), &at(6), &|_, _| Source::default()), []);
}

#[test]
fn a_diagnostic_is_followed_through_a_rename_a_shift_and_a_move() {
    let (old, new) = ("a\nb\nmoved\nc\nd\nkept\ne\n", "a\nb\nc\nd\nkept\ne\nfresh\nmoved\n");
    let file =
        proto::ChangedFile { old_path: Some("old.py".into()), ..crate::testing::edited("a.py", old, new) };
    let bundle = Bundle { files: vec![file], ..bundle() };
    let at =
        |path: &str, line| Diagnostic { path: path.into(), line: Some(line), ..diagnostic(Level::Error) };
    let read = |_: &RepoPath, side| Source::new(if side == Side::Base { old } else { new }.as_bytes());
    let (candidate, base) = ([5, 7, 8].map(|line| at("a.py", line)), [3, 6].map(|line| at("old.py", line)));
    assert_eq!(diagnostics::introduced(&bundle, &candidate, &base, &read), [at("a.py", 7)]);
}
