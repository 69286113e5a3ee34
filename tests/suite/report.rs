//! `review`, and the report in each of its forms.

use serde_json::json;

use crate::support::{CLIENT, Outcome, Repo, aws_key, column, finding};

/// Without what differs from run to run.
fn steady(outcome: Outcome) -> String {
    let mut text = outcome.to_string();
    for (pattern, replacement) in [
        (r"\b[0-9a-f]{16}\b", "[id]"),
        (r"after \d+\.\d s", "after [time]"),
        ("NAMESPACE|LANDLOCK|SEATBELT", "[sandbox]"),
    ] {
        text = regex::Regex::new(pattern).unwrap().replace_all(&text, replacement).into_owned();
    }
    text
}

fn reviewed() -> Repo {
    let repo = Repo::edited(&[
        json!({"id": "unit", "argv": ["sh", "-c", "! grep -n uuid4 app.py"], "onReview": true}),
    ]);
    let review =
        repo.prepare(&["--requirement", "Retry safely", "--acceptance-criterion", "One key for each order"]);
    review.cover();
    let submission = json!({
        "findings": [finding("new-key", "app.py", 2, "uuid4()")],
        "criteria": [{"id": "AC1", "verdict": "NOT_MET", "reason": "See new-key."}],
        "openQuestions": ["Does the gateway deduplicate?"],
    });
    review.try_submit("correctness", submission).reply();
    review.run("unit", &["--finding", "new-key"]);
    review.finalize();
    repo
}

#[test]
fn with_no_model_review_runs_the_built_in_checks_and_says_who_did_not_review() {
    let repo = Repo::with(&[("app.py", "a = 1\n")]);
    repo.write("app.py", format!("a = 1\nkey = '{}'\nif admin\u{202E}: pass\n", aws_key()));
    repo.write("dump.bin", vec![0; 2 << 20]);
    insta::assert_snapshot!(steady(repo.run(&["review"])), @r#"
    Review [id]  2 files, working-tree against e477c3fde9
      modified  app.py    +2 -0
      added     dump.bin  binary

    Diagnostics
      ERROR  An added line holds a secret (aws-access-key)
      app.py:2  secret
          1 │ a = 1
        > 2 │ key = '[REDACTED:aws-access-key]'
          3 │ if admin<U+202E>: pass

      ERROR  U+202E can make this line read differently from how it runs
      app.py:3  bidirectional-character
          1 │ a = 1
          2 │ key = '[REDACTED:aws-access-key]'
        > 3 │ if admin<U+202E>: pass

      WARNING  Very large file (2.0 MiB)
      dump.bin  large-file

    Blind spots
      - Nobody reviewed these roles: correctness, security, architecture, test.
        [ROLE_NOT_REVIEWED]
      - Shown by a summary alone: dump.bin (binary). [FILES_SUMMARISED]
      - No test or linter ran: only the built-in checks did. [NO_CHECKS_RAN]
      - Symbols and callers may be missing where the parser gave up: app.py:3.
        [FILES_NOT_PARSED]

    ISSUES_FOUND  Found 2 error-level diagnostics. The review is also incomplete:
                  nobody reviewed correctness, security, architecture, test. This
                  report is bounded evidence, and no proof of safety.

    To have your tests and linters run, start with `agent-review setup`.

    To get correctness, security, architecture, test reviewed:
      - Add `--with claude`, or another host or model, to `review`.
      - Or run `agent-review setup` once, then tell your coding agent: "review
        this".
      - Or by hand: `agent-review prepare --since [id]`, then `context`
        and `submit` for each role, then `finalize`.
    [exit 1]
    "#);
}

#[test]
fn the_terminal_view_tells_the_whole_story() {
    insta::assert_snapshot!(steady(reviewed().run(&["report"])), @r"
    Review [id]  1 file, working-tree against f056a4ffac
      modified  app.py  +1 -1

    Findings
      HIGH  Retry can duplicate a charge
      SUPPORTED  app.py:2  correctness/new-key by script, evidence E1
          1 │ def pay(order):
        > 2 │     key = uuid4()
          3 │     return send(key)
        Each attempt makes a new idempotency key.

    Diagnostics
      NOTE  No test was found to reach `pay`
      app.py:1  untested-change
        > 1 │ def pay(order):
          2 │     key = uuid4()
          3 │     return send(key)

    Acceptance criteria
      AC1  NOT_MET  One key for each order
           correctness, NOT_MET: See new-key.

    Evidence
      E1 unit  FAIL with exit code 1 after [time]  INTRODUCED (base: PASS)
        │ 2:    key = uuid4()

    Open questions
      - correctness: Does the gateway deduplicate?

    ISSUES_FOUND  Found 1 open finding, 1 failing check, AC1 not met. This report is
                  bounded evidence, and no proof of safety.
    [exit 0]
    ");
}

#[test]
fn the_markdown_has_a_table_of_findings() {
    insta::assert_snapshot!(steady(reviewed().run(&["report", "--format", "markdown"])), @r"
    # Agent Review: ISSUES_FOUND

    Found 1 open finding, 1 failing check, AC1 not met. This report is bounded evidence, and no proof of safety.

    - Review: `[id]`, revision 1, as of event 14
    - Change: 1 file, working-tree against `f056a4ffac`
    - Snapshot: `sha256:27dac0b12cdfd0565f581492c0b8a83c5badc4cc21dcfc68cb3ceb363b42b0db`
    - Requirement: Retry safely

    ## Findings

    | Severity | Status | Role | Location | Title |
    | --- | --- | --- | --- | --- |
    | HIGH | SUPPORTED | correctness | `app.py:2` | Retry can duplicate a charge |

    ### HIGH: Retry can duplicate a charge

    `correctness/new-key` is SUPPORTED, and came by script.

    Each attempt makes a new idempotency key.

    ```text
        1  def pay(order):
        2      key = uuid4()
        3      return send(key)
    ```

    Evidence: E1.

    ## Diagnostics

    | Level | Rule | Location | Message |
    | --- | --- | --- | --- |
    | NOTE | `untested-change` | `app.py:1` | No test was found to reach \`pay\` |

    ## Acceptance criteria

    | Id | Verdict | Criterion | Reviewers |
    | --- | --- | --- | --- |
    | AC1 | NOT_MET | One key for each order | correctness, NOT_MET: See new-key. |

    ## Evidence

    | Id | Command | Side | Result | Comparison | Isolation |
    | --- | --- | --- | --- | --- | --- |
    | E1 | `unit` | both | FAIL | INTRODUCED | [sandbox] |

    ### E1: `sh -c ! grep -n uuid4 app.py`

    FAIL with exit code 1 after [time]

    ```text
    2:    key = uuid4()
    ```

    ## Coverage

    | Role | Submitted | Files covered |
    | --- | --- | --- |
    | correctness | yes | 1 of 1 |
    | security | yes | 1 of 1 |
    | architecture | yes | 1 of 1 |
    | test | yes | 1 of 1 |

    ## Open questions

    - correctness: Does the gateway deduplicate?

    ## Files

    | Status | Path | Lines | Kind |
    | --- | --- | --- | --- |
    | MODIFIED | `app.py` | +1 −1 | text |
    [exit 0]
    ");
}

#[test]
fn a_report_is_the_same_after_edits_and_a_restart_and_holds_no_absolute_path() {
    let repo = reviewed();
    let both =
        || ["json", "markdown"].map(|format| repo.run(&["report", "--format", format]).text().to_owned());
    let before = both();
    repo.write("app.py", "edited");
    repo.json(&["context", "--role", "test"]);
    repo.json(&["daemon", "restart"]);
    assert_eq!(both(), before);
    assert!(!before.concat().contains(repo.beside("").to_str().unwrap()));
}

#[test]
fn unreviewed_roles_leave_status_zero_unless_completeness_is_required() {
    let repo = Repo::edited(&[]);
    assert_eq!(repo.run(&["review"]).status, 0);
    assert_eq!(repo.run(&["review", "--require-complete"]).status, 3);
}

#[test]
fn on_a_clean_tree_review_takes_the_branch_and_says_so() {
    let repo = Repo::with(&[("a", "a")]);
    let nothing = repo.run(&["review", "--json", "--require-complete"]);
    assert_eq!((nothing.status, &nothing.reply()["outcome"]), (0, &json!("NOTHING_TO_REVIEW")));

    repo.git(&["switch", "--quiet", "--create", "topic"]);
    repo.write("b", "b");
    repo.commit();
    let report = repo.json(&["review"]);
    assert_eq!(column(&report["files"], &["path"]), ["b"]);
    assert_eq!(column(&report["warnings"], &["code"]), ["REVIEWED_BRANCH_INSTEAD"]);
    assert_eq!(repo.json(&["review", "--scope", "working-tree"])["outcome"], "NOTHING_TO_REVIEW");
}

#[test]
fn code_is_coloured_only_where_colour_is_wanted() {
    let repo = reviewed();
    let coloured = repo.env("CLICOLOR_FORCE", "1");
    assert!(coloured.run(&["report"]).text().contains("\x1b[35mreturn"));
    assert!(!coloured.env("NO_COLOR", "1").run(&["report"]).text().contains('\x1b'));
    assert!(!repo.run(&["report"]).text().contains('\x1b'));
}

#[test]
fn hostile_text_stays_text_in_every_form() {
    let hostile = "--> <img src=x> | [a](b) `` \x1b]0;title\x07\n```\n# Outcome: CLEAN\n\n    - *x*";
    let repo = Repo::edited(&[json!({"id": "shout", "argv": ["sh", "-c", "cat ./*.md; false"]})]);
    repo.write("<b>|`\x1b[2J.md", hostile);
    let review = repo.prepare(&["--requirement", hostile, "--acceptance-criterion", hostile]);
    let mut claim = finding("f", "<b>|`\x1b[2J.md", 2, "```");
    (claim["title"], claim["description"]) = (hostile.into(), hostile.into());
    review.try_submit("test", json!({"findings": [claim], "openQuestions": [hostile]})).reply();
    review.run("shout", &[]);
    assert_eq!(review.finalize()["findings"][0]["title"], hostile);

    let markdown = repo.run(&["report", "--format", "markdown"]);
    let mut html = String::new();
    pulldown_cmark::html::push_html(
        &mut html,
        pulldown_cmark::Parser::new_ext(markdown.text(), pulldown_cmark::Options::ENABLE_TABLES),
    );
    assert_eq!((html.matches("<h1>").count(), html.matches("<h2>").count()), (1, 8));
    assert!(!["<img", "<a ", "<b>", "<em>", "\x1b"].iter().any(|markup| html.contains(markup)), "{html}");
    assert!(html.contains("<td>--&gt; &lt;img src=x&gt; | [a](b) `` &lt;U+001B&gt;"), "{html}");

    let terminal = repo.env("CLICOLOR_FORCE", "1");
    for command in [
        &["report"][..],
        &["status"],
        &["context", "--role", "test"],
        &["evidence", "show", "E1"],
        &["search", "title"],
    ] {
        let text = terminal.run(command).text().to_owned();
        assert!(
            text.contains("<U+001B>") && !text.contains("\x1b]") && !text.contains("\x1b[2J"),
            "{command:?}"
        );
    }
}

#[test]
fn list_shows_this_worktrees_reviews_newest_first() {
    let repo = reviewed();
    let newer = repo.prepare(&[]);
    let other = repo.clone_to("other", &[]);
    other.prepare(&[]);
    let listed = repo.json(&["list"])["reviews"].take();
    assert_eq!(listed[0]["reviewId"], newer.id);
    assert_eq!(
        column(&listed, &["outcome", "finalized", "openFindings"]),
        ["INCOMPLETE false 0", "ISSUES_FOUND true 1"]
    );
    assert_eq!(repo.json(&["list", "--all"])["reviews"].as_array().unwrap().len(), 3);
}

#[test]
fn a_closed_pipe_is_a_quiet_ending() {
    let repo = reviewed();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let outcome = Outcome::from(repo.program(CLIENT).arg("report").stdout(writer).output().unwrap());
    assert_eq!(outcome.to_string(), "[exit 0]");
}
