//! Data that format 1 wrote, which every later version must open. If one of these tests fails, migrate the
//! data in the product and leave the samples alone. `tests/suites/stored_samples.py` made them.

use std::fs;
use std::io::{BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use rusqlite::Connection;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::gate::{assert_says, gate};
use crate::support::model::Say;
use crate::support::shell::Shell;
use crate::support::{CLIENT, CONFIG, Repo, assert_schema, column, finding, project};

const REVIEW: &str = "278a9799161c3951";
const CONVERSATION: &str = "c95246aa151e";
const MADE_IN: &str = "/tmp/example/shop";

fn sample(name: &str) -> PathBuf {
    project().join("tests/suite/samples/format-1").join(name)
}

fn unpack_state(repo: &Repo) {
    tar::Archive::new(fs::File::open(sample("state.tar")).unwrap()).unpack(repo.state()).unwrap();
}

/// The stored state as it is, on a machine that never had the repository.
fn restored() -> Repo {
    let repo = Repo::stranger();
    unpack_state(&repo);
    repo
}

#[track_caller]
fn frozen(repo: &Repo, path: &str, side: &str) -> String {
    let outcome = repo.run(&["read", REVIEW, path, "--side", side]);
    assert_eq!(outcome.status, 0, "{outcome}");
    outcome.text().into()
}

/// The reviewed worktree, with an empty state.
fn shop() -> Repo {
    let (stored, repo) = (restored(), Repo::empty());
    for path in ["app.py", "send.py", CONFIG] {
        repo.write(path, frozen(&stored, path, "base"));
    }
    repo.commit();
    repo.write("app.py", frozen(&stored, "app.py", "candidate"));
    repo
}

/// The reviewed worktree with the stored state. Format 1 knows a repository by its path, so that path is
/// replaced before any program opens the state.
fn reopened() -> Repo {
    let repo = shop();
    unpack_state(&repo);
    let ledger = Connection::open(repo.state().join("ledger.sqlite")).unwrap();
    for (table, columns) in [
        ("reviews", &["worktree", "repository"][..]),
        ("tasks", &["worktree", "common_dir", "repository"]),
        ("dismissals", &["repository"]),
        ("waivers", &["repository"]),
        ("memory", &["repository"]),
    ] {
        for column in columns {
            let sql = format!("UPDATE {table} SET {column} = replace({column}, ?, ?)");
            ledger.execute(&sql, [MADE_IN, repo.root.to_str().unwrap()]).unwrap();
        }
    }
    for (old, new) in folders_of(Path::new(MADE_IN)).into_iter().zip(folders_of(&repo.root)) {
        fs::rename(repo.state().join(old), repo.state().join(new)).unwrap();
    }
    repo
}

/// Where format 1 keeps a worktree's frozen objects and its conversations.
fn folders_of(root: &Path) -> [String; 2] {
    let name = |text: &str, bytes: usize| -> String {
        Sha256::digest(text).iter().take(bytes).fold(String::new(), |name, byte| format!("{name}{byte:02x}"))
    };
    [
        format!("objects/{}", name(&json!([root.join(".git"), "sha1"]).to_string(), 12)),
        format!("conversations/{}", name(root.to_str().unwrap(), 8)),
    ]
}

#[track_caller]
fn assert_is_the_report(report: &Value) {
    assert_schema("report", report);
    assert_eq!(
        column(&json!([report]), &["reviewId", "outcome", "requirement", "revision", "coverage/complete"]),
        [format!("{REVIEW} ISSUES_FOUND Pay once 2 true")]
    );
    let place = ["location/path", "location/line", "quote"];
    let fields = [&["role", "status", "title"][..], &place, &["evidence/0", "judgements/0/reason"]].concat();
    assert_eq!(
        column(&report["findings"], &fields),
        [
            "correctness SUPPORTED A retry charges twice app.py 2 uuid4() E1",
            "security DISMISSED Any key is sent send.py 2 post(key) The gateway checks it"
        ]
    );
    assert_eq!(
        column(&report["evidence"], &["commandId", "result", "base/result", "comparison", "stdout"]),
        ["unit FAIL PASS INTRODUCED FAIL: test_one_key\n"]
    );
}

#[test]
fn a_backup_gives_its_report_and_its_frozen_files() {
    let repo = restored();
    assert_is_the_report(&repo.json(&["report", REVIEW]));
    assert_eq!(
        frozen(&repo, "app.py", "base"),
        "def pay(order):\n    key = order.id\n    return send(key)\n"
    );
    assert_says(frozen(&repo, "app.py", "candidate"), &["key = uuid4()"]);
    assert_eq!(frozen(&repo, "send.py", "candidate"), "def send(key):\n    return post(key)\n");
    assert_eq!(repo.json(&["verify", &repo.export(REVIEW, &[])])["valid"], true);
}

#[test]
fn its_memory_waiver_and_dismissal_still_apply() {
    let repo = reopened();
    assert_says(
        repo.run(&["brief"]).text(),
        &["No mocks of our own code", "M2: Waived verify-skipped", "FAIL: test_one_key"],
    );
    assert_says(gate(&repo).1, &["WAIVED", "The test is out of date"]);

    let review = repo.prepare(&[]);
    review.submit("security", &[finding("again", "send.py", 2, "post(key)")]);
    assert_eq!(
        column(&repo.json(&["report", &review.id])["findings"], &["status", "judgements/0/inheritedFrom"]),
        [format!("DISMISSED {REVIEW}")]
    );
}

#[test]
fn a_signed_export_verifies_reruns_and_imports() {
    let (repo, archive) = (shop(), sample("review.tar"));
    let archive = archive.to_str().unwrap();
    repo.allow(&fs::read_to_string(sample("allowed_signers")).unwrap());
    let verified = repo.json(&["verify", archive, "--rerun"]);
    assert_eq!(
        column(&json!([verified]), &["valid", "problems", "signer/principal", "rerun/evidence/0/agreement"]),
        ["true [] reviewer@example.com SAME"]
    );
    assert_is_the_report(&verified["report"]);

    assert_eq!(repo.json(&["import", archive])["effect"], "ADDED");
    assert_is_the_report(&repo.json(&["report", REVIEW]));
    assert_says(frozen(&repo, "app.py", "candidate"), &["key = uuid4()"]);
}

#[test]
fn a_conversation_resumes_with_all_that_was_said() {
    let repo = reopened();
    let listed = || column(&repo.json(&["shell", "--list"])["conversations"], &["id", "title", "turns"]);
    assert_eq!(listed(), [format!("{CONVERSATION} Where does the key come from? 1")]);

    let shell = Shell::saying(&repo, [Say::text("It is new each time.")]);
    let turn = shell.prompt("And now?", &["--resume", CONVERSATION]);
    assert_eq!(turn.status, 0, "{}", turn.json);
    assert_says(
        &shell.model.requests_of("agent")[0].text,
        &["Where does the key come from?", "2\t    key = order.id", "The key is the order's id.", "And now?"],
    );
    assert_eq!(listed(), [format!("{CONVERSATION} Where does the key come from? 2")]);
}

#[test]
fn a_conversation_is_replayed_to_an_editor() {
    let repo = reopened();
    let _shell = Shell::saying(&repo, []);
    let mut command = repo.program(CLIENT);
    let mut agent = command.arg("acp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut told) = (agent.stdin.take().unwrap(), Vec::new());
    let output = serde_json::Deserializer::from_reader(BufReader::new(agent.stdout.take().unwrap()));
    let mut messages = output.into_iter::<Value>().map(Result::unwrap);
    for (method, params) in [
        ("initialize", json!({"protocolVersion": 1})),
        ("session/load", json!({"sessionId": CONVERSATION, "cwd": repo.root, "mcpServers": []})),
    ] {
        writeln!(input, "{}", json!({"jsonrpc": "2.0", "id": method, "method": method, "params": params}))
            .unwrap();
        told.extend(messages.by_ref().take_while(|message| message["id"] != method));
    }
    drop(input);
    assert!(agent.wait().unwrap().success());
    let shown = column(&json!(told), &["params/update/content/text", "params/update/title"]).concat();
    assert_says(shown, &["Where does the key come from?", "Read app.py", "The key is the order's id."]);
}
