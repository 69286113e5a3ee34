//! A change cannot authorise itself.

use serde_json::json;

use crate::support::{CONFIG, Repo, column};

fn config(id: &str) -> String {
    format!("version: 1\nevidence:\n  commands:\n    - id: {id}\n      argv: [echo, {id}]\n")
}

#[test]
fn a_command_added_by_the_change_never_runs_in_any_scope() {
    let repo = Repo::with(&[(CONFIG, &config("old"))]);
    let check = |flags: &[&str]| {
        let review = repo.prepare(flags);
        assert_eq!(review.commands(), ["old"], "{flags:?}");
        assert!(review.warnings().contains(&"PENDING_TRUSTED_BASELINE".into()), "{flags:?}");
        assert_eq!(repo.error(&["evidence", "run", "new"]), "UNKNOWN_COMMAND");
    };
    repo.git(&["switch", "--quiet", "--create", "topic"]);
    repo.write(CONFIG, config("new"));
    check(&[]);
    assert_eq!(column(&repo.json(&["report"])["diagnostics"], &["ruleId"]), ["review-config-edit"]);

    repo.commit();
    repo.write("later", "edit");
    for flags in
        [&[][..], &["--scope", "branch"], &["--scope", "commit"], &["--base", "HEAD", "--uncommitted"]]
    {
        check(flags);
    }

    repo.git(&["switch", "--quiet", "--force-create", "main"]);
    check(&["--scope", "commit"]);
    assert_eq!(repo.prepare(&[]).commands(), ["new"]);
}

#[test]
fn with_no_baseline_nothing_runs_until_the_user_trusts_the_file_on_disk() {
    let repo = Repo::empty();
    assert_eq!(repo.error(&["trust"]), "CONFIG_NOT_FOUND");
    repo.write(CONFIG, config("mine"));
    assert!(repo.prepare(&[]).commands().is_empty());

    assert!(repo.run(&["trust"]).text().contains("argv: [echo, mine]"));
    let review = repo.prepare(&[]);
    assert_eq!(review.run("mine", &[])["stdout"], "mine\n");
    assert_eq!(review.finalize()["baseline"]["source"], "REMEMBERED");

    repo.write(CONFIG, config("edited"));
    assert!(repo.prepare(&[]).commands().is_empty());
    repo.write(CONFIG, format!("\u{FEFF}# Saved on Windows\r\n{}", config("mine").replace('\n', "\r\n")));
    assert_eq!(repo.prepare(&[]).commands(), ["mine"]);
    repo.json(&["trust", "--revoke"]);
    assert!(repo.prepare(&[]).commands().is_empty());
}

#[test]
fn a_named_revision_can_be_trusted_and_the_report_says_so() {
    let repo = Repo::with(&[]);
    repo.git(&["switch", "--quiet", "--create", "topic"]);
    repo.write(CONFIG, config("new"));
    repo.commit();
    let review = repo.prepare(&["--scope", "branch", "--trust", "HEAD"]);
    assert_eq!(review.commands(), ["new"]);
    assert!(column(&review.finalize()["warnings"], &["code"]).contains(&"TRUSTED_BY_USER".into()));
}

#[test]
fn cloning_a_repository_grants_no_network_variables_or_mounts() {
    for (key, value) in [("network", json!(true)), ("passEnv", json!(["TOKEN"])), ("mounts", json!(["/srv"]))]
    {
        let repo = Repo::edited(&[json!({"id": "reach", "argv": ["true"], "onReview": true, key: value})]);
        let outcome = repo.run(&["review", "--json"]);
        assert_eq!((outcome.status, &outcome.reply()["evidence"]), (3, &json!([])), "{key}");
        assert_eq!(repo.error(&["evidence", "run", "reach"]), "COMMAND_NEEDS_TRUST");
        assert_eq!(repo.run(&["review", "--trust", "main"]).status, 0, "{key}");
    }
}

#[test]
fn a_broken_baseline_allows_no_command_and_no_clean_but_its_repair_can_be_reviewed() {
    let repo = Repo::with(&[(CONFIG, &config("unit").replace("argv", "args"))]);
    repo.write(CONFIG, config("unit"));
    let review = repo.prepare(&[]);
    assert_eq!(review.warnings(), ["TRUSTED_CONFIG_INVALID", "PENDING_TRUSTED_BASELINE"]);
    assert_eq!(repo.error(&["evidence", "run", "unit"]), "TRUSTED_CONFIG_INVALID");
    assert_eq!(review.cover().finalize()["outcome"], "INCOMPLETE");
}

#[test]
fn a_change_that_breaks_the_configuration_is_an_issue() {
    let repo = Repo::with(&[(CONFIG, &config("unit"))]);
    repo.write(CONFIG, config("unit").replace("argv", "args"));
    let outcome = repo.run(&["review", "--json"]);
    assert_eq!(outcome.status, 1);
    assert_eq!(
        column(&outcome.reply()["diagnostics"], &["level", "ruleId", "line"])[0],
        "ERROR review-config-invalid 5"
    );
}
