//! A command of the shell's agent: the same sandbox, around the working tree itself.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Instant;

use app::ports::{LiveCommand, LiveRun, Repository, Runner};
use domain::dependencies::VIRTUAL_ENVIRONMENTS;
use domain::output::Disguise;
use dunce::canonicalize;
use proto::method::JobEnd;
use proto::{CONFIG_FOLDER, Code, Isolation, Problem, Result, Run, RunResult};

use super::ProcessRunner;
use super::launch::{Watch, launch_streaming};
use super::settings::Exposed;
use super::site::Site;
use super::toolchain::Toolchain;
use crate::sandbox::{Access, Grant, Plan};
use crate::storage;

/// Nobody is at a terminal, and Git must not try to refresh an index that it cannot write.
const UNATTENDED: [(&str, &str); 4] =
    [("TERM", "dumb"), ("NO_COLOR", "1"), ("GIT_TERMINAL_PROMPT", "0"), ("GIT_OPTIONAL_LOCKS", "0")];

pub fn stage(runner: &ProcessRunner, command: &LiveCommand) -> Result<LiveRun> {
    let LiveCommand { repository, isolation, has_network, timeout_seconds, .. } = *command;
    let root = &repository.root;
    let toolchain = toolchain(command)?;
    let lease = runner.workspaces.lease(root, "live")?;
    lease.0.note_use().map_err(storage(&lease.0.cache))?;
    let site = Site::new(isolation, root, &toolchain, &runner.scratch, root, &lease.0.cache);
    let site = site.map_err(storage(&runner.scratch))?;

    let mut env = site.usual_variables(command.env, root, has_network);
    // The agent looks for what it built where the user would.
    env.remove("CARGO_TARGET_DIR");
    env.extend(UNATTENDED.map(|(name, value)| (name.into(), value.into())));
    let (granted, hidden) = runner.walls(&toolchain);
    let plan = Plan {
        steps: vec![command.argv.into()],
        cwd: root.clone(),
        env,
        isolation,
        has_network,
        grants: [granted, site.own_grants(), repository_grants(repository)].concat(),
        hidden,
        limits: runner.limits(command.sandbox),
        scaffold: site.scaffold(),
    };
    let repository = repository.clone();

    Ok(Box::new(move |stop, output| {
        let (exposed, disguise) = (Exposed::of(&repository, isolation), Disguise::default());
        let watch = Watch {
            stop,
            since: Instant::now(),
            timeout_seconds,
            disguise: &disguise,
            sinks: [Some(output); 2],
        };
        let run = launch_streaming(&plan, &watch);
        // In this order, since the next command to get the workspace makes its home at the same path.
        drop(site);
        drop(lease);
        let Run { result, exit_code, cause, .. } = run.unwrap_or_else(|error| {
            Run::without_output(RunResult::Error, format!("cannot supervise the command: {error}"))
        });
        Ok(exposed.settle(JobEnd { result, exit_code, cause, changed_settings: Vec::new() }))
    }))
}

/// Gives a wait for the end of the lock on `path`.
pub fn tether(path: &Path) -> Result<Box<dyn FnOnce() + Send>> {
    // Opening a pipe would never return.
    let opened = if path.is_absolute() && path.is_file() {
        File::open(path)
    } else {
        Err(io::Error::other("it is not the absolute path of a file"))
    };
    let file = opened.map_err(|error| {
        let message = format!("cannot use `tether` {}: {error}", path.display());
        Problem::new(Code::INVALID_ARGUMENT, message, "name a file on which you hold an exclusive lock")
    })?;
    let is_signal = |error: io::Error| error.kind() == io::ErrorKind::Interrupted;
    Ok(Box::new(move || while file.lock_shared().is_err_and(is_signal) {}))
}

fn toolchain(command: &LiveCommand) -> Result<Toolchain> {
    let root = &command.repository.root;
    let mut toolchain = Toolchain::find(command.env, root);
    if command.isolation != Isolation::None
        && toolchain.home.as_ref().is_some_and(|home| home.starts_with(root))
    {
        let message = "the worktree holds your home folder, which no sandbox opens to a command";
        return Err(Problem::new(Code::SANDBOX_UNAVAILABLE, message, "work in a repository of its own"));
    }
    VIRTUAL_ENVIRONMENTS.iter().for_each(|name| toolchain.add_interpreter_of(&root.join(name)));
    toolchain.allow(&command.sandbox.read, Access::Read);
    toolchain.allow(&["~/.config/git/ignore".into()], Access::Read);
    toolchain.allow_network(command.has_network);
    // Under Landlock, hiding a file in the tree would keep new files out of every folder above it.
    toolchain.hidden.retain(|path| !path.starts_with(root));
    Ok(toolchain)
}

/// All of Git's folder stays as it is: too much in it can name a program, and commits are the user's to make.
fn repository_grants(Repository { root, git_dir, common_dir, .. }: &Repository) -> Vec<Grant> {
    let grant = |path: PathBuf, access| Grant { source: path.clone(), target: path, access };
    let (inside, outside): (Vec<_>, Vec<_>) =
        [git_dir, common_dir].into_iter().cloned().partition(|folder| folder.starts_with(root));
    let own = [".git", CONFIG_FOLDER].into_iter().filter_map(|name| canonicalize(root.join(name)).ok());
    let mut protected: Vec<_> =
        own.chain(inside).filter(|path| path.starts_with(root) && path != root).collect();
    protected.sort();
    protected.dedup_by(|inner, outer| inner.starts_with(outer));
    let read = outside.into_iter().chain(alternates(common_dir)).map(|path| grant(path, Access::Read));
    read.chain(protected.into_iter().map(|path| grant(path, Access::Protected))).collect()
}

/// The object folders that the repository borrows from, as one made by `git clone --shared` does.
fn alternates(common_dir: &Path) -> Vec<PathBuf> {
    let mut found = vec![common_dir.join("objects")];
    let mut next = 0;
    while let Some(objects) = found.get(next).cloned() {
        let list = fs::read_to_string(objects.join("info/alternates")).unwrap_or_default();
        for named in list.lines().filter_map(|line| canonicalize(objects.join(line)).ok()) {
            // Some sandboxes let a command write the list.
            if named.ends_with("objects") && named.join("pack").is_dir() && !found.contains(&named) {
                found.push(named);
            }
        }
        next += 1;
    }
    found.split_off(1)
}
