//! OpenCode, and Kilo, which is built on it. Servers are global, and permissions decide who sees which.

use std::path::PathBuf;

use serde_json::json;

use super::Host;
use crate::gate::{Dialect, install};
use crate::part::{Content, Part};
use crate::settings::{Settings, Syntax};
use crate::texts::{EVOLVE, all_servers, common_skill, evolve, reviewers, verifier};
use crate::{NAME, Site, disk};

pub const OPENCODE: Host = Host {
    name: "opencode",
    title: "OpenCode",
    programs: &["opencode"],
    folder: |site| folder(site, "opencode"),
    parts: |site| parts(site, "opencode"),
    gate: |site| gate(site, "opencode"),
    dialect: Dialect::Plugin { can_ask: false },
    ..Host::PLAIN
};

pub const KILO: Host = Host {
    name: "kilo",
    title: "Kilo",
    programs: &["kilo"],
    folder: |site| folder(site, "kilo"),
    parts: |site| parts(site, "kilo"),
    gate: |site| gate(site, "kilo"),
    dialect: Dialect::Plugin { can_ask: false },
    ..Host::PLAIN
};

fn folder(site: &Site, host: &str) -> PathBuf {
    site.user_folder("XDG_CONFIG_HOME", ".config").join(host)
}

fn parts(site: &Site, host: &str) -> Vec<Part> {
    let file = site.choose("", folder(site, host)).join(format!("{host}.json"));
    let with_comments = file.with_extension("jsonc");
    let is_in_use = disk::read(&with_comments).ok().flatten().is_some_and(|text| text.contains(NAME));
    let file = if is_in_use || (with_comments.exists() && !file.exists()) { with_comments } else { file };

    let settings = all_servers().fold(Settings::new(Syntax::Json), |settings, (name, mut command)| {
        command.as_array_mut().into_iter().for_each(|words| words.insert(0, site.program().into()));
        settings.server(&["mcp", &name], json!({"type": "local", "command": command}))
    });
    // Hidden from every other agent. `permission` could do that too, but a user's may be a plain string.
    // Kilo hands a denial down to sub-agents if it begins with a server's whole name, and this does not.
    let settings = settings.entry(&["tools", &format!("{NAME}-*")], json!(false));

    let agents = site.choose(&format!(".{host}"), folder(site, host)).join("agents");
    let agents = reviewers().map(|reviewer| {
        // The last rule that matches decides.
        let fields =
            json!({"mode": "subagent", "permission": {"*": "deny", format!("{}_*", reviewer.name): "allow"}});
        reviewer.markdown(&agents.join(format!("{}.md", reviewer.name)), &reviewer.name, fields)
    });
    [settings.at(file), common_skill(site)].into_iter().chain(agents).collect()
}

fn gate(site: &Site, host: &str) -> Vec<Part> {
    let folder = site.choose(&format!(".{host}"), folder(site, host));
    let plugin =
        install::plugin(include_str!("../../texts/gate-opencode.js"), &site.program(), host, json!({}));
    let permission = json!({"*": "deny", "read": "allow", "grep": "allow", "glob": "allow", "list": "allow"});
    vec![
        Part::new(folder.join(format!("plugins/{NAME}-gate.js")), Content::File(plugin)),
        verifier(&folder.join("agents"), "md", json!({"mode": "subagent", "permission": permission})),
        evolve(folder.join(format!("commands/{EVOLVE}.md"))),
    ]
}
