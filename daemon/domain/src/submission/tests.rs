use std::rc::Rc;

use proto::limits::TITLE_CHARS;
use proto::{Criterion, Digest, Finding, Location, Severity, Side, Verdict};
use serde_json::json;

use super::*;
use crate::digest;
use crate::source::Source;
use crate::testing::{Story, bundle, with};

fn story() -> Story {
    Story::of(with(bundle(), |b| {
        b.request.criteria.push(Criterion { id: "AC1".into(), text: "It works".into() })
    }))
}

fn submit(story: &Story, raw: Value) -> Result<Accepted> {
    let mut lookup = |path: &RepoPath, side| {
        let source = match (&*path.text(), side) {
            ("a.py", Side::Candidate) => Some(Source::new(b"def f():\n    key = 1\n    send(key)\n")),
            ("a.py" | "gone.py", Side::Base) => Some(Source::new(b"old\n")),
            ("logo.png", _) => None,
            _ => return Ok(None),
        };
        Ok(Some(Rc::new(FrozenFile { digest: digest::of(path), source })))
    };
    accept(&story.review, &Role::new("test"), bundle().snapshot_hash.as_str(), raw, &mut lookup)
}

/// A sound finding, with `fields` in place of its own.
fn finding(fields: Value) -> Value {
    let mut finding = json!({"findingId": "f", "severity": "high", "title": "T", "description": "D",
        "location": {"path": "a.py", "line": 2}, "quote": "key = 1"});
    finding.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    finding
}

fn faults(story: &Story, raw: Value) -> String {
    let faults = submit(story, raw).err().map(|problem| problem.faults).unwrap_or_default();
    Vec::from_iter(faults.into_iter().map(|fault| fault.at)).join(" ")
}

#[test]
fn a_finding_stands_where_its_quote_does() {
    for (location, quote, place, moved_from) in [
        (json!({"path": "./a.py", "line": 2}), "key = 1", "a.py:2", None),
        (json!({"path": "a.py", "line": 2, "endLine": 2}), "key = 1", "a.py:2", None),
        (json!({"path": "a.py", "line": 1, "endLine": 9}), "key = 1", "a.py:1-3", None),
        (json!({"path": "a.py", "line": 3}), "def f():\nkey", "a.py:1-2", Some(3)),
        (json!({"path": "a.py", "line": 1, "side": "BASE"}), "old", "a.py:1 (base)", None),
        (json!({"path": "gone.py", "line": 1}), "old", "gone.py:1 (base)", None),
        (json!({"path": "logo.png", "line": null}), "", "logo.png", None),
    ] {
        let raw = json!({"findings": [finding(json!({"location": location, "quote": quote}))]});
        let accepted = submit(&story(), raw).unwrap().findings.remove(0);
        let Location { line, end_line, .. } = accepted.claim.location;
        assert!(end_line.is_none() || end_line > line);
        assert_eq!((&*accepted.claim.location.to_string(), accepted.moved_from), (place, moved_from));
        assert_eq!(accepted.claim.quote.unwrap_or_default(), quote);
    }
}

#[test]
fn every_fault_of_a_finding_is_named_at_once() {
    for (fields, expected) in [
        (json!({"title": "é".repeat(TITLE_CHARS), "suggestion": null}), ""),
        (json!({"title": "é".repeat(TITLE_CHARS + 1)}), "title"),
        (json!({"status": "VERIFIED", "command": "make"}), "status command"),
        (
            json!({"findingId": "a b", "severity": "GRAVE", "title": " ", "description": null}),
            "findingId severity title description",
        ),
        (json!({"quote": "invented"}), "quote"),
        (json!({"quote": null}), "quote"),
        (json!({"location": "a.py:2"}), "location"),
        (json!({"location": {"path": "a.py"}}), "location.line"),
        (json!({"location": {"path": "a.py", "endLine": 2}, "quote": null}), "location.line"),
        (json!({"location": {"path": "a.py", "line": 0}, "quote": "invented"}), "location.line quote"),
        (json!({"location": {"path": "a.py", "line": 2, "endLine": 1}}), "location.endLine"),
        (json!({"location": {"path": "logo.png", "line": 1}}), "location.line"),
        (json!({"location": {"path": "../a.py", "line": 2}}), "location.path"),
        (json!({"location": {"path": "gone.py", "line": 1, "side": "candidate"}}), "location.path"),
    ] {
        let faults = faults(&story(), json!({"findings": [finding(fields)]}));
        assert_eq!(faults.replace("findings[0].", ""), expected);
    }
}

#[test]
fn a_submission_speaks_only_of_this_reviews_criteria_and_files() {
    let questions = |count| json!({"findings": [], "openQuestions": vec!["Why?"; count]});
    for (raw, expected) in [
        (json!([]), "submission"),
        (json!({"finding": []}), "finding findings"),
        (
            json!({"findings": [], "criteria": [{"id": "AC2", "verdict": "YES"}]}),
            "criteria[0].id criteria[0].verdict",
        ),
        (json!({"findings": [], "skipped": ["b.py", {"path": "b.py"}]}), "skipped[0] skipped[1].path"),
        (questions(SUBMISSION_ITEMS), ""),
        (questions(SUBMISSION_ITEMS + 1), "openQuestions"),
    ] {
        assert_eq!(faults(&story(), raw), expected);
    }

    let raw = json!({"findings": "[]", "criteria": [{"id": "ac1", "verdict": "not_met"}],
        "skipped": ["a.py", {"path": "a.py", "reason": "Long"}], "openQuestions": ["Why?"]});
    let Accepted { criteria, skipped, open_questions, .. } = submit(&story(), raw).unwrap();
    assert_eq!(
        criteria,
        [CriterionClaim { id: "AC1".into(), verdict: Verdict::NotMet, reason: String::new() }]
    );
    assert_eq!(
        skipped,
        [Skip::Path("a.py".into()), Skip::Explained { path: "a.py".into(), reason: "Long".into() }]
    );
    assert_eq!(open_questions, ["Why?"]);
}

#[test]
fn a_finding_may_be_sent_again_and_never_changed() {
    let one = || finding(json!({}));
    let accepted = submit(&story(), json!({"findings": [one()]})).unwrap();
    let stored = story().then(accepted.into_act(Role::new("test")));
    assert_eq!(faults(&stored, json!({"findings": [one()]})), "");
    assert_eq!(faults(&stored, json!({"findings": [finding(json!({"severity": "INFO"}))]})), "findings[0]");
    assert_eq!(faults(&story(), json!({"findings": [one(), one()]})), "findings[1]");
}

#[test]
fn only_an_open_review_of_the_named_snapshot_takes_submissions() {
    let refusal = |story| submit(&story, json!({"findings": []})).unwrap_err().code;
    assert_eq!(refusal(story().finalize()), Code::REVIEW_FINALIZED);
    let other = Bundle { snapshot_hash: digest::of_bytes("other"), ..bundle() };
    assert_eq!(refusal(Story::of(other)), Code::SNAPSHOT_HASH_MISMATCH);
}

#[test]
fn no_piece_of_a_secret_is_stored_as_a_quote() {
    let key = format!("AKIA{}", "Q7X2".repeat(4));
    let source = Source::new(format!("import a\n  id = '{key}'\nsend(id)\n").as_bytes());
    assert_eq!(source.shown_form_of("end(id", 3..=3), "end(id");
    assert_eq!(source.shown_form_of(&key[2..12], 2..=2), source.shown()[1].trim());
    assert!(!source.shown()[1].contains(&key[4..12]));
}

#[test]
fn an_excerpt_has_two_lines_on_each_side_and_twelve_at_most() {
    let source = Source::new("x\n".repeat(40).as_bytes());
    let spans = [1..=1, 9..=10, 9..=30, 40..=40]
        .map(|lines| source.excerpt(lines))
        .map(|one| (one.first_line, one.lines.len()));
    assert_eq!(spans, [(1, 3), (7, 6), (7, 12), (38, 3)]);
}

fn code(text: &str, line: usize) -> Digest {
    code_at(&Source::new(text.as_bytes()), &(line..=line))
}

#[test]
fn code_is_the_same_under_the_same_lines_and_among_the_same_twins() {
    let original = code("def f():\n  if a:\n    go()\n", 3);
    for (text, line, is_same) in [
        ("import b\ndef f():\n\n  log()\n  if a:  \n    log()\n    go()\n", 7, true),
        ("def g():\n  if a:\n    go()\ndef f():\n  if a:\n    go()\n", 6, true),
        ("def g():\n  if a:\n    go()\n", 3, false),
        ("def f():\n  if b:\n    go()\n", 3, false),
        ("def f():\n  if a:\n  go()\n", 3, false),
        ("def f():\n  if a:\n    go()\n    go()\n", 3, false),
    ] {
        assert_eq!(code(text, line) == original, is_same, "{text}");
    }
    assert_ne!(code("go()\ngo()\n", 1), code("go()\ngo()\n", 2));
}

/// Committed dismissals go by it, so its preimage is a stored format.
#[test]
fn the_code_of_a_line_is_itself_what_encloses_it_and_its_place_among_twins() {
    let preimage = r#"[["    go()"],["  if a:","def f():"],2,1]"#;
    assert_eq!(code("def f():\n  if a:\n    go()\n    go()\n    go()\n", 5), digest::of_bytes(preimage));
}

#[test]
fn a_carried_finding_keeps_its_span_and_its_fingerprint() {
    let raw = json!({"findings": [finding(json!({"location": {"path": "a.py", "line": 1, "endLine": 3}}))]});
    let accepted = submit(&story(), raw).unwrap().findings.remove(0);
    let found = Finding { accepted, ..crate::testing::finding("test/f", Severity::High) };
    let now = Source::new(b"import a\nimport b\n\ndef f():\n    key = 1\n    send(key)\n");
    let carried = carried_to(&found, &"a.py".into(), 4, &now);
    assert_eq!(carried.claim.location.lines(), Some(4..=6));
    assert_eq!(carried.fingerprint, found.accepted.fingerprint);
}
