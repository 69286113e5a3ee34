//! OpenCode, and Kilo, which is built on it.

use proto::{ModelHost, Usage};
use serde_json::{Value, json};
use tokio::process::Command;

use super::{Launch, Printed, SERVER, events, millionths, total};

const AGENT: &str = "agent-review-headless";

pub(super) fn command(launch: &Launch, host: ModelHost) -> Command {
    let words: Vec<&String> = [&launch.server.0].into_iter().chain(&launch.server.1).collect();
    // The last rule that matches decides.
    let permission = json!({"*": "deny", format!("{SERVER}_*"): "allow"});
    let (mut command, prefix) = (launch.command(), host.to_string().to_uppercase());
    let variable = format!("{prefix}_CONFIG_CONTENT");
    // The user's own value may hold the way to their model.
    let users = std::env::var(&variable).ok().and_then(|text| serde_json::from_str(&text).ok());
    let mut settings = Value::Object(users.unwrap_or_default());
    settings["mcp"] = json!({SERVER: {"type": "local", "command": words}});
    settings["agent"] = json!({AGENT: {"mode": "primary", "permission": permission}});
    settings["share"] = "disabled".into();
    command.env(format!("{prefix}_DISABLE_PROJECT_CONFIG"), "1").env(variable, settings.to_string());
    command
        .args(["run", "--pure", "--agent", AGENT, "--format", "json", "--title", "Agent Review"])
        .args(launch.model_flag());
    command
}

pub(super) fn read(stdout: &str) -> Printed {
    let mut printed = Printed::default();
    for event in events(stdout) {
        let part = &event["part"];
        match event["type"].as_str().unwrap_or_default() {
            "text" => printed.text = part["text"].as_str().unwrap_or_default().into(),
            "step_finish" => {
                printed.usage += Usage {
                    input_tokens: total(&part["tokens"], &["/input", "/cache/read", "/cache/write"]),
                    output_tokens: total(&part["tokens"], &["/output", "/reasoning"]),
                    cost_millionths: millionths(&part["cost"]),
                    estimated: false,
                };
            }
            "error" => {
                printed.error = event["error"]["data"]["message"]
                    .as_str()
                    .or(event["error"]["name"].as_str())
                    .map(Into::into)
            }
            _ => {}
        }
    }
    printed
}
