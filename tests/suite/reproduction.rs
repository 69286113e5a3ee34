//! A reviewer's test file, laid over both sides.

use serde_json::{Value, json};

use crate::support::commands::{shell, with};
use crate::support::wire::Mcp;
use crate::support::{Outcome, Repo, aws_key, column, finding, without_writing};

const PROOF: &str = "assert 'uuid4' not in open('app.py').read(), 'a new key each time'\n";

fn one_test() -> Value {
    json!({"id": "one-test", "argv": ["python3", "{reproduction}"], "reproduction": "tests/**/*.py"})
}

fn reproduce(repo: &Repo, command: &str, path: &str, content: &str, flags: &[&str]) -> Outcome {
    repo.write("../proof", content);
    repo.run(
        &[
            &["evidence", "run", command, "--reproduction", "../proof", &format!("--as={path}"), "--json"],
            flags,
        ]
        .concat(),
    )
}

#[test]
fn a_reproduction_supports_a_finding_and_is_stored_with_the_evidence() {
    let repo = Repo::edited(&[one_test(), shell("look", "ls")]);
    let review = repo.prepare(&[]);
    review.submit("test", &[finding("real", "app.py", 2, "uuid4"), finding("unloaded", "app.py", 3, "send")]);
    repo.git(&["checkout", "app.py"]);
    without_writing(&repo.root, || {
        assert_eq!(
            reproduce(&repo, "one-test", "tests/key.py", PROOF, &["--finding", "real"]).reply()["comparison"],
            "INTRODUCED"
        );
        let unloadable = "if 'uuid4' in open('app.py').read():\n    from os import no_such_name\n";
        assert_eq!(
            reproduce(&repo, "one-test", "tests/key.py", unloadable, &["--finding", "unloaded"]).reply()["didNotLoad"],
            true
        );
        assert_eq!(
            reproduce(&repo, "one-test", "tests/key.py", "pass", &[]).reply()["comparison"],
            "PASSES_ON_BOTH"
        );
    });
    assert_eq!(review.run("look", &[])["stdout"], "app.py\n");

    let report = review.finalize();
    assert_eq!(
        column(&report["findings"], &["findingId", "status"]),
        ["real SUPPORTED", "unloaded UNVERIFIED"]
    );
    assert_eq!(report["evidence"][0]["reproduction"], json!({"path": "tests/key.py", "content": PROOF}));
    assert!(repo.run(&["report", "--format", "markdown"]).text().contains(PROOF));
}

#[test]
fn it_may_use_code_that_only_the_candidate_has() {
    let repo = Repo::edited(&[with(one_test(), "env", json!({"PYTHONPATH": "."}))]);
    repo.write("refund.py", "AMOUNT = -1\n");
    repo.prepare(&[]);
    let evidence =
        reproduce(&repo, "one-test", "tests/a.py", "import refund\nassert refund.AMOUNT > 0\n", &[]).reply();
    assert_eq!(column(&json!([evidence]), &["comparison", "base/didNotLoad"]), ["INTRODUCED true"]);
}

#[test]
fn it_replaces_nothing_and_goes_only_where_the_trusted_command_allows() {
    let repo = Repo::edited(&[one_test(), shell("plain", "true")]);
    repo.write("tests/deleted.py", "");
    repo.commit();
    repo.remove("tests/deleted.py");
    repo.write("tests/added.py", "new");
    std::os::unix::fs::symlink("..", repo.root.join("tests/up")).unwrap();
    let review = repo.prepare(&[]);
    for path in [
        "tests/added.py",
        "tests/deleted.py",
        "app2.py",
        "tests/../a.py",
        "/tests/a.py",
        "tests/up/a.py",
        "tests/-c.py",
        "tests/$(x).py",
        "",
    ] {
        assert_eq!(
            reproduce(&repo, "one-test", path, PROOF, &[]).problem()["code"],
            "INVALID_REPRODUCTION",
            "{path}"
        );
    }
    for (command, content) in
        [("plain", PROOF), ("one-test", " \n"), ("one-test", &aws_key()), ("one-test", &"#".repeat(300_000))]
    {
        assert_eq!(
            reproduce(&repo, command, "tests/a.py", content, &[]).problem()["code"],
            "INVALID_REPRODUCTION"
        );
    }
    assert_eq!(repo.error(&["evidence", "run", "one-test"]), "INVALID_REPRODUCTION");
    assert_eq!(review.status()["evidence"], json!([]));
}

#[test]
fn it_gets_the_network_only_by_the_users_leave() {
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let call = format!(
        "import socket\nsocket.create_connection(('127.0.0.1', {}))\n",
        server.local_addr().unwrap().port()
    );
    let repo = Repo::edited(&[with(one_test(), "network", json!(true))]);
    repo.prepare(&["--trust", "HEAD"]);
    assert_ne!(reproduce(&repo, "one-test", "tests/a.py", &call, &[]).reply()["result"], "PASS");
    repo.configure(json!({"sandbox": {"reproductionNetwork": true}}));
    assert_eq!(reproduce(&repo, "one-test", "tests/a.py", &call, &[]).reply()["result"], "PASS");
}

#[test]
fn a_reviewer_can_send_one_over_mcp() {
    let repo = Repo::edited(&[one_test()]);
    let review = repo.prepare(&[]);
    assert!(review.context("test").contains("at a new path that matches tests/**/*.py"));
    let arguments =
        json!({"reviewId": review.id, "commandId": "one-test", "reproduction": PROOF, "as": "tests/key.py"});
    assert_eq!(
        Mcp::start(&repo, &["--role", "test"]).call("run_evidence", arguments)["comparison"],
        "INTRODUCED"
    );
}
