//! The line editor, with the history that all conversations share.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, channel};

use crossterm::event::DisableBracketedPaste;
use crossterm::execute;
use crossterm::style::Print;
use proto::{Problem, Result};
use rustyline::error::ReadlineError;
use rustyline::history::FileHistory;
use rustyline::{Cmd, ColorMode, CompletionType, Config, ExternalPrinter, KeyCode, KeyEvent, Modifiers};

use super::completion::Completion;
use crate::view;

const PROMPTS_KEPT: usize = 1000;

pub enum Typed {
    Line(String),
    /// Ctrl-C.
    Dropped,
    /// Ctrl-D, or the terminal has closed.
    End,
}

pub struct Editor {
    /// Absent while a thread reads with it.
    lines: Option<rustyline::Editor<Completion, FileHistory>>,
    history: PathBuf,
    has_colour: bool,
    /// Has the line at which Ctrl-Z was pressed.
    suspended: Receiver<String>,
    /// With one of these, rustyline notices a resized window from any thread.
    _printer: Option<Box<dyn ExternalPrinter>>,
    #[cfg(unix)]
    mode: Option<rustix::termios::Termios>,
}

impl Editor {
    pub fn new(state: &Path, has_colour: bool) -> Result<Self> {
        let config = Config::builder()
            .max_history_size(PROMPTS_KEPT)
            .map_err(Problem::internal)?
            .completion_type(CompletionType::List)
            .completion_show_all_if_ambiguous(true)
            // The highlighter also keeps pasted text inert, so it has to run without colours too.
            .color_mode(ColorMode::Forced)
            .build();
        let mut lines = rustyline::Editor::with_config(config).map_err(Problem::internal)?;
        lines.bind_sequence(KeyEvent(KeyCode::Enter, Modifiers::ALT), Cmd::Newline);
        #[cfg_attr(not(unix), expect(unused_variables))]
        let (sender, suspended) = channel();
        #[cfg(unix)]
        lines.bind_sequence(
            KeyEvent::ctrl('Z'),
            rustyline::EventHandler::Conditional(Box::new(Suspend(sender))),
        );
        let history = state.join("shell-history");
        // A history that is missing or cannot be read is an empty one.
        let _ = lines.load_history(&history);
        Ok(Self {
            _printer: lines.create_external_printer().ok().map(|printer| Box::new(printer) as _),
            lines: Some(lines),
            history,
            has_colour,
            suspended,
            #[cfg(unix)]
            mode: rustix::termios::tcgetattr(io::stdin()).ok(),
        })
    }

    /// A line that ends in a backslash goes on in the next. If this is given up, the editor can read no more.
    pub async fn read(&mut self, is_planning: bool, start: String, completion: Completion) -> Result<Typed> {
        if let Some(lines) = &mut self.lines {
            lines.set_helper(Some(completion));
        }
        let mut whole = String::new();
        let mut typed = self.read_line(view::shell::prompt_mark(is_planning), start).await?;
        while let Typed::Line(line) = &typed {
            let Some(line) = line.strip_suffix('\\') else { return Ok(Typed::Line(whole + line)) };
            whole.extend([line, "\n"]);
            typed = self.read_line(view::shell::dim("… "), String::new()).await?;
        }
        Ok(typed)
    }

    async fn read_line(&mut self, painted: String, mut start: String) -> Result<Typed> {
        let plain = anstream::adapter::strip_str(&painted).to_string();
        let mark = (plain.clone(), if self.has_colour { painted } else { plain });
        let read = loop {
            let Some(mut lines) = self.lines.take() else { return Ok(Typed::End) };
            let mark = mark.clone();
            let reading = move || (lines.readline_with_initial(&mark, (&start, "")), lines);
            let (read, lines) = tokio::task::spawn_blocking(reading).await.map_err(Problem::internal)?;
            self.lines = Some(lines);
            let Ok(line) = self.suspended.try_recv() else { break read };
            #[cfg(unix)]
            let _ = rustix::process::kill_current_process_group(rustix::process::Signal::TSTP);
            start = line;
        };
        Ok(match read {
            Ok(line) => Typed::Line(line),
            Err(ReadlineError::Interrupted) => Typed::Dropped,
            // Bytes that are not UTF-8.
            Err(ReadlineError::Io(error)) if error.kind() == io::ErrorKind::InvalidData => Typed::Dropped,
            Err(_) => Typed::End,
        })
    }

    /// At once, so that a crash loses nothing. A history that cannot be written is no reason to stop.
    pub fn remember(&mut self, line: &str) {
        if let Some(lines) = self.lines.as_mut().filter(|_| line != "/exit") {
            let added = lines.add_history_entry(proto::secrets::redact(line));
            let _ = added.and_then(|_| lines.append_history(&self.history));
        }
    }
}

impl Drop for Editor {
    /// A read that was given up still has the terminal in raw mode.
    fn drop(&mut self) {
        if self.lines.is_none() {
            let _ = execute!(io::stderr(), DisableBracketedPaste, Print("\r\n"));
            #[cfg(unix)]
            if let Some(mode) = &self.mode {
                let _ = rustix::termios::tcsetattr(io::stdin(), rustix::termios::OptionalActions::Now, mode);
            }
        }
    }
}

/// Leaves Ctrl-Z to the main thread. Any other runs on for a moment after the signal, in which rustyline
/// would make the terminal raw again: too early, since the user's shell then resets it.
#[cfg(unix)]
struct Suspend(std::sync::mpsc::Sender<String>);

#[cfg(unix)]
impl rustyline::ConditionalEventHandler for Suspend {
    fn handle(
        &self,
        _: &rustyline::Event,
        _: rustyline::RepeatCount,
        _: bool,
        context: &rustyline::EventContext,
    ) -> Option<Cmd> {
        self.0.send(context.line().into()).ok().map(|()| Cmd::Interrupt)
    }
}
