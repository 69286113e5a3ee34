//! A conversation of the shell: the gate, the guard, plans, commands, and what is stored.

use std::collections::BTreeSet;
use std::fs;

use serde_json::{Value, json};

use crate::gate::{BAD, GOOD, assert_says, checked, unit};
use crate::support::commands::with;
use crate::support::model::{APIS, End, Say};
use crate::support::shell::Shell;
use crate::support::wire::rpc;
use crate::support::{CLIENT, Repo, aws_key, column, finding, project};

const EDITS: [&str; 2] = ["--allow", "edit"];

pub fn write(path: &str, content: &str) -> Say {
    Say::call("write", json!({"path": path, "content": content}))
}

/// A documented configuration, with its local address and Anthropic's pointed at the scripted model.
pub fn use_example(shell: &Shell, name: &str) {
    let url = shell.model.entry("openai", "")["baseUrl"].as_str().unwrap().to_owned();
    let text = fs::read_to_string(project().join("docs/examples").join(name)).unwrap();
    let text = text.replace("http://127.0.0.1:8080", &url);
    let text = text.replace("api: anthropic\n", &format!("api: anthropic\n    baseUrl: {url}\n"));
    shell.repo.write(shell.repo.state().join("config.yaml"), text);
}

fn stored(repo: &Repo) -> std::path::PathBuf {
    let files = walkdir::WalkDir::new(repo.state().join("conversations")).into_iter().flatten();
    files.map(|file| file.into_path()).find(|path| path.ends_with("state.json")).unwrap()
}

#[test]
fn no_setting_lets_the_agent_finish_over_a_broken_check() {
    for api in APIS {
        let repo = checked(&[unit()]);
        let shell = Shell::saying(&repo, [write("new.py", BAD), Say::text("Done."), write("new.py", GOOD)]);
        let main = shell.model.entry(api, "m");
        shell.configure(json!({"models": {"main": main}, "gate": {"mode": "off", "guard": false}}));
        let turn = shell.prompt("Add a total", &EDITS);
        let decisions = turn.events("DELIVERY").into_iter().map(|event| &event["delivery"]["decision"]);
        assert_eq!((turn.status, decisions.collect::<Vec<_>>()), (0, vec![&json!("BLOCK"), &json!("ALLOW")]));
        assert_says(&shell.told()[2], &["Not done yet (round 1 of 2)", "FAIL: test_total"]);
    }
}

#[test]
fn work_that_is_never_repaired_is_let_go_and_the_next_conversation_hears_of_it() {
    let repo = checked(&[unit()]);
    let shell = Shell::saying(&repo, [write("new.py", BAD)]);
    let turn = shell.prompt("Add a total", &EDITS);
    assert_eq!((turn.status, turn.events("DELIVERY").len()), (1, 3));
    assert_eq!(shell.prompt("Anything open?", &[]).events("DELIVERY").len(), 0);
    assert_says(shell.told().last().unwrap(), &["Open questions", "unit", "Anything open?"]);
}

#[test]
fn the_guard_holds_against_settings_and_flags() {
    let repo = Repo::with(&[("app.py", ""), (".gitignore", ".env\n")]);
    repo.write(".env", "COLOUR=teal\n");
    let shell = Shell::saying(
        &repo,
        [Say::call("read", json!({"path": ".env"})), write(".agent-review/config.yaml", "")],
    );
    shell.configure(json!({"gate": {"guard": false}}));
    shell.prompt("Look around", &EDITS);
    shell.told()[1..].iter().for_each(|told| assert_says(told, &["NOT_APPROVED", "the guard refused this"]));
    assert!(!repo.root.join(".agent-review").exists());
}

#[test]
fn a_risky_change_is_delivered_once_isolated_reviewers_have_passed_it() {
    let repo = checked(&[unit()]);
    let shell = Shell::new(&repo, |request| match (&*request.job, request.earlier) {
        ("agent", 0) => write("auth/login.py", GOOD),
        ("agent", 1) => Say::text("My own work is flawless."),
        ("agent", 2) => Say::call("review", json!({"scope": "task"})),
        (job, _) if job == "agent" || request.turn > 0 => Say::text("Done."),
        _ => Say::findings(&[]),
    });
    let turn = shell.prompt("Add a login", &EDITS);
    assert_says(&shell.told()[2], &["calls for a review"]);
    assert_eq!((turn.status, &turn.events("REPORT")[0]["report"]["outcome"]), (0, &json!("CLEAN")));
    assert_says(turn.json["delivery"]["summary"].as_str().unwrap(), &["PASSED review"]);
    let reviewer = &shell.model.requests_of("security")[0].text;
    assert!(reviewer.contains("Add a login") && !reviewer.contains("flawless"), "{reviewer}");
}

#[test]
fn a_plan_that_nobody_accepted_changes_nothing_whatever_is_allowed() {
    let repo = checked(&[]);
    let replies = [
        write("new.py", GOOD),
        Say::call("run", json!({"command": "touch made"})),
        Say::call("delegate", json!({"tasks": [{"member": "worker", "task": "Do it"}]})),
        Say::call("present_plan", json!({"plan": "1. Add it"})),
        Say::text("I wait."),
        write("new.py", GOOD),
    ];
    let shell = Shell::saying(&repo, replies);
    shell.prompt("/plan Add a total", &["--allow", "edit", "--allow", "run"]);
    shell.prompt("Just do it", &["--continue", "--allow", "edit"]);
    for index in [1, 2, 3, 6] {
        assert_says(&shell.told()[index], &["until the user accepts a plan"]);
    }
    assert_eq!(repo.git(&["status", "--short"]), "");
}

#[test]
fn a_review_can_be_talked_through() {
    let repo = checked(&[unit()]);
    repo.write("app.py", GOOD);
    let shell = Shell::new(&repo, |request| match (&*request.job, request.turn) {
        ("correctness", 0) => Say::findings(&[finding("two", "app.py", 1, "return 2")]),
        ("verifier", _) => Say::call("judge_finding", json!({"verdict": "VERIFIED", "reason": "It is."})),
        ("agent", 0) => Say::call("get_review_context", json!({"path": "app.py"})),
        (_, 0) => Say::findings(&[]),
        _ => Say::text("Done."),
    });
    let turn = shell.prompt("/REVIEW", &[]);
    assert_eq!(
        column(&turn.events("REPORT")[0]["report"]["findings"], &["findingId", "status"]),
        ["two VERIFIED"]
    );
    repo.write("app.py", BAD);
    shell.prompt("Explain it", &["--continue"]);
    assert_says(&shell.model.requests_of("agent")[0].text, &["correctness/two HIGH VERIFIED at app.py:1"]);
    assert_says(&shell.told()[1], &["return 2"]);
    let roles = column(&shell.model.requests_of("agent")[0].body["messages"], &["role"]);
    assert_eq!(roles, ["system", "user"]);
    let tools = shell.model.requests_of("agent")[0].body["tools"].to_string();
    assert!(!["$ref", "anyOf", "oneOf"].iter().any(|keyword| tools.contains(keyword)), "{tools}");

    // The gate's review of a later delivery does not hide it.
    let shell = Shell::saying(&repo, [write("new.py", GOOD)]);
    assert_eq!(shell.prompt("Add a total", &EDITS).events("DELIVERY").len(), 1);
    let shown = shell.prompt("/findings", &[]);
    assert_eq!(column(&shown.events("REPORT")[0]["report"]["findings"], &["findingId"]), ["two"]);
}

#[test]
fn a_conversation_is_resumed_cleared_and_forgotten() {
    let repo = checked(&[]);
    let shell = Shell::saying(&repo, [Say::text("Teal, then.")]);
    let id = shell.prompt("The colour is teal", &[]).json["conversationId"].as_str().unwrap().to_owned();
    shell.prompt("Another matter", &[]);
    shell.prompt("Which colour?", &["--resume", &id[..8].to_uppercase()]);
    shell.prompt("/clear", &["--continue"]);
    shell.prompt("And now?", &["--continue"]);
    let remembers = shell.model.requests().into_iter().map(|request| request.text.contains("Teal, then."));
    assert_eq!(remembers.collect::<Vec<_>>(), [false, false, true, false]);
    assert_eq!(repo.json(&["list"])["reviews"], json!([]));

    assert_eq!(repo.run(&["shell", "--forget", &id]).status, 0);
    assert_eq!(repo.error(&["shell", "-p", "Hello", "--resume", &id]), "UNKNOWN_CONVERSATION");
}

#[test]
fn a_damaged_or_newer_conversation_is_left_as_it_is() {
    let repo = checked(&[]);
    let id =
        Shell::saying(&repo, []).prompt("Hello", &[]).json["conversationId"].as_str().unwrap().to_owned();
    for (text, cause) in
        [("{\"format\": 1, \"mess", "EOF"), ("{\"format\": 2, \"messages\": 7}", "a newer version")]
    {
        fs::write(stored(&repo), text).unwrap();
        let problem = repo.problem(&["shell", "-p", "Hello", "--resume", &id]);
        assert_says(problem.to_string(), &["CONVERSATION_DAMAGED", cause]);
        assert_eq!(fs::read_to_string(stored(&repo)).unwrap(), text);
    }
}

#[test]
fn a_call_that_a_crash_cut_short_gets_a_result() {
    let repo = checked(&[]);
    let shell = Shell::saying(&repo, []);
    shell.prompt("Hello", &[]);
    let mut state: Value = serde_json::from_slice(&fs::read(stored(&repo)).unwrap()).unwrap();
    let call = |id| json!({"id": id, "name": "run", "arguments": "{}"});
    state["messages"] = json!([
        {"user": "Hello"},
        {"assistant": {"author": "main", "text": "", "calls": [call("a"), call("b"), call("c")], "sealed": []}},
        {"results": [{"id": "a", "text": "Fine"}]},
    ]);
    fs::write(stored(&repo), state.to_string()).unwrap();
    shell.prompt("Go on", &["--continue"]);
    let sent = shell.model.requests()[1].body["messages"].as_array().unwrap()[3..6].to_vec();
    assert_eq!(
        column(&sent.into(), &["tool_call_id", "content"]),
        [
            "a Fine",
            "b [Interrupted. It may have had some effect, so look before you repeat it.]",
            "c [Interrupted before it began.]"
        ]
    );
}

#[test]
fn a_reply_streams_without_its_key_or_reasoning_and_a_broken_one_is_retracted() {
    let repo = checked(&[]).env("KEY", "a-key-that-is-long-enough-to-be-split");
    let replies = [
        Say::text("This one breaks off").ending(End::Cut),
        Say::text("It is a-key-that-is-long-enough-to-be-split, then."),
        Say::text("<think>Hm, well.</think>Yes."),
    ];
    let shell = Shell::saying(&repo, replies);
    shell.configure(
        json!({"models": {"main": with(shell.model.entry("openai", "m"), "keyEnv", json!("KEY"))}}),
    );
    let turn = shell.prompt("Hello", &[]);
    assert_eq!(turn.text("TEXT").replace('\n', ""), "This one breaksIt is [REDACTED:model-key], then.");
    assert_eq!(turn.events("RETRACTED").len(), 1);
    assert_eq!(shell.prompt("Sure?", &[]).text("TEXT"), "Yes.\n");
}

#[test]
fn no_key_or_secret_is_stored_with_a_conversation() {
    const KEY: &str = "words-that-no-pattern-knows";
    let text = format!("{KEY}\n{}\n", aws_key());
    let repo = Repo::with(&[("notes.txt", &format!("old\n{text}"))]).env("KEY", KEY);
    let edit = Say::call("edit", json!({"path": "notes.txt", "old": "old", "new": "new"}));
    let shell = Shell::saying(&repo, [Say::call("read", json!({"path": "notes.txt"})), edit]);
    shell.configure(
        json!({"models": {"main": with(shell.model.entry("openai", "m"), "keyEnv", json!("KEY"))}}),
    );
    shell.prompt(&text, &EDITS);
    for file in ["state.json", "history.jsonl"] {
        let kept = fs::read_to_string(stored(&repo).with_file_name(file)).unwrap();
        assert!(
            kept.contains("Changed notes.txt") && !kept.contains(KEY) && !kept.contains(&aws_key()),
            "{kept}"
        );
    }
}

#[test]
fn requests_keep_to_what_the_makers_servers_take() {
    let repo = Repo::with(&[(".agents/skills/blank/SKILL.md", "---\ndescription: Nothing\n---\n")]);
    let shell = Shell::saying(&repo, [Say::call("list", "{}"), Say::call("list", "{}")]);
    let tool = json!({"description": "Echoes.", "argv": ["echo", "{words}"], "parameters": {"words": {"type": "array"}}});
    shell.configure(json!({"shell": {"tools": {"echo": tool}}}));
    shell.prompt("Hello", &[]);
    assert_says(repo.problem(&["shell", "-p", "/blank"]).to_string(), &["an empty prompt"]);
    // The slip has left no conversation to take the first one's place.
    shell.prompt("More", &["--continue"]);

    let body = shell.model.requests().pop().unwrap().body;
    let ids =
        body["messages"].as_array().unwrap().iter().filter_map(|message| message["tool_call_id"].as_str());
    assert_eq!(ids.collect::<BTreeSet<_>>().len(), 2);
    for tool in body["tools"].as_array().unwrap() {
        let properties = tool["function"]["parameters"]["properties"].as_object().unwrap();
        assert!(properties.values().all(|it| it["type"] != "array" || it["items"].is_object()), "{tool}");
    }
}

#[test]
fn the_example_chooses_models_and_a_conversation_keeps_its_own() {
    let repo = checked(&[]).env("ANTHROPIC_API_KEY", "dummy");
    let shell = Shell::saying(&repo, []);
    use_example(&shell, "models.yaml");
    for (prompt, flags) in [("Hello", &[][..]), ("/model LOCAL", &["--continue"]), ("Hello", &["--continue"])]
    {
        assert_eq!(shell.prompt(prompt, flags).status, 0);
    }
    assert_eq!(
        shell.model.requests().iter().map(|request| &*request.model).collect::<Vec<_>>(),
        ["MODEL", "listed"]
    );
}

#[test]
fn the_ledger_credits_the_model_that_acted() {
    let repo = Repo::edited(&[json!({"id": "unit", "argv": ["true"]})]);
    let shell = Shell::new(&repo, |request| match (&*request.model, request.earlier) {
        ("broken", _) => Say::refusal(401, "", "No."),
        (_, 0) if request.job == "agent" => Say::call("run_evidence", json!({"commandId": "unit"})),
        _ if request.job == "agent" => Say::text("It passes."),
        _ => Say::findings(&[]),
    });
    let [main, other, mut broken] = ["m", "o", "broken"].map(|model| shell.model.entry("openai", model));
    broken["fallback"] = json!(["main"]);
    shell.configure(json!({"models": {"main": main, "other": other, "broken": broken}}));
    let credited = |input: &str| {
        repo.write(repo.beside("input"), input);
        let input = std::fs::File::open(repo.beside("input")).unwrap();
        let after = &rpc(&repo, "events.list", json!({}))["result"]["latest"];
        repo.program(CLIENT).arg("shell").stdin(input).output().unwrap();
        let events = rpc(&repo, "events.list", json!({"after": after}))["result"]["events"].take();
        let mut models =
            events.as_array().unwrap().iter().filter_map(|event| event["record"]["model"].as_str());
        models.next().map(String::from)
    };
    repo.json(&["daemon", "start"]);
    assert_eq!(credited("/model other\n/review\n").as_deref(), Some("other"));
    repo.prepare(&[]);
    assert_eq!(credited("/model broken\nRun it\n").as_deref(), Some("main"));
}

#[test]
fn slips_are_errors_that_say_what_to_do() {
    let repo = checked(&[]);
    assert_says(
        repo.problem(&["shell", "-p", "Hello"]).to_string(),
        &["UNKNOWN_MODEL", "config.yaml", "keyEnv"],
    );
    let shell = Shell::saying(&repo, []);
    let slips = [
        (&["-p", "/reveiw"][..], "the nearest is `/review`"),
        (&["-p", "/review all"], "there is no scope `all`"),
        (&["-p", "/fix"], "needs a finding"),
        (&["-p", " \n"], "empty"),
        (&["-p", "Hello", "--with", "claude"], "is a coding host"),
    ];
    for (flags, words) in slips {
        assert_says(repo.problem(&[&["shell"], flags].concat()).to_string(), &[words]);
    }
    assert_eq!(shell.prompt("/etc/hosts is wrong", &[]).json["text"], "Done.");
}
