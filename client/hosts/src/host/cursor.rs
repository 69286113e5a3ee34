//! Cursor, from its documentation alone. A sub-agent sees every server, and is only told which is its own.

use serde_json::json;

use super::Host;
use crate::Site;
use crate::gate::Dialect;
use crate::gate::install::{command, hooks};
use crate::part::{Content, Part};
use crate::settings::{Settings, Syntax};
use crate::texts::{EVOLVE, MARK, all_servers, evolve_instructions, reviewers, skill, verifier};

pub const HOST: Host = Host {
    name: "cursor",
    title: "Cursor",
    programs: &["cursor", "cursor-agent"],
    folder: |site| site.home.join(".cursor"),
    parts,
    gate,
    dialect: Dialect::Cursor,
    gate_advice: Some("The gate's summaries and failures appear only in its Hooks output channel."),
    advice: |_| Some("Switch the five agent-review servers on in Cursor's MCP settings."),
    ..Host::PLAIN
};

fn parts(site: &Site) -> Vec<Part> {
    let folder = site.choose(".cursor", (HOST.folder)(site));
    let settings = all_servers().fold(Settings::new(Syntax::Json), |settings, (name, arguments)| {
        settings.server(&["mcpServers", &name], json!({"command": site.program(), "args": arguments}))
    });
    let agents = reviewers().map(|reviewer| {
        reviewer.markdown(
            &folder.join(format!("agents/{}.md", reviewer.name)),
            &reviewer.name,
            json!({"readonly": true}),
        )
    });
    [settings.at(folder.join("mcp.json")), skill(&folder.join("skills"))].into_iter().chain(agents).collect()
}

fn gate(site: &Site) -> Vec<Part> {
    let folder = site.choose(".cursor", (HOST.folder)(site));
    let events = [
        "sessionStart",
        "beforeSubmitPrompt",
        "preToolUse",
        "beforeShellExecution",
        "postToolUse",
        "postToolUseFailure",
        "stop",
    ];
    // A command is plain Markdown, with no front matter.
    let evolve = format!("{}\n<!-- {MARK} -->\n", evolve_instructions());
    vec![
        hooks(site, HOST.name, &events, command).frame("version", 1.into()).at(folder.join("hooks.json")),
        verifier(&folder.join("agents"), "md", json!({"readonly": true})),
        Part::new(folder.join(format!("commands/{EVOLVE}.md")), Content::File(evolve)),
    ]
}
