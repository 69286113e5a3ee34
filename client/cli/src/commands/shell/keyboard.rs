//! Keys while the agent works. The terminal is raw then, so that they are not echoed into its output,
//! and Ctrl-C reaches no child process.

use std::io;
use std::time::{Duration, Instant};

use crossterm::event::{
    self, DisableBracketedPaste, EnableBracketedPaste, Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers,
};
use crossterm::{execute, terminal};
use tokio::sync::{mpsc, oneshot};

const POLL: Duration = Duration::from_millis(20);

pub enum Key {
    Text(String),
    Backspace,
    EraseWord,
    EraseLine,
    Enter,
    /// Ctrl-C or Escape.
    Stop,
    /// Ctrl-D.
    End,
    /// Every key that was typed before this instant has been passed on.
    Quiet(Instant),
}

pub struct Keyboard {
    keys: mpsc::UnboundedReceiver<Key>,
    /// The reader goes on until this is dropped.
    wanted: Option<oneshot::Sender<()>>,
}

impl Keyboard {
    pub fn listen() -> io::Result<Self> {
        terminal::enable_raw_mode()?;
        let _ = execute!(io::stderr(), EnableBracketedPaste);
        let ((sender, keys), (wanted, mut is_wanted)) = (mpsc::unbounded_channel(), oneshot::channel());
        std::thread::spawn(move || -> io::Result<()> {
            loop {
                let began = Instant::now();
                let goes_on = is_wanted.try_recv() == Err(oneshot::error::TryRecvError::Empty);
                // At the end, the line editor must find nothing left in this reader's buffer.
                let key = match event::poll(if goes_on { POLL } else { Duration::ZERO })? {
                    true => key(event::read()?),
                    false if goes_on => Some(Key::Quiet(began)),
                    false => return Ok(()),
                };
                if key.is_some_and(|key| sender.send(key).is_err()) {
                    return Ok(());
                }
            }
        });
        Ok(Self { keys, wanted: Some(wanted) })
    }

    /// Absent once the terminal has closed.
    pub async fn next(&mut self) -> Option<Key> {
        self.keys.recv().await
    }

    /// The keys that were still on their way.
    pub async fn close(mut self) -> Vec<Key> {
        self.wanted = None;
        let mut last = Vec::new();
        // The reader never returns from a terminal that has closed.
        while let Ok(Some(key)) = tokio::time::timeout(Duration::from_secs(1), self.keys.recv()).await {
            last.push(key);
        }
        last
    }
}

impl Drop for Keyboard {
    fn drop(&mut self) {
        let _ = execute!(io::stderr(), DisableBracketedPaste);
        let _ = terminal::disable_raw_mode();
    }
}

fn key(event: Event) -> Option<Key> {
    let (code, modifiers) = match event {
        Event::Paste(text) => return Some(Key::Text(text.replace("\r\n", "\n").replace('\r', "\n"))),
        Event::Key(KeyEvent { code, modifiers, kind, .. }) if kind != KeyEventKind::Release => {
            (code, modifiers)
        }
        _ => return None,
    };
    Some(match (code, modifiers) {
        (KeyCode::Esc, _) | (KeyCode::Char('c'), KeyModifiers::CONTROL) => Key::Stop,
        (KeyCode::Enter, KeyModifiers::ALT) => Key::Text("\n".into()),
        (KeyCode::Enter, _) | (KeyCode::Char('j'), KeyModifiers::CONTROL) => Key::Enter,
        (KeyCode::Backspace, _) | (KeyCode::Char('h'), KeyModifiers::CONTROL) => Key::Backspace,
        (KeyCode::Char('w'), KeyModifiers::CONTROL) => Key::EraseWord,
        (KeyCode::Char('u'), KeyModifiers::CONTROL) => Key::EraseLine,
        (KeyCode::Char('d'), KeyModifiers::CONTROL) => Key::End,
        (_, KeyModifiers::CONTROL | KeyModifiers::ALT) => return None,
        (KeyCode::Char(typed), _) => Key::Text(typed.into()),
        _ => return None,
    })
}

impl Key {
    /// Applies a key that adds or removes text.
    pub fn edit(&self, line: &mut String) {
        match self {
            Self::Text(text) => line.push_str(text),
            Self::Backspace => _ = line.pop(),
            Self::EraseWord => {
                line.truncate(line.trim_end().trim_end_matches(|c: char| !c.is_whitespace()).len())
            }
            Self::EraseLine => line.clear(),
            Self::Enter | Self::Stop | Self::End | Self::Quiet(_) => {}
        }
    }
}
