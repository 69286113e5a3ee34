//! The command line: arguments in, RPC calls, and words or JSON out.
//!
//! It holds no rule of a review, apart from how an outcome becomes an exit status.

pub mod arguments;
mod commands;
mod exit;
mod input;
mod output;
mod short_name;
mod view;

use std::process::ExitCode;

use clap::Parser;
use proto::{Channel, Code, Problem, Result};
use rpc::Client;

use crate::arguments::{Arguments, Command, HookCommand};
use crate::exit::Exit;
use crate::output::Output;

pub fn main() -> ExitCode {
    let words: Vec<_> = std::env::args_os().collect();
    if short_name::is_for_archiver(&words) {
        let fail = |problem| ExitCode::from(Output { json: false }.fail(problem) as u8);
        return short_name::hand_over(&words).unwrap_or_else(fail);
    }
    let exit = match Arguments::try_parse_from(&words) {
        Ok(arguments) => {
            let output = Output { json: arguments.wants_json() };
            let gated = match arguments.command {
                Command::Hook(HookCommand::Gate { host }) => Some(host),
                _ => None,
            };
            run(arguments, output).unwrap_or_else(|problem| match gated {
                Some(host) => commands::gate_hook::report(output, host, &problem),
                None => output.fail(problem),
            })
        }
        Err(error) if error.use_stderr() && words.iter().any(|word| word == "--json") => {
            let text = error.to_string();
            let cause = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
            let problem =
                Problem::new(Code::INVALID_ARGUMENT, cause, "add `--help` to see what the command takes");
            Output { json: true }.fail(problem)
        }
        Err(error) => {
            // Laying out the help takes a moment, which only those who ask for it pay.
            let error = arguments::help::command().try_get_matches_from(&words).err().unwrap_or(error);
            let _ = error.print();
            if error.use_stderr() { Exit::Error } else { Exit::Success }
        }
    };
    // To a coding host, 2 from a hook means "deny".
    let is_failed_hook = exit == Exit::Error && short_name::subcommand(&words) == Some("hook");
    ExitCode::from(if is_failed_hook { Exit::Negative } else { exit } as u8)
}

fn run(arguments: Arguments, output: Output) -> Result<Exit> {
    let (channel, bound_role) = match &arguments.command {
        Command::Mcp { role, .. } => (Channel::Mcp, role.clone()),
        Command::Ui { .. } => (Channel::Dashboard, None),
        _ if input::is_interactive() => (Channel::Terminal, None),
        _ => (Channel::Script, None),
    };
    let client = Client::new(channel, bound_role)?.at(arguments.repository.as_deref())?;
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(Problem::internal)?;
    let exit = runtime.block_on(commands::run(arguments.command, &client, output));
    // Dropping it would wait for a read of standard input that may never end.
    runtime.shutdown_background();
    exit
}
