//! A process that stands between the daemon and a command, so that nothing outlives the run.
//!
//! Its standard input is a socket to the daemon. It reads a [`Plan`], runs it, and answers with an
//! [`Ending`]. When the socket closes, be it by cancellation or because the daemon was killed, it ends
//! every descendant.

use std::io::{self, BufRead, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::thread;

use app::ports::Env;
use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process_group};
use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize)]
pub struct Plan {
    /// Argument lists. The last is the command itself, and the others prepare for it.
    pub steps: Vec<Vec<String>>,
    pub cwd: PathBuf,
    pub env: Env,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Ending {
    Exited(i32),
    /// By a fault of its own, with this signal.
    Crashed(i32),
    CouldNotRun(String),
}

/// The process groups started so far. `None` once no more may start.
type Groups = Mutex<Option<Vec<Pid>>>;

pub fn main() -> io::Result<()> {
    let mut line = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let mut order = String::new();
    io::stdin().lock().read_line(&mut order)?;
    let plan: Plan = serde_json::from_str(&order)?;
    orphans::adopt()?;

    let groups = Arc::new(Mutex::new(Some(Vec::new())));
    let shared = groups.clone();
    thread::spawn(move || writeln!(line, "{}", serde_json::json!(run(&plan, &shared))));

    let closed = io::copy(&mut io::stdin(), &mut io::sink());
    for group in groups.lock().take().unwrap_or_default() {
        // The group may have ended by itself.
        let _ = kill_process_group(group, Signal::KILL);
    }
    orphans::end_all();
    closed.map(drop)
}

fn run(plan: &Plan, groups: &Groups) -> Ending {
    if !plan.cwd.is_dir() {
        return Ending::CouldNotRun(format!("this side has no folder {}", plan.cwd.display()));
    }
    let mut ending = Ending::Exited(0);
    for (index, argv) in plan.steps.iter().enumerate() {
        ending =
            run_step(plan, argv, groups).map_or_else(|error| not_started(plan, &argv[0], &error), ending_of);
        match ending {
            Ending::Exited(0) => {}
            Ending::Exited(code) | Ending::Crashed(code) if index + 1 < plan.steps.len() => {
                return Ending::CouldNotRun(format!(
                    "its `before` step `{}` failed ({code})",
                    argv.join(" ")
                ));
            }
            _ => break,
        }
    }
    ending
}

fn run_step(plan: &Plan, argv: &[String], groups: &Groups) -> io::Result<ExitStatus> {
    let mut command = Command::new(&argv[0]);
    command
        .args(&argv[1..])
        .current_dir(&plan.cwd)
        .env_clear()
        .envs(&plan.env)
        .stdin(Stdio::null())
        .process_group(0);
    let mut guard = groups.lock();
    let groups = guard.as_mut().ok_or(io::ErrorKind::Interrupted)?;
    let mut child = command.spawn()?;
    groups.push(Pid::from_child(&child));
    drop(guard);
    child.wait()
}

fn ending_of(status: ExitStatus) -> Ending {
    let faults = [Signal::SEGV, Signal::ABORT, Signal::BUS, Signal::ILL, Signal::FPE, Signal::TRAP];
    match (status.code(), status.signal().unwrap_or_default()) {
        (Some(code), _) => Ending::Exited(code),
        (None, signal) if faults.iter().any(|fault| fault.as_raw() == signal) => Ending::Crashed(signal),
        (None, signal) => Ending::CouldNotRun(format!("it was ended by signal {signal}")),
    }
}

fn not_started(plan: &Plan, program: &str, error: &io::Error) -> Ending {
    Ending::CouldNotRun(match plan.env.get("PATH") {
        Some(path) if error.kind() == io::ErrorKind::NotFound && !program.contains('/') => {
            format!("`{program}` was not found in any of {path}")
        }
        _ => format!("cannot start `{program}`: {error}"),
    })
}

/// Descendants that left their process group, as a daemonising test server does.
#[cfg(target_os = "linux")]
mod orphans {
    use std::{fs, io};

    use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, set_child_subreaper, wait};

    /// From here on an orphaned descendant becomes our child, rather than init's.
    pub fn adopt() -> io::Result<()> {
        Ok(set_child_subreaper(Some(getpid()))?)
    }

    /// Ending a child hands us its children, so this repeats until there are none.
    pub fn end_all() {
        while let Ok(reaped) = wait(WaitOptions::NOHANG) {
            if reaped.is_none() {
                let ended = children().filter(|&child| kill_process(child, Signal::KILL).is_ok()).count();
                if ended == 0 {
                    return;
                }
                let _ = wait(WaitOptions::empty());
            }
        }
    }

    fn children() -> impl Iterator<Item = Pid> {
        let own = getpid().as_raw_pid().to_string();
        fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(move |process| {
            let pid = Pid::from_raw(process.file_name().to_str()?.parse().ok()?)?;
            let stat = fs::read(process.path().join("stat")).ok()?;
            // `pid (name) state parent …`, where the name may hold anything.
            let after_name = stat.rsplit(|&byte| byte == b')').next()?;
            (after_name.split(|&byte| byte == b' ').nth(2)? == own.as_bytes()).then_some(pid)
        })
    }
}

/// Other systems cannot adopt orphans, so there a process that leaves its group survives.
#[cfg(not(target_os = "linux"))]
mod orphans {
    pub fn adopt() -> std::io::Result<()> {
        Ok(())
    }

    pub fn end_all() {}
}
