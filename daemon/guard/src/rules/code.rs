//! Shells and interpreters, and where their code comes from.

use super::{Call, files, inline};
use crate::access::Access;
use crate::args::{Args, is_among};
use crate::judge::Judge;
use crate::marks::{self, DECODED, DOWNLOADED};
use crate::paths::fits_any;
use crate::shell::Shell;

const SHELLS: &str = "sh bash zsh dash ksh ash fish csh tcsh";
/// The programs, the options that give code, and the others that take a value.
const INTERPRETERS: &[(&str, &str, &str)] = &[
    ("python python2 python3* pypy*", "-c", "-m -W -X"),
    ("node nodejs bun deno tsx ts-node", "-e --eval -p --print", "-r --require --import --env-file"),
    ("perl ruby", "-e -E", "-I -M -r"),
    ("php", "-r", "-d"),
    ("pwsh powershell", "-c -Command", ""),
];

pub fn apply(shell: &mut Shell, call: &Call) -> Option<String> {
    if is_among(call.program, SHELLS) {
        let (options, rest) = Args::leading(call.arguments, "-o -O --rcfile");
        return Some(shell.apart(|shell| match rest.split_first() {
            _ if options.has("-n") => String::new(),
            Some((script, arguments)) if options.has("-c") => {
                shell.set_arguments(arguments.get(1..).unwrap_or_default());
                shell.code(script, call.input)
            }
            Some((file, arguments)) if !options.has("-s") && !is_input(file) => {
                shell.set_arguments(arguments);
                script_file(shell, call, file)
            }
            _ => shell.code(call.input, ""),
        }));
    }
    if is_among(call.program, "source .") {
        let file = call.arguments.first()?;
        return Some(if is_input(file) {
            shell.code(call.input, "")
        } else {
            script_file(shell, call, file)
        });
    }
    if let Some(&(_, giving, valued)) = INTERPRETERS.iter().find(|row| fits_any(call.program, row.0)) {
        return Some(interpreter(shell, call, giving, valued));
    }
    // A script that this same command made.
    let file = call.words.first().filter(|file| file.contains('/'))?;
    let content = shell.written(file)?;
    let is_shell = content
        .lines()
        .next()
        .is_none_or(|first| !first.starts_with("#!") || first.trim_end().ends_with("sh"));
    is_shell.then(|| shell.apart(|shell| script_file(shell, call, file)))
}

fn is_input(file: &str) -> bool {
    is_among(file, "- /dev/stdin")
}

fn script_file(shell: &mut Shell, call: &Call, file: &str) -> String {
    // Loading `.env` shows nothing yet, but puts it within reach.
    shell.judge.unsure(|judge| judge.touch(file, Access::Read));
    match shell.written(file) {
        Some(content) if !is_saved_download(&mut shell.judge, file, &content) => {
            shell.code(&content, call.input)
        }
        _ => marks::unknown(),
    }
}

/// A download in a file can be looked at first, so that is left to the user.
fn is_saved_download(judge: &mut Judge, file: &str, content: &str) -> bool {
    let is_saved = content.starts_with(DOWNLOADED) && !file.starts_with("/dev/fd/");
    if is_saved {
        judge.unsure(|judge| unseen_code(judge, content));
    }
    is_saved
}

pub fn unseen_code(judge: &mut Judge, code: &str) {
    judge.block(match code.contains(DOWNLOADED) {
        true => "This runs a download that nobody has read; save it to a file, read it, and run it in a later command.".into(),
        false => "This runs encoded text, which the guard cannot read; write the commands out.".into(),
    });
}

fn interpreter(shell: &mut Shell, call: &Call, giving: &str, valued: &str) -> String {
    // What follows `-m MODULE` is the module's own.
    if let Some(at) = call.arguments.iter().take(3).position(|word| word == "-m").filter(|_| giving == "-c") {
        return shell.run(&call.arguments[at + 1..], call.input);
    }
    let (options, rest) = Args::leading(call.arguments, &format!("{giving} {valued}"));
    let given = options.values(giving);
    let code = match rest.first() {
        _ if !given.is_empty() => {
            let files: Vec<&str> = rest.iter().map(String::as_str).collect();
            match is_among(call.program, "perl ruby") {
                true => shell
                    .judge
                    .touch_all(&files, if options.has("-i") { Access::Change } else { Access::Read }),
                false => files::unknown_program(shell, &Call { arguments: rest, ..*call }),
            }
            given.join("\n")
        }
        Some(file) if !is_input(file) => match shell.written(file) {
            Some(content) if !is_saved_download(&mut shell.judge, file, &content) => content,
            // Such as `manage.py flush`.
            _ => return shell.run(rest, call.input),
        },
        _ => call.input.into(),
    };
    let runs_input = call.input.contains(DOWNLOADED) && (code.contains("exec(") || code.contains("eval("));
    if code.starts_with([DOWNLOADED, DECODED]) || runs_input {
        unseen_code(&mut shell.judge, if runs_input { call.input } else { &code });
    }
    inline::apply(shell, call, &code);
    marks::filtered(call.input)
}
