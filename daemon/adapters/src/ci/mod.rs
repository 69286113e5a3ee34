//! The report as CI reads it: SARIF, reviewdog's format, and a job's summary.

mod inert;
pub mod rdjson;
pub mod sarif;
pub mod summary;

use proto::{
    Check, CheckAnswer, Diagnostic, FileStatus, Finding, Level, Location, RepoPath, Report, Severity, Side,
    Status, Warning, WarningCode,
};
use serde_json::Value;

const TOOL: &str = "Agent Review";

/// Warnings that tell of something that did not run or apply, as blind spots do.
const OMISSIONS: [WarningCode; 10] = [
    WarningCode::PLANNED_CHECKS_WITHHELD,
    WarningCode::TRUSTED_CONFIG_INVALID,
    WarningCode::PENDING_TRUSTED_BASELINE,
    WarningCode::PACK_DOES_NOT_APPLY,
    WarningCode::POLICY_NOT_USED,
    WarningCode::DISMISSALS_NOT_USED,
    WarningCode::CHANGES_FILTERED_OUT,
    WarningCode::EDITS_HIDDEN_FROM_GIT,
    WarningCode::NESTED_CHANGES_NOT_FROZEN,
    WarningCode::NOT_FINALIZED,
];

/// What did not run, and the remaining warnings.
fn gaps_and_warnings(report: &Report) -> (Vec<&Warning>, Vec<&Warning>) {
    let (mut gaps, others): (Vec<_>, _) =
        report.warnings.iter().partition(|warning| OMISSIONS.contains(&warning.code));
    gaps.extend(&report.blind_spots);
    (gaps, others)
}

/// Whether the reviewed bytes still have it. A fix in a later snapshot leaves them as they are.
fn stands(report: &Report, finding: &Finding) -> bool {
    !matches!(finding.status, Status::Dismissed | Status::Refuted)
        && finding.fixed_in().is_none_or(|fix| fix.content_id != report.content_id)
}

/// The findings that stand, each with those of other roles that say the same.
fn standing(report: &Report) -> Vec<Vec<&Finding>> {
    let mut groups = report.finding_groups();
    groups.iter_mut().for_each(|group| group.retain(|finding| stands(report, finding)));
    groups.retain(|group| !group.is_empty());
    groups
}

fn level(severity: Severity) -> Level {
    match severity {
        Severity::Critical | Severity::High => Level::Error,
        Severity::Medium => Level::Warning,
        Severity::Low | Severity::Info => Level::Note,
    }
}

fn rule_of_finding(finding: &Finding) -> String {
    rule_id(&["finding", finding.role.as_str()])
}

fn rule_of_diagnostic(diagnostic: &Diagnostic) -> String {
    match &diagnostic.command_id {
        Some(command) => rule_id(&["check", command, &diagnostic.rule_id]),
        None => rule_id(&["builtin", &diagnostic.rule_id]),
    }
}

/// A linter names its rules as it likes, and reviewdog puts the name between `<` and `>` in Markdown.
/// With a slash and no other sign, that is neither a tag nor a link.
fn rule_id(parts: &[&str]) -> String {
    let plain = |c: char| if c.is_alphanumeric() || "._-/".contains(c) { c } else { '-' };
    parts.join("/").chars().map(plain).take(200).collect()
}

/// A location, as a page that shows the candidate can take it.
struct Place<'a> {
    path: &'a RepoPath,
    /// The first and the last. Absent for a whole file, and for the base, whose numbers would mislead.
    lines: Option<(usize, usize)>,
    /// Says so, where it is about the base.
    remark: Option<String>,
}

impl<'a> Place<'a> {
    fn of(report: &'a Report, location: &'a Location) -> Self {
        let Location { path, side, .. } = location;
        let lines = location.lines().map(std::ops::RangeInclusive::into_inner);
        if *side == Side::Candidate {
            return Self { path, lines, remark: None };
        }
        let file = report.files.iter().find(|file| file.old_path.as_ref().unwrap_or(&file.path) == path);
        let part = match lines {
            Some((first, last)) if last > first => format!("lines {first}-{last} of "),
            Some((line, _)) => format!("line {line} of "),
            None => String::new(),
        };
        let is_deleted = file.is_some_and(|file| file.status == FileStatus::Deleted);
        let fate = if is_deleted { ", which deletes the file" } else { "" };
        let remark = format!("This is about {part}{path} as it was before the change{fate}.");
        Self { path: file.map_or(path, |file| &file.path), lines: None, remark: Some(remark) }
    }
}

/// The tests whose answer the change altered or, where no parser names any, how the run ended.
fn failure(report: &Report, check: &Check) -> Vec<String> {
    let deciding = report.evidence.iter().filter(|evidence| {
        check.answer == CheckAnswer::Failed
            && Some(&evidence.request.evidence_id) == check.evidence_id.as_ref()
    });
    let lines = deciding.flat_map(|evidence| match &evidence.blame {
        Some(blame) if evidence.is_explained() => blame.describe_tests(),
        _ => evidence.run.iter().flat_map(|run| run.last_lines(10)).collect(),
    });
    lines.filter(|line| !line.trim().is_empty()).collect()
}

/// GitHub's runner obeys `##[` anywhere in a line of a log. The other spelling is the same JSON.
fn json_text(document: &Value) -> String {
    format!("{document:#}\n").replace("##[", "##\\u005b")
}
