//! The daemon: it wires the adapters to the use cases, and serves them on a private socket.
//!
//! It opens no TCP port, accepts only its own user, and holds no rule of its own.

mod activity;
mod daemon;
mod http;
mod lifecycle;
mod methods;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;
mod wiring;

use std::process::ExitCode;

use adapters::sandbox::{self, SUPERVISE};
use clap::{Parser, Subcommand};

/// The daemon of Agent Review. Any `agent-review` command starts it when needed; run by hand, it stays
/// in the foreground and logs to standard error.
#[derive(Parser)]
#[command(name = "agent-reviewd", version)]
struct Arguments {
    /// Leave the caller's session, log to the state folder, and report the start on standard output
    #[arg(long)]
    detach: bool,
    #[command(subcommand)]
    helper: Option<Helper>,
}

#[derive(Subcommand)]
enum Helper {
    #[command(name = SUPERVISE, hide = true)]
    Supervise,
    #[cfg(unix)]
    #[command(name = sandbox::CONFINE, hide = true)]
    Confine,
}

pub fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let succeeded = match arguments.helper {
        Some(Helper::Supervise) => sandbox::supervisor::main().is_ok(),
        #[cfg(unix)]
        Some(Helper::Confine) => sandbox::init::main().is_ok(),
        None => lifecycle::run(arguments.detach),
    };
    if succeeded { ExitCode::SUCCESS } else { ExitCode::from(2) }
}
