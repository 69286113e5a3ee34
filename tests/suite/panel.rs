//! `review --panel`: its two reviewers and its judge. The replies are scripted.

use serde_json::json;

use crate::support::commands::with;
use crate::support::model::{Request, Say};
use crate::support::seats::{fault, review, scripted};
use crate::support::{Repo, column};

fn panel(request: &Request) -> Say {
    match (request.job.as_str(), request.turn) {
        ("panel-omissions", _) => Say::findings(&[with(fault(), "severity", json!("MEDIUM"))]),
        ("judge", 0) => {
            Say::call("give_verdict", json!({"verdict": "FAIL", "reason": "It can charge twice."}))
        }
        ("judge", _) => Say::text(
            json!({"verdict": "FAIL", "reason": "It can charge twice.", "mustFix": ["Keep the key"]}),
        ),
        _ => Say::findings(&[]),
    }
}

#[test]
fn a_panel_of_three_models_can_fail_a_change() {
    let (repo, model) = scripted(panel);
    let (status, report) = review(&repo, &["--panel", "--with", "a,b,c"]);
    assert_eq!(
        (status, &report["panel"]["mustFix"], &report["warnings"]),
        (1, &json!(["Keep the key"]), &json!([]))
    );
    assert_eq!(
        ["panel-omissions", "panel-attack", "judge"].map(|job| model.requests_of(job).remove(0).model),
        ["ma", "mb", "mc"]
    );
    let case = &model.requests_of("judge")[0].text;
    assert!(
        case.contains("finding panel-omissions/new-key") && case.contains("+     key = uuid4()"),
        "{case}"
    );
    assert!(repo.run(&["report", "--format", "markdown"]).text().contains("## Panel: FAIL"));

    let warnings = column(&review(&repo, &["--panel", "--with", "a,b"]).1["warnings"], &["code", "message"]);
    assert_eq!(
        warnings,
        [
            "SEATS_SHARE_MODEL These seats of the panel shared a model: judge (a), panel-omissions reviewer (a)."
        ]
    );
}

#[test]
fn a_panel_with_a_failed_seat_is_never_clean() {
    for (broken, words) in
        [("panel-attack", "The panel-attack reviewer did not"), ("judge", "The judge did not")]
    {
        let (repo, _) = scripted(move |request| match request.job.as_str() {
            job if job == broken => Say::text("Hm."),
            "judge" => Say::call("give_verdict", json!({"verdict": "PASS", "reason": "Fine."})),
            _ => Say::findings(&[]),
        });
        let (status, report) = review(&repo, &["--panel", "--with", "a"]);
        assert_eq!((status, &report["outcome"]), (3, &json!("INCOMPLETE")));
        assert!(
            report["blindSpots"][0]["message"].as_str().unwrap().starts_with(words),
            "{}",
            report["blindSpots"]
        );
    }
    assert_eq!(Repo::edited(&[]).error(&["review", "--panel"]), "UNKNOWN_MODEL");
}

#[test]
fn a_panels_fail_and_its_seats_survive_resuming() {
    for broken in ["test", "judge"] {
        let (repo, model) = scripted(move |request| match request.job.as_str() {
            job if job == broken && request.earlier < 4 => Say::text("Hm."),
            "judge" if broken == "test" && request.earlier == 0 => {
                panel(&Request { turn: 1, ..request.clone() })
            }
            "judge" => Say::call("give_verdict", json!({"verdict": "PASS", "reason": "Fine."})),
            _ => Say::findings(&[]),
        });
        let flags = ["--panel", "--with", "a,b,c"];
        review(&repo, &flags);
        review(&repo, &[]);
        repo.json(&["daemon", "stop"]);
        let (_, report) = review(&repo, &flags);
        assert_eq!(report["panel"]["verdict"], if broken == "test" { "FAIL" } else { "PASS" });
        assert_eq!((&report["coverage"]["complete"], &report["warnings"]), (&json!(true), &json!([])));
        assert_eq!(
            (model.requests_of("judge").pop().unwrap().model.as_str(), model.requests_of("security").len()),
            ("mc", 1)
        );
    }
}
