//! An attempt to finish, step by step. The client starts checks and models, since their variables and keys are its own.

use domain::evidence::Occasion;
use domain::gate::{Attempt, Outcome, delivery, risk, verdict};
use proto::limits::GATE_WAIT_SECONDS;
use proto::method::{AdvanceGate, CancelEvidence, Finalize, GateStep};
use proto::{
    Act, Code, Delivery, DriftRecord, GateLayer, GateMode, GateResult, GateVerdict, Permission, Provider,
    Result, UserConfig, WaiverKind,
};

use super::assess::Assessed;
use super::work::{Bench, Present, request_of};
use super::{Held, checked, now_ms};
use crate::report::pending;
use crate::{Call, Kernel};

/// One call of `gate.advance`.
struct Stop<'a> {
    kernel: &'a Kernel,
    call: Call,
    user: UserConfig,
    params: &'a AdvanceGate,
}

impl Kernel {
    pub fn advance_gate(&self, call: &Call, params: AdvanceGate) -> Result<GateStep> {
        let stop = Stop {
            kernel: self,
            call: call.without_receipt(),
            user: (self.ports.user_config)()?,
            params: &params,
        };
        if stop.user.gate.mode == Some(GateMode::Off) {
            return Ok(stop.switched_off());
        }
        match params.conversation.as_deref() {
            Some(conversation) => stop.of_conversation(checked(conversation)?),
            None => stop.of_working_tree(),
        }
    }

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
    fn of_working_tree(&self) -> Result<GateStep> {
        let repository = self.kernel.repository(&self.call)?;
        let key = repository.root.to_string_lossy().into_owned();
        let _turn = self.kernel.gate.turns.enter(&key);
        let mut held = self.kernel.hold(repository, "")?;
        if self.params.review_id.is_none() {
            // Whoever ran the panel did so in a terminal, and may have been killed.
            held.task.attempt.iter_mut().for_each(|attempt| attempt.panel_at_ms = None);
        }
        let nothing = || {
            vec![verdict(GateLayer::Gate, GateResult::Skipped, "The working tree does not differ from HEAD.")]
        };
        let step =
            self.advance(&mut held)?.unwrap_or_else(|| self.at_once(nothing(), held.task.mode(&self.user)));
        self.kernel.store(&mut held)?;
        Ok(step)
    }

    /// Of the worktrees that it has been in, the latest with work is checked.
    fn of_conversation(&self, conversation: &str) -> Result<GateStep> {
        let _turn = self.kernel.gate.turns.enter(conversation);
        let tasks: Vec<Held> =
            self.kernel.ports.ledger.tasks_of(conversation)?.into_iter().map(Held::from).collect();
        let mut outcomes = tasks.iter().flat_map(|held| &held.task.outcome);
        if let Some(given) =
            outcomes.find(|outcome| self.params.asked_at_ms.is_some_and(|asked| outcome.at_ms > asked))
        {
            return Ok(GateStep::Done { delivery: given.delivery.clone() });
        }
        let (mut verdicts, mut mode) = (Vec::new(), GateMode::default());
        for mut held in tasks {
            mode = held.task.mode(&self.user);
            if mode == GateMode::Off {
                continue;
            }
            if self.may_have_work(&held)? {
                let step = match self.advance(&mut held) {
                    Err(problem) if problem.code == Code::NOT_A_REPOSITORY => None,
                    step => step?,
                };
                if let Some(step) = step {
                    self.kernel.store(&mut held)?;
                    return Ok(step);
                }
                let fault = held
                    .task
                    .fault
                    .iter()
                    .map(|fault| format!("INCOMPLETE: nothing was checked, since {fault}."));
                verdicts
                    .extend(fault.map(|message| verdict(GateLayer::Gate, GateResult::NotVerified, message)));
                held.task.is_delivered = true;
            }
            verdicts.extend(held.task.todos.take_empty_claims());
            verdicts.extend(self.kernel.settle(&self.call, &mut held)?);
            self.kernel.store(&mut held)?;
        }
        Ok(self.at_once(verdicts, mode))
    }

    /// A host that has told of no tool at all may only lack the hook, unless another conversation is writing here.
    fn may_have_work(&self, Held { repository, task, .. }: &Held) -> Result<bool> {
        if task.may_have_written || task.hears_tools {
            return Ok(task.may_have_written && !task.is_delivered);
        }
        Ok(!self.kernel.tasks_here(repository)?.any(|other| other.may_have_written && !other.is_delivered))
    }

    /// Absent if there is no new work.
    fn advance(&self, held: &mut Held) -> Result<Option<GateStep>> {
        let (kernel, wait_seconds) = (self.kernel, self.user.gate.wait_seconds.min(GATE_WAIT_SECONDS));
        let is_last_call = self.params.out_of_time;
        let awaited = held
            .task
            .attempt
            .clone()
            .filter(|attempt| Some(&attempt.review) == self.params.review_id.as_ref());
        if let Some(attempt) = awaited.as_ref().filter(|_| !is_last_call)
            && kernel.is_running(attempt, &self.user)?
        {
            return Ok(Some(GateStep::Wait { review_id: attempt.review.clone(), wait_seconds }));
        }

        let _unswept = kernel.stores.read();
        let bench = kernel.bench(&self.call, &held.repository)?;
        if held.task.start.is_none() && !held.task.conversation.is_empty() {
            return Ok(None);
        }
        let present = bench.present()?;
        let is_stale = awaited.as_ref().is_none_or(|attempt| attempt.tree != present.tree);
        let (attempt, is_stale) = match awaited {
            Some(attempt) if !is_stale || is_last_call => (attempt, is_stale),
            _ => {
                if held.task.conversation.is_empty() {
                    held.task.start = Some(bench.start_at(present.head.clone(), present.head.tree.clone())?);
                    if held.task.mode(&self.user) == GateMode::Off {
                        return Ok(Some(self.switched_off()));
                    }
                }
                let Some(attempt) = self.attempt(held, &bench, present)? else { return Ok(None) };
                let is_waived = kernel.waiver(held, &attempt.tree, WaiverKind::VerifySkipped)?.is_some();
                if !is_waived && !kernel.open(&attempt.review)?.bundle.check_plan.is_empty() {
                    return Ok(Some(GateStep::Checks { review_id: attempt.review, wait_seconds }));
                }
                (attempt, false)
            }
        };

        let mut assessed =
            kernel.assess_attempt(&self.call, held, &attempt, &self.user, Some(&*bench.worktree))?;
        let review_id = attempt.review.clone();
        if assessed.wants_panel && !is_stale {
            held.task.attempt = Some(Attempt { panel_at_ms: Some(now_ms()), ..attempt });
            held.task.last_panel = Some(review_id.clone());
            return Ok(Some(GateStep::Panel { review_id, wait_seconds }));
        }
        if assessed.is_running && !is_last_call {
            return Ok(Some(GateStep::Wait { review_id, wait_seconds }));
        }
        let moved =
            "The files kept changing while they were checked, so all this is about an earlier content.";
        assessed.verdicts.extend(is_stale.then(|| verdict(GateLayer::Gate, GateResult::NotVerified, moved)));
        Ok(Some(GateStep::Done { delivery: self.conclude(held, attempt, assessed, is_stale)? }))
    }

    /// The review of the present content. One that has ended is not used again: its tools may have been repaired since.
    fn attempt(&self, held: &mut Held, bench: &Bench, present: Present) -> Result<Option<Attempt>> {
        let (kernel, task, tree) = (self.kernel, &held.task, present.tree.clone());
        let is_delivered = |last: &Outcome| last.tree == tree && last.delivery.decision == Permission::Allow;
        let Some(start) = task
            .start
            .as_ref()
            .filter(|_| task.conversation.is_empty() || !task.outcome.iter().any(is_delivered))
        else {
            return Ok(None);
        };
        let mut draft = bench.draft(start, present, request_of(task)?, Occasion::Gate)?;
        if let Some(attempt) = task.attempt.as_ref().filter(|attempt| attempt.tree == tree)
            && let Ok(open) = kernel.open(&attempt.review)
            && (open.bundle.content_id == draft.content_id && open.bundle.baseline == draft.baseline)
            && !kernel.view(&open, |review| Ok(review.is_finalized()))?
        {
            return Ok(Some(attempt.clone()));
        }
        kernel.abandon(&self.call, held.task.attempt.take())?;
        held.task.is_awaited = false;
        if draft.files.is_empty() {
            return Ok(None);
        }
        held.task.add_edited(draft.files.iter().map(|file| file.path.clone()));
        let has_panel = self.user.reviewer.is_some()
            && risk::review_cause(&draft.files, &draft.baseline.config.gate).is_some();
        draft.roles = domain::roles::all(&draft.baseline, has_panel);
        let earlier = held.task.last_panel.as_ref().filter(|_| has_panel).and_then(|id| kernel.open(id).ok());
        let bundle =
            kernel.complete(&self.call, &held.repository, draft, Provider::Auto, earlier.as_deref())?;
        held.task.attempt = Some(Attempt { review: bundle.review_id.clone(), tree, panel_at_ms: None });
        kernel.create(&self.call, held.repository.clone(), bundle, false, ())?;
        Ok(held.task.attempt.clone())
    }

    fn conclude(
        &self,
        held: &mut Held,
        attempt: Attempt,
        assessed: Assessed,
        is_stale: bool,
    ) -> Result<Delivery> {
        let (kernel, Assessed { mut verdicts, is_running, .. }) = (self.kernel, assessed);
        let open = kernel.open(&attempt.review)?;
        if !is_running && !is_stale {
            kernel.update(&self.call, &open, |transaction| match transaction.review.is_finalized() {
                true => Ok(()),
                false => transaction.record(Act::Finalized { drift: DriftRecord::default() }),
            })?;
        }
        let task = &mut held.task;
        verdicts.extend(task.todos.verdicts());
        let (is_task, mode) = (!task.conversation.is_empty(), task.mode(&self.user));
        let delivery = delivery::decide(verdicts, mode, is_task.then_some(task.rounds), &open.bundle);
        task.rounds = delivery.round;
        task.outcome = Some(Outcome { delivery: delivery.clone(), tree: attempt.tree, at_ms: now_ms() });
        if delivery.decision == Permission::Block {
            return Ok(delivery);
        }
        let is_remembered = |verdict: &&GateVerdict| match verdict.result {
            GateResult::Failed => mode == GateMode::Block,
            _ => !is_running,
        };
        let remembered: Vec<GateVerdict> = delivery.verdicts.iter().filter(is_remembered).cloned().collect();
        kernel.ask_later(&self.call, &held.repository, delivery::question(&remembered, &open.bundle))?;
        if is_task {
            (task.is_delivered, task.is_awaited) = (true, is_running);
            task.todos.take_empty_claims();
            task.news.extend(delivery::news(&delivery.verdicts));
            kernel.abandon(&self.call, task.background.take())?;
        }
        Ok(delivery)
    }

    fn switched_off(&self) -> GateStep {
        let off =
            verdict(GateLayer::Gate, GateResult::Skipped, "Nothing was checked, since `gate.mode` is `off`.");
        self.at_once(Vec::from_iter(self.params.conversation.is_none().then_some(off)), GateMode::Off)
    }

    fn at_once(&self, verdicts: Vec<GateVerdict>, mode: GateMode) -> GateStep {
        GateStep::Done { delivery: delivery::without_work(verdicts, mode) }
    }
}
