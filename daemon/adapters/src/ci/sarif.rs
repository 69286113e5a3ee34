//! The report as SARIF 2.1.0, within what GitHub's code scanning takes.

use std::collections::{BTreeMap, HashMap};

use domain::digest;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use proto::limits::{SARIF_RESULT_BYTES, SARIF_RESULTS};
use proto::text::{count, some_of, visible};
use proto::{
    CheckAnswer, Diagnostic, Digest, Finding, Level, Location, PanelVerdict, RepoPath, Report, Side, VERSION,
    Verdict, Warning,
};
use serde_json::{Value, json};

use super::{Place, TOOL};

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
/// A colon is encoded too: in a first segment it would read as a scheme.
const NOT_IN_URI: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const CANDIDATE: &str = "%SRCROOT%";
const BASE: &str = "%BASEROOT%";

struct Entry {
    rule: Rule,
    level: Level,
    /// Of the code, and not of its line's number or of the review.
    fingerprint: Digest,
    /// Orders those that share a fingerprint.
    rank: (Option<usize>, String),
    is_suppressed: bool,
    result: Value,
}

struct Rule {
    id: String,
    title: String,
    help: String,
}

pub fn render(report: &Report) -> String {
    let findings = report.findings.iter().map(|each| finding(report, each));
    let entries = findings.chain(report.diagnostics.iter().map(|each| diagnostic(report, each)));
    let mut entries = fingerprinted(entries.collect());
    let all = entries.len();
    keep_what_fits(&mut entries);

    let rules: BTreeMap<&str, &Rule> = entries.iter().map(|entry| (&*entry.rule.id, &entry.rule)).collect();
    let run = json!({
        "tool": {"driver": {
            "name": TOOL,
            "semanticVersion": VERSION,
            "rules": rules.into_values().map(rule).collect::<Vec<_>>(),
        }},
        "automationDetails": {"id": "agent-review/"},
        "originalUriBaseIds": {
            CANDIDATE: {"description": {"text": "The repository's root, with the change."}},
            BASE: {"description": {"text": "The repository's root, before the change."}},
        },
        // The results hold however much else did not run, which the notifications name.
        "invocations": [{
            "executionSuccessful": true,
            "toolExecutionNotifications": notifications(report, all - entries.len()),
        }],
        "results": entries.iter().map(|entry| &entry.result).collect::<Vec<_>>(),
        "properties": {
            "outcome": report.outcome,
            "conclusion": report.conclusion,
            "reviewId": report.review_id,
            "snapshotHash": report.snapshot_hash,
            "contentId": report.content_id,
            "baseCommit": report.base.commit,
        },
    });
    super::json_text(&json!({"$schema": SCHEMA, "version": "2.1.0", "runs": [run]}))
}

fn finding(report: &Report, finding: &Finding) -> Entry {
    let (claim, role) = (finding.claim(), &finding.role);
    let rule = Rule {
        id: super::rule_of_finding(finding),
        title: format!("A finding of the {role} reviewer"),
        help: format!(
            "A claim that the {role} reviewer made about this code. Its status says whether a run or a second \
             judgement supports it."
        ),
    };
    let place = Place::of(report, &claim.location);
    let paragraphs = [
        Some(claim.title.clone()),
        place.remark.clone(),
        Some(claim.description.clone()),
        claim.suggestion.as_ref().map(|suggestion| format!("Suggestion: {suggestion}")),
        Some(format!("Severity {}, status {}.", claim.severity, finding.status)),
    ];
    let text = paragraphs.into_iter().flatten().collect::<Vec<_>>().join("\n\n");
    let level = super::level(claim.severity);
    let mut result = result(&rule, level, &text, &place);
    if claim.location.side == Side::Base {
        result["relatedLocations"] = json!([on_base(&claim.location)]);
    }
    let is_suppressed = !super::stands(report, finding);
    if let Some(last) = finding.judgements.last().filter(|_| is_suppressed) {
        let justification = lines(&format!("{}: {}", last.describe(), last.reason));
        result["suppressions"] =
            json!([{"kind": "external", "status": "accepted", "justification": justification}]);
    }
    result["properties"] = json!({"findingId": claim.finding_id, "role": role, "severity": claim.severity, "status": finding.status});
    let (fingerprint, rank) = (finding.accepted.fingerprint.clone(), (None, claim.finding_id.clone()));
    Entry { rule, level, fingerprint, rank, is_suppressed, result }
}

fn diagnostic(report: &Report, diagnostic: &Diagnostic) -> Entry {
    let Diagnostic { level, path, line, message, command_id, excerpt, .. } = diagnostic;
    let id = super::rule_of_diagnostic(diagnostic);
    let help = match command_id {
        Some(command) => format!("Check {command} reports this with the change, and not without it."),
        None => "A built-in check observed this in the change.".into(),
    };
    let code = excerpt.as_ref().zip(*line).and_then(|(excerpt, line)| {
        Some(excerpt.lines.get(line.checked_sub(excerpt.first_line)?)?.trim().to_owned())
    });
    // Numbers in a message are often those of lines.
    let subject = code.unwrap_or_else(|| message.replace(char::is_numeric, ""));
    let fingerprint = digest::of(&(&id, path, subject));
    let text = if message.trim().is_empty() { &id } else { message }.clone();
    let rule = Rule { id, title: proto::text::shorten(&diagnostic.origin(), 200).into(), help };
    let result = result(&rule, *level, &text, &Place::of(report, &diagnostic.location()));
    Entry { rule, level: *level, fingerprint, rank: (*line, text), is_suppressed: false, result }
}

fn result(rule: &Rule, level: Level, text: &str, place: &Place) -> Value {
    json!({
        "ruleId": rule.id,
        "level": level.to_string().to_lowercase(),
        "message": message(text),
        "locations": [location(place.path, CANDIDATE, place.lines)],
        // The standard wants it on every result, or on none.
        "suppressions": [],
    })
}

fn on_base(at: &Location) -> Value {
    let mut related = location(&at.path, BASE, at.lines().map(std::ops::RangeInclusive::into_inner));
    related["message"] = message("Before the change.");
    related
}

fn location(path: &RepoPath, root: &str, lines: Option<(usize, usize)>) -> Value {
    let uri = percent_encode(path.as_bytes(), NOT_IN_URI).to_string();
    let mut physical = json!({"artifactLocation": {"uri": uri, "uriBaseId": root}});
    // Some linters say line 0 for a whole file.
    if let Some((first, last)) = lines.filter(|(first, _)| *first > 0) {
        physical["region"] = json!({"startLine": first, "endLine": last});
    }
    json!({"physicalLocation": physical})
}

/// GitHub reads `primaryLocationLineHash` alone, and takes two results that share one for the same alert.
fn fingerprinted(mut entries: Vec<Entry>) -> Vec<Entry> {
    let mut ranked: Vec<&mut Entry> = entries.iter_mut().collect();
    ranked.sort_by(|a, b| a.rank.cmp(&b.rank));
    let mut seen: HashMap<Digest, usize> = HashMap::new();
    for Entry { fingerprint, result, .. } in ranked {
        let number = seen.entry(fingerprint.clone()).and_modify(|number| *number += 1).or_insert(1);
        let digits = fingerprint.as_str().trim_start_matches("sha256:");
        result["partialFingerprints"] = json!({
            "primaryLocationLineHash": format!("{digits:.16}:{number}"),
            "agentReview/v1": format!("{fingerprint}:{number}"),
        });
    }
    entries
}

/// The most serious stay. Past its limits GitHub would refuse the whole file.
fn keep_what_fits(entries: &mut Vec<Entry>) {
    entries.sort_by_key(|entry| (entry.is_suppressed, std::cmp::Reverse(entry.level)));
    entries.truncate(SARIF_RESULTS);
    let mut bytes = 0;
    entries.retain(|entry| {
        bytes += entry.result.to_string().len();
        bytes <= SARIF_RESULT_BYTES
    });
}

fn rule(Rule { id, title, help }: &Rule) -> Value {
    json!({
        "id": id,
        "shortDescription": message(title),
        "fullDescription": message(help),
        "help": message(help),
    })
}

/// What did not run, and what counts against the change but has no place in a file, as a result must.
fn notifications(report: &Report, left_out: usize) -> Vec<Value> {
    let notify = |level: &str, id: &str, text: &str| json!({"level": level, "descriptor": {"id": id}, "message": message(text)});
    let (gaps, others) = super::gaps_and_warnings(report);
    let of = |level, Warning { code, message }: &Warning| notify(level, &code.to_string(), message);
    let mut all: Vec<Value> = gaps.into_iter().map(|gap| of("warning", gap)).collect();
    if left_out > 0 {
        let text = format!("This file leaves out the {} of least weight.", count(left_out, "result"));
        all.push(notify("warning", "RESULTS_LEFT_OUT", &text));
    }
    for check in report.checks.iter().filter(|check| check.answer == CheckAnswer::Failed) {
        let lead = format!("Check {} fails with the change, and not without it.", check.command_id);
        let text = [vec![lead], super::failure(report, check)].concat().join("\n");
        all.push(notify("error", "CHECK_FAILED", &text));
    }
    for criterion in report.criteria.iter().filter(|criterion| criterion.verdict == Verdict::NotMet) {
        let text = format!("{} is not met: {}", criterion.id, criterion.text);
        all.push(notify("error", "CRITERION_NOT_MET", &text));
    }
    for ruling in report.panel.iter().filter(|ruling| ruling.verdict == PanelVerdict::Fail) {
        let text = format!("{}\nMust fix: {}", ruling.reason, some_of(&ruling.must_fix));
        all.push(notify("error", "PANEL_FAILED", &text));
    }
    all.extend(others.into_iter().map(|warning| of("note", warning)));
    all
}

/// In a message, `{0}` is a placeholder and `[a](b)` a link. Brackets are escaped only where they could make
/// one, since a strict reader shows a backslash outside a link as it is.
fn message(raw: &str) -> Value {
    let mut text = lines(raw).replace('{', "{{").replace('}', "}}");
    if text.contains("](") {
        text = text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]");
    }
    json!({"text": text})
}

fn lines(raw: &str) -> String {
    raw.lines().map(visible).collect::<Vec<_>>().join("\n")
}
