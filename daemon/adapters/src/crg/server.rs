//! Calls the tools of `code-review-graph serve`. Its command line would start Python for each query, and
//! stops at 100 rows.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::Stdio;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Instant;

use proto::limits::PARSED_BYTES;
use proto::{Problem, Result, VERSION};
use serde_json::{Value, json};

use super::program::{Program, Running};
use super::{failed, timed_out};

const MCP_VERSION: &str = "2025-06-18";

pub struct Server<'a> {
    pub program: &'a Program<'a>,
    process: Running,
    messages: Receiver<Value>,
    requests: u64,
}

impl<'a> Server<'a> {
    pub fn start(program: &'a Program) -> Result<Self> {
        let mut process = program.start(&["serve"], Stdio::piped(), Stdio::piped())?;
        let stdout = process.0.stdout.take().ok_or_else(|| Problem::internal("no pipe from the server"))?;
        let (sender, messages) = mpsc::sync_channel(1);
        // A thread, since a read from a pipe cannot be given a deadline.
        let listen = move || {
            let (mut stdout, mut line) = (BufReader::new(stdout), Vec::new());
            while let Ok(1..) = stdout.by_ref().take(PARSED_BYTES as u64).read_until(b'\n', &mut line) {
                let message = serde_json::from_slice(&std::mem::take(&mut line));
                if message.is_ok_and(|message| sender.send(message).is_err()) {
                    break;
                }
            }
        };
        thread::Builder::new().spawn(listen).map_err(Problem::internal)?;

        let mut server = Self { program, process, messages, requests: 0 };
        let client = json!({"name": "agent-review", "version": VERSION});
        server.request(
            "initialize",
            json!({"protocolVersion": MCP_VERSION, "capabilities": {}, "clientInfo": client}),
        )?;
        server.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}))?;
        Ok(server)
    }

    /// The tool's own reply, which may still hold an error.
    pub fn call(&mut self, tool: &str, arguments: Value) -> Result<Value> {
        let mut result = self.request("tools/call", json!({"name": tool, "arguments": arguments}))?;
        if result["isError"] == true {
            let words = result["content"][0]["text"].as_str().unwrap_or("it gave no reason");
            return Err(failed(format!("`{tool}`: {}", self.program.quote(words))));
        }
        Ok(result.get_mut("structuredContent").map(Value::take).unwrap_or_default())
    }

    fn request(&mut self, method: &str, params: Value) -> Result<Value> {
        self.requests += 1;
        self.send(&json!({"jsonrpc": "2.0", "id": self.requests, "method": method, "params": params}))?;
        loop {
            let patience =
                self.program.deadline.checked_duration_since(Instant::now()).ok_or_else(timed_out)?;
            let mut message = self.messages.recv_timeout(patience).map_err(|error| match error {
                RecvTimeoutError::Timeout => timed_out(),
                RecvTimeoutError::Disconnected => self.ended(),
            })?;
            if message["id"] == self.requests {
                let result = message.get_mut("result").map(Value::take);
                let refusal = message["error"]["message"].as_str().unwrap_or("it gave no reason");
                return result.ok_or_else(|| failed(format!("`{method}`: {}", self.program.quote(refusal))));
            }
        }
    }

    fn send(&mut self, message: &Value) -> Result<()> {
        let sent =
            self.process.0.stdin.as_mut().map(|stdin| stdin.write_all(format!("{message}\n").as_bytes()));
        sent.and_then(Result::ok).ok_or_else(|| self.ended())
    }

    fn ended(&self) -> Problem {
        self.program.failure("`serve` ended without an answer")
    }
}
