//! Commands that change the shell's own state, or whose output can be worked out.

use super::Call;
use super::git::{MOVES_HOOKS, is_hooks_path};
use crate::args::{Args, is_among};
use crate::judge::{Judge, shown};
use crate::marks::{self, CREDENTIAL, DECODED, ENVIRONMENT, UNKNOWN};
use crate::paths;
use crate::places::is_credential_name;
use crate::shell::{Shell, decode_escapes};

/// These look at a path's name or its metadata at most.
const HARMLESS: &str = ": true false test [ stat file du df wc tree readlink type sleep wait exit return set shift \
    sha1sum sha256sum sha512sum shasum md5sum cksum ssh-add lsof pgrep man";
const DECLARING: &str = "export local declare typeset readonly";

pub fn apply(shell: &mut Shell, call: &Call) -> Option<String> {
    let args = call.args("");
    let first = args.operands.first().copied();
    Some(match call.program {
        "cd" | "pushd" | "popd" => {
            let folder = shell.judge.locate(&match (call.program, first) {
                ("cd", None) => "~".into(),
                ("popd", _) | (_, Some("-") | None) => shell.value("OLDPWD").concat(),
                (_, Some(folder)) => folder.into(),
            });
            let before = std::mem::replace(&mut shell.judge.folder, folder);
            // A second `popd` goes where nobody kept track of.
            shell.set("OLDPWD", &[if call.program == "popd" { marks::unknown() } else { before }]);
            String::new()
        }
        "pwd" => format!("{}\n", shell.judge.folder),
        "echo" => {
            let (options, words) = Args::leading(call.arguments, "");
            if options.has("-e") { decode_escapes(&words.join(" ")) + "\n" } else { words.join(" ") + "\n" }
        }
        "printf" => formatted(Args::leading(call.arguments, "-v").1),
        "which" => format!("/usr/bin/{}\n", first.unwrap_or_default()),
        "realpath" => shell.judge.locate(first.unwrap_or(".")),
        "dirname" => paths::parent(&shell.judge.locate(first.unwrap_or("."))).into(),
        "basename" => marks::unknown(),
        "ls" => match first {
            Some(pattern) if pattern.contains('*') => args.operands.join("\n"),
            _ => "*\n".into(),
        },
        "mktemp" => {
            let path = format!("{}/tmp.XXXXXXXXXX", shell.value("TMPDIR").concat());
            shell.note_written(&path, "");
            path
        }
        "read" | "mapfile" | "readarray" | "unset" => {
            let line = call.input.lines().next().filter(|_| call.program == "read");
            let line = [line.map_or_else(marks::unknown, String::from)];
            for name in call.args("-d -p -n -u").operands {
                shell.set(name, &line);
            }
            String::new()
        }
        "printenv" if first.is_none() => ENVIRONMENT.into(),
        "printenv" => {
            if args.operands.iter().any(|name| is_credential_name(name)) { CREDENTIAL } else { UNKNOWN }
                .into()
        }
        "rev" => DECODED.into(),
        "trap" => shell.apart(|shell| shell.code(first.unwrap_or_default(), "")),
        "alias" => {
            let bodies = args.operands.iter().filter_map(|definition| definition.split_once('='));
            bodies.for_each(|(_, body)| drop(shell.apart(|shell| shell.code(body, ""))));
            String::new()
        }
        program if is_among(program, DECLARING) => {
            for (name, value) in args.operands.iter().filter_map(|word| word.split_once('=')) {
                shell.set(name, &[value]);
            }
            String::new()
        }
        program if is_among(program, HARMLESS) => String::new(),
        _ => return None,
    })
}

/// Near enough to `printf` for what is piped into a shell or a client.
fn formatted(words: &[String]) -> String {
    let Some((format, values)) = words.split_first() else { return String::new() };
    let (format, mut values) = (decode_escapes(format), values.iter());
    let mut pieces = format.split("%s");
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        text.extend([values.next().map_or("", String::as_str), piece]);
    }
    values.fold(text, |text, value| text + value + "\n")
}

pub fn keeps_assignments(program: &str) -> bool {
    is_among(program, DECLARING) || is_among(paths::name(program), "eval sh bash zsh")
}

pub fn assigned(judge: &mut Judge, name: &str, value: &str) {
    let skips_hooks = matches!((name, value), ("HUSKY" | "LEFTHOOK", "0"));
    if skips_hooks || (name.starts_with("GIT_CONFIG_") && is_hooks_path(value.trim_start_matches('\''))) {
        judge.ask(format!("{} {}.", shown(&format!("{name}={value}")), MOVES_HOOKS.0));
    }
}

/// What the whole command shows to the agent.
pub fn printed(judge: &mut Judge, output: &str) {
    if output.contains(CREDENTIAL) {
        judge.ask("This prints a variable that is named like a credential; test it with `[ -n \"$NAME\" ]` instead.".into());
    }
}
