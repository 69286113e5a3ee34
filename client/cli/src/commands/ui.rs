//! `ui`, and the report as HTML.

use proto::{Report, Result};
use rpc::Client;
use serde_json::json;
use ui::Dashboard;

use crate::output::Output;

/// Serves the dashboard until Ctrl-C.
pub async fn run(client: &Client, output: Output, port: Option<u16>) -> Result<()> {
    let dashboard = Dashboard::bind(client.clone(), port.unwrap_or(0)).await?;
    client.start_daemon().await?;
    let url = dashboard.url();
    output.show(&json!({"url": url}), |_| format!("{url}\n"))?;
    output.notice("Open this address in a browser. Whoever has it can act as you there. Ctrl-C stops it.\n");
    tokio::select! {
        served = dashboard.serve() => served,
        _ = tokio::signal::ctrl_c() => Ok(()),
    }
}

pub async fn print_report(client: &Client, output: Output, report: &Report) -> Result<()> {
    let text = ui::html_report(client, report).await?;
    match output.json {
        true => output.show(&json!({"format": "html", "text": text}), |_| String::new()),
        false => output.bytes(text.as_bytes()),
    }
}
