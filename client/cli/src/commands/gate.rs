//! `gate`, and the same steps for a host's hook. The daemon decides; this starts checks and models, and keeps the time.

use std::process::Stdio;
use std::time::Duration;

use agent::review::Plan;
use proto::limits::GATE_HOOK_SECONDS;
use proto::method::{AdvanceGate, Finalize, GateStep, GetPrepared, GetReport, Guard};
use proto::{CheckAnswer, Code, Delivery, GateResult, Permission, Problem, Result, ReviewId, ToolUse};
use rpc::Client;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::models;
use super::waiting::{self, Follow};
use crate::arguments::{Gate, Models};
use crate::output::Output;
use crate::{Exit, view};

const PAUSE: Duration = Duration::from_millis(100);
/// Something other than the agent may never stop writing.
const CONTENTS_TRIED: usize = 3;
const FOREVER: Duration = Duration::from_secs(365 * 24 * 60 * 60);

pub async fn run(client: &Client, output: Output, flags: Gate) -> Result<Exit> {
    if let Some(review) = flags.panel_of {
        return panel(client, output, &review).await.map(|_| Exit::Success);
    }
    let Some(delivery) = advance(client, output, None, flags.wait).await? else {
        output.notice("Cancelled.\n");
        return Ok(Exit::Interrupted);
    };
    output.show(&delivery, view::delivery)?;
    Ok(match delivery.decision {
        Permission::Block => Exit::Negative,
        _ if delivery.verdicts.iter().any(|verdict| verdict.result == GateResult::NotVerified) => {
            Exit::Unfinished
        }
        _ => Exit::Success,
    })
}

pub async fn guard(client: &Client, output: Output, command: String) -> Result<Exit> {
    let guarded = client.call(Guard { tool: ToolUse::Shell { command, folder: None } }).await?;
    output.show(&guarded, view::guarded)?;
    Ok(if guarded.decision == Permission::Allow { Exit::Success } else { Exit::Negative })
}

/// Ends before the host's limit, whatever the daemon does.
pub async fn deliver(client: &Client, output: Output, conversation: Option<String>) -> Result<Delivery> {
    let limit = Duration::from_secs((GATE_HOOK_SECONDS - 15).into());
    let delivered = timeout(limit, advance(client, output, conversation, None)).await;
    delivered.unwrap_or(Ok(None))?.ok_or_else(|| {
        Problem::new(
            Code::STILL_WORKING,
            "the gate was broken off before its verdict",
            "run `agent-review gate`",
        )
    })
}

/// Absent if the user broke off.
async fn advance(
    client: &Client,
    output: Output,
    conversation: Option<String>,
    wait: Option<u32>,
) -> Result<Option<Delivery>> {
    let (began, is_hook) = (Instant::now(), conversation.is_some());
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
        let wait = wait.or(is_hook.then_some(wait_seconds));
        let deadline = began + wait.map_or(FOREVER, |seconds| Duration::from_secs(seconds.into()));
        let goes_on = match step {
            GateStep::Checks { .. } => {
                contents += 1;
                let pending = client.start_checks(Some(review.to_string())).await?.pending;
                let awaited = timeout_at(
                    deadline,
                    waiting::await_all(client, output, review, &pending, Follow::Progress),
                );
                !awaited.await.ok().transpose()?.is_some_and(|awaited| awaited.was_interrupted)
            }
            GateStep::Panel { .. } if wait.is_some() => start_panel(client, review).await?,
            GateStep::Panel { .. } => panel(client, output, review).await?,
            _ => tokio::select! {
                () = sleep(PAUSE) => true,
                _ = tokio::signal::ctrl_c() => false,
            },
        };
        if !goes_on {
            return Ok(None);
        }
        request.review_id = Some(review.clone());
        request.out_of_time = Instant::now() >= deadline || contents >= CONTENTS_TRIED;
    }
}

/// In a process of its own, which goes on after the gate has let go.
async fn start_panel(client: &Client, review: &ReviewId) -> Result<bool> {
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
    Ok(true)
}

/// However it ends, the review is closed, which tells the gate so. False if it was broken off.
async fn panel(client: &Client, output: Output, review: &ReviewId) -> Result<bool> {
    let report = async || client.call(GetReport { review_id: Some(review.to_string()), as_of: None }).await;
    let convene = async {
        for evidence in report().await?.evidence {
            client.await_evidence(review, &evidence.request.evidence_id, false, |_| ()).await?;
        }
        let session =
            models::session(client, output, &Models::default()).await?.ok_or_else(agent::Roster::missing)?;
        let checked = report().await?;
        if checked.finalized || checked.checks.iter().any(|check| check.answer == CheckAnswer::Failed) {
            return Ok(true);
        }
        let prepared = client.call(GetPrepared { review_id: Some(review.to_string()) }).await?;
        let mut plan = Plan::make(&session, &prepared).await?;
        output.notice(&view::plan(&prepared, &plan, session.allowance()));
        if !plan.is_within_budget(&session) {
            plan.keep_within_budget(&session);
        }
        // The daemon closes the review of content that is gone.
        let superseded = async {
            while report().await.is_ok_and(|report| !report.finalized) {
                sleep(PAUSE * 10).await;
            }
            session.cancel();
            std::future::pending().await
        };
        tokio::select! {
            done = models::until_stopped(&session, agent::review::run(&session, &prepared, plan, true)) => done?,
            never = superseded => never,
        }
        Ok(!session.is_cancelled())
    };
    let convened = convene.await;
    close(client, review).await?;
    convened
}

async fn close(client: &Client, review: &ReviewId) -> Result<()> {
    client.call(Finalize { review_id: Some(review.to_string()), no_checks: true }).await.map(drop)
}
