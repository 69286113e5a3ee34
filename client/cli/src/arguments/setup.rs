//! The flags of `setup`, and of the hooks and the daemon that it leaves behind.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Subcommand};
use hosts::{GitHook, HOSTS, Host};

use super::choice;

#[derive(Args)]
pub struct Setup {
    /// Do not ask. It does not trust the configuration
    #[arg(long, short)]
    pub yes: bool,
    /// Only this host, installed or not; repeatable [default: those that are installed]
    #[arg(long = "host", value_name = "HOST", value_parser = host(), value_delimiter = ',', ignore_case = true)]
    pub hosts: Vec<&'static Host>,
    /// For all your projects, in your own folders
    #[arg(long)]
    pub user: bool,
    /// Add the delivery gate, the guard, the verifier and `evolve`. With --remove, take out only those
    #[arg(long)]
    pub gate: bool,
    /// Check each commit or each push, beside the hooks that are there; repeatable
    #[arg(long = "git-hook", value_name = "HOOK", value_parser = choice::<GitHook>(), value_delimiter = ',', ignore_case = true, conflicts_with = "user")]
    pub git_hooks: Vec<GitHook>,
    /// Link the short name `ar`, which hands any call that is not ours to the archiver
    #[arg(long)]
    pub link_ar: bool,
    /// Show the diff, and change nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Exit with 1 if nothing is set up, or a file is not as setup would leave it
    #[arg(long, conflicts_with = "remove")]
    pub check: bool,
    /// Take out what setup put in, and nothing else
    #[arg(long)]
    pub remove: bool,
}

#[derive(Subcommand)]
pub enum HookCommand {
    /// Check the staged change; exit with 1 on a negative verdict, and with 0 on an error
    PreCommit,
    /// The same for each branch that Git lists on standard input
    PrePush,
    /// Deny a reviewer every tool but its own
    PreTool {
        /// Whose protocol standard input and output follow
        #[arg(long, value_parser = ["codex"])]
        host: String,
    },
    /// Put one event of a coding host to the delivery gate; always exit with 0
    Gate {
        /// Whose protocol standard input and output follow
        #[arg(long, value_parser = host(), ignore_case = true)]
        host: &'static Host,
    },
}

#[derive(Subcommand, Clone, Copy)]
pub enum DaemonCommand {
    /// Start it, unless it is running
    Start,
    /// Stop it; a running command is interrupted, and waiting ones go on after the next start
    Stop,
    /// Stop it and start it
    Restart,
    /// Say whether it is running, without starting it
    Status,
    /// Keep it running from login, as a systemd user unit or a launchd agent
    Install {
        /// Write the service's file, and leave enabling it to you
        #[arg(long)]
        no_start: bool,
    },
    /// Stop and remove that service; commands start the daemon when needed, as before
    Uninstall,
}

fn host() -> impl TypedValueParser<Value = &'static Host> {
    PossibleValuesParser::new(HOSTS.iter().map(|host| host.name))
        .try_map(|name| Host::named(&name).ok_or("no such host"))
}
