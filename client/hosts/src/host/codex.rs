//! Codex. A reviewer's definition rebinds the one server to its role. Codex ignores a sub-agent's
//! `sandbox_mode`, so only a hook keeps a reviewer from writing.

use std::io;
use std::path::PathBuf;

use serde_json::{Value, json};
use tokio::process::Command;

use super::Host;
use crate::dialogue::Dialogue;
use crate::part::{Content, Part};
use crate::settings::{Settings, Syntax};
use crate::texts::{MARK, Reviewer, common_skill, reviewers};
use crate::{Approval, NAME, Site};

const HOOK: &str = "hook pre-tool --host codex";

pub const HOST: Host = Host {
    name: "codex",
    title: "Codex",
    programs: &["codex"],
    folder,
    parts,
    delegation: Some("pass the reviewer's name as `agent_type`, and fork none of your context or turns."),
    passes: Some(&["HOME", "PATH", "LANG", "TMPDIR"]),
    advice: |site| match site.project {
        Some(_) => {
            Some("Trust this project, then approve the hook with /hooks. Until then, reviewers can write.")
        }
        None => Some("Approve the hook with /hooks. Until then, reviewers can write."),
    },
    hook_approval: Some(|site| Box::pin(hook_approval(site))),
};

fn folder(site: &Site) -> PathBuf {
    site.user_folder("CODEX_HOME", ".codex")
}

fn parts(site: &Site) -> Vec<Part> {
    let folder = site.choose(".codex", folder(site));
    let settings = Settings::new(Syntax::Toml).server(&["mcp_servers", NAME], server(site, json!(["mcp"])));
    let program = site.program();
    let command = format!("{} {HOOK}", shlex::try_quote(&program).unwrap_or(NAME.into()));
    let hook = json!({"hooks": [{"type": "command", "command": command}]});
    let hooks = Settings::new(Syntax::Json).item(&["hooks", "PreToolUse"], hook, HOOK);
    let agents = reviewers().map(|reviewer| {
        Part::new(
            folder.join(format!("agents/{}.toml", reviewer.name)),
            Content::File(agent(site, &reviewer)),
        )
    });
    let own =
        [settings.at(folder.join("config.toml")), hooks.at(folder.join("hooks.json")), common_skill(site)];
    own.into_iter().chain(agents).collect()
}

fn server(site: &Site, arguments: Value) -> Value {
    json!({
        "command": site.program(),
        "args": arguments,
        // Codex withholds these, and they decide which daemon is reached.
        "env_vars": [home::HOME_VARIABLE, "XDG_STATE_HOME", "XDG_CONFIG_HOME"],
        "default_tools_approval_mode": "approve",
    })
}

fn agent(site: &Site, reviewer: &Reviewer) -> String {
    let definition = json!({
        "name": reviewer.name,
        "description": reviewer.description(),
        "developer_instructions": reviewer.instructions(NAME),
        "sandbox_mode": "read-only",
        "features": {"shell_tool": false},
        "mcp_servers": {NAME: server(site, reviewer.arguments())},
    });
    format!("# {MARK}\n{}", toml_edit::ser::to_string_pretty(&definition).expect("TOML can hold this"))
}

/// The reply of the hook to one tool call: nothing, unless a reviewer reaches beyond its server.
pub fn deny_reviewers_tool(call: &Value) -> Option<Value> {
    let is_reviewer = reviewers().any(|reviewer| call["agent_type"] == reviewer.name);
    let tool = call["tool_name"].as_str().unwrap_or_default().replace('-', "_");
    (is_reviewer && !tool.starts_with("mcp__agent_review__")).then(|| {
        json!({"hookSpecificOutput": {
            "hookEventName": "PreToolUse",
            "permissionDecision": "deny",
            "permissionDecisionReason": format!("A reviewer may only use the tools of the server {NAME}."),
        }})
    })
}

/// Codex skips a hook that the user has not approved, and says nothing. Only it knows how it hashes one.
async fn hook_approval(site: &Site) -> Approval {
    let listed = match list_hooks(site).await {
        Ok(listed) => listed,
        Err(error) => return Approval::Unknown { reason: format!("`codex app-server`: {error}") },
    };
    let hooks = listed["data"][0]["hooks"].as_array().into_iter().flatten();
    let mut ours = hooks
        .filter(|hook| hook["command"].as_str().is_some_and(|command| command.ends_with(HOOK)))
        .peekable();
    let reason = match ours.peek() {
        None => "Codex does not load it: trust this project there, then approve it with /hooks",
        Some(_) => "approve it in Codex, with /hooks",
    };
    let runs = |hook: &Value| {
        hook["enabled"] != false && matches!(hook["trustStatus"].as_str(), Some("trusted" | "managed"))
    };
    if ours.any(runs) { Approval::Approved } else { Approval::NotApproved { reason: reason.into() } }
}

async fn list_hooks(site: &Site) -> io::Result<Value> {
    let program = which::which("codex").map_err(io::Error::other)?;
    let mut codex = Dialogue::start(Command::new(program).arg("app-server").current_dir(&site.home))?;
    codex.ask("initialize", json!({"clientInfo": {"name": NAME, "version": proto::VERSION}})).await?;
    codex.tell("initialized").await?;
    codex.ask("hooks/list", json!({"cwds": [site.root().unwrap_or(&site.home).to_string_lossy()]})).await
}
