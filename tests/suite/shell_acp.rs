//! What `acp` lets an editor draw. `tests/outside acp` has the protocol, with its official SDK.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::{Value, json};

use crate::support::model::Say;
use crate::support::shell::Shell;
use crate::support::{CLIENT, Repo};

/// The parameters of all that the editor is sent during one prompt. It refuses every approval.
fn told(repo: &Repo, replies: impl Into<Vec<Say>>) -> Vec<Value> {
    let _shell = Shell::saying(repo, replies);
    let mut command = repo.program(CLIENT);
    let mut child = command.arg("acp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut told) = (child.stdin.take().unwrap(), Vec::new());
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let mut request = |method: &str, params: Value| {
        writeln!(input, "{}", json!({"jsonrpc": "2.0", "id": method, "method": method, "params": params}))
            .unwrap();
        loop {
            let message: Value = serde_json::from_str(&lines.next().unwrap().unwrap()).unwrap();
            if message["id"] == method {
                assert!(message["error"].is_null(), "{message}");
                break message["result"].clone();
            }
            if message["method"] == "session/request_permission" {
                let result = json!({"outcome": {"outcome": "selected", "optionId": "no"}});
                writeln!(input, "{}", json!({"jsonrpc": "2.0", "id": message["id"], "result": result}))
                    .unwrap();
            }
            told.push(message["params"].clone());
        }
    };
    request("initialize", json!({"protocolVersion": 1}));
    let session = request("session/new", json!({"cwd": repo.root, "mcpServers": []}))["sessionId"].clone();
    request("session/prompt", json!({"sessionId": session, "prompt": [{"type": "text", "text": "Go"}]}));
    drop(input);
    assert!(child.wait().unwrap().success());
    told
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
