//! `watch`.

use proto::limits::WAIT_MS;
use proto::method::{GetDrift, GetStatus, ListEvents};
use proto::{Act, Problem, Result};
use rpc::Client;

use crate::output::Output;
use crate::view;

/// Prints the drift now, and again whenever it changes, until Ctrl-C.
pub async fn run(client: &Client, output: Output, review_id: Option<String>) -> Result<()> {
    let status = client.call(GetStatus { review_id }).await?;
    let review_id = Some(status.review_id.to_string());
    let (mut shown, mut drift) = (None, status.drift);
    let mut next = ListEvents { after: 0, review_id: review_id.clone(), wait_ms: WAIT_MS, drift: true };
    loop {
        if shown.as_ref() != Some(&drift) {
            match output.json {
                true => output
                    .bytes((serde_json::to_string(&drift).map_err(Problem::internal)? + "\n").as_bytes())?,
                false => output.show(&drift, view::drift)?,
            }
            shown = Some(drift.clone());
        }
        let events = client.call(next.clone()).await?.events;
        next.after = events.last().map_or(next.after, |event| event.number);
        if events.iter().any(|event| matches!(event.record.act, Act::Drifted { .. } | Act::Submitted { .. }))
        {
            drift = client.call(GetDrift { review_id: review_id.clone() }).await?;
        }
    }
}
