//! `gate`, and the same steps for a host's hook. The daemon decides; this shows the waiting, and runs the panel.

use std::time::Duration;

use agent::gate::{Errand, PAUSE, close, start_panel};
use agent::review::Plan;
use proto::limits::GATE_HOOK_SECONDS;
use proto::method::{GetPrepared, GetReport, Guard};
use proto::{Code, Delivery, GateResult, Permission, Problem, Result, ReviewId, ToolUse};
use rpc::Client;
use tokio::time::{sleep, timeout};

use super::models;
use super::waiting::{self, Follow};
use crate::arguments::{Gate, Models};
use crate::exit::has_failed_check;
use crate::output::Output;
use crate::{Exit, view};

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
        _ => Exit::of_work(delivery.verdicts.iter().all(|verdict| verdict.result != GateResult::NotVerified)),
    })
}

pub async fn guard(client: &Client, output: Output, command: String) -> Result<Exit> {
    let guarded = client.call(Guard { tool: ToolUse::Shell { command, folder: None } }).await?;
    output.show(&guarded, view::guarded)?;
    Ok(Exit::of_verdict(guarded.decision == Permission::Allow))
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
    let may_let_go = conversation.is_some() || wait.is_some();
    let attend = async |errand: Errand<'_>| match errand {
        Errand::Checks { review, pending } => {
            Ok(!waiting::await_all(client, output, review, pending, Follow::Progress).await?.was_interrupted)
        }
        Errand::Panel(review) if may_let_go => start_panel(client, review).await.map(|()| true),
        Errand::Panel(review) => panel(client, output, review).await,
        Errand::Pause => Ok(timeout(PAUSE, tokio::signal::ctrl_c()).await.is_err()),
    };
    agent::gate::advance(client, conversation, wait, attend).await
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
        if checked.finalized || has_failed_check(&checked) {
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
