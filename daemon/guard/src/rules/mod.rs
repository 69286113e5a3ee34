//! What each program does with its arguments, by subject.

mod builtins;
mod cloud;
mod code;
mod databases;
mod files;
mod find;
mod git;
mod inline;
mod network;
mod patches;
mod product;
mod system;
mod table;
mod wrappers;

pub use self::builtins::{assigned, keeps_assignments, printed};
pub use self::code::unseen_code;
use self::table::Harm;
use crate::args::Args;
use crate::judge::shown;
use crate::marks::{self, DECODED, DOWNLOADED};
use crate::paths;
use crate::shell::Shell;

/// One simple command, after expansion.
pub struct Call<'a> {
    /// Without its folder.
    program: &'a str,
    /// The program as it was typed, and the arguments.
    words: &'a [String],
    arguments: &'a [String],
    input: &'a str,
}

impl<'a> Call<'a> {
    fn args(&self, valued: &str) -> Args<'a> {
        Args::new(self.arguments, valued)
    }

    fn object(&self, shell: &mut Shell, permission: proto::Permission, harm: Harm) {
        shell.judge.object(permission, format!("{} {}.", shown(&self.words.join(" ")), harm.0));
    }
}

/// Gives the command's output if the program is one of its own, or `None` to pass it on.
type Subject = fn(&mut Shell, &Call) -> Option<String>;

const SUBJECTS: [Subject; 11] = [
    builtins::apply,
    wrappers::apply,
    git::apply,
    find::apply,
    files::apply,
    patches::apply,
    network::apply,
    databases::apply,
    code::apply,
    product::apply,
    system::apply,
];

pub fn apply(shell: &mut Shell, words: &[String], input: &str) -> String {
    let Some((typed, arguments)) = words.split_first() else { return String::new() };
    if typed.starts_with([DOWNLOADED, DECODED]) {
        unseen_code(&mut shell.judge, typed);
    }
    let name = paths::name(typed).to_lowercase();
    let call = Call { program: name.trim_end_matches(".exe"), words, arguments, input };
    if !matches!(arguments, [only] if only == "--help" || only == "--version") {
        for rows in [git::ROWS, system::ROWS, cloud::ROWS, databases::ROWS, product::ROWS] {
            table::apply(rows, shell, &call);
        }
    }
    SUBJECTS.iter().find_map(|subject| subject(shell, &call)).unwrap_or_else(|| {
        files::unknown_program(shell, &call);
        marks::filtered(input)
    })
}
