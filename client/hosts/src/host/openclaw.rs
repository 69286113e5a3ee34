//! OpenClaw. It has no settings for a project, so every site shares the user's, and leaves a claim on them.
//!
//! A plugin makes the reviewers. Entries in `agents.entries` would be simpler, but with more than one of
//! those OpenClaw no longer knows which agent answers the user's channels.

use std::fs;
use std::path::{Path, PathBuf};

use proto::REVIEWER_TOOLS;
use proto::limits::GATE_HOOK_SECONDS;
use serde_json::{Map, Value, json};

use super::{DAEMON_VARIABLES, Host};
use crate::gate::{Dialect, install};
use crate::part::{Content, Need, Part};
use crate::settings::{Settings, Syntax};
use crate::site::variable_path;
use crate::texts::{
    EVOLVE, MARK, VERIFIER, VERIFIER_DESCRIPTION, all_servers, evolve, reviewers, skill, text,
    verifier_instructions, with_front_matter,
};
use crate::{Approval, NAME, Site, disk};

const GATE_PLUGIN: &str = "agent-review-gate";
const CLAIMS: &str = "used-by";

pub const HOST: Host = Host {
    name: "openclaw",
    title: "OpenClaw",
    programs: &["openclaw"],
    folder,
    parts,
    gate,
    dialect: Dialect::Plugin { can_ask: true },
    gate_advice: Some("The gate checks the folder that an agent works in: set its `cwd` to the project."),
    gate_approval: Some(|site| Box::pin(async { plugin_approval(site, GATE_PLUGIN) })),
    delegation: Some(
        "they are not listed: call `sessions_spawn` with those lines as `task`, `context: \"isolated\"` and no `agentId`.",
    ),
    passes: Some(&["HOME", "PATH"]),
    advice: |site| match site.project {
        Some(_) => Some("It has no settings for a project, so yours are used. Restart its gateway."),
        None => Some("Restart its gateway."),
    },
    hook_approval: Some(|site| Box::pin(async { plugin_approval(site, NAME) })),
    ..Host::PLAIN
};

fn folder(site: &Site) -> PathBuf {
    variable_path("OPENCLAW_STATE_DIR")
        .unwrap_or_else(|| site.user_folder("OPENCLAW_HOME", "").join(".openclaw"))
}

fn settings_file(site: &Site) -> PathBuf {
    variable_path("OPENCLAW_CONFIG_PATH").unwrap_or_else(|| folder(site).join("openclaw.json"))
}

fn parts(site: &Site) -> Vec<Part> {
    let env = daemon_variables();
    let settings = all_servers().fold(Settings::new(Syntax::Json5), |settings, (name, arguments)| {
        let mut server = json!({"command": site.executable.to_string_lossy(), "args": arguments});
        if !env.is_empty() {
            server["env"] = env.clone().into();
        }
        settings.server(&["mcp", "servers", &name], server)
    });
    let plugin = Plugin { id: NAME, module: module(), contracts: None };
    plugin.parts(site, settings, vec![skill(&folder(site).join("skills"))])
}

fn gate(site: &Site) -> Vec<Part> {
    let tools = [
        "read".into(),
        "ls".into(),
        format!("{NAME}__prepare_review"),
        format!("{NAME}__get_review_context"),
    ];
    let facts = json!({
        "claims": folder(site).join(GATE_PLUGIN).join(CLAIMS).to_string_lossy(),
        "timeoutMs": GATE_HOOK_SECONDS * 1000,
        "verifier": {"name": VERIFIER, "prompt": verifier_instructions(false), "tools": tools},
    });
    let (source, program) = (include_str!("../../texts/gate-openclaw.js"), site.executable.to_string_lossy());
    let module = install::plugin(source, &program, HOST.name, daemon_variables().into()).replace(
        r#"{ claims: "", timeoutMs: 0, verifier: { name: "", prompt: "", tools: [""] } }"#,
        &format!("{facts:#}"),
    );
    let how = format!(
        "Call `sessions_spawn` with `context: \"isolated\"` and no `agentId`. Begin `task` with the line\n\
         `agent: {VERIFIER}`, and go on with the project's folder, the goal, what you claim and the files that you changed.\n"
    );
    let skill = |name: &str| folder(site).join(format!("skills/{name}/SKILL.md"));
    let verifier = Content::File(with_front_matter(VERIFIER, VERIFIER_DESCRIPTION, &Value::Null, &how));
    let skills = vec![Part::new(skill(VERIFIER), verifier), evolve(skill(EVOLVE))];
    let contracts = Some(json!({"agentToolResultMiddleware": ["openclaw"]}));
    Plugin { id: GATE_PLUGIN, module, contracts }.parts(site, Settings::new(Syntax::Json5), skills)
}

fn daemon_variables() -> Map<String, Value> {
    DAEMON_VARIABLES
        .into_iter()
        .filter_map(|name| Some((name.into(), variable_path(name)?.to_string_lossy().into())))
        .collect()
}

struct Plugin {
    id: &'static str,
    module: String,
    contracts: Option<Value>,
}

impl Plugin {
    /// Its files, the `settings` and `skills` that go with it, and this site's claim on them all.
    fn parts(self, site: &Site, settings: Settings, skills: Vec<Part>) -> Vec<Part> {
        let Self { id, module, contracts } = self;
        let plugin = folder(site).join(id);
        let claimant = site.root().unwrap_or(&site.home);
        let claim = plugin.join(CLAIMS).join(disk::short_name(claimant));
        let others =
            fs::read_dir(plugin.join(CLAIMS)).into_iter().flatten().flatten().map(|other| other.path());
        let stands = |claim: &PathBuf| {
            fs::read_to_string(claim)
                .is_ok_and(|text| text.lines().nth(1).is_some_and(|folder| Path::new(folder).is_dir()))
        };
        let (standing, lapsed): (Vec<_>, Vec<_>) = others.filter(|other| *other != claim).partition(stands);
        let need = if standing.is_empty() { Need::Shared } else { Need::Elsewhere };

        let settings = settings.word(&["plugins", "load", "paths"], &plugin.to_string_lossy()).entry(
            &["plugins", "entries", id],
            json!({"enabled": true, "hooks": {"allowConversationAccess": true}}),
        );
        let package = json!({"name": id, "description": MARK, "type": "module", "openclaw": {"extensions": ["./index.js"]}});
        let mut manifest = json!({"id": id, "description": MARK, "configSchema": {"type": "object"}, "activation": {"onStartup": true}});
        if let Some(contracts) = contracts {
            manifest["contracts"] = contracts;
        }
        let files = [
            ("package.json", format!("{package:#}\n")),
            ("openclaw.plugin.json", format!("{manifest:#}\n")),
            ("index.js", module),
        ];
        // The plugin comes first: a running gateway refuses settings that name a missing one.
        let files = files.map(|(name, text)| Part::new(plugin.join(name), Content::File(text)));
        let shared = files.into_iter().chain([settings.at(settings_file(site))]).chain(skills);
        let claim = Part::new(claim, Content::File(format!("# {MARK}\n{}\n", claimant.display())));
        let lapsed = lapsed.into_iter().map(|path| Part::new(path, Content::Leftover).needed(Need::Shared));
        shared.map(|part| part.needed(need)).chain(lapsed).chain([claim]).collect()
    }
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

fn plugin_approval(site: &Site, id: &str) -> Approval {
    let plugins = match Syntax::Json5.read(&settings_file(site)) {
        Ok(mut settings) => settings["plugins"].take(),
        Err(problem) => return Approval::Unknown { reason: problem.message },
    };
    let list = |key: &str| plugins[key].as_array().cloned().unwrap_or_default();
    let own = &plugins["entries"][id];
    let reason = if plugins["enabled"] == false {
        "`plugins.enabled` is false in its settings"
    } else if list("deny").contains(&id.into()) {
        "`plugins.deny` in its settings lists the plugin"
    } else if !list("allow").is_empty() && !list("allow").contains(&id.into()) {
        &format!("add \"{id}\" to `plugins.allow` in its settings")
    } else if own["enabled"] != true || own["hooks"]["allowConversationAccess"] != true {
        "its entry under `plugins.entries` is switched off"
    } else {
        return Approval::Approved;
    };
    Approval::NotApproved { reason: reason.into() }
}
