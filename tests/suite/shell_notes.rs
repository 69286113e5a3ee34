//! The shell's to-dos, memory and questions.

use serde_json::json;

use crate::support::Repo;
use crate::support::steps::{CART, play};

#[test]
fn todos_reach_the_user_and_the_gate_and_the_memory_needs_approval() {
    let repo = Repo::with(&[("cart.py", CART)]);
    let todos = |status: &str| json!({"todos": [{"text": "Add tax", "status": status}]});
    let add = json!({"action": "add", "text": "Prices are in cents.", "principle": true});
    let (_, turn) = play(
        &repo,
        &[],
        &[
            ("todos", todos("in_progress"), "1 of 1 open"),
            ("todos", todos("COMPLETED"), "marked complete with no edit or command"),
            ("todos", json!({"todos": [{"text": " ", "status": "pending"}]}), "1 to 200 characters"),
            ("memory", add.clone(), "NOT_APPROVED"),
            ("memory", json!({"action": "list"}), "The memory is empty."),
            ("ask_user", json!({"question": "Which rate?"}), "No answer came."),
        ],
    );
    let statuses: Vec<_> =
        turn.events("TODOS").iter().map(|event| event["todos"][0]["status"].clone()).collect();
    assert_eq!(statuses, ["IN_PROGRESS", "COMPLETED"]);
    // The user hears of the empty claim once, at delivery.
    assert!(!turn.text("NOTICE").contains("marked complete"));
    assert!(turn.events("DELIVERY")[0]["delivery"]["summary"].to_string().contains("marked complete"));
    let close = json!({"action": "close", "id": "m1", "text": "No longer."});
    play(&repo, &["tool:memory"], &[("memory", add, "Added principle M1.")]);
    play(
        &repo,
        &[],
        &[
            ("memory", close.clone(), "NOT_APPROVED"),
            ("memory", json!({"action": "list"}), "M1 (principle): Prices are in cents."),
        ],
    );
    play(
        &repo,
        &["tool:memory"],
        &[("memory", close.clone(), "Closed principle M1."), ("memory", close, "UNKNOWN_MEMORY")],
    );
}
