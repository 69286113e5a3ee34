//! Runs a host so that nothing of it outlives the conversation.

use std::io;
use std::process::{Output, Stdio};

use process_wrap::tokio::{ChildWrapper, CommandWrap, KillOnDrop};
use proto::limits::REPLY_BYTES;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;

/// Most hosts are a launcher and a program, so it is their process group or job that has to end.
struct Group(Box<dyn ChildWrapper>);

impl Drop for Group {
    fn drop(&mut self) {
        let _ = self.0.start_kill();
    }
}

pub async fn output(mut command: Command, input: String) -> io::Result<Output> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut command = CommandWrap::from(command);
    command.wrap(KillOnDrop);
    #[cfg(unix)]
    command.wrap(process_wrap::tokio::ProcessGroup::leader());
    #[cfg(windows)]
    command.wrap(process_wrap::tokio::JobObject);
    let mut group = Group(command.spawn()?);
    let (stdin, stdout, stderr) = (group.0.stdin().take(), group.0.stdout().take(), group.0.stderr().take());
    let run = async {
        if let Some(mut stdin) = stdin {
            // One that does not read it says why by itself.
            let _ = stdin.write_all(input.as_bytes()).await;
        }
        // The wrapper would wait for the whole group.
        let status = group.0.inner_mut().wait().await;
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
