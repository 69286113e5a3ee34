//! Reaching and starting the daemon on Windows.

use std::io::{self, ErrorKind};
use std::os::windows::io::AsRawHandle;
use std::path::Path;
use std::time::Duration;

use tokio::net::windows::named_pipe::{ClientOptions, NamedPipeClient};
use tokio::process::{Child, Command};
use windows_sys::Win32::Foundation::{ERROR_PIPE_BUSY, HANDLE, HANDLE_FLAG_INHERIT, SetHandleInformation};
use windows_sys::Win32::System::Threading::{CREATE_BREAKAWAY_FROM_JOB, CREATE_NO_WINDOW};

const BUSY_TRIES: u32 = 200;
const BUSY_PAUSE: Duration = Duration::from_millis(10);
/// Handles are multiples of four, given out from the bottom. No documented call lists them.
const HANDLES: usize = 16_384;

/// With Tokio's defaults, the pipe's server may learn who we are but cannot act as us.
pub async fn connect(pipe: &Path) -> io::Result<NamedPipeClient> {
    for _ in 0..BUSY_TRIES {
        match ClientOptions::new().open(pipe) {
            // A pipe has no backlog: it is busy from one client's arrival until the daemon listens again.
            Err(error) if error.raw_os_error() == Some(ERROR_PIPE_BUSY as i32) => {}
            opened => return opened,
        }
        tokio::time::sleep(BUSY_PAUSE).await;
    }
    Err(ErrorKind::WouldBlock.into())
}

pub fn is_own(pipe: &NamedPipeClient) -> bool {
    home::is_own(pipe).unwrap_or(false)
}

/// The daemon gets a hidden console, which our Ctrl-C does not reach. With none at all, each `git` that
/// it starts would open a window.
pub fn spawn_detached(command: &mut Command) -> io::Result<Child> {
    withhold_handles();
    match command.creation_flags(CREATE_NO_WINDOW | CREATE_BREAKAWAY_FROM_JOB).spawn() {
        // Our caller's job lets nobody leave, so the daemon will end with it.
        Err(error) if error.kind() == ErrorKind::PermissionDenied => {
            command.creation_flags(CREATE_NO_WINDOW).spawn()
        }
        spawned => spawned,
    }
}

/// A handle of our caller's would stay open for the daemon's life, and hang whoever reads it.
#[allow(unsafe_code)]
fn withhold_handles() {
    let standard = [io::stdin().as_raw_handle(), io::stdout().as_raw_handle(), io::stderr().as_raw_handle()];
    for handle in (1..=HANDLES).map(|number| (4 * number) as HANDLE).chain(standard) {
        // SAFETY: this changes one flag and closes nothing. It fails for a number that is no handle.
        unsafe { SetHandleInformation(handle, HANDLE_FLAG_INHERIT, 0) };
    }
}
