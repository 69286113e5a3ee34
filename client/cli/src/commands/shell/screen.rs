//! Standard error as lines that stay, with a few below them that are drawn again and again.

use std::io::{self, IsTerminal, Write};

use anstream::adapter::strip_str;
use anstream::{AutoStream, ColorChoice};
use crossterm::cursor::MoveUp;
use crossterm::terminal::{Clear, ClearType};

use crate::view::shell::rows;

const WRAP_OFF: &str = "\x1b[?7l";
const WRAP_ON: &str = "\x1b[?7h";

pub fn can_redraw(stream: &impl IsTerminal) -> bool {
    #[cfg(windows)]
    if !crossterm::ansi_support::supports_ansi() {
        return false;
    }
    stream.is_terminal() && std::env::var_os("TERM").is_none_or(|name| name != "dumb")
}

pub struct Screen {
    pub is_live: bool,
    pub has_colour: bool,
    /// The passing rows now on the screen. The cursor stands at the end of the last.
    passing: Vec<String>,
}

impl Screen {
    pub fn new() -> Self {
        let has_colour = AutoStream::choice(&io::stderr()) != ColorChoice::Never;
        Self { is_live: can_redraw(&io::stderr()), has_colour, passing: Vec::new() }
    }

    /// Adds whole `lasting` lines, and puts `passing` in place of the lines that were below them.
    pub fn draw(&mut self, lasting: &str, passing: &[String]) {
        if !self.is_live {
            return write(&self.coloured(lasting));
        }
        let passing = fitted(passing);
        if lasting.is_empty() && passing == self.passing {
            return;
        }
        let mut frame = String::new();
        if let Some(above) = self.passing.len().checked_sub(1) {
            frame.extend((above > 0).then(|| MoveUp(above as u16).to_string()));
            frame += &format!("\r{}{}", Clear(ClearType::UntilNewLine), erase_below(above));
        }
        // In raw mode, a line feed does not return the cursor.
        frame += &self.coloured(lasting).replace('\n', "\r\n");
        if !passing.is_empty() {
            // A terminal that takes some character for wider than we do must not add a row.
            frame += &format!("{WRAP_OFF}{}{WRAP_ON}", self.coloured(&passing.join("\r\n")));
        }
        write(&frame);
        self.passing = passing;
    }

    fn coloured(&self, painted: &str) -> String {
        if self.has_colour { painted.into() } else { strip_str(painted).to_string() }
    }
}

/// From the row below, since some terminals copy a screen that is cleared from its top into their history.
fn erase_below(rows: usize) -> String {
    match rows {
        0 => String::new(),
        _ => format!("\n{}{}", Clear(ClearType::FromCursorDown), MoveUp(1)),
    }
}

/// The last rows, since the cursor cannot go back to one that has scrolled away.
fn fitted(lines: &[String]) -> Vec<String> {
    if lines.is_empty() {
        return Vec::new();
    }
    let size = crossterm::terminal::size().ok().filter(|&(width, height)| width > 0 && height > 0);
    let (width, height) = size.unwrap_or((80, 24));
    let mut all: Vec<String> = lines.iter().flat_map(|line| rows(line, usize::from(width) - 1)).collect();
    all.split_off(all.len().saturating_sub(usize::from(height - 1).max(1)))
}

/// A terminal that has closed says so by a signal.
fn write(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}
