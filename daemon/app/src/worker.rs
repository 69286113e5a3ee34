//! Runs what the queue hands out, and records the results.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::thread;

use domain::evidence;
use proto::{Act, EvidenceRequest, EvidenceState, Problem, Result, Run, RunResult, Side, Sides};

use crate::evidence::finish;
use crate::ports::{Execution, INTERRUPTED, Job, Stop};
use crate::reviews::OpenReview;
use crate::{Call, Kernel};

impl Kernel {
    pub(crate) fn recover_queue(&self) -> Result<()> {
        for job in self.ports.ledger.jobs()? {
            // One damaged review must not keep the daemon from serving the others.
            if let Err(problem) = self.recover(&job) {
                tracing::error!(review = %job.review, %problem, "cannot recover queued evidence");
            }
        }
        Ok(())
    }

    fn recover(&self, job: &Job) -> Result<()> {
        let open = self.open(&job.review)?;
        self.update(&Call::of_daemon(), &open, |transaction| {
            let evidence = transaction.review.resolve_evidence(job.evidence.as_str(), None)?;
            let command = evidence::allowed(&open.bundle, &evidence.request.command_id)?;
            let cause = match evidence.state {
                EvidenceState::Queued if command.pass_env.is_empty() => {
                    self.queue.push(job.clone());
                    return Ok(());
                }
                EvidenceState::Queued => {
                    "the daemon stopped while it waited, and passed variables are never stored"
                }
                _ => INTERRUPTED,
            };
            finish(
                transaction,
                job.evidence.clone(),
                Run::without_output(RunResult::Interrupted, cause),
                None,
            )
        })
    }

    pub(crate) fn start_dispatcher(self: &Arc<Self>) -> Result<()> {
        let kernel = self.clone();
        let dispatch = move || {
            while let Some((job, stop)) = kernel.queue.claim() {
                let kernel = kernel.clone();
                thread::spawn(move || {
                    if let Err(problem) = kernel.work(&job, &stop) {
                        tracing::error!(review = %job.review, evidence = %job.evidence, %problem, "cannot record evidence");
                    }
                    kernel.queue.release(&job);
                });
            }
        };
        thread::Builder::new().name("dispatcher".into()).spawn(dispatch).map(drop).map_err(Problem::internal)
    }

    fn work(&self, job: &Job, stop: &Stop) -> Result<()> {
        let (call, open) = (Call::of_daemon(), self.open(&job.review)?);
        let started = self.update(&call, &open, |transaction| {
            let evidence = transaction.review.resolve_evidence(job.evidence.as_str(), None)?;
            // It may have been cancelled between leaving the queue and here.
            if evidence.state != EvidenceState::Queued {
                return Ok(None);
            }
            let request = evidence.request.clone();
            transaction.record(Act::EvidenceStarted { evidence_id: job.evidence.clone() })?;
            Ok(Some(request))
        })?;
        let Some(request) = started else { return Ok(()) };

        // A bug in a run must cost that result, and not the queue's only slot.
        let runs = catch_unwind(AssertUnwindSafe(|| self.run_sides(&open, &request, job, stop)));
        let runs = runs.unwrap_or_else(|_| Err(Problem::internal("the runner panicked")));
        let (run, base) =
            runs.unwrap_or_else(|problem| (Run::without_output(RunResult::Error, problem.to_string()), None));
        tracing::info!(review = %job.review, evidence = %job.evidence, result = %run.result, "evidence finished");
        self.update(&call, &open, |transaction| finish(transaction, job.evidence.clone(), run, base))
    }

    fn run_sides(
        &self,
        open: &OpenReview,
        request: &EvidenceRequest,
        job: &Job,
        stop: &Stop,
    ) -> Result<(Run, Option<Run>)> {
        let command = evidence::allowed(&open.bundle, &request.command_id)?;
        let snapshot = self.snapshot(open)?;
        let run_on =
            |side| self.ports.runner.run(&Execution { snapshot: &snapshot, side, command, job, stop });
        if request.side == Sides::Base {
            return Ok((run_on(Side::Base), None));
        }
        let candidate = run_on(Side::Candidate);
        let base = evidence::needs_base(&open.bundle, request, &candidate).then(|| run_on(Side::Base));
        Ok((candidate, base))
    }
}
