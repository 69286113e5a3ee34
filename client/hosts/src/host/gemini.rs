//! Gemini CLI. A reviewer's definition rebinds the one server to its role, and lists no other tool.
//! Under a name of its own, that server would not be covered by `trust`.

use std::path::PathBuf;

use serde_json::json;

use super::Host;
use crate::gate::Dialect;
use crate::gate::install::{group, hooks, switched_off};
use crate::part::{Content, Part};
use crate::settings::{Settings, Syntax};
use crate::texts::{EVOLVE, EVOLVE_DESCRIPTION, common_skill, evolve_instructions, reviewers, verifier};
use crate::{NAME, Site};

pub const HOST: Host = Host {
    name: "gemini",
    title: "Gemini CLI",
    programs: &["gemini"],
    folder,
    parts,
    gate,
    hooks_off,
    dialect: Dialect::Gemini,
    advice: |site| {
        site.root().map(|_| match HOST.has_gate(site) {
            true => "Trust this folder, and accept its five new agents when Gemini asks.",
            false => "Trust this folder, and accept its four new agents when Gemini asks.",
        })
    },
    ..Host::PLAIN
};

fn folder(site: &Site) -> PathBuf {
    site.user_folder("GEMINI_CLI_HOME", "").join(".gemini")
}

fn parts(site: &Site) -> Vec<Part> {
    let folder = site.choose(".gemini", folder(site));
    // Without `trust`, a run with no terminal is not shown the tools.
    let server = |arguments| json!({"command": site.program(), "args": arguments, "trust": true});
    let settings = Settings::new(Syntax::Json).server(&["mcpServers", NAME], server(json!(["mcp"])));
    let agents = reviewers().map(|reviewer| {
        let fields = json!({
            "tools": [],
            // Its manual says `mcpServers`, which it refuses.
            "mcp_servers": {NAME: server(reviewer.arguments())},
            // Each page is a turn, and the default is 30.
            "max_turns": 200,
            "timeout_mins": 60,
        });
        reviewer.markdown(&folder.join(format!("agents/{}.md", reviewer.name)), NAME, fields)
    });
    [settings.at(folder.join("settings.json")), common_skill(site)].into_iter().chain(agents).collect()
}

fn gate(site: &Site) -> Vec<Part> {
    let folder = site.choose(".gemini", folder(site));
    let events = ["SessionStart", "BeforeAgent", "BeforeTool", "AfterTool", "AfterAgent"];
    // Gemini takes any status above 1 for a denial, so a clone without the program would refuse every prompt.
    let entry = |command: &str, seconds| group(&format!("{command}; exit 0"), seconds * 1000);
    let tools = ["read_file", "grep_search", "glob", "list_directory"];
    let command = json!({"description": EVOLVE_DESCRIPTION, "prompt": evolve_instructions()});
    vec![
        hooks(site, HOST.name, &events, entry).at(folder.join("settings.json")),
        verifier(&folder.join("agents"), "md", json!({"tools": tools})),
        Part::new(folder.join(format!("commands/{EVOLVE}.toml")), Content::toml(&command)),
    ]
}

fn hooks_off(site: &Site) -> Option<String> {
    let files =
        [folder(site), site.choose(".gemini", folder(site))].map(|folder| folder.join("settings.json"));
    switched_off(site, &files, "hooksConfig.enabled", false)
}
