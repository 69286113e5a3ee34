//! Stays outside the sandbox: holds the command to its limits, and ends all that it started.

use std::io::{self, BufRead, BufReader};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Command;

use proto::Isolation;
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::unix::{connect, own_program, receive_plan, send};
use super::{CONFINE, Ending, Plan, seatbelt, system};

/// How often the command's use of memory and processes is looked at.
const ROUND: Timespec = Timespec { tv_sec: 0, tv_nsec: 200_000_000 };

// One thread only: Linux refuses a new user namespace to a process that has more.
pub fn main() -> io::Result<()> {
    let (plan, daemon) = receive_plan()?;
    let ending = supervise(&plan, &daemon).unwrap_or_else(|error| {
        Some(Ending::CouldNotRun(format!("the sandbox could not be set up: {error}")))
    });
    ending.map_or(Ok(()), |ending| send(&daemon, &ending))
}

/// Absent if the daemon hung up first.
fn supervise(plan: &Plan, daemon: &UnixStream) -> io::Result<Option<Ending>> {
    system::prepare_supervisor(plan)?;
    let program = own_program()?;
    let mut command = if plan.isolation == Isolation::Seatbelt {
        seatbelt::command(plan, &program)
    } else {
        Command::new(program)
    };
    let line = connect(command.arg(CONFINE).process_group(0))?;
    let mut init = command.spawn()?;
    drop(command);

    let ending = send(&line, plan).and_then(|()| watch(plan, daemon, &line));
    let _ = line.shutdown(Shutdown::Both);
    system::end_descendants();
    let _ = init.wait();
    ending
}

fn watch(plan: &Plan, daemon: &UnixStream, init: &UnixStream) -> io::Result<Option<Ending>> {
    loop {
        let mut lines = [PollFd::new(daemon, PollFlags::IN), PollFd::new(init, PollFlags::IN)];
        rustix::io::retry_on_intr(|| poll(&mut lines, Some(&ROUND)))?;
        if !lines[0].revents().is_empty() {
            return Ok(None);
        }
        if !lines[1].revents().is_empty() {
            let mut report = String::new();
            BufReader::new(init).read_line(&mut report)?;
            let silent = |_| Ending::CouldNotRun("the process that started it was ended".into());
            return Ok(Some(serde_json::from_str(&report).unwrap_or_else(silent)));
        }
        if let Some(excess) = system::excess(&plan.limits) {
            return Ok(Some(Ending::CouldNotRun(excess)));
        }
    }
}
