//! Cursor, from its documentation alone. A sub-agent sees every server, and is only told which is its own.

use serde_json::json;

use super::Host;
use crate::Site;
use crate::part::Part;
use crate::settings::{Settings, Syntax};
use crate::texts::{all_servers, reviewers, skill};

pub const HOST: Host = Host {
    name: "cursor",
    title: "Cursor",
    programs: &["cursor", "cursor-agent"],
    folder: |site| site.home.join(".cursor"),
    parts,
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
