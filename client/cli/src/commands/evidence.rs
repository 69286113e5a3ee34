//! `evidence` and `check`.

use proto::method::{GetReport, ListCommands, RunEvidence};
use proto::{Evidence, EvidenceId, Reproduction, Result, RunResult};
use rpc::Client;

use super::waiting::{self, Follow};
use crate::arguments::{EvidenceCommand, OneEvidence};
use crate::output::Output;
use crate::{Exit, input, view};

pub async fn run(client: &Client, output: Output, command: EvidenceCommand) -> Result<Exit> {
    match command {
        EvidenceCommand::List(review) => {
            output.show(&client.call(ListCommands { review_id: review.id }).await?, view::commands)?;
        }
        EvidenceCommand::Run { review, command_id, finding, side, reproduction, laid_at, fresh, no_wait } => {
            let read = |(file, path): (std::path::PathBuf, String)| {
                Ok(Reproduction { path: path.into(), content: input::text(&file)? })
            };
            let reproduction = reproduction.zip(laid_at).map(read).transpose()?;
            let request =
                RunEvidence { review_id: review.id, command_id, finding, side, reproduction, fresh };
            let (review, queued) = client.start_evidence(request).await?;
            if no_wait {
                return output.show(&queued, view::evidence).map(|()| Exit::Success);
            }
            let awaited =
                waiting::await_all(client, output, &review, &[queued.request.evidence_id], Follow::Output)
                    .await?;
            let view = if awaited.was_streamed { view::evidence_after_stream } else { view::evidence };
            awaited.evidence.iter().try_for_each(|evidence| output.show(evidence, view))?;
            if let Some(key) = queued.request.finding.filter(|_| !output.json) {
                let report =
                    client.call(GetReport { review_id: Some(review.to_string()), as_of: None }).await?;
                let mut linked = report.findings.iter().filter(|finding| finding.key() == key);
                linked.try_for_each(|finding| output.show(finding, view::standing))?;
            }
            return Ok(match awaited.evidence.first().and_then(Evidence::result) {
                _ if awaited.was_interrupted => Exit::Interrupted,
                Some(RunResult::Pass) => Exit::Success,
                _ => Exit::Negative,
            });
        }
        EvidenceCommand::Show(which) => show(client, output, which, false).await?,
        EvidenceCommand::Cancel(which) => show(client, output, which, true).await?,
    }
    Ok(Exit::Success)
}

async fn show(client: &Client, output: Output, which: OneEvidence, cancel_first: bool) -> Result<()> {
    let review = client.call(ListCommands { review_id: which.review.id }).await?.review_id;
    let id = EvidenceId::new(which.evidence_id);
    if cancel_first {
        waiting::cancel(client, &review, &id).await?;
    }
    output.show(&client.await_evidence(&review, &id, false, |_| ()).await?, view::evidence)
}

/// Runs the planned checks and leaves the review open, so that reviewers are shown the results.
pub async fn check(client: &Client, output: Output, review_id: Option<String>) -> Result<Exit> {
    let queued = client.start_checks(review_id).await?;
    if waiting::await_all(client, output, &queued.review_id, &queued.pending, Follow::Progress)
        .await?
        .was_interrupted
    {
        return Ok(Exit::Interrupted);
    }
    let report =
        client.call(GetReport { review_id: Some(queued.review_id.to_string()), as_of: None }).await?;
    output.show(&report, view::checks)?;
    Ok(Exit::of_checks(&report))
}
