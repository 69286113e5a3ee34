//! The rules for statuses, coverage and the outcome, as stories of events.

use proto::RunResult::{Cancelled, Error, Fail, Pass, Timeout};
use proto::*;

use crate::digest;
use crate::testing::*;

#[test]
fn only_a_failure_that_the_base_lacks_supports_a_finding() {
    let found = || Story::of(bundle()).find(Severity::High);
    assert_eq!(found().run(Fail, Pass).status(), Status::Supported);
    for (candidate, base) in
        [(Fail, Fail), (Pass, Pass), (Pass, Fail), (Error, Pass), (Timeout, Pass), (Fail, Error)]
    {
        assert_eq!(found().run(candidate, base).status(), Status::Unverified, "{candidate} against {base}");
    }
    assert_eq!(found().run(Fail, Pass).run(Pass, Pass).status(), Status::Unverified, "flaky");
}

#[test]
fn no_later_run_overrides_a_judgement() {
    let refuted = Story::covered(bundle()).find(Severity::High).judge(Decision::Refute).run(Fail, Pass);
    assert_eq!((refuted.status(), refuted.outcome()), (Status::Refuted, Outcome::Clean));
    let verified = refuted.judge(Decision::Verify).run(Pass, Pass);
    assert_eq!((verified.status(), verified.outcome()), (Status::Verified, Outcome::IssuesFound));
}

#[test]
fn a_finding_is_open_above_info() {
    assert_eq!(Story::covered(bundle()).find(Severity::Info).outcome(), Outcome::Clean);
    assert_eq!(Story::covered(bundle()).find(Severity::Low).outcome(), Outcome::IssuesFound);
}

#[test]
fn a_file_is_covered_by_all_its_pages_and_then_a_submission() {
    let files_covered = |story: &Story| story.review.coverage(&Role::new("test")).files_covered;
    let half = Story::of(bundle()).serve("test", 1, 2).submit("test", |_| ());
    assert_eq!(files_covered(&half), 0);
    let whole = half.serve("test", 2, 2);
    assert_eq!(files_covered(&whole), 0);
    assert_eq!(files_covered(&whole.submit("test", |_| ())), 1);
}

#[test]
fn a_skip_stands_until_the_file_is_read_again() {
    let skipped = Story::covered(bundle()).skip("test");
    let silent = skipped.submit("test", |_| ());
    assert_eq!(silent.outcome(), Outcome::Incomplete);
    assert_eq!(silent.read("test").outcome(), Outcome::Clean);
}

#[test]
fn a_criterion_needs_a_met_and_not_met_wins() {
    let mut bundle = bundle();
    bundle.request.criteria.push(Criterion { id: "AC1".into(), text: "It works".into() });
    let unknown = Story::covered(bundle).verdict("test", Verdict::Unknown);
    assert_eq!(unknown.outcome(), Outcome::Incomplete);
    let met = unknown.verdict("security", Verdict::Met);
    assert_eq!(met.outcome(), Outcome::Clean);
    assert_eq!(
        met.verdict("test", Verdict::NotMet).verdict("test", Verdict::Met).outcome(),
        Outcome::IssuesFound
    );
}

#[test]
fn a_planned_check_blames_only_the_change() {
    let planned = || Story::covered(planned());
    assert_eq!(planned().outcome(), Outcome::Incomplete);
    for (candidate, base, expected) in [
        (Pass, Fail, Outcome::Clean),
        (Fail, Fail, Outcome::Clean),
        (Fail, Pass, Outcome::IssuesFound),
        (Fail, Timeout, Outcome::Incomplete),
        (Error, Pass, Outcome::Incomplete),
        (Cancelled, Pass, Outcome::Incomplete),
    ] {
        assert_eq!(planned().run(candidate, base).outcome(), expected, "{candidate} against {base}");
    }
    assert_eq!(planned().run(Timeout, Pass).run(Pass, Pass).outcome(), Outcome::Clean);
    assert_eq!(planned().run(Fail, Pass).run(Pass, Pass).outcome(), Outcome::Incomplete, "flaky");
}

#[test]
fn what_nobody_can_read_or_trust_is_never_clean() {
    let mut with_submodule = bundle();
    with_submodule.files[0].kind = FileKind::Submodule;
    assert_eq!(Story::covered(with_submodule).outcome(), Outcome::Incomplete);

    let mut broken = bundle();
    broken.baseline.fault = Some("unknown key".into());
    assert_eq!(Story::covered(broken).outcome(), Outcome::Incomplete);
}

#[test]
fn later_judgements_make_new_revisions() {
    let open = Story::covered(bundle()).find(Severity::High).judge(Decision::Verify);
    assert_eq!(open.review.revision, 0);
    let finalized = open.finalize();
    assert_eq!(finalized.review.revision, 1);
    assert_eq!(finalized.judge(Decision::Dismiss).review.revision, 2);
}

#[test]
fn a_failure_that_did_not_load_supports_nothing() {
    let found = || Story::of(bundle()).find(Severity::High);
    assert_eq!(found().blamed(Fail, Pass, introduced("t")).status(), Status::Supported);
    let unloaded = with(introduced("t"), |blame| blame.introduced_tests[0].loaded = false);
    assert_eq!(found().blamed(Fail, Pass, unloaded).status(), Status::Unverified);
    assert_eq!(found().runs(Run { did_not_load: true, ..ran(Fail) }, ran(Pass)).status(), Status::Unverified);
}

#[test]
fn the_conclusion_names_what_decided_the_outcome() {
    use Outcome::{Clean, Incomplete, IssuesFound, NothingToReview};
    let covered = |edit: fn(&mut Bundle)| Story::covered(with(bundle(), edit));
    let fixed_in = |content: &str| {
        let fix = FixedIn { review_id: ReviewId::new("later"), content_id: digest::of_bytes(content) };
        let judgement = Judgement { fixed_in: Some(fix), ..judgement(Decision::Fix) };
        covered(|_| ()).find(Severity::High).then(Act::Judged { finding: key("test/f"), judgement })
    };
    let idle = |bundle: &mut Bundle| bundle.warnings.push(Warning::new(WarningCode::PACK_DOES_NOT_APPLY, ""));
    for (story, outcome, words) in [
        (Story::of(Bundle { files: vec![], ..planned() }), NothingToReview, "Nothing changed"),
        (
            Story::of(bundle()).read("test"),
            Incomplete,
            "nobody reviewed correctness, security, architecture.",
        ),
        (covered(|_| ()).skip("test"), Incomplete, "incomplete: test left files unread."),
        (Story::of(bundle()).submit("test", |_| ()), Incomplete, "test left files unread"),
        (
            Story::of(bundle()).find(Severity::Low),
            IssuesFound,
            "1 open finding. The review is also incomplete",
        ),
        (covered(|b| b.diagnostics.push(diagnostic(Level::Error))), IssuesFound, "1 error-level diagnostic."),
        (covered(|b| b.diagnostics.push(diagnostic(Level::Warning))), Clean, "no issue is open"),
        (covered(idle), Incomplete, "a listed pack checks nothing"),
        (covered(|_| ()).run(Fail, Pass), Clean, "Evidence E1 fails only with the change"),
        (fixed_in("other bytes"), IssuesFound, "1 finding that only a later snapshot fixes"),
        (fixed_in(""), Clean, "no issue is open"),
        (Story::covered(with_panel()), Incomplete, "the panel's judge gave no verdict"),
        (Story::covered(with_panel()).rule(PanelVerdict::Fail), IssuesFound, "a failing verdict"),
        (Story::covered(with_panel()).rule(PanelVerdict::Pass), Clean, "no proof of safety"),
    ] {
        let report = story.report();
        assert!(report.outcome == outcome && report.conclusion.contains(words), "{words}: {report:?}");
    }
}

#[test]
fn a_check_gives_the_diagnostics_of_its_latest_run_that_had_any_the_gravest_first() {
    let blame = |level| Blame { diagnostics: vec![diagnostic(level)], ..Blame::default() };
    let story = Story::of(Bundle { diagnostics: vec![diagnostic(Level::Note)], ..planned() });
    let story = story.blamed(Fail, Pass, blame(Level::Warning)).blamed(Fail, Pass, blame(Level::Error));
    assert_eq!(story.run(Cancelled, Pass).report().diagnostics, [Level::Error, Level::Note].map(diagnostic));
}

#[test]
fn coverage_is_complete_once_every_role_has_answered_for_every_file() {
    let of_kind = |kind| Story::covered(with(bundle(), |b| b.files[0].kind = kind)).report().coverage;
    let sizes = |all: Coverage| (all.complete, all.summarised.len(), all.unreadable.len());
    assert_eq!(sizes(of_kind(FileKind::Text)), (true, 0, 0));
    assert_eq!(sizes(of_kind(FileKind::Binary)), (true, 1, 0));
    assert_eq!(sizes(of_kind(FileKind::TooLarge)), (false, 0, 1));
    assert!(!Story::of(bundle()).read("test").report().coverage.complete);
    assert!(Story::of(Bundle { files: vec![], ..bundle() }).report().coverage.complete);
}

#[test]
fn watching_a_review_leaves_its_report_alone() {
    let story = Story::covered(bundle()).finalize();
    let before = story.report();
    assert_eq!((before.as_of, Some(&before.chain_hash)), (10, story.review.chain_hash()));
    let drift = DriftRecord { paths: vec!["a.py".into()], ..DriftRecord::default() };
    assert_eq!(story.then(Act::Drifted { drift }).report(), before);
}
