//! Submitting findings, and judging them.

use serde_json::{Value, json};

use crate::support::{ROLES, Repo, aws_key, column, finding};

fn key_finding() -> Value {
    finding("new-key", "app.py", 2, "key = uuid4()")
}

fn statuses(repo: &Repo) -> Vec<String> {
    column(&repo.json(&["status"])["findings"], &["role", "findingId", "status"])
}

#[test]
fn a_faulty_submission_is_refused_whole_with_every_fault() {
    let repo = Repo::edited(&[]);
    let review = repo.prepare(&["--acceptance-criterion", "One key"]);
    let mut self_verified = finding("a", "app.py", 2, "uuid4()");
    self_verified["status"] = "VERIFIED".into();
    let submission = json!({
        "findings": [
            key_finding(),
            self_verified,
            finding("b", "app.py", 0, "code of another file"),
            finding("c", "../../etc/passwd", 1, "root"),
            finding("d", "app.py", 1, "key"),
            {"findingId": "e/f", "severity": "urgent", "title": " ", "location": {"path": "app.py", "line": 2}},
            key_finding(),
        ],
        "criteria": [{"id": "AC2", "verdict": "yes"}],
        "skiped": [],
    });
    let problem = review.try_submit("test", submission).problem();
    assert_eq!(problem["code"], "INVALID_SUBMISSION");
    insta::assert_snapshot!(column(&problem["faults"], &["at", "message"]).join("\n"), @r#"
    skiped unknown field; the nearest valid one is `skipped`
    findings[1].status a reviewer cannot set a status; leave it out
    findings[2].location.line expected a line number, counting from 1, found 0
    findings[2].quote not found in the frozen file; line 1 reads `def pay(order):`
    findings[3].location.path lies outside the snapshot; name it from the repository's root
    findings[4].quote stands at lines 2, 3, but line 1 reads `def pay(order):`; name the one you mean
    findings[5].findingId use letters, digits, `.`, `_` and `-`, beginning with a letter or digit
    findings[5].severity expected one of INFO, LOW, MEDIUM, HIGH, CRITICAL, found "urgent"
    findings[5].title must not be empty
    findings[5].description is required
    findings[5].quote is required with a line: copy the code that stands there
    findings[6] another finding of this role has the findingId `new-key`
    criteria[0].id this review's criteria are AC1 to AC1
    criteria[0].verdict expected one of UNKNOWN, MET, NOT_MET, found "yes"
    "#);
    assert!(statuses(&repo).is_empty());
    assert_eq!(review.status()["roles"][3]["submitted"], false);
}

#[test]
fn nothing_malformed_passes_for_no_findings() {
    let review = Repo::edited(&[]).prepare(&[]);
    for text in [
        "",
        "{}",
        "[]",
        "null",
        r#"{"findings": null}"#,
        r#"{"findings": "none"}"#,
        r#"{"findings": {}}"#,
        &"[".repeat(9999),
    ] {
        assert_eq!(review.try_submit("test", text).problem()["code"], "INVALID_SUBMISSION", "{text}");
    }
}

#[test]
fn a_submission_as_hosts_and_editors_really_send_it_is_accepted() {
    let review = Repo::edited(&[]).prepare(&[]);
    let mut loose = key_finding();
    loose["severity"] = "high".into();
    loose["location"] = json!({"path": "./app.py", "line": 2, "endLine": null});
    let text =
        format!("\u{FEFF}{:#}\n", json!({"findings": json!([loose]).to_string()})).replace('\n', "\r\n");
    let accepted = review.try_submit("Test", text).reply();
    assert_eq!(column(&accepted["findings"], &["role", "severity", "location/path"]), ["test HIGH app.py"]);
}

#[test]
fn a_finding_moves_to_its_quote_and_may_cite_the_base_or_a_whole_file() {
    let review = Repo::edited(&[]).prepare(&[]);
    let mut removed = finding("removed", "app.py", 2, "order.id");
    removed["location"]["side"] = "base".into();
    let whole = json!({"findingId": "whole", "severity": "LOW", "title": "t", "description": "d", "location": {"path": "app.py"}});
    let accepted = review.submit("test", &[finding("moved", "app.py", 30, "uuid4()"), removed, whole]);
    let places = column(&accepted["findings"], &["findingId", "location/side", "location/line"]);
    assert_eq!(places, ["moved candidate 2", "removed base 2", "whole candidate"]);
    assert_eq!(column(&accepted["warnings"], &["code"]), ["FINDING_MOVED"]);
}

#[test]
fn submissions_add_up_and_none_removes_or_rewrites_a_finding() {
    let repo = Repo::edited(&[]);
    let review = repo.prepare(&[]);
    review.submit("test", &[key_finding()]);
    review.submit("test", &[]);
    review.submit("test", &[key_finding(), finding("second", "app.py", 3, "send")]);
    assert_eq!(statuses(&repo), ["test new-key UNVERIFIED", "test second UNVERIFIED"]);

    let mut softened = key_finding();
    softened["severity"] = "INFO".into();
    assert_eq!(
        review.try_submit("test", json!({"findings": [softened]})).problem()["code"],
        "INVALID_SUBMISSION"
    );
}

#[test]
fn a_wrong_hash_and_a_finalized_review_are_refused() {
    let repo = Repo::edited(&[]);
    let mut review = repo.prepare(&[]);
    let right = std::mem::replace(&mut review.hash, repo.prepare(&["--requirement", "Other"]).hash);
    assert_eq!(
        review.try_submit("test", json!({"findings": []})).problem()["code"],
        "SNAPSHOT_HASH_MISMATCH"
    );
    review.hash = right;
    review.finalize();
    assert_eq!(review.try_submit("test", json!({"findings": []})).problem()["code"], "REVIEW_FINALIZED");
}

#[test]
fn a_person_judges_a_finding_and_makes_a_new_revision() {
    let repo = Repo::edited(&[]);
    let review = repo.prepare(&[]);
    review.cover();
    review.submit("test", &[key_finding()]);
    review.submit("security", &[key_finding()]);
    let first = review.finalize();

    assert_eq!(repo.error(&["finding", "verify", "new-key", "--reason", "Seen"]), "AMBIGUOUS_FINDING");
    assert_eq!(repo.error(&["finding", "verify", "test/new-key", "--reason", " "]), "INVALID_ARGUMENT");
    assert_eq!(repo.json(&["finding", "verify", "test/new-key", "--reason", "Seen"])["status"], "VERIFIED");
    repo.json(&[
        "finding",
        "refute",
        &review.id[..6],
        "test/new-key",
        "--reason",
        "The gateway deduplicates",
    ]);
    repo.json(&["finding", "dismiss", "security/new-key", "--reason", "Accepted"]);

    let latest = repo.json(&["report"]);
    assert_eq!((&first["outcome"], &first["revision"]), (&json!("ISSUES_FOUND"), &json!(1)));
    assert_eq!((&latest["outcome"], &latest["revision"]), (&json!("CLEAN"), &json!(4)));
    assert_eq!(
        column(&latest["findings"], &["status", "judgements/0/channel"]),
        ["DISMISSED script", "REFUTED script"]
    );
    assert_eq!(repo.json(&["report", "--as-of", &first["asOf"].to_string()]), first);
}

#[test]
fn a_dismissal_is_inherited_by_that_role_while_the_code_is_unchanged() {
    let repo = Repo::edited(&[]);
    let first = repo.prepare(&[]);
    first.submit("test", &[key_finding()]);
    repo.json(&["finding", "dismiss", "new-key", "--reason", "Known"]);

    repo.write("app.py", "# moved down\ndef pay(order):\n    key = uuid4()\n");
    let second = repo.prepare(&[]);
    for role in ["test", "security"] {
        second.submit(role, &[finding("again", "app.py", 3, "uuid4")]);
    }
    assert_eq!(statuses(&repo), ["security again UNVERIFIED", "test again DISMISSED"]);
    assert_eq!(repo.json(&["report"])["findings"][1]["judgements"][0]["inheritedFrom"], first.id);

    repo.write("app.py", "def pay(order):\n    key = uuid4().hex\n");
    repo.prepare(&[]).submit("test", &[key_finding()]);
    assert_eq!(statuses(&repo), ["test new-key UNVERIFIED"]);
}

#[test]
fn a_finding_that_quotes_a_secret_does_not_repeat_it() {
    let repo = Repo::with(&[]);
    repo.write("keys.py", format!("KEY = '{}'\n", aws_key()));
    let review = repo.prepare(&[]);
    let mut in_prose = finding("prose", "keys.py", 1, "KEY = '[REDACTED:aws-access-key]'");
    in_prose["description"] = format!("It is {}.", aws_key()).into();
    review.submit("security", &[finding("piece", "keys.py", 1, &aws_key()[2..]), in_prose]);
    let shown = format!("{}{}", review.finalize(), review.context("security"));
    assert!(!shown.contains(&aws_key()[4..]));
}

#[test]
fn eight_reviewers_at_once_each_store_their_finding_once() {
    let repo = Repo::edited(&[]);
    let reviews = [repo.prepare(&[]), repo.prepare(&[])];
    std::thread::scope(|scope| {
        for (review, role) in reviews.iter().flat_map(|review| ROLES.map(|role| (review, role))) {
            scope.spawn(move || (review.pages(role), review.submit(role, &[key_finding()])));
        }
    });
    repo.json(&["daemon", "restart"]);
    for report in reviews.map(|review| review.finalize()) {
        assert_eq!(
            (report["findings"].as_array().unwrap().len(), &report["coverage"]["complete"]),
            (4, &json!(true))
        );
    }
}
