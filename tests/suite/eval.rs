//! `eval`'s arithmetic and layouts. The replies are scripted, so no figure here says anything of a model.

use serde_json::{Value, json};

use crate::support::commands::with;
use crate::support::model::{Model, Say};
use crate::support::{Repo, as_powershell_saves, column, finding};

const FIELDS: [&str; 4] = ["name", "known", "reported", "matched"];

/// Two roles report line 1 alike, and one reports line 9.
fn evaluator() -> Repo {
    let model = Model::start(|request| {
        let at = |line: usize| {
            with(
                finding(&format!("f{line}"), "a.py", line, &format!("v{line} = 1")),
                "severity",
                json!("MEDIUM"),
            )
        };
        match request.job.as_str() {
            "correctness" => Say::findings(&[at(1), at(9)]),
            "security" => Say::findings(&[at(1)]),
            "matcher" => Say::call("judge_match", json!({"same": request.text.contains("The same")})),
            _ => Say::findings(&[]),
        }
    });
    let repo = Repo::with(&[("a.py", "")]);
    repo.write("a.py", (1..=9).map(|n| format!("v{n} = 1\n")).collect::<String>());
    repo.configure(json!({"reviewer": "a", "models": {"a": model.entry("openai", "m")}}));
    repo
}

#[test]
fn a_folder_of_cases_is_scored_by_place_and_with_a_judge_by_meaning() {
    let repo = evaluator();
    let (cases, patch) = (repo.at(".."), repo.git_bytes(&["diff"]));
    let known = |line: usize, note: &str| json!({"path": "a.py", "line": line, "note": note});
    for (name, findings) in
        [("near", vec![known(2, "The same"), known(5, "Unseen"), known(9, "Another")]), ("sound", vec![])]
    {
        cases.write(format!("cases/{name}/base/a.py"), "");
        cases.write(format!("cases/{name}/change.patch"), &patch);
        cases.write(
            format!("cases/{name}/expected.json"),
            as_powershell_saves(&format!("{:#}\n", json!({"findings": findings}))),
        );
    }
    let scored = cases.json(&["eval", "cases"]);
    assert_eq!(column(&scored["cases"], &FIELDS), ["near 3 2 2", "sound 0 2 0"]);
    assert_eq!(
        (&scored["precision"], &scored["recall"], &scored["usage"]["inputTokens"]),
        (&json!(0.5), &json!(2.0 / 3.0), &json!(8_000))
    );
    assert_eq!(
        column(&cases.json(&["eval", "cases", "--limit", "1", "--with", "judge=a"])["cases"], &FIELDS),
        ["near 3 2 1"]
    );

    cases.write("cases/sound/change.patch", "no patch");
    let outcome = cases.run(&["eval", "cases"]);
    assert!(outcome.status == 3 && outcome.text().contains("sound was not run"), "{outcome}");
    cases.write("cases/sound/expected.json", r#"{"findings": [{"line": 1}]}"#);
    assert!(
        cases.problem(&["eval", "cases"])["message"]
            .as_str()
            .unwrap()
            .contains("findings[0]: missing field `path`")
    );
    assert_eq!(cases.error(&["eval", "repo"]), "INVALID_DATASET");
    assert_eq!(cases.error(&["eval", "cases/near", "--with", "jduge=a"]), "UNKNOWN_ROLE");
}

#[test]
fn aacr_bench_is_read_and_fetches_only_when_told_to() {
    let repo = evaluator();
    repo.commit();
    let comment = |side: &str, from: usize, to: usize| json!({"note": "n", "path": "a.py", "side": side, "from_line": from, "to_line": to, "is_ai_comment": false});
    let sample = json!({
        "source_commit": repo.git(&["rev-parse", "HEAD^"]),
        "target_commit": repo.git(&["rev-parse", "HEAD"]),
        "githubPrUrl": "https://github.com/some/shop/pull/7",
        "comments": [comment("right", 7, 8), comment("left", 1, 1)],
    });
    let bench = repo.at("..").env("GIT_ALLOW_PROTOCOL", "file");
    let data =
        |sample: Value| bench.write("bench/dataset/positive_samples.json", json!([sample]).to_string());
    data(sample.clone());
    repo.git(&[
        "config",
        "--global",
        &format!("url.{}.insteadOf", repo.root.display()),
        "https://github.com/some/shop",
    ]);

    let outcome = bench.run(&["eval", "bench"]);
    assert!(outcome.status == 3 && outcome.text().contains("`--fetch`"), "{outcome}");
    assert_eq!(column(&bench.json(&["eval", "bench", "--fetch"])["cases"], &FIELDS), ["some/shop#7 2 2 1"]);
    data(with(sample, "githubPrUrl", json!("https://github.com/../shop/pull/7")));
    assert_eq!(bench.error(&["eval", "bench"]), "INVALID_DATASET");
}
