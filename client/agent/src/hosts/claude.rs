//! Claude Code.

use std::{fs, io};

use proto::Usage;
use serde_json::{Value, json};
use tokio::process::Command;

use super::{Launch, Printed, SERVER, events, millionths, total};

pub(super) fn command(launch: &Launch) -> io::Result<Command> {
    fs::write(launch.folder.join("servers.json"), json!({"mcpServers": launch.servers()}).to_string())?;
    let mut command = launch.command();
    // The user's settings stay, since they may say how to reach the model. `--bare` would end the subscription's login.
    command.args(["-p", "--setting-sources", "user", "--settings", r#"{"disableAllHooks": true}"#]);
    command.args([
        "--strict-mcp-config",
        "--mcp-config",
        "servers.json",
        "--tools",
        "",
        "--allowedTools",
        &format!("mcp__{SERVER}"),
    ]);
    command
        .args(["--permission-mode", "dontAsk", "--no-session-persistence", "--output-format", "json"])
        .args(launch.model_flag());
    Ok(command)
}

pub(super) fn read(stdout: &str) -> Printed {
    // With `verbose` in the user's settings, it prints a list.
    let all = events(stdout).flat_map(|event| event.as_array().cloned().unwrap_or_else(|| vec![event]));
    let result = all.filter(|event| event["type"] == "result").last().unwrap_or_default();
    let text = result["result"].as_str().unwrap_or_default().to_owned();
    let usage = Usage {
        input_tokens: total(
            &result["usage"],
            &["/input_tokens", "/cache_creation_input_tokens", "/cache_read_input_tokens"],
        ),
        output_tokens: total(&result["usage"], &["/output_tokens"]),
        cost_millionths: millionths(&result["total_cost_usd"]),
        estimated: false,
    };
    // A run that broke down has `errors` in place of a `result`.
    let cause =
        [&result["result"], &result["errors"][0], &result["subtype"]].into_iter().find_map(Value::as_str);
    Printed { error: cause.filter(|_| result["is_error"] == true).map(Into::into), text, usage }
}
