//! Enters the sandbox, and runs the steps in it.

use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::thread;

use parking_lot::Mutex;
use rustix::process::{
    Pid, Resource, Rlimit, Signal, WaitOptions, getrlimit, kill_process_group, setrlimit, wait,
};

use super::{Ending, Plan, receive_plan, send, system};

/// The process groups started so far. `None` once no more may start.
type Groups = Mutex<Option<Vec<Pid>>>;

pub fn main() -> io::Result<()> {
    let (plan, supervisor) = receive_plan()?;
    if let Err(error) = enter(&plan) {
        return send(&supervisor, &Ending::CouldNotRun(format!("the sandbox could not be set up: {error}")));
    }
    let groups = Arc::new(Mutex::new(Some(Vec::new())));
    let shared = groups.clone();
    thread::Builder::new().spawn(move || send(&supervisor, &run(&plan, &shared)))?;

    let closed = io::copy(&mut io::stdin(), &mut io::sink());
    for group in groups.lock().take().unwrap_or_default() {
        // The group may have ended by itself.
        let _ = kill_process_group(group, Signal::KILL);
    }
    closed.map(drop)
}

fn enter(plan: &Plan) -> io::Result<()> {
    system::confine(plan)?;
    lower(Resource::Core, 0)?;
    plan.limits.file_size_mib.map_or(Ok(()), |mib| lower(Resource::Fsize, mib << 20))
}

pub(super) fn lower(resource: Resource, limit: u64) -> io::Result<()> {
    let limit = Some(getrlimit(resource).maximum.map_or(limit, |present| present.min(limit)));
    Ok(setrlimit(resource, Rlimit { current: limit, maximum: limit })?)
}

fn run(plan: &Plan, groups: &Groups) -> Ending {
    if !plan.cwd.is_dir() {
        return Ending::CouldNotRun(format!("this side has no folder {}", plan.cwd.display()));
    }
    for (step, argv) in plan.steps.iter().enumerate() {
        let ending =
            run_step(plan, argv, groups).map_or_else(|error| not_started(plan, &argv[0], &error), ending_of);
        let prepares = step + 1 < plan.steps.len();
        match ending {
            Ending::Exited(0) => {}
            Ending::Exited(code) if prepares && !matches!(code, 126 | 127) => {
                return Ending::Unprepared { step, code: Some(code) };
            }
            Ending::Crashed(_) if prepares => return Ending::Unprepared { step, code: None },
            ending => return ending,
        }
    }
    Ending::Exited(0)
}

fn run_step(plan: &Plan, argv: &[String], groups: &Groups) -> io::Result<ExitStatus> {
    let mut command = Command::new(&argv[0]);
    // In a group of its own, since scripts end their children with `kill 0`.
    command
        .args(&argv[1..])
        .current_dir(&plan.cwd)
        .env_clear()
        .envs(&plan.env)
        .stdin(Stdio::null())
        .process_group(0);
    let step = {
        let mut guard = groups.lock();
        let groups = guard.as_mut().ok_or(io::ErrorKind::Interrupted)?;
        let step = Pid::from_child(&command.spawn()?);
        groups.push(step);
        step
    };
    // As the first process of its namespace, this one inherits every orphan and has to reap it.
    loop {
        if let Some((_, status)) =
            rustix::io::retry_on_intr(|| wait(WaitOptions::empty()))?.filter(|(pid, _)| *pid == step)
        {
            return Ok(ExitStatus::from_raw(status.as_raw()));
        }
    }
}

fn ending_of(status: ExitStatus) -> Ending {
    let faults = [Signal::SEGV, Signal::ABORT, Signal::BUS, Signal::ILL, Signal::FPE, Signal::TRAP];
    match (status.code(), status.signal().unwrap_or_default()) {
        (Some(code), _) => Ending::Exited(code),
        (None, signal) if faults.iter().any(|fault| fault.as_raw() == signal) => Ending::Crashed(signal),
        (None, signal) if signal == Signal::XFSZ.as_raw() => {
            Ending::CouldNotRun("it wrote a file past `sandbox.fileSizeMib`".into())
        }
        (None, signal) => Ending::CouldNotRun(format!("it was ended by signal {signal}")),
    }
}

fn not_started(plan: &Plan, program: &str, error: &io::Error) -> Ending {
    // A folder on the path that may not be searched turns "not found" into "denied".
    let is_absent = matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::PermissionDenied);
    let is_on = |path: &String| {
        std::env::split_paths(path).any(|folder| plan.cwd.join(folder).join(program).exists())
    };
    Ending::CouldNotRun(match plan.env.get("PATH") {
        Some(path) if is_absent && !program.contains('/') && !is_on(path) => {
            format!("`{program}` was not found in any of {path}")
        }
        _ => format!("cannot start `{program}`: {error}"),
    })
}
