//! Code that is handed to an interpreter. Only calls of well-known functions with a literal string are seen.

use std::collections::BTreeMap;

use super::{Call, product};
use crate::access::Access;
use crate::args::is_among;
use crate::paths;
use crate::shell::Shell;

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

/// Calls that one piece of code is judged by.
const CALLS: usize = 500;

pub fn apply(shell: &mut Shell, call: &Call, code: &str) {
    let mut telling = calls(code).into_iter().filter(|found| found.is_telling());
    for found in telling.by_ref().take(CALLS) {
        match found.function {
            "connect" => product::watch_socket(shell, call, &found.strings),
            _ => judge_call(shell, &found),
        }
    }
    if telling.next().is_some() {
        shell.give_up_on_the_rest();
    }
}

/// A function's name, and the literal strings that its arguments begin with.
struct Found<'a> {
    function: &'a str,
    strings: Vec<&'a str>,
    /// The name that follows them, as in `Path("a").unlink()`.
    then: &'a str,
}

impl Found<'_> {
    /// A path object alone touches nothing.
    fn is_telling(&self) -> bool {
        self.function != "Path" || paths::fits_any(self.then, "read_* write_* open unlink")
    }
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
    let mut tokens = with_variables_filled(code).into_iter();
    while let Some(token) = tokens.next() {
        match (token, found.last_mut().filter(|_| is_open)) {
            (Token::Name("require"), _) => _ = tokens.next(),
            (Token::String(text), Some(last)) => last.strings.push(text),
            (Token::Name(name), Some(last)) if last.strings.is_empty() && is_among(name, PATH_HELPERS) => {}
            (Token::Name("mode"), Some(_)) => {}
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
            (Token::String(_), None) | (Token::Equals, _) => {}
        }
    }
    found
}

/// After `p = "a"` or `p = Path("a")`, a use of `p` reads as `Path("a")`.
fn with_variables_filled(code: &str) -> Vec<Token<'_>> {
    let (all, mut values) = (tokens(code).collect::<Vec<_>>(), BTreeMap::new());
    let mut filled = Vec::new();
    for (at, &token) in all.iter().enumerate() {
        match (token, &all[at + 1..]) {
            (Token::Name(name), [Token::Equals, value @ ..]) => {
                let is_helper =
                    |token: &&Token| matches!(token, Token::Name(name) if is_among(name, PATH_HELPERS));
                let mut value = value.iter().skip_while(is_helper);
                match (value.next(), value.next()) {
                    (Some(&Token::String(text)), None | Some(Token::End)) => values.insert(name, text),
                    _ => values.remove(name),
                };
                filled.push(token);
            }
            (Token::Name(name), _) if values.contains_key(name) => {
                filled.extend([Token::Name("Path"), Token::String(values[name])]);
            }
            _ => filled.push(token),
        }
    }
    filled
}

#[derive(Clone, Copy)]
enum Token<'a> {
    Equals,
    Name(&'a str),
    String(&'a str),
    /// Of a statement.
    End,
}

/// Good enough for Python, JavaScript, Perl, Ruby and PHP alike, since it only has to tell code from strings.
fn tokens(mut rest: &str) -> impl Iterator<Item = Token<'_>> {
    let is_name = |c: char| c.is_alphanumeric() || c == '_';
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|c| !is_name(c) && !"'\"`;\n#=".contains(c));
        let (token, length) = match rest.chars().next()? {
            ';' | '\n' => (Token::End, 1),
            '=' => (Token::Equals, 1),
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
