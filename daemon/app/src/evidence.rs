//! Asking for evidence, looking at it, and cancelling it.

use std::time::Instant;

use domain::{evidence, invocation};
use proto::method::{AwaitEvidence, CancelEvidence, Commands, ListCommands, RunEvidence};
use proto::{
    Act, Code, Command, Evidence, EvidenceId, EvidenceRequest, EvidenceState, FindingKey, Problem,
    Reproduction, Result, Run, RunResult, Side, Sides, TOOLCHAIN_VARIABLES,
};

use crate::ports::{CANCELLED, Env, Job, Write};
use crate::reviews::{OpenReview, Transaction};
use crate::{Call, Kernel, sandbox};

/// How a command is to be run.
#[derive(Default)]
pub(crate) struct Order {
    side: Sides,
    finding: Option<FindingKey>,
    reproduction: Option<Reproduction>,
    fresh: bool,
    background: bool,
}

impl Order {
    pub fn on_base() -> Self {
        Self { side: Sides::Base, ..Self::default() }
    }

    pub fn background() -> Self {
        Self { background: true, ..Self::default() }
    }
}

impl Kernel {
    pub fn list_commands(&self, call: &Call, params: ListCommands) -> Result<Commands> {
        let open = self.find(call, params.review_id.as_deref())?;
        let viewer = call.viewer(&open.bundle)?;
        Ok(Commands {
            review_id: open.bundle.review_id.clone(),
            baseline: open.bundle.baseline.origin.clone(),
            imported: open.arrival.is_some(),
            // Listing an import's would make the client send the variables that a stranger named.
            commands: if open.arrival.is_some() { Vec::new() } else { evidence::commands(&open.bundle) },
            evidence: self.view(&open, |review| {
                Ok(review.evidence_seen_by(viewer.as_ref()).map(Into::into).collect())
            })?,
        })
    }

    pub fn run_evidence(&self, call: &Call, params: RunEvidence) -> Result<Evidence> {
        let open = self.find(call, params.review_id.as_deref())?;
        open.require_local()?;
        let viewer = call.viewer(&open.bundle)?;
        let command = evidence::allowed(&open.bundle, &params.command_id)?;
        let needs_both = params.finding.is_some() || params.reproduction.is_some();
        if params.finding.is_some() && params.side == Sides::Base {
            let message = "evidence for a finding has to run on the candidate";
            return Err(Problem::new(
                Code::INVALID_ARGUMENT,
                message,
                "leave `side` out: both sides will run",
            ));
        }
        let isolation = self.isolation(&(self.ports.user_config)()?.sandbox)?;
        let mut reproduction = None;
        if command.reproduction.is_some() || params.reproduction.is_some() {
            let snapshot = self.snapshot(&open)?;
            let tree = |side| self.trees.tree(&open.bundle, &snapshot, side);
            reproduction = invocation::admit(
                command,
                params.reproduction,
                [&*tree(Side::Base)?, &*tree(Side::Candidate)?],
            )?;
            sandbox::require_for_reproduction(isolation)?;
        }
        self.update(call, &open, |transaction| {
            let finding = params
                .finding
                .as_deref()
                .map(|typed| transaction.review.resolve_finding(typed, viewer.as_ref()));
            let side = if needs_both && params.side != Sides::Base { Sides::Both } else { params.side };
            let order = Order {
                side,
                finding: finding.transpose()?,
                reproduction,
                fresh: params.fresh,
                background: false,
            };
            let id = self.enqueue(call, &open, transaction, command, order)?;
            let evidence = transaction.review.resolve_evidence(id.as_str(), None)?.clone();
            Ok(Evidence { queue_position: Some(self.queue.len()), ..evidence })
        })
    }

    pub(crate) fn enqueue(
        &self,
        call: &Call,
        open: &OpenReview,
        transaction: &mut Transaction,
        command: &Command,
        order: Order,
    ) -> Result<EvidenceId> {
        self.queue.admit((self.ports.user_config)()?.evidence.slots.get().into())?;
        let Order { side, finding, reproduction, fresh, background } = order;
        let evidence_id = transaction.review.next_evidence_id();
        let request = EvidenceRequest {
            evidence_id: evidence_id.clone(),
            command_id: command.id.clone(),
            argv: command.argv.clone(),
            side,
            finding,
            requested_by: call.viewer(&open.bundle)?,
            reproduction,
        };
        transaction.record(Act::EvidenceRequested { request })?;

        let from_caller = |wanted: &dyn Fn(&String) -> bool| -> Env {
            call.env().clone().into_iter().filter(|(name, _)| wanted(name)).collect()
        };
        transaction.write(Write::Enqueue(Job {
            review: open.bundle.review_id.clone(),
            evidence: evidence_id.clone(),
            worktree: open.repository.root.clone(),
            lock: command.lock.clone(),
            env: from_caller(&|name| TOOLCHAIN_VARIABLES.contains(&name.as_str())),
            passed: from_caller(&|name| command.pass_env.contains(name)),
            fresh,
            background,
            asked_at: Some(Instant::now()),
        }));
        Ok(evidence_id)
    }

    /// Queues commands that no client asked for, and says whether there were any. Passed variables come only with
    /// a request, so commands that need some are left out.
    pub(crate) fn enqueue_unasked(
        &self,
        call: &Call,
        open: &OpenReview,
        ids: &[String],
        order: fn() -> Order,
    ) -> Result<bool> {
        let commands = ids.iter().filter_map(|id| evidence::allowed(&open.bundle, id).ok());
        let commands: Vec<&Command> = commands.filter(|command| command.pass_env.is_empty()).collect();
        self.update(call, open, |transaction| {
            commands
                .iter()
                .try_for_each(|command| self.enqueue(call, open, transaction, command, order()).map(drop))
        })?;
        Ok(!commands.is_empty())
    }

    /// Evidence as it stands. The server does the waiting.
    pub fn evidence(&self, call: &Call, params: AwaitEvidence) -> Result<Evidence> {
        let open = self.find(call, params.review_id.as_deref())?;
        let viewer = call.viewer(&open.bundle)?;
        let evidence = self
            .view(&open, |review| review.resolve_evidence(&params.evidence_id, viewer.as_ref()).cloned())?;
        if let Some(problem) = self.stall.lock().clone().filter(|_| evidence.state != EvidenceState::Done) {
            return Err(Problem {
                hint: format!("{}; the queue goes on once it can", problem.hint),
                ..problem
            });
        }
        let queue_position = self.queue.position(&open.bundle.review_id, &evidence.request.evidence_id);
        let follow =
            |seen| self.transcripts.after(&open.bundle.review_id, &evidence.request.evidence_id, seen);
        Ok(Evidence {
            output: params.output_after.map(follow),
            queue_position: queue_position.filter(|_| evidence.state == EvidenceState::Queued),
            ..evidence
        })
    }

    pub fn cancel_evidence(&self, call: &Call, params: CancelEvidence) -> Result<Evidence> {
        let open = self.find(call, params.review_id.as_deref())?;
        let viewer = call.viewer(&open.bundle)?;
        let evidence = self.update(call, &open, |transaction| {
            let evidence = transaction.review.resolve_evidence(&params.evidence_id, viewer.as_ref())?;
            let evidence_id = evidence.request.evidence_id.clone();
            match evidence.state {
                EvidenceState::Queued => {
                    break_off(transaction, evidence_id, RunResult::Cancelled, CANCELLED)?
                }
                EvidenceState::Running => transaction.record(Act::CancellationRequested { evidence_id })?,
                EvidenceState::Done => {}
            }
            transaction.review.resolve_evidence(&params.evidence_id, None).cloned()
        })?;
        self.queue.cancel(&open.bundle.review_id, &evidence.request.evidence_id);
        Ok(evidence)
    }
}

/// Records a result, and takes its job off the queue in the same transaction.
pub(crate) fn finish(transaction: &mut Transaction, evidence: EvidenceId, finished: Act) -> Result<()> {
    let review = transaction.review.bundle().review_id.clone();
    transaction.write(Write::Dequeue { review, evidence });
    transaction.record(finished)
}

/// Ends evidence of which no run can be shown.
pub(crate) fn break_off(
    transaction: &mut Transaction,
    evidence_id: EvidenceId,
    result: RunResult,
    cause: &str,
) -> Result<()> {
    let (run, (base, blame, bite, warnings)) =
        (Box::new(Run::without_output(result, cause)), Default::default());
    finish(
        transaction,
        evidence_id.clone(),
        Act::EvidenceFinished { evidence_id, run, base, blame, bite, warnings },
    )
}
