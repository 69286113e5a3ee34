//! Shells and interpreters. A shell's script is followed; of other code, only plain calls with a literal are seen.

use super::{Call, files, product};
use crate::access::Access;
use crate::args::{Args, is_among};
use crate::judge::Judge;
use crate::marks::{self, DECODED, DOWNLOADED};
use crate::paths::{self, fits_any};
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

/// Functions, and what they do with the first string after them.
const FUNCTIONS: &[(&str, Access)] = &[
    ("rmtree rmSync rmdirSync rm rm_rf rm_r remove_tree removeSync rimraf", Access::RemoveTree),
    ("remove unlink unlinkSync", Access::Remove),
    ("writeFile writeFileSync appendFile appendFileSync file_put_contents", Access::Change),
    ("open Path read readFile readFileSync file_get_contents dotenv_values", Access::Read),
];
const RUNNING: &str =
    "system popen Popen exec execSync spawnSync shell_exec run call check_call check_output getoutput";
/// These may stand between a function and its string.
const PATH_HELPERS: &str = "os path expanduser abspath resolve join Path pathlib File expand_path r f b";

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
    for found in calls(&code) {
        match found.function {
            "connect" => product::watch_socket(shell, call, &found.strings),
            _ => judge_call(shell, &found),
        }
    }
    marks::filtered(call.input)
}

/// A function's name, and the literal strings that its arguments begin with.
struct Found<'a> {
    function: &'a str,
    strings: Vec<&'a str>,
    /// The name that follows them, as in `Path("a").unlink()`.
    then: &'a str,
}

fn judge_call(shell: &mut Shell, found: &Found) {
    let Found { function, strings, then } = found;
    let is_home = is_among(then, "home homedir HOME");
    let Some(first) = strings.first().copied().or(is_home.then_some("~")) else { return };
    if is_among(function, RUNNING) {
        // A function of that name may take anything, so what is no command passes.
        shell.apart(|shell| shell.script_if_readable(&strings.join(" ")));
    } else if let Some(&(_, access)) = FUNCTIONS.iter().find(|row| is_among(function, row.0)) {
        let has_mode =
            strings.get(1).is_some_and(|mode| mode.len() <= 3 && mode.starts_with(['w', 'a', '>']));
        let access = match *then {
            "unlink" if access == Access::Read => Access::Remove,
            "exists" | "is_file" if access == Access::Read => return,
            _ if access == Access::Read && (has_mode || is_among(then, "write_text write_bytes")) => {
                Access::Change
            }
            _ => access,
        };
        // `names.remove("/")` deletes no file.
        if *function != "remove" || paths::name(first).contains('.') {
            shell.judge.touch(first, access);
        }
    }
}

fn calls(code: &str) -> Vec<Found<'_>> {
    let mut found: Vec<Found> = Vec::new();
    let mut is_open = false;
    let mut tokens = tokens(code);
    while let Some(token) = tokens.next() {
        match (token, found.last_mut().filter(|_| is_open)) {
            (Token::Name("require"), _) => _ = tokens.next(),
            (Token::String(text), Some(last)) => last.strings.push(text),
            (Token::Name(name), Some(last)) if last.strings.is_empty() && is_among(name, PATH_HELPERS) => {}
            (Token::Name(name), last) => {
                if let Some(last) = last {
                    last.then = name;
                }
                is_open = name == "connect"
                    || is_among(name, RUNNING)
                    || FUNCTIONS.iter().any(|row| is_among(name, row.0));
                found.extend(is_open.then_some(Found { function: name, strings: vec![], then: "" }));
            }
            (Token::End, _) => is_open = false,
            (Token::String(_), None) => {}
        }
    }
    found
}

enum Token<'a> {
    Name(&'a str),
    String(&'a str),
    /// Of a statement.
    End,
}

/// Good enough for Python, JavaScript, Perl, Ruby and PHP alike, since it only has to tell code from strings.
fn tokens(mut rest: &str) -> impl Iterator<Item = Token<'_>> {
    let is_name = |c: char| c.is_alphanumeric() || c == '_';
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|c| !is_name(c) && !"'\"`;\n#".contains(c));
        let (token, length) = match rest.chars().next()? {
            ';' | '\n' => (Token::End, 1),
            '#' => (Token::End, rest.find('\n').unwrap_or(rest.len())),
            c if is_name(c) => {
                let length = rest.find(|c| !is_name(c)).unwrap_or(rest.len());
                (Token::Name(&rest[..length]), length)
            }
            _ => {
                let quote =
                    ["\"\"\"", "'''"].into_iter().find(|quote| rest.starts_with(quote)).unwrap_or(&rest[..1]);
                let inside = &rest[quote.len()..];
                let mut ends = inside.match_indices(quote).map(|(at, _)| at);
                let end = ends.find(|&at| !inside[..at].ends_with('\\')).unwrap_or(inside.len());
                (Token::String(&inside[..end]), (end + 2 * quote.len()).min(rest.len()))
            }
        };
        rest = &rest[length..];
        Some(token)
    })
}
