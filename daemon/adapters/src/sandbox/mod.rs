//! Confines a command, with nothing but the operating system.
//!
//! Two processes of the daemon's own program stand between the daemon and a command. The
//! [`supervisor`] stays outside the sandbox, where the command cannot end it, and sees that nothing
//! outlives the run. [`init`] enters the sandbox and starts the steps. Each reads a [`Plan`] from a
//! socket on its standard input, answers with an [`Ending`], and takes the socket's end as the order
//! to end everything, so that a killed daemon leaves nothing behind either.
//!
//! Windows has no sandbox, and there a job object does the ending.

mod steps;

#[cfg(unix)]
pub mod init;
#[cfg(unix)]
mod seatbelt;
#[cfg(unix)]
pub mod supervisor;
#[cfg(unix)]
mod unix;

#[cfg(target_os = "linux")]
pub(crate) mod linux;
#[cfg(all(unix, not(target_os = "linux")))]
pub(crate) mod other;
#[cfg(windows)]
pub(crate) mod windows;

use std::path::PathBuf;

use app::ports::Env;
use proto::{Isolation, ResourceLimits};
use serde::{Deserialize, Serialize};

#[cfg(target_os = "linux")]
pub(crate) use self::linux as system;
#[cfg(all(unix, not(target_os = "linux")))]
pub(crate) use self::other as system;
#[cfg(unix)]
pub(crate) use self::unix::{Supervisor, is_root, program_at};
#[cfg(windows)]
pub use self::windows::supervisor;
#[cfg(windows)]
pub(crate) use self::windows::{self as system, Supervisor, is_root, program_at};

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
    /// Read alone, although it lies in a folder that may be written. Landlock cannot hold to that.
    Protected,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Ending {
    Exited(i32),
    /// By a fault of its own, with this signal. Windows gives an exit code instead.
    Crashed(i32),
    /// A step of `before` ran, and failed.
    Unprepared {
        step: usize,
        code: Option<i32>,
    },
    CouldNotRun(String),
}

/// Says what was being done when a system call failed.
#[cfg(target_os = "linux")]
fn during<E: std::fmt::Display>(what: impl std::fmt::Display) -> impl FnOnce(E) -> std::io::Error {
    move |error| std::io::Error::other(format!("{what}: {error}"))
}
