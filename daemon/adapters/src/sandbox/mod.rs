//! Confines a command, with nothing but the operating system.
//!
//! Two processes of the daemon's own program stand between the daemon and a command. The
//! [`supervisor`] stays outside the sandbox, where the command cannot end it, and sees that nothing
//! outlives the run. [`init`] enters the sandbox and starts the steps. Each reads a [`Plan`] from a
//! socket on its standard input, answers with an [`Ending`], and takes the socket's end as the order
//! to end everything, so that a killed daemon leaves nothing behind either.

pub mod init;
mod seatbelt;
pub mod supervisor;

#[cfg(target_os = "linux")]
pub(crate) mod linux;
#[cfg(not(target_os = "linux"))]
pub(crate) mod other;

use std::io::{self, BufRead, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::Command;

use app::ports::Env;
use proto::{Isolation, ResourceLimits};
use serde::{Deserialize, Serialize};

#[cfg(target_os = "linux")]
pub(crate) use self::linux as system;
#[cfg(not(target_os = "linux"))]
pub(crate) use self::other as system;

/// The daemon's hidden subcommands that lead to [`supervisor::main`] and [`init::main`].
pub const SUPERVISE: &str = "supervise";
pub const CONFINE: &str = "confine";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Plan {
    /// Argument lists. The last is the command itself, and the others prepare for it.
    pub steps: Vec<Vec<String>>,
    pub cwd: PathBuf,
    pub env: Env,
    pub isolation: Isolation,
    pub has_network: bool,
    pub grants: Vec<Grant>,
    /// Out of reach even where a grant covers them, though a grant below one holds.
    pub hidden: Vec<PathBuf>,
    pub limits: ResourceLimits,
    /// An empty folder for the sandbox's own use.
    pub scaffold: PathBuf,
}

/// A file or folder that the command may use.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Grant {
    /// Without any link in it.
    pub source: PathBuf,
    /// Where the command looks for it. Only namespaces can make that differ from `source`.
    pub target: PathBuf,
    pub access: Access,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Access {
    /// `target` is a link that leads to `source`, which another grant covers.
    Link,
    Read,
    /// Read, and connect to the sockets in it.
    Connect,
    /// Read and, where the system can, write to a layer that is thrown away.
    Layered,
    Write,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Ending {
    Exited(i32),
    /// By a fault of its own, with this signal.
    Crashed(i32),
    /// A step of `before` ran, and failed.
    Unprepared {
        step: usize,
        code: Option<i32>,
    },
    CouldNotRun(String),
}

/// The daemon's own program.
pub(crate) fn own_program() -> io::Result<PathBuf> {
    // On Linux this name still leads to the running program after an upgrade has replaced its file.
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { std::env::current_exe() }
}

/// Gives `command` one end of a new socket as its standard input, and returns the other.
pub(crate) fn connect(command: &mut Command) -> io::Result<UnixStream> {
    let (ours, theirs) = UnixStream::pair()?;
    command.env_clear().stdin(OwnedFd::from(theirs));
    Ok(ours)
}

pub(crate) fn send(mut line: &UnixStream, message: &impl Serialize) -> io::Result<()> {
    line.write_all((serde_json::to_string(message)? + "\n").as_bytes())
}

fn receive_plan() -> io::Result<(Plan, UnixStream)> {
    let mut order = String::new();
    io::stdin().lock().read_line(&mut order)?;
    Ok((serde_json::from_str(&order)?, io::stdin().as_fd().try_clone_to_owned()?.into()))
}

/// Says what was being done when a system call failed.
#[cfg(target_os = "linux")]
fn during<E: std::fmt::Display>(what: impl std::fmt::Display) -> impl FnOnce(E) -> io::Error {
    move |error| io::Error::other(format!("{what}: {error}"))
}
