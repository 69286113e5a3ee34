//! Gemini CLI.

use std::{fs, io};

use proto::Usage;
use serde_json::{Deserializer, Value, json};
use tokio::process::Command;

use super::{Launch, Printed, SERVER, total};

pub(super) fn command(launch: &Launch) -> io::Result<Command> {
    let folder = launch.folder.join(".gemini");
    fs::create_dir(&folder)?;
    fs::write(
        folder.join("settings.json"),
        json!({"mcpServers": launch.servers(), "hooksConfig": {"enabled": false}}).to_string(),
    )?;
    let policy = format!(
        "[[rule]]\ntoolName = \"*\"\ndecision = \"deny\"\npriority = 900\n\n\
         [[rule]]\ntoolName = \"*\"\nmcpName = \"{SERVER}\"\ndecision = \"allow\"\npriority = 950\n"
    );
    fs::write(folder.join("policy.toml"), policy)?;
    let mut command = launch.command();
    // The folder that it trusts is our empty one.
    command.env("GEMINI_CLI_TRUST_WORKSPACE", "true").arg("--policy").arg(folder.join("policy.toml"));
    command
        .args(["--allowed-mcp-server-names", SERVER, "-e", "none", "-o", "json", "-p", "Begin."])
        .args(launch.model_flag());
    Ok(command)
}

pub(super) fn read(output: &str) -> Printed {
    // It is indented, and may stand among notices and stack traces.
    let mut documents =
        Deserializer::from_str(&output[output.rfind("{\n  \"").unwrap_or(0)..]).into_iter::<Value>();
    let result = documents.next().and_then(Result::ok).unwrap_or_default();
    let models = result["stats"]["models"].as_object().into_iter().flat_map(|models| models.values());
    let usage = models.map(|model| Usage {
        input_tokens: total(model, &["/tokens/prompt"]),
        output_tokens: total(model, &["/tokens/candidates", "/tokens/thoughts"]),
        ..Usage::default()
    });
    Printed {
        text: result["response"].as_str().unwrap_or_default().into(),
        error: result["error"]["message"].as_str().map(Into::into),
        usage: usage.sum(),
    }
}
