//! `ui`.

use proto::Result;
use rpc::Client;
use serde_json::json;
use ui::Dashboard;

use crate::output::Output;

/// Serves the dashboard until Ctrl-C.
pub async fn run(
    client: &Client,
    output: Output,
    port: Option<u16>,
    bridge: bool,
    attached: bool,
) -> Result<()> {
    let mut dashboard = Dashboard::bind(client.clone(), port.unwrap_or(0)).await?;
    client.start_daemon().await?;
    let url = dashboard.url();
    let (mut reply, mut text) = (json!({"url": url}), format!("{url}\n"));
    if bridge {
        let (url, token) = dashboard.open_bridge().await?;
        reply["bridge"] = json!({"url": url, "token": token});
        text += &format!("Bridge: {url}\nIts token, which runs an agent as you: {token}\n");
    }
    output.show(&reply, |_| text)?;
    output.notice("Open this address in a browser. Whoever has it can act as you there. Ctrl-C stops it.\n");
    let input_ends = async { tokio::io::copy(&mut tokio::io::stdin(), &mut tokio::io::sink()).await };
    let stop = async {
        tokio::select! {
            _ = tokio::signal::ctrl_c() => {}
            _ = input_ends, if attached => {}
        }
    };
    dashboard.serve(stop).await
}
