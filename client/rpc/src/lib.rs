//! The one way to the daemon, for the CLI and the MCP server alike.
//!
//! It knows `proto`, and nothing of how a review is decided.

mod connection;
mod flows;
mod launch;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use std::collections::BTreeMap;
use std::path::{self, Path};

use home::Home;
use proto::method::{Caller, DaemonInfo, Method, Stop};
use proto::{Channel, Code, Problem, Result, Role, TOOLCHAIN_VARIABLES};

use crate::connection::{CallError, Connection};
pub use crate::system::spawn_detached;

/// A call is sent again, under the same `requestId`, if the daemon goes away before answering.
const ATTEMPTS: usize = 3;

/// What Git needs in order to see the repository as the caller does. Beside the toolchains' variables,
/// nothing else is sent unless a trusted command names it, so the daemon never sees a model's key.
const SENT: [&str; 4] = ["XDG_CONFIG_HOME", "SUDO_UID", "GIT_CEILING_DIRECTORIES", "GIT_INDEX_FILE"];
/// Where the hosts' hooks and the scratch files are, which the guard has to know.
const SENT_FOR_GUARD: [&str; 6] =
    ["CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "OPENCLAW_HOME", "OPENCLAW_STATE_DIR", "TMPDIR"];
const SENT_FOR_OWN_FOLDER: [&str; 2] = ["GIT_DIR", "GIT_WORK_TREE"];

#[derive(Debug, Clone)]
pub struct Client {
    home: Home,
    caller: Caller,
}

impl Client {
    /// For the repository that holds the present folder.
    pub fn new(channel: Channel, bound_role: Option<String>) -> Result<Self> {
        let is_sent = |name: &str| {
            [&SENT[..], &SENT_FOR_GUARD, &SENT_FOR_OWN_FOLDER, &TOOLCHAIN_VARIABLES].concat().contains(&name)
                || name.starts_with("GIT_CONFIG_")
        };
        let repository = std::env::current_dir().ok();
        let caller = Caller { repository, channel, bound_role, env: variables(is_sent), ..Caller::default() };
        Ok(Self { home: Home::locate()?, caller })
    }

    /// For the repository that holds `folder`, if one is named.
    pub fn at(mut self, folder: Option<&Path>) -> Result<Self> {
        if let Some(folder) = folder {
            let absolute = path::absolute(folder).map_err(|error| {
                Problem::new(
                    Code::NOT_A_REPOSITORY,
                    format!("`{}`: {error}", folder.display()),
                    "name a folder of the worktree",
                )
            })?;
            self.caller.repository = Some(absolute);
            self.caller.env.retain(|name, _| !SENT_FOR_OWN_FOLDER.contains(&name.as_str()));
        }
        Ok(self)
    }

    /// For the acts of a model that this process runs.
    pub fn as_model(&self, name: &str, bound_role: Option<&Role>) -> Self {
        let (model, bound_role) = (Some(name.into()), bound_role.map(ToString::to_string));
        Self {
            home: self.home.clone(),
            caller: Caller { channel: Channel::Model, model, bound_role, ..self.caller.clone() },
        }
    }

    /// Starts the daemon if need be.
    pub async fn call<M: Method>(&self, params: M) -> Result<M::Reply> {
        let caller = Caller { request_id: Some(uuid::Uuid::new_v4().to_string()), ..self.caller.clone() };
        let request = connection::request(&caller, &params)?;
        let mut lost = String::new();
        for _ in 0..ATTEMPTS {
            match launch::connect_or_start(&self.home).await?.send::<M>(request.clone()).await {
                Ok(reply) => return Ok(reply),
                Err(CallError::Refused(problem)) => return Err(problem),
                Err(CallError::Lost(cause)) => lost = cause,
            }
        }
        Err(launch::unavailable(&self.home, format!("the daemon did not answer: {lost}")))
    }

    pub async fn start_daemon(&self) -> Result<DaemonInfo> {
        Ok(launch::connect_or_start(&self.home).await?.daemon)
    }

    /// The daemon, if one is running. Starts none.
    pub async fn daemon(&self) -> Result<Option<DaemonInfo>> {
        Ok(Connection::open(&self.home).await?.map(|connection| connection.daemon))
    }

    /// Returns once the daemon, if there was one, has exited.
    pub async fn stop_daemon(&self) -> Result<()> {
        let Some(mut connection) = Connection::open(&self.home).await? else { return Ok(()) };
        if let Err(CallError::Refused(problem)) =
            connection.send::<Stop>(connection::request(&self.caller, &Stop {})?).await
        {
            return Err(problem);
        }
        launch::await_exit(&self.home, connection.daemon.pid).await
    }

    /// The program and the variables with which a daemon is started.
    pub fn daemon_command(&self) -> (path::PathBuf, BTreeMap<String, String>) {
        (launch::daemon_program(), launch::daemon_variables(&self.home))
    }

    /// The folder whose repository its calls are about.
    pub fn folder(&self) -> Option<&Path> {
        self.caller.repository.as_deref()
    }

    pub fn bound_role(&self) -> Option<&str> {
        self.caller.bound_role.as_deref()
    }

    pub fn home(&self) -> &Home {
        &self.home
    }
}

fn variables(wanted: impl Fn(&str) -> bool) -> BTreeMap<String, String> {
    let all = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    // Windows ignores the case of a name, and itself writes `Path`.
    let spelled = |name: String| if cfg!(windows) && !wanted(&name) { name.to_uppercase() } else { name };
    all.map(|(name, value)| (spelled(name), value)).filter(|(name, _)| wanted(name)).collect()
}
