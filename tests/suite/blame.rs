//! Blaming only the change: test by test, twice before it counts, and without running anything in vain.

use serde_json::{Value, json};

use crate::support::commands::{config, planned, shell, sleepers, unique_mark, with};
use crate::support::{CONFIG, Repo, column, eventually, finding};

const TESTS: &str = "import unittest\nfrom shop import *\n\nclass Shop(unittest.TestCase):\n    def test_price(self):\n        self.assertEqual(price(), 2)\n\n    def test_tax(self):\n        self.assertEqual(tax(), 1)\n";

fn shop(price: u8, tax: u8) -> String {
    format!("def price():\n    return {price}\n\ndef tax():\n    return {tax}\n")
}

/// Whose `test_tax` already fails.
fn red_main() -> Repo {
    let unit = planned(json!({"id": "unit", "argv": ["python3", "-m", "unittest", "-v"]}));
    Repo::with(&[("shop.py", &shop(2, 0)), ("test_shop.py", TESTS), (CONFIG, &config(&[unit]))])
}

fn verdict(report: &Value) -> String {
    column(&json!([report]), &["checks/0/answer", "evidence/0/comparison"]).remove(0)
}

#[test]
fn a_red_main_blocks_nobody_and_hides_no_new_failure() {
    let repo = red_main();
    repo.write("shop.py", shop(2, 0) + "# harmless\n");
    let harmless = repo.prepare(&[]).cover().finalize();
    assert_eq!(
        (verdict(&harmless).as_str(), &harmless["outcome"]),
        ("FAILS_ON_BOTH FAILS_ON_BOTH", &json!("CLEAN"))
    );

    repo.write("shop.py", shop(3, 1));
    let swapped = repo.json(&["review"]);
    assert_eq!(verdict(&swapped), "FAILED INTRODUCED");
    let blame = &swapped["evidence"][0]["blame"];
    assert!(blame["introducedTests"][0]["name"].as_str().unwrap().starts_with("test_price "), "{blame}");
    assert_eq!(column(&blame["introducedTests"], &["message"]), ["AssertionError: 3 != 2"]);
    assert!(blame["resolvedTests"][0].as_str().unwrap().starts_with("test_tax "), "{blame}");
}

#[test]
fn an_old_failure_stays_old_when_its_file_is_renamed() {
    let repo = red_main();
    repo.git(&["mv", "test_shop.py", "test_tax.py"]);
    assert_eq!(verdict(&repo.json(&["review"])), "FAILS_ON_BOTH FAILS_ON_BOTH");
    // Now the file's name is also that of the failing test.
    repo.commit();
    repo.git(&["mv", "test_tax.py", "test_store.py"]);
    assert_eq!(verdict(&repo.json(&["review"])), "FAILS_ON_BOTH FAILS_ON_BOTH");
}

#[test]
fn code_that_no_longer_loads_fails_the_check_and_supports_no_finding() {
    let repo = red_main();
    repo.write("shop.py", "def price(:\n");
    let review = repo.prepare(&[]);
    review.submit("test", &[finding("claim", "shop.py", 1, "def price")]);
    assert_eq!(review.run("unit", &["--finding", "claim"])["didNotLoad"], true);
    let report = review.finalize();
    assert_eq!(
        (verdict(&report).as_str(), &report["findings"][0]["status"]),
        ("FAILED INTRODUCED", &json!("UNVERIFIED"))
    );
}

#[test]
fn a_build_step_that_only_the_change_breaks_is_blamed_on_it() {
    let built = planned(with(shell("unit", "true"), "before", json!([["grep", "-q", "order.id", "app.py"]])));
    let report = Repo::edited(&[built]).json(&["review"]);
    assert_eq!(
        (verdict(&report).as_str(), &report["evidence"][0]["result"]),
        ("FAILED INTRODUCED", &json!("ERROR"))
    );
}

#[test]
fn a_failure_that_does_not_repeat_is_flaky_and_supports_nothing() {
    let once = "! grep -q uuid4 app.py || ! mkdir $AGENT_REVIEW_CACHE/failed";
    let review = Repo::edited(&[planned(shell("unit", once))]).prepare(&[]);
    review.submit("test", &[finding("claim", "app.py", 2, "uuid4")]);
    let evidence = review.run("unit", &["--finding", "claim"]);
    assert_eq!(
        column(&json!([evidence]), &["result", "rerun", "comparison", "warnings/0/code"]),
        ["FAIL PASS INCONCLUSIVE FLAKY"]
    );
    let report = review.finalize();
    assert_eq!(
        column(&json!([report]), &["checks/0/answer", "findings/0/status", "warnings/0/code"]),
        ["UNANSWERED UNVERIFIED FLAKY"]
    );
}

#[test]
fn a_missing_dependency_is_an_error_with_the_install_command_but_a_deleted_module_is_a_failure() {
    let repo = red_main();
    repo.write("requirements.txt", "left-pad-for-python\n");
    repo.write("shop.py", format!("import left_pad_for_python\n{}", shop(2, 0)));
    let missing = repo.prepare(&[]).run("unit", &[]);
    let cause = "ERROR `left_pad_for_python` is not installed; run `pip install -r requirements.txt`";
    assert_eq!(column(&json!([missing]), &["result", "cause"]), [cause]);
    repo.remove("shop.py");
    assert_eq!(repo.prepare(&[]).run("unit", &[])["result"], "FAIL");
}

#[test]
fn stale_dependencies_are_an_error_and_differing_lock_files_a_warning() {
    let manifest = |range: &str| json!({"dependencies": {"dep": range}}).to_string();
    let files = [("package.json", &*manifest("^1.0.0")), ("yarn.lock", "1"), (".gitignore", "node_modules")];
    let repo = Repo::with(
        &[&files[..], &[(CONFIG, &config(&[json!({"id": "unit", "argv": ["./node"]})]))]].concat(),
    );
    repo.write_script("node", "true");
    let run = || {
        column(&json!([repo.prepare(&[]).run("unit", &[])]), &["result", "cause", "warnings/0/code"])
            .remove(0)
    };
    assert_eq!(run(), "ERROR `dep` is not installed; run `yarn install`");
    repo.write("node_modules/dep/package.json", r#"{"version": "1.4.0"}"#);
    assert_eq!(run(), "PASS");
    repo.write("yarn.lock", "2");
    assert_eq!(run(), "PASS LOCK_FILES_DIFFER");
    repo.write("package.json", manifest("^2.0.0"));
    assert_eq!(
        run(),
        "ERROR `dep` 1.4.0 is installed, but the snapshot asks for ^2.0.0; run `yarn install` LOCK_FILES_DIFFER"
    );
}

#[test]
fn only_a_pass_is_reused_and_only_while_all_that_it_depended_on_is_the_same() {
    let green = json!({"id": "green", "argv": ["tool"], "passEnv": ["MODE"]});
    let repo = Repo::edited(&[green, shell("red", "false"), shell("plain", "true")]);
    repo.write(".gitignore", "node_modules");
    repo.write("node_modules/dep/index.js", "1");
    repo.write_script("../bin/tool", "true");
    let repo =
        repo.env("PATH", format!("{}:{}", repo.beside("bin").display(), std::env::var("PATH").unwrap()));
    let is_reused = |repo: &Repo, id, flags: &[&str]| {
        repo.prepare(&["--trust", "HEAD"]).run(id, flags)["reusedFrom"].is_object()
    };
    let twice = |repo: &Repo, id| [is_reused(repo, id, &[]), is_reused(repo, id, &[])];

    assert_eq!([twice(&repo, "green"), twice(&repo, "red")], [[false, true], [false, false]]);
    assert!(!is_reused(&repo, "green", &["--fresh"]));
    assert_eq!(twice(&repo.env("MODE", "other"), "green"), [false, true]);
    for changed in ["app.py", "node_modules/dep/index.js", "../bin/tool"] {
        repo.write_script(changed, "true # edited");
        assert_eq!(twice(&repo, "green"), [false, true], "{changed}");
    }
    assert!(!is_reused(&repo, "plain", &[]));
    repo.json(&["daemon", "restart"]);
    assert!(is_reused(&repo, "plain", &[]));
}

#[test]
fn identical_requests_share_one_run_whatever_its_result() {
    let mark = unique_mark();
    let repo = Repo::edited(&[
        shell("blocker", &format!("sleep 600.{mark}")),
        shell("red", "echo $$ $(date +%N); false"),
    ]);
    let (first, second) = (repo.prepare(&[]), repo.prepare(&[]));
    first.run("blocker", &["--no-wait"]);
    eventually("the blocker runs", || sleepers(&mark) == 1);
    first.run("red", &["--no-wait"]);
    second.run("red", &["--no-wait"]);
    repo.json(&["evidence", "cancel", &first.id, "E1"]);

    let (made, shared) = (first.evidence("E2"), second.evidence("E1"));
    assert_eq!((&shared["result"], &shared["stdout"]), (&json!("FAIL"), &made["stdout"]));
    assert_eq!(shared["reusedFrom"], json!({"reviewId": first.id, "evidenceId": "E2"}));
}

#[test]
fn a_new_test_that_passes_without_the_change_is_reported_to_the_test_role() {
    let repo = red_main();
    repo.write("shop.py", shop(2, 1));
    let bites = "\n    def test_taxed(self):\n        self.assertTrue(tax())\n";
    repo.write(
        "test_shop.py",
        format!("{TESTS}{bites}\n    def test_anything(self):\n        self.assertTrue(price())\n"),
    );
    let review = repo.prepare(&[]);
    let checked = repo.json(&["check"]);
    assert_eq!(
        column(&checked["diagnostics"], &["level", "ruleId", "path", "line"]),
        ["WARNING test-passes-without-change test_shop.py 14"]
    );
    assert_eq!(checked["finalized"], false);
    assert!(review.context("test").contains("`test_anything` does not fail in unit without the change"));
    assert!(review.context("security").ends_with("unit: PASSED"));
}

/// With a quiet runner, which names only failures, and these files beside the others.
fn quiet_red_main(more: &[(&str, &str)]) -> Repo {
    let repo = red_main();
    repo.write(
        CONFIG,
        config(&[planned(shell("unit", "python3 -c 'import shop' && exec python3 -m unittest"))]),
    );
    more.iter().for_each(|(path, text)| repo.write(path, text));
    repo.commit();
    repo
}

#[test]
fn a_red_main_does_not_excuse_a_candidate_that_dies_or_stops_early() {
    let repo = quiet_red_main(&[]);
    for (code, expected) in [
        ("def price():\n    __import__('os').abort()\n", "FAILED INTRODUCED"),
        ("raise SystemExit(1)\n", "UNANSWERED INCONCLUSIVE"),
    ] {
        repo.write("shop.py", code);
        assert_eq!(verdict(&repo.json(&["review"])), expected, "{code}");
    }
}

#[test]
fn one_module_that_never_loaded_blocks_nobody_and_hides_nothing() {
    let repo = quiet_red_main(&[("shop.py", &shop(2, 1)), ("test_other.py", "from shop import gone\n")]);
    for (code, expected) in
        [(shop(2, 1) + "# harmless\n", "FAILS_ON_BOTH FAILS_ON_BOTH"), (shop(3, 1), "FAILED INTRODUCED")]
    {
        repo.write("shop.py", code);
        assert_eq!(verdict(&repo.json(&["review"])), expected);
    }
}

#[test]
fn a_test_that_the_machine_cannot_run_neither_blames_the_change_nor_clears_it() {
    let repo = quiet_red_main(&[("deploy/abacus/abacus.conf", "")]);
    repo.write("shop.py", shop(2, 0).replace("return 2", "import abacus"));
    let report = repo.json(&["review"]);
    assert_eq!(verdict(&report), "UNANSWERED INCONCLUSIVE");
    assert!(report["blindSpots"].to_string().contains("`abacus` is not installed"));
}

#[test]
fn running_no_test_is_no_answer_but_a_first_test_that_fails_is_new() {
    let repo = red_main();
    repo.git(&["mv", "test_shop.py", "shop_old.py"]);
    let report = repo.json(&["review"]);
    assert_eq!(
        column(&json!([report]), &["checks/0/answer", "evidence/0/cause", "diagnostics/0/ruleId"]),
        ["UNANSWERED it ran no test test-deleted"]
    );
    repo.commit();
    repo.write("test_new.py", TESTS);
    assert_eq!(verdict(&repo.json(&["review"])), "FAILED INTRODUCED");
}

#[test]
fn a_check_that_could_not_begin_is_tried_again() {
    let repo = Repo::edited(&[planned(json!({"id": "lint", "argv": ["my-linter"]}))]);
    let repo =
        repo.env("PATH", format!("{}:{}", repo.beside("bin").display(), std::env::var("PATH").unwrap()));
    repo.prepare(&[]);
    assert_eq!(repo.run(&["check"]).status, 3);
    repo.write_script("../bin/my-linter", "true");
    assert_eq!(repo.json(&["finalize"])["checks"][0]["answer"], "PASSED");
}

#[test]
fn a_new_failure_that_no_finding_explains_is_not_passed_over() {
    let review = Repo::edited(&[shell("unit", "! grep uuid4 app.py")]).prepare(&[]);
    review.run("unit", &["--side", "both"]);
    assert!(
        review.cover().finalize()["conclusion"]
            .as_str()
            .unwrap()
            .contains("Evidence E1 fails only with the change")
    );
}

#[test]
fn a_pin_stops_a_run_only_where_the_change_moved_it() {
    let unit = config(&[json!({"id": "unit", "argv": [".venv/bin/python"]})]);
    let repo = Repo::with(&[("requirements.txt", "abacus==1.1\n"), (".gitignore", ".venv"), (CONFIG, &unit)]);
    repo.write(".venv/pyvenv.cfg", "");
    repo.write(".venv/lib/python3/site-packages/abacus-1.0.dist-info/RECORD", "");
    repo.write_script(".venv/bin/python", "true");
    let run =
        || column(&json!([repo.prepare(&[]).run("unit", &[])]), &["result", "warnings/0/code"]).remove(0);
    assert_eq!(run(), "PASS LOCK_FILES_DIFFER");
    repo.write("requirements.txt", "abacus==2.0\n");
    assert_eq!(run(), "ERROR");
}
