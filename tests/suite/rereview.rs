//! `prepare --since` and `diff`.

use serde_json::{Value, json};

use crate::support::{ROLES, Repo, Review, assert_schema, column, finding};

/// Three changed files, covered by every role, with a finding on line 10 of `long.py` and one in `same.py`.
fn reviewed(flags: &[&str]) -> (Repo, Review) {
    let repo = Repo::with(&[("same.py", "old\n"), ("undone.py", "check()\nold\n")]);
    repo.write("same.py", "untouched = 1\n");
    repo.write("undone.py", "new\n");
    repo.write("long.py", long(|line| line));
    let review = repo.prepare(flags);
    review.cover().submit(
        "test",
        &[finding("ten", "long.py", 10, "line_10"), finding("same", "same.py", 1, "untouched")],
    );
    (repo, review)
}

fn long(edit: impl Fn(String) -> String) -> String {
    edit((1..=100).map(|number| format!("line_{number}()\n")).collect())
}

fn places(findings: &Value) -> Vec<String> {
    column(findings, &["findingId", "status", "location/path", "location/line"])
}

#[test]
fn only_the_edits_since_are_served_and_the_rest_is_carried() {
    let (repo, first) = reviewed(&[]);
    first.submit("security", &[finding("ninety", "long.py", 90, "line_90")]);
    repo.write("long.py", long(|text| format!("import os\n{}", text.replace("line_90()", "repaired()"))));
    repo.git(&["checkout", "undone.py"]);
    let second = repo.prepare(&["--since", &first.id[..8]]);
    assert_eq!(second.warnings(), ["FINDINGS_NOT_CARRIED"]);
    assert_eq!(
        second.prepared["since"],
        json!({"reviewId": first.id, "files": 1, "findings": 2, "rolesDue": ROLES})
    );
    assert_schema("bundle", &repo.json(&["bundle"]));

    let context = second.context("test");
    assert!(context.contains("   91 + repaired()") && context.contains("- undone.py"), "{context}");
    assert!(context.contains("ten (HIGH, UNVERIFIED) long.py:11"), "{context}");
    for unseen in ["line_50", "untouched = 1", "ninety"] {
        assert!(!context.contains(unseen), "{unseen} in {context}");
    }
    assert!(second.context("security").contains("still holds:\n- ninety"));

    let compared = repo.json(&["diff", &first.id]);
    assert_eq!(compared["rolesNotCovered"], json!(ROLES));
    second.cover().submit("test", &[finding("fresh", "long.py", 91, "repaired")]);
    let compared = repo.json(&["diff", &first.id, &second.id]);
    let ids = |list: &str| column(&compared[list], &["findingId"]).join(" ");
    assert_eq!([ids("new"), ids("remaining"), ids("gone")], ["fresh", "ten same", "ninety"]);

    let report = second.finalize();
    assert_eq!(report["findings"][0]["carriedFrom"], json!(first.id));
    assert_eq!(report["coverage"]["complete"], true);
    assert_eq!(report["coverage"]["roles"][0]["carried"], json!(["same.py"]));
    assert!(column(&report["blindSpots"], &["code"]).contains(&"COVERAGE_CARRIED".into()));
}

#[test]
fn nothing_is_carried_that_was_not_covered() {
    let repo = Repo::edited(&[]);
    let first = repo.prepare(&[]);
    first.pages("test");
    first.try_submit("test", json!({"findings": [], "skipped": ["app.py"]})).reply();
    let second = repo.prepare(&["--since", &first.id]);
    assert!(ROLES.iter().all(|role| second.context(role).contains("uuid4()")));
    assert_eq!(second.finalize()["outcome"], "INCOMPLETE");
}

#[test]
fn a_repeat_needs_no_reviewer_but_an_undone_file_or_a_new_requirement_does() {
    let (repo, first) = reviewed(&["--acceptance-criterion", "It pays once"]);
    first.try_submit("test", json!({"findings": [], "criteria": [{"id": "AC1", "verdict": "MET"}]})).reply();
    for id in ["ten", "same"] {
        repo.json(&["finding", "dismiss", id, "--reason", "Intended"]);
    }
    let repeat = repo.prepare(&["--since", &first.id]);
    assert_eq!((&repeat.hash, &repeat.finalize()["outcome"]), (&first.hash, &json!("CLEAN")));

    let asked_anew = repo.prepare(&["--since", &repeat.id, "--requirement", "Something else"]);
    assert_eq!(asked_anew.warnings(), ["COVERAGE_NOT_CARRIED"]);
    assert!(asked_anew.context("test").contains("untouched = 1"));

    repo.git(&["checkout", "undone.py"]);
    let report = repo.prepare(&["--since", &repeat.id]).finalize();
    assert_eq!(
        (&report["coverage"]["complete"], &report["criteria"][0]["verdict"]),
        (&json!(false), &json!("UNKNOWN"))
    );
    assert_eq!(column(&report["findings"], &["carriedFrom"]), [first.id.clone(), first.id]);
}

#[test]
fn a_dismissal_follows_its_code_through_a_commit_and_a_rename_and_ends_with_it() {
    let (repo, first) = reviewed(&[]);
    repo.json(&["finding", "dismiss", "ten", "--reason", "Intended"]);
    std::fs::rename(repo.root.join("long.py"), repo.root.join("moved.py")).unwrap();
    let second = repo.prepare(&["--since", &first.id]);
    assert_eq!(places(&second.status()["findings"])[1], "ten DISMISSED moved.py 10");

    repo.commit();
    repo.git(&["mv", "moved.py", "again.py"]);
    repo.write("again.py", long(|text| text.replace("line_1()\n", "")));
    let third = repo.prepare(&["--since", &second.id]);
    assert_eq!(places(&third.status()["findings"])[1], "ten DISMISSED again.py 9");

    repo.write("again.py", long(|text| text.replace("line_10()", "line_10(1)")));
    let fourth = repo.prepare(&["--since", &third.id]);
    assert_eq!(
        places(&fourth.submit("test", &[finding("ten", "again.py", 10, "line_10")])["findings"]),
        ["ten UNVERIFIED again.py 10"]
    );
}

#[test]
fn a_finding_on_removed_code_holds_until_that_is_put_back() {
    let (repo, first) = reviewed(&[]);
    let mut removed = finding("unchecked", "undone.py", 1, "check()");
    removed["location"]["side"] = "base".into();
    first.submit("security", &[removed]);
    let is_carried = |text: &str| {
        repo.write("undone.py", text);
        column(&repo.prepare(&["--since", &first.id]).status()["findings"], &["findingId"])
            .contains(&"unchecked".into())
    };
    assert_eq!([is_carried("newer\n"), is_carried("check()\nnew\n")], [true, false]);
}

#[test]
fn the_earlier_scope_is_the_default_and_another_repositorys_review_is_refused() {
    let repo = Repo::with(&[("a", "")]);
    repo.git(&["tag", "start"]);
    repo.write("b", "");
    repo.commit();
    repo.write("c", "");
    let first = repo.prepare(&["--base", "start", "--uncommitted"]);
    assert_eq!(repo.prepare(&["--since", &first.id]).files(), ["ADDED b", "ADDED c"]);
    assert_eq!(repo.clone_to("other", &[]).error(&["prepare", "--since", &first.id]), "INVALID_ARGUMENT");
    assert_eq!(repo.error(&["prepare", "--since", ""]), "UNKNOWN_REVIEW");
}

#[test]
fn a_dismissal_reaches_neither_a_twin_of_its_line_nor_that_line_outside_its_block() {
    let repo = Repo::with(&[("a.py", "")]);
    let health = "def health():\n    audit()\n    return True\n";
    let submit = |text: &str, line| {
        repo.write("a.py", text);
        let review = repo.prepare(&[]);
        let reply = review.submit("security", &[finding("open", "a.py", line, "return True")]);
        (review, column(&reply["findings"], &["status"]).join(""))
    };
    let (first, _) = submit(health, 3);
    repo.json(&["finding", "dismiss", "open", "--reason", "Health is public"]);
    let both = format!("def is_admin():\n    return True\n{health}");
    let repeated = health.replace("audit()", "return True");
    let statuses = [(&both, 5), (&both, 2), (&repeated, 2)].map(|(text, line)| submit(text, line).1);
    assert_eq!(statuses, ["DISMISSED", "UNVERIFIED", "UNVERIFIED"]);

    repo.write("a.py", health.replace("    return", "return"));
    assert_eq!(first.status()["drift"]["staleFindings"], json!(["open"]));
    assert_eq!(repo.prepare(&["--since", &first.id]).status()["findings"], json!([]));
}

#[test]
fn a_finding_that_was_left_behind_is_asked_about_until_its_role_answers() {
    let (repo, first) = reviewed(&[]);
    repo.write("same.py", "untouched = 2\n");
    let second = repo.prepare(&["--since", &first.id]);
    let third = repo.prepare(&["--since", &second.id]);
    assert!(third.context("test").contains("still holds:\n- same"));
    assert_eq!(third.warnings(), ["FINDINGS_NOT_CARRIED"]);
    assert!(repo.prepare(&["--since", &third.cover().id]).warnings().is_empty());
}

#[test]
fn what_was_committed_since_a_working_tree_review_is_served() {
    let (repo, first) = reviewed(&[]);
    repo.write("undone.py", "repaired\n");
    repo.commit();
    let second = repo.prepare(&["--since", &first.id]);
    assert_eq!(second.files(), first.files());
    assert!(second.context("test").contains("+ repaired"));
}

#[test]
fn a_finding_follows_a_new_file_that_is_renamed_and_edited_at_once() {
    let (repo, first) = reviewed(&[]);
    repo.remove("long.py");
    repo.write("moved.py", long(|text| format!("import os\n{text}")));
    let second = repo.prepare(&["--since", &first.id]);
    assert!(places(&second.status()["findings"]).contains(&"ten UNVERIFIED moved.py 11".into()));
}
