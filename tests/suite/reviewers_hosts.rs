//! A coding host in a reviewer's seat, when it fails or is stopped. `tests/outside hosts` runs the real ones.

use std::process::Stdio;

use rustix::process::Signal;
use serde_json::json;

use crate::support::commands::{sleepers, unique_mark};
use crate::support::seats::review;
use crate::support::{Outcome, Repo, eventually, signal};

#[test]
fn a_host_that_is_missing_fails_or_never_reads_gives_no_review() {
    let repo = Repo::edited(&[]).installed();
    let cause = || {
        repo.json(&["daemon", "stop"]);
        let (status, report) = review(&repo, &["--with", "claude"]);
        assert_eq!((status, &report["outcome"]), (3, &json!("INCOMPLETE")));
        report["blindSpots"][0]["message"].to_string()
    };
    assert!(cause().contains("`claude` is not on PATH"));
    repo.write_script(repo.beside("tools/claude"), "echo 'Please log in' >&2; exit 1");
    assert!(cause().contains("it failed: Please log in"));
    let answer = json!({"type": "result", "result": r#"{"findings": []}"#});
    repo.write_script(repo.beside("tools/claude"), &format!("cat <<'END'\n{answer}\nEND"));
    assert!(cause().contains("without reading its task"));
}

#[test]
fn a_hosts_failure_is_given_in_its_own_words() {
    let repo = Repo::edited(&[]).installed().env("KILO_CONFIG_CONTENT", r#"{"provider": "Bad key"}"#);
    let gemini = json!({"session_id": "a", "error": {"message": "Bad key"}});
    let claude = json!({"type": "result", "is_error": true, "errors": ["Bad key"]});
    for (host, script) in [
        ("gemini", format!("cat >&2 <<'END'\nat run {{\n  status: 400\n}}\n{gemini:#}\nEND")),
        ("claude", format!("echo '{claude}'")),
        // The user's own settings have to reach it.
        ("kilo", "case $KILO_CONFIG_CONTENT in *'Bad key'*kernel*) echo Bad key >&2; esac".into()),
    ] {
        repo.write_script(repo.beside(&format!("tools/{host}")), &format!("{script}\nexit 1"));
        let (_, report) = review(&repo, &["--fresh", "--with", host]);
        assert!(report["blindSpots"][0]["message"].to_string().contains("it failed: Bad key"), "{report}");
    }
}

#[test]
fn nothing_of_a_host_outlives_ctrl_c() {
    let (repo, mark) = (Repo::edited(&[]), unique_mark());
    repo.write_script(repo.beside("bin/claude"), &format!("sleep 601.{mark} & wait"));
    let repo = repo.env("PATH", format!("{}:/usr/bin:/bin", repo.beside("bin").display()));
    let mut client = repo.program(crate::support::CLIENT);
    let client = client.args(["review", "--with", "claude"]).stderr(Stdio::piped()).spawn().unwrap();
    eventually("four hosts run", || sleepers(&mark) == 4);
    signal(client.id(), Signal::INT);
    assert_eq!(Outcome::from(client.wait_with_output().unwrap()).status, 130);
    eventually("they end", || sleepers(&mark) == 0);
}
