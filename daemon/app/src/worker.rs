//! Runs what the queue hands out, and records the results.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use domain::evidence;
use proto::{Act, Code, EvidenceState, Problem, Result, RunResult};
use serde::Serialize;

use crate::evidence::{break_off, finish};
use crate::ports::{INTERRUPTED, Job, Stop, Write};
use crate::reviews::{OpenReview, Transaction};
use crate::{Call, Kernel};

const RETRY_PAUSE: Duration = Duration::from_millis(500);

impl Kernel {
    pub(crate) fn recover_queue(&self) -> Result<()> {
        for job in self.ports.ledger.jobs()? {
            // One job must not keep the daemon from serving the others.
            if let Err(problem) = self.recover(&job) {
                tracing::error!(review = %job.review, %problem, "cannot recover queued evidence");
            }
        }
        Ok(())
    }

    fn recover(&self, job: &Job) -> Result<()> {
        let Some(open) = self.open_if_sound(&job.review)? else {
            // Queued work would keep it from `gc` for ever.
            let (review, evidence) = (job.review.clone(), job.evidence.clone());
            return self.ports.ledger.commit(&[Write::Dequeue { review, evidence }]);
        };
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
            break_off(transaction, job.evidence.clone(), RunResult::Interrupted, cause)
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
        let open = self.open(&job.review)?;
        let started = self.insist(&open, stop, |transaction| {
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

        let since = jiff::Timestamp::now();
        // A bug in a run must cost that result, and not the queue's only slot.
        let answer = catch_unwind(AssertUnwindSafe(|| self.inquire(&open, &request, job, stop)));
        let answer = answer.unwrap_or_else(|_| Err(Problem::internal("the runner panicked")));
        tracing::info!(review = %job.review, evidence = %job.evidence, "evidence finished");
        self.trace_evidence(&job.review, &request, since, answer.as_ref().ok().map(|(finished, _)| finished));
        self.insist(&open, stop, |transaction| match answer.clone() {
            Ok((finished, writes)) => {
                writes.into_iter().for_each(|write| transaction.write(write));
                finish(transaction, job.evidence.clone(), finished)
            }
            Err(problem) => break_off(transaction, job.evidence.clone(), RunResult::Error, &problem.message),
        })
    }

    /// Nobody is there to repeat the daemon's own acts, so on a full disk it waits for room.
    fn insist<T: Serialize>(
        &self,
        open: &OpenReview,
        stop: &Stop,
        change: impl Fn(&mut Transaction) -> Result<T>,
    ) -> Result<T> {
        loop {
            let mut stall = self.stall.lock();
            let done = self.update(&Call::of_daemon(), open, &change);
            let is_stalled =
                |problem: &Problem| problem.code == Code::STORAGE_FAILED && stop.reason().is_none();
            *stall = done.as_ref().err().cloned().filter(is_stalled);
            if stall.is_none() {
                return done;
            }
            drop(stall);
            thread::sleep(RETRY_PAUSE);
        }
    }
}
