//! Gemini CLI. A reviewer's definition rebinds the one server to its role, and lists no other tool.
//! Under a name of its own, that server would not be covered by `trust`.

use std::path::PathBuf;

use serde_json::json;

use super::Host;
use crate::part::Part;
use crate::settings::{Settings, Syntax};
use crate::texts::{common_skill, reviewers};
use crate::{NAME, Site};

pub const HOST: Host = Host {
    name: "gemini",
    title: "Gemini CLI",
    programs: &["gemini"],
    folder,
    parts,
    advice: |site| site.root().map(|_| "Trust this folder, and accept its four new agents when Gemini asks."),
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
