//! The report on a terminal. The outcome comes last, where the eye rests.

use proto::text::{count, some_of};
use proto::{CheckAnswer, Diagnostic, FileSummary, Finding, Outcome, Report, Scope, WarningCode};

use super::page::{BOLD, CYAN, DIM, PLAIN, Page, Tone, YELLOW, paint};
use super::{code, evidence, models, words};

const FILES_SHOWN: usize = 15;
const DIAGNOSTICS_SHOWN: usize = 30;

pub fn report(report: &Report) -> String {
    findings_and_outcome(report) + &next_steps(report)
}

pub fn imported_report(report: &Report) -> String {
    format!("{}\n{}", findings_and_outcome(report), import_note())
}

pub fn import_note() -> String {
    let note = "this review was made elsewhere, and none of it ran here. `agent-review verify FILE` names its signer.";
    Page::default().prose(0, &paint(YELLOW, "Imported: "), note).finish()
}

pub fn findings_and_outcome(report: &Report) -> String {
    let mut page = Page::default();
    let base = words::base(&report.base);
    let change = format!("{}, {} against {base}", count(report.files.len(), "file"), report.scope);
    page.line(0, format!("{}  {}", paint(BOLD, format!("Review {}", report.review_id)), paint(DIM, change)));
    files(&mut page, &report.files);

    if !report.findings.is_empty() {
        page.heading("Findings");
        report.finding_groups().iter().for_each(|group| finding(&mut page, group[0], &group[1..]));
    }
    diagnostics(&mut page, &report.diagnostics);
    criteria(&mut page, report);
    runs(&mut page, report);
    if let Some(ruling) = &report.panel {
        page.heading("Panel").prose(2, &format!("{}  ", ruling.verdict.painted()), &ruling.reason);
        ruling.must_fix.iter().for_each(|item| _ = page.prose(2, "- Must fix: ", item));
    }
    report.models.iter().for_each(|used| models::usage(&mut page, used));
    if !report.open_questions.is_empty() {
        page.heading("Open questions");
    }
    for question in &report.open_questions {
        page.prose(2, "- ", &format!("{}: {}", question.role, question.text));
    }
    page.warnings("Warnings", &report.warnings).warnings("Blind spots", &report.blind_spots);
    page.gap().prose(0, &format!("{}  ", report.outcome.painted()), &report.conclusion);
    page.finish()
}

/// The part of a report that its planned checks fill.
pub fn checks(report: &Report) -> String {
    let mut page = Page::default();
    diagnostics(&mut page, &report.diagnostics);
    runs(&mut page, report);
    let of_checks =
        [WarningCode::CHECK_UNANSWERED, WarningCode::CHECK_FAILS_ON_BOTH, WarningCode::PACK_DOES_NOT_APPLY];
    let gaps = report.warnings.iter().chain(&report.blind_spots).filter(|warning| {
        of_checks.contains(&warning.code)
            || report.evidence.iter().any(|evidence| evidence.warnings.contains(warning))
    });
    page.warnings("Warnings", &gaps.cloned().collect::<Vec<_>>());
    if report.checks.is_empty() {
        page.gap().prose(
            0,
            "",
            "This review has no planned check. `agent-review evidence list` shows what may be run.",
        );
    }
    page.finish()
}

pub fn files(page: &mut Page, files: &[FileSummary]) {
    let row = |file: &FileSummary| {
        let from = file.old_path.as_ref().map(|old| format!("{old} → ")).unwrap_or_default();
        let note = match file.kind.is_served() {
            true => format!("+{} -{}", file.additions, file.deletions),
            false => file.kind.description().into(),
        };
        let status = file.status.to_string().to_lowercase().replace('_', " ");
        vec![paint(DIM, status), paint(PLAIN, format!("{from}{}", file.path)), paint(DIM, note)]
    };
    page.table(2, files.iter().take(FILES_SHOWN).map(row)).more(2, files.len(), FILES_SHOWN);
}

pub fn finding(page: &mut Page, finding: &Finding, duplicates: &[&Finding]) {
    let claim = finding.claim();
    page.line(2, format!("{}  {}", claim.severity.painted(), paint(BOLD, &claim.title)));
    let evidence = if finding.evidence.is_empty() {
        String::new()
    } else {
        format!(", evidence {}", some_of(&finding.evidence))
    };
    let carried =
        finding.carried_from.as_ref().map(|review| format!(", carried from {review}")).unwrap_or_default();
    let origin = paint(DIM, format!("{} by {}{carried}{evidence}", finding.key(), finding.author()));
    page.line(2, format!("{}  {}  {origin}", finding.status.painted(), paint(CYAN, &claim.location)));
    if let Some(excerpt) = &finding.accepted.excerpt {
        code::excerpt(page, 4, &claim.location, excerpt);
    }
    page.prose(4, "", &claim.description);
    if let Some(suggestion) = &claim.suggestion {
        page.prose(4, "", &format!("Suggestion: {suggestion}"));
    }
    for judgement in &finding.judgements {
        page.prose(4, "", &format!("{}: {}", judgement.describe(), judgement.reason));
    }
    for other in duplicates {
        let (key, claim) = (other.key(), other.claim());
        let origin = format!("{key} by {}, {}, {}", other.author(), claim.severity, other.status);
        page.prose(4, "", &format!("Also reported as {origin}: {}", claim.title));
    }
    page.gap();
}

pub fn diagnostics(page: &mut Page, diagnostics: &[Diagnostic]) {
    if !diagnostics.is_empty() {
        page.heading("Diagnostics");
    }
    for diagnostic in diagnostics.iter().take(DIAGNOSTICS_SHOWN) {
        let location = diagnostic.location();
        page.prose(2, &format!("{}  ", diagnostic.level.painted()), &diagnostic.message);
        page.line(2, format!("{}  {}", paint(CYAN, &location), paint(DIM, diagnostic.origin())));
        if let Some(excerpt) = &diagnostic.excerpt {
            code::excerpt(page, 4, &location, excerpt);
        }
        page.gap();
    }
    page.more(2, diagnostics.len(), DIAGNOSTICS_SHOWN);
}

fn criteria(page: &mut Page, report: &Report) {
    if !report.criteria.is_empty() {
        page.heading("Acceptance criteria");
    }
    for criterion in &report.criteria {
        page.prose(
            2,
            &format!("{}  {}  ", paint(PLAIN, &criterion.id), criterion.verdict.painted()),
            &criterion.text,
        );
        for given in criterion.verdicts.iter().filter(|given| !given.reason.is_empty()) {
            page.prose(7, "", &format!("{}, {}: {}", given.role, given.verdict, given.reason));
        }
    }
}

fn runs(page: &mut Page, report: &Report) {
    let not_run = || report.checks.iter().filter(|check| check.answer == CheckAnswer::NotRun);
    if !report.evidence.is_empty() || not_run().next().is_some() {
        page.heading("Evidence");
    }
    report.evidence.iter().for_each(|ran| evidence::in_brief(page, ran));
    for check in not_run() {
        page.line(2, format!("{}  {}", paint(BOLD, &check.command_id), check.answer.painted()));
    }
}

/// What to do about a report that is not the whole story.
pub fn next_steps(report: &Report) -> String {
    let mut page = Page::default();
    let silent = some_of(report.coverage.roles.iter().filter(|role| !role.submitted).map(|role| &role.role));
    if report.outcome == Outcome::NothingToReview {
        let has_edits = report.drift.as_ref().is_some_and(|drift| !drift.paths.is_empty());
        let advice = match report.scope {
            Scope::Commit => None,
            Scope::Staged if has_edits => {
                Some("Your edits are not staged: `git add` them, or leave out `--scope`.")
            }
            Scope::Branch if has_edits => {
                Some("Your edits are not committed: add `--uncommitted` to review them.")
            }
            _ if report.base.commit.is_none() => None,
            _ => Some("To review the last commit, run `agent-review review --scope commit`."),
        };
        if let Some(advice) = advice {
            page.line(0, "").prose(0, "", advice);
        }
        return page.finish();
    }
    let is_pending =
        report.warnings.iter().any(|warning| warning.code == WarningCode::PENDING_TRUSTED_BASELINE);
    if report.baseline.digest.is_none() && !is_pending {
        page.line(0, "").prose(0, "", "To have your tests and linters run, start with `agent-review setup`.");
    }
    if report
        .blind_spots
        .iter()
        .any(|gap| [WarningCode::MODEL_FAILED, WarningCode::BUDGET_REACHED].contains(&gap.code))
    {
        page.line(0, "").prose(
            0,
            "",
            "The same `review` command takes up what is missing, with any model or budget.",
        );
    } else if !silent.is_empty() {
        let by_hand = match report.finalized {
            // A bare `prepare` would take another scope, and leave this review's findings behind.
            true => format!(
                "Or by hand: `agent-review prepare --since {}`{}, then `context` and `submit` for each role, then `finalize`.",
                report.review_id,
                if report.scope == Scope::Commit { " with any `--commit` that you gave" } else { "" }
            ),
            false => "Or by hand: `agent-review context` and `submit` for each role, then `finalize`.".into(),
        };
        page.line(0, "").prose(0, "", &format!("To get {silent} reviewed:"));
        page.prose(2, "- ", "Add `--with claude`, or another host or model, to `review`.");
        page.prose(
            2,
            "- ",
            "Or run `agent-review setup` once, then tell your coding agent: \"review this\".",
        );
        page.prose(2, "- ", &by_hand);
    }
    page.finish()
}

/// One line, since it is printed at every commit. It claims no more than was done.
pub fn passed_hook(report: &Report) -> String {
    let answered = report.checks.iter().filter(|check| check.answer.is_usable()).count();
    let checks = match report.checks.len() {
        0 => "no check is planned".into(),
        planned => format!("{answered} of {} answered", count(planned, "check")),
    };
    format!("Agent Review found no error; {checks}. See `agent-review report {}`.\n", report.review_id)
}
