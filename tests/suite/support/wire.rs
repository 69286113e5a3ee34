//! The socket and MCP as a stranger's program would speak them, with none of our client's code.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixStream;
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use super::{CLIENT, Repo};

pub fn connect(repo: &Repo) -> UnixStream {
    UnixStream::connect(repo.json(&["daemon", "start"])["socket"].as_str().unwrap()).unwrap()
}

pub fn post(repo: &Repo, body: &str) -> Value {
    let mut stream = connect(repo);
    // The daemon may refuse a body, and hang up, before all of it is sent.
    let _ = write!(stream, "POST /rpc HTTP/1.0\r\nContent-Length: {}\r\n\r\n{body}", body.len());
    let mut response = Vec::new();
    let _ = stream.read_to_end(&mut response);
    serde_json::from_str(str::from_utf8(&response).unwrap().split_once("\r\n\r\n").unwrap().1).unwrap()
}

pub fn request(method: &str, params: Value) -> String {
    json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).to_string()
}

/// The whole response, with its `result` or its `error`.
pub fn rpc(repo: &Repo, method: &str, params: Value) -> Value {
    post(repo, &request(method, params))
}

pub struct Mcp {
    pub process: Child,
    replies: BufReader<ChildStdout>,
}

impl Mcp {
    pub fn start(repo: &Repo, flags: &[&str]) -> Self {
        let mut process = repo
            .program(CLIENT)
            .arg("mcp")
            .args(flags)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut mcp = Self { replies: BufReader::new(process.stdout.take().unwrap()), process };
        let client = json!({"name": "tests", "version": "1"});
        mcp.ask(
            "initialize",
            json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}),
        );
        mcp.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}).to_string());
        mcp
    }

    pub fn send(&mut self, line: &str) {
        writeln!(self.process.stdin.as_mut().unwrap(), "{line}").unwrap();
    }

    pub fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(&request(method, params));
        let mut line = String::new();
        self.replies.read_line(&mut line).unwrap();
        serde_json::from_str::<Value>(&line).unwrap()["result"].take()
    }

    /// The structured reply, after checking what every reply must satisfy.
    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let mut result = self.ask("tools/call", json!({"name": tool, "arguments": arguments}));
        let text = result["content"][0]["text"].as_str().unwrap();
        assert!(text.len() < 10_000, "{tool} replied with {} bytes", text.len());
        assert_eq!(serde_json::from_str::<Value>(text).unwrap(), result["structuredContent"]);
        assert_eq!(result["isError"] == true, result["structuredContent"]["error"]["hint"].is_string());
        result["structuredContent"].take()
    }
}

impl Drop for Mcp {
    fn drop(&mut self) {
        drop(self.process.stdin.take());
        let _ = self.process.wait();
    }
}
