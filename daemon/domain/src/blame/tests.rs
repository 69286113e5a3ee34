use proto::RunResult::{Fail, Pass, Timeout};
use proto::{Comparison::*, Diagnostic, Hunk};

use super::*;
use crate::parse::TestCase;
use crate::testing::bundle;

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
