//! Reaching and starting the daemon on Unix.

use std::io;
use std::path::Path;

use tokio::net::UnixStream;
use tokio::process::{Child, Command};

pub async fn connect(socket: &Path) -> io::Result<UnixStream> {
    UnixStream::connect(socket).await
}

pub fn is_own(stream: &UnixStream) -> bool {
    stream.peer_cred().is_ok_and(|peer| peer.uid() == home::user_id())
}

/// The daemon leaves our session by itself.
pub fn spawn_detached(command: &mut Command) -> io::Result<Child> {
    // A descriptor of our caller's would stay open for the daemon's life, and hang whoever reads it.
    close_fds::set_fds_cloexec_threadsafe(3, &[]);
    command.spawn()
}
