//! Running trusted commands on the frozen bytes.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::commands::{planned, shell, sleepers, unique_mark, with};
use crate::support::{
    CLIENT, Outcome, Repo, Review, aws_key, column, contents, eventually, finding, is_alive, signal,
};

/// Fails on the candidate of [`Repo::edited`], and passes on its base.
fn unit() -> Value {
    shell("unit", "! grep uuid4 app.py")
}

/// Sleeps beside a child in a session of its own. Their arguments end in `mark`, to be found by.
fn sleeper(mark: &str) -> Value {
    shell("sleeper", &format!("echo started; trap '' TERM; setsid sleep 600.{mark} & sleep 601.{mark}"))
}

fn start_sleeper(review: &Review, mark: &str) {
    review.run("sleeper", &["--no-wait"]);
    eventually("both sleepers run", || sleepers(mark) == 2);
}

#[test]
fn a_failure_that_the_base_lacks_supports_a_finding_even_after_the_tree_is_repaired() {
    let repo = Repo::edited(&[unit(), shell("red", "exit 4")]);
    let review = repo.prepare(&[]);
    review.submit("test", &[finding("real", "app.py", 2, "uuid4"), finding("old", "app.py", 3, "send")]);
    repo.git(&["checkout", "app.py"]);

    let supporting = review.run("unit", &["--finding", "real"]);
    let fields = ["result", "exitCode", "comparison", "rerun", "base/result", "stdout"];
    assert_eq!(column(&json!([supporting]), &fields), ["FAIL 1 INTRODUCED FAIL PASS     key = uuid4()\n"]);
    assert_eq!(review.run("red", &["--finding", "old"])["comparison"], "FAILS_ON_BOTH");

    let report = review.finalize();
    assert_eq!(column(&report["findings"], &["findingId", "status"]), ["real SUPPORTED", "old UNVERIFIED"]);
}

#[test]
fn either_side_can_run_and_the_exit_status_follows_the_result() {
    let repo = Repo::edited(&[unit(), shell("fix", "grep -q uuid4 app.py")]);
    let review = repo.prepare(&[]);
    assert_eq!(repo.run(&["evidence", "run", "unit"]).status, 1);
    assert_eq!(repo.run(&["evidence", "run", "unit", "--side", "base"]).status, 0);
    assert_eq!(review.run("fix", &["--side", "both"])["comparison"], "RESOLVED");
    let listed = repo.json(&["evidence", "list"]);
    assert_eq!(column(&listed["commands"], &["id"]), ["unit", "fix"]);
    assert_eq!(column(&listed["evidence"], &["evidenceId", "result"]), ["E1 FAIL", "E2 PASS", "E3 PASS"]);
}

#[test]
fn planned_checks_run_at_finalize_and_decide_the_exit_status() {
    for (command, status, outcome, answer) in [
        (unit(), 1, "ISSUES_FOUND", "FAILED"),
        (shell("green", "true"), 0, "INCOMPLETE", "PASSED"),
        (shell("red-main", "false"), 0, "INCOMPLETE", "FAILS_ON_BOTH"),
        (shell("no-tool", "no-such-linter"), 3, "INCOMPLETE", "UNANSWERED"),
    ] {
        let unconcerned = with(planned(shell("web", "false")), "paths", json!(["*.ts"]));
        let repo = Repo::edited(&[planned(command), unconcerned]);
        let ended = repo.run(&["review", "--json"]);
        assert_eq!((ended.status, &ended.reply()["outcome"]), (status, &json!(outcome)), "{answer}");
        assert_eq!(column(&ended.reply()["checks"], &["answer"]), [answer]);
        assert_eq!(repo.json(&["finalize"]), ended.reply(), "finalizing again runs nothing");
        assert_eq!(column(&repo.json(&["review", "--no-checks"])["checks"], &["answer"]), ["NOT_RUN"]);
    }
}

#[test]
fn arguments_reach_the_program_unread_by_any_shell() {
    let review =
        Repo::edited(&[json!({"id": "echo", "argv": ["echo", "$HOME", "*", "; exit 1"]})]).prepare(&[]);
    assert_eq!(review.run("echo", &[])["stdout"], "$HOME * ; exit 1\n");
}

#[test]
fn a_folder_that_a_run_swaps_for_a_link_is_back_for_the_next() {
    let repo = Repo::edited(&[shell("swap", "cat lib/data && mv lib elsewhere && ln -s elsewhere lib")]);
    repo.write("lib/data", "frozen\n");
    let review = repo.prepare(&[]);
    for _ in 0..2 {
        let run = review.run("swap", &["--fresh"]);
        assert_eq!((&run["result"], &run["stdout"]), (&json!("PASS"), &json!("frozen\n")));
    }
}

#[test]
fn the_copy_has_modes_and_links_and_no_run_sees_anothers_writes() {
    let command = json!({"id": "run", "argv": ["./check"], "cwd": "tools", "before": [["touch", "built"]]});
    let repo = Repo::edited(&[command, json!({"id": "unbuilt", "argv": ["true"], "before": [["false"]]})]);
    repo.write_script("tools/check", "ls; head -n 1 link; touch litter");
    std::os::unix::fs::symlink("../app.py", repo.root.join("tools/link")).unwrap();
    let review = repo.prepare(&[]);
    for _ in 0..2 {
        assert_eq!(review.run("run", &["--fresh"])["stdout"], "built\ncheck\nlink\ndef pay(order):\n");
    }
    assert_eq!(review.run("run", &["--side", "base"])["result"], "ERROR");
    assert_eq!(review.run("unbuilt", &[])["result"], "ERROR");
}

#[test]
fn the_environment_is_cleared_and_no_secret_is_stored() {
    let command = json!({"id": "env", "argv": ["env"], "env": {"MODE": "test"}, "passEnv": ["DATABASE"]});
    let repo = Repo::edited(&[command, shell("leak", "cat start end >&2")]);
    let repo = repo.env("DATABASE", "swordfish").env("MODEL_KEY", "never-sent");
    repo.write("start", &aws_key()[..10]);
    repo.write("end", &aws_key()[10..]);
    let review = repo.prepare(&["--trust", "HEAD"]);

    let printed = review.run("env", &[])["stdout"].as_str().unwrap().to_owned();
    assert!(
        printed.contains("MODE=test\n") && !printed.contains("MODEL_KEY") && !printed.contains("GIT_AUTHOR")
    );
    assert!(printed.contains("DATABASE=[REDACTED:passed-variable]\n"));
    assert_eq!(review.run("leak", &[])["stderr"], "[REDACTED:aws-access-key]");

    for (path, (_, bytes)) in contents(repo.state()) {
        let stored = String::from_utf8_lossy(&bytes);
        assert!(
            !["swordfish", "never-sent", &aws_key()].iter().any(|secret| stored.contains(secret)),
            "{path:?}"
        );
    }
}

#[test]
fn a_tool_is_found_through_the_callers_path_or_named_as_missing() {
    let repo = Repo::edited(&[json!({"id": "lint", "argv": ["my-linter"]})]);
    let missing = repo.prepare(&[]).run("lint", &[]);
    let path = std::env::var("PATH").unwrap();
    assert_eq!(
        (&missing["result"], &missing["cause"]),
        (&json!("ERROR"), &json!("`my-linter` was not found; install it, or add its folder to PATH"))
    );
    let (tried, last) = (missing["stderr"].as_str().unwrap(), path.rsplit(':').next().unwrap());
    assert!(tried.starts_with("`my-linter` is in none of ") && tried.trim_end().ends_with(last), "{tried}");

    repo.write_script("../bin/my-linter", "echo linted");
    let equipped = repo.env("PATH", format!("{}:{path}", repo.beside("bin").display()));
    assert_eq!(equipped.prepare(&[]).run("lint", &[])["stdout"], "linted\n");
}

#[test]
fn a_time_out_ends_the_whole_process_tree_and_keeps_the_output() {
    let mark = unique_mark();
    let evidence =
        Repo::edited(&[with(sleeper(&mark), "timeoutSeconds", json!(2))]).prepare(&[]).run("sleeper", &[]);
    assert_eq!(column(&json!([evidence]), &["result", "exitCode", "stdout"]), ["TIMEOUT started\n"]);
    assert_eq!(sleepers(&mark), 0);
}

#[test]
fn a_child_left_behind_neither_delays_the_result_nor_survives_it() {
    let mark = unique_mark();
    let review = Repo::edited(&[shell("fork", &format!("setsid sleep 600.{mark} &"))]).prepare(&[]);
    assert_eq!(review.run("fork", &[])["result"], "PASS");
    assert_eq!(sleepers(&mark), 0);
}

#[test]
fn endless_output_keeps_its_head_and_tail_and_still_times_out() {
    let flood = with(shell("flood", "echo first; yes"), "timeoutSeconds", json!(1));
    let review = Repo::edited(&[flood, shell("long", "seq 200000")]).prepare(&[]);
    let evidence = review.run("flood", &[]);
    assert_eq!((&evidence["result"], &evidence["truncated"]), (&json!("TIMEOUT"), &json!(true)));
    let stdout = review.run("long", &[])["stdout"].as_str().unwrap().to_owned();
    assert!(
        stdout.starts_with("1\n2\n") && stdout.contains("bytes dropped") && stdout.ends_with("\n200000\n")
    );
    assert!(stdout.len() < 2 * proto::limits::OUTPUT_END_BYTES + 100);
}

#[test]
fn the_queue_is_serial_and_either_state_can_be_cancelled() {
    let mark = unique_mark();
    let repo = Repo::edited(&[sleeper(&mark), unit()]);
    let review = repo.prepare(&[]);
    start_sleeper(&review, &mark);
    review.run("unit", &["--no-wait"]);
    assert_eq!(review.run("unit", &["--no-wait"])["queuePosition"], 2);
    assert_eq!(column(&review.status()["queue"], &["state"]), ["RUNNING", "QUEUED", "QUEUED"]);

    for id in ["E2", "E1"] {
        assert_eq!(repo.json(&["evidence", "cancel", id])["result"], "CANCELLED");
    }
    assert_eq!(sleepers(&mark), 0);
    assert_eq!(review.evidence("E3")["result"], "FAIL");
    assert_eq!(repo.json(&["evidence", "cancel", "E3"])["result"], "FAIL");
}

#[test]
fn the_user_may_allow_more_commands_at_once() {
    let mark = unique_mark();
    let repo = Repo::edited(&[sleeper(&mark), unit()]);
    let review = repo.prepare(&[]);
    fs::write(repo.state().join("config.yaml"), "evidence:\n  slots: 2\n").unwrap();
    start_sleeper(&review, &mark);
    assert_eq!(review.run("unit", &[])["result"], "FAIL");
}

#[test]
fn ctrl_c_cancels_the_checks_and_leaves_the_review_open() {
    let mark = unique_mark();
    let repo = Repo::edited(&[with(sleeper(&mark), "onReview", json!(true))]);
    let client =
        repo.program(CLIENT).arg("review").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    eventually("both sleepers run", || sleepers(&mark) == 2);
    signal(client.id(), Signal::INT);
    assert_eq!(Outcome::from(client.wait_with_output().unwrap()).status, 130);
    let status = repo.json(&["status"]);
    assert_eq!(
        (&status["finalized"], &status["evidence"][0]["result"]),
        (&json!(false), &json!("CANCELLED"))
    );
}

#[test]
fn when_the_daemon_dies_or_stops_the_running_command_is_interrupted_and_the_queue_goes_on() {
    let mark = unique_mark();
    let secretive = with(shell("secretive", "true"), "passEnv", json!(["TOKEN"]));
    let repo = Repo::edited(&[sleeper(&mark), unit(), secretive]);
    let stop = |repo: &Repo| {
        let pid = repo.daemon_pid().to_string();
        repo.json(&["daemon", "stop"]);
        eventually("the daemon exits", || !is_alive(&pid));
    };
    for end_daemon in [Repo::kill_daemon, stop] {
        let review = repo.prepare(&["--trust", "HEAD"]);
        start_sleeper(&review, &mark);
        review.run("unit", &["--no-wait"]);
        review.run("secretive", &["--no-wait"]);
        end_daemon(&repo);
        eventually("the sleepers end", || sleepers(&mark) == 0);
        let results = ["E1", "E2", "E3"].map(|id| review.evidence(id)["result"].take());
        assert_eq!(results, ["INTERRUPTED", "FAIL", "INTERRUPTED"]);
        let names_isolation =
            |id| repo.run(&["evidence", "show", &review.id, id]).text().contains("Isolation:");
        assert_eq!(["E2", "E3"].map(names_isolation), [true, false], "only a run that began has one");
    }
}

#[test]
fn output_is_streamed_and_redacted_even_where_a_secret_spans_two_writes() {
    let (mark, key) = (unique_mark(), aws_key());
    let script = format!("printf {}; sleep 0.3; echo {}; sleep 600.{mark}", &key[..10], &key[10..]);
    let repo = Repo::edited(&[shell("slow", &script), unit()]);
    repo.prepare(&[]);
    let follow = |id| {
        repo.program(CLIENT)
            .args(["evidence", "run", id])
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    };
    let mut running = follow("slow");
    let mut lines = BufReader::new(running.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert_eq!(lines.by_ref().take(2).collect::<Vec<_>>(), ["── candidate ──", "[REDACTED:aws-access-key]"]);

    let mut waiting = follow("unit");
    let mut notices = BufReader::new(waiting.stderr.take().unwrap()).lines();
    assert_eq!(notices.next().unwrap().unwrap(), "unit waits behind 1 command…");
    signal(running.id(), Signal::INT);
    assert!(lines.any(|line| line.starts_with("E1 slow  CANCELLED")));
    assert_eq!([running.wait().unwrap().code(), waiting.wait().unwrap().code()], [Some(130), Some(1)]);
}
