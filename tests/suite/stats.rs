//! `stats`: each finding and each conversation counts once. The models' replies are scripted.

use serde_json::{Value, json};

use crate::support::commands::{shell, with};
use crate::support::model::{Model, Say};
use crate::support::{Repo, column, finding};

const COUNTS: [&str; 7] =
    ["findings", "unverified", "supported", "verified", "refuted", "dismissed", "fixed"];

fn rows(stats: &Value, table: &str, names: &[&str]) -> Vec<String> {
    column(&stats[table], &[names, &COUNTS].concat())
}

#[test]
fn a_carried_finding_counts_once_under_the_last_that_became_of_it() {
    let repo = Repo::edited(&[shell("unit", "! grep uuid4 app.py")]);
    let first = repo.prepare(&[]);
    let lines = [("a", 1, "def pay"), ("b", 2, "key = uuid4()"), ("c", 3, "return send")];
    first.submit("correctness", &lines.map(|(id, line, quote)| finding(id, "app.py", line, quote)));
    first.submit("security", &[finding("d", "app.py", 2, "key = uuid4()")]);
    first.run("unit", &["--finding", "b"]);
    repo.json(&["finding", "verify", "a", "--reason", "It is so."]);

    repo.write("more.py", "x = 1\n");
    let second = repo.prepare(&["--since", &first.id]);
    repo.json(&["finding", "dismiss", "a", "--reason", "It is meant."]);
    repo.json(&["finding", "refute", &first.id, "d", "--reason", "It is not so."]);
    repo.prepare(&["--since", &second.id]);

    insta::assert_snapshot!(repo.run(&["stats"]), @r"
    3 reviews of this repository

    Role         Found  Unverified  Supported  Verified  Refuted  Dismissed  Fixed
    correctness      3           1          1         0        0          1      0
    security         1           0          0         0        1          0      0

    Model        Found  Unverified  Supported  Verified  Refuted  Dismissed  Fixed
    (by script)      4           1          1         0        1          1      0

    Total            4           1          1         0        1          1      0
    [exit 0]
    ");
}

#[test]
fn models_are_told_apart_and_their_carried_work_counts_once_even_after_gc() {
    let proof = json!({"commandId": "unit", "finding": "new-key"});
    let model = Model::start(move |request| match (request.job.as_str(), request.turn) {
        ("correctness", 0) => Say::findings(&[finding("new-key", "app.py", 2, "key = uuid4()")]),
        ("correctness", _) => Say::text("Done."),
        ("verifier", 0) => Say::call("run_evidence", &proof),
        ("verifier", _) => Say::call("judge_finding", json!({"verdict": "VERIFIED", "reason": "It fails."})),
        ("fixer", _) => Say::call(
            "propose_fix",
            json!({"edits": [{"path": "app.py", "old": "uuid4()", "new": "order.key"}]}),
        ),
        ("confirmer", _) => Say::call("judge_fix", json!({"fixed": true, "reason": "One key."})),
        _ => Say::findings(&[]),
    });
    let repo = Repo::edited(&[shell("unit", "! grep uuid4 app.py")]);
    let priced = with(model.entry("openai", "ma"), "price", json!({"input": 1000, "output": 1000}));
    repo.configure(json!({"reviewer": "a", "seats": {"verifier": "b"}, "models": {"a": priced, "b": model.entry("anthropic", "mb")}}));
    let first = repo.json(&["review"]);
    repo.json(&["fix", "new-key"]);
    let models = repo.json(&["report"])["models"].take();
    repo.prepare(&["--since", first["reviewId"].as_str().unwrap()]);

    let stats = repo.json(&["stats"]);
    assert_eq!(
        rows(&stats, "byModel", &["name", "model", "conversations"]),
        ["a ma 5 1 0 0 0 0 0 1", "b mb 2 0 0 0 0 0 0 0"]
    );
    assert_eq!(
        column(&stats["byRole"], &["role", "conversations"]),
        ["correctness 4", "security 1", "architecture 1", "test 1"]
    );
    let time: u64 =
        models["work"].as_array().unwrap().iter().map(|work| work["durationMs"].as_u64().unwrap()).sum();
    assert_eq!((&stats["total"]["usage"], &stats["total"]["durationMs"]), (&models["usage"], &json!(time)));
    let table = repo.run(&["stats"]);
    assert!(["a (ma)", "Tokens", "Cost"].iter().all(|word| table.text().contains(word)), "{table}");

    repo.json(&["gc", "--keep-days", "0", "--keep-latest", "1"]);
    let left = repo.json(&["stats"]);
    assert_eq!((&left["reviews"], &left["total"]["findings"]), (&json!(1), &json!(1)));
    assert_eq!(left["total"]["usage"], stats["total"]["usage"]);
}

#[test]
fn it_covers_all_worktrees_of_this_repository_or_every_repository() {
    let repo = Repo::edited(&[]);
    insta::assert_snapshot!(repo.run(&["stats"]), @r"
    0 reviews of this repository
    No finding yet. `agent-review review --with MODEL` adds reviewers.
    [exit 0]
    ");
    repo.git(&["worktree", "add", "--quiet", "../second"]);
    for place in [repo.clone(), repo.at("../second"), repo.clone_to("other", &[])] {
        place.write("new.py", "x = 1\n");
        place.prepare(&[]).submit("test", &[finding("x", "new.py", 1, "x = 1")]);
    }
    assert_eq!(rows(&repo.json(&["stats"]), "byModel", &["channel"]), ["script 2 2 0 0 0 0 0"]);
    let outside = repo.at("..");
    assert_eq!(rows(&outside.json(&["stats", "--all"]), "byRole", &["role"]), ["test 3 3 0 0 0 0 0"]);
    assert_eq!(outside.error(&["stats"]), "NOT_A_REPOSITORY");
}
