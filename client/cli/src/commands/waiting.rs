//! Waits without leaving the user in the dark: for `prepare`, and for commands, with their place in the
//! queue, their output as it comes, and a working Ctrl-C.

use std::io::{self, IsTerminal};
use std::pin::pin;
use std::time::{Duration, Instant};

use proto::method::{CancelEvidence, Prepare, Prepared};
use proto::{Evidence, EvidenceId, EvidenceState, Problem, Result, ReviewId};
use rpc::Client;

use crate::output::Output;
use crate::view;

/// A log or a pipe is spared the progress of a shorter wait.
const LONG_WAIT: Duration = Duration::from_secs(15);

#[derive(Clone, Copy, PartialEq)]
pub enum Follow {
    Progress,
    Output,
}

pub struct Awaited {
    pub evidence: Vec<Evidence>,
    pub was_interrupted: bool,
    /// Whether any output was printed while waiting.
    pub was_streamed: bool,
}

/// In a large repository, a first review has much to read.
pub async fn prepare(client: &Client, output: Output, request: Prepare) -> Result<Prepared> {
    let mut prepared = pin!(client.call(request));
    let patience = if io::stderr().is_terminal() { Duration::from_secs(2) } else { LONG_WAIT };
    if let Ok(soon) = tokio::time::timeout(patience, &mut prepared).await {
        return soon;
    }
    output.notice(&view::freezing());
    prepared.await
}

/// On Ctrl-C all of it is cancelled, and the wait lasts until that has taken effect.
pub async fn await_all(
    client: &Client,
    output: Output,
    review: &ReviewId,
    ids: &[EvidenceId],
    follow: Follow,
) -> Result<Awaited> {
    let mut teller =
        Teller { output, follow, began: Instant::now(), said: String::new(), heard: None, run: None };
    let mut wait = async |streams: bool| {
        let mut all = Vec::new();
        for id in ids {
            all.push(client.await_evidence(review, id, streams, |evidence| teller.tell(evidence)).await?);
        }
        Ok::<_, Problem>(all)
    };
    // Progress needs the output only to tell which run is under way.
    let streams = if follow == Follow::Output { !output.json } else { io::stderr().is_terminal() };
    let finished = tokio::select! {
        evidence = wait(streams) => Some(evidence?),
        heard = tokio::signal::ctrl_c() => heard.map(|()| None).map_err(Problem::internal)?,
    };
    let was_interrupted = finished.is_none();
    let evidence = match finished {
        Some(evidence) => evidence,
        None => {
            // From the back, so that cancelling one does not start the next.
            for id in ids.iter().rev() {
                cancel(client, review, id).await?;
            }
            wait(false).await?
        }
    };
    Ok(Awaited { evidence, was_interrupted, was_streamed: teller.run.is_some() })
}

pub async fn cancel(client: &Client, review: &ReviewId, id: &EvidenceId) -> Result<Evidence> {
    client.call(CancelEvidence { review_id: Some(review.to_string()), evidence_id: id.to_string() }).await
}

struct Teller {
    output: Output,
    follow: Follow,
    began: Instant,
    /// The last word of progress.
    said: String,
    /// The run whose output came last, while only progress is shown.
    heard: Option<(EvidenceId, String)>,
    /// The run whose output was printed last.
    run: Option<String>,
}

impl Teller {
    fn tell(&mut self, evidence: &Evidence) {
        let waits =
            evidence.state == EvidenceState::Queued && evidence.queue_position.is_some_and(|ahead| ahead > 0);
        let is_watched = io::stderr().is_terminal() || self.began.elapsed() > LONG_WAIT;
        let is_wanted = match self.follow {
            Follow::Output => waits || (self.run.is_none() && is_watched),
            Follow::Progress => is_watched,
        };
        let (id, mut pieces) =
            (&evidence.request.evidence_id, evidence.output.iter().flat_map(|output| &output.pieces));
        if self.follow == Follow::Progress
            && let Some(last) = pieces.by_ref().last()
        {
            self.heard = Some((id.clone(), last.run.clone()));
        }
        let run = self.heard.as_ref().filter(|(of, _)| of == id).map(|(_, run)| run.as_str());
        let now = view::progress(evidence, run);
        if is_wanted && now != self.said {
            self.output.notice(&now);
            self.said = now;
        }
        for piece in pieces {
            let is_new = self.run.replace(piece.run.clone()).as_ref() != Some(&piece.run);
            // If this cannot be written, neither can the result, which then says so.
            let _ = self.output.show(piece, |piece| view::output_piece(piece, is_new));
        }
    }
}
