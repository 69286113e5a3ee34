//! The daemon's hold on a supervisor, and the sockets between the processes of a run.

use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::net::Shutdown;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::{Child, ChildStderr, ChildStdout, Command, Stdio};
use std::time::Duration;

use serde::Serialize;

use super::{Ending, Plan, SUPERVISE};

pub struct Supervisor {
    process: Child,
    line: BufReader<UnixStream>,
    /// As much as has come.
    report: Vec<u8>,
}

impl Supervisor {
    /// With the command's output. It does nothing until it is sent a plan.
    pub fn start() -> io::Result<(Self, Option<ChildStdout>, Option<ChildStderr>)> {
        let mut command = Command::new(own_program()?);
        let line = connect(command.arg(SUPERVISE).stdout(Stdio::piped()).stderr(Stdio::piped()))?;
        let mut process = command.spawn()?;
        let (stdout, stderr) = (process.stdout.take(), process.stderr.take());
        Ok((Self { process, line: BufReader::new(line), report: Vec::new() }, stdout, stderr))
    }

    pub fn send(&mut self, plan: &Plan) -> io::Result<()> {
        send(self.line.get_ref(), plan)
    }

    /// Absent if the command still runs after `patience`.
    pub fn ending(&mut self, _: &Plan, patience: Duration) -> io::Result<Option<Ending>> {
        // Only once: macOS refuses the option when the other end has closed.
        if self.line.get_ref().read_timeout()?.is_none() {
            self.line.get_ref().set_read_timeout(Some(patience))?;
        }
        match self.line.read_until(b'\n', &mut self.report) {
            Ok(_) => Ok(Some(serde_json::from_slice(&self.report)?)),
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Orders the end of every process, and so of the output.
    pub fn end(&self) {
        let _ = self.line.get_ref().shutdown(Shutdown::Both);
    }

    pub fn wait(mut self) -> io::Result<()> {
        self.process.wait().map(drop)
    }
}

/// The file that is run under this name, if there is one.
pub fn program_at(path: PathBuf) -> Option<PathBuf> {
    path.is_file().then_some(path)
}

pub fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

/// The daemon's own program.
pub fn own_program() -> io::Result<PathBuf> {
    // On Linux this name still leads to the running program after an upgrade has replaced its file.
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { std::env::current_exe() }
}

/// Gives `command` one end of a new socket as its standard input, and returns the other.
pub fn connect(command: &mut Command) -> io::Result<UnixStream> {
    let (ours, theirs) = UnixStream::pair()?;
    command.env_clear().stdin(OwnedFd::from(theirs));
    Ok(ours)
}

pub fn send(mut line: &UnixStream, message: &impl Serialize) -> io::Result<()> {
    line.write_all((serde_json::to_string(message)? + "\n").as_bytes())
}

pub fn receive_plan() -> io::Result<(Plan, UnixStream)> {
    let mut order = String::new();
    io::stdin().lock().read_line(&mut order)?;
    Ok((serde_json::from_str(&order)?, io::stdin().as_fd().try_clone_to_owned()?.into()))
}
