//! One task's way to a verdict. The client starts checks and models, since their variables and keys are its own.

use domain::evidence::Occasion;
use domain::gate::{Attempt, Outcome, Start, delivery, verdict, verification};
use domain::report;
use proto::method::{CancelEvidence, Finalize, GateStep};
use proto::{
    Act, Delivery, DriftRecord, GateLayer, GateResult, GateVerdict, Permission, Provider, Result, WaiverKind,
};

use super::Held;
use super::assess::Assessed;
use super::stop::Stop;
use super::work::{Bench, Present, request_of};
use crate::clock::now_ms;
use crate::evidence::Order;
use crate::report::pending;
use crate::{Call, Kernel};

impl Kernel {
    /// Ends what still runs for content that is gone. Closing its review is what stops a panel.
    pub(super) fn abandon(&self, call: &Call, attempt: Option<Attempt>) -> Result<()> {
        let Some((attempt, Ok(open))) = attempt.map(|attempt| (attempt.clone(), self.open(&attempt.review)))
        else {
            return Ok(());
        };
        let (call, review_id) = (call.without_receipt(), Some(attempt.review.to_string()));
        // From the back, so that cancelling one does not start the next.
        for id in self.view(&open, |review| Ok(pending(review)))?.iter().rev() {
            self.cancel_evidence(
                &call,
                CancelEvidence { review_id: review_id.clone(), evidence_id: id.to_string() },
            )?;
        }
        if attempt.panel_at_ms.is_some() {
            self.finalize(&call, Finalize { review_id, no_checks: true })?;
        }
        Ok(())
    }
}

impl Stop<'_> {
    /// With no new work, the delivery names no review.
    pub fn advance(&self, held: &mut Held) -> Result<GateStep> {
        let (kernel, wait_seconds, is_last_call) =
            (self.kernel, self.user.gate.wait_seconds, self.params.out_of_time);
        let mode = held.task.mode(&self.user);
        let without_work = |verdicts| Ok(GateStep::Done { delivery: delivery::without_work(verdicts, mode) });
        let Some(start) = held.task.start.clone() else {
            let fault = held
                .task
                .fault
                .iter()
                .map(|fault| format!("INCOMPLETE: nothing was checked, since {fault}."));
            return without_work(
                fault.map(|said| verdict(GateLayer::Gate, GateResult::NotVerified, said)).collect(),
            );
        };
        let awaited = held
            .task
            .attempt
            .clone()
            .filter(|attempt| Some(&attempt.review) == self.params.review_id.as_ref());
        if let Some(attempt) = awaited.as_ref().filter(|_| !is_last_call)
            && (kernel.is_running(attempt, &self.user)? || self.tries_base(attempt)?)
        {
            return Ok(GateStep::Wait { review_id: attempt.review.clone(), wait_seconds });
        }

        let _unswept = kernel.stores.read();
        let bench = kernel.bench(&self.call, &held.repository)?;
        let present = bench.present()?;
        let (tree, unseen) =
            (present.tree.clone(), Vec::from_iter(verification::unseen(&present.frozen.warnings)));
        let attempt = match awaited {
            Some(attempt) if attempt.tree == tree || is_last_call => attempt,
            _ => {
                let Some(attempt) = self.attempt(held, &start, &bench, present)? else {
                    return without_work(unseen.into_iter().chain(bench.left_elsewhere(&start)?).collect());
                };
                let is_waived = kernel.waiver(held, &tree, WaiverKind::VerifySkipped)?.is_some();
                if !is_waived && !kernel.open(&attempt.review)?.bundle.check_plan.is_empty() {
                    return Ok(GateStep::Checks { review_id: attempt.review, wait_seconds });
                }
                attempt
            }
        };

        let mut assessed =
            kernel.assess_attempt(&self.call, held, &attempt, &self.user, Some(&*bench.worktree))?;
        let (review_id, is_stale) = (attempt.review.clone(), attempt.tree != tree);
        if assessed.wants_panel && !is_stale {
            held.task.attempt = Some(Attempt { panel_at_ms: Some(now_ms()), ..attempt });
            held.task.last_panel = Some(review_id.clone());
            return Ok(GateStep::Panel { review_id, wait_seconds });
        }
        if assessed.is_running && !is_last_call {
            return Ok(GateStep::Wait { review_id, wait_seconds });
        }
        let moved =
            "The files kept changing while they were checked, so the verdicts are about an earlier content.";
        assessed.verdicts.extend(is_stale.then(|| verdict(GateLayer::Gate, GateResult::NotVerified, moved)));
        assessed.verdicts.extend(bench.left_elsewhere(&start)?);
        held.task.left_as = Some(tree);
        Ok(GateStep::Done { delivery: self.conclude(held, attempt, assessed, is_stale)? })
    }

    /// Whether it queued any check on the base.
    fn tries_base(&self, attempt: &Attempt) -> Result<bool> {
        let open = self.kernel.open(&attempt.review)?;
        let report = self.kernel.view(&open, |review| Ok(report::build(review)))?;
        let ids: Vec<String> = verification::to_try_on_base(&report).cloned().collect();
        self.kernel.enqueue_unasked(&self.call, &open, &ids, Order::on_base)
    }

    /// The review of the present content. One that has ended is not used again: its tools may have been repaired since.
    fn attempt(
        &self,
        held: &mut Held,
        start: &Start,
        bench: &Bench,
        present: Present,
    ) -> Result<Option<Attempt>> {
        let (kernel, task, tree) = (self.kernel, &mut held.task, present.tree.clone());
        let is_delivered = |last: &Outcome| last.tree == tree && last.delivery.decision == Permission::Allow;
        if !task.conversation.is_empty() && task.outcome.iter().any(is_delivered) {
            return Ok(None);
        }
        let mut draft = bench.draft(start, present, request_of(task)?, Occasion::Gate)?;
        if let Some(attempt) = task.attempt.as_ref().filter(|attempt| attempt.tree == tree)
            && let Ok(open) = kernel.open(&attempt.review)
            && (open.bundle.content_id == draft.content_id && open.bundle.baseline == draft.baseline)
            && !kernel.view(&open, |review| Ok(review.is_finalized()))?
        {
            return Ok(Some(attempt.clone()));
        }
        kernel.abandon(&self.call, task.attempt.take())?;
        task.is_awaited = false;
        if draft.files.is_empty() {
            return Ok(None);
        }
        task.add_edited(draft.files.iter().map(|file| file.path.clone()));
        let has_panel = self.user.reviewer.is_some()
            && task.review_cause(&draft.files, &draft.baseline.config.gate).is_some();
        draft.roles = domain::roles::all(&draft.baseline, has_panel);
        draft.provenance.for_delivery = !task.conversation.is_empty();
        let earlier = task.last_panel.as_ref().filter(|_| has_panel).and_then(|id| kernel.open(id).ok());
        let bundle =
            kernel.complete(&self.call, &held.repository, draft, Provider::Auto, earlier.as_deref())?;
        task.attempt = Some(Attempt { review: bundle.review_id.clone(), tree, panel_at_ms: None });
        kernel.create(&self.call, held.repository.clone(), bundle, false, ())?;
        Ok(task.attempt.clone())
    }

    fn conclude(
        &self,
        held: &mut Held,
        attempt: Attempt,
        assessed: Assessed,
        is_stale: bool,
    ) -> Result<Delivery> {
        let (kernel, Assessed { verdicts, is_running, has_failed_review, .. }) = (self.kernel, assessed);
        let open = kernel.open(&attempt.review)?;
        if !is_running && !is_stale {
            kernel.update(&self.call, &open, |transaction| match transaction.review.is_finalized() {
                true => Ok(()),
                false => transaction.record(Act::Finalized { drift: DriftRecord::default() }),
            })?;
        }
        let task = &mut held.task;
        let verdicts: Vec<GateVerdict> = [verdicts, task.todos.verdicts()].concat();
        let (is_task, mode) = (!task.conversation.is_empty(), task.mode(&self.user));
        let delivery = delivery::decide(verdicts, mode, is_task.then_some(task.rounds), &open.bundle);
        task.rounds = delivery.round;
        task.has_failed_review |= has_failed_review && is_task;
        task.outcome = Some(Outcome { delivery: delivery.clone(), tree: attempt.tree, at_ms: now_ms() });
        if delivery.decision == Permission::Allow {
            kernel.ask_later(
                &self.call,
                &held.repository,
                delivery::questions(&delivery.verdicts, mode, &open.bundle),
            )?;
        }
        if delivery.decision == Permission::Allow && is_task {
            (task.is_delivered, task.is_awaited) = (true, is_running);
            task.todos.take_empty_claims();
            task.news.extend(delivery::news(&delivery.verdicts));
            kernel.abandon(&self.call, task.background.take())?;
        }
        Ok(delivery)
    }
}
