//! What the user gives: answers at a terminal, and files named on the command line.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::Path;

use agent::requirement::{Requirement, split_requirement};
use proto::limits::REQUEST_BYTES;
use proto::{Code, Problem, Result};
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
    let unreadable = |cause: String, hint| {
        Problem::new(Code::INPUT_UNREADABLE, format!("cannot read {}: {cause}", path.display()), hint)
    };
    let source: io::Result<Box<dyn Read>> = if path == "-" {
        Ok(Box::new(io::stdin()))
    } else {
        File::open(path).map(|file| Box::new(file) as _)
    };
    let mut bytes = Vec::new();
    source.and_then(|source| source.take(REQUEST_BYTES as u64 + 1).read_to_end(&mut bytes)).map_err(
        |error| unreadable(error.to_string(), "check the path, which is taken from the present folder"),
    )?;
    if bytes.len() > REQUEST_BYTES {
        return Err(Problem::request_too_large());
    }
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(text.into_owned()),
        (_, _, true) => Err(unreadable("it is not UTF-8".into(), "save it in the UTF-8 encoding")),
    }
}

pub fn submission(path: &Path) -> Result<Value> {
    serde_json::from_str(&text(path)?).map_err(|error| {
        let hint = r#"a submission is one JSON object, at least {"findings": []}"#;
        Problem::new(Code::INVALID_SUBMISSION, format!("{} is not JSON: {error}", path.display()), hint)
    })
}

pub fn requirement(path: &Path) -> Result<Requirement> {
    split_requirement(&text(path)?.replace("\r\n", "\n").replace('\r', "\n")).ok_or_else(|| {
        let message =
            format!("{} has a heading \"Acceptance criteria\" with no list under it", path.display());
        Problem::new(Code::INVALID_ARGUMENT, message, "begin each criterion with `- ` or a number")
    })
}
