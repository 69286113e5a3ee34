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

use super::unix::{receive_plan, send};
use super::{Ending, Plan, steps, system};

/// The process groups started so far. `None` once no more may start.
type Groups = Mutex<Option<Vec<Pid>>>;

pub fn main() -> io::Result<()> {
    let (plan, supervisor) = receive_plan()?;
    if let Err(error) = enter(&plan) {
        return send(&supervisor, &Ending::CouldNotRun(format!("the sandbox could not be set up: {error}")));
    }
    let groups = Arc::new(Mutex::new(Some(Vec::new())));
    let shared = groups.clone();
    thread::Builder::new().spawn(move || {
        send(&supervisor, &steps::run(&plan, |argv| run_step(&plan, argv, &shared).map(ending_of)))
    })?;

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
