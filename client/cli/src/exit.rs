//! How a reply becomes the exit status.

use proto::{CheckAnswer, Level, Outcome, PanelVerdict, Report, Severity, Verdict, WarningCode};

/// In order of precedence, the last first.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Success = 0,
    /// Something that was asked for did not finish.
    Unfinished = 3,
    /// The review, or the command, says no.
    Negative = 1,
    Error = 2,
    /// Ctrl-C, by the shells' convention.
    Interrupted = 130,
}

pub struct Strictness {
    pub fail_on: Severity,
    pub require_complete: bool,
    pub no_checks: bool,
}

impl Exit {
    pub fn of_verdict(is_positive: bool) -> Self {
        if is_positive { Self::Success } else { Self::Negative }
    }

    pub fn of_work(is_finished: bool) -> Self {
        if is_finished { Self::Success } else { Self::Unfinished }
    }

    pub fn of_checks(report: &Report) -> Self {
        if has_failed_check(report) { Self::Negative } else { Self::of_work(checks_answered(report)) }
    }

    pub fn of_review(report: &Report, strictness: &Strictness) -> Self {
        let is_negative = report
            .findings
            .iter()
            .any(|finding| finding.is_open() && finding.claim().severity >= strictness.fail_on)
            || report.criteria.iter().any(|criterion| criterion.verdict == Verdict::NotMet)
            || report.diagnostics.iter().any(|diagnostic| diagnostic.level == Level::Error)
            || has_failed_check(report)
            || report.panel.as_ref().is_some_and(|ruling| ruling.verdict == PanelVerdict::Fail);
        if is_negative {
            return Self::Negative;
        }
        let is_complete = report.outcome != Outcome::Incomplete && report.coverage.complete;
        Self::of_work(
            (strictness.no_checks || checks_answered(report))
                && (is_complete || !strictness.require_complete),
        )
    }

    pub fn of_reviewers(report: &Report) -> Self {
        use WarningCode as Code;
        let unfinished =
            [Code::MODEL_FAILED, Code::BUDGET_REACHED, Code::ROLE_NOT_REVIEWED, Code::FILES_NOT_READ];
        Self::of_work(report.blind_spots.iter().all(|gap| !unfinished.contains(&gap.code)))
    }
}

pub fn has_failed_check(report: &Report) -> bool {
    report.checks.iter().any(|check| check.answer == CheckAnswer::Failed)
}

pub fn checks_answered(report: &Report) -> bool {
    report.checks.iter().all(|check| check.answer.is_usable())
}
