//! Runs a trusted command on a copy of the frozen bytes.

mod checkout;
pub mod supervisor;

use std::fs;
use std::io::{BufRead, BufReader, ErrorKind, Read, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{io, thread};

use app::ports::{Execution, Runner};
use domain::output::{Capture, Kept};
use proto::{Isolation, Problem, Result, Run, RunResult};

use self::supervisor::{Ending, Plan};
use crate::storage;

/// How soon a cancellation or a time-out is noticed.
const POLL: Duration = Duration::from_millis(20);

pub struct ProcessRunner {
    pub scratch: PathBuf,
    /// The program and argument that lead to [`supervisor::main`].
    pub supervisor: (PathBuf, &'static str),
}

impl Runner for ProcessRunner {
    fn run(&self, execution: &Execution) -> Run {
        self.try_run(execution)
            .unwrap_or_else(|problem| Run::without_output(RunResult::Error, problem.message))
    }
}

impl ProcessRunner {
    fn try_run(&self, execution: &Execution) -> Result<Run> {
        if let Some((result, cause)) = execution.stop.reason() {
            return Ok(Run::without_output(result, cause));
        }
        let folder = fs::create_dir_all(&self.scratch).and_then(|()| tempfile::tempdir_in(&self.scratch));
        let folder = folder.map_err(storage(&self.scratch))?;
        let (tree, temporary) = (folder.path().join("tree"), folder.path().join("tmp"));
        fs::create_dir(&temporary).map_err(storage(&temporary))?;
        checkout::write(execution.snapshot, execution.side, &tree)?;

        let (command, job) = (execution.command, execution.job);
        let mut env = job.env.clone();
        env.insert("TMPDIR".into(), temporary.to_string_lossy().into());
        // The copy has no `.git`, and Git must not find some repository above it.
        env.insert("GIT_CEILING_DIRECTORIES".into(), folder.path().to_string_lossy().into());
        env.extend(command.env.clone().into_iter().chain(job.passed.clone()));
        let cwd = command.cwd.as_ref().map_or(tree.clone(), |cwd| tree.join(&*cwd.text()));
        let plan = Plan { steps: command.before.iter().chain([&command.argv]).cloned().collect(), cwd, env };
        self.supervise(&plan, execution, &tree)
            .map_err(|error| Problem::internal(format!("cannot supervise the command: {error}")))
    }

    fn supervise(&self, plan: &Plan, execution: &Execution, tree: &Path) -> io::Result<Run> {
        let (mut line, theirs) = UnixStream::pair()?;
        let mut child = Command::new(&self.supervisor.0)
            .arg(self.supervisor.1)
            .env_clear()
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        let (stdout, stderr) = (child.stdout.take(), child.stderr.take());

        let started = Instant::now();
        let (ending, stdout, stderr) = thread::scope(|scope| {
            let (stdout, stderr) = (scope.spawn(|| capture(stdout)), scope.spawn(|| capture(stderr)));
            let ending = writeln!(line, "{}", serde_json::json!(plan))
                .and_then(|()| await_ending(&line, execution, started));
            // The supervisor takes the end of its line as the order to end everything.
            let _ = line.shutdown(Shutdown::Both);
            (ending, stdout.join().unwrap_or_default(), stderr.join().unwrap_or_default())
        });
        child.wait()?;

        let passed: Vec<String> = execution.job.passed.values().cloned().collect();
        let [stdout, stderr]: [Kept; 2] = [stdout, stderr].map(|stream| stream.finish(&passed));
        // The copy's path differs on every run, and a report holds no absolute path.
        let root = tree.to_string_lossy();
        let relative = |text: String| text.replace(&format!("{root}/"), "").replace(&*root, ".");
        let (result, exit_code, cause) = ending?;
        Ok(Run {
            result,
            exit_code,
            duration_ms: started.elapsed().as_millis() as u64,
            truncated: stdout.truncated || stderr.truncated,
            stdout: relative(stdout.text),
            stderr: relative(stderr.text),
            isolation: Isolation::None,
            cause: cause.map(relative),
        })
    }
}

/// The result, the exit code and the cause.
type Conclusion = (RunResult, Option<i32>, Option<String>);

fn await_ending(line: &UnixStream, execution: &Execution, started: Instant) -> io::Result<Conclusion> {
    let seconds = execution.command.timeout_seconds;
    line.set_read_timeout(Some(POLL))?;
    let (mut reader, mut report) = (BufReader::new(line), Vec::new());
    loop {
        match reader.read_until(b'\n', &mut report) {
            Ok(_) => return Ok(conclude(serde_json::from_slice(&report)?)),
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) => {}
            Err(error) => return Err(error),
        }
        if let Some((result, cause)) = execution.stop.reason() {
            return Ok((result, None, Some(cause.into())));
        }
        if started.elapsed().as_secs() >= seconds {
            return Ok((RunResult::Timeout, None, Some(format!("it ran for longer than {seconds} s"))));
        }
    }
}

fn conclude(ending: Ending) -> Conclusion {
    match ending {
        Ending::Exited(0) => (RunResult::Pass, Some(0), None),
        // By convention a shell or a wrapper says so when it cannot find or start the real program.
        Ending::Exited(code @ (126 | 127)) => {
            (RunResult::Error, Some(code), Some("a program that it needs could not be run".into()))
        }
        Ending::Exited(code) => (RunResult::Fail, Some(code), None),
        Ending::Crashed(signal) => (RunResult::Fail, None, Some(format!("it crashed with signal {signal}"))),
        Ending::CouldNotRun(cause) => (RunResult::Error, None, Some(cause)),
    }
}

fn capture(stream: Option<impl Read>) -> Capture {
    let mut capture = Capture::default();
    let mut buffer = vec![0; 64 * 1024];
    let Some(mut stream) = stream else { return capture };
    while let Ok(length @ 1..) = stream.read(&mut buffer) {
        capture.push(&buffer[..length]);
    }
    capture
}
