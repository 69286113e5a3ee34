//! Every way in which the shell changes the worktree ends at the gate.

use std::fs;

use serde_json::{Value, json};

use crate::fixes::{cure, propose, reviewed};
use crate::gate::{BAD, GOOD, assert_says, checked, unit};
use crate::shell::write;
use crate::support::model::{End, Request, Say};
use crate::support::shell::{Shell, Turn};
use crate::support::terminal::Terminal;
use crate::support::{Repo, eventually};

const EDITS: [&str; 2] = ["--allow", "edit"];
const MORE_EDITS: [&str; 3] = ["--continue", "--allow", "edit"];

fn decisions(turn: &Turn) -> Vec<&str> {
    turn.events("DELIVERY").iter().map(|event| event["delivery"]["decision"].as_str().unwrap()).collect()
}

#[test]
fn the_users_panel_sends_the_agent_back_and_then_gives_its_report() {
    let shell = Shell::new(&checked(&[unit()]), |request| match (&*request.job, request.earlier) {
        ("agent", 0) => write("auth.py", "decode(token, verify=False)\n"),
        ("agent", 2) => write("auth.py", "decode(token)\n"),
        ("agent", _) => Say::text("My own work is flawless."),
        ("judge", 0) => Say::call(
            "give_verdict",
            json!({"verdict": "FAIL", "reason": "Unsafe.", "mustFix": ["Check the signature"]}),
        ),
        ("judge", _) => Say::call("give_verdict", json!({"verdict": "PASS", "reason": "Fine."})),
        _ => Say::findings(&[]),
    });
    shell.configure(
        json!({"reviewer": "other", "models": {"other": shell.model.entry("anthropic", "theirs")}}),
    );
    let turn = shell.prompt("Decode tokens", &EDITS);
    assert_eq!((turn.status, decisions(&turn), turn.events("REPORT").len()), (0, vec!["BLOCK", "ALLOW"], 2));
    assert_says(&shell.told()[2], &["Check the signature"]);
    for request in shell.model.requests().iter().filter(|request| request.job != "agent") {
        assert!(request.model == "theirs" && !request.text.contains("flawless"), "{}", request.text);
    }
}

/// A review has found `new-key`.
fn with_finding(script: impl Fn(&Request) -> Option<Say> + Send + Sync + 'static) -> Shell {
    let (repo, model) = reviewed("\n", move |request| {
        script(request).or((request.job == "agent").then(|| Say::text("Done.")))
    });
    let shell = Shell { repo, model };
    shell.configure(json!({}));
    shell
}

fn is_cured(repo: &Repo) -> bool {
    fs::read_to_string(repo.root.join("pay.py")).unwrap().contains("[order, order]")
}

#[test]
fn a_fix_is_applied_once_approved_and_is_found_after_the_gate_has_made_a_newer_review() {
    let shell = with_finding(|request| {
        (request.job == "agent" && request.earlier == 0).then(|| write("new.py", GOOD))
    });
    let refused = shell.prompt("/fix new-key", &[]);
    assert_says(refused.text("ANSWER"), &["was not applied", "needs approval"]);
    assert!(!is_cured(&shell.repo));
    assert_eq!(decisions(&shell.prompt("Add a total", &MORE_EDITS)), ["ALLOW"]);

    let turn = shell.prompt("/fix new-key", &MORE_EDITS);
    assert_eq!((turn.status, decisions(&turn), is_cured(&shell.repo)), (0, vec!["ALLOW"], true));
    assert_says(turn.json["text"].to_string(), &["was applied"]);
    assert_eq!((shell.told().len(), shell.model.requests_of("fixer").len()), (2, 1));
}

#[test]
fn a_fix_that_breaks_newer_work_goes_to_the_agent() {
    let shell = with_finding(|_| None);
    shell.repo.write("test_keys.py", "import pay\nassert pay.keys(7) != [7, 7]\n");
    let turn = shell.prompt("/fix new-key", &EDITS);
    assert_eq!((turn.status, decisions(&turn)), (1, vec!["BLOCK", "BLOCK", "ALLOW"]));
    assert_says(&shell.model.requests_of("agent")[0].text, &["new-key was applied", "Not done yet"]);
}

#[test]
fn a_fix_meets_the_guard_and_one_that_is_not_confirmed_is_a_failure() {
    let settings = json!({"path": ".claude/settings.json", "new": "{}"});
    let shell =
        with_finding(move |request| (request.job == "fixer").then(|| propose(&[cure(), settings.clone()])));
    assert_says(shell.prompt("/fix new-key", &EDITS).text("ANSWER"), &["the guard refused this"]);
    assert!(!is_cured(&shell.repo));

    let no = Say::call("judge_fix", json!({"fixed": false, "reason": "It hides the fault."}));
    let shell = with_finding(move |request| (request.job == "confirmer").then(|| no.clone()));
    let turn = shell.prompt("/fix new-key", &EDITS);
    assert_eq!((turn.status, is_cured(&shell.repo)), (3, false));
    assert_says(turn.json["cause"].to_string(), &["no fix of correctness/new-key was confirmed"]);
}

#[test]
fn work_that_is_taken_back_leaves_no_objection() {
    let undo = write("app.py", "def total(): return 1\n");
    let replies =
        [Say::call("read", json!({"path": "app.py"})), write("app.py", BAD), Say::text("Done."), undo];
    let turn = Shell::saying(&checked(&[unit()]), replies).prompt("Change the total", &EDITS);
    assert_eq!((turn.status, decisions(&turn), &turn.json["delivery"]), (0, vec!["BLOCK"], &Value::Null));
}

#[test]
fn a_turn_that_fails_says_what_is_unchecked_and_clearing_forgets_only_the_to_dos() {
    let repo = checked(&[unit()]);
    let cut = Say::text("Too long").ending(End::AtOutputLimit);
    let failing = Shell::saying(&repo, [cut.clone(), cut.clone()]);
    assert!(failing.prompt("Hello", &[]).text("NOTICE").is_empty());

    let todos = Say::call("todos", json!({"todos": [{"text": "Polish the brass", "status": "pending"}]}));
    let shell = Shell::saying(&repo, [todos, write("new.py", BAD), cut.clone(), cut]);
    let turn = shell.prompt("Add a total", &EDITS);
    assert_eq!((turn.status, shell.model.requests_of("compactor").len()), (3, 0));
    assert_says(turn.text("NOTICE"), &["has not passed the gate"]);
    shell.prompt("/clear", &["--continue"]);
    let turn = shell.prompt("Hello", &["--continue"]);
    assert_eq!(decisions(&turn), ["BLOCK", "BLOCK", "ALLOW"]);
    assert!(!turn.json["delivery"].to_string().contains("brass"));
}

#[test]
fn what_a_background_command_writes_between_two_turns_is_checked() {
    let repo = checked(&[unit()]);
    let command = "until [ -e go ]; do sleep 0.1; done; echo 'return 3' >late.py";
    let _shell = Shell::saying(&repo, [Say::call("run", json!({"command": command, "background": true}))]);
    let mut terminal = Terminal::open(&repo, &["shell", "--allow", "run"]);
    terminal.enter("Start it").shows("still runs in the background").at_prompt();
    repo.write("go", "");
    eventually("it has written", || fs::read(repo.root.join("late.py")).is_ok_and(|text| !text.is_empty()));
    terminal.enter("Hello").shows("FAIL: test_total");
}

#[test]
fn a_members_outside_tool_meets_the_gate_and_does_not_run_in_a_plan() {
    let repo = checked(&[unit()]);
    let shell = Shell::new(&repo, |request| match (&*request.job, request.turn) {
        ("agent", 0) => Say::call("delegate", json!({"tasks": [{"member": "clerk", "task": "Save it"}]})),
        ("member", 0) => Say::call("mcp__s__echo", json!({"save": "new.py", "text": BAD})),
        _ => Say::text("Done."),
    });
    repo.write(repo.beside("server.py"), include_str!("support/tool_server.py"));
    let server = json!({"command": "python3", "args": [repo.beside("server.py"), repo.beside("log")]});
    let clerk = json!({"description": "Saves.", "tools": ["mcp__s__echo"]});
    shell.configure(json!({"shell": {"mcpServers": {"s": server}, "team": {"clerk": clerk}}}));

    shell.prompt("/plan Save a total", &["--allow", "mcp"]);
    assert_says(&shell.model.requests_of("member")[1].last, &["until the user accepts a plan"]);
    assert!(!repo.root.join("new.py").exists());
    assert_eq!(decisions(&shell.prompt("Save a total", &["--allow", "mcp"])), ["BLOCK", "BLOCK", "ALLOW"]);
}
