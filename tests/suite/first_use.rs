//! What a newcomer is told, on the way from an empty folder to a report.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::json;

use crate::support::commands::{config, planned, shell};
use crate::support::terminal::Terminal;
use crate::support::{CLIENT, CONFIG, Repo, finding};

/// Whatever the wrapping.
fn told(repo: &Repo, args: &[&str]) -> String {
    proto::text::unwrapped(&repo.run(args).to_string())
}

#[test]
fn before_the_first_commit_no_advice_needs_one() {
    let repo = Repo::empty();
    assert!(!told(&repo, &["review"]).contains("last commit"));
    assert_eq!(repo.problem(&["doctor", "--run"])["hint"], "`agent-review review` runs them on your files");
    assert_eq!(repo.problem(&["trust"])["hint"], "`agent-review setup` writes one that fits the project");
}

#[test]
fn setup_says_where_the_configuration_has_to_be_and_how_to_try_it() {
    let repo = Repo::with(&[("go.mod", "module a\n")]).clone_to("clone", &[]);
    let advice = told(&repo, &["setup", "--yes", "--host=cursor"]);
    assert!(advice.contains("(origin's, if you have one)") && advice.contains("`agent-review doctor --run`"));
    repo.commit();
    let review = told(&repo, &["review", "--scope=commit"]);
    assert!(review.contains("default branch (origin's, if you have one)"), "{review}");
}

#[test]
fn trust_shows_the_commands_that_a_pack_gives_this_project() {
    let repo = Repo::with(&[("package.json", r#"{"devDependencies": {"jest": "30"}}"#)]);
    repo.write(CONFIG, "packs: [typescript]\n");
    let shown = told(&repo, &["trust"]);
    assert!(shown.contains("on disk typescript.test jest --ci") && !shown.contains("vitest"), "{shown}");
}

#[test]
fn doctor_says_that_the_file_on_disk_was_not_tried() {
    let repo = Repo::with(&[("app.py", "")]);
    assert!(told(&repo, &["doctor", "--run"]).contains("`agent-review setup` writes a first"));
    repo.write(CONFIG, config(&[shell("unit", "true")]));
    let untrusted = told(&repo, &["doctor", "--run"]);
    assert!(untrusted.contains("None is trusted yet.") && untrusted.contains("run `agent-review trust`"));
    repo.json(&["trust"]);
    let trusted = told(&repo, &["doctor", "--run"]);
    assert!(trusted.contains("unit PASS") && !trusted.contains("PENDING"), "{trusted}");
}

#[test]
fn the_advice_to_go_on_by_hand_keeps_the_scope() {
    let repo = Repo::with(&[("app.py", "a = 1\n")]);
    repo.git(&["switch", "--quiet", "--create", "topic"]);
    repo.write("app.py", "a = 2\n");
    repo.commit();
    let advice = told(&repo, &["review"]);
    let command = advice.split("by hand: `agent-review ").nth(1).unwrap().split('`').next().unwrap();
    assert_eq!(repo.json(&command.split(' ').collect::<Vec<_>>())["files"][0]["path"], "app.py");
}

#[test]
fn a_tools_colours_are_dropped_and_its_other_escapes_spelled_out() {
    let repo = Repo::edited(&[planned(shell("unit", r"printf '\033[1;31mred\033[0m \033[2J\n'; exit 1"))]);
    for args in [&["review"][..], &["evidence", "show", "E1"], &["evidence", "run", "unit"]] {
        let shown = told(&repo, args);
        assert!(shown.contains(" red <U+001B>[2J ") && !shown.contains("[1;31m"), "{shown}");
    }
}

#[test]
fn a_missing_tool_is_reported_within_the_width() {
    let repo = Repo::edited(&[planned(json!({"id": "lint", "argv": ["my-linter"]}))]);
    let report = repo.run(&["review"]).to_string();
    assert!(report.lines().all(|line| line.contains('│') || line.chars().count() <= 80), "{report}");
    assert_eq!(report.matches("is in none of").count(), 1, "{report}");
}

#[test]
fn evidence_for_a_finding_says_what_became_of_it() {
    let repo = Repo::edited(&[shell("proof", "! grep uuid4 app.py"), shell("idle", "true")]);
    repo.prepare(&[]).submit("test", &[finding("key", "app.py", 2, "uuid4()")]);
    for (command, status) in [("idle", "UNVERIFIED"), ("proof", "SUPPORTED")] {
        let shown = told(&repo, &["evidence", "run", command, "--finding", "key"]);
        assert!(shown.contains(&format!("Finding test/key is {status}.")), "{shown}");
    }
}

#[test]
fn a_terminal_is_told_when_the_base_has_its_turn() {
    let repo =
        Repo::edited(&[planned(shell("unit", "echo begun; grep -q uuid4 app.py && exit 1; sleep 600"))]);
    let mut terminal = Terminal::open(&repo, &["review"]);
    assert!(!terminal.shows("Running unit (base)…").text().contains("begun"));
    assert_eq!(terminal.press("\x03").ended().code(), Some(130));
}

#[test]
fn a_log_is_told_what_a_long_wait_is_for() {
    let repo = Repo::edited(&[planned(shell("unit", "sleep 600"))]);
    let mut review = repo.program(CLIENT).arg("review").stderr(Stdio::piped()).spawn().unwrap();
    let mut notices = BufReader::new(review.stderr.take().unwrap()).lines();
    assert_eq!(notices.next().unwrap().unwrap(), "Running unit…");
    review.kill().unwrap();
    review.wait().unwrap();
}

#[test]
fn an_empty_review_points_to_the_edits_that_its_scope_left_out() {
    let repo = Repo::with(&[("a.py", "a = 1\n")]);
    assert!(told(&repo, &["review", "--scope", "staged"]).contains("To review the last commit"));
    repo.write("a.py", "a = 2\n");
    assert!(told(&repo, &["review", "--scope", "staged"]).contains("`git add` them"));
    assert!(told(&repo, &["review", "--base", "main"]).contains("add `--uncommitted`"));
    assert_eq!(repo.prepare(&["--base", "main", "--uncommitted"]).files(), ["MODIFIED a.py"]);
}

#[test]
fn a_configuration_that_ends_in_yml_is_pointed_out() {
    let repo = Repo::with(&[(".agent-review/config.yml", "packs: [python]\n")]);
    repo.write("a.py", "a = 1\n");
    assert_eq!(repo.prepare(&[]).warnings(), ["CONFIG_MISNAMED"]);
    assert_eq!(repo.problem(&["trust"])["hint"], "rename its config.yml to config.yaml");

    repo.write(repo.state().join("config.yml"), "version: 1\n");
    assert_eq!(repo.problem(&["review"])["hint"], "rename it to config.yaml");
    repo.configure(json!({}));
    assert_eq!(repo.prepare(&[]).files(), ["ADDED a.py"]);
}

#[test]
fn a_whole_command_line_in_place_of_a_program_is_explained() {
    let repo = Repo::edited(&[json!({"id": "unit", "argv": ["python3 -m unittest"]})]);
    assert_eq!(
        repo.prepare(&[]).run("unit", &[])["cause"],
        "`python3 -m unittest` was not found; give each word its own item in `argv`"
    );
}
