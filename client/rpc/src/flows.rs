//! Work that takes more than one call.

use proto::method::{
    AwaitEvidence, CancelEvidence, Finalize, Finalized, ListCommands, Method, PendingChecks, RunChecks,
    RunEvidence,
};
use proto::{CommandSummary, Evidence, EvidenceId, EvidenceState, Result, ReviewId};

use crate::Client;

/// How often someone who waits hears of the queue, and of new output.
const PROGRESS_MS: u64 = 100;

impl Client {
    /// Queues a command, and returns at once with its review's full id.
    pub async fn start_evidence(&self, params: RunEvidence) -> Result<(ReviewId, Evidence)> {
        let id = params.command_id.clone();
        let request =
            |review: &ReviewId| RunEvidence { review_id: Some(review.to_string()), ..params.clone() };
        self.call_passing(params.review_id.clone(), |command| command.id == id, request).await
    }

    /// Queues the planned checks that are missing or, if nothing has to be awaited, finalizes.
    pub async fn start_finalize(&self, params: Finalize) -> Result<Finalized> {
        let request =
            |review: &ReviewId| Finalize { review_id: Some(review.to_string()), no_checks: params.no_checks };
        let wanted = |command: &CommandSummary| command.planned && !params.no_checks;
        Ok(self.call_passing(params.review_id.clone(), wanted, request).await?.1)
    }

    /// Queues the planned checks that are missing, and leaves the review open.
    pub async fn start_checks(&self, review_id: Option<String>) -> Result<PendingChecks> {
        let request = |review: &ReviewId| RunChecks { review_id: Some(review.to_string()) };
        Ok(self.call_passing(review_id, |command| command.planned, request).await?.1)
    }

    /// From the back, so that cancelling one does not start the next.
    pub async fn cancel_all_evidence(&self, review: &ReviewId) -> Result<()> {
        let review_id = Some(review.to_string());
        let listed = self.call(ListCommands { review_id: review_id.clone() }).await?.evidence;
        for evidence in listed.iter().rev().filter(|evidence| evidence.state != EvidenceState::Done) {
            self.call(CancelEvidence {
                review_id: review_id.clone(),
                evidence_id: evidence.evidence_id.to_string(),
            })
            .await?;
        }
        Ok(())
    }

    /// Sends, with one call, the variables that the `wanted` commands are trusted with.
    async fn call_passing<M: Method>(
        &self,
        review_id: Option<String>,
        wanted: impl Fn(&CommandSummary) -> bool,
        request: impl FnOnce(&ReviewId) -> M,
    ) -> Result<(ReviewId, M::Reply)> {
        let listed = self.call(ListCommands { review_id }).await?;
        let names: Vec<&String> =
            listed.commands.iter().filter(|command| wanted(command)).flat_map(|c| &c.pass_env).collect();
        let mut client = self.clone();
        client.caller.env.extend(crate::variables(|name| names.iter().any(|wanted| *wanted == name)));
        let reply = client.call(request(&listed.review_id)).await?;
        Ok((listed.review_id, reply))
    }

    /// Returns the evidence once it is done. `progress` sees it meanwhile, and `with_output` also
    /// what was written since the last time.
    pub async fn await_evidence(
        &self,
        review: &ReviewId,
        id: &EvidenceId,
        with_output: bool,
        mut progress: impl FnMut(&Evidence),
    ) -> Result<Evidence> {
        let mut output_after = with_output.then_some(0);
        loop {
            let request = AwaitEvidence {
                review_id: Some(review.to_string()),
                evidence_id: id.to_string(),
                wait_ms: PROGRESS_MS,
                output_after,
            };
            let mut evidence = self.call(request).await?;
            progress(&evidence);
            output_after = evidence.output.take().map(|output| output.next);
            if evidence.state == EvidenceState::Done {
                return Ok(evidence);
            }
        }
    }
}
