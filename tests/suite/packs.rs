//! Packs and diagnostics, with `grep` as the linter. The built-in packs meet their real tools in
//! `tests/outside packs`.

use serde_json::{Value, json};

use crate::support::commands::{config, planned, shell, with};
use crate::support::wire::Mcp;
use crate::support::{CONFIG, Repo, column};

const PLACES: [&str; 4] = ["commandId", "path", "line", "message"];

fn linter(script: &str) -> Value {
    let parsed = with(planned(shell("lint", script)), "parser", json!("regex"));
    with(parsed, "pattern", json!(r"^(?<path>[^:\n]+):(?<line>\d+):(?<message>.*)$"))
}

fn with_pack(entry: &str, command: Value, files: &[(&str, &str)]) -> Repo {
    let config = json!({"packs": [entry], "customPacks": {"own": {"commands": [command]}}}).to_string();
    Repo::with(&[files, &[(CONFIG, &config)]].concat())
}

#[test]
fn only_diagnostics_that_the_change_caused_count() {
    // A word is an error wherever it stands, once `banned` lists it.
    let lint = with(linter("! grep -rnoF -f banned --include=*.txt ."), "roles", json!(["security"]));
    let filler = "one\ntwo\nthree\nfour\nfive\nsix\n";
    let files = [
        ("banned", "BAD\n"),
        ("old.txt", &*format!("BAD kept\n{filler}BAD edited\n")),
        ("mover.txt", &format!("BAD moved\n{filler}")),
        ("untouched.txt", "WORSE\n"),
    ];
    let repo = with_pack("own", lint, &files);

    repo.remove("old.txt");
    repo.write("renamed.txt", format!("shifted\nBAD kept\n{filler}BAD edited again\n"));
    repo.write("mover.txt", format!("{filler}BAD moved\n"));
    assert_eq!(
        column(&json!([repo.json(&["review"])]), &["diagnostics", "checks/0/answer"]),
        ["[] FAILS_ON_BOTH"]
    );

    repo.write("banned", "BAD\nWORSE\n");
    repo.write("new.txt", "fine\nBAD new\n");
    let review = repo.prepare(&[]);
    let checked =
        Mcp::start(&repo, &[]).call("run_evidence", json!({"reviewId": review.id, "planned": true}));
    assert_eq!(
        column(&checked["diagnostics"], &PLACES),
        ["own.lint new.txt 2 BAD", "own.lint untouched.txt 1 WORSE"]
    );
    assert_eq!(
        ["security", "test"].map(|role| review.context(role).contains("untouched.txt:1: WORSE")),
        [true, false]
    );
    assert_eq!(review.finalize()["outcome"], "ISSUES_FOUND");
}

#[test]
fn a_pack_in_a_folder_reports_the_repositorys_paths_and_drops_nothing() {
    let lint = linter("! grep -rn BAD src || echo /elsewhere/lib.ts:3:far away");
    let repo = with_pack("own@web", lint, &[("web/src/a.ts", "")]);
    repo.write("README", "outside the pack's folder");
    assert_eq!(repo.json(&["review"])["checks"], json!([]));
    repo.write("web/src/a.ts", "BAD\n");
    let found = repo.json(&["review"]);
    assert_eq!(
        column(&found["diagnostics"], &PLACES),
        ["own.lint.web /elsewhere/lib.ts 3 far away", "own.lint.web web/src/a.ts 1 BAD"]
    );
}

#[test]
fn a_linter_that_gives_no_readable_answer_is_a_named_gap_and_never_a_pass() {
    let sarif = |script: &str| with(planned(shell("lint", script)), "parser", json!("sarif"));
    for (command, cause) in [
        (sarif("echo All good"), "parser `sarif` cannot read its output: expected value at line 1 column 1"),
        (
            sarif("true"),
            "parser `sarif` cannot read its output: EOF while parsing a value at line 1 column 0",
        ),
        (linter("echo bad option >&2; exit 2"), "it failed without naming any diagnostic"),
        (linter("no-such-linter"), "a program that it needs could not be run"),
        (linter("kill -KILL $$"), "it was ended by signal 9"),
        (linter("echo app.py:1:early; kill -SEGV $$"), "it crashed with signal 11"),
    ] {
        let report = Repo::edited(&[command]).prepare(&[]).cover().finalize();
        assert_eq!(
            column(&json!([report]), &["outcome", "evidence/0/result", "evidence/0/cause"]),
            [format!("INCOMPLETE ERROR {cause}")]
        );
        assert!(column(&report["blindSpots"], &["code"]).contains(&"CHECK_UNANSWERED".into()));
    }
}

#[test]
fn in_a_new_folder_every_diagnostic_is_new() {
    let repo = with_pack("own@web", linter("! grep -Hn BAD a.ts"), &[]);
    repo.write("web/a.ts", "BAD\n");
    assert_eq!(column(&repo.json(&["review"])["diagnostics"], &PLACES), ["own.lint.web web/a.ts 1 BAD"]);
}

#[test]
fn a_committed_report_is_no_result() {
    let unit = json!({"id": "unit", "argv": ["true"], "parser": "junit", "reports": ["*.xml"]});
    let repo = Repo::edited(&[unit]);
    repo.write("passed.xml", r#"<testsuite><testcase name="all"/></testsuite>"#);
    assert_eq!(repo.prepare(&[]).run("unit", &[])["result"], "ERROR");
}

#[test]
fn many_changed_files_go_in_batches_and_one_failed_batch_fails_the_check() {
    let lint = with(linter(""), "argv", json!(["sh", "-c", "! grep -Hn BAD \"$@\"", "-", "{files}"]));
    let repo = Repo::with(&[(CONFIG, &config(&[with(lint, "paths", json!(["*.txt"]))]))]);
    let name = |number: usize| format!("{number:04}{}.txt", "x".repeat(200));
    (0..1500).for_each(|number| repo.write(name(number), if number % 700 == 1 { "BAD" } else { "fine" }));
    repo.write("-v.txt", "BAD");
    repo.write("other.md", "BAD");
    let report = repo.json(&["review"]);
    assert_eq!(column(&report["diagnostics"], &["path"]), ["-v.txt".into(), name(1), name(701), name(1401)]);
    assert_eq!(report["checks"][0]["answer"], "FAILED");
}

#[test]
fn packs_come_from_the_baseline_and_a_missing_tool_is_a_gap() {
    let repo =
        Repo::with(&[(CONFIG, "packs: [generic, go]\nskipChecks: [go.vet]\n"), ("go.mod", "module a\n")]);
    repo.write(CONFIG, "packs: [python]\n");
    repo.remove("go.mod");
    repo.write("a.py", "");
    let review = repo.prepare(&[]);
    assert_eq!(review.commands(), ["go.test", "go.reproduce"]);

    std::fs::create_dir(repo.beside("bin")).unwrap();
    let git = repo.program("sh").args(["-c", "command -v git"]).output().unwrap().stdout;
    std::os::unix::fs::symlink(str::from_utf8(&git).unwrap().trim(), repo.beside("bin/git")).unwrap();
    let finalized = repo.env("PATH", repo.beside("bin")).run(&["finalize", "--json"]);
    assert_eq!(finalized.status, 3);
    assert!(
        finalized.reply()["blindSpots"]
            .to_string()
            .contains("Check go.test has no usable answer: `go` was not found")
    );
}

#[test]
fn weakened_tests_are_seen_without_any_configuration() {
    let before = "def test_kept():\n    assert one()\n    assert two()\n\ndef test_moved():\n    assert 3\n\n\ndef helper():\n    pass\n\n\ndef test_gone():\n    assert 4\n";
    let repo = Repo::with(&[
        ("test_a.py", before),
        ("a.test.js", "it('adds', () => {})\n"),
        ("app.py", "x = f()\n"),
    ]);
    repo.write("test_a.py", "@pytest.mark.skip\ndef test_kept():\n    assert one()\n    # assert two()\n\n\ndef helper():\n    pass\n");
    repo.write("test_b.py", "import b\n\n\ndef test_moved():\n    assert b.three() == 3\n");
    repo.write("a.test.js", "it.only('adds', () => {})\n");
    repo.write("app.py", "x = f()  # type: ignore\n");
    let expected = [
        "a.test.js test-focused A focused test keeps all others from running",
        "app.py suppression-added A new suppression of a linter or type checker",
        "test_a.py test-skipped A test is now skipped, or expected to fail",
        "test_a.py assertion-removed 1 assertion removed from a test",
        "test_a.py test-deleted 1 test deleted: `test_gone`",
    ];
    assert_eq!(column(&repo.json(&["review"])["diagnostics"], &["path", "ruleId", "message"]), expected);
}

#[test]
fn sarif_from_a_folder_gets_the_repositorys_paths_and_keeps_what_has_none() {
    let result = |uri: &str| {
        let place = json!({"artifactLocation": {"uri": uri}, "region": {"startLine": 1}});
        json!({"level": "error", "message": {"text": "bad"}, "locations": [{"physicalLocation": place}]})
    };
    let log = json!({"runs": [{"results": [result("src/a.ts"), result("file:///elsewhere/lib.ts")]}]});
    let script = format!(
        r#"if [ -s src/a.ts ]; then echo '{log}'; exit 1; fi; echo '{{"runs": [{{"results": []}}]}}'"#
    );
    let lint = with(planned(shell("lint", &script)), "parser", json!("sarif"));
    let repo = with_pack("own@web", lint, &[("web/src/a.ts", ""), ("src/a.ts", "")]);
    repo.write("web/src/a.ts", "BAD\n");
    assert_eq!(
        column(&repo.json(&["review"])["diagnostics"], &PLACES),
        ["own.lint.web /elsewhere/lib.ts 1 bad", "own.lint.web web/src/a.ts 1 bad"]
    );
}

#[test]
fn a_linter_that_failed_to_run_keeps_its_error_output() {
    let review = Repo::edited(&[linter("echo bad option >&2; exit 2")]).prepare(&[]);
    assert_eq!(
        column(&review.finalize()["evidence"], &["result", "exitCode", "stderr"]),
        ["ERROR 2 bad option\n"]
    );
}
