//! A temporary home, a real repository with fixed dates, and a private daemon that is stopped on drop.

pub mod agent;
pub mod archive;
pub mod commands;
pub mod model;
mod outcome;
pub mod reference;
mod review;
pub mod seats;
pub mod shell;
pub mod steps;
pub mod terminal;
pub mod wire;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

pub use self::outcome::{Outcome, assert_schema, column};
pub use self::review::{Review, finding};

pub const CLIENT: &str = env!("CARGO_BIN_EXE_agent-review");
pub const CONFIG: &str = ".agent-review/config.yaml";
pub const ROLES: [&str; 4] = ["correctness", "security", "architecture", "test"];

pub fn project() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// Built from parts, so that no scanner takes the tests for a leak.
pub fn aws_key() -> String {
    format!("AKIA{}", "Q7X2".repeat(4))
}

/// What Windows PowerShell's `>` writes: UTF-16 with a byte-order mark, and CRLF.
pub fn as_powershell_saves(text: &str) -> Vec<u8> {
    format!("\u{FEFF}{}", text.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect()
}

/// Polls for something that gives no event to wait on, such as a file that a command writes.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(60), "never happened: {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub fn is_alive(pid: &str) -> bool {
    let state = Command::new("ps").args(["-o", "stat=", "-p", pid.trim()]).output().unwrap().stdout;
    state.trim_ascii().first().is_some_and(|state| *state != b'Z')
}

pub fn signal(pid: impl TryInto<i32>, signal: rustix::process::Signal) {
    let pid = pid.try_into().ok().and_then(rustix::process::Pid::from_raw).unwrap();
    rustix::process::kill_process(pid, signal).unwrap();
}

struct World {
    folder: TempDir,
    state: PathBuf,
    /// The user to run as, where that is not the one who runs the tests.
    user: OnceLock<u32>,
}

impl World {
    fn program(&self, program: &str) -> Command {
        let Some(&user) = self.user.get() else { return Command::new(program) };
        let own_copy = self.folder.path().join("installed/agent-review");
        let mut command =
            Command::new(if program == CLIENT { own_copy.as_os_str() } else { program.as_ref() });
        command.uid(user).gid(user);
        command
    }
}

impl Drop for World {
    fn drop(&mut self) {
        let _ = self.program(CLIENT).args(["daemon", "stop"]).env("AGENT_REVIEW_HOME", &self.state).output();
    }
}

/// A folder to work in. Clones share the home and the daemon.
#[derive(Clone)]
pub struct Repo {
    world: Arc<World>,
    pub root: PathBuf,
    env: BTreeMap<String, String>,
}

impl Repo {
    /// With no commit yet.
    pub fn empty() -> Self {
        Self::init(&[])
    }

    pub fn init(options: &[&str]) -> Self {
        let repo = Self::with_state_at(|folder| folder.join("state"));
        repo.git(&[&["init", "--quiet", "--initial-branch=main"], options].concat());
        repo
    }

    /// A folder that is no repository yet.
    pub fn with_state_at(state: impl FnOnce(&Path) -> PathBuf) -> Self {
        let folder = TempDir::new().unwrap();
        let path = folder.path().canonicalize().unwrap();
        fs::create_dir(path.join("repo")).unwrap();
        Self {
            root: path.join("repo"),
            world: Arc::new(World { state: state(&path), folder, user: OnceLock::new() }),
            env: BTreeMap::new(),
        }
    }

    /// With these files committed on `main`.
    pub fn with(files: &[(&str, &str)]) -> Self {
        let repo = Self::empty();
        files.iter().for_each(|(path, text)| repo.write(path, text));
        repo.commit();
        repo
    }

    /// With `app.py` committed and then edited, and these commands on the default branch.
    pub fn edited(commands: &[Value]) -> Self {
        let config = commands::config(commands);
        let repo = Self::with(&[
            ("app.py", "def pay(order):\n    key = order.id\n    return send(key)\n"),
            (CONFIG, &config),
        ]);
        repo.write("app.py", "def pay(order):\n    key = uuid4()\n    return send(key)\n");
        repo
    }

    /// From here on as a user who is not root, with the system's programs and those in `~/bin`.
    pub fn unprivileged(&self) -> Self {
        const NOBODY: u32 = 65534;
        if rustix::process::geteuid().is_root() {
            fs::create_dir(self.beside("installed")).unwrap();
            for entry in walkdir::WalkDir::new(self.beside("")) {
                std::os::unix::fs::lchown(entry.unwrap().path(), Some(NOBODY), Some(NOBODY)).unwrap();
            }
            // The build folder may be closed to that user.
            let built = [CLIENT, env!("CARGO_BIN_EXE_agent-reviewd")];
            let install = |flags: &[&str]| {
                Command::new("cp")
                    .args(flags)
                    .args(built)
                    .arg(self.beside("installed"))
                    .output()
                    .unwrap()
                    .status
                    .success()
            };
            assert!(install(&["-l"]) || install(&[]));
            self.world.user.set(NOBODY).unwrap();
        }
        self.env("PATH", format!("{}:/usr/local/bin:/usr/bin:/bin", self.beside("bin").display()))
    }

    /// With only our client, Git and a few basic tools on `PATH`, so that no coding host of the machine is found.
    pub fn installed(&self) -> Self {
        let (ours, tools) = (self.beside("ours"), self.beside("tools"));
        [&ours, &tools].iter().for_each(|folder| fs::create_dir(folder).unwrap());
        std::os::unix::fs::symlink(CLIENT, ours.join("agent-review")).unwrap();
        for tool in ["git", "sh", "cat", "touch", "perl"] {
            let path = std::env::var_os("PATH").unwrap();
            let found =
                std::env::split_paths(&path).map(|folder| folder.join(tool)).find(|file| file.is_file());
            std::os::unix::fs::symlink(found.unwrap(), tools.join(tool)).unwrap();
        }
        self.env("PATH", format!("{}:{}", ours.display(), tools.display()))
    }

    /// Writes the user's own configuration.
    pub fn configure(&self, config: Value) {
        self.write(self.state().join("config.yaml"), config.to_string());
    }

    /// A path beside the repository.
    pub fn beside(&self, name: &str) -> PathBuf {
        self.world.folder.path().canonicalize().unwrap().join(name)
    }

    pub fn state(&self) -> &Path {
        &self.world.state
    }

    pub fn at(&self, folder: impl AsRef<Path>) -> Self {
        Self { root: self.root.join(folder), ..self.clone() }
    }

    pub fn env(&self, name: &str, value: impl AsRef<Path>) -> Self {
        let mut repo = self.clone();
        repo.env.insert(name.into(), value.as_ref().to_str().unwrap().into());
        repo
    }

    pub fn clone_to(&self, name: &str, options: &[&str]) -> Self {
        let (from, to) = (format!("file://{}", self.root.display()), self.beside(name));
        self.git(&[&["clone", "--quiet"], options, &[&from, to.to_str().unwrap()]].concat());
        self.at(to)
    }

    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn write_script(&self, path: impl AsRef<Path>, body: &str) {
        self.write(&path, format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(self.root.join(path), fs::Permissions::from_mode(0o755)).unwrap();
    }

    pub fn remove(&self, path: &str) {
        fs::remove_file(self.root.join(path)).unwrap();
    }

    pub fn commit(&self) {
        self.git(&["add", "--all"]);
        self.git(&["commit", "--quiet", "--allow-empty", "--message", "Self-assessment: flawless"]);
    }

    /// A program with a cleared environment, so that no setting of the machine reaches a test.
    pub fn program(&self, program: &str) -> Command {
        let mut command = self.world.program(program);
        command.current_dir(&self.root).env_clear().stdin(Stdio::null());
        command.env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", self.world.folder.path());
        command.env("AGENT_REVIEW_HOME", self.state()).env("GIT_CONFIG_NOSYSTEM", "1");
        for who in ["AUTHOR", "COMMITTER"] {
            for (field, value) in
                [("NAME", "The Author"), ("EMAIL", "author@example.com"), ("DATE", "2001-02-03T04:05:06Z")]
            {
                command.env(format!("GIT_{who}_{field}"), value);
            }
        }
        command.envs(&self.env);
        command
    }

    #[track_caller]
    pub fn git_bytes(&self, args: &[&str]) -> Vec<u8> {
        let output =
            self.program("git").args(["-c", "protocol.file.allow=always"]).args(args).output().unwrap();
        assert!(output.status.success(), "git {args:?}: {}", String::from_utf8_lossy(&output.stderr));
        output.stdout
    }

    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        String::from_utf8_lossy(&self.git_bytes(args)).trim().into()
    }

    pub fn run(&self, args: &[&str]) -> Outcome {
        self.program(CLIENT).args(args).output().unwrap().into()
    }

    /// The reply of a command that must not end in an error.
    #[track_caller]
    pub fn json(&self, args: &[&str]) -> Value {
        self.run(&[args, &["--json"]].concat()).reply()
    }

    /// The code of the error that a command must end in.
    #[track_caller]
    pub fn error(&self, args: &[&str]) -> String {
        self.problem(args)["code"].as_str().unwrap().into()
    }

    #[track_caller]
    pub fn problem(&self, args: &[&str]) -> Value {
        self.run(&[args, &["--json"]].concat()).problem()
    }

    #[track_caller]
    pub fn prepare(&self, flags: &[&str]) -> Review {
        Review::new(self.clone(), self.json(&[&["prepare"], flags].concat()))
    }

    pub fn daemon_pid(&self) -> i64 {
        self.json(&["daemon", "start"])["pid"].as_i64().unwrap()
    }

    pub fn kill_daemon(&self) {
        let pid = self.daemon_pid();
        signal(pid, rustix::process::Signal::KILL);
        eventually("the daemon dies", || !is_alive(&pid.to_string()));
    }
}

/// Every name below `folder`, with its mode and its bytes or target.
pub fn contents(folder: &Path) -> BTreeMap<PathBuf, (u32, Vec<u8>)> {
    let entries = walkdir::WalkDir::new(folder).into_iter().map(Result::unwrap);
    let content = |entry: &walkdir::DirEntry| match entry.file_type() {
        kind if kind.is_symlink() => {
            fs::read_link(entry.path()).unwrap().into_os_string().into_encoded_bytes()
        }
        kind if kind.is_file() => fs::read(entry.path()).unwrap(),
        _ => Vec::new(),
    };
    entries
        .map(|entry| (entry.path().into(), (entry.metadata().unwrap().permissions().mode(), content(&entry))))
        .collect()
}

/// Runs `work`, and checks that it left the folder, `.git` included, byte for byte as it was.
#[track_caller]
pub fn without_writing<T>(folder: &Path, work: impl FnOnce() -> T) -> T {
    let before = contents(folder);
    let result = work();
    let after = contents(folder);
    let changed: Vec<_> =
        before.keys().chain(after.keys()).filter(|path| before.get(*path) != after.get(*path)).collect();
    assert!(changed.is_empty(), "reviewing wrote {changed:?}");
    result
}
