//! The ways in which the system tells us to stop.

use std::io;

#[cfg(unix)]
use tokio::signal::unix::{Signal, SignalKind, signal};
#[cfg(windows)]
use tokio::signal::windows::{CtrlBreak, CtrlC, CtrlClose, ctrl_break, ctrl_c, ctrl_close};

#[derive(Clone, Copy, PartialEq)]
pub enum Stop {
    Turn,
    Shell,
}

/// It listens for as long as it lives, so that no signal is lost between two waits.
#[cfg(unix)]
pub struct Stops(Signal, Signal, Signal);
#[cfg(windows)]
pub struct Stops(CtrlC, CtrlBreak, CtrlClose);

impl Stops {
    pub fn listen() -> io::Result<Self> {
        #[cfg(unix)]
        return Ok(Self(
            signal(SignalKind::interrupt())?,
            signal(SignalKind::terminate())?,
            signal(SignalKind::hangup())?,
        ));
        #[cfg(windows)]
        return Ok(Self(ctrl_c()?, ctrl_break()?, ctrl_close()?));
    }

    pub async fn next(&mut self) -> Stop {
        tokio::select! {
            _ = self.0.recv() => Stop::Turn,
            _ = self.1.recv() => Stop::Shell,
            _ = self.2.recv() => Stop::Shell,
        }
    }
}
