//! JSON-RPC with a child process, one message a line, as MCP servers and Codex speak it.

use std::io;
use std::process::Stdio;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};

const PATIENCE: Duration = Duration::from_secs(20);

/// The process ends when this is dropped.
pub struct Dialogue {
    input: ChildStdin,
    output: Lines<BufReader<ChildStdout>>,
    asked: u64,
    _process: Child,
}

impl Dialogue {
    pub fn start(command: &mut Command) -> io::Result<Self> {
        let mut process = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .kill_on_drop(true)
            .spawn()?;
        let (input, output) =
            process.stdin.take().zip(process.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        Ok(Self { input, output: BufReader::new(output).lines(), asked: 0, _process: process })
    }

    pub async fn tell(&mut self, method: &str) -> io::Result<()> {
        self.send(json!({"jsonrpc": "2.0", "method": method})).await
    }

    pub async fn ask(&mut self, method: &str, params: Value) -> io::Result<Value> {
        self.asked += 1;
        self.send(json!({"jsonrpc": "2.0", "id": self.asked, "method": method, "params": params})).await?;
        let silent = |_| io::Error::other(format!("it did not answer within {} s", PATIENCE.as_secs()));
        let mut reply = tokio::time::timeout(PATIENCE, self.reply()).await.map_err(silent)??;
        match reply["error"]["message"].as_str() {
            Some(message) => Err(io::Error::other(format!("it refused `{method}`: {message}"))),
            None => Ok(reply["result"].take()),
        }
    }

    async fn send(&mut self, message: Value) -> io::Result<()> {
        self.input.write_all(format!("{message}\n").as_bytes()).await.map_err(|_| exited())
    }

    async fn reply(&mut self) -> io::Result<Value> {
        while let Some(line) = self.output.next_line().await? {
            let message: Value = serde_json::from_str(&line).unwrap_or_default();
            if message["id"] == self.asked && message.get("method").is_none() {
                return Ok(message);
            }
        }
        Err(exited())
    }
}

fn exited() -> io::Error {
    io::Error::other("it exited without answering")
}
