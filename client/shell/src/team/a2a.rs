//! An agent elsewhere, through A2A 1.0 over JSON-RPC: its card, and `SendMessage`, `GetTask` and `CancelTask`.

use std::collections::BTreeMap;
use std::time::Duration;

use proto::text::shorten;
use proto::{Code, Problem, Result};
use reqwest::header::{HeaderMap, HeaderValue};
use reqwest::{Client, RequestBuilder, Url};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout};

use crate::http;

const CARD: &str = ".well-known/agent-card.json";
const REPLY_BYTES: usize = 4 * 1024 * 1024;
const CALL_TIME: Duration = Duration::from_secs(300);
const TASK_TIME: Duration = Duration::from_secs(1_800);
const POLL_RETRIES: u64 = 3;

pub struct Remote {
    http: Client,
    card: Url,
    /// From the card: the address of its JSON-RPC interface, and the tenant there.
    interface: Option<(Url, Value)>,
    context: Value,
    /// The one that it works on, or that waits for an answer.
    task: Value,
    /// That task's status when it began to wait.
    asked: Value,
}

impl Remote {
    /// `address` is that of its card, or the folder above `.well-known`.
    pub fn at(address: &str, headers: &BTreeMap<String, String>) -> Result<Self> {
        let invalid =
            |cause: String| Problem::new(Code::CONFIG_INVALID, cause, "correct that member of `shell.team`");
        let address = match address.trim().trim_end_matches('/') {
            card if card.ends_with(".json") => card.into(),
            folder => format!("{folder}/{CARD}"),
        };
        let card =
            Url::parse(&address).map_err(|error| invalid(format!("its `a2a` is no address: {error}")))?;
        let mut all: HeaderMap = http::headers(headers).map_err(invalid)?;
        all.entry("a2a-version").or_insert(HeaderValue::from_static("1.0"));
        let http = agent::talk::http_client(&card).default_headers(all).timeout(CALL_TIME);
        let http = http.build().map_err(Problem::internal)?;
        Ok(Self { http, card, interface: None, context: Value::Null, task: Value::Null, asked: Value::Null })
    }

    /// Waits until it is done, or asks something. All messages to it share one context.
    pub async fn send(&mut self, text: &str) -> Result<String> {
        let id = uuid::Uuid::new_v4().to_string();
        let mut message = json!({"messageId": id, "role": "ROLE_USER", "parts": [{"text": text}]});
        for (name, id) in [("contextId", &self.context), ("taskId", &self.task)]
            .into_iter()
            .filter(|(_, id)| id.is_string())
        {
            message[name] = id.clone();
        }
        self.task.take();
        let configuration = json!({"returnImmediately": true, "historyLength": 0});
        let mut reply =
            self.call("SendMessage", json!({"message": message, "configuration": configuration})).await?;
        if let Some(message) = reply.get("message") {
            self.context = message["contextId"].clone();
            return Ok(words(message));
        }
        let (mut task, began) = (reply.get_mut("task").map(Value::take).unwrap_or_default(), Instant::now());
        (self.context, self.task) = (task["contextId"].clone(), task["id"].clone());
        // A task that was asked to go on may still show the state that it had.
        let asked = self.asked.take();
        let is_stale = |task: &Value| is_interrupted(task) && task["status"] == asked;
        while is_stale(&task)
            || matches!(task["status"]["state"].as_str(), Some("TASK_STATE_SUBMITTED" | "TASK_STATE_WORKING"))
        {
            if began.elapsed() > TASK_TIME {
                self.cancel().await;
                return Err(failed(format!("it took more than {} minutes", TASK_TIME.as_secs() / 60)));
            }
            sleep((began.elapsed() / 10).clamp(Duration::from_millis(200), Duration::from_secs(5))).await;
            task = self.poll().await?;
        }
        let (state, said) =
            (task["status"]["state"].as_str().unwrap_or("no state"), words(&task["status"]["message"]));
        if is_interrupted(&task) {
            self.asked = task["status"].clone();
            return Ok(format!("{said}\n[It waits for your answer, by `message`.]"));
        }
        self.task.take();
        if state != "TASK_STATE_COMPLETED" {
            return Err(failed(format!("its task ended in {}: {}", shorten(state, 60), shorten(&said, 400))));
        }
        let artifacts = task["artifacts"].as_array().into_iter().flatten().map(words);
        Ok(artifacts.chain([said]).collect::<Vec<_>>().join("\n\n").trim().into())
    }

    /// Asking changes nothing, so it is safe to ask again. A task that is given up must not run on unwatched.
    async fn poll(&mut self) -> Result<Value> {
        let params = json!({"id": self.task, "historyLength": 0});
        let mut task = self.call("GetTask", params.clone()).await;
        for seconds in 1..=POLL_RETRIES {
            if task.is_ok() {
                break;
            }
            sleep(Duration::from_secs(seconds)).await;
            task = self.call("GetTask", params.clone()).await;
        }
        if task.is_err() {
            self.cancel().await;
        }
        task
    }

    /// The user is waiting, so this is brief, and its answer does not matter.
    pub async fn cancel(&mut self) {
        if let id @ Value::String(_) = self.task.take() {
            let _ = timeout(Duration::from_secs(2), self.call("CancelTask", json!({"id": id}))).await;
        }
    }

    async fn call(&mut self, method: &str, mut params: Value) -> Result<Value> {
        let (url, tenant) = match self.interface.clone() {
            Some(interface) => interface,
            None => self.interface.insert(self.read_card().await?).clone(),
        };
        if tenant.is_string() {
            params["tenant"] = tenant;
        }
        let reply = fetch(
            self.http.post(url).json(&json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})),
        )
        .await?;
        match reply.get("result") {
            Some(result) => Ok(result.clone()),
            None => Err(failed(format!(
                "it refused {method}: {}",
                shorten(&reply["error"]["message"].to_string(), 400)
            ))),
        }
    }

    async fn read_card(&self) -> Result<(Url, Value)> {
        let card = fetch(self.http.get(self.card.clone())).await?;
        let interface = card["supportedInterfaces"].as_array().into_iter().flatten().find(|interface| {
            let version = interface["protocolVersion"].as_str().unwrap_or_default();
            interface["protocolBinding"] == "JSONRPC" && version.starts_with("1.")
        });
        let interface =
            interface.ok_or_else(|| failed("its card offers no JSON-RPC interface of A2A 1".into()))?;
        let url = interface["url"].as_str().and_then(|url| self.card.join(url).ok());
        // The task and the headers would go to an address that the user did not name.
        let url = url.filter(|url| url.origin() == self.card.origin()).ok_or_else(|| {
            failed(format!(
                "its card points to another server, {}",
                shorten(&interface["url"].to_string(), 200)
            ))
        })?;
        Ok((url, interface["tenant"].clone()))
    }
}

async fn fetch(request: RequestBuilder) -> Result<Value> {
    let unreached = |error| failed(format!("it cannot be reached: {}", agent::talk::innermost(&error)));
    let response = request.send().await.map_err(unreached)?;
    let (status, body) = (response.status(), http::body(response, REPLY_BYTES).await.map_err(failed)?);
    let reply = serde_json::from_slice::<Value>(&body)
        .ok()
        .filter(|reply| status.is_success() || reply["error"].is_object());
    reply.ok_or_else(|| failed(format!("it answered with status {status}, and not in A2A")))
}

/// It has not ended, and a message with its id takes it further.
fn is_interrupted(task: &Value) -> bool {
    matches!(task["status"]["state"].as_str(), Some("TASK_STATE_INPUT_REQUIRED" | "TASK_STATE_AUTH_REQUIRED"))
}

/// Of a message or an artifact. A file is only named.
fn words(holder: &Value) -> String {
    let part = |part: &Value| match (part["text"].as_str(), part.get("data")) {
        (Some(text), _) => text.to_owned(),
        (_, Some(data)) => data.to_string(),
        _ => format!("[A file: {}]", part["url"].as_str().or(part["filename"].as_str()).unwrap_or("unnamed")),
    };
    holder["parts"].as_array().into_iter().flatten().map(part).collect::<Vec<_>>().join("\n")
}

fn failed(cause: String) -> Problem {
    Problem::new(Code::TOOL_FAILED, cause, "check that member of `shell.team`")
}
