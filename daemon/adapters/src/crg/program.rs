//! Finds CRG, and runs it with nothing of the caller's but the way to its Python.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use app::ports::Env;
use proto::text::shorten;
use proto::{Code, Problem, Result};

use super::copy::Files;
use super::{Site, failed, timed_out};
use crate::{files, storage};

pub const POLL: Duration = Duration::from_millis(20);
const NAME: &str = "code-review-graph";
/// Enough for a status, and for the end of a traceback.
const KEPT_OUTPUT_BYTES: u64 = 64 * 1024;

/// How `pip install --user` and version managers find their files.
const PASSED: [&str; 5] = ["HOME", "ASDF_DATA_DIR", "MISE_DATA_DIR", "PYENV_ROOT", "PYENV_VERSION"];
const PRIVATE_FOLDERS: [&str; 4] = ["CRG_HOME", "FASTMCP_HOME", "XDG_CACHE_HOME", "TMPDIR"];
const SETTINGS: [(&str, &str); 6] = [
    ("GIT_CONFIG_NOSYSTEM", "1"),
    ("PYTHONSAFEPATH", "1"),
    ("PYTHONDONTWRITEBYTECODE", "1"),
    ("PYTHONUTF8", "1"),
    // Its MCP library would otherwise ask PyPI for a newer version.
    ("FASTMCP_CHECK_FOR_UPDATES", "off"),
    ("FASTMCP_SHOW_SERVER_BANNER", "false"),
];

pub struct Installation {
    program: PathBuf,
    variables: Vec<(&'static str, OsString)>,
}

pub fn find(caller: &Env, worktree: &Path, reviewed: &Files) -> Result<Installation> {
    // A caller such as curl sends no variables, and then gets the daemon's.
    let variable = |name: &str| caller.get(name).map(OsString::from).or_else(|| env::var_os(name));
    // An ignored virtual environment in the worktree is the user's own. A folder of the snapshot is not.
    let is_reviewed = |folder: &Path| {
        let real = dunce::canonicalize(folder).unwrap_or(folder.into());
        real.strip_prefix(worktree).map(files::repo_path).is_ok_and(|inside| {
            inside.as_bytes().is_empty() || reviewed.range(inside.descendants()).next().is_some()
        })
    };
    let search_path = variable("PATH").unwrap_or_default();
    let folders =
        env::split_paths(&search_path).filter(|folder| folder.is_absolute() && !is_reviewed(folder));
    let search_path = env::join_paths(folders).unwrap_or_default();

    let found = which::which_in_global(NAME, Some(&search_path)).ok().and_then(|mut found| found.next());
    let program = found.filter(|program| program.is_absolute()).ok_or_else(|| {
        Problem::new(
            Code::PROVIDER_UNAVAILABLE,
            format!("`{NAME}` is not on your PATH, outside the reviewed files"),
            "install it with `pip install code-review-graph==2.3.9`, or use provider `native`",
        )
    })?;
    let passed = PASSED.into_iter().filter_map(|name| Some((name, variable(name)?)));
    Ok(Installation { program, variables: passed.chain([("PATH", search_path)]).collect() })
}

/// CRG, for the length of one turn at a site.
pub struct Program<'a> {
    pub installation: Installation,
    pub site: &'a Site,
    pub turn: File,
    pub deadline: Instant,
}

impl Program<'_> {
    /// The standard output of a run that must succeed.
    pub fn run(&self, args: &[&str]) -> Result<Vec<u8>> {
        let output = self.site.0.join("stdout");
        let stdout = File::create(&output).map_err(storage(&output))?;
        // With the lock as its input, a build that outlives a killed daemon keeps the turn until it ends.
        let stdin = self.turn.try_clone().map_err(storage(&self.site.0))?;
        let status = self.start(args, stdin.into(), stdout.into())?.wait(self.deadline)?;
        if status.success() {
            return Ok(end_of(&output));
        }
        Err(self.failure(&format!("`{}` ended with {status}", args.first().unwrap_or(&NAME))))
    }

    pub fn start(&self, args: &[&str], stdin: Stdio, stdout: Stdio) -> Result<Running> {
        let (private, log) = (self.site.private(), self.log());
        let git_config = private.join("gitconfig");
        fs::write(&git_config, "").map_err(storage(&git_config))?;

        let mut command = Command::new(&self.installation.program);
        command.args(args).arg("--repo").arg(self.site.tree()).current_dir(&private);
        command.env_clear().envs(crate::system_variables()).envs(self.installation.variables.iter().cloned());
        command.envs(SETTINGS).envs(PRIVATE_FOLDERS.map(|name| (name, &private)));
        command.env("CRG_DATA_DIR", self.site.data()).env("GIT_CONFIG_GLOBAL", git_config);
        command.stdin(stdin).stdout(stdout).stderr(File::create(&log).map_err(storage(&log))?);
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        // It parses in threads, so that there is only one process to end.
        #[cfg(windows)]
        std::os::windows::process::CommandExt::creation_flags(
            command.env("CRG_PARSE_EXECUTOR", "thread"),
            windows_sys::Win32::System::Threading::CREATE_NO_WINDOW,
        );
        command.spawn().map(Running).map_err(|error| failed(format!("it cannot be started: {error}")))
    }

    /// With the last line that it logged, which is where a traceback names its error.
    pub fn failure(&self, what: &str) -> Problem {
        let log = end_of(&self.log());
        let log = String::from_utf8_lossy(&log);
        match log.lines().map(str::trim).rfind(|line| !line.is_empty()) {
            Some(last) => failed(format!("{what}: {}", self.quote(last))),
            None => failed(what),
        }
    }

    /// Its words may end up in a report, which holds no secret and no path of this machine.
    pub fn quote(&self, words: &str) -> String {
        let words = domain::secrets::redact(words);
        let without_folders = words.split(' ').map(|word| match word.trim_start_matches(['\'', '"', '(']) {
            path if Path::new(path).is_absolute() => {
                format!(
                    "{}…/{}",
                    &word[..word.len() - path.len()],
                    path.rsplit(['/', '\\']).next().unwrap_or("")
                )
            }
            _ => word.into(),
        });
        shorten(&without_folders.collect::<Vec<_>>().join(" "), 300).into_owned()
    }

    fn log(&self) -> PathBuf {
        self.site.0.join("stderr")
    }
}

fn end_of(path: &Path) -> Vec<u8> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|mut file| {
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(KEPT_OUTPUT_BYTES)))?;
        file.take(KEPT_OUTPUT_BYTES).read_to_end(&mut bytes)
    });
    read.map(|_| bytes).unwrap_or_default()
}

/// Ended, with its workers, when dropped.
pub struct Running(pub Child);

impl Running {
    fn wait(mut self, deadline: Instant) -> Result<ExitStatus> {
        loop {
            match self.0.try_wait().map_err(failed)? {
                Some(status) => return Ok(status),
                None if Instant::now() >= deadline => return Err(timed_out()),
                None => thread::sleep(POLL),
            }
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // Once it has been waited for, its number may be another's.
        if matches!(self.0.try_wait(), Ok(None)) {
            #[cfg(unix)]
            let _ = rustix::process::kill_process_group(
                rustix::process::Pid::from_child(&self.0),
                rustix::process::Signal::KILL,
            );
            let _ = self.0.kill();
            let _ = self.0.wait();
        }
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_run_that_hangs_is_ended_with_its_workers_and_gives_up_its_turn() {
        let folder = tempfile::tempdir().unwrap();
        let site = Site(folder.path().into());
        let after = |millis| Instant::now() + Duration::from_millis(millis);
        let variables = vec![("PATH", env::var_os("PATH").unwrap())];
        let installation = Installation { program: "/bin/sh".into(), variables };
        let turn = site.take_turn(after(0)).unwrap();
        let program = Program { installation, site: &site, turn, deadline: after(300) };

        assert_eq!(site.take_turn(after(0)).unwrap_err(), timed_out());
        // The worker holds the lock too.
        assert_eq!(program.run(&["-c", "exec 3<&0; sleep 120 & wait"]), Err(timed_out()));
        drop(program);
        site.take_turn(after(20_000)).unwrap();
    }
}
