//! The report: a pure function of a review's bundle and events.

use proto::text::{count, some_of};
use proto::{
    Bundle, CheckAnswer, Coverage, CriterionResult, Diagnostic, Digest, Level, Outcome, PanelVerdict, Report,
    SCHEMA_VERSION, Verdict, WarningCode,
};

use crate::review::Review;
use crate::{duplicates, evidence, gaps};

/// Rises whenever the same bundle and events would give a different report.
pub const RULES_VERSION: u32 = 1;

const NO_PROOF: &str = "This report is bounded evidence, and no proof of safety.";

pub fn build(review: &Review) -> Report {
    let bundle = review.bundle();
    let (as_of, chain_hash) = review.reported_head.clone().unwrap_or((0, Digest::new("")));
    let mut report = Report {
        schema_version: SCHEMA_VERSION.into(),
        rules_version: RULES_VERSION,
        review_id: bundle.review_id.clone(),
        snapshot_hash: bundle.snapshot_hash.clone(),
        content_id: bundle.content_id.clone(),
        outcome: Outcome::Incomplete,
        conclusion: String::new(),
        finalized: review.is_finalized(),
        revision: review.revision,
        as_of,
        chain_hash,
        since: bundle.since.as_ref().map(|since| since.review_id.clone()),
        scope: bundle.request.scope,
        paths: bundle.request.paths.clone(),
        requirement: bundle.request.requirement.clone(),
        base: bundle.base.clone(),
        baseline: bundle.baseline.origin.clone(),
        provider: bundle.provider,
        files: bundle.files.iter().map(proto::ChangedFile::summary).collect(),
        findings: review.findings(None),
        diagnostics: Vec::new(),
        checks: bundle.check_plan.iter().map(|id| evidence::check(review.all_evidence(), id)).collect(),
        evidence: review.all_evidence().to_vec(),
        criteria: criteria(review),
        coverage: coverage(review),
        drift: review.final_drift.clone().map(|record| review.drift(record, None)),
        warnings: Vec::new(),
        blind_spots: Vec::new(),
        open_questions: review.open_questions.clone(),
        duplicates: Vec::new(),
        panel: review.models.ruling.clone(),
        models: review.models.report(),
    };
    report.duplicates = duplicates::groups(&report.findings);
    report.diagnostics = diagnostics(bundle, &report);
    (report.outcome, report.conclusion) = conclude(review, &report);
    report.warnings = gaps::warnings(bundle, &report);
    report.warnings.extend(gaps::shared_conversation(&review.unbound_roles));
    report.warnings.extend(review.models.warnings());
    report.blind_spots = [review.models.blind_spots(), gaps::blind_spots(bundle, &report)].concat();
    report
}

/// Those of the built-in checks, and what each planned check laid at the change's door.
fn diagnostics(bundle: &Bundle, report: &Report) -> Vec<Diagnostic> {
    let of_checks =
        report.checks.iter().flat_map(|check| evidence::diagnostics(&report.evidence, &check.command_id));
    let mut all: Vec<Diagnostic> = bundle.diagnostics.iter().chain(of_checks).cloned().collect();
    sort_diagnostics(&mut all);
    all
}

/// The gravest first, and then by place.
pub fn sort_diagnostics(all: &mut [Diagnostic]) {
    all.sort_by_cached_key(|d| (std::cmp::Reverse(d.level), d.path.clone(), d.line));
}

fn criteria(review: &Review) -> Vec<CriterionResult> {
    let results = review.bundle().request.criteria.iter().map(|criterion| {
        let verdicts = review.verdicts.get(&criterion.id).cloned().unwrap_or_default();
        let verdict = verdicts.iter().map(|given| given.verdict).max().unwrap_or(Verdict::Unknown);
        CriterionResult { id: criterion.id.clone(), text: criterion.text.clone(), verdict, verdicts }
    });
    results.collect()
}

fn coverage(review: &Review) -> Coverage {
    let bundle = review.bundle();
    let roles: Vec<_> = bundle.roles.iter().map(|role| review.coverage(role)).collect();
    let not_served = bundle.files.iter().filter(|file| !file.kind.is_served());
    let (unreadable, summarised): (Vec<_>, Vec<_>) = not_served.partition(|file| file.kind.is_unreadable());
    Coverage {
        complete: bundle.roles.iter().all(|role| review.is_covered_by(role)),
        roles,
        summarised: summarised.into_iter().map(|file| file.path.clone()).collect(),
        unreadable: unreadable.into_iter().map(|file| file.path.clone()).collect(),
    }
}

fn conclude(review: &Review, report: &Report) -> (Outcome, String) {
    let (issues, missing) = (issues(report).join(", "), missing(review, report).join("; "));
    let (outcome, sentence) = match (issues.is_empty(), missing.is_empty()) {
        _ if report.files.is_empty() => (Outcome::NothingToReview, "Nothing changed in this scope.".into()),
        (false, true) => (Outcome::IssuesFound, format!("Found {issues}.")),
        (false, false) => {
            (Outcome::IssuesFound, format!("Found {issues}. The review is also incomplete: {missing}."))
        }
        (true, false) => {
            (Outcome::Incomplete, format!("No issue was found, but the review is incomplete: {missing}."))
        }
        (true, true) => (Outcome::Clean, "Every role covered every file, and no issue is open.".into()),
    };
    let unexplained = Some(some_of(gaps::unexplained(report))).filter(|ids| !ids.is_empty());
    let unexplained = unexplained
        .map(|ids| format!(" Evidence {ids} fails only with the change, and no finding explains it."));
    (outcome, format!("{sentence}{} {NO_PROOF}", unexplained.unwrap_or_default()))
}

/// What makes the outcome `ISSUES_FOUND`.
fn issues(report: &Report) -> Vec<String> {
    let unmet = some_of(report.criteria.iter().filter(|c| c.verdict == Verdict::NotMet).map(|c| &c.id));
    let counts = [
        (report.findings.iter().filter(|finding| finding.is_open()).count(), "open finding"),
        (report.diagnostics.iter().filter(|d| d.level == Level::Error).count(), "error-level diagnostic"),
        (report.checks.iter().filter(|check| check.answer == CheckAnswer::Failed).count(), "failing check"),
    ];
    let counted =
        counts.into_iter().filter(|(number, _)| *number > 0).map(|(number, noun)| count(number, noun));
    // These bytes still have the fault.
    let is_fixed_later =
        |f: &&proto::Finding| f.fixed_in().is_some_and(|fix| fix.content_id != report.content_id);
    let fixed = report.findings.iter().filter(is_fixed_later).count();
    let has_failed = report.panel.as_ref().is_some_and(|ruling| ruling.verdict == PanelVerdict::Fail);
    counted
        .chain((fixed > 0).then(|| format!("{} that only a later snapshot fixes", count(fixed, "finding"))))
        .chain((!unmet.is_empty()).then(|| format!("{unmet} not met")))
        .chain(has_failed.then(|| "a failing verdict of the panel".into()))
        .collect()
}

/// What keeps the outcome from being `CLEAN`.
fn missing(review: &Review, report: &Report) -> Vec<String> {
    let bundle = review.bundle();
    let unruled = (bundle.has_panel() && report.panel.is_none()).then_some("the panel's judge");
    let roles = || report.coverage.roles.iter();
    let silent = roles().filter(|role| !role.submitted).map(|role| &role.role);
    let partial =
        roles().filter(|role| !role.unread.is_empty() || !role.skipped.is_empty()).map(|role| &role.role);
    let unconfirmed = report.criteria.iter().filter(|c| c.verdict == Verdict::Unknown).map(|c| &c.id);
    let unanswered =
        report.checks.iter().filter(|check| !check.answer.is_usable()).map(|check| &check.command_id);
    let invalid = bundle.baseline.fault.iter().map(|_| "the trusted configuration");
    let idle = bundle
        .warnings
        .iter()
        .find(|warning| warning.code == WarningCode::PACK_DOES_NOT_APPLY)
        .map(|_| "a listed pack");
    [
        ("nobody reviewed ", some_of(silent), ""),
        ("", some_of(partial), " left files unread"),
        ("nobody could read ", some_of(&report.coverage.unreadable), ""),
        ("nobody confirmed ", some_of(unconfirmed), ""),
        ("no usable answer came from ", some_of(unanswered), ""),
        ("", some_of(unruled), " gave no verdict"),
        ("", some_of(invalid), " is invalid"),
        ("", some_of(idle), " checks nothing"),
    ]
    .into_iter()
    .filter(|(_, subjects, _)| !subjects.is_empty())
    .map(|(before, subjects, after)| format!("{before}{subjects}{after}"))
    .collect()
}

#[cfg(test)]
mod tests;
