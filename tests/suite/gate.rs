//! The gate's layer of verification, and that it always ends.

use serde_json::{Value, json};

use crate::support::agent::{Agent, Stop};
use crate::support::commands::{config, planned, shell, sleepers, unique_mark, with};
use crate::support::{CONFIG, Repo, column, eventually, without_writing};

pub const GOOD: &str = "def total(): return 2\n";
pub const BAD: &str = "def total(): return 3\n";

/// Fails for any Python file that returns 3.
pub fn unit() -> Value {
    planned(shell(
        "unit",
        "if grep -rl --include='*.py' 'return 3' .; then echo 'FAIL: test_total'; exit 1; fi",
    ))
}

pub fn checked(commands: &[Value]) -> Repo {
    Repo::with(&[("app.py", "def total(): return 1\n"), (CONFIG, &config(commands))])
}

pub fn configured(gate: Value) -> Repo {
    Repo::with(&[
        ("app.py", ""),
        (CONFIG, &json!({"evidence": {"commands": [unit()]}, "gate": gate}).to_string()),
    ])
}

/// The exit status, and each verdict.
pub fn gate(repo: &Repo) -> (i32, String) {
    let outcome = repo.run(&["gate", "--json"]);
    assert_eq!(outcome.reply()["decision"], if outcome.status == 1 { "BLOCK" } else { "ALLOW" });
    (outcome.status, column(&outcome.reply()["verdicts"], &["result", "message"]).join("\n"))
}

#[track_caller]
pub fn assert_says(text: impl AsRef<str>, words: &[&str]) {
    let text = text.as_ref();
    words.iter().for_each(|words| assert!(text.contains(words), "no `{words}` in:\n{text}"));
}

fn last_review(repo: &Repo) -> String {
    column(&repo.json(&["list"])["reviews"], &["reviewId"]).remove(0)
}

/// Sleeps while `slow.py` is there. Ending its sleep lets it go on to the test.
fn slow(mark: &str) -> Value {
    let test = unit()["argv"][2].as_str().unwrap().to_owned();
    planned(shell("unit", &format!("if [ -e slow.py ]; then sleep 600.{mark}; fi; {test}")))
}

fn wake(mark: &str) {
    let listing = std::process::Command::new("ps").args(["-A", "-o", "pid=,args="]).output().unwrap().stdout;
    for line in String::from_utf8(listing).unwrap().lines() {
        if let Some(pid) =
            line.trim().strip_suffix(&format!(" sleep 600.{mark}")).and_then(|pid| pid.parse::<i32>().ok())
        {
            crate::support::signal(pid, rustix::process::Signal::KILL);
        }
    }
}

#[test]
fn a_broken_test_blocks_until_it_is_repaired() {
    let repo = checked(&[unit()]);
    let agent = Agent::asked(&repo, "Return two");
    agent.write("app.py", BAD);
    let reason = without_writing(&repo.root, || agent.stop().blocked());
    insta::assert_snapshot!(reason.replace(&last_review(&repo), "ID"), @r"
    [Agent Review] Not done yet (round 1 of 2).
    FAILED verification: Check unit has a failure that the change brought in.
      │ ./app.py
      │ FAIL: test_total
    SKIPPED review: The change calls for no review.
    Repair what FAILED, then finish again. Review ID has the whole output. If you cannot, say so plainly: only the user may waive it, with `agent-review waive`.
    ");
    agent.write("app.py", GOOD);
    insta::assert_snapshot!(agent.stop().released(), @r"
    [Agent Review] Delivered 1 file.
    PASSED verification: Check unit passed.
    SKIPPED review: The change calls for no review.
    ");
    assert_eq!(Agent::new(&repo, "two").start("startup"), "");
}

#[test]
fn the_plain_gate_counts_no_rounds_and_forgets_a_pass_at_the_next_edit() {
    let repo = checked(&[unit()]);
    assert_eq!(gate(&repo), (0, "SKIPPED The working tree does not differ from HEAD.".into()));
    repo.write("app.py", GOOD);
    assert_eq!(gate(&repo).0, 0);
    repo.write("app.py", BAD);
    assert_eq!([(); 3].map(|()| gate(&repo).0), [1; 3]);
    let printed = repo.run(&["gate"]).to_string();
    insta::assert_snapshot!(printed.replace(&last_review(&repo), "0123456789abcdef"), @r"
    FAILED   Check unit has a failure that the change brought in.
             │ ./app.py
             │ FAIL: test_total
    SKIPPED  The change calls for no review.

    BLOCK  The change to 1 file is not ready. `agent-review report 0123456789abcdef`
           shows more. To let it through: `agent-review waive verify-skipped
           --reason TEXT`.
    [exit 1]
    ");
    assert_says(repo.json(&["gate"])["reasons"][0].as_str().unwrap(), &["unit", "FAIL: test_total"]);
}

#[test]
fn after_two_rounds_it_is_released_and_remembered_even_across_a_restart() {
    let repo = checked(&[unit()]);
    let agent = Agent::asked(&repo, "Return two");
    agent.write("app.py", BAD);
    let reason = agent.stop().blocked();
    repo.kill_daemon();
    agent.prompt(&reason);
    assert_says(agent.stop().blocked(), &["round 2 of 2"]);
    assert_says(agent.stop().released(), &["with failures", "Released unfixed after 2 rounds"]);
    assert_eq!(agent.stop().released(), "");

    repo.git(&["worktree", "add", "--quiet", "../other"]);
    assert_says(
        Agent::new(&repo.at("../other"), "two").start("startup"),
        &["M1", "app.py", "unit", "FAIL: test_total"],
    );
    assert_eq!(repo.json(&["brief"])["openQuestions"], 1);
}

#[test]
fn two_hooks_for_one_stop_count_one_round() {
    let repo = checked(&[planned(shell("unit", "sleep 1; ! grep -q 'return 3' app.py"))]);
    let agent = Agent::asked(&repo, "Return two");
    agent.write("app.py", BAD);
    for hook in [(); 2].map(|()| agent.fire("Stop", json!({}))) {
        assert_says(Stop::of(hook).blocked(), &["round 1 of 2"]);
    }
}

#[test]
fn what_did_not_run_is_said_and_lets_the_work_through() {
    let missing = json!({"id": "lint", "argv": ["no-such-linter"], "onReview": true});
    for (repo, file, status, words) in [
        (checked(&[]), "app.py", 0, "No tests ran: there is no trusted command"),
        (checked(&[with(unit(), "onGate", json!(false))]), "app.py", 0, "no trusted command is planned"),
        (configured(json!({"skipChecks": ["unit"]})), "app.py", 0, "no trusted command is planned"),
        (
            checked(&[unit()]),
            "docs/auth.md",
            0,
            "only documentation changed.\nSKIPPED The change calls for no review",
        ),
        (checked(&[missing]), "app.py", 3, "no-such-linter"),
        (configured(json!({"mood": 1})), "app.py", 3, "the trusted configuration is invalid"),
    ] {
        repo.write(file, BAD);
        let (exit, said) = gate(&repo);
        assert_says(&said, &[words]);
        assert_eq!(exit, status, "{said}");
    }
}

#[test]
fn a_hang_a_built_in_error_and_a_check_of_the_gate_alone_block() {
    let hanging = planned(shell("unit", "grep -q 'return 1' app.py || sleep 60"));
    let hanging = with(hanging, "timeoutSeconds", json!(3));
    let own = with(with(unit(), "onReview", json!(false)), "onGate", json!(true));
    let leak = format!("KEY = '{}'\n", crate::support::aws_key());
    for (command, text, words) in
        [(hanging, GOOD, "time limit"), (unit(), &leak, "built-in checks"), (own, BAD, "unit has")]
    {
        let repo = checked(&[command]);
        repo.write("app.py", text);
        let (status, said) = gate(&repo);
        assert_eq!(status, 1, "{said}");
        assert_says(said, &[words]);
    }
}

#[test]
fn the_users_mode_wins_over_the_repositorys() {
    let repo = configured(json!({"mode": "warn"}));
    repo.write("app.py", BAD);
    let (status, said) = gate(&repo);
    assert_says(said, &["FAILED Check unit", "`gate.mode` is `warn`"]);
    assert_eq!((status, &repo.json(&["brief"])["openQuestions"]), (0, &json!(0)));

    repo.write(repo.state().join("config.yaml"), "\u{FEFF}gate:\r\n  mode: off\r\n");
    assert_eq!(gate(&repo), (0, "SKIPPED Nothing was checked, since `gate.mode` is `off`.".into()));
    repo.configure(json!({"gate": {"mode": "block"}}));
    assert_eq!(gate(&repo).0, 1);
}

#[test]
fn a_waiver_holds_for_its_content_alone_and_is_quoted_in_the_brief() {
    let repo = checked(&[unit()]);
    let agent = Agent::asked(&repo, "Return two");
    agent.write("app.py", BAD);
    agent.stop().blocked();
    assert_eq!(repo.error(&["waive", "verify-skipped", "--reason", " "]), "INVALID_ARGUMENT");
    repo.json(&["waive", "review-accepted", "--reason", "Another layer"]);
    assert_eq!(gate(&repo).0, 1);

    let waiver = repo.json(&["waive", "verify-skipped", "--reason", "The fixture is wrong"]);
    assert_eq!(
        (&waiver["contentId"], &waiver["failedChecks"]),
        (&repo.prepare(&[]).prepared["contentId"], &json!(["unit"]))
    );
    assert_eq!(gate(&repo).0, 0);
    assert_says(repo.run(&["brief"]).text(), &["\"The fixture is wrong\"", "FAIL: test_total"]);
    repo.write("app.py", format!("{BAD}\n"));
    assert_eq!(gate(&repo).0, 1);

    agent.write("app.py", BAD);
    agent.run(|| repo.commit());
    assert_says(
        agent.stop().released(),
        &["WAIVED verification: verify-skipped, given by script: The fixture is wrong"],
    );
}

#[test]
fn a_generated_file_has_to_be_newer_than_its_source() {
    let repo = configured(
        json!({"generated": [{"files": ["gen/"], "sources": ["*.proto"], "rebuild": "make gen"}]}),
    );
    let save = |path: &str, text: &str, second: u64| {
        repo.write(path, text);
        let file = std::fs::File::open(repo.root.join(path)).unwrap();
        file.set_modified(std::time::UNIX_EPOCH + std::time::Duration::from_secs(second)).unwrap();
        gate(&repo)
    };
    save("gen/api.txt", "one", 1);
    repo.commit();
    assert_says(
        save("api.proto", "two", 2).1,
        &["FAILED gen/ was not rebuilt after api.proto changed", "`make gen`"],
    );
    assert_eq!(
        [save("gen/api.txt", "two", 3).0, save("api.proto", "three", 4).0, save("gen/api.txt", "two", 5).0],
        [0, 1, 0]
    );
}

#[test]
fn a_slow_check_is_let_go_and_its_failure_is_given_next_turn() {
    let mark = unique_mark();
    let repo = checked(&[slow(&mark)]);
    repo.configure(json!({"gate": {"waitSeconds": 0}}));
    let agent = Agent::asked(&repo, "Return two");
    agent.write("slow.py", BAD);
    assert_says(agent.stop().released(), &["Check unit is not verified: still running"]);
    assert_eq!(agent.prompt("Is it done?"), "");
    assert_says(agent.stop().released(), &["not verified: still running"]);

    eventually("the check ends", || {
        wake(&mark);
        repo.json(&["status"])["queue"] == json!([])
    });
    assert_says(agent.prompt("And now?"), &["has ended", "FAILED verification", "FAIL: test_total"]);
    assert_eq!(agent.stop().released(), "");
    assert_says(repo.run(&["brief"]).text(), &["unfixed in slow.py"]);
}

#[test]
fn a_run_for_superseded_content_is_cancelled_and_its_work_is_still_checked() {
    let mark = unique_mark();
    let repo = checked(&[slow(&mark)]);
    repo.configure(json!({"gate": {"waitSeconds": 0}}));
    let agent = Agent::asked(&repo, "Return two");
    agent.write("slow.py", "");
    agent.write("app.py", BAD);
    agent.stop().released();
    eventually("the check runs", || sleepers(&mark) == 1);

    repo.configure(json!({}));
    agent.prompt("Drop the slow part");
    agent.run(|| repo.remove("slow.py"));
    assert_says(agent.stop().blocked(), &["FAIL: test_total"]);
    assert_eq!(sleepers(&mark), 0);
}

#[test]
fn a_gate_that_is_broken_says_so_and_never_blocks() {
    let repo = checked(&[unit()]);
    let agent = Agent::asked(&repo, "Return two");
    agent.write("app.py", BAD);
    repo.write(repo.state().join("config.yaml"), "gate: {waitSeconds: 9000}");
    assert_says(agent.stop().released(), &["INCOMPLETE", "`waitSeconds` is at most 540"]);

    repo.configure(json!({}));
    agent.prompt("Go on");
    assert_says(agent.stop().blocked(), &["FAIL: test_total"]);

    std::fs::File::create(repo.root.join("huge")).unwrap().set_len(1 << 30).unwrap();
    let late = Agent::new(&repo, "two");
    late.prompt("Go on");
    late.write("other.py", BAD);
    assert_says(late.stop().released(), &["INCOMPLETE", "nothing was checked", "`huge` is larger"]);
}

#[test]
fn a_check_that_cannot_run_blocks_only_if_it_runs_on_the_base() {
    let repo = checked(&[json!({"id": "unit", "argv": ["./test.sh"], "onReview": true})]);
    repo.write_script("test.sh", "true");
    repo.commit();
    repo.remove("test.sh");
    assert_says(gate(&repo).1, &["FAILED Check unit runs without the change, and not with it"]);

    repo.commit();
    for (path, text) in [("a.py", GOOD), ("b.py", BAD)] {
        let agent = Agent::asked(&repo, path);
        agent.write(path, text);
        assert_says(agent.stop().released(), &["not verified"]);
    }
    assert_eq!(column(&repo.json(&["memory"])["entries"], &["text"]), ["Delivered unverified."]);
}

#[test]
fn a_new_request_has_its_own_rounds_and_mode() {
    let repo = configured(json!({"mode": "off"}));
    let agent = Agent::asked(&repo, "Return two");
    agent.write("a.py", GOOD);
    assert_eq!(agent.stop().released(), "");
    repo.write(CONFIG, config(&[unit()]));
    repo.commit();

    agent.prompt("Return three");
    agent.write("app.py", BAD);
    assert_says([(); 2].map(|()| agent.stop().blocked()).concat(), &["round 2 of 2"]);
    agent.prompt("Try it another way");
    assert_says(agent.stop().blocked(), &["round 1 of 2"]);
}

#[test]
fn a_generated_file_that_git_ignores_counts_too() {
    let repo = configured(json!({"generated": [{"files": ["*.pb.go"], "sources": ["*.proto"]}]}));
    repo.write(".git/info/exclude", "*.pb.go\n");
    repo.write("api.proto", "one");
    assert_eq!(gate(&repo).0, 1);
    repo.write("gen/api.pb.go", "one");
    assert_eq!(gate(&repo).0, 0);
}

#[test]
fn an_empty_claim_draws_a_warning_at_once_and_at_delivery() {
    let repo = checked(&[unit()]);
    let agent = Agent::asked(&repo, "Return two");
    let list = |first: &str, second: &str| {
        let todos =
            json!([{"content": "Edit", "status": first}, {"content": "Run the tests", "status": second}]);
        agent.tool("TodoWrite", json!({"todos": todos}), || ())
    };
    list("in_progress", "pending");
    agent.write("app.py", GOOD);
    assert_eq!(list("completed", "in_progress"), "");
    assert_says(list("completed", "completed"), &["no edit or command behind them.\n  │ Run the tests\n"]);
    assert_says(agent.stop().released(), &["WARNING claims", "Run the tests"]);
}

#[test]
fn diagnostics_from_the_background_reach_the_agent_at_delivery() {
    let lint = json!({
        "id": "lint", "onEdit": true, "parser": "regex", "pattern": r"^(?<path>[^:]+):(?<line>\d+):(?<message>.*)$",
        "argv": ["sh", "-c", "! grep -Hn TODO app.py"],
    });
    let repo = checked(&[lint, unit()]);
    let agent = Agent::asked(&repo, "Return two");
    agent.write("app.py", "# TODO one\n");
    agent.write("app.py", &format!("{BAD}# TODO two\n"));
    let acts = || {
        column(
            &crate::support::wire::rpc(&repo, "events.list", json!({}))["result"]["events"],
            &["record/act/type"],
        )
    };
    eventually("the fast check ends", || acts().contains(&"EVIDENCE_FINISHED".into()));
    assert_eq!(repo.json(&["list"])["reviews"], json!([]));
    assert_says(
        agent.stop().blocked(),
        &["Checks in the background found 1 new diagnostic", "app.py:2: # TODO two"],
    );
}
