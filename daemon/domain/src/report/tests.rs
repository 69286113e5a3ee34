//! The rules for statuses, coverage and the outcome, as stories of events.

use std::sync::Arc;

use proto::RunResult::{Cancelled, Error, Fail, Pass, Timeout};
use proto::*;

use crate::digest;
use crate::review::Review;
use crate::testing::bundle;

struct Story(Review);

fn key() -> FindingKey {
    FindingKey { role: Role::new("test"), finding_id: "f".into() }
}

impl Story {
    fn of(bundle: Bundle) -> Self {
        Self(Review::new(Arc::new(bundle)))
    }

    /// Every role has read everything and found nothing.
    fn covered(bundle: Bundle) -> Self {
        let read = |story: Self, role: Role| story.serve(role.as_str(), 1, 1).submit(role.as_str(), |_| ());
        bundle.roles.clone().into_iter().fold(Self::of(bundle), read)
    }

    fn then(mut self, act: Act) -> Self {
        let record = Record {
            model: None,
            review_id: ReviewId::new("r"),
            position: self.0.position() + 1,
            previous: None,
            at: String::new(),
            channel: Channel::Script,
            bound_role: None,
            act,
        };
        self.0.apply(&record, &digest::of(&record));
        self
    }

    fn serve(self, role: &str, part: usize, parts: usize) -> Self {
        let parts = vec![FilePart { path: "a.py".into(), part, parts }];
        self.then(Act::ContextServed { role: Role::new(role), page: part, parts })
    }

    fn submit(self, role: &str, fill: impl FnOnce(&mut crate::submission::Accepted)) -> Self {
        let mut accepted = crate::submission::Accepted::default();
        fill(&mut accepted);
        self.then(accepted.into_act(Role::new(role)))
    }

    fn find(self, severity: Severity) -> Self {
        let location = Location { path: "a.py".into(), line: None, end_line: None, side: Side::Candidate };
        let (title, description) = ("Title".into(), "Description".into());
        let claim = Claim {
            finding_id: "f".into(),
            severity,
            title,
            description,
            location,
            quote: None,
            suggestion: None,
        };
        let accepted =
            AcceptedClaim { claim, moved_from: None, excerpt: None, fingerprint: digest::of_bytes("") };
        self.submit("test", |submission| submission.findings.push(accepted))
    }

    fn verdict(self, role: &str, verdict: Verdict) -> Self {
        self.submit(role, |s| {
            s.criteria.push(CriterionClaim { id: "AC1".into(), verdict, reason: String::new() })
        })
    }

    fn run(self, candidate: RunResult, base: RunResult) -> Self {
        let evidence_id = self.0.next_evidence_id();
        let request = EvidenceRequest {
            evidence_id: evidence_id.clone(),
            command_id: "unit".into(),
            argv: vec![],
            side: Sides::Both,
            finding: Some(key()),
            requested_by: None,
            reproduction: None,
        };
        let run = |result| Box::new(Run::without_output(result, ""));
        self.then(Act::EvidenceRequested { request }).then(Act::EvidenceFinished {
            evidence_id,
            run: run(candidate),
            base: Some(run(base)),
            blame: None,
            bite: None,
            warnings: vec![],
        })
    }

    fn judge(self, decision: Decision) -> Self {
        let judgement = Judgement {
            decision,
            reason: "why".into(),
            channel: Channel::Terminal,
            model: None,
            fixed_in: None,
            inherited_from: None,
            committed_in: None,
        };
        self.then(Act::Judged { finding: key(), judgement })
    }

    fn status(&self) -> Status {
        self.0.finding(&key()).unwrap().status
    }

    fn outcome(&self) -> Outcome {
        super::build(&self.0).outcome
    }

    fn files_covered(&self) -> usize {
        self.0.coverage(&Role::new("test")).files_covered
    }
}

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
    let half = Story::of(bundle()).serve("test", 1, 2).submit("test", |_| ());
    assert_eq!(half.files_covered(), 0);
    let whole = half.serve("test", 2, 2);
    assert_eq!(whole.files_covered(), 0);
    assert_eq!(whole.submit("test", |_| ()).files_covered(), 1);
}

#[test]
fn a_skip_stands_until_the_file_is_read_again() {
    let skipped = Story::covered(bundle()).submit("test", |s| s.skipped.push(Skip::Path("a.py".into())));
    let silent = skipped.submit("test", |_| ());
    assert_eq!(silent.outcome(), Outcome::Incomplete);
    assert_eq!(silent.serve("test", 1, 1).submit("test", |_| ()).outcome(), Outcome::Clean);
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
    let planned = || Story::covered(Bundle { check_plan: vec!["unit".into()], ..bundle() });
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
    assert_eq!(open.0.revision, 0);
    let finalized = open.then(Act::Finalized { drift: DriftRecord::default() });
    assert_eq!(finalized.0.revision, 1);
    assert_eq!(finalized.judge(Decision::Dismiss).0.revision, 2);
}
