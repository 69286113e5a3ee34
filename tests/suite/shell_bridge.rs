//! The editors' bridge, with a stock WebSocket client. `tests/suites/vscode` has it under a real editor.

use std::io::BufReader;
use std::net::{Shutdown, TcpStream};
use std::process::{Child, Stdio};
use std::time::Duration;

use serde_json::{Value, json};
use tungstenite::client::IntoClientRequest;
use tungstenite::{Error, HandshakeError, Message, WebSocket};

use crate::support::commands::{sleepers, unique_mark};
use crate::support::model::{End, Model, Say};
use crate::support::{CLIENT, Repo, column, eventually, finding};

struct Server {
    process: Child,
    printed: Value,
}

struct Socket {
    wire: WebSocket<TcpStream>,
    /// The events that have passed.
    events: Vec<Value>,
}

impl Server {
    fn start(repo: &Repo, flags: &[&str]) -> Self {
        let mut command = repo.program(CLIENT);
        command.args(["ui", "--json", "--attached"]).args(flags).stderr(Stdio::null());
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let output = serde_json::Deserializer::from_reader(BufReader::new(process.stdout.take().unwrap()));
        Self { process, printed: output.into_iter().next().unwrap().unwrap() }
    }

    /// The dashboard's host and token.
    fn dashboard(&self) -> (&str, &str) {
        self.printed["url"].as_str().unwrap().strip_prefix("http://").unwrap().split_once("/#token=").unwrap()
    }

    fn token(&self) -> &str {
        self.printed["bridge"]["token"].as_str().unwrap()
    }

    /// A refusal is its status.
    fn knock(&self, token: &str, headers: &[(&'static str, &str)]) -> Result<Socket, u16> {
        let host = self.dashboard().0;
        let mut request = format!("ws://{host}/bridge").into_client_request().unwrap();
        for (name, value) in [&[("authorization", &*format!("Bearer {token}"))], headers].concat() {
            request.headers_mut().insert(name, value.parse().unwrap());
        }
        let stream = TcpStream::connect(host).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
        match tungstenite::client(request, stream) {
            Ok((wire, _)) => Ok(Socket { wire, events: Vec::new() }),
            Err(HandshakeError::Failure(Error::Http(response))) => Err(response.status().as_u16()),
            Err(error) => panic!("{error}"),
        }
    }

    fn connect(&self) -> Socket {
        self.knock(self.token(), &[]).unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // This closes its standard input.
        let _ = self.process.wait();
    }
}

impl Socket {
    fn send(&mut self, order: Value) -> &mut Self {
        self.wire.send(Message::text(order.to_string())).unwrap();
        self
    }

    fn prompt(&mut self, text: &str) -> &mut Self {
        self.send(json!({"type": "PROMPT", "text": text}))
    }

    /// Passes over whatever needs no reply and ends nothing.
    #[track_caller]
    fn next(&mut self, kind: &str) -> Value {
        loop {
            let notice: Value = serde_json::from_str(self.wire.read().unwrap().to_text().unwrap()).unwrap();
            self.events.extend(notice.get("event").cloned());
            match notice["type"].as_str().unwrap() {
                found if found == kind => return notice,
                "ERROR" | "ENDED" | "APPROVAL" | "QUESTION" => panic!("{notice} came before {kind}"),
                _ => {}
            }
        }
    }

    #[track_caller]
    fn error(&mut self) -> Value {
        self.next("ERROR")["error"]["code"].clone()
    }

    #[track_caller]
    fn consent(&mut self, consent: &str) -> Value {
        let asked = self.next("APPROVAL");
        self.send(json!({"type": "APPROVE", "id": asked["id"], "consent": consent}));
        asked["approval"].clone()
    }

    fn events(&self, kind: &str) -> Vec<&Value> {
        self.events.iter().filter(|event| event["type"] == kind).collect()
    }

    #[track_caller]
    fn findings_become(&mut self, expected: &[&str]) {
        while column(&self.next("FINDINGS")["findings"], &["id", "line", "stale"]) != expected {}
    }

    /// Waits until the server has closed its side too.
    fn close(mut self) {
        self.wire.get_ref().shutdown(Shutdown::Write).unwrap();
        while self.wire.read().is_ok() {}
    }
}

/// Its agent says these in turn, and then `Done.`
fn scripted(replies: Vec<Say>) -> (Repo, Model, Server) {
    let repo = Repo::with(&[("notes.md", "one\n")]);
    let model =
        Model::start(move |request| replies.get(request.earlier).cloned().unwrap_or(Say::text("Done.")));
    repo.configure(json!({"models": {"main": model.entry("openai", "m")}}));
    let server = Server::start(&repo, &["--bridge"]);
    (repo, model, server)
}

fn write(path: &str) -> Say {
    Say::call("write", json!({"path": path, "content": "new\n"}))
}

#[test]
fn the_bridge_opens_only_when_asked_for_and_only_to_its_own_token() {
    let repo = Repo::edited(&[]);
    let (plain, server) = (Server::start(&repo, &[]), Server::start(&repo, &["--bridge"]));
    assert_eq!(plain.printed.get("bridge"), None);
    assert_eq!(plain.knock(plain.dashboard().1, &[]).err(), Some(404));

    let (host, page_token) = server.dashboard();
    assert_eq!(server.printed["bridge"]["url"], format!("ws://{host}/bridge"));
    assert_eq!(server.knock(page_token, &[]).err(), Some(401));
    assert_eq!(server.knock("", &[]).err(), Some(401));
    assert_eq!(server.knock(server.token(), &[("origin", "http://elsewhere.invalid")]).err(), Some(403));
    assert_eq!(server.knock(server.token(), &[("host", "elsewhere.invalid")]).err(), Some(403));
    let hello = server.connect().next("HELLO");
    assert_eq!((&hello["protocol"], &hello["root"]), (&json!(1), &json!(repo.root)));

    assert_eq!(repo.at("..").error(&["ui", "--bridge"]), "NOT_A_REPOSITORY");
}

#[test]
fn a_turn_streams_asks_edits_and_opens_a_file() {
    let (repo, model, server) = scripted(vec![
        Say::call("ask_user", json!({"question": "Which word?", "options": ["two"]})),
        Say::call("read", json!({"path": "notes.md"})),
        Say::call("edit", json!({"path": "notes.md", "old": "one", "new": "three"})),
        Say::call("show_file", json!({"path": "notes.md", "line": 1})),
    ]);
    let mut socket = server.connect();
    assert_eq!(socket.prompt("Change the word").next("OPENED")["model"], "main");
    let asked = socket.next("QUESTION");
    assert_eq!(asked["question"], json!({"text": "Which word?", "options": ["two"]}));
    assert_eq!(
        socket.send(json!({"type": "APPROVE", "id": asked["id"], "consent": "ONCE"})).error(),
        "INVALID_ARGUMENT"
    );
    socket.send(json!({"type": "ANSWER", "id": asked["id"], "text": "Take three"}));
    assert_eq!(socket.next("SETTLED")["id"], asked["id"]);

    let path = repo.root.join("notes.md");
    let changes = json!([{"path": path, "old": "one\n", "new": "three\n"}]);
    assert_eq!(socket.consent("ONCE")["changes"], changes);
    assert_eq!(socket.next("ENDED")["reason"], "DONE");

    assert_eq!(std::fs::read_to_string(&path).unwrap(), "three\n");
    assert!(model.requests()[1].last.contains("Take three"));
    assert_eq!(socket.events("TOOL_ENDED")[2]["changes"], changes);
    assert_eq!(socket.events("OPEN"), [&json!({"type": "OPEN", "path": path, "line": 1})]);
    assert_eq!(column(&json!(socket.events("TEXT")), &["text"]).concat(), "Done.");
}

#[test]
fn a_refusal_writes_nothing_and_a_late_consent_approves_nothing_else() {
    let (repo, _model, server) = scripted(vec![write("a.md"), write("b.md")]);
    let mut socket = server.connect();
    socket.prompt("Write").consent("NO");
    let second = socket.next("APPROVAL")["id"].as_u64().unwrap();
    assert_eq!(
        socket.send(json!({"type": "APPROVE", "id": second - 1, "consent": "ONCE"})).error(),
        "INVALID_ARGUMENT"
    );
    assert_eq!(socket.prompt("And more").error(), "CONVERSATION_BUSY");

    assert_eq!(socket.send(json!({"type": "CANCEL"})).next("SETTLED")["id"], second);
    assert_eq!(socket.next("ENDED")["reason"], "CANCELLED");
    assert_eq!(repo.git(&["status", "--short"]), "");
    assert_eq!(socket.prompt("Never mind").next("ENDED")["text"], "Done.");
}

#[test]
fn a_cancel_right_behind_its_prompt_is_not_lost() {
    let (_repo, _model, server) = scripted(vec![Say::text("Hm").ending(End::Never)]);
    let mut socket = server.connect();
    assert_eq!(socket.prompt("Think").send(json!({"type": "CANCEL"})).next("ENDED")["reason"], "CANCELLED");
}

#[test]
fn a_closed_socket_ends_the_turn_and_its_command_and_another_resumes() {
    let mark = unique_mark();
    let (_repo, model, server) =
        scripted(vec![Say::call("run", json!({"command": format!("sleep 600.{mark}")}))]);
    let (mut first, mut second) = (server.connect(), server.connect());
    let id = first.prompt("Wait for the kettle").next("OPENED")["conversationId"].clone();
    first.consent("ONCE");
    eventually("the command runs", || sleepers(&mark) == 1);
    let resume = json!({"type": "OPEN", "resume": id});
    assert_eq!(second.send(resume.clone()).error(), "CONVERSATION_BUSY");
    first.close();
    eventually("the command ends", || sleepers(&mark) == 0);
    assert_eq!(model.requests().len(), 1);

    let listed = second.send(json!({"type": "LIST"})).next("CONVERSATIONS");
    assert_eq!(column(&listed["conversations"], &["title"]), ["Wait for the kettle"]);
    let history = second.send(resume).next("OPENED")["history"].clone();
    assert_eq!(column(&history, &["type"]), ["PROMPT", "TOOL_STARTED", "TOOL_ENDED", "NOTICE"]);
    assert_eq!(second.prompt("Go on").next("ENDED")["reason"], "DONE");
    assert!(model.requests()[1].text.contains("Wait for the kettle"));
}

#[test]
fn the_server_ends_with_its_input_and_takes_background_commands_along() {
    let mark = unique_mark();
    let command = json!({"command": format!("sleep 600.{mark}"), "background": true});
    let (_repo, _model, mut server) = scripted(vec![Say::call("run", command)]);
    let mut socket = server.connect();
    socket.prompt("Start it").consent("ONCE");
    socket.next("ENDED");
    eventually("the command runs", || sleepers(&mark) == 1);
    assert!(server.process.wait().unwrap().success());
    eventually("the command ends", || sleepers(&mark) == 0);
}

#[test]
fn findings_arrive_move_go_stale_and_leave() {
    let repo = Repo::edited(&[]);
    let server = Server::start(&repo, &["--bridge"]);
    let mut socket = server.connect();
    assert_eq!(socket.next("FINDINGS")["reviewId"], Value::Null);

    let review = repo.prepare(&[]);
    let claim = [finding("key", "app.py", 2, "key = uuid4()")];
    review.submit("correctness", &claim);
    socket.findings_become(&["correctness/key 2 false"]);
    let placed = &server.connect().next("FINDINGS")["findings"][0];
    assert_eq!((&placed["path"], &placed["severity"]), (&json!(repo.root.join("app.py")), &json!("HIGH")));

    repo.write("app.py", "import os\n\ndef pay(order):\n    key = uuid4()\n    return send(key)\n");
    socket.findings_become(&["correctness/key 4 false"]);
    repo.write("app.py", "def pay(order):\n    key = order.key\n    return send(key)\n");
    socket.findings_become(&["correctness/key 2 true"]);
    review.submit("security", &claim);
    socket.findings_become(&["correctness/key 2 true", "security/key 2 true"]);

    repo.kill_daemon();
    repo.json(&["finding", "dismiss", "security/key", "--reason", "The same"]);
    socket.findings_become(&["correctness/key 2 true"]);
    repo.prepare(&[]);
    socket.findings_become(&[]);
}

#[test]
fn a_delivery_that_nobody_reviews_leaves_the_findings() {
    let (repo, _model, server) = scripted(vec![write("new.py")]);
    repo.write("notes.md", "two\n");
    let review = repo.prepare(&[]);
    review.submit("correctness", &[finding("word", "notes.md", 1, "two")]);
    let mut socket = server.connect();
    socket.prompt("Write").consent("ONCE");
    assert_eq!(socket.next("ENDED")["delivery"]["reviewId"], repo.json(&["list"])["reviews"][0]["reviewId"]);
    assert_eq!(repo.json(&["report"])["reviewId"], review.id);
    assert_eq!(column(&server.connect().next("FINDINGS")["findings"], &["id"]), ["correctness/word"]);
}

#[test]
fn bad_messages_are_refused_and_the_limits_hold() {
    let repo = Repo::edited(&[]);
    let server = Server::start(&repo, &["--bridge"]);
    let mut socket = server.connect();
    for message in [
        Message::text("{"),
        Message::text("[]"),
        Message::binary(vec![0]),
        Message::text(r#"{"type": "PROMPT"}"#),
    ] {
        socket.wire.send(message).unwrap();
        assert_eq!(socket.error(), "INVALID_ARGUMENT");
    }
    assert_eq!(socket.prompt("Hello").error(), "UNKNOWN_MODEL");
    assert_eq!(socket.send(json!({"type": "OPEN", "resume": "../x"})).error(), "UNKNOWN_CONVERSATION");

    let _others: Vec<Socket> = (1..16).map(|_| server.connect()).collect();
    assert_eq!(server.knock(server.token(), &[]).err(), Some(503));

    // The server may close before all of it is written.
    let _ =
        socket.wire.send(Message::text(json!({"type": "LIST", "padding": "x".repeat(4 << 20)}).to_string()));
    while let Ok(message) = socket.wire.read() {
        assert!(!message.to_string().contains("CONVERSATIONS"));
    }
    eventually("its place is free", || server.knock(server.token(), &[]).is_ok());
}
