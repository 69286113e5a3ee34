//! JSON-RPC on the socket, as other programs use it.

use serde_json::{Value, json};

use crate::support::wire::{connect, request, rpc};
use crate::support::{Repo, column, finding};

#[test]
fn the_handshake_and_discovery_list_exactly_what_is_answered() {
    let repo = Repo::empty();
    let greeting = rpc(&repo, "daemon.handshake", json!({"fieldOfANewerClient": true}))["result"].take();
    let document = rpc(&repo, "rpc.discover", json!([]))["result"].take();
    let methods = column(&document["methods"], &["name"]);
    assert_eq!((&greeting["protocolVersion"], &greeting["capabilities"]), (&json!(1), &json!(methods)));

    for method in methods.iter().filter(|name| !["daemon.stop", "events.subscribe"].contains(&name.as_str()))
    {
        let response = rpc(&repo, method, json!({}));
        assert!(
            response["result"].is_object() || response["error"]["data"]["hint"].is_string(),
            "{method}: {response}"
        );
    }
    let text = document.to_string();
    for reference in text.split("\"$ref\":\"#").skip(1).map(|rest| rest.split('"').next().unwrap()) {
        assert!(document.pointer(reference).is_some(), "{reference}");
    }
}

#[test]
fn a_repeated_request_gets_the_first_reply_even_at_once_or_after_a_crash() {
    let repo = Repo::edited(&[]);
    let prepare = || rpc(&repo, "review.prepare", json!({"repository": repo.root, "requestId": "one"}));
    let replies = std::thread::scope(|scope| {
        [(); 4].map(|()| scope.spawn(prepare)).map(|thread| thread.join().unwrap())
    });
    assert!(replies[0]["result"]["reviewId"].is_string() && replies.iter().all(|reply| *reply == replies[0]));

    repo.write("app.py", "edited since");
    repo.kill_daemon();
    assert_eq!(prepare(), replies[0]);
    assert_eq!(repo.json(&["list"])["reviews"].as_array().unwrap().len(), 1);

    let other =
        rpc(&repo, "review.prepare", json!({"repository": repo.root, "requestId": "one", "scope": "staged"}));
    assert_eq!(other["error"]["data"]["code"], "REQUEST_ID_REUSED");
}

#[test]
fn events_are_numbered_chained_and_resumable_over_a_websocket() {
    let repo = Repo::edited(&[json!({"id": "unit", "argv": ["true"], "onReview": true})]);
    let review = repo.prepare(&[]);
    review.pages("test");

    let (mut socket, _) = tungstenite::client("ws://localhost/rpc", connect(&repo)).unwrap();
    socket.send(request("events.subscribe", json!({"after": 1})).into()).unwrap();
    let mut next = || serde_json::from_str::<Value>(socket.read().unwrap().to_text().unwrap()).unwrap();
    assert!(!next()["result"].is_null());
    review.submit("test", &[finding("f", "app.py", 2, "uuid4")]);
    let report = review.finalize();

    let streamed: Value = (0..6).map(|_| next()["params"]["result"].take()).collect();
    assert_eq!(
        column(&streamed, &["number", "record/channel", "record/act/type"]),
        [
            "2 script CONTEXT_SERVED",
            "3 script SUBMITTED",
            "4 script EVIDENCE_REQUESTED",
            "5 daemon EVIDENCE_STARTED",
            "6 daemon EVIDENCE_FINISHED",
            "7 script FINALIZED",
        ]
    );
    assert_eq!(column(&streamed, &["hash"])[..5], column(&streamed, &["record/previous"])[1..]);
    assert_eq!(streamed[5]["hash"], report["chainHash"]);
    assert_eq!(
        rpc(&repo, "events.list", json!({"after": 1, "reviewId": review.id}))["result"]["events"],
        streamed
    );
}
