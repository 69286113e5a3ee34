//! Each kind of bad input gets its own code and a hint, and changes nothing.

use std::fs;

use serde_json::json;

use crate::support::wire::{post, request, rpc};
use crate::support::{CONFIG, Repo};

#[test]
fn each_mistake_has_its_code_and_leaves_the_ledger_alone() {
    let repo = Repo::edited(&[json!({"id": "unit", "argv": ["true"]})]);
    let review = repo.prepare(&[]);
    repo.write("../huge.json", " ".repeat(proto::limits::REQUEST_BYTES + 1));
    let (pid, events) = (repo.daemon_pid(), rpc(&repo, "events.list", json!({})));
    let long = "x".repeat(proto::limits::REQUIREMENT_CHARS + 1);
    let submit = |file| ["submit", "--role", "test", "--snapshot-hash", &review.hash, "--file", file];

    for (args, code) in [
        (&["prepare", "--repository", ".."][..], "NOT_A_REPOSITORY"),
        (&["prepare", "--repository", "missing"], "NOT_A_REPOSITORY"),
        (&["prepare", "--commit", "nope"], "UNKNOWN_REVISION"),
        (&["prepare", "--commit", "^HEAD"], "UNKNOWN_REVISION"),
        (&["prepare", "--commit", "HEAD:app.py"], "UNKNOWN_REVISION"),
        (&["prepare", "--base=--output=x"], "UNKNOWN_REVISION"),
        (&["prepare", "--trust", ""], "UNKNOWN_REVISION"),
        (&["prepare", "--scope", "staged", "--base", "main"], "INVALID_ARGUMENT"),
        (&["prepare", "--scope", "everything"], "INVALID_ARGUMENT"),
        (&["prepare", "--provider", "best"], "INVALID_ARGUMENT"),
        (&["prepare", "--path", "*.py"], "PATH_OUTSIDE_SNAPSHOT"),
        (&["prepare", "--requirement", &long], "REQUEST_TOO_LARGE"),
        (&["status", "0123456789abcdef0"], "UNKNOWN_REVIEW"),
        (&["status", ""], "UNKNOWN_REVIEW"),
        (&["status", "%' OR 1=1 --"], "UNKNOWN_REVIEW"),
        (&["context", "--role", "style"], "UNKNOWN_ROLE"),
        (&["context", "--role", "test", "--cursor", "9"], "INVALID_CURSOR"),
        (&["read", "../huge.json"], "PATH_OUTSIDE_SNAPSHOT"),
        (&["read", "/etc/passwd"], "PATH_OUTSIDE_SNAPSHOT"),
        (&["read", ".git/config"], "PATH_OUTSIDE_SNAPSHOT"),
        (&["read", ".agent-review"], "PATH_OUTSIDE_SNAPSHOT"),
        (&["search", "(", "--regex"], "INVALID_ARGUMENT"),
        (&submit("../huge.json"), "REQUEST_TOO_LARGE"),
        (&submit("/dev/zero"), "REQUEST_TOO_LARGE"),
        (&submit("missing.json"), "INPUT_UNREADABLE"),
        (&["evidence", "run", "rm -rf ."], "UNKNOWN_COMMAND"),
        (&["evidence", "run", "unit", "--finding", "none"], "UNKNOWN_FINDING"),
        (&["evidence", "show", "E9"], "UNKNOWN_EVIDENCE"),
        (&["report", "--as-of", "99"], "INVALID_ARGUMENT"),
    ] {
        assert_eq!(repo.error(args), code, "{:?}", &args[..2]);
    }
    assert_eq!((repo.daemon_pid(), rpc(&repo, "events.list", json!({}))), (pid, events));
}

#[test]
fn a_malformed_configuration_is_named_with_its_line_and_the_nearest_key() {
    let repo = Repo::with(&[]);
    repo.write(CONFIG, "version: 1\nevidence:\n  comands: []\n");
    insta::assert_snapshot!(repo.run(&["trust"]), @r"
    [stderr]
    error[CONFIG_INVALID]: .agent-review/config.yaml:3: unknown key `comands`; the nearest valid key is `commands`
    hint: correct line 3; the manual's page on configuration lists every key
    [exit 2]
    ");

    fs::write(repo.state().join("config.yaml"), "# mine\nreviwer: main\n").unwrap();
    let message = format!(
        "{}/config.yaml:2: unknown key `reviwer`; the nearest valid key is `reviewer`",
        repo.state().display()
    );
    assert_eq!(repo.problem(&["review"])["message"], message);
}

#[test]
fn a_file_past_the_size_limit_is_refused_before_it_is_read() {
    let repo = Repo::edited(&[]);
    fs::File::create(repo.root.join("disk.img")).unwrap().set_len(proto::limits::FILE_BYTES + 1).unwrap();
    assert_eq!(repo.error(&["prepare"]), "CHANGE_TOO_LARGE");
    assert_eq!(repo.prepare(&["--path", "app.py"]).files(), ["MODIFIED app.py"]);
}

#[test]
fn the_daemon_survives_whatever_comes_down_the_socket() {
    let repo = Repo::edited(&[]);
    let pid = repo.daemon_pid();
    let code = |body: &str| post(&repo, body)["error"]["data"]["code"].take();
    assert_eq!(
        code(&request("review.prepare", json!({"requirement": "x".repeat(5 << 20)}))),
        "REQUEST_TOO_LARGE"
    );
    for params in [json!({"scope": 1}), json!([1]), json!({}), json!({"repository": "relative"})] {
        assert_eq!(code(&request("review.prepare", params)), "INVALID_ARGUMENT");
    }
    assert_eq!(rpc(&repo, "no.such", json!({}))["error"]["code"], -32601);
    let batch =
        |calls| post(&repo, &format!("[{}]", vec![request("daemon.handshake", json!({})); calls].join(",")));
    assert_eq!(batch(100).as_array().map(Vec::len), Some(100));
    assert_eq!(batch(101)["error"]["code"], -32010);
    for garbage in ["", "{", &"[".repeat(100_000)] {
        assert!(post(&repo, garbage)["error"].is_object());
    }
    assert_eq!(repo.daemon_pid(), pid);
}

#[test]
fn help_needs_no_daemon_and_no_repository() {
    let nowhere = Repo::with_state_at(|folder| folder.join("state"));
    assert!(nowhere.run(&["--help"]).text().contains("Examples:"));
    assert_eq!(nowhere.json(&["daemon", "status"])["running"], false);
    assert!(!nowhere.state().exists());
}

#[test]
fn a_users_configuration_that_is_out_of_reach_does_not_pass_for_none() {
    let repo = Repo::edited(&[]);
    repo.json(&["list"]);
    let file = repo.state().join("config.yaml");
    std::os::unix::fs::symlink("moved/config.yaml", &file).unwrap();
    assert_eq!(repo.error(&["review"]), "CONFIG_INVALID");
    fs::create_dir_all(repo.state().join("moved/config.yaml")).unwrap();
    assert!(repo.problem(&["review"])["message"].as_str().unwrap().ends_with("not a regular file"));
}
