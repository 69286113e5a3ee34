//! A loopback server that speaks both model APIs, and says what a test's script tells it to.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

pub const APIS: [&str; 2] = ["openai", "anthropic"];

pub struct Model {
    url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

#[derive(Clone)]
pub struct Request {
    pub body: Value,
    pub model: String,
    pub key: String,
    /// A role, or `verifier`, `judge`, `fixer`, `confirmer`, `adviser`, `summariser` or `matcher`.
    /// In the shell: `agent`, `member` or `compactor`.
    pub job: String,
    /// Every string in it.
    pub text: String,
    /// Those of its last message.
    pub last: String,
    /// How many replies the conversation has had.
    pub turn: usize,
    /// How many requests this job has made of this model before.
    pub earlier: usize,
    pub at: Instant,
}

#[derive(Clone, Default)]
pub struct Say {
    pub reasoning: String,
    pub text: String,
    /// Each tool, with its arguments as text.
    pub calls: Vec<(String, String)>,
    pub end: End,
}

#[derive(Clone, Default)]
pub enum End {
    #[default]
    Properly,
    AtOutputLimit,
    /// The connection closes.
    Cut,
    /// Only pings follow.
    Never,
    /// An error event follows.
    Overloaded,
    /// In place of a stream: a status, more headers, and a JSON body.
    Refusal(u16, String, Value),
}

impl Say {
    pub fn text(text: impl ToString) -> Self {
        Self { text: text.to_string(), ..Self::default() }
    }

    pub fn call(tool: &str, arguments: impl ToString) -> Self {
        Self { calls: vec![(tool.into(), arguments.to_string())], ..Self::default() }
    }

    pub fn findings(findings: &[Value]) -> Self {
        Self::call("submit_findings", json!({"findings": findings}))
    }

    pub fn refusal(status: u16, headers: &str, message: &str) -> Self {
        Self::default().ending(End::Refusal(status, headers.into(), json!({"error": {"message": message}})))
    }

    pub fn ending(self, end: End) -> Self {
        Self { end, ..self }
    }
}

impl Model {
    pub fn start(script: impl Fn(&Request) -> Say + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let model =
            Self { url: format!("http://{}", listener.local_addr().unwrap()), requests: Arc::default() };
        let (requests, script) = (model.requests.clone(), Arc::new(script));
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (requests, script) = (requests.clone(), script.clone());
                thread::spawn(move || serve(stream, &requests, &*script));
            }
        });
        model
    }

    /// An entry of the user's `models`.
    pub fn entry(&self, api: &str, model: &str) -> Value {
        json!({"api": api, "baseUrl": self.url, "model": model})
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    pub fn requests_of(&self, job: &str) -> Vec<Request> {
        self.requests().into_iter().filter(|request| request.job == job).collect()
    }
}

fn serve(
    mut stream: TcpStream,
    requests: &Mutex<Vec<Request>>,
    script: &dyn Fn(&Request) -> Say,
) -> std::io::Result<()> {
    let mut reader = BufReader::new(stream.try_clone()?);
    let head: Vec<String> =
        (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let header = |name: &str| head.iter().find_map(|line| line.strip_prefix(name));
    let mut body = vec![0; header("content-length: ").map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body)?;
    let whole = |status, headers: &str, body: Value| {
        format!(
            "HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-type: application/json\r\n{headers}\r\n{body}"
        )
    };
    let is_anthropic = match head[0].as_str() {
        "GET /v1/models HTTP/1.1" => {
            return stream.write_all(whole(200, "", json!({"data": [{"id": "listed"}]})).as_bytes());
        }
        "POST /v1/messages HTTP/1.1" => header("anthropic-version: ").is_some(),
        "POST /v1/chat/completions HTTP/1.1" => false,
        other => panic!("{other}"),
    };
    let key = header(if is_anthropic { "x-api-key: " } else { "authorization: Bearer " }).unwrap_or_default();
    let request = note(serde_json::from_slice(&body)?, key, requests);
    let say = script(&request);
    if let End::Refusal(status, headers, body) = say.end {
        return stream.write_all(whole(status, &headers, body).as_bytes());
    }
    stream.write_all(b"HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-type: text/event-stream\r\n\r\n")?;
    let events = if is_anthropic { anthropic(&say) } else { openai(&say) };
    for event in events {
        write!(stream, "data: {}\n\n", event.as_str().map_or(event.to_string(), Into::into))?;
    }
    while matches!(say.end, End::Never) && stream.write_all(b"data: {\"type\": \"ping\"}\n\n").is_ok() {
        thread::sleep(Duration::from_millis(100));
    }
    Ok(())
}

fn note(body: Value, key: &str, requests: &Mutex<Vec<Request>>) -> Request {
    let (text, messages) = (strings(&body), body["messages"].as_array().unwrap());
    let others = [
        ("You compact a conversation", "compactor"),
        ("You are one member of a team", "member"),
        ("You are the coding agent", "agent"),
        ("You verify findings", "verifier"),
        ("You are the judge", "judge"),
        ("You fix one", "fixer"),
        ("You verify a fix", "confirmer"),
        ("You advise", "adviser"),
        ("You sum up", "summariser"),
        ("You compare two", "matcher"),
    ];
    let role = || text.split("You are the ").nth(1).and_then(|rest| rest.split(' ').next());
    let job =
        others.iter().find(|(words, _)| text.contains(words)).map(|(_, job)| *job).or_else(role).unwrap();
    let (model, mut requests) = (body["model"].as_str().unwrap(), requests.lock().unwrap());
    let request = Request {
        earlier: requests.iter().filter(|earlier| earlier.job == job && earlier.model == model).count(),
        turn: messages.iter().filter(|message| message["role"] == "assistant").count(),
        last: strings(messages.last().unwrap()),
        model: model.into(),
        key: key.into(),
        job: job.into(),
        at: Instant::now(),
        text: text.clone(),
        body: body.clone(),
    };
    requests.push(request.clone());
    request
}

fn strings(value: &Value) -> String {
    match value {
        Value::String(text) => format!("{text}\n"),
        Value::Array(items) => items.iter().map(strings).collect(),
        Value::Object(fields) => fields.values().map(strings).collect(),
        _ => String::new(),
    }
}

/// Everything arrives in two pieces.
fn halves(text: &str) -> impl Iterator<Item = &str> {
    <[&str; 2]>::from(text.split_at(text.floor_char_boundary(text.len() / 2)))
        .into_iter()
        .filter(|half| !half.is_empty())
}

fn openai(say: &Say) -> Vec<Value> {
    let mut deltas = vec![json!({"role": "assistant", "content": ""})];
    deltas.extend(halves(&say.reasoning).map(|piece| json!({"reasoning_content": piece})));
    deltas.extend(halves(&say.text).map(|piece| json!({"content": piece})));
    for (index, (name, arguments)) in say.calls.iter().enumerate() {
        deltas.push(
            json!({"tool_calls": [{"index": index, "id": format!("c{index}"), "function": {"name": name}}]}),
        );
        deltas.extend(
            halves(arguments)
                .map(|piece| json!({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})),
        );
    }
    let mut events: Vec<Value> =
        deltas.into_iter().map(|delta| json!({"choices": [{"delta": delta}]})).collect();
    let usage = json!({"choices": [], "usage": {"prompt_tokens": 1000, "completion_tokens": 100}});
    let end = |reason| [json!({"choices": [{"delta": {}, "finish_reason": reason}]}), usage, "[DONE]".into()];
    match say.end {
        End::Properly => events.extend(end(if say.calls.is_empty() { "stop" } else { "tool_calls" })),
        End::AtOutputLimit => events.extend(end("length")),
        End::Overloaded => events.push(json!({"error": {"code": 503, "message": "Busy"}})),
        _ => {}
    }
    events
}

fn anthropic(say: &Say) -> Vec<Value> {
    let mut events = vec![
        json!({"type": "message_start", "message": {"usage": {"input_tokens": 400, "cache_read_input_tokens": 600}}}),
    ];
    let prose =
        [("thinking", &say.reasoning), ("text", &say.text)].into_iter().filter(|(_, text)| !text.is_empty());
    let prose = prose.map(|(kind, text)| (json!({"type": kind, kind: ""}), kind, text));
    let calls = say.calls.iter().enumerate().map(|(index, (name, arguments))| {
        (
            json!({"type": "tool_use", "id": format!("c{index}"), "name": name, "input": {}}),
            "partial_json",
            arguments,
        )
    });
    for (index, (block, field, text)) in prose.chain(calls).enumerate() {
        events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
        events
            .extend(halves(text).map(
                |piece| json!({"type": "content_block_delta", "index": index, "delta": {field: piece}}),
            ));
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    let end = |reason| {
        [
            json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 100}}),
            json!({"type": "message_stop"}),
        ]
    };
    match say.end {
        End::Properly => events.extend(end(if say.calls.is_empty() { "end_turn" } else { "tool_use" })),
        End::AtOutputLimit => events.extend(end("max_tokens")),
        End::Overloaded => {
            events.push(json!({"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}}))
        }
        _ => {}
    }
    events
}
