//! SARIF, reviewdog's format and the job's summary. `tests/outside ci` gives them to their real readers.

use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::{Value, json};

use crate::support::commands::{planned, shell, with};
use crate::support::{Repo, aws_key, column, finding};

const MARKUP: &str = "@all <img src=x> [a](https://b.example) {0} #12 `x ##[error]y \u{1b}[2J\u{7f}";

fn fault() -> Value {
    finding("new-key", "app.py", 2, "key = uuid4()")
}

fn text(repo: &Repo, format: &str) -> String {
    let outcome = repo.run(&["report", "--format", format]);
    assert_eq!(outcome.status, 0, "{outcome}");
    outcome.text().into()
}

fn sarif(repo: &Repo) -> Value {
    serde_json::from_str::<Value>(&text(repo, "sarif")).unwrap()["runs"][0].take()
}

fn rdjson(repo: &Repo) -> Value {
    serde_json::from_str::<Value>(&text(repo, "rdjson")).unwrap()["diagnostics"].take()
}

fn prepared(repo: &Repo) -> crate::support::Review {
    repo.prepare(&["--provider", "basic"])
}

#[test]
fn every_command_prints_each_format_as_the_daemon_wrote_it() {
    let repo = Repo::edited(&[]);
    repo.write("key\u{7f}.py", format!("key = '{}'\n", aws_key()));
    for format in ["sarif", "rdjson", "summary"] {
        let reviewed = repo.run(&["review", "--format", format]);
        let rendered = repo.json(&["report", "--format", format]);
        assert_eq!((reviewed.status, reviewed.text()), (1, rendered["text"].as_str().unwrap()));
        assert_eq!(repo.run(&["finalize", "--format", format]).text(), reviewed.text());
        assert_eq!(text(&repo, format), reviewed.text());
        assert!(reviewed.text().contains("secret") && !reviewed.text().contains(&aws_key()));
    }
}

#[test]
fn a_place_that_the_candidate_does_not_have_gets_no_line_in_it() {
    let kept = "one = 1\ntwo = 2\nthree = 3\nfour = 4\n";
    let repo = Repo::with(&[("gone.py", "check()\n"), ("old.py", &format!("guard()\n{kept}"))]);
    ["gone.py", "old.py"].into_iter().for_each(|path| repo.remove(path));
    repo.write("new.py", kept);
    repo.write("a:b #é%.py", "x = 1\ny = 2\n");
    let whole = json!({"findingId": "whole", "severity": "LOW", "title": "T", "description": "D", "location": {"path": "new.py"}});
    let findings = [
        with(
            finding("odd", "", 1, "x = 1"),
            "location",
            json!({"path": "a:b #é%.py", "line": 1, "endLine": 2}),
        ),
        finding("deleted", "gone.py", 1, "check()"),
        with(finding("renamed", "old.py", 1, "guard()"), "severity", json!("MEDIUM")),
        whole,
    ];
    prepared(&repo).submit("test", &findings);

    let results = &sarif(&repo)["results"];
    let fields = ["artifactLocation/uri", "region/startLine", "region/endLine"];
    let [here, before] = ["locations", "relatedLocations"].map(|list| {
        let fields = fields.map(|field| format!("{list}/0/physicalLocation/{field}"));
        column(results, &fields.each_ref().map(String::as_str))
    });
    assert_eq!(here, ["a%3Ab%20%23%C3%A9%25.py 1 2", "gone.py", "new.py", "new.py"]);
    assert_eq!(before, ["", "gone.py 1 1", "old.py 1 1", ""]);
    assert_eq!(column(results, &["level"]), ["error", "error", "warning", "note"]);
    let said = "line 1 of gone.py as it was before the change, which deletes the file";
    assert!(column(results, &["message/text"])[1].contains(said));

    assert_eq!(
        column(&rdjson(&repo), &["severity", "location/path", "location/range/end/line"]),
        ["ERROR a:b #é%.py 2", "ERROR gone.py", "WARNING new.py", "INFO new.py"]
    );
}

#[test]
fn fingerprints_survive_moved_lines_and_new_words_and_tell_twins_apart() {
    let repo = Repo::edited(&[]);
    let fingerprints = |above: &str, key: &str, title: &str| {
        let secret = format!("SECRET = '{}'\n", aws_key());
        repo.write("app.py", format!("{above}def pay(order):\n    key = {key}\n{secret}{secret}"));
        let line = 2 + above.lines().count();
        let claim =
            |id: &str| with(finding(&format!("{title}-{id}"), "app.py", line, key), "title", json!(title));
        prepared(&repo).submit("security", &[claim("a"), claim("b")]);
        column(&sarif(&repo)["results"], &["ruleId", "partialFingerprints/primaryLocationLineHash"])
    };
    let first = fingerprints("", "uuid4()", "One");
    assert_eq!(first.iter().collect::<std::collections::BTreeSet<_>>().len(), 4);
    assert_eq!(fingerprints("import os\n\n\n", "uuid4()", "Two"), first);
    let edited = fingerprints("", "uuid1()", "One");
    assert!(edited[0] != first[0] && edited[2..] == first[2..]);
}

#[test]
fn what_is_set_aside_is_suppressed_in_sarif_and_is_no_comment() {
    let repo = Repo::edited(&[]);
    let lines = [("a", 1, "def pay"), ("b", 2, "key = uuid4()"), ("c", 3, "return send")];
    let review = prepared(&repo);
    review.submit("correctness", &lines.map(|(id, line, quote)| finding(id, "app.py", line, quote)));
    review.submit("security", &[finding("same", "app.py", 3, "return send")]);
    repo.json(&["finding", "dismiss", "a", "--reason", "It is meant."]);
    repo.json(&["finding", "refute", "b", "--reason", "It is not so."]);

    assert_eq!(
        column(&sarif(&repo)["results"], &["properties/findingId", "suppressions/0/justification"]),
        ["c", "same", "a DISMISSED by script: It is meant.", "b REFUTED by script: It is not so."]
    );
    let comments = column(&rdjson(&repo), &["message"]);
    assert!(matches!(&comments[..], [only] if only.contains("Also reported by `security`")), "{comments:?}");
}

#[test]
fn what_did_not_run_comes_first() {
    let failing = planned(shell("unit", "! grep uuid4 app.py"));
    let repo = Repo::edited(&[failing, planned(with(shell("lint", "sleep 60"), "timeoutSeconds", json!(1)))]);
    let review = prepared(&repo);
    review.pages("correctness");
    review.submit("correctness", &[fault()]);
    review.finalize();

    let notifications = &sarif(&repo)["invocations"][0]["toolExecutionNotifications"];
    assert_eq!(
        column(notifications, &["level", "descriptor/id"]),
        [
            "warning ROLE_NOT_REVIEWED",
            "warning CHECK_UNANSWERED",
            "warning BASIC_PROVIDER",
            "error CHECK_FAILED"
        ]
    );
    let summary = text(&repo, "summary")
        .replace(&review.id, "ID")
        .replace(&repo.git(&["rev-parse", "--short=10", "HEAD"]), "BASE");
    insta::assert_snapshot!(summary, @r"
    ## Agent Review: ISSUES_FOUND

    ### What did not run

    - Nobody reviewed these roles: security, architecture, test. (`ROLE_NOT_REVIEWED`)
    - Check lint has no usable answer: it ran for longer than 1 s. (`CHECK_UNANSWERED`)
    - Contexts held changed files only: no callers, callees or related tests. (`BASIC_PROVIDER`)

    ### Result

    Found 1 open finding, 1 failing check. The review is also incomplete: nobody reviewed security, architecture, test; no usable answer came from lint. This report is bounded evidence, and no proof of safety.

    ### Findings

    - **HIGH** `app.py:2` Retry can duplicate a charge (UNVERIFIED, `correctness/new-key`)

      Each attempt makes a new idempotency key.

    ### Checks

    - `unit` **fails with the change**
      - `key = uuid4()`
    - `lint` **gave no answer**

    <details><summary>To dismiss a finding</summary>

    Add its line and a reason to `.agent-review/dismissals.txt` on the target branch.

    - `correctness/new-key`: `app.py correctness sha256:a95bb775d3eca14a6d3d7dca81b390004566141031b33bb6b634786430f3747d`

    </details>

    <sub>Review `ID` of 1 file against `BASE`, under the rules of `BASE`.</sub>
    ");
}

#[test]
fn a_reviewers_words_stay_words() {
    let repo = Repo::edited(&[]);
    repo.write("##[error]@x`.py", "x = 1\n");
    let description =
        format!("{MARKUP}\n\n/merge\n\n::error::z\n\n```suggestion\nrm\n```\n\n</sub></details>");
    let claim = with(finding("odd", "##[error]@x`.py", 1, "x = 1"), "title", json!(MARKUP));
    prepared(&repo).submit("test", &[with(claim, "description", json!(description))]);

    let message = &column(&sarif(&repo)["results"], &["message/text"])[0];
    assert!(message.contains(r"\[a\](https://b.example) {{0}}"), "{message}");

    let comment = rdjson(&repo)[0].take();
    let [comment, logged] =
        ["message", "original_output"].map(|field| comment[field].as_str().unwrap().to_owned());
    for markdown in [&comment, &text(&repo, "summary")] {
        assert!(markdown.contains("`@all`") && markdown.contains("img src=x"), "{markdown}");
        assert!(!markdown.lines().any(|line| line.trim() == "```suggestion"), "{markdown}");
        for event in Parser::new_ext(markdown, Options::all()) {
            match event {
                Event::Text(text) => {
                    assert!(!["@", "#1", "://", "/merge"].iter().any(|sign| text.contains(sign)), "{text}")
                }
                Event::Html(tag) | Event::InlineHtml(tag) => {
                    assert!(["sub>", "details>"].iter().any(|ours| tag.contains(ours)), "{tag}");
                }
                Event::Start(tag) => assert!(!matches!(tag, Tag::Link { .. } | Tag::Image { .. }), "{tag:?}"),
                _ => {}
            }
        }
    }
    for printed in
        ["sarif", "rdjson", "summary"].map(|format| text(&repo, format)).into_iter().chain([logged])
    {
        assert!(!printed.contains("##[") && !printed.contains('\u{1b}'), "{printed}");
        assert!(!printed.lines().any(|line| line.trim_start().starts_with("::")), "{printed}");
    }
}

#[test]
fn a_huge_report_is_cut_to_what_github_takes_and_says_so() {
    let repo = Repo::edited(&[]);
    let review = prepared(&repo);
    let claim = |id: usize| {
        let claim = with(fault(), "findingId", json!(format!("f{id}")));
        let claim = with(claim, "severity", json!(if id == 1_199 { "CRITICAL" } else { "LOW" }));
        with(claim, "description", json!("<".repeat(7_900)))
    };
    for batch in 0..3 {
        review.submit("test", &(batch * 400..(batch + 1) * 400).map(claim).collect::<Vec<_>>());
    }
    let run = sarif(&repo);
    assert_eq!(run["results"][0]["properties"]["findingId"], "f1199");
    let left_out = 1_200 - run["results"].as_array().unwrap().len();
    assert!(left_out > 0 && run["invocations"].to_string().contains(&format!("the {left_out} results")));

    let summary = text(&repo, "summary");
    assert!(
        summary.len() < 1 << 20 && summary.contains("test/f1199") && summary.contains("more, which the full")
    );
}
