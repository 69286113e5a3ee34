//! `fix`: from a finding to its reproduction, a patch and `FIXED`. The replies are scripted; the tests are real.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::commands::{config, planned, with};
use crate::support::model::{Model, Request, Say};
use crate::support::{CONFIG, Repo, assert_schema, column, finding, wire, without_writing};

const FAULTY: &str = "def keys(order):\n    return [object(), object()]\n\n\ndef tries():\n    return 2\n";
const SUITE: &str = "import unittest, pay\n\n\nclass Pay(unittest.TestCase):\n    def test_tries(self):\n        self.assertEqual(pay.tries(), 2)\n";
const PROOF: &str = "import pay\nassert len(set(pay.keys(7))) == 1\n";

pub fn cure() -> Value {
    json!({"path": "pay.py", "old": "(order):\n    return [object(), object()]", "new": "(order):\n    return [order, order]"})
}

pub fn propose(edits: &[Value]) -> Say {
    Say::call("propose_fix", json!({"edits": edits}))
}

/// A reviewed change with one finding, for which there is no evidence yet.
pub fn reviewed(
    line_end: &str,
    script: impl Fn(&Request) -> Option<Say> + Send + Sync + 'static,
) -> (Repo, Model) {
    let commands = [
        planned(json!({"id": "unit", "argv": ["sh", "./run.sh"]})),
        json!({"id": "one", "argv": ["python3", "{reproduction}"], "reproduction": "proof*.py"}),
    ];
    let sound = FAULTY.replace("[object(), object()]", "[order] * 2").replace('\n', line_end);
    let repo = Repo::with(&[
        ("pay.py", &sound),
        ("test_pay.py", SUITE),
        ("run.sh", "python3 -m unittest"),
        ("old notes.txt", "no\rend\r"),
        (CONFIG, &config(&commands)),
    ]);
    repo.write("pay.py", FAULTY.replace('\n', line_end));
    let model = Model::start(move |request| {
        script(request).unwrap_or_else(|| match (request.job.as_str(), request.turn) {
            ("correctness", 0) => {
                Say::findings(&[finding("new-key", "pay.py", 2, "return [object(), object()]")])
            }
            ("correctness", _) => Say::text("Done."),
            ("verifier", 0) => Say::call(
                "run_evidence",
                json!({"commandId": "one", "finding": "new-key", "reproduction": PROOF, "as": "proof.py"}),
            ),
            ("verifier", _) => {
                Say::call("judge_finding", json!({"verdict": "VERIFIED", "reason": "It fails."}))
            }
            ("fixer", _) => propose(&[cure()]),
            ("confirmer", _) => Say::call("judge_fix", json!({"fixed": true, "reason": "One key."})),
            _ => Say::findings(&[]),
        })
    });
    let models = json!({"a": with(model.entry("openai", "ma"), "fallback", json!(["b"])), "b": model.entry("anthropic", "mb")});
    repo.configure(json!({"reviewer": "a", "models": models}));
    repo.json(&["review", "--no-verify"]);
    (repo, model)
}

fn read(repo: &Repo, path: &str) -> String {
    fs::read_to_string(repo.root.join(path)).unwrap()
}

#[test]
fn a_finding_is_reproduced_fixed_confirmed_and_then_applied() {
    for line_end in ["\n", "\r\n"] {
        let others = [
            json!({"path": "docs/new page.md", "new": "One key"}),
            json!({"path": "old notes.txt", "delete": true}),
        ];
        let (repo, model) = reviewed(line_end, move |request| {
            (request.job == "fixer").then(|| propose(&[&[cure()], &others[..]].concat()))
        });
        let patch = repo.beside("fix.patch");
        let fixing = without_writing(&repo.root, || {
            repo.json(&["fix", "new-key", "--output", patch.to_str().unwrap()])
        });
        assert_eq!(
            (&fixing["status"], column(&fixing["rounds"], &["fixer", "verifier"])),
            (&json!("FIXED"), vec!["a b".into()])
        );
        assert!(model.requests_of("fixer")[0].text.contains("len(set(pay.keys(7)))"));
        repo.git(&["apply", "--check", patch.to_str().unwrap()]);

        // The reviewed bytes still have the fault.
        let report = repo.json(&["report"]);
        assert_schema("report", &report);
        assert_eq!(
            (&report["findings"][0]["status"], &report["outcome"]),
            (&json!("FIXED"), &json!("ISSUES_FOUND"))
        );
        let id = report["reviewId"].as_str().unwrap();
        assert_eq!(repo.prepare(&["--since", id]).status()["findings"][0]["status"], "VERIFIED");

        let asked = model.requests().len();
        repo.write("unrelated.py", "");
        fs::set_permissions(repo.root.join("pay.py"), fs::Permissions::from_mode(0o600)).unwrap();
        for _ in 0..2 {
            assert_eq!(repo.json(&["fix", id, "new-key", "--apply"])["applied"], true);
        }
        assert_eq!(repo.root.join("pay.py").metadata().unwrap().permissions().mode() & 0o777, 0o600);
        assert_eq!(
            read(&repo, "pay.py"),
            FAULTY.replace("object(), object()", "order, order").replace('\n', line_end)
        );
        assert!(read(&repo, "docs/new page.md") == "One key" && !repo.root.join("old notes.txt").exists());
        assert_eq!(model.requests().len(), asked);
        repo.remove("unrelated.py");
        assert_eq!(
            repo.prepare(&[]).prepared["contentId"],
            report["findings"][0]["judgements"][1]["fixedIn"]["contentId"]
        );
    }
}

#[test]
fn a_file_that_has_drifted_is_not_written() {
    let (repo, _) = reviewed("\n", |_| None);
    repo.write("pay.py", format!("{FAULTY}# Mine\n"));
    let outcome = without_writing(&repo.root, || repo.run(&["fix", "new-key", "--apply", "--json"]));
    assert_eq!((outcome.status, &outcome.reply()["drifted"]), (1, &json!(["pay.py"])));
}

#[test]
fn what_does_not_really_fix_it_is_refused_in_both_rounds() {
    let edit = |path: &str, old: &str, new: &str| json!({"path": path, "old": old, "new": new});
    for (edits, obstacle) in [
        (
            vec![edit("pay.py", "def keys", "# Fixed\ndef keys")],
            "the finding's evidence, one, still does not pass",
        ),
        (vec![cure(), edit("pay.py", "return 2", "return 3")], "check unit fails"),
        (
            vec![cure(), edit("pay.py", "return 2", "return 3"), edit("test_pay.py", ", 2)", ", 3)")],
            "it edits the test file test_pay.py",
        ),
        (vec![cure(), edit("pay.py", "return 2", "return 2  # noqa")], "suppression-added"),
        (vec![cure(), edit("run.sh", "python3", "true")], "it edits run.sh, which decides"),
        (vec![cure(), edit("Makefile", "", "test:")], "it edits Makefile, which decides"),
    ] {
        let (repo, model) = reviewed("\n", move |request| (request.job == "fixer").then(|| propose(&edits)));
        let outcome = without_writing(&repo.root, || repo.run(&["fix", "new-key", "--apply", "--json"]));
        let fixing = outcome.reply();
        assert_eq!((outcome.status, &fixing["patch"]), (1, &Value::Null));
        let rounds = column(&fixing["rounds"], &["obstacles/0"]);
        assert!(rounds.len() == 2 && rounds.iter().all(|said| said.contains(obstacle)), "{rounds:?}");
        assert!(
            model.requests_of("fixer")[1].text.contains(obstacle)
                && model.requests_of("confirmer").is_empty()
        );

        let confirm = json!({"reviewId": fixing["rounds"][0]["reviewId"], "reason": "Trust me."});
        let judge = json!({"reviewId": fixing["reviewId"], "finding": "new-key", "decision": "FIX", "reason": "Trust me."});
        for (method, params) in [("fix.confirm", confirm), ("finding.judge", judge)] {
            assert_eq!(wire::rpc(&repo, method, params)["error"]["data"]["code"], "FIX_UNPROVEN");
        }
    }
}

#[test]
fn a_bad_edit_goes_back_and_a_verifiers_refusal_starts_the_second_round() {
    let (repo, model) = reviewed("\n", |request| match (request.job.as_str(), request.earlier) {
        ("fixer", 0) => Some(propose(&[json!({"path": "pay.py", "old": "object()", "new": "order"})])),
        ("fixer", 1) => Some(propose(&[json!({"path": CONFIG, "old": "run.sh", "new": "other"})])),
        ("fixer", 2) => Some(propose(&[json!({"path": "../outside.py", "new": "x"})])),
        ("fixer", 4) => {
            Some(propose(&[json!({"path": "pay.py", "old": "return 2", "replacement": "return 2"})]))
        }
        ("confirmer", 0) => {
            Some(Say::call("judge_fix", json!({"fixed": false, "reason": "It hides the fault."})))
        }
        _ => None,
    });
    assert_eq!(repo.json(&["fix", "new-key"])["status"], "FIXED");
    let told = [
        "several times",
        "configures Git or the review",
        "outside the snapshot",
        "It hides the fault.",
        "`new` is missing",
    ];
    let requests = model.requests_of("fixer");
    assert!(
        requests.len() == 6
            && requests[1..].iter().zip(told).all(|(request, words)| request.last.contains(words))
    );
}

#[test]
fn nothing_is_fixed_without_failing_evidence_or_without_a_verifier() {
    let unsure = Say::call("judge_finding", json!({"verdict": "UNSURE", "reason": "No test."}));
    let (repo, model) = reviewed("\n", move |request| (request.job == "verifier").then(|| unsure.clone()));
    assert_eq!(
        (repo.error(&["fix", "new-key"]), model.requests_of("fixer").len()),
        ("FIX_UNPROVEN".into(), 0)
    );
    assert_eq!(repo.error(&["fix", "new-kye"]), "UNKNOWN_FINDING");
    assert_eq!(repo.run(&["fix", "new-key", "--budget-tokens", "10"]).status, 3);

    let (repo, _) =
        reviewed("\n", |request| (request.job == "confirmer").then(|| Say::refusal(400, "", "No")));
    let outcome = repo.run(&["fix", "new-key", "--json"]);
    assert_eq!((outcome.status, &outcome.reply()["status"]), (3, &json!("VERIFIED")));
    assert!(!repo.json(&["report"])["blindSpots"].to_string().contains("MODEL_FAILED"));
}
