//! How the daemon is reached on Windows: by its named pipe, and by its console.

use std::future::pending;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use axum::serve::Listener;
use interprocess::os::windows::named_pipe::PipeListenerOptions;
use interprocess::os::windows::named_pipe::pipe_mode::Bytes;
use interprocess::os::windows::named_pipe::tokio::{DuplexPipeStream, PipeListener};
use interprocess::os::windows::security_descriptor::SecurityDescriptor;
use proto::{Code, Problem, Result};
use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close};
use tokio::sync::watch;
use widestring::U16CString;

const BUFFER_BYTES: u32 = 64 * 1024;
/// The last daemon's pipe keeps its name until that daemon's clients have let go of it.
const PATIENCE: Duration = Duration::from_secs(2);
const PAUSE: Duration = Duration::from_millis(50);

pub struct Socket {
    pub listener: OwnUser,
    pub address: Address,
}

/// The pipe's name, at which nobody more is admitted once this is dropped.
pub struct Address {
    pub path: PathBuf,
    _held: watch::Sender<()>,
}

/// The system checks each client against the pipe's access list.
pub struct OwnUser {
    pipe: Option<PipeListener<Bytes, Bytes>>,
    address: watch::Receiver<()>,
}

impl Socket {
    pub fn bind(path: PathBuf) -> Result<Self> {
        let started = Instant::now();
        let pipe = loop {
            match listen(&path) {
                Ok(pipe) => break Some(pipe),
                Err(error) if error.kind() != ErrorKind::PermissionDenied => {
                    return Err(home::unusable(&path, &error));
                }
                Err(_) if started.elapsed() < PATIENCE => std::thread::sleep(PAUSE),
                Err(_) => {
                    let message = format!("another program holds {}", path.display());
                    let hint = format!("end it, or set {} to another folder", home::HOME_VARIABLE);
                    return Err(Problem::new(Code::ACCESS_DENIED, message, hint));
                }
            }
        };
        let (_held, address) = watch::channel(());
        Ok(Self { listener: OwnUser { pipe, address }, address: Address { path, _held } })
    }
}

/// Asks for the name's first instance, and so is denied rather than join a pipe that another has made.
fn listen(path: &Path) -> io::Result<PipeListener<Bytes, Bytes>> {
    let private = U16CString::from_str_truncate(home::private_descriptor()?);
    PipeListenerOptions::new()
        .path(path)
        .security_descriptor(Some(SecurityDescriptor::deserialize(&private)?))
        .accept_remote(false)
        .input_buffer_size_hint(BUFFER_BYTES)
        .output_buffer_size_hint(BUFFER_BYTES)
        .create_tokio_duplex()
}

impl Address {
    /// Unlike a socket's file, a pipe cannot be removed under its server.
    pub async fn lost(&self) {
        pending().await
    }
}

impl Listener for OwnUser {
    type Io = DuplexPipeStream<Bytes>;
    type Addr = ();

    async fn accept(&mut self) -> (Self::Io, ()) {
        while let Some(pipe) = &self.pipe {
            let accepted = tokio::select! {
                accepted = pipe.accept() => accepted,
                _ = self.address.changed() => break,
            };
            match accepted {
                Ok(stream) => return (stream, ()),
                Err(error) => tracing::warn!(%error, "cannot accept a connection"),
            }
            tokio::time::sleep(PAUSE).await;
        }
        self.pipe = None;
        pending().await
    }

    fn local_addr(&self) -> io::Result<()> {
        Ok(())
    }
}

/// Only the client can do that here, by how it starts the daemon.
pub fn leave_caller(_detach: bool) -> io::Result<()> {
    Ok(())
}

pub fn stop_signals() -> io::Result<impl Future<Output = ()>> {
    let (mut interrupt, mut quit, mut close) = (ctrl_c()?, ctrl_break()?, ctrl_close()?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = quit.recv() => {}
            _ = close.recv() => {}
        }
    })
}
