//! Starts the daemon on demand. Any number of clients may try at once: its lock lets one daemon through.

use std::env::consts::EXE_EXTENSION;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use home::{HOME_VARIABLE, Home};
use proto::method::{Handshake, Startup};
use proto::{Code, Problem, Result, SYSTEM_VARIABLES, VERSION};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;
use tokio::time::{sleep, timeout};

use crate::connection::Connection;
use crate::system;

const DAEMON: &str = "agent-reviewd";
/// Long enough for a daemon that is stopping to finish its calls and give up the lock.
const PATIENCE: Duration = Duration::from_secs(30);
const PAUSE: Duration = Duration::from_millis(20);

/// What decides where the state lives, and finds `git` for callers that send no `PATH`. The daemon serves
/// every later caller too, so nothing else of this one's environment may reach it.
const INHERITED: [&str; 5] = ["HOME", "PATH", "XDG_STATE_HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME"];

pub async fn connect_or_start(home: &Home) -> Result<Connection> {
    // A daemon found on the path may be of any version.
    let mut successor = daemon_program().is_absolute().then(|| VERSION.to_owned());
    let attempts = async {
        loop {
            match Connection::greet(home, Handshake { successor: successor.clone() }).await? {
                Some(connection) if !connection.daemon.retiring => return Ok(connection),
                // Asked only once, in case what gets started turns out to be no newer.
                Some(_) => successor = None,
                None => {}
            }
            // Opening the lock also shows, before anything is started, whether a sandbox denies the state.
            if !is_lock_free(home)? || !spawn(home).await? {
                sleep(PAUSE).await;
            }
        }
    };
    let silent = |_| {
        unavailable(
            home,
            format!("a daemon holds the lock, but nothing answers at {}", home.socket().display()),
        )
    };
    timeout(PATIENCE, attempts).await.map_err(silent)?
}

/// Waits until the daemon with this process id has let go of the lock, or another has taken its place.
pub async fn await_exit(home: &Home, pid: u32) -> Result<()> {
    let gone = async {
        while !is_lock_free(home)?
            && Connection::open(home).await?.is_none_or(|found| found.daemon.pid == pid)
        {
            sleep(PAUSE / 4).await;
        }
        Ok(())
    };
    timeout(PATIENCE, gone)
        .await
        .map_err(|_| unavailable(home, format!("the daemon (process {pid}) is still stopping")))?
}

/// A daemon that starts during this instant finds the lock taken, and its client simply tries again.
fn is_lock_free(home: &Home) -> Result<bool> {
    Ok(!matches!(home.open_lock()?.try_lock_shared(), Err(std::fs::TryLockError::WouldBlock)))
}

/// Whether the new daemon is the one that now listens.
async fn spawn(home: &Home) -> Result<bool> {
    let program = daemon_program();
    let mut command = Command::new(&program);
    command.arg("--detach").env_clear().stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    command.envs(daemon_variables(home));
    let mut daemon = system::spawn_detached(&mut command).map_err(|error| {
        let message = format!("cannot start {}: {error}", program.display());
        Problem::new(
            Code::DAEMON_UNAVAILABLE,
            message,
            format!("install `{DAEMON}` beside `agent-review`, or on your PATH"),
        )
    })?;

    let mut report = String::new();
    if let Some(stdout) = daemon.stdout.take() {
        BufReader::new(stdout).read_line(&mut report).await.map_err(Problem::internal)?;
    }
    match serde_json::from_str(&report) {
        Ok(Startup::Listening) => Ok(true),
        Ok(Startup::Taken) => Ok(false),
        Ok(Startup::Failed(problem)) => Err(problem),
        Err(_) => Err(unavailable(home, "the daemon exited as it started")),
    }
}

pub fn daemon_variables(home: &Home) -> std::collections::BTreeMap<String, String> {
    let mut variables =
        crate::variables(|name| INHERITED.contains(&name) || SYSTEM_VARIABLES.contains(&name));
    if std::env::var_os(HOME_VARIABLE).is_some_and(|value| !value.is_empty()) {
        variables.insert(HOME_VARIABLE.into(), home.state().to_string_lossy().into());
    }
    variables
}

pub fn daemon_program() -> PathBuf {
    // On macOS this program's path is that of the link by which it was called, such as `ar`.
    let own = std::env::current_exe().and_then(dunce::canonicalize);
    let beside_us = own.map(|own| own.with_file_name(DAEMON).with_extension(EXE_EXTENSION));
    beside_us.ok().filter(|path| path.is_file()).unwrap_or(DAEMON.into())
}

pub fn unavailable(home: &Home, message: impl Into<String>) -> Problem {
    Problem::new(Code::DAEMON_UNAVAILABLE, message, format!("see {}, then try again", home.log().display()))
}
