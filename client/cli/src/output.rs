//! Writes to the standard streams. With `--json`, standard output is exactly one document.

use std::io::{self, ErrorKind, Write};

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
            let document = serde_json::to_string_pretty(reply).map_err(Problem::internal)?;
            return self.bytes(format!("{document}\n").as_bytes());
        }
        // The stream drops colours for a pipe and for `NO_COLOR`.
        written(anstream::stdout().write_all(view(reply).as_bytes()))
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
        if !self.json || self.show(&failure, |_| String::new()).is_err() {
            self.notice(&view::problem(&failure.error));
        }
        Exit::Error
    }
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
