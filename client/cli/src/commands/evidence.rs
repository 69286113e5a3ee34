//! `evidence`, and waiting for commands with a word of progress and a working Ctrl-C.

use std::io::{self, IsTerminal};

use proto::method::{AwaitEvidence, CancelEvidence, ListCommands, RunEvidence};
use proto::{Evidence, EvidenceId, Problem, Result, ReviewId, RunResult};
use rpc::Client;
use tokio::signal::unix::{SignalKind, signal};

use crate::arguments::{EvidenceCommand, OneEvidence};
use crate::output::Output;
use crate::{Exit, view};

pub async fn run(client: &Client, output: Output, command: EvidenceCommand) -> Result<Exit> {
    match command {
        EvidenceCommand::List(review) => {
            output.show(&client.call(ListCommands { review_id: review.id }).await?, view::commands)?;
        }
        EvidenceCommand::Run { review, command_id, finding, side, no_wait } => {
            let (review, queued) = client
                .start_evidence(RunEvidence { review_id: review.id, command_id, finding, side })
                .await?;
            if no_wait {
                return output.show(&queued, view::evidence).map(|()| Exit::Success);
            }
            let Awaited { evidence, was_interrupted } =
                await_all(client, output, &review, &[queued.request.evidence_id]).await?;
            evidence.iter().try_for_each(|evidence| output.show(evidence, view::evidence))?;
            return Ok(match evidence.first().and_then(Evidence::result) {
                _ if was_interrupted => Exit::Interrupted,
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
        cancel(client, &review, &id).await?;
    }
    output.show(&client.await_evidence(&review, &id, progress(output)).await?, view::evidence)
}

pub struct Awaited {
    pub evidence: Vec<Evidence>,
    pub was_interrupted: bool,
}

/// Waits for all of it. On Ctrl-C it is cancelled, and the wait lasts until that has taken effect.
pub async fn await_all(
    client: &Client,
    output: Output,
    review: &ReviewId,
    ids: &[EvidenceId],
) -> Result<Awaited> {
    let mut interrupt = signal(SignalKind::interrupt()).map_err(Problem::internal)?;
    let wait = async |output| {
        let mut all = Vec::new();
        for id in ids {
            let mut progress = progress(output);
            progress(
                &client
                    .call(AwaitEvidence {
                        review_id: Some(review.to_string()),
                        evidence_id: id.to_string(),
                        wait_ms: 100,
                    })
                    .await?,
            );
            all.push(client.await_evidence(review, id, progress).await?);
        }
        Ok::<_, Problem>(all)
    };
    tokio::select! {
        evidence = wait(output) => return Ok(Awaited { evidence: evidence?, was_interrupted: false }),
        _ = interrupt.recv() => {}
    }
    // From the back, so that cancelling one does not start the next.
    for id in ids.iter().rev() {
        cancel(client, review, id).await?;
    }
    Ok(Awaited { evidence: wait(output).await?, was_interrupted: true })
}

async fn cancel(client: &Client, review: &ReviewId, id: &EvidenceId) -> Result<Evidence> {
    client.call(CancelEvidence { review_id: Some(review.to_string()), evidence_id: id.to_string() }).await
}

/// Tells a person at a terminal, once, of each state that the evidence goes through.
fn progress(output: Output) -> impl FnMut(&Evidence) {
    let mut said = String::new();
    move |evidence| {
        let now = view::progress(evidence);
        if now != said && io::stderr().is_terminal() {
            output.notice(&now);
            said = now;
        }
    }
}
