//! The caller's side of the delivery gate. The daemon decides; this starts checks and models, and keeps the time.

use std::process::Stdio;
use std::time::Duration;

use proto::method::{AdvanceGate, Finalize, GateStep};
use proto::{Delivery, EvidenceId, Result, ReviewId};
use rpc::Client;
use tokio::time::{Instant, timeout_at};

pub const PAUSE: Duration = Duration::from_millis(100);
/// Something other than the agent may never stop writing.
const CONTENTS_TRIED: usize = 3;
const FOREVER: Duration = Duration::from_secs(365 * 24 * 60 * 60);

/// What has to be done, or sat through, before the next step.
pub enum Errand<'a> {
    Checks { review: &'a ReviewId, pending: &'a [EvidenceId] },
    Panel(&'a ReviewId),
    Pause,
}

/// `attend` gives false if the user broke off, and there is then no verdict. Without `wait`, a conversation
/// waits as long as its user's configuration says, and any other caller to the end.
pub async fn advance(
    client: &Client,
    conversation: Option<String>,
    wait: Option<u32>,
    mut attend: impl AsyncFnMut(Errand<'_>) -> Result<bool>,
) -> Result<Option<Delivery>> {
    let (began, is_task) = (Instant::now(), conversation.is_some());
    let asked_at_ms = Some(jiff::Timestamp::now().as_millisecond());
    let mut request = AdvanceGate { conversation, asked_at_ms, ..AdvanceGate::default() };
    let mut contents = 0;
    loop {
        let step = client.call(request.clone()).await?;
        let (review, wait_seconds) = match &step {
            GateStep::Done { delivery } => return Ok(Some(delivery.clone())),
            GateStep::Checks { review_id, wait_seconds }
            | GateStep::Panel { review_id, wait_seconds }
            | GateStep::Wait { review_id, wait_seconds } => (review_id, *wait_seconds),
        };
        let wait = wait.or(is_task.then_some(wait_seconds));
        let deadline = began + wait.map_or(FOREVER, |seconds| Duration::from_secs(seconds.into()));
        let goes_on = match step {
            GateStep::Checks { .. } => {
                contents += 1;
                let pending = &client.start_checks(Some(review.to_string())).await?.pending;
                timeout_at(deadline, attend(Errand::Checks { review, pending })).await.unwrap_or(Ok(true))?
            }
            GateStep::Panel { .. } => attend(Errand::Panel(review)).await?,
            _ => attend(Errand::Pause).await?,
        };
        if !goes_on {
            return Ok(None);
        }
        request.review_id = Some(review.clone());
        request.out_of_time = Instant::now() >= deadline || contents >= CONTENTS_TRIED;
    }
}

/// In a process of its own, which goes on after the gate has let go.
pub async fn start_panel(client: &Client, review: &ReviewId) -> Result<()> {
    let started = std::env::current_exe().and_then(|program| {
        let mut command = tokio::process::Command::new(program);
        command.args(["gate", "--panel-of", review.as_str()]);
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        #[cfg(unix)]
        command.process_group(0);
        rpc::spawn_detached(&mut command)
    });
    if started.is_err() {
        close(client, review).await?;
    }
    Ok(())
}

/// Tells the gate that a panel has ended.
pub async fn close(client: &Client, review: &ReviewId) -> Result<()> {
    client.call(Finalize { review_id: Some(review.to_string()), no_checks: true }).await.map(drop)
}
