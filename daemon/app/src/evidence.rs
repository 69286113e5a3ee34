//! Asking for evidence, looking at it, and cancelling it.

use domain::evidence;
use proto::method::{AwaitEvidence, CancelEvidence, Commands, ListCommands, RunEvidence};
use proto::{
    Act, Code, Command, Evidence, EvidenceId, EvidenceRequest, EvidenceState, FindingKey, Problem, Result,
    Run, RunResult, Sides,
};

use crate::ports::{CANCELLED, Env, Job, Write};
use crate::reviews::{OpenReview, Transaction};
use crate::{Call, Kernel};

/// What a command gets from its caller without asking: enough to find a toolchain and to print text.
const INHERITED: [&str; 3] = ["PATH", "HOME", "LANG"];

impl Kernel {
    pub fn list_commands(&self, call: &Call, params: ListCommands) -> Result<Commands> {
        let open = self.find(call, params.review_id.as_deref())?;
        let viewer = call.viewer(&open.bundle)?;
        Ok(Commands {
            review_id: open.bundle.review_id.clone(),
            baseline: open.bundle.baseline.origin.clone(),
            commands: evidence::commands(&open.bundle),
            evidence: self.view(&open, |review| {
                Ok(review.evidence_seen_by(viewer.as_ref()).map(Into::into).collect())
            })?,
        })
    }

    pub fn run_evidence(&self, call: &Call, params: RunEvidence) -> Result<Evidence> {
        let open = self.find(call, params.review_id.as_deref())?;
        let viewer = call.viewer(&open.bundle)?;
        let command = evidence::allowed(&open.bundle, &params.command_id)?;
        if params.finding.is_some() && params.side == Sides::Base {
            let message = "evidence for a finding has to run on the candidate";
            return Err(Problem::new(
                Code::INVALID_ARGUMENT,
                message,
                "leave `side` out: both sides will run",
            ));
        }
        if command.reproduction.is_some() {
            let message =
                format!("command `{}` needs a reproduction file, which needs a sandbox", command.id);
            return Err(Problem::new(
                Code::INVALID_ARGUMENT,
                message,
                "run a command without `reproduction`",
            ));
        }
        self.update(call, &open, |transaction| {
            let finding = params
                .finding
                .as_deref()
                .map(|typed| transaction.review.resolve_finding(typed, viewer.as_ref()));
            let side = if finding.is_some() { Sides::Both } else { params.side };
            let id = self.enqueue(call, &open, transaction, command, side, finding.transpose()?)?;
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
        side: Sides,
        finding: Option<FindingKey>,
    ) -> Result<EvidenceId> {
        self.queue.admit((self.ports.user_config)()?.evidence.slots.get().into())?;
        let evidence_id = transaction.review.next_evidence_id();
        let request = EvidenceRequest {
            evidence_id: evidence_id.clone(),
            command_id: command.id.clone(),
            argv: command.argv.clone(),
            side,
            finding,
            requested_by: call.viewer(&open.bundle)?,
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
            env: from_caller(&|name| INHERITED.contains(&name.as_str())),
            passed: from_caller(&|name| command.pass_env.contains(name)),
        }));
        Ok(evidence_id)
    }

    /// Evidence as it stands. The server does the waiting.
    pub fn evidence(&self, call: &Call, params: AwaitEvidence) -> Result<Evidence> {
        let open = self.find(call, params.review_id.as_deref())?;
        let viewer = call.viewer(&open.bundle)?;
        let evidence = self
            .view(&open, |review| review.resolve_evidence(&params.evidence_id, viewer.as_ref()).cloned())?;
        let queue_position = self.queue.position(&open.bundle.review_id, &evidence.request.evidence_id);
        Ok(Evidence {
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
                EvidenceState::Queued => finish(
                    transaction,
                    evidence_id,
                    Run::without_output(RunResult::Cancelled, CANCELLED),
                    None,
                )?,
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
pub(crate) fn finish(
    transaction: &mut Transaction,
    evidence_id: EvidenceId,
    run: Run,
    base: Option<Run>,
) -> Result<()> {
    let review = transaction.review.bundle().review_id.clone();
    transaction.write(Write::Dequeue { review, evidence: evidence_id.clone() });
    transaction.record(Act::EvidenceFinished { evidence_id, run: Box::new(run), base: base.map(Box::new) })
}
