//! Completions and man pages, which come from the argument parser and need no daemon.

use std::path::Path;
use std::{fs, io};

use clap::{Command, ValueEnum};
use clap_complete::{Generator, Shell};
use clap_mangen::Man;
use clap_mangen::roff::{Roff, bold, roman};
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
    let mut program = help::command().disable_help_subcommand(true);
    program.build();
    write_man_pages(&program, &[], &made("man")?)?;
    for shell in Shell::value_variants() {
        fs::write(made("completions")?.join(shell.file_name(PROGRAM)), script(*shell))?;
    }
    // That crate holds its grammars' licences in a packed form only.
    fs::write(made("licenses")?.join("syntaxes.md"), two_face::acknowledgement::listing().to_md())
}

/// `names` lead from the program to this command.
fn write_man_pages(command: &Command, names: &[&str], folder: &Path) -> io::Result<()> {
    for inner in command.get_subcommands().filter(|inner| !inner.is_hide_set()) {
        write_man_pages(inner, &[names, &[inner.get_name()]].concat(), folder)?;
    }
    // The generator would fill the closing text of `--help` as one paragraph.
    let man = Man::new(command.clone().after_help(None::<&str>))
        .source(format!("{PROGRAM} {}", env!("CARGO_PKG_VERSION")))
        .manual("Agent Review");
    let (mut page, mut ending) = (Vec::new(), Roff::new());
    man.render(&mut page)?;
    let examples = help::examples_of(names);
    if !examples.is_empty() {
        ending.control("SH", ["EXAMPLES"]);
    }
    for (words, effect) in examples {
        ending.control("TP", []).text([bold(format!("{PROGRAM} {words}"))]).text([roman(effect)]);
    }
    ending.control("SH", ["NOTES"]);
    for note in help::NOTES.lines() {
        ending.control("PP", []).text([roman(note)]);
    }
    ending.to_writer(&mut page)?;
    fs::write(folder.join(man.get_filename()), page)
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
