//! The few uses of the `git` program on this side: applying a patch, and making `eval`'s repositories.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use proto::{Code, Problem, Result};

pub fn run(folder: &Path, arguments: &[&str], input: &str) -> Result<()> {
    let mut command = Command::new("git");
    command
        .current_dir(folder)
        .args(arguments)
        .env_remove("GIT_DIR")
        .env_remove("GIT_WORK_TREE")
        .env_remove("GIT_INDEX_FILE");
    let output = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().and_then(
        |mut git| {
            // One that stops reading says why by itself.
            let _ = git.stdin.take().map(|mut stdin| stdin.write_all(input.as_bytes()));
            git.wait_with_output()
        },
    );
    let cause = match output {
        Ok(output) if output.status.success() => return Ok(()),
        Ok(output) => String::from_utf8_lossy(&output.stderr).trim().to_owned(),
        Err(error) => error.to_string(),
    };
    Err(Problem::new(
        Code::GIT_FAILED,
        format!("Git failed in {}: {cause}", folder.display()),
        "mend that, and run this again",
    ))
}
