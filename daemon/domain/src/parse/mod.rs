//! Reads tests and diagnostics from what tools print. Output that cannot be read is an error, never
//! an empty result.

mod console;
mod lint;
mod sarif;
mod suites;

use proto::limits::PARSED_BYTES;
use proto::{Command, Diagnostic, Level, Parser, RepoPath};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use self::console::{recognise, summarised_passes};
pub(crate) use self::lint::compile_pattern;

/// No system takes a longer one.
const PATH_BYTES: usize = 4096;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Observations {
    pub tests: Vec<TestCase>,
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TestCase {
    pub name: String,
    pub status: TestStatus,
    /// Why it failed.
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum TestStatus {
    Passed,
    Skipped,
    Failed,
    /// A file or package of tests that did not compile or import.
    NotLoaded,
}

impl TestCase {
    pub fn new(name: impl Into<String>, status: TestStatus, message: &str) -> Self {
        // A report may quote, in its own escapes, what was coloured for a terminal.
        let message = plain(message);
        let first_line = message.lines().map(str::trim).find(|line| !line.is_empty());
        Self { name: name.into(), status, message: first_line.unwrap_or_default().into() }
    }

    pub fn fails(&self) -> bool {
        matches!(self.status, TestStatus::Failed | TestStatus::NotLoaded)
    }
}

/// Says what is wrong with the output. It quotes at any length, since a secret that is cut can no longer be hidden.
type Parsed<T> = Result<Vec<T>, String>;

/// Counts text that a report says once and each of its entries gets, so that a short one cannot fill the memory.
#[derive(Default)]
struct Copies(usize);

impl Copies {
    fn of<'a>(&mut self, shared: &'a str) -> Result<&'a str, String> {
        self.0 += shared.len();
        let too_large =
            || format!("with each entry written out, it is larger than {} MiB", PARSED_BYTES >> 20);
        (self.0 <= PARSED_BYTES).then_some(shared).ok_or_else(too_large)
    }
}

/// `document` is one report file, or the standard output. Paths stay as the tool wrote them.
pub fn parse(
    parser: Parser,
    command: &Command,
    document: &str,
    stderr: &str,
) -> Result<Observations, String> {
    let (document, stderr) = (&plain(document), &plain(stderr));
    let both = || format!("{document}\n{stderr}");
    let diagnostics = |diagnostics| Observations { diagnostics, tests: Vec::new() };
    let tests = |tests| Observations { tests, diagnostics: Vec::new() };
    match parser {
        Parser::Sarif => sarif::parse(document).map(diagnostics),
        Parser::Checkstyle => lint::checkstyle(document).map(diagnostics),
        Parser::Eslint => lint::eslint(document).map(diagnostics),
        Parser::Ruff => lint::ruff(document).map(diagnostics),
        Parser::Mypy => lint::mypy(document).map(diagnostics),
        Parser::Tsc => lint::tsc(document).map(diagnostics),
        Parser::Cargo => lint::cargo(document).map(diagnostics),
        // Go has moved this report from one stream to the other.
        Parser::GoVet => lint::go_vet(&both()).map(diagnostics),
        Parser::Regex => {
            lint::by_pattern(command.pattern.as_deref().unwrap_or_default(), &both()).map(diagnostics)
        }
        Parser::Junit => suites::junit(document).map(tests),
        Parser::Jest => suites::jest(document).map(tests),
        Parser::GoTest => suites::go_test(document).map(tests),
        Parser::Libtest => console::libtest(document, stderr).ok_or("no test binary ran".into()).map(tests),
    }
}

/// Without a byte-order mark, carriage returns, or the colours that a project may force on its tools.
pub(crate) fn plain(text: &str) -> String {
    proto::text::without_colours(text.trim_start_matches('\u{FEFF}')).replace("\r\n", "\n")
}

/// The repository's name for a file that a tool in `cwd` called `named`, with the tree at `root`.
/// A name that leads to no file of the snapshot is kept, so that its diagnostic is still shown.
pub fn locate(named: &RepoPath, root: &str, cwd: &RepoPath, exists: impl Fn(&RepoPath) -> bool) -> RepoPath {
    let (text, root) = with_slashes(&named.text(), root);
    let below_root = text.strip_prefix(&root).and_then(|rest| rest.strip_prefix('/'));
    let guesses: Vec<RepoPath> = match below_root {
        _ if text.len() > PATH_BYTES => Vec::new(),
        Some(rest) => resolve(RepoPath::default(), rest).into_iter().collect(),
        None if text.is_empty() || text.starts_with('/') || has_drive(&root) && has_drive(&text) => {
            Vec::new()
        }
        // Some tools count from a project folder above their own, as Cargo does from the workspace.
        None => cwd.ancestors().filter_map(|folder| resolve(folder, &text)).collect(),
    };
    let unmapped = if text.is_empty() { ".".into() } else { named.clone() };
    guesses.iter().find(|guess| exists(guess)).or(guesses.first()).cloned().unwrap_or(unmapped)
}

/// On Windows, tools write `C:\r\a`, `c:/r/a` or, in a URL, `/C:/r/a`.
fn with_slashes(named: &str, root: &str) -> (String, String) {
    let tidy = |path: &str| {
        let mut path =
            path.strip_prefix('/').filter(|rest| has_drive(rest)).unwrap_or(path).replace('\\', "/");
        if has_drive(&path) {
            path[..1].make_ascii_uppercase();
        }
        path
    };
    if has_drive(root) { (tidy(named), tidy(root)) } else { (named.into(), root.into()) }
}

fn has_drive(path: &str) -> bool {
    matches!(path.as_bytes(), [letter, b':', ..] if letter.is_ascii_alphabetic())
}

fn resolve(folder: RepoPath, relative: &str) -> Option<RepoPath> {
    relative.split('/').try_fold(folder, |path, part| match part {
        ".." => path.parent(),
        "." => Some(path),
        name => Some(path.join(name)),
    })
}

/// Whether a test's name is that of a JavaScript or TypeScript file.
fn is_script(name: &str) -> bool {
    name.rsplit_once('.').is_some_and(|(_, extension)| {
        matches!(extension.trim_start_matches(['c', 'm']), "js" | "jsx" | "ts" | "tsx")
    })
}

fn diagnostic(rule: &str, level: Level, path: &str, line: Option<usize>, message: &str) -> Diagnostic {
    Diagnostic {
        rule_id: rule.into(),
        level,
        path: path.into(),
        line: line.filter(|line| *line > 0),
        message: message.trim().into(),
        command_id: None,
        excerpt: None,
    }
}

/// A word that no tool is known to use for something mild counts as an error.
fn level(word: &str) -> Level {
    match word.to_ascii_lowercase().as_str() {
        "warning" | "warn" | "w" => Level::Warning,
        "note" | "info" | "i" | "help" | "hint" | "style" | "none" => Level::Note,
        _ => Level::Error,
    }
}

fn json<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    serde_json::from_str(text).map_err(|error| error.to_string())
}

fn xml<'a>(text: &'a str, roots: &[&str]) -> Result<roxmltree::Document<'a>, String> {
    let document = roxmltree::Document::parse(text.trim_start()).map_err(|error| error.to_string())?;
    match document.root_element().tag_name().name() {
        name if roots.contains(&name) => Ok(document),
        name => Err(format!("its root is <{name}>, and not <{}>", roots[0])),
    }
}

#[cfg(test)]
mod tests;
