//! The user's own `git`, with their settings and credentials. The daemon's reaches no network and writes nothing.

use std::env;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;

use agent::git;
use proto::{Problem, Result};
use rpc::Client;

use super::unwritable;

pub struct Git(PathBuf);

impl Git {
    pub fn of(client: &Client) -> Self {
        Self(client.folder().unwrap_or(Path::new(".")).into())
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = git::command(&self.0);
        command.args(arguments);
        // The daemon follows these for our own folder, so that they name the reviewed repository.
        if env::current_dir().is_ok_and(|own| own == self.0) {
            let set = |name| Some((name, env::var_os(name)?));
            command.envs(["GIT_DIR", "GIT_WORK_TREE"].into_iter().filter_map(set));
        }
        command
    }

    pub fn text(&self, arguments: &[&str]) -> Result<String> {
        run(&mut self.command(arguments))
    }

    pub fn text_from(&self, arguments: &[&str], input: &str) -> Result<String> {
        run(self.command(arguments).stdin(git::input(input)?))
    }

    pub fn save(&self, arguments: &[&str], to: &Path) -> Result<()> {
        run(self.command(arguments).stdout(File::create(to).map_err(unwritable)?)).map(drop)
    }
}

pub fn run(command: &mut Command) -> Result<String> {
    let hint = "check the remote and your access to it; `--remote` names another".into();
    let printed = git::run(command).map_err(|problem| Problem { hint, ..problem })?;
    Ok(String::from_utf8_lossy(&printed).trim().into())
}
