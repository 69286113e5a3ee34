//! What the user gives: answers at a terminal, and files named on the command line.

use std::fs::File;
use std::io::{self, ErrorKind, IsTerminal};
use std::path::Path;

use agent::requirement::{Requirement, split_requirement};
use proto::limits::REQUEST_BYTES;
use proto::{Code, Problem, Result, saved};
use serde_json::Value;

use crate::output::Output;

pub fn is_interactive() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

pub fn confirm(output: Output, question: &str) -> bool {
    output.notice(&format!("{question} [y/N] "));
    let answer = io::stdin().lines().next().and_then(io::Result::ok).unwrap_or_default();
    matches!(answer.trim().to_lowercase().as_str(), "y" | "yes")
}

/// A file's text, or standard input's for `-`.
pub fn text(path: &Path) -> Result<String> {
    let text = match path == "-" {
        true => saved::read(io::stdin(), REQUEST_BYTES),
        false => File::open(path).and_then(|file| saved::read(file, REQUEST_BYTES)),
    };
    text.map_err(|error| {
        let (code, hint) = match error.kind() {
            ErrorKind::FileTooLarge => (Code::REQUEST_TOO_LARGE, "shorten it, or send it in parts"),
            ErrorKind::Other => (Code::INPUT_UNREADABLE, "UTF-16 is read too, if it has a byte-order mark"),
            _ => (Code::INPUT_UNREADABLE, "check the path, which is taken from the present folder"),
        };
        let name = if path == "-" { "standard input".into() } else { path.to_string_lossy() };
        Problem::new(code, format!("cannot read {name}: {error}"), hint)
    })
}

pub fn submission(path: &Path) -> Result<Value> {
    saved::json(&text(path)?).map_err(|cause| {
        let hint = r#"a submission is one JSON object, at least {"findings": []}"#;
        Problem::new(Code::INVALID_SUBMISSION, format!("cannot use {}: {cause}", path.display()), hint)
    })
}

pub fn requirement(path: &Path) -> Result<Requirement> {
    split_requirement(&saved::with_line_feeds(&text(path)?)).ok_or_else(|| {
        let message =
            format!("{} has a heading \"Acceptance criteria\" with no list under it", path.display());
        Problem::new(Code::INVALID_ARGUMENT, message, "begin each criterion with `- ` or a number")
    })
}
