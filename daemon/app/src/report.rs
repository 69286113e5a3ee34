//! Planned checks, `finalize` and `report`.

use domain::review::Review;
use domain::{evidence, report};
use proto::method::{Finalize, Finalized, GetReport, PendingChecks, RunChecks};
use proto::{Act, Code, Command, EvidenceId, EvidenceState, Problem, Report, Result, Run, RunResult};
use serde::Serialize;

use crate::evidence::Order;
use crate::ports::Sight;
use crate::reviews::OpenReview;
use crate::{Call, Kernel};

impl Kernel {
    pub fn finalize(&self, call: &Call, params: Finalize) -> Result<Finalized> {
        let open = self.find(call, params.review_id.as_deref())?;
        let review_id = &open.bundle.review_id;
        if !params.no_checks {
            let reply = |pending| Finalized { review_id: review_id.clone(), pending, report: None };
            let waiting = self.queue_missing_checks(call, &open, reply)?;
            if !waiting.pending.is_empty() {
                return Ok(waiting);
            }
        }
        let drift = self
            .view(&open, |review| Ok(review.is_finalized()))
            .map(|done| (!done).then(|| self.drift(call, &open, Sight::Scanned)))?;
        self.update(call, &open, |transaction| {
            if let Some(drift) = drift.filter(|_| !transaction.review.is_finalized()) {
                transaction.record(Act::Finalized { drift })?;
            }
            Ok(Finalized {
                review_id: review_id.clone(),
                pending: Vec::new(),
                report: Some(report::build(&transaction.review)),
            })
        })
    }

    pub fn run_checks(&self, call: &Call, params: RunChecks) -> Result<PendingChecks> {
        let open = self.find(call, params.review_id.as_deref())?;
        self.queue_missing_checks(call, &open, |pending| PendingChecks {
            review_id: open.bundle.review_id.clone(),
            pending,
        })
    }

    /// `reply` is given all that waits or runs.
    fn queue_missing_checks<T: Serialize>(
        &self,
        call: &Call,
        open: &OpenReview,
        reply: impl FnOnce(Vec<EvidenceId>) -> T,
    ) -> Result<T> {
        let may_run = !open.bundle.check_plan.is_empty()
            && self.runs_planned_checks(&(self.ports.user_config)()?.sandbox);
        self.update(call, open, |transaction| {
            let planned =
                open.bundle.check_plan.iter().filter_map(|id| evidence::allowed(&open.bundle, id).ok());
            for command in planned {
                if may_run && is_missing(&transaction.review, command) {
                    self.enqueue(call, open, transaction, command, Order::default())?;
                }
            }
            Ok(reply(pending(&transaction.review)))
        })
    }

    pub fn report(&self, call: &Call, params: GetReport) -> Result<Report> {
        let open = self.find(call, params.review_id.as_deref())?;
        let Some(position) = params.as_of else {
            return self.view(&open, |review| Ok(report::build(review)));
        };
        let review = self.replay(&open, position)?;
        if position == 0 || review.position() != position {
            let message = format!("review {} has no event {position}", open.bundle.review_id);
            return Err(Problem::new(
                Code::INVALID_ARGUMENT,
                message,
                "pass the `asOf` of an earlier report",
            ));
        }
        Ok(report::build(&review))
    }
}

/// A check that ran to its end, however badly, is not run again. One that was broken off is, and so is
/// one that could not even begin, since its tool may have been installed meanwhile.
fn is_missing(review: &Review, command: &Command) -> bool {
    const AT_ONCE_MS: u64 = 10_000;
    let is_worth_retrying = |run: &Run| match run.result {
        RunResult::Cancelled | RunResult::Interrupted => true,
        RunResult::Error => {
            !review.is_finalized() && !run.did_not_load && !run.nothing_to_run && run.duration_ms < AT_ONCE_MS
        }
        _ => false,
    };
    evidence::on_candidate(review.all_evidence(), &command.id)
        .all(|evidence| evidence.runs().any(is_worth_retrying))
}

pub(crate) fn pending(review: &Review) -> Vec<EvidenceId> {
    let unfinished = review.all_evidence().iter().filter(|evidence| evidence.state != EvidenceState::Done);
    unfinished.map(|evidence| evidence.request.evidence_id.clone()).collect()
}
