//! The user's own `git`, with their settings and credentials. The daemon's reaches no network and writes nothing.

use std::fs::File;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use proto::text::shorten;
use proto::{Code, Problem, Result};
use rpc::Client;

use super::unwritable;

pub struct Git(PathBuf);

impl Git {
    pub fn of(client: &Client) -> Self {
        Self(client.folder().unwrap_or(Path::new(".")).into())
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new("git");
        command.current_dir(&self.0).args(arguments).stdin(Stdio::null());
        // A hook's variables may be about another repository than the one that was named.
        if std::env::current_dir().is_ok_and(|own| own != self.0) {
            command.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE");
        }
        command
    }

    pub fn text(&self, arguments: &[&str]) -> Result<String> {
        run(&mut self.command(arguments))
    }

    pub fn text_from(&self, arguments: &[&str], input: &str) -> Result<String> {
        let mut file = tempfile::tempfile().map_err(unwritable)?;
        file.write_all(input.as_bytes()).and_then(|()| file.rewind()).map_err(unwritable)?;
        run(self.command(arguments).stdin(file))
    }

    pub fn save(&self, arguments: &[&str], to: &Path) -> Result<()> {
        run(self.command(arguments).stdout(File::create(to).map_err(unwritable)?)).map(drop)
    }
}

pub fn run(command: &mut Command) -> Result<String> {
    let cause = match command.output() {
        Ok(output) if output.status.success() => {
            return Ok(String::from_utf8_lossy(&output.stdout).trim().into());
        }
        Ok(output) => {
            String::from_utf8_lossy(&output.stderr).split_whitespace().collect::<Vec<_>>().join(" ")
        }
        Err(error) => error.to_string(),
    };
    let action = command.get_args().next().unwrap_or_default().display();
    let message = format!("`git {action}` failed: {}", shorten(&cause, 1000));
    Err(Problem::new(
        Code::GIT_FAILED,
        message,
        "check the remote and your access to it; `--remote` names another",
    ))
}
