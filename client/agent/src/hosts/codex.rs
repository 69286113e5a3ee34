//! Codex.

use std::io;
use std::time::Duration;

use proto::Usage;
use serde_json::{Value, json};
use tokio::process::Command;

use super::{Launch, Printed, SERVER, events, process, total};

/// Each lets a model act beside our tools. Some appear only with a signed-in account.
const FEATURES_OFF: [&str; 10] = [
    "apps",
    "browser_use",
    "computer_use",
    "goals",
    "hooks",
    "image_generation",
    "multi_agent",
    "plugins",
    "shell_tool",
    "view_image",
];

pub(super) async fn command(launch: &Launch<'_>, patience: Duration) -> io::Result<Command> {
    let mut command = launch.command();
    command.args([
        "exec",
        "--json",
        "--skip-git-repo-check",
        "--ephemeral",
        "--sandbox",
        "read-only",
        "--ignore-rules",
    ]);
    // As settings, since `--disable` fails in a version that lacks the feature.
    for feature in FEATURES_OFF {
        command.args(["-c", &format!("features.{feature}=false")]);
    }
    let ours = format!(
        "mcp_servers.{SERVER}={{command={},args={},required=true,default_tools_approval_mode=\"approve\"}}",
        json!(launch.server.0),
        json!(launch.server.1),
    );
    let plain = ["web_search=\"disabled\"", "project_doc_max_bytes=0", "skills.include_instructions=false"]
        .map(String::from);
    let others = users_servers(launch, patience)
        .await?
        .into_iter()
        .map(|name| format!("mcp_servers.{name}.enabled=false"));
    for setting in plain.into_iter().chain(others).chain([ours]) {
        command.args(["-c", &setting]);
    }
    command.args(launch.model_flag()).arg("-");
    Ok(command)
}

/// They may be able to write. Ignoring the user's whole configuration would also drop the way to the model.
async fn users_servers(launch: &Launch<'_>, patience: Duration) -> io::Result<Vec<String>> {
    let mut command = launch.command();
    command.args(["mcp", "list", "--json"]);
    let listed = tokio::time::timeout(patience, process::output(command, String::new())).await??;
    let servers: Vec<Value> = serde_json::from_slice(&listed.stdout).map_err(|_| {
        io::Error::other(format!("`codex mcp list` failed: {}", String::from_utf8_lossy(&listed.stderr)))
    })?;
    Ok(servers.iter().filter_map(|server| Some(server["name"].as_str()?.into())).collect())
}

pub(super) fn read(stdout: &str) -> Printed {
    let mut printed = Printed::default();
    for event in events(stdout) {
        match event["type"].as_str().unwrap_or_default() {
            "item.completed" if event["item"]["type"] == "agent_message" => {
                printed.text = event["item"]["text"].as_str().unwrap_or_default().into();
            }
            "turn.completed" => {
                let [input_tokens, output_tokens] =
                    ["/usage/input_tokens", "/usage/output_tokens"].map(|at| total(&event, &[at]));
                printed.usage += Usage { input_tokens, output_tokens, ..Usage::default() };
            }
            "turn.failed" => printed.error = event["error"]["message"].as_str().map(Into::into),
            _ => {}
        }
    }
    printed
}
