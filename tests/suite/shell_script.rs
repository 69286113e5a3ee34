//! The shell with no terminal: `-p`, prompts from a pipe, and the stored conversations.

use std::io::Write;
use std::process::Stdio;

use rustix::process::Signal;
use serde_json::json;

use crate::gate::{BAD, GOOD, assert_says, checked, unit};
use crate::shell_terminal::{run, write};
use crate::support::model::{End, Say};
use crate::support::shell::Shell;
use crate::support::{CLIENT, Outcome, Repo, column, eventually, signal};

fn piped(repo: &Repo, args: &[&str], input: &str) -> Outcome {
    let mut command = repo.program(CLIENT);
    command.args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    child.wait_with_output().unwrap().into()
}

#[test]
fn only_the_last_reply_goes_to_standard_output() {
    let repo = checked(&[unit()]);
    let first = Say { text: "I will write it.".into(), ..write("new.py", GOOD) };
    let shell = Shell::saying(&repo, [first, Say::text("It is **there**.\x1b[2J")]);
    let outcome = piped(&repo, &["shell", "--allow", "edit", "-p", "-"], "\u{FEFF}Write\r\nit\r\n");
    assert_eq!((outcome.text(), outcome.status), ("It is **there**.<U+001B>[2J\n", 0), "{outcome}");
    assert_says(&outcome.stderr, &["I will write it.", "● Write new.py", "Check unit passed."]);
    assert!(!outcome.stderr.contains("there") && !outcome.stderr.contains('\x1b'), "{outcome}");
    assert_says(&shell.told()[0], &["Write\nit"]);

    let findings = repo.run(&["shell", "--continue", "-p", "/findings"]);
    assert!(findings.text().starts_with("Review ") && findings.stderr.is_empty(), "{findings}");
}

#[test]
fn a_refusal_names_the_flag_that_would_grant_it() {
    let repo = checked(&[]);
    let _shell = Shell::new(&repo, |request| match request.turn {
        0 => write("new.py", GOOD),
        1 => run("touch made"),
        _ => Say::text("Done."),
    });
    let refused = piped(&repo, &["shell", "-p", "Go"], "y\ny\n");
    assert_says(&refused.stderr, &["`--allow edit` would", "`--allow 'run:touch made'` would"]);
    assert_eq!(repo.git(&["status", "--short"]), "");

    repo.run(&["shell", "-p", "Go", "--allow", "edit", "run:touch made"]);
    assert_eq!(repo.git(&["status", "--short"]), "?? made\n?? new.py");
}

#[test]
fn the_exit_status_tells_a_failed_gate_a_failed_model_and_an_interruption_apart() {
    let repo = checked(&[unit()]);
    let turn = Shell::saying(&repo, [write("new.py", BAD)]).prompt("Go", &["--allow", "edit"]);
    assert_eq!((turn.status, &turn.json["delivery"]["decision"]), (1, &json!("ALLOW")));

    let turn = Shell::new(&repo, |_| Say::refusal(401, "", "No key")).prompt("Go", &[]);
    assert_eq!((turn.status, &turn.json["reason"]), (3, &json!("FAILED")));

    let unchecked = checked(&[json!({"id": "unit", "argv": ["no-such-program"], "onReview": true})]);
    let turn = Shell::saying(&unchecked, [write("new.py", GOOD)]).prompt("Go", &["--allow", "edit"]);
    assert_eq!(turn.status, 3, "{}", turn.json);
    assert!(column(&turn.json["delivery"]["verdicts"], &["result"]).contains(&"NOT_VERIFIED".into()));

    let shell = Shell::saying(&repo, [Say::text("Thinking").ending(End::Never)]);
    let mut command = repo.program(CLIENT);
    command.args(["shell", "--json", "-p", "Go"]).stdout(Stdio::piped()).stderr(Stdio::piped());
    let child = command.spawn().unwrap();
    eventually("the model is asked", || !shell.told().is_empty());
    signal(child.id(), Signal::INT);
    let outcome = Outcome::from(child.wait_with_output().unwrap());
    assert_eq!((outcome.status, &outcome.reply()["reason"]), (130, &json!("CANCELLED")));
}

#[test]
fn each_line_of_a_pipe_is_a_prompt_of_one_conversation_that_can_be_listed_and_forgotten() {
    let repo = checked(&[]);
    let _shell = Shell::new(&repo, |request| Say::text(format!("Reply {}.", request.turn)));
    let outcome = piped(&repo, &["shell"], "One\r\n\nTwo\n/exit\nThree\n");
    assert_eq!((outcome.text(), outcome.status), ("Reply 0.\nReply 1.\n", 0));

    let listed = repo.json(&["shell", "--list"]);
    assert_eq!(column(&listed["conversations"], &["title", "turns"]), ["One 2"]);
    let id = &listed["conversations"][0]["id"].as_str().unwrap()[..6];
    assert_eq!(repo.run(&["shell", "--resume", id, "-p", "Three"]).text(), "Reply 2.\n");
    repo.json(&["shell", "--forget", id]);
    assert_eq!(repo.error(&["shell", "--resume", id, "-p", "Four"]), "UNKNOWN_CONVERSATION");
}

#[test]
fn a_line_that_never_ends_is_refused() {
    let repo = checked(&[]);
    let _shell = Shell::saying(&repo, []);
    let endless = std::fs::File::open("/dev/zero").unwrap();
    let outcome = Outcome::from(repo.program(CLIENT).arg("shell").stdin(endless).output().unwrap());
    assert_eq!(outcome.status, 2, "{outcome}");
    assert_says(&outcome.stderr, &["too long for a prompt"]);
}

#[test]
fn flags_that_make_no_sense_are_refused() {
    let repo = checked(&[]);
    let cases: [&[&str]; 5] = [
        &[],
        &["-p", " "],
        &["--list", "-p", "x"],
        &["--continue", "--resume", "a"],
        &["-p", "x", "--allow", "edits"],
    ];
    for flags in cases {
        assert_eq!(repo.error(&[&["shell"], flags].concat()), "INVALID_ARGUMENT", "{flags:?}");
    }
}

#[test]
fn a_long_failure_reaches_the_agent_whole_and_the_user_as_a_sample() {
    let script = "if [ -e new.py ]; then seq -f 'trouble %g' 10; exit 1; fi";
    let repo = checked(&[json!({"id": "unit", "argv": ["sh", "-c", script], "onReview": true})]);
    let remove = Say::call("run", json!({"command": "rm new.py"}));
    let shell = Shell::saying(&repo, [write("new.py", GOOD), Say::text("Done."), remove]);
    let shown = repo.run(&["shell", "-p", "Go", "--allow", "edit", "--allow", "run"]).stderr;
    assert!(shown.contains("and more, which the agent is told") && !shown.contains("trouble 10"), "{shown}");
    assert!(shell.told()[2].contains("trouble 10"));
}
