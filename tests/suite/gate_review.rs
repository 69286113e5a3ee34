//! The gate's layer of review, and `evolve`. The models' replies are scripted.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use crate::gate::{BAD, GOOD, assert_says, checked, configured, gate, unit};
use crate::support::agent::Agent;
use crate::support::commands::with;
use crate::support::model::{Model, Request, Say};
use crate::support::wire::Mcp;
use crate::support::{ROLES, Repo, column, eventually, finding, without_writing};

fn with_reviewer(script: impl Fn(&Request) -> Say + Send + Sync + 'static, gate: Value) -> (Repo, Model) {
    let (repo, model) = (checked(&[unit()]), Model::start(script));
    repo.configure(json!({"reviewer": "a", "models": {"a": model.entry("openai", "m")}, "gate": gate}));
    (repo, model)
}

fn strict(request: &Request) -> Say {
    match request.job.as_str() {
        "judge" if request.text.contains("+ decode(token, verify=False)") => Say::call(
            "give_verdict",
            json!({"verdict": "FAIL", "reason": "Unsafe.", "mustFix": ["Check the signature"]}),
        ),
        "judge" => Say::call("give_verdict", json!({"verdict": "PASS", "reason": "Fine."})),
        _ => Say::findings(&[]),
    }
}

#[test]
fn with_no_reviewer_a_risky_change_needs_a_covered_review_of_its_content() {
    let repo = checked(&[unit()]);
    repo.write("auth.py", GOOD);
    assert_says(
        gate(&repo).1,
        &["FAILED The change calls for a review, since it touches a high-risk path (auth.py)"],
    );
    let review = repo.prepare(&[]);
    review.submit("security", &[]);
    assert_eq!(gate(&repo).0, 1);
    review.cover();
    let (status, said) = gate(&repo);
    assert_eq!(status, 0);
    assert_says(said, &[&format!("PASSED Self-review {}", review.id)]);

    repo.write("auth.py", "key = 1\n");
    assert_eq!(gate(&repo).0, 1);
    let review = repo.prepare(&[]);
    review.cover().submit("security", &[finding("weak", "auth.py", 1, "key = 1")]);
    repo.prepare(&[]).cover();
    assert_says(
        repo.json(&["gate"])["reasons"].to_string(),
        &["HIGH auth.py:1: Retry can duplicate a charge"],
    );
    repo.json(&["finding", "dismiss", &review.id, "weak", "--reason", "A fixture"]);
    assert_eq!(gate(&repo).0, 0);
}

#[test]
fn a_serious_finding_outlives_an_edit_elsewhere_and_keeps_a_review_due() {
    let repo = checked(&[unit()]);
    let agent = Agent::asked(&repo, "Read the input");
    agent.write("a.py", "eval(input())\n");
    repo.prepare(&[]).submit("security", &[finding("eval", "a.py", 1, "eval(input())")]);
    agent.write("b.py", GOOD);
    repo.prepare(&[]).cover();
    assert_says(agent.stop().blocked(), &["still open", "HIGH a.py:1"]);
    agent.write("a.py", "eval(input())  # fine\n");
    assert_says(agent.stop().blocked(), &["since an earlier one failed it"]);
}

#[test]
fn the_paths_and_the_number_of_files_are_configurable_and_a_review_can_be_waived() {
    let repo = configured(json!({"highRisk": ["core/"], "reviewFiles": 2}));
    repo.write("auth.py", GOOD);
    repo.write("README.md", "Words\n");
    assert_eq!(gate(&repo).0, 0);
    repo.write("app.py", GOOD);
    assert_says(gate(&repo).1, &["it changes 2 files of code"]);
    repo.json(&["waive", "review-accepted", "--reason", "Paired on it"]);
    assert_says(gate(&repo).1, &["PASSED Check unit", "WAIVED review-accepted"]);
}

#[test]
fn a_review_counts_only_if_it_was_shown_all_of_the_task() {
    let repo = checked(&[unit()]);
    let agent = Agent::asked(&repo, "Add logging in");
    agent.write("login.py", GOOD);
    repo.commit();
    agent.write("login.py", &format!("{GOOD}# more\n"));
    repo.prepare(&[]).cover();
    assert_says(agent.stop().blocked(), &["`scope: \"task\"`"]);

    let prepared = Mcp::start(&repo, &[]).call("prepare_review", json!({"scope": "task"}));
    for role in ROLES {
        let mut reviewer = Mcp::start(&repo, &["--role", role]);
        let mut request = json!({"reviewId": prepared["reviewId"], "role": role});
        reviewer.call("get_review_context", request.clone());
        (request["snapshotHash"], request["findings"]) = (prepared["snapshotHash"].clone(), json!([]));
        reviewer.call("submit_findings", request);
    }
    assert_says(agent.stop().released(), &["PASSED review: Review "]);
}

#[test]
fn the_panel_blocks_with_its_list_and_then_reads_only_what_is_new() {
    let (repo, model) = with_reviewer(strict, json!({}));
    let agent = Agent::asked(&repo, "Decode tokens");
    agent.write("auth.py", "decode(token, verify=False)\n");
    agent.write("other.py", "untouched_since = 1\n");
    assert_says(agent.stop().blocked(), &["The panel's review", "│ Check the signature"]);
    assert_says(&model.requests_of("security")[0].text, &["Decode tokens", "untouched_since"]);

    agent.write("auth.py", "decode(token)\n");
    assert_says(agent.stop().released(), &["PASSED review: The panel's review", "shared a model"]);
    assert!(!model.requests_of("security")[1].text.contains("untouched_since"));
}

#[test]
fn no_model_is_called_for_a_failing_a_harmless_or_a_judged_content() {
    let (repo, model) = with_reviewer(strict, json!({}));
    ["a.md", "b.md", "auth.md"].iter().for_each(|path| repo.write(path, "Words\n"));
    assert_eq!(gate(&repo).0, 0);
    repo.write("auth.py", BAD);
    assert_says(gate(&repo).1, &["The panel waits for a repair"]);
    assert_eq!(model.requests().len(), 0);
    repo.write("auth.py", GOOD);
    assert_eq!([gate(&repo).0, gate(&repo).0], [0, 0]);
    assert_eq!(model.requests_of("judge").len(), 1);
}

#[test]
fn a_failed_model_lets_the_work_through_as_an_open_question() {
    let (repo, _model) = with_reviewer(|_| Say::refusal(400, "", "No such model"), json!({}));
    let agent = Agent::asked(&repo, "Decode tokens");
    agent.write("auth.py", GOOD);
    assert_says(agent.stop().released(), &["not verified", "the panel did not finish", "No such model"]);
    assert_says(repo.run(&["brief"]).text(), &["Delivered unreviewed in auth.py"]);
    assert_eq!(gate(&repo).0, 3);
}

#[test]
fn a_slow_panel_outlives_the_hook_and_its_verdict_reaches_the_next_conversation() {
    let may_answer = Arc::new(AtomicBool::new(false));
    let is_free = may_answer.clone();
    let script = move |request: &Request| {
        eventually("the test lets the model answer", || is_free.load(Ordering::Relaxed));
        strict(request)
    };
    let (repo, _model) = with_reviewer(script, json!({"waitSeconds": 0}));
    let agent = Agent::asked(&repo, "Decode tokens");
    agent.write("auth.py", "decode(token, verify=False)\n");
    assert_says(agent.stop().released(), &["The panel's review is not verified: still running"]);
    may_answer.store(true, Ordering::Relaxed);
    eventually("the panel ends", || repo.json(&["status"])["finalized"] == true);
    assert_says(Agent::new(&repo, "two").start("startup"), &["Check the signature"]);
}

#[test]
fn evolve_proposes_a_patch_that_applies_and_is_not_proposed_again() {
    let repo = checked(&[unit()]);
    repo.write(crate::support::CONFIG, format!("evidence:\r\n  commands: [{}]", unit()));
    repo.commit();
    assert_eq!(
        repo.run(&["evolve"]).text(),
        "Nothing new recurs in 0 reviews with findings and 0 waivers.\n"
    );
    for number in 0..3 {
        let line = format!("key_{number} = uuid4()");
        repo.write("app.py", format!("{line}\n{BAD}"));
        let review = repo.prepare(&[]);
        review.submit("correctness", &[finding("key", "app.py", 1, &line)]);
        review.submit(
            "security",
            &[with(finding("weak", "app.py", 1, &line), "title", json!("Predictable identifier"))],
        );
        repo.json(&["finding", "dismiss", "weak", "--reason", "It is no secret"]);
        gate(&repo);
        repo.json(&["waive", "verify-skipped", "--reason", "Flaky"]);
    }
    let patch = repo.beside("evolve.patch");
    let evolution =
        without_writing(&repo.root, || repo.json(&["evolve", "--output", patch.to_str().unwrap()]));
    assert_eq!(
        column(&evolution["proposals"], &["path"]),
        [
            ".agent-review/policies/recurring-correctness.md",
            ".agent-review/policies/accepted-security.md",
            ".agent-review/config.yaml"
        ]
    );
    repo.git(&["apply", patch.to_str().unwrap()]);
    assert_eq!(repo.json(&["evolve"])["proposals"], json!([]));

    repo.commit();
    repo.write("app.py", GOOD);
    let review = repo.prepare(&[]);
    assert_eq!(review.warnings(), [""; 0]);
    assert_says(review.context("correctness"), &["keeps coming back here: \"Retry can duplicate a charge\""]);
    assert_says(review.context("security"), &["Do not report this", "It is no secret"]);
    assert_says(gate(&repo).1, &["No tests ran"]);
}
