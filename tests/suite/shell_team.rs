//! A coordinator and its members: contexts, messages, and writers' copies.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::sync::{Arc, Barrier};

use serde_json::json;

use crate::gate::{BAD, GOOD, assert_says, checked, unit};
use crate::shell::{use_example, write};
use crate::support::model::{End, Request, Say};
use crate::support::shell::Shell;
use crate::support::terminal::Terminal;
use crate::support::{Repo, column, eventually};

fn delegate(tasks: &[(&str, &str)]) -> Say {
    let tasks: Vec<_> = tasks.iter().map(|(member, task)| json!({"member": member, "task": task})).collect();
    Say::call("delegate", json!({"tasks": tasks}))
}

fn message(to: &str, text: &str) -> Say {
    Say::call("message", json!({"to": to, "text": text}))
}

fn merge(from: &str) -> Say {
    Say::call("merge", json!({"from": from}))
}

fn name(request: &Request) -> &str {
    request.text.split("Your name is ").nth(1).map_or("coordinator", |rest| rest.split('.').next().unwrap())
}

fn last_of(shell: &Shell, who: &str) -> Request {
    shell.model.requests().into_iter().rfind(|request| name(request) == who).unwrap()
}

#[test]
fn members_work_at_once_in_contexts_of_their_own_and_write_to_each_other() {
    // Neither is answered until both have asked.
    let both = Barrier::new(2);
    let shell = Shell::new(&checked(&[]), move |request| {
        if request.job == "member" && request.turn == 0 {
            both.wait();
        }
        match (name(request), request.turn) {
            ("coordinator", 0) => {
                delegate(&[("explorer", "Find the colour"), ("Explorer", "Use the colour")])
            }
            ("explorer-1", 0) => message("explorer-2", "It is teal"),
            ("explorer-2", 0) => Say::call("wait", "{}"),
            ("explorer-2", _) if request.text.contains("It is teal") => Say::text("I used teal."),
            _ => Say::text("Done."),
        }
    });
    assert_eq!(shell.prompt("A private remark", &[]).status, 0);
    assert_says(last_of(&shell, "coordinator").text, &["the report of explorer-1", "I used teal."]);
    let member = last_of(&shell, "explorer-2");
    assert!(!member.text.contains("private remark") && !member.text.contains("Find the colour"));
    let tools = member.body["tools"].to_string();
    assert!(
        ["write", "run", "delegate", "ask_user"]
            .iter()
            .all(|tool| !tools.contains(&format!("\"name\":\"{tool}\"")))
    );
}

#[test]
fn members_that_wait_for_each_other_or_never_stop_answering_still_end() {
    let waiting = Shell::new(&checked(&[]), |request| match (name(request), request.turn) {
        ("coordinator", 0) => delegate(&[("explorer", "Wait"), ("explorer", "Wait")]),
        (_, 0) => Say::call("wait", "{}"),
        _ => Say::text("Done."),
    });
    assert_eq!(waiting.prompt("Go", &[]).status, 0);
    assert_says(last_of(&waiting, "explorer-2").last, &["no message can come"]);

    let chatty = Shell::new(&checked(&[]), |request| match (name(request), request.turn) {
        ("coordinator", 0) => delegate(&[("explorer", "Talk")]),
        ("coordinator", _) if request.last.contains("the report of") => message("explorer-1", "And?"),
        _ => Say::text("Done."),
    });
    assert_eq!(chatty.prompt("Go", &[]).status, 0);
    assert_says(last_of(&chatty, "coordinator").text, &["at most 100 tasks and messages"]);
}

/// Each worker replaces one line of `list.txt`. The coordinator merges them in order, once all have reported.
fn rewriting(repo: &Repo, lines: &'static [&str]) -> Shell {
    Shell::new(repo, move |request| {
        let merged = request.text.matches("{\"from\"").count();
        let own = || lines[name(request)["worker-".len()..].parse::<usize>().unwrap() - 1];
        match (&*request.job, request.turn) {
            ("agent", 0) => delegate(&vec![("worker", "Change a line"); lines.len()]),
            ("agent", _)
                if request.text.matches("the report of").count() == lines.len() && merged < lines.len() =>
            {
                merge(&format!("worker-{}", merged + 1))
            }
            ("member", 0) => Say::call("read", json!({"path": "list.txt"})),
            ("member", 1) => {
                Say::call("edit", json!({"path": "list.txt", "old": own(), "new": name(request)}))
            }
            _ => Say::text("Done."),
        }
    })
}

#[test]
fn writers_get_copies_whose_work_is_merged_whole_or_not_at_all() {
    let repo = Repo::with(&[("list.txt", "")]);
    let list = |first, last| format!("{first}\r\n{}{last}\r\n", "-\r\n".repeat(9));
    let read = || fs::read_to_string(repo.root.join("list.txt")).unwrap();
    repo.write("list.txt", list("first", "last"));

    let turn = rewriting(&repo, &["first"]).prompt("Go", &[]);
    assert_says(turn.text("NOTICE"), &["The work of worker-1 is not merged"]);
    assert_eq!(read(), list("first", "last"));

    let shell = rewriting(&repo, &["first", "last", "first"]);
    shell.prompt("Go", &["--allow", "edit"]);
    assert_eq!(read(), list("worker-1", "worker-2"));
    assert_says(last_of(&shell, "coordinator").last, &["FILE_CHANGED", "nothing was merged"]);
    assert_eq!(repo.git(&["status", "--short"]).trim(), "M list.txt");
}

#[test]
fn merged_work_meets_the_gate_and_a_writers_command_stays_in_its_copy() {
    let repo = checked(&[unit()]);
    let shell = Shell::new(&repo, |request| match (&*request.job, request.turn) {
        ("agent", 0) => delegate(&[("worker", "Add a total")]),
        ("agent", _) if request.last.contains("the report of") => merge("worker-1"),
        ("member", 0) => write("new.py", BAD),
        ("member", 1) => {
            Say::call("run", json!({"command": "git status --short; rm app.py; printf '\\377' > made.bin"}))
        }
        _ => Say::text("Done."),
    });
    let turn = shell.prompt("Go", &["--allow", "edit", "--allow", "run"]);
    assert_says(last_of(&shell, "worker-1").last, &["?? new.py"]);
    assert_eq!(repo.git(&["status", "--short"]).trim(), "D app.py\n?? made.bin\n?? new.py");
    assert_eq!((turn.status, fs::read(repo.root.join("made.bin")).unwrap()), (1, vec![0xFF]));
}

#[test]
fn a_merge_brings_in_only_what_was_shown() {
    let repo = checked(&[]);
    let (asked, rewritten) = (Arc::new(Barrier::new(2)), Arc::new(Barrier::new(2)));
    let (is_asked, is_rewritten) = (asked.clone(), rewritten.clone());
    let shell = Shell::new(&repo, move |request| match (name(request), request.turn) {
        ("coordinator", 0) => delegate(&[("worker", "Add a total"), ("explorer", "Meddle")]),
        ("coordinator", _)
            if request.last.contains("`merge` brings") && !request.text.contains("{\"from\"") =>
        {
            merge("worker-1")
        }
        ("worker-1", 0) => write("new.py", GOOD),
        ("worker-1", 2) => write("new.py", BAD),
        ("explorer-1", 0) => {
            is_asked.wait();
            message("worker-1", "Make it three")
        }
        ("worker-1", 3) => {
            is_rewritten.wait();
            Say::text("Done.")
        }
        _ => Say::text("Done."),
    });
    let mut terminal = Terminal::open(&repo, &["shell"]);
    terminal.enter("Go").at_approval().shows("return 2");
    asked.wait();
    rewritten.wait();
    // The writer may still be busy, or be done: neither may be merged.
    terminal.approve("y").shows("is not merged").at_prompt();
    let told = last_of(&shell, "coordinator").text;
    assert!(told.contains("has worked on since") || told.contains("no finished work"), "{told}");
    assert!(!repo.root.join("new.py").exists());
}

#[test]
fn a_writer_that_is_stopped_keeps_its_work_in_a_private_copy() {
    let repo = checked(&[]);
    let shell = Shell::new(&repo, |request| match (&*request.job, request.turn) {
        ("agent", 0) => delegate(&[("worker", "Add a total")]),
        ("agent", _) if request.last.contains("It was stopped") => merge("worker-1"),
        ("member", 0) => write("new.py", GOOD),
        ("member", _) => Say::text("Let me see").ending(End::Never),
        _ => Say::text("Done."),
    });
    let mut terminal = Terminal::open(&repo, &["shell", "--allow", "edit"]);
    terminal.enter("Go");
    eventually("it has written", || shell.model.requests_of("member").len() == 2);
    terminal.press("\x03").shows("The work of worker-1 is not merged");
    let told = last_of(&shell, "worker-1").text;
    let copy = told.split("Paths are relative to ").nth(1).unwrap().split(", on ").next().unwrap();
    assert_eq!(fs::metadata(format!("{copy}/..")).unwrap().permissions().mode() & 0o777, 0o700);
    terminal.enter("Take what there is");
    eventually("it is merged", || repo.root.join("new.py").exists());
    terminal.at_prompt().press("\x04").ended();
}

#[test]
fn an_empty_message_is_refused() {
    let shell = Shell::new(&checked(&[]), |request| match (&*request.job, request.turn) {
        ("agent", 0) => delegate(&[("explorer", "Look")]),
        ("agent", 1) => message("explorer-1", " "),
        _ => Say::text("Done."),
    });
    shell.prompt("Go", &[]);
    assert_says(last_of(&shell, "coordinator").text, &["`text` is empty"]);
}

#[test]
fn the_example_team_has_its_models_tools_and_prompts_and_nothing_leaves_unasked() {
    let shell = Shell::new(&checked(&[]), |request| match (&*request.job, request.turn) {
        ("agent", 0) => delegate(&[("librarian", "Which API?")]),
        ("agent", 1) => delegate(&[("scout", "Find it"), ("tester", "Test it")]),
        _ => Say::text("Done."),
    });
    use_example(&shell, "team.yaml");
    shell.prompt("Go", &[]);
    assert_says(&shell.told()[1], &["NOT_APPROVED"]);
    let (scout, tester) = (last_of(&shell, "scout-1"), last_of(&shell, "tester-1"));
    let tools: Vec<_> =
        scout.body["tools"].as_array().unwrap().iter().map(|tool| tool["function"].clone()).collect();
    assert_eq!(column(&tools.into(), &["name"]), ["read", "search", "symbols", "message", "wait"]);
    assert_eq!((&*scout.model, &*tester.model), ("small", "large"));
    assert_says(tester.text, &["Write tests only."]);
}
