//! VS Code with Copilot, from its documentation alone. A reviewer's definition lists only its own server.

use std::path::PathBuf;

use serde_json::json;

use super::Host;
use crate::gate::Dialect;
use crate::gate::install::{command, hooks};
use crate::part::Part;
use crate::settings::{Settings, Syntax};
use crate::texts::{EVOLVE, all_servers, common_skill, evolve, reviewers, verifier};
use crate::{NAME, Site};

pub const HOST: Host = Host {
    name: "vscode",
    title: "VS Code",
    programs: &["code"],
    folder,
    parts,
    gate,
    dialect: Dialect::VsCode,
    advice: |_| Some("Trust the five agent-review servers when VS Code asks."),
    ..Host::PLAIN
};

/// Of the default profile.
fn folder(site: &Site) -> PathBuf {
    let settings =
        directories::BaseDirs::new().map_or(site.home.clone(), |folders| folders.config_dir().into());
    settings.join("Code/User")
}

fn parts(site: &Site) -> Vec<Part> {
    let settings = all_servers().fold(Settings::new(Syntax::Json), |settings, (name, arguments)| {
        settings.server(
            &["servers", &name],
            json!({"type": "stdio", "command": site.program(), "args": arguments}),
        )
    });
    let agents = site.choose(".github", site.home.join(".copilot")).join("agents");
    let agents = reviewers().map(|reviewer| {
        let fields = json!({"tools": [format!("{}/*", reviewer.name)]});
        reviewer.markdown(&agents.join(format!("{}.agent.md", reviewer.name)), &reviewer.name, fields)
    });
    let own = [settings.at(site.choose(".vscode", folder(site)).join("mcp.json")), common_skill(site)];
    own.into_iter().chain(agents).collect()
}

fn gate(site: &Site) -> Vec<Part> {
    let copilot = site.choose(".github", site.home.join(".copilot"));
    let events = ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"];
    vec![
        hooks(site, HOST.name, &events, command).at(copilot.join(format!("hooks/{NAME}.json"))),
        verifier(&copilot.join("agents"), "agent.md", json!({"tools": ["read", "search"]})),
        evolve(site.choose(".github", folder(site)).join(format!("prompts/{EVOLVE}.prompt.md"))),
    ]
}
