//! A review, told event by event.

use std::sync::Arc;

use proto::*;

use super::{finding, judgement, key, ran};
use crate::review::Review;
use crate::submission::Accepted;
use crate::{carry, digest, report};

pub struct Story {
    pub review: Review,
    pub records: Vec<Record>,
    caller: (Channel, Option<Role>),
}

impl Story {
    pub fn of(bundle: Bundle) -> Self {
        let prepared = Act::Prepared { bundle_digest: digest::of(&bundle) };
        let review = Review::new(Arc::new(bundle));
        Self { review, records: vec![], caller: (Channel::Script, None) }.then(prepared)
    }

    /// Every role has read everything and found nothing.
    pub fn covered(bundle: Bundle) -> Self {
        bundle.roles.clone().iter().fold(Self::of(bundle), |story, role| story.read(role.as_str()))
    }

    /// The next review, which takes over this one's coverage and findings.
    pub fn again(&self, now: Bundle) -> Self {
        let mut since = carry::coverage(&self.review, &now);
        let carried_from = || Some(since.review_id.clone());
        let findings = self.review.findings(None).into_iter();
        since.findings =
            findings.map(|finding| Finding { carried_from: carried_from(), ..finding }).collect();
        Self::of(Bundle { since: Some(since), ..now })
    }

    /// Whose the acts that follow are.
    pub fn by(self, channel: Channel, bound_role: Option<&str>) -> Self {
        Self { caller: (channel, bound_role.map(Role::new)), ..self }
    }

    pub fn then(mut self, act: Act) -> Self {
        let record = Record {
            model: None,
            review_id: self.review.bundle().review_id.clone(),
            position: self.review.position() + 1,
            previous: self.review.chain_hash().cloned(),
            at: "noon".into(),
            channel: self.caller.0,
            bound_role: self.caller.1.clone(),
            act,
        };
        self.review.apply(&record, &digest::of(&record));
        self.records.push(record);
        self
    }

    pub fn serve(self, role: &str, part: usize, parts: usize) -> Self {
        let files = self.review.bundle().files.iter();
        let parts = files.map(|file| FilePart { path: file.path.clone(), part, parts }).collect();
        self.then(Act::ContextServed { role: Role::new(role), page: part, parts })
    }

    pub fn submit(self, role: &str, fill: impl FnOnce(&mut Accepted)) -> Self {
        self.then(super::with(Accepted::default(), fill).into_act(Role::new(role)))
    }

    pub fn read(self, role: &str) -> Self {
        self.serve(role, 1, 1).submit(role, |_| ())
    }

    pub fn skip(self, role: &str) -> Self {
        self.submit(role, |submission| submission.skipped.push(Skip::Path("a.py".into())))
    }

    pub fn claim(self, finding: Finding) -> Self {
        self.submit(finding.role.as_str(), |submission| submission.findings.push(finding.accepted))
    }

    /// Submits `test/f`, which the steps below speak of.
    pub fn find(self, severity: Severity) -> Self {
        self.claim(finding("test/f", severity))
    }

    pub fn judge(self, decision: Decision) -> Self {
        self.then(Act::Judged { finding: key("test/f"), judgement: judgement(decision) })
    }

    pub fn verdict(self, role: &str, verdict: Verdict) -> Self {
        let claim = CriterionClaim { id: "AC1".into(), verdict, reason: String::new() };
        self.submit(role, |submission| submission.criteria.push(claim))
    }

    /// Queues `unit` for both sides, linked to `test/f` if there is one.
    pub fn ask(self, edit: impl FnOnce(&mut EvidenceRequest)) -> Self {
        let request = EvidenceRequest {
            evidence_id: self.review.next_evidence_id(),
            command_id: "unit".into(),
            argv: vec!["make".into()],
            side: Sides::Both,
            finding: Some(key("test/f")).filter(|key| self.review.claim(key).is_some()),
            requested_by: None,
            reproduction: None,
        };
        self.then(Act::EvidenceRequested { request: super::with(request, edit) })
    }

    /// Ends the evidence that was asked for last.
    pub fn finish(self, run: Run, base: Option<Run>, blame: Option<Blame>) -> Self {
        let evidence_id = self.review.all_evidence().last().unwrap().request.evidence_id.clone();
        let (run, base, blame) = (Box::new(run), base.map(Box::new), blame.map(Box::new));
        self.then(Act::EvidenceFinished { evidence_id, run, base, blame, bite: None, warnings: vec![] })
    }

    pub fn run(self, candidate: RunResult, base: RunResult) -> Self {
        self.runs(ran(candidate), ran(base))
    }

    pub fn runs(self, candidate: Run, base: Run) -> Self {
        self.ask(|_| ()).finish(candidate, Some(base), None)
    }

    pub fn run_on(self, side: Sides, result: RunResult) -> Self {
        self.ask(|request| request.side = side).finish(ran(result), None, None)
    }

    pub fn blamed(self, candidate: RunResult, base: RunResult, blame: Blame) -> Self {
        self.ask(|_| ()).finish(ran(candidate), Some(ran(base)), Some(blame))
    }

    pub fn commission(self) -> Self {
        let budget = Allowance { tokens: 1, cost_millionths: None, seconds: 1 };
        self.then(Act::Commissioned { commission: Commission { estimate: Usage::default(), budget } })
    }

    pub fn work(self, work: Work) -> Self {
        self.then(Act::Worked { work })
    }

    pub fn rule(self, verdict: PanelVerdict) -> Self {
        let must_fix = Vec::from_iter((verdict == PanelVerdict::Fail).then(|| "Mend it".into()));
        self.then(Act::Ruled { ruling: Ruling { verdict, reason: "why".into(), must_fix } })
    }

    pub fn finalize(self) -> Self {
        self.then(Act::Finalized { drift: DriftRecord::default() })
    }

    pub fn report(&self) -> Report {
        report::build(&self.review)
    }

    pub fn outcome(&self) -> Outcome {
        self.report().outcome
    }

    pub fn status(&self) -> Status {
        self.review.finding(&key("test/f")).unwrap().status
    }
}
