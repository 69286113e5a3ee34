//! Codex. It ignores the `sandbox_mode` and the servers in a sub-agent's definition, so every agent sees every
//! server, and only a hook keeps a reviewer to its own.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tokio::process::Command;

use super::{DAEMON_VARIABLES, Host};
use crate::dialogue::Dialogue;
use crate::gate::{Dialect, install};
use crate::part::{Content, Part};
use crate::settings::{Settings, Syntax};
use crate::texts::{
    EVOLVE, VERIFIER, VERIFIER_DESCRIPTION, all_servers, common_skill, evolve, reviewers,
    verifier_instructions,
};
use crate::{Approval, NAME, Site};

const HOOK: &str = "hook pre-tool --host codex";
const GATE_EVENTS: [&str; 5] = ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"];

pub const HOST: Host = Host {
    name: "codex",
    title: "Codex",
    programs: &["codex"],
    folder,
    parts,
    gate,
    dialect: Dialect::Codex,
    gate_advice: Some("Approve the gate's five hooks with /hooks. Until then, it does nothing."),
    gate_approval: Some(|site| Box::pin(approval(site, install::HOOK, GATE_EVENTS.len()))),
    delegation: Some(
        "pass the reviewer's name as `agent_type`, and `fork_turns: \"none\"` if there is such an argument. If its thread limit refuses one, start that when another has finished.",
    ),
    passes: Some(&["HOME", "PATH", "LANG", "TMPDIR"]),
    advice: |site| match site.project {
        Some(_) => {
            Some("Trust this project, then approve the hook with /hooks. Until then, reviewers can write.")
        }
        None => Some("Approve the hook with /hooks. Until then, reviewers can write."),
    },
    hook_approval: Some(|site| Box::pin(approval(site, HOOK, 1))),
    ..Host::PLAIN
};

fn folder(site: &Site) -> PathBuf {
    site.user_folder("CODEX_HOME", ".codex")
}

fn parts(site: &Site) -> Vec<Part> {
    let folder = site.choose(".codex", folder(site));
    let settings = all_servers().fold(Settings::new(Syntax::Toml), |settings, (name, arguments)| {
        settings.server(&["mcp_servers", &name], server(site, arguments))
    });
    let command = format!("{} {HOOK}", site.program_for_shell());
    let hook = json!({"hooks": [{"type": "command", "command": command}]});
    let hooks = Settings::new(Syntax::Json).item(&["hooks", "PreToolUse"], hook, HOOK);
    let agents = reviewers().map(|reviewer| {
        agent(&folder, &reviewer.name, &reviewer.description(), &reviewer.instructions(&reviewer.name))
    });
    let own =
        [settings.at(folder.join("config.toml")), hooks.at(folder.join("hooks.json")), common_skill(site)];
    own.into_iter().chain(agents).collect()
}

fn gate(site: &Site) -> Vec<Part> {
    let folder = site.choose(".codex", folder(site));
    vec![
        install::hooks(site, HOST.name, &GATE_EVENTS, install::group).at(folder.join("hooks.json")),
        agent(&folder, VERIFIER, VERIFIER_DESCRIPTION, &verifier_instructions(false)),
        // Not in the common folder, where other hosts would find it beside their command.
        evolve(folder.join(format!("skills/{EVOLVE}/SKILL.md"))),
    ]
}

fn server(site: &Site, arguments: Value) -> Value {
    json!({
        "command": site.program(),
        "args": arguments,
        "env_vars": DAEMON_VARIABLES,
        "default_tools_approval_mode": "approve",
    })
}

fn agent(folder: &Path, name: &str, description: &str, instructions: &str) -> Part {
    let definition = json!({
        "name": name,
        "description": description,
        "developer_instructions": instructions,
        "sandbox_mode": "read-only",
        "features": {"shell_tool": false},
    });
    Part::new(folder.join(format!("agents/{name}.toml")), Content::toml(&definition))
}

/// Codex skips a hook that the user has not approved, and says nothing. Only it knows how it hashes one.
async fn approval(site: &Site, mark: &str, events: usize) -> Approval {
    let listed = match list_hooks(site).await {
        Ok(listed) => listed,
        Err(error) => return Approval::Unknown { reason: format!("`codex app-server`: {error}") },
    };
    let hooks = listed["data"][0]["hooks"].as_array().into_iter().flatten();
    let mut ours = hooks
        .filter(|hook| hook["command"].as_str().is_some_and(|command| command.contains(mark)))
        .peekable();
    let reason = match ours.peek() {
        None => "Codex does not load it: trust this project there, then approve it with /hooks",
        Some(_) => "approve it in Codex, with /hooks",
    };
    let runs = |hook: &Value| {
        hook["enabled"] != false && matches!(hook["trustStatus"].as_str(), Some("trusted" | "managed"))
    };
    let running: HashSet<_> = ours.filter(|hook| runs(hook)).map(|hook| hook["eventName"].as_str()).collect();
    if running.len() >= events { Approval::Approved } else { Approval::NotApproved { reason: reason.into() } }
}

async fn list_hooks(site: &Site) -> io::Result<Value> {
    let program = which::which("codex").map_err(io::Error::other)?;
    let mut codex = Dialogue::start(Command::new(program).arg("app-server").current_dir(&site.home))?;
    codex.ask("initialize", json!({"clientInfo": {"name": NAME, "version": proto::VERSION}})).await?;
    codex.tell("initialized").await?;
    codex.ask("hooks/list", json!({"cwds": [site.root().unwrap_or(&site.home).to_string_lossy()]})).await
}
