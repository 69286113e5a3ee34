//! The sessions of `acp`, and what it lets an editor draw. `tests/outside acp` drives it with the official SDK.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Stdio};
use std::sync::{Arc, Barrier};

use pulldown_cmark::{Event, Options, Parser, Tag};
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::model::{End, Say};
use crate::support::shell::Shell;
use crate::support::{CLIENT, Repo, signal};

struct Editor {
    process: Child,
    lines: Lines<BufReader<ChildStdout>>,
    /// The parameters of all that it was sent, other than replies.
    told: Vec<Value>,
}

impl Editor {
    fn start(repo: &Repo) -> Self {
        let mut command = repo.program(CLIENT);
        let mut process = command.arg("acp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(process.stdout.take().unwrap()).lines();
        let mut editor = Self { process, lines, told: Vec::new() };
        editor.request("initialize", json!({"protocolVersion": 1}));
        editor
    }

    fn write(&mut self, message: Value) {
        writeln!(self.process.stdin.as_mut().unwrap(), "{message}").unwrap();
    }

    /// The method's name is the request's id.
    fn send(&mut self, method: &str, params: Value) {
        self.write(json!({"jsonrpc": "2.0", "id": method, "method": method, "params": params}));
    }

    /// The next one, to whichever request. It refuses every approval.
    fn reply(&mut self) -> Value {
        loop {
            let message: Value = serde_json::from_str(&self.lines.next().unwrap().unwrap()).unwrap();
            if message["method"].is_null() {
                return message;
            }
            if message["method"] == "session/request_permission" {
                let result = json!({"outcome": {"outcome": "selected", "optionId": "no"}});
                self.write(json!({"jsonrpc": "2.0", "id": message["id"], "result": result}));
            }
            self.told.push(message["params"].clone());
        }
    }

    #[track_caller]
    fn request(&mut self, method: &str, params: Value) -> Value {
        self.send(method, params);
        let mut reply = self.reply();
        assert!(reply["id"] == method && reply["error"].is_null(), "{reply}");
        reply["result"].take()
    }

    fn begin(&mut self, repo: &Repo) -> Value {
        self.request("session/new", json!({"cwd": repo.root, "mcpServers": []}))["sessionId"].take()
    }
}

fn prompt(session: &Value, text: &str) -> Value {
    json!({"sessionId": session, "prompt": [{"type": "text", "text": text}]})
}

/// What the editor is sent during one prompt.
fn told(repo: &Repo, replies: impl Into<Vec<Say>>) -> Vec<Value> {
    let (_shell, mut editor) = (Shell::saying(repo, replies), Editor::start(repo));
    let session = editor.begin(repo);
    editor.request("session/prompt", prompt(&session, "Go"));
    assert!(editor.process.wait().unwrap().success());
    editor.told
}

fn plain() -> Repo {
    Repo::with(&[("app.py", "a = 1\n")])
}

fn updates<'a>(told: &'a [Value], kind: &'a str) -> impl Iterator<Item = &'a Value> {
    told.iter().map(|params| &params["update"]).filter(move |update| update["sessionUpdate"] == kind)
}

fn said(told: &[Value]) -> String {
    updates(told, "agent_message_chunk").map(|chunk| chunk["content"]["text"].as_str().unwrap()).collect()
}

#[track_caller]
fn assert_loads_nothing(markdown: &str) {
    for options in [Options::empty(), Options::all()] {
        for (event, range) in Parser::new_ext(markdown, options).into_offset_iter() {
            let is_live =
                matches!(event, Event::Start(Tag::Image { .. }) | Event::Html(_) | Event::InlineHtml(_));
            let start = markdown.floor_char_boundary(range.start.saturating_sub(200));
            assert!(!is_live, "{:?}", &markdown[start..range.end]);
        }
    }
}

#[test]
fn no_mix_of_markup_in_a_reply_makes_an_image_or_html() {
    let parts: Vec<&str> =
        "\n,\n,\n,\n\n,\r, ,    ,\t,```,\n```\n,\n  ```\n,````,~~~,`,``,\\,!,![a](b),![a],[a]: b \",\",\
        <img src=b>,<div>,> ,- ,|,\n|a|b|\n|-|-|\n,\n---\n,\n+++\n,$$,[a](,),é"
            .split(',')
            .collect();
    let mut seed = 1_u64;
    let mut part = || {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        parts[(seed >> 33) as usize % parts.len()]
    };
    let reply: String = (0..15_000).map(|_| part()).collect();
    let said = said(&told(&plain(), [Say::text(reply)]));
    assert!(said.contains("!\\[a](b)") && said.contains("![a](b)"));
    assert_loads_nothing(&said);
}

#[test]
fn code_and_links_stay_as_they_are_and_an_open_fence_is_closed() {
    let reply = "See **[this](a)**, `b_c` and `Vec<T>`: ![d](e)\n1. Then\n   ```rust\n   vec![f::<T>()]\n   ```\n\
        ```mermaid\ng";
    insta::assert_snapshot!(said(&told(&plain(), [Say::text(reply)])), @r"
    See **[this](a)**, `b_c` and \`Vec\<T\>\`: !\[d](e)
    1. Then
    ```rust
    vec![f::<T>()]
    ```
    ```text
    g
    ```
    ");
}

#[test]
fn titles_and_to_dos_hold_no_image_and_a_deletion_is_named() {
    let (repo, markup) = (plain(), "![a](b) <img src=c>");
    let replies = [
        Say::call("todos", json!({"todos": [{"text": markup, "status": "pending"}]})),
        Say::call("read", json!({"path": markup})),
        Say::call("read", json!({"path": "app.py"})),
        Say::call("patch", json!({"diff": "--- a/app.py\n+++ /dev/null\n@@ -1 +0,0 @@\n-a = 1\n"})),
    ];
    let told = told(&repo, replies);
    let todo = &updates(&told, "plan").next().unwrap()["entries"][0]["content"];
    for label in [todo, &updates(&told, "tool_call").nth(1).unwrap()["title"]] {
        assert!(label.as_str().unwrap().ends_with("! [a](b) < img src=c>"), "{label}");
    }
    let asked = told.iter().find(|params| params["options"].is_array()).unwrap();
    let note = asked["toolCall"]["content"][0]["content"]["text"].as_str().unwrap();
    assert!(note.starts_with("Deletes ") && note.ends_with("app.py"), "{note}");
}

#[test]
fn sessions_are_listed_and_deleted_from_anywhere_and_only_by_their_whole_id() {
    let repo = plain();
    let stored = Shell::saying(&repo, []).prompt("Hello", &[]).json["conversationId"].take();
    let elsewhere = repo.beside("elsewhere");
    std::fs::create_dir(&elsewhere).unwrap();
    let mut editor = Editor::start(&repo.at(&elsewhere));
    for params in [json!({}), json!({"cwd": elsewhere})] {
        assert_eq!(editor.request("session/list", params)["sessions"], json!([]));
    }
    editor.send("session/list", json!({"cwd": repo.root, "cursor": "never given"}));
    assert_eq!(editor.reply()["error"]["code"], -32602);

    let (unused, start) = (editor.begin(&repo), json!(stored.as_str().unwrap()[..4]));
    for (id, left) in [(&unused, 1), (&start, 1), (&json!(".."), 1), (&stored, 0), (&stored, 0)] {
        editor.request("session/delete", json!({"sessionId": id}));
        let listed = editor.request("session/list", json!({"cwd": repo.root}));
        assert_eq!(listed["sessions"].as_array().unwrap().len(), left, "{id}");
    }
}

#[test]
fn the_mode_changes_in_the_middle_of_a_turn() {
    let (repo, meeting) = (plain(), Arc::new(Barrier::new(2)));
    let thinking = meeting.clone();
    let shell = Shell::new(&repo, move |request| {
        if request.earlier > 0 {
            return Say::text("Done.");
        }
        thinking.wait();
        thinking.wait();
        Say::call("write", json!({"path": "new.py", "content": "x"}))
    });
    let mut editor = Editor::start(&repo);
    let session = editor.begin(&repo);
    editor.send("session/prompt", prompt(&session, "Go"));
    meeting.wait();
    editor.request("session/set_mode", json!({"sessionId": session, "modeId": "plan"}));
    meeting.wait();
    assert_eq!(editor.reply()["result"]["stopReason"], "end_turn");
    assert!(shell.told()[1].contains("until the user accepts a plan"), "{:?}", shell.told());
}

#[test]
fn a_request_that_has_to_wait_holds_up_no_open_session() {
    let repo = plain();
    let (_shell, mut editor) = (Shell::saying(&repo, []), Editor::start(&repo));
    let (session, daemon) = (editor.begin(&repo), repo.daemon_pid());
    signal(daemon, Signal::STOP);
    editor.send("session/new", json!({"cwd": repo.root, "mcpServers": []}));
    editor.send("session/set_mode", json!({"sessionId": session, "modeId": "plan"}));
    let first = editor.reply();
    signal(daemon, Signal::CONT);
    assert_eq!(first["id"], "session/set_mode");
    assert!(editor.reply()["result"]["sessionId"].is_string());
}

#[test]
fn a_reply_that_outgrows_the_models_limit_is_a_stop_reason() {
    let repo = plain();
    let _shell = Shell::new(&repo, |_| Say::text("And so").ending(End::AtOutputLimit));
    let mut editor = Editor::start(&repo);
    let session = editor.begin(&repo);
    assert_eq!(editor.request("session/prompt", prompt(&session, "Go"))["stopReason"], "max_tokens");
    assert!(said(&editor.told).contains("The turn did not finish: "));
}
