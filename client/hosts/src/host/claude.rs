//! Claude Code. A reviewer's definition brings its own server, and lists no other tool.

use std::path::PathBuf;

use serde_json::json;

use super::Host;
use crate::gate::install::{group, hooks, switched_off};
use crate::part::Part;
use crate::settings::{Settings, Syntax};
use crate::site::variable_path;
use crate::texts::{EVOLVE, all_servers, evolve, reviewers, skill, verifier};
use crate::{NAME, Site};

const FOLDER_VARIABLE: &str = "CLAUDE_CONFIG_DIR";

pub const HOST: Host = Host {
    name: "claude",
    title: "Claude Code",
    programs: &["claude"],
    folder,
    parts,
    gate,
    hooks_off,
    advice,
    ..Host::PLAIN
};

fn folder(site: &Site) -> PathBuf {
    site.user_folder(FOLDER_VARIABLE, ".claude")
}

fn advice(site: &Site) -> Option<&'static str> {
    let settings = Syntax::Json.read(&site.choose(".claude", folder(site)).join("settings.json")).ok()?;
    Some(match settings["includeGitInstructions"] == false {
        true => "`includeGitInstructions` is off, or reviewers would see your commit messages.",
        false => {
            "Set `includeGitInstructions` to false. Until then, reviewers see your name and commit messages."
        }
    })
}

fn parts(site: &Site) -> Vec<Part> {
    let (folder, command) = (site.choose(".claude", folder(site)), site.program());
    let users_servers = variable_path(FOLDER_VARIABLE).unwrap_or(site.home.clone()).join(".claude.json");
    let server = Settings::new(Syntax::Json)
        .server(&["mcpServers", NAME], json!({"command": command, "args": ["mcp"]}));
    let mut settings = all_servers().fold(Settings::new(Syntax::Json), |settings, (name, _)| {
        settings.word(&["permissions", "allow"], &format!("mcp__{name}"))
    });
    // Nothing narrower keeps the author's name and commit messages out of a sub-agent's first message.
    settings = settings.preference(&["includeGitInstructions"], false.into());
    if site.project.is_some() {
        settings = settings.word(&["enabledMcpjsonServers"], NAME);
    }
    let agents = reviewers().map(|reviewer| {
        let fields = json!({
            "tools": format!("mcp__{}", reviewer.name),
            "mcpServers": [{&reviewer.name: {"command": command, "args": reviewer.arguments()}}],
            "omitClaudeMd": true,
        });
        reviewer.markdown(&folder.join(format!("agents/{}.md", reviewer.name)), &reviewer.name, fields)
    });
    let own = [
        server.at(site.choose(".mcp.json", users_servers)),
        settings.at(folder.join("settings.json")),
        skill(&folder.join("skills")),
    ];
    own.into_iter().chain(agents).collect()
}

fn gate(site: &Site) -> Vec<Part> {
    let folder = site.choose(".claude", folder(site));
    let events =
        ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure", "Stop"];
    vec![
        hooks(site, HOST.name, &events, group).at(folder.join("settings.json")),
        verifier(&folder.join("agents"), "md", json!({"tools": "Read, Grep, Glob"})),
        evolve(folder.join(format!("commands/{EVOLVE}.md"))),
    ]
}

fn hooks_off(site: &Site) -> Option<String> {
    let own = site.choose(".claude", folder(site));
    let files =
        [folder(site).join("settings.json"), own.join("settings.json"), own.join("settings.local.json")];
    switched_off(site, &files, "disableAllHooks", true)
}
