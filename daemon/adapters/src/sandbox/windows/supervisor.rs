//! Runs the steps, from inside the job.
//!
//! The daemon cannot put a command into a job before it has begun to run, and by then it may have
//! children. This process waits for its plan, which comes once it is in.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::{fs, io};

use crate::sandbox::{Ending, Plan, steps};

/// What a batch file ends with when it cannot find a program.
const NOT_RECOGNIZED: i32 = 9009;

pub fn main() -> io::Result<()> {
    let plan: Plan = serde_json::from_reader(io::stdin().lock())?;
    let ending = steps::run(&plan, |argv| run_step(&plan, argv));
    fs::write(report_file(&plan), serde_json::to_vec(&ending)?)
}

/// Where the [`Ending`] goes, since both output streams are the command's.
pub(super) fn report_file(plan: &Plan) -> PathBuf {
    plan.scaffold.join("ending")
}

fn run_step(plan: &Plan, argv: &[String]) -> io::Result<Ending> {
    // `Command` alone looks for `.exe` only, and `npm` is `npm.cmd`. Of two spellings, it too takes the last.
    let path = plan.env.iter().rfind(|(name, _)| name.eq_ignore_ascii_case("PATH")).map(|(_, path)| path);
    let program = which::which_in(&argv[0], path, &plan.cwd).map_err(|_| io::ErrorKind::NotFound)?;
    let mut command = Command::new(program);
    command.args(&argv[1..]).current_dir(&plan.cwd).env_clear().envs(&plan.env).stdin(Stdio::null());
    Ok(match command.status()?.code() {
        Some(NOT_RECOGNIZED) | None => Ending::CouldNotRun("a program that it needs could not be run".into()),
        Some(code) => Ending::Exited(code),
    })
}
