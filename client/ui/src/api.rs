//! All that a page may ask for. It supplies a method's own parameters, and never the caller's.

use proto::method::{
    AwaitEvidence, CancelEvidence, GetDrift, GetImpact, GetQueue, GetReport, Judge, ListCommands, ListEvents,
    ListReviews, Method, RunChecks, RunEvidence,
};
use proto::text::shorten;
use proto::{Code, Evidence, Problem, RepoPath, Result, parse_arguments};
use rpc::Client;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{diff, highlight};

pub async fn answer(client: &Client, method: &str, params: &Value) -> Result<Value> {
    match method {
        ListReviews::NAME => forward::<ListReviews>(client, params).await,
        GetReport::NAME => forward::<GetReport>(client, params).await,
        GetImpact::NAME => forward::<GetImpact>(client, params).await,
        GetDrift::NAME => forward::<GetDrift>(client, params).await,
        GetQueue::NAME => forward::<GetQueue>(client, params).await,
        ListCommands::NAME => forward::<ListCommands>(client, params).await,
        ListEvents::NAME => forward::<ListEvents>(client, params).await,
        Judge::NAME => forward::<Judge>(client, params).await,
        CancelEvidence::NAME => forward::<CancelEvidence>(client, params).await,
        RunChecks::NAME => json(client.start_checks(parse_arguments::<RunChecks>(params)?.review_id).await?),
        "page.rerun" => json(rerun(client, parse_arguments(params)?).await?),
        "page.diff" => json(diff::fetch(client, parse_arguments(params)?).await?),
        "page.highlight" => {
            let Snippet { path, lines } = parse_arguments(params)?;
            json(highlight::off_thread(move || highlight::excerpt(&path, &lines)).await?)
        }
        _ => Err(Problem::new(
            Code::NOT_PERMITTED,
            format!("`{}` is not available to the dashboard", shorten(method, 80)),
            "use the command line",
        )),
    }
}

#[derive(Deserialize)]
struct Snippet {
    path: RepoPath,
    lines: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Rerun {
    review_id: Option<String>,
    evidence_id: String,
}

/// The request comes from the ledger, so that a page cannot bring a reproduction of its own.
async fn rerun(client: &Client, Rerun { review_id, evidence_id }: Rerun) -> Result<Evidence> {
    let earlier = AwaitEvidence { review_id: review_id.clone(), evidence_id, wait_ms: 0, output_after: None };
    let request = client.call(earlier).await?.request;
    let again = RunEvidence {
        review_id,
        command_id: request.command_id,
        finding: request.finding.map(|key| key.to_string()),
        side: request.side,
        reproduction: request.reproduction,
        fresh: true,
    };
    Ok(client.start_evidence(again).await?.1)
}

async fn forward<M: Method>(client: &Client, params: &Value) -> Result<Value> {
    json(client.call(parse_arguments::<M>(params)?).await?)
}

fn json(reply: impl Serialize) -> Result<Value> {
    serde_json::to_value(reply).map_err(Problem::internal)
}
