//! Runs a host so that nothing of it outlives the conversation.

use std::io;
use std::process::{Output, Stdio};

use proto::limits::REPLY_BYTES;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;

/// Most hosts are a launcher and a program, so it is their process group that has to end.
#[cfg_attr(windows, expect(dead_code))]
struct Group(Option<u32>);

impl Drop for Group {
    fn drop(&mut self) {
        #[cfg(unix)]
        if let Some(id) = self.0.and_then(|id| rustix::process::Pid::from_raw(id.try_into().ok()?)) {
            let _ = rustix::process::kill_process_group(id, rustix::process::Signal::KILL);
        }
    }
}

pub async fn output(mut command: Command, input: String) -> io::Result<Output> {
    #[cfg(unix)]
    command.process_group(0);
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn()?;
    let group = Group(child.id());
    let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
    let run = async {
        if let Some(mut stdin) = stdin {
            // One that does not read it says why by itself.
            let _ = stdin.write_all(input.as_bytes()).await;
        }
        let status = child.wait().await;
        // What it left behind holds the pipes open.
        drop(group);
        status
    };
    let (status, stdout, stderr) = tokio::try_join!(run, all_of(stdout), all_of(stderr))?;
    Ok(Output { status, stdout, stderr })
}

async fn all_of(stream: Option<impl AsyncRead + Unpin>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let Some(stream) = stream {
        stream.take(REPLY_BYTES as u64 + 1).read_to_end(&mut bytes).await?;
    }
    match bytes.len() {
        ..=REPLY_BYTES => Ok(bytes),
        _ => Err(io::Error::other(format!("it printed more than {} MiB", REPLY_BYTES >> 20))),
    }
}
