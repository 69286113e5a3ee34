//! Called as `ar`, this program takes its own subcommands and hands every other call to the archiver.

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, ExitCode};

use clap::CommandFactory;
use hosts::archiver;
use proto::{Code, Problem, Result};

use crate::arguments::Arguments;

/// The subcommand of these arguments, if it is one of ours.
pub fn subcommand(arguments: &[OsString]) -> Option<&str> {
    let mut rest = arguments.iter().skip(1).map(|argument| argument.to_str().unwrap_or_default());
    loop {
        match rest.next()? {
            "--repository" => _ = rest.next(),
            flag if flag == "--json" || flag.starts_with("--repository=") => {}
            word => {
                return (word == "help" || Arguments::command().find_subcommand(word).is_some())
                    .then_some(word);
            }
        }
    }
}

pub fn is_for_archiver(arguments: &[OsString]) -> bool {
    let called_as = arguments.first().and_then(|program| Path::new(program).file_stem());
    called_as.is_some_and(|name| name.eq_ignore_ascii_case(archiver::SHORT_NAME))
        && subcommand(arguments).is_none()
}

pub fn hand_over(arguments: &[OsString]) -> Result<ExitCode> {
    let program = archiver::next_on_path()?;
    let mut command = Command::new(&program);
    command.args(&arguments[1..]);
    #[cfg(unix)]
    let ended = Err(std::os::unix::process::CommandExt::exec(&mut command));
    #[cfg(windows)]
    let ended =
        command.status().map(|status| if status.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE });
    ended.map_err(|error| {
        Problem::new(
            Code::ARCHIVER_NOT_FOUND,
            format!("cannot run {}: {error}", program.display()),
            "install binutils",
        )
    })
}
