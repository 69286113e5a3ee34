//! OpenClaw. It has no settings for a project, so every site shares the user's, and leaves a claim on them.
//!
//! A plugin makes the reviewers. Entries in `agents.entries` would be simpler, but with more than one of
//! those OpenClaw no longer knows which agent answers the user's channels.

use std::fs;
use std::path::{Path, PathBuf};

use proto::REVIEWER_TOOLS;
use serde_json::{Map, Value, json};

use super::Host;
use crate::part::{Content, Need, Part};
use crate::settings::{Settings, Syntax};
use crate::site::variable_path;
use crate::texts::{MARK, all_servers, reviewers, skill, text};
use crate::{Approval, NAME, Site, disk};

pub const HOST: Host = Host {
    name: "openclaw",
    title: "OpenClaw",
    programs: &["openclaw"],
    folder,
    parts,
    delegation: Some(
        "they are not listed: call `sessions_spawn` with those lines as `task`, `context: \"isolated\"` and no `agentId`.",
    ),
    passes: Some(&["HOME", "PATH"]),
    advice: |site| match site.project {
        Some(_) => Some("It has no settings for a project, so yours are used. Restart its gateway."),
        None => Some("Restart its gateway."),
    },
    hook_approval: Some(|site| Box::pin(async { plugin_approval(site) })),
};

fn folder(site: &Site) -> PathBuf {
    variable_path("OPENCLAW_STATE_DIR")
        .unwrap_or_else(|| site.user_folder("OPENCLAW_HOME", "").join(".openclaw"))
}

fn settings_file(site: &Site) -> PathBuf {
    variable_path("OPENCLAW_CONFIG_PATH").unwrap_or_else(|| folder(site).join("openclaw.json"))
}

fn parts(site: &Site) -> Vec<Part> {
    let plugin = folder(site).join(NAME);
    let claimant = site.root().unwrap_or(&site.home);
    let claim = plugin.join("used-by").join(disk::short_name(claimant));
    let others =
        fs::read_dir(plugin.join("used-by")).into_iter().flatten().flatten().map(|other| other.path());
    let stands = |claim: &PathBuf| {
        fs::read_to_string(claim)
            .is_ok_and(|text| text.lines().nth(1).is_some_and(|folder| Path::new(folder).is_dir()))
    };
    let (standing, lapsed): (Vec<_>, Vec<_>) = others.filter(|other| *other != claim).partition(stands);
    let need = if standing.is_empty() { Need::Shared } else { Need::Elsewhere };

    // OpenClaw withholds these, and they decide which daemon is reached.
    let env: Map<String, Value> = [home::HOME_VARIABLE, "XDG_STATE_HOME", "XDG_CONFIG_HOME"]
        .into_iter()
        .filter_map(|name| Some((name.into(), variable_path(name)?.to_string_lossy().into())))
        .collect();
    let settings = all_servers()
        .fold(Settings::new(Syntax::Json5), |settings, (name, arguments)| {
            let mut server = json!({"command": site.executable.to_string_lossy(), "args": arguments});
            if !env.is_empty() {
                server["env"] = env.clone().into();
            }
            settings.server(&["mcp", "servers", &name], server)
        })
        .word(&["plugins", "load", "paths"], &plugin.to_string_lossy())
        .entry(
            &["plugins", "entries", NAME],
            json!({"enabled": true, "hooks": {"allowConversationAccess": true}}),
        );

    let package = json!({"name": NAME, "description": MARK, "type": "module", "openclaw": {"extensions": ["./index.js"]}});
    let manifest = json!({"id": NAME, "description": MARK, "configSchema": {"type": "object"}, "activation": {"onStartup": true}});
    let files = [
        ("package.json", format!("{package:#}\n")),
        ("openclaw.plugin.json", format!("{manifest:#}\n")),
        ("index.js", module()),
    ];
    // The plugin comes first: a running gateway refuses settings that name a missing one.
    let files = files.map(|(name, text)| Part::new(plugin.join(name), Content::File(text)));
    let shared =
        files.into_iter().chain([settings.at(settings_file(site)), skill(&folder(site).join("skills"))]);
    let claim = Part::new(claim, Content::File(format!("# {MARK}\n{}\n", claimant.display())));
    let lapsed = lapsed.into_iter().map(|path| Part::new(path, Content::Leftover).needed(Need::Shared));
    shared.map(|part| part.needed(need)).chain(lapsed).chain([claim]).collect()
}

fn module() -> String {
    let reviewers = reviewers().map(|reviewer| {
        let tools = REVIEWER_TOOLS.map(|tool| format!("{}__{tool}", reviewer.name));
        (reviewer.role, json!({"prompt": reviewer.instructions(&reviewer.name), "tools": tools}))
    });
    text(include_str!("../../texts/openclaw.js"))
        .replace("{mark}", MARK)
        .replace("REVIEWERS = {}", &format!("REVIEWERS = {:#}", reviewers.collect::<Value>()))
}

fn plugin_approval(site: &Site) -> Approval {
    let plugins = match Syntax::Json5.read(&settings_file(site)) {
        Ok(mut settings) => settings["plugins"].take(),
        Err(problem) => return Approval::Unknown { reason: problem.message },
    };
    let list = |key: &str| plugins[key].as_array().cloned().unwrap_or_default();
    let own = &plugins["entries"][NAME];
    let reason = if plugins["enabled"] == false {
        "`plugins.enabled` is false in its settings"
    } else if list("deny").contains(&NAME.into()) {
        "`plugins.deny` in its settings lists the plugin"
    } else if !list("allow").is_empty() && !list("allow").contains(&NAME.into()) {
        "add \"agent-review\" to `plugins.allow` in its settings"
    } else if own["enabled"] != true || own["hooks"]["allowConversationAccess"] != true {
        "its entry under `plugins.entries` is switched off"
    } else {
        return Approval::Approved;
    };
    Approval::NotApproved { reason: reason.into() }
}
