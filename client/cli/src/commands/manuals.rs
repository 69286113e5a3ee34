//! Completions and man pages, which come from the argument parser and need no daemon.

use std::path::Path;
use std::{fs, io};

use clap::{Command, ValueEnum};
use clap_complete::{Generator, Shell};
use proto::{Code, Problem, Result};
use serde_json::json;

use crate::arguments::help;
use crate::output::Output;

const PROGRAM: &str = "agent-review";

pub fn completions(output: Output, shell: Shell) -> Result<()> {
    let script = script(shell);
    output.show(&json!({"script": script}), |_| script.clone())
}

pub fn release_files(folder: &Path) -> Result<()> {
    write_all(folder).map_err(|error| {
        let cause = format!("cannot write into {}: {error}", folder.display());
        Problem::new(Code::OUTPUT_FAILED, cause, "name a folder that you may write to")
    })
}

fn write_all(folder: &Path) -> io::Result<()> {
    let made = |name| fs::create_dir_all(folder.join(name)).map(|()| folder.join(name));
    clap_mangen::generate_to(help::command(), made("man")?)?;
    for shell in Shell::value_variants() {
        fs::write(made("completions")?.join(shell.file_name(PROGRAM)), script(*shell))?;
    }
    // That crate holds its grammars' licences in a packed form only.
    fs::write(made("licenses")?.join("syntaxes.md"), two_face::acknowledgement::listing().to_md())
}

fn script(shell: Shell) -> String {
    // The generators would offer the hidden commands too.
    let all = help::command();
    let mut visible = Command::new(PROGRAM)
        .version(env!("CARGO_PKG_VERSION"))
        .args(all.get_arguments())
        .subcommands(all.get_subcommands().filter(|command| !command.is_hide_set()));
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut visible, PROGRAM, &mut script);
    // For Bash, the generator spells a name with a hyphen in two ways, and then completes no command's flags.
    String::from_utf8_lossy(&script).replace("agent__subcmd__review", "agent__review")
}
