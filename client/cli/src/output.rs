//! Writes to the standard streams. With `--json`, standard output is exactly one document.

use std::io::{self, ErrorKind, IsTerminal, Write};
use std::path::Path;

use proto::{Code, Failure, Problem, Result};
use serde::Serialize;

use crate::{Exit, view};

#[derive(Debug, Clone, Copy)]
pub struct Output {
    pub json: bool,
}

impl Output {
    /// The reply itself, or its `view` for a person.
    pub fn show<T: Serialize>(self, reply: &T, view: impl FnOnce(&T) -> String) -> Result<()> {
        if self.json {
            return self.document(reply);
        }
        // The stream drops colours for a pipe and for `NO_COLOR`.
        written(anstream::stdout().write_all(view(reply).as_bytes()))
    }

    /// The reply itself, or `content` byte for byte.
    pub fn verbatim(self, reply: &impl Serialize, content: &[u8]) -> Result<()> {
        if self.json { self.document(reply) } else { self.bytes(content) }
    }

    /// The same for a repository's file, except on a terminal, which would obey its escape sequences.
    pub fn file(self, reply: &impl Serialize, content: &[u8]) -> Result<()> {
        match io::stdout().is_terminal() {
            true => self.show(reply, |_| view::plain_lines(&String::from_utf8_lossy(content))),
            false => self.verbatim(reply, content),
        }
    }

    /// JSON, with or without `--json`.
    pub fn document(self, reply: &impl Serialize) -> Result<()> {
        let document = serde_json::to_string_pretty(reply).map_err(Problem::internal)?;
        self.bytes(format!("{document}\n").as_bytes())
    }

    pub fn bytes(self, bytes: &[u8]) -> Result<()> {
        let mut stdout = io::stdout();
        written(stdout.write_all(bytes).and_then(|()| stdout.flush()))
    }

    /// A word on the side, which is never part of the result.
    pub fn notice(self, text: &str) {
        let _ = anstream::stderr().write_all(text.as_bytes());
    }

    pub fn fail(self, error: Problem) -> Exit {
        let failure = Failure { error };
        if !self.json || self.document(&failure).is_err() {
            self.notice(&view::problem(&failure.error));
        }
        Exit::Error
    }
}

/// Of a file that `--output` names.
pub fn unwritable(file: &Path, error: io::Error) -> Problem {
    Problem::new(
        Code::OUTPUT_FAILED,
        format!("cannot write {}: {error}", file.display()),
        "name another file",
    )
}

/// A reader that has seen enough, such as `head`, is a quiet ending.
fn written(result: io::Result<()>) -> Result<()> {
    result.or_else(|error| match error.kind() {
        ErrorKind::BrokenPipe => Ok(()),
        _ => Err(Problem::new(
            Code::OUTPUT_FAILED,
            format!("cannot write the output: {error}"),
            "check where it is redirected",
        )),
    })
}
