//! The client in a real pseudo-terminal, whose screen an emulator keeps.

use std::io::{Read, Write};
use std::os::fd::AsFd;
use std::process::{Child, ExitStatus};
use std::time::{Duration, Instant};

use pty_process::Size;
use pty_process::blocking::{Command, Pty};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::termios::{LocalModes, tcgetattr};

use super::{CLIENT, Repo, eventually};

/// So tall that nothing scrolls away.
const ROWS: u16 = 400;

pub struct Terminal {
    /// Absent once it has been closed.
    pty: Option<Pty>,
    child: Child,
    emulator: vt100::Parser,
    /// Every byte that the program wrote.
    pub written: Vec<u8>,
}

impl Terminal {
    pub fn open(repo: &Repo, args: &[&str]) -> Self {
        Self::sized(repo, args, ROWS, 100)
    }

    pub fn sized(repo: &Repo, args: &[&str], rows: u16, columns: u16) -> Self {
        Self::running(repo, CLIENT, args, rows, columns)
    }

    pub fn running(repo: &Repo, program: &str, args: &[&str], rows: u16, columns: u16) -> Self {
        let (pty, pts) = pty_process::blocking::open().unwrap();
        pty.resize(Size::new(rows, columns)).unwrap();
        let model = repo.program(program);
        let variables = model.get_envs().filter_map(|(name, value)| Some((name, value?)));
        let command = Command::new(program).args(args).current_dir(&repo.root).env_clear();
        let child = command.env("TERM", "xterm-256color").envs(variables).spawn(pts).unwrap();
        Self {
            pty: Some(pty),
            child,
            emulator: vt100::Parser::new(rows.try_into().unwrap(), columns.try_into().unwrap(), 0),
            written: Vec::new(),
        }
    }

    pub fn press(&mut self, keys: &str) -> &mut Self {
        self.pty.as_mut().unwrap().write_all(keys.as_bytes()).unwrap();
        self
    }

    /// Types a line at the next empty prompt.
    #[track_caller]
    pub fn enter(&mut self, line: &str) -> &mut Self {
        self.at_prompt().press(&format!("{line}\r"));
        self.shows(&format!("> {line}\n"))
    }

    /// Answers the next approval.
    #[track_caller]
    pub fn approve(&mut self, answer: &str) -> &mut Self {
        let answers = |text: &str| text.matches("\n  └ ").count();
        let before = answers(&self.at_approval().text());
        self.press(&format!("{answer}\r")).until("the answer", |text| answers(text) > before)
    }

    #[track_caller]
    pub fn at_approval(&mut self) -> &mut Self {
        self.until("an approval", |text| text.lines().last().is_some_and(|line| line.starts_with("Allow? [")))
    }

    #[track_caller]
    pub fn at_prompt(&mut self) -> &mut Self {
        self.until("the prompt", |text| text.ends_with("\n>\n") || text.ends_with("\nplan>\n"))
    }

    #[track_caller]
    pub fn shows(&mut self, words: &str) -> &mut Self {
        self.until(words, |text| text.contains(words))
    }

    #[track_caller]
    pub fn until(&mut self, what: &str, holds: impl Fn(&str) -> bool) -> &mut Self {
        let began = Instant::now();
        while !holds(&self.text()) {
            let is_open = self.read();
            assert!(is_open && began.elapsed() < Duration::from_secs(60), "no `{what}` in:\n{}", self.text());
        }
        self
    }

    /// The screen's rows, down to the last that holds something.
    pub fn text(&self) -> String {
        let rows =
            self.screen().rows(0, self.screen().size().1.get()).map(|row| format!("{}\n", row.trim_end()));
        format!("{}\n", rows.collect::<String>().trim_end())
    }

    pub fn screen(&self) -> &vt100::Screen {
        self.emulator.screen()
    }

    /// Where these words first begin.
    #[track_caller]
    pub fn cell(&self, words: &str) -> &vt100::Cell {
        let place = |(line, row): (&str, u16)| Some((row, line[..line.find(words)?].chars().count() as u16));
        let (row, column) = self.text().lines().zip(0..).find_map(place).unwrap();
        self.screen().cell(row, column).unwrap()
    }

    pub fn signal(&mut self, signal: rustix::process::Signal) -> &mut Self {
        super::signal(self.child.id(), signal);
        self
    }

    /// As when its window is closed.
    pub fn hang_up(&mut self) -> &mut Self {
        self.pty = None;
        self
    }

    #[track_caller]
    pub fn ended(&mut self) -> ExitStatus {
        eventually("the shell ends", || {
            self.read();
            self.child.try_wait().unwrap().is_some()
        });
        eventually("all its output is read", || !self.read());
        self.child.wait().unwrap()
    }

    /// Whether the next program would find the terminal as this one did.
    pub fn is_restored(&self) -> bool {
        let modes = tcgetattr(self.pty.as_ref().unwrap().as_fd()).unwrap().local_modes;
        modes.contains(LocalModes::ECHO | LocalModes::ICANON | LocalModes::ISIG)
            && !self.screen().bracketed_paste()
    }

    /// False once the program has let go of the terminal.
    fn read(&mut self) -> bool {
        let Some(pty) = &mut self.pty else { return false };
        let wait = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };
        if poll(&mut [PollFd::new(pty, PollFlags::IN)], Some(&wait)).unwrap_or(0) == 0 {
            return true;
        }
        let mut bytes = [0; 16 * 1024];
        let length = pty.read(&mut bytes).unwrap_or(0);
        self.emulator.process(&bytes[..length]);
        self.written.extend(&bytes[..length]);
        length > 0
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
