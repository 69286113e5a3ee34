//! For `doctor`: starts each registered server as its host would, and asks which daemon it reaches.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, io};

use proto::method::DaemonInfo;
use proto::{DAEMON_REQUEST, SYSTEM_VARIABLES};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::process::Command;

use crate::dialogue::Dialogue;
use crate::part::Content;
use crate::{Host, NAME, Plan, Selection, Site, disk, texts};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct HostHealth {
    pub host: &'static str,
    pub title: &'static str,
    /// `project` or `user`.
    pub scope: &'static str,
    pub servers: Vec<ServerHealth>,
    /// Files that are not as `setup` would leave them.
    pub drifted: usize,
    /// Only where reviewers are kept read-only by a hook.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hook: Option<Approval>,
    pub gate: GateHealth,
}

#[derive(Serialize)]
#[serde(tag = "state", rename_all = "SCREAMING_SNAKE_CASE")]
pub enum GateHealth {
    NotInstalled,
    /// Some of it is missing, or out of date.
    Drifted,
    Installed {
        /// Only where the host may skip it without a word.
        #[serde(skip_serializing_if = "Option::is_none")]
        approval: Option<Approval>,
    },
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ServerHealth {
    pub name: String,
    pub file: String,
    pub same_daemon: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fault: Option<String>,
}

#[derive(Serialize)]
#[serde(tag = "state", rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Approval {
    Approved,
    NotApproved { reason: String },
    Unknown { reason: String },
}

/// A server's entry, in any host's spelling.
#[derive(Deserialize)]
struct Registration {
    command: Words,
    #[serde(default)]
    args: Vec<String>,
    #[serde(default, alias = "environment")]
    env: BTreeMap<String, String>,
    #[serde(default)]
    env_vars: Vec<String>,
    enabled: Option<bool>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Words {
    One(String),
    Many(Vec<String>),
}

/// The hosts that are set up at this site.
pub async fn examine(site: &Site, daemon: &DaemonInfo) -> Vec<HostHealth> {
    let mut all = Vec::new();
    for host in Selection::present(site).hosts {
        let (mut servers, mut repair) = (Vec::new(), Plan::new(site));
        let parts = host.all_parts(site, false);
        repair.add(host.name, &parts);
        let mut has_coordinator = false;
        for part in parts {
            let registered = match &part.content {
                Content::Settings(settings) => settings.servers_in(&part.path),
                Content::File(_) => {
                    disk::read(&part.path).map(|text| texts::servers_in(&text.unwrap_or_default()))
                }
                _ => continue,
            };
            has_coordinator |= matches!(part.content, Content::Settings(_))
                && registered.as_ref().map_or(true, |all| all.iter().any(|(name, _)| name == NAME));
            let health = |name, fault: Option<String>| ServerHealth {
                name,
                file: site.shown(&part.path),
                same_daemon: fault.is_none(),
                fault,
            };
            match registered {
                Err(problem) => servers.push(health(NAME.into(), Some(problem.message))),
                Ok(registered) => {
                    for (name, entry) in registered {
                        let reached = reach(site, host, &part.path, entry, daemon).await;
                        servers.push(health(name, reached.err().map(|error| error.to_string())));
                    }
                }
            }
        }
        if !has_coordinator {
            let fault = Some("it is not registered".into());
            servers.push(ServerHealth {
                name: NAME.into(),
                file: "its settings".into(),
                same_daemon: false,
                fault,
            });
        }
        let hook = match host.hook_approval {
            Some(ask) => Some(ask(site).await),
            None => None,
        };
        let (scope, drifted) = (site.scope(), repair.steps.len() + repair.problems.len());
        let gate = examine_gate(site, host).await;
        all.push(HostHealth { host: host.name, title: host.title, scope, servers, drifted, hook, gate });
    }
    all
}

async fn examine_gate(site: &Site, host: &Host) -> GateHealth {
    let mut repair = Plan::new(site);
    repair.add(host.name, &(host.gate)(site));
    match host.gate_approval {
        _ if !host.has_gate(site) => GateHealth::NotInstalled,
        _ if !repair.is_empty() => GateHealth::Drifted,
        Some(ask) => GateHealth::Installed { approval: Some(ask(site).await) },
        None => GateHealth::Installed {
            approval: (host.hooks_off)(site).map(|reason| Approval::NotApproved { reason }),
        },
    }
}

async fn reach(site: &Site, host: &Host, file: &Path, entry: Value, daemon: &DaemonInfo) -> io::Result<()> {
    let mut server = Dialogue::start(&mut command(site, host, file, serde_json::from_value(entry)?)?)?;
    let client = json!({"name": NAME, "version": proto::VERSION});
    server
        .ask("initialize", json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}))
        .await?;
    server.tell("notifications/initialized").await?;
    let reached = server.ask(DAEMON_REQUEST, json!({})).await?;
    if reached["pid"] == daemon.pid {
        return Ok(());
    }
    Err(io::Error::other(format!(
        "it uses the daemon at {}, and this command the one at {}: give both the same {}",
        reached["socket"].as_str().unwrap_or_default(),
        daemon.socket.display(),
        home::HOME_VARIABLE,
    )))
}

fn command(site: &Site, host: &Host, file: &Path, registration: Registration) -> io::Result<Command> {
    let Registration { command, args, env: own, env_vars, enabled } = registration;
    let words = match command {
        Words::One(program) => [vec![program], args].concat(),
        Words::Many(words) => words,
    };
    let (program, arguments) = words.split_first().ok_or(io::Error::other("its command is empty"))?;
    if enabled == Some(false) {
        return Err(io::Error::other("it is switched off"));
    }
    // Anyone may have written a project's file, and examining it must not run their program.
    let is_plain = (program == NAME || Path::new(program) == site.executable)
        && arguments.first().is_some_and(|first| first == "mcp")
        && own.keys().all(|name| name == home::HOME_VARIABLE);
    if !is_plain && site.root().is_some_and(|root| file.starts_with(root)) {
        return Err(io::Error::other(format!(
            "it was not started, since it is more than a plain `{NAME} mcp`"
        )));
    }

    let is_passed = |name: &str| {
        host.passes.is_none_or(|passed| passed.contains(&name) || SYSTEM_VARIABLES.contains(&name))
            || env_vars.iter().any(|named| named == name)
    };
    let inherited = env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_passed));
    let search_path = own.get("PATH").map(Into::into).or_else(|| env::var_os("PATH"));
    let found: PathBuf = which::which_in(program, search_path, &site.home)
        .map_err(|_| io::Error::other(format!("`{program}` is not there, or not on PATH")))?;
    let mut command = Command::new(found);
    command
        .args(arguments)
        .env_clear()
        .envs(inherited)
        .envs(own)
        .current_dir(site.root().unwrap_or(&site.home));
    Ok(command)
}
