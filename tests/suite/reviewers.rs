//! `review --with`: who is seated, repair of submissions, and verifiers. The replies are scripted.

use std::sync::Barrier;

use serde_json::json;

use crate::support::commands::{planned, shell, with};
use crate::support::model::{APIS, Model, Say};
use crate::support::seats::{fault, review, scripted, seated};
use crate::support::{Repo, column, without_writing};

fn verdict(verdict: &str) -> Say {
    Say::call("judge_finding", json!({"verdict": verdict, "reason": "I looked."}))
}

#[test]
fn four_roles_run_at_once_and_another_model_proves_the_serious_finding() {
    for api in APIS {
        let together = Barrier::new(4);
        let model = Model::start(move |request| {
            if request.turn == 0 && request.job != "verifier" {
                together.wait();
            }
            match (request.job.as_str(), request.turn) {
                ("correctness", 0) => {
                    Say::call("get_review_context", json!({"symbol": "pay", "reviewId": "other", "path": ""}))
                }
                ("correctness", 1) => Say::findings(&[fault()]),
                ("security", 0) => {
                    Say::findings(&[with(fault(), "title", json!("A retry duplicates the charge"))])
                }
                ("verifier", 0) => {
                    Say::call("run_evidence", json!({"commandId": "unit", "finding": "correctness/new-key"}))
                }
                ("verifier", _) => verdict("VERIFIED"),
                (_, 0) => Say::findings(&[]),
                _ => Say::text("Done."),
            }
        });
        let repo = seated(Repo::edited(&[planned(shell("unit", "! grep uuid4 app.py"))]), &model, api);
        let (status, report) =
            without_writing(&repo.root, || review(&repo, &["--with", "a", "--with", "verifier=b"]));

        let findings =
            column(&report["findings"], &["role", "status", "model", "judgements/0/model", "evidence"]);
        assert_eq!(
            (status, findings),
            (1, vec![r#"correctness VERIFIED a b ["E2"]"#.into(), "security VERIFIED a b []".into()])
        );
        assert_eq!(column(&report["duplicates"][0], &["role"]), ["correctness", "security"]);
        assert_eq!(
            (&report["coverage"]["complete"], &report["models"]["usage"]["outputTokens"]),
            (&json!(true), &json!(900))
        );
        assert!(model.requests_of("correctness")[1].last.contains("return send(key)"));
        assert!(model.requests_of("verifier")[1].last.contains("INTRODUCED"));
        assert!(
            model
                .requests_of("test")
                .iter()
                .all(|request| request.text.contains("FAIL") && !request.text.contains("new-key"))
        );
        assert!(
            model
                .requests()
                .iter()
                .all(|request| !request.text.contains("flawless") && !request.text.contains("The Author"))
        );
        assert!(repo.run(&["report"]).text().contains("Also reported as security/new-key by model a"));
    }
}

#[test]
fn only_a_verdict_closes_a_finding() {
    for (say, status, outcome, exit) in [
        (verdict("REFUTED"), "REFUTED", "CLEAN", 0),
        (verdict("UNSURE"), "UNVERIFIED", "ISSUES_FOUND", 1),
        (Say::refusal(400, "", "No"), "UNVERIFIED", "ISSUES_FOUND", 1),
    ] {
        let (repo, model) = scripted(move |request| match request.job.as_str() {
            "correctness" => Say::findings(&[
                fault(),
                with(with(fault(), "findingId", json!("nit")), "severity", json!("INFO")),
            ]),
            "verifier" => say.clone(),
            _ => Say::findings(&[]),
        });
        let (code, report) = review(&repo, &["--with", "a,b"]);
        assert_eq!(
            (code, &report["outcome"], &report["findings"][0]["status"]),
            (exit, &json!(outcome), &json!(status))
        );
        assert_eq!(model.requests_of("verifier")[0].model, "mb");
        assert!(model.requests().iter().all(|request| request.model != "mc"));
    }
}

#[test]
fn code_goes_to_no_model_that_was_not_named() {
    let (repo, model) = scripted(|_| Say::findings(&[]));
    review(&repo, &[]);
    let models = json!({"a": model.entry("openai", "ma"), "b": model.entry("openai", "mb")});
    repo.configure(json!({"reviewer": "a", "seats": {"security": "b"}, "models": models}));
    review(&repo, &["--no-models"]);
    assert!(model.requests().is_empty());

    let seats = |flags: &[&str]| {
        let mut seats = column(&review(&repo, flags).1["models"]["work"], &["subject", "models/0/name"]);
        seats.sort();
        seats.join(", ")
    };
    assert_eq!(seats(&[]), "architecture a, correctness a, security b, test a");
    assert_eq!(seats(&["--with", "A"]), "architecture a, correctness a, security a, test a");
    assert_eq!(repo.error(&["review", "--with", "clade"]), "UNKNOWN_MODEL");
    assert_eq!(repo.error(&["review", "--with", "securty=b"]), "UNKNOWN_ROLE");
}

#[test]
fn a_faulty_model_entry_is_named_without_quoting_a_key() {
    let repo = Repo::edited(&[]);
    for (entry, cause) in [
        (json!({"api": "openai", "model": "m", "keyEnv": "sk-secret"}), "not the key"),
        (json!({"baseUrl": "https://me:secret@example.invalid"}), "no password"),
        (json!({"baseUrl": "localhost:8080"}), "http://"),
        (json!({"host": "claude", "fallback": ["nobody"]}), "`nobody` is neither"),
        (json!({}), "give a `baseUrl`"),
    ] {
        repo.configure(json!({"models": {"main": entry}}));
        let message = repo.problem(&["review", "--with", "main"])["message"].to_string();
        assert!(message.contains(cause) && !message.contains("secret"), "{message}");
    }
}

#[test]
fn a_refused_submission_is_repaired_but_never_into_an_empty_one() {
    let (repo, model) = scripted(|request| match (request.job.as_str(), request.turn) {
        ("correctness" | "security", 0) => Say::findings(&[with(fault(), "quote", json!("not there"))]),
        ("correctness", _) => Say::findings(&[with(fault(), "severity", json!("LOW"))]),
        ("architecture", 0) => Say::call("submit_findings", r#"{"findings": [{"findingId": "#),
        _ => Say::findings(&[]),
    });
    let (status, report) = review(&repo, &["--with", "a"]);
    assert!(model.requests_of("correctness")[1].last.contains("findings[0].quote"));
    assert_eq!(
        (status, column(&report["coverage"]["roles"], &["submitted"]).join(" ")),
        (3, "true false false true".into())
    );
    let kept = column(&report["models"]["work"], &["result", "reply"]);
    assert_eq!(kept.iter().filter(|work| *work == r#"FAILED submit_findings({"findings":[]})"#).count(), 2);
}

#[test]
fn what_a_reviewer_said_before_is_not_lost_on_the_way_to_an_empty_submission() {
    let misquoted = || with(fault(), "quote", json!("not there"));
    let twice = Say {
        calls: [Say::findings(&[]).calls, Say::findings(&[misquoted()]).calls].concat(),
        ..Say::default()
    };
    let unread = r#"I could not open the change. {"findings": []}"#;
    let asked = json!({"findings": [], "openQuestions": ["I was unable to read the diff."]});
    let aside = with(
        with(with(fault(), "findingId", json!("ok")), "title", json!("Fine")),
        "severity",
        json!("INFO"),
    );
    for (first, then, exit, question) in [
        (twice, Say::findings(&[]), 3, ""),
        (Say::text("**Severity: HIGH** Line 2 charges twice."), Say::findings(&[]), 3, ""),
        (Say::text(unread), Say::text(unread), 3, ""),
        (Say::call("submit_findings", &asked), Say::call("submit_findings", &asked), 3, ""),
        (Say::text("Line 2 is odd."), Say::findings(&[]), 0, "wrote: Line 2 is odd."),
        (
            Say::findings(&[misquoted()]),
            Say::findings(&[aside]),
            0,
            "refused: HIGH, Retry can duplicate a charge",
        ),
    ] {
        let (repo, _) = scripted(move |request| match (request.job.as_str(), request.turn) {
            ("test", 0) => first.clone(),
            ("test", _) => then.clone(),
            _ => Say::findings(&[]),
        });
        let (status, report) = review(&repo, &["--with", "a"]);
        assert!(status == exit && report["openQuestions"].to_string().contains(question), "{report}");
    }
}
