//! How the daemon is reached on Unix: by its socket, and by signals.

use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::PathBuf;
use std::time::Duration;
use std::{fs, io};

use axum::serve::Listener;
use home::unusable;
use proto::Result;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::net::{UnixListener, UnixStream};
use tokio::signal::unix::{SignalKind, signal};

pub struct Socket {
    pub listener: OwnUser,
    pub address: Address,
}

/// The socket's file, which is removed on drop if it is still ours.
pub struct Address {
    pub path: PathBuf,
    inode: u64,
}

impl Socket {
    pub fn bind(path: PathBuf) -> Result<Self> {
        home::create_private_folder(path.parent().unwrap_or(&path))?;
        let bind = || {
            // Only the holder of the lock gets here, so a file that is in the way belongs to a dead daemon.
            fs::remove_file(&path)
                .or_else(|e| if e.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(e) })?;
            let listener = OwnUser(UnixListener::bind(&path)?);
            fs::set_permissions(&path, fs::Permissions::from_mode(0o600))?;
            Ok(Self { listener, address: Address { inode: fs::metadata(&path)?.ino(), path: path.clone() } })
        };
        bind().map_err(|error| unusable(&path, &error))
    }
}

impl Address {
    fn is_ours(&self) -> bool {
        fs::metadata(&self.path).is_ok_and(|file| file.ino() == self.inode)
    }

    /// A daemon that nobody can reach must give up the lock, or no other could start.
    pub async fn lost(&self) {
        while self.is_ours() {
            tokio::time::sleep(Duration::from_secs(2)).await;
        }
    }
}

impl Drop for Address {
    fn drop(&mut self) {
        if self.is_ours() {
            let _ = fs::remove_file(&self.path);
        }
    }
}

/// The socket's folder already keeps other users out. This holds even if someone loosens it.
pub struct OwnUser(UnixListener);

impl Listener for OwnUser {
    type Io = UnixStream;
    type Addr = ();

    async fn accept(&mut self) -> (UnixStream, ()) {
        loop {
            let (stream, _) = Listener::accept(&mut self.0).await;
            match stream.peer_cred() {
                Ok(peer) if peer.uid() == home::user_id() => return (stream, ()),
                peer => tracing::warn!(?peer, "refused a connection from another user"),
            }
        }
    }

    fn local_addr(&self) -> io::Result<()> {
        Ok(())
    }
}

pub fn leave_caller(detach: bool) -> io::Result<()> {
    rustix::process::umask(rustix::fs::Mode::from_raw_mode(0o022));
    allow_open_files();
    if detach {
        rustix::process::setsid()?;
    }
    Ok(())
}

/// libgit2 keeps each pack that it has read from open, where Git closes some. A shell may allow only 256 files.
fn allow_open_files() {
    // The most that macOS grants. Commands inherit the limit, and some close every number below it.
    const WANTED: u64 = 10_240;
    let limit = getrlimit(Resource::Nofile);
    let current = limit.current.map(|now| now.max(WANTED).min(limit.maximum.unwrap_or(u64::MAX)));
    let _ = setrlimit(Resource::Nofile, Rlimit { current, ..limit });
}

pub fn stop_signals() -> io::Result<impl Future<Output = ()>> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}
