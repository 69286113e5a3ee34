//! The user's own `git` program, with their settings and credentials, for all that a client asks of it.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::Path;
use std::process::{Command, Output, Stdio};

use proto::text::{shorten, unwrapped};
use proto::{Code, Problem, Result};

/// A hook that started us has these set, perhaps for another repository.
pub(crate) const LOCATING: [&str; 5] =
    ["GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY"];

/// For the repository that holds `folder`.
pub fn command(folder: &Path) -> Command {
    let mut command = Command::new("git");
    command.current_dir(folder).stdin(Stdio::null());
    LOCATING.iter().for_each(|name| _ = command.env_remove(name));
    command
}

/// Standard input that, unlike a pipe, nobody has to feed while Git runs.
pub fn input(bytes: impl AsRef<[u8]>) -> Result<File> {
    let written = tempfile::tempfile().and_then(|mut file| {
        file.write_all(bytes.as_ref())?;
        file.rewind().map(|()| file)
    });
    written.map_err(|error| {
        let hint = "check the space and permissions of your temporary folder";
        Problem::new(Code::OUTPUT_FAILED, format!("cannot write a temporary file: {error}"), hint)
    })
}

/// What it printed.
pub fn run(command: &mut Command) -> Result<Vec<u8>> {
    let ended = command.output();
    printed(command, ended)
}

/// For a caller that waits in its own way.
pub fn printed(command: &Command, ended: io::Result<Output>) -> Result<Vec<u8>> {
    let cause = match ended {
        Ok(output) if output.status.success() => return Ok(output.stdout),
        Ok(output) => unwrapped(&String::from_utf8_lossy(&output.stderr)),
        Err(error) => error.to_string(),
    };
    let mut words = command.get_args().map(|word| word.to_string_lossy());
    let action = words.find(|word| !word.starts_with('-') && !word.contains('=')).unwrap_or_default();
    let message = format!("`git {action}` failed: {}", shorten(&cause, 1000));
    Err(Problem::new(Code::GIT_FAILED, message, "mend that, and try again"))
}
