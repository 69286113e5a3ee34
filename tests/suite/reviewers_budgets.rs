//! `review --with` within its bounds: turns, a model's window, budgets, and resuming. The replies are scripted.

use std::process::Stdio;

use rustix::process::Signal;
use serde_json::json;

use crate::support::commands::with;
use crate::support::model::{End, Model, Request, Say};
use crate::support::seats::{fault, review, scripted};
use crate::support::{ROLES, Repo, column, eventually, signal};

/// Returns its lines.
fn add_large_change(repo: &Repo) -> Vec<String> {
    let lines: Vec<String> =
        (0..1_200).map(|n| format!("rate_{n} = lookup('code {n}', percent={n})")).collect();
    lines
        .chunks(100)
        .enumerate()
        .for_each(|(n, chunk)| repo.write(format!("rates/r{n}.py"), chunk.join("\n") + "\n"));
    lines
}

#[test]
fn a_model_that_only_looks_around_is_stopped() {
    let (repo, model) = scripted(|request| match request.job.as_str() {
        "test" => Say::call("get_review_context", json!({"path": "app.py"})),
        _ => Say::findings(&[]),
    });
    let (status, report) = review(&repo, &["--with", "a"]);
    assert_eq!((status, model.requests_of("test").len()), (3, 40));
    assert!(model.requests_of("test")[39].last.contains("Call `submit_findings` now"));
    assert!(report["blindSpots"][0]["message"].as_str().unwrap().contains("no answer in 40 turns"));
}

#[test]
fn a_change_too_large_for_the_window_is_split_and_not_cut() {
    for is_told in [true, false] {
        let fits = |request: &Request| request.text.len() < 36_000;
        let model = Model::start(move |request| match fits(request) {
            true => Say::findings(&[with(
                with(fault(), "severity", json!("INFO")),
                "title",
                json!(request.earlier.to_string()),
            )]),
            false => Say::refusal(400, "", "This model's maximum context length is 12000 tokens"),
        });
        let repo = Repo::edited(&[]);
        let entry =
            with(model.entry("openai", "m"), "contextTokens", json!(if is_told { 12_000 } else { 200_000 }));
        repo.configure(json!({"models": {"a": entry}}));
        let lines = add_large_change(&repo);
        let (status, report) = review(&repo, &["--with", "a"]);
        assert_eq!((status, &report["outcome"]), (0, &json!("CLEAN")), "{}", report["blindSpots"]);
        assert_eq!(model.requests().iter().all(fits), is_told);
        for role in ROLES {
            let read: String =
                model.requests_of(role).into_iter().filter(fits).map(|request| request.text).collect();
            assert!(lines.iter().all(|line| read.contains(line)), "{role}");
        }
    }
}

#[test]
fn over_the_budget_the_riskiest_files_are_reviewed_and_the_rest_waits() {
    let (repo, model) = scripted(|_| Say::findings(&[]));
    let lines = add_large_change(&repo);
    repo.write("zz/auth.py", "allowed = True\n");
    let outcome = repo.run(&["review", "--json", "--with", "a", "--budget-tokens", "120000"]);
    let report = outcome.reply();
    assert!(
        outcome.stderr.contains("Estimate: about") && outcome.stderr.contains("only the riskiest"),
        "{outcome}"
    );
    assert_eq!(
        (outcome.status, &report["outcome"], &report["blindSpots"][0]["code"]),
        (3, &json!("INCOMPLETE"), &json!("BUDGET_REACHED"))
    );
    let [first] = &model.requests_of("security")[..] else { panic!("{outcome}") };
    assert!(first.text.contains("allowed = True"));
    let unread = report["coverage"]["roles"][1]["unread"].as_array().unwrap();
    for (file, lines) in lines.chunks(100).enumerate() {
        let is_whole = lines.iter().all(|line| first.text.contains(line));
        assert_eq!(unread.contains(&json!(format!("rates/r{file}.py"))), !is_whole);
    }

    let (status, report) = review(&repo, &["--with", "a"]);
    assert_eq!((status, &report["outcome"]), (0, &json!("CLEAN")));
    assert!(!model.requests_of("security")[1].text.contains("allowed = True"));
}

#[test]
fn cost_and_time_are_kept_while_models_run() {
    let model = Model::start(|request| match request.model.as_str() {
        "slow" => Say::default().ending(End::Never),
        _ => Say::call("get_review_context", json!({"path": "app.py"})),
    });
    let repo = Repo::edited(&[]);
    let priced = with(model.entry("anthropic", "busy"), "price", json!({"input": 1, "output": 10}));
    repo.configure(
        json!({"budget": {"cost": 0.15}, "models": {"busy": priced, "slow": model.entry("openai", "slow")}}),
    );
    let (status, report) = review(&repo, &["--with", "busy"]);
    let cost = report["models"]["usage"]["costMillionths"].as_u64().unwrap();
    assert!(
        status == 3 && cost == 2_000 * model.requests().len() as u64 && (100_000..=150_000).contains(&cost),
        "{cost}"
    );
    let (status, report) = review(&repo, &["--with", "slow", "--budget-seconds", "1"]);
    assert!(status == 3 && report["blindSpots"][0]["message"].as_str().unwrap().contains("seconds ran out"));
}

#[test]
fn a_review_that_was_broken_off_resumes_without_its_finished_roles() {
    for how in [Signal::INT, Signal::KILL] {
        let (repo, model) = scripted(|request| match (request.job.as_str(), request.earlier) {
            ("test", 0) => Say::default().ending(End::Never),
            _ => Say::findings(&[]),
        });
        let mut client = repo.program(crate::support::CLIENT);
        let client = client
            .args(["review", "--with", "a"])
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let submitted = || column(&repo.json(&["status"])["roles"], &["submitted"]).join(" ");
        eventually("three roles finish", || {
            model.requests().len() == 4 && submitted() == "true true true false"
        });
        let id = repo.json(&["status"])["reviewId"].clone();
        signal(client.id(), how);
        assert_eq!(client.wait_with_output().unwrap().status.code(), (how == Signal::INT).then_some(130));

        let (status, report) = review(&repo, &["--with", "a"]);
        assert_eq!(
            (status, &report["outcome"], &report["reviewId"], model.requests().len()),
            (0, &json!("CLEAN"), &id, 5)
        );
        // A finished review is not taken up.
        review(&repo, &["--with", "a"]);
        assert_eq!(model.requests().len(), 9);
    }
}
