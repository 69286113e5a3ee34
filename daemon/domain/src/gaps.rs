//! Puts into words what a report's reader must not assume.

use proto::text::some_of;
use proto::{
    Bundle, Check, CheckAnswer, FileKind, Finding, Isolation, Provider, Report, RunResult, Verdict, Warning,
    WarningCode as Code,
};

use crate::evidence;

pub fn unsandboxed() -> Warning {
    let message = "Commands run the candidate's code without a sandbox, with all the rights of your user.";
    Warning::new(Code::MECHANICAL_CHECKS_EXECUTE_UNSANDBOXED_CANDIDATE_CODE, message)
}

pub fn moved(finding: &Finding) -> Option<Warning> {
    let (from, to) = (finding.accepted.moved_from?, &finding.claim().location);
    Some(Warning::new(
        Code::FINDING_MOVED,
        format!("{} named line {from}, but its quote stands at {to}.", finding.key()),
    ))
}

pub fn warnings(bundle: &Bundle, report: &Report) -> Vec<Warning> {
    let mut warnings = bundle.warnings.clone();
    let mut runs = report.evidence.iter().flat_map(proto::Evidence::runs);
    if runs.any(|run| run.isolation == Isolation::None && run.result != RunResult::Error)
        && !warnings.contains(&unsandboxed())
    {
        warnings.push(unsandboxed());
    }
    warnings.extend(report.findings.iter().filter_map(moved));
    warnings.extend(match &report.drift {
        None => Some(Warning::new(Code::NOT_FINALIZED, "This is a draft: the review is not finalized.")),
        Some(proto::Drift { unknown: Some(cause), .. }) => {
            let message = format!("The working tree could not be compared with the candidate ({cause}).");
            Some(Warning::new(Code::DRIFT_UNKNOWN, message))
        }
        Some(drift) => {
            listing(Code::WORKING_TREE_DRIFTED, "At finalization the working tree differed in", &drift.paths)
        }
    });
    warnings
}

pub fn blind_spots(bundle: &Bundle, report: &Report) -> Vec<Warning> {
    if report.files.is_empty() {
        return Vec::new();
    }
    let roles = &report.coverage.roles;
    let files_where = |wanted: fn(FileKind) -> bool| {
        let files = report.files.iter().filter(move |file| wanted(file.kind));
        files.map(|file| format!("{} ({})", file.path, file.kind.description()))
    };
    let silent = roles.iter().filter(|role| !role.submitted).map(|role| &role.role);
    let lossy = report.files.iter().filter(|file| file.kind == FileKind::LossyText).map(|file| &file.path);
    let unconfirmed = report.criteria.iter().filter(|c| c.verdict == Verdict::Unknown).map(|c| &c.id);
    let cut =
        report.evidence.iter().filter(|e| e.runs().any(|run| run.truncated)).map(|e| &e.request.evidence_id);

    let mut spots = vec![listing(Code::ROLE_NOT_REVIEWED, "Nobody reviewed these roles:", silent)];
    for role in roles {
        let skipped = role.skipped.iter().map(proto::Skip::path);
        spots.push(listing(
            Code::FILES_NOT_READ,
            &format!("The {} role did not read", role.role),
            &role.unread,
        ));
        spots.push(listing(Code::FILES_NOT_READ, &format!("The {} role skipped", role.role), skipped));
    }
    spots.extend([
        listing(Code::FILES_NOT_SERVED, "No reviewer could be shown", files_where(FileKind::is_unreadable)),
        listing(
            Code::FILES_SUMMARISED,
            "Shown by a summary alone:",
            files_where(|k| !k.is_served() && !k.is_unreadable()),
        ),
        listing(Code::DECODED_WITH_REPLACEMENTS, "Not UTF-8, and shown with replacement characters:", lossy),
        listing(Code::CRITERIA_UNCONFIRMED, "No reviewer confirmed", unconfirmed),
        listing(Code::OUTPUT_TRUNCATED, "The middle of the output was dropped for", cut),
    ]);
    spots.extend(report.checks.iter().map(|check| check_gap(bundle, report, check)));
    if report.checks.is_empty() && report.evidence.is_empty() {
        spots.push(Some(Warning::new(
            Code::NO_CHECKS_RAN,
            "No test or linter ran: only the built-in checks did.",
        )));
    }
    if report.provider == Provider::Basic && roles.iter().any(|role| role.submitted) {
        let message = "Contexts held changed files only: no callers, callees or related tests.";
        spots.push(Some(Warning::new(Code::BASIC_PROVIDER, message)));
    }
    spots.into_iter().flatten().collect()
}

fn check_gap(bundle: &Bundle, report: &Report, check: &Check) -> Option<Warning> {
    let id = &check.command_id;
    let deciding =
        report.evidence.iter().find(|e| Some(&e.request.evidence_id) == check.evidence_id.as_ref());
    let why = match check.answer {
        CheckAnswer::Passed | CheckAnswer::Failed => return None,
        CheckAnswer::FailsOnBoth => {
            let message = format!("Check {id} also fails on the base, which may hide a new failure.");
            return Some(Warning::new(Code::CHECK_FAILS_ON_BOTH, message));
        }
        CheckAnswer::NotRun => match evidence::allowed(bundle, id) {
            Ok(_) => "it was not run".into(),
            Err(problem) => problem.message,
        },
        CheckAnswer::Unanswered if evidence::is_flaky(&report.evidence, id) => {
            "it both passed and failed".into()
        }
        CheckAnswer::Unanswered => {
            match deciding.and_then(|e| e.runs().find(|run| !run.result.is_answer())) {
                Some(run) => run.cause.clone().unwrap_or_else(|| run.result.to_string()),
                None => "it has not finished".into(),
            }
        }
    };
    Some(Warning::new(Code::CHECK_UNANSWERED, format!("Check {id} has no usable answer: {why}.")))
}

/// A sentence that ends in a list, or nothing if the list is empty.
pub fn listing<T: std::fmt::Display>(
    code: Code,
    lead: &str,
    items: impl IntoIterator<Item = T>,
) -> Option<Warning> {
    let items = some_of(items);
    (!items.is_empty()).then(|| Warning::new(code, format!("{lead} {items}.")))
}
