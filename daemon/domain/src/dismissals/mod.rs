//! Committed dismissals. They are part of the bundle, so they need no event, and hold wherever it is read.

mod file;

use proto::{
    AcceptedClaim, Baseline, Channel, DISMISSALS_FILE, Decision, Diagnostic, Dismissal, DismissalFault,
    Finding, JudgedCode, Judgement, Level, Role, Status, Warning, WarningCode,
};

pub use self::file::{File, line_start};
use crate::builtin;

pub fn code_of(role: &Role, accepted: &AcceptedClaim) -> JudgedCode {
    let (path, fingerprint) = (accepted.claim.location.path.clone(), accepted.fingerprint.clone());
    JudgedCode { path, role: role.clone(), fingerprint }
}

pub fn entries(baseline: &Baseline) -> &[Dismissal] {
    baseline.dismissals.as_ref().map_or(&[], |dismissals| &dismissals.entries)
}

fn find<'a>(sorted: &'a [Dismissal], code: &JudgedCode) -> Option<&'a Dismissal> {
    sorted.binary_search_by(|entry| entry.code.cmp(code)).ok().map(|index| &sorted[index])
}

/// A finding's `recorded` judgements, with the baseline's among them. That overrides what earlier reviews
/// decided, and gives way to what this one does.
pub(crate) fn judgements(
    baseline: &Baseline,
    role: &Role,
    accepted: &AcceptedClaim,
    recorded: &[Judgement],
) -> Vec<Judgement> {
    let committed = baseline.dismissals.as_ref().and_then(|dismissals| {
        Some(Judgement {
            decision: Decision::Dismiss,
            reason: find(&dismissals.entries, &code_of(role, accepted))?.reason.clone(),
            channel: Channel::Daemon,
            model: None,
            fixed_in: None,
            inherited_from: None,
            committed_in: Some(dismissals.commit.clone()),
        })
    });
    let inherited = recorded.iter().take_while(|judgement| judgement.inherited_from.is_some()).count();
    [&recorded[..inherited], committed.as_slice(), &recorded[inherited..]].concat()
}

/// Those of `findings` that were dismissed on this machine and that the `file` lacks, each with its line.
pub fn missing_from<'a>(file: &File, findings: &'a [Finding]) -> Vec<(&'a Finding, Dismissal)> {
    let mut missing: Vec<(&Finding, Dismissal)> = Vec::new();
    for finding in findings.iter().filter(|finding| finding.status == Status::Dismissed) {
        let code = code_of(&finding.role, &finding.accepted);
        let is_new = find(&file.entries, &code).is_none() && missing.iter().all(|(_, new)| new.code != code);
        // A line that someone has deleted must not come back by itself.
        let own = finding.judgements.last().filter(|last| is_new && last.committed_in.is_none());
        missing.extend(own.map(|last| (finding, Dismissal { code, reason: last.reason.clone() })));
    }
    missing
}

pub fn warning(faults: &[DismissalFault], whose: &str) -> Option<Warning> {
    let (first, others) = faults.split_first()?;
    let part = first.line.map_or("The".into(), |line| format!("Line {line} of the"));
    let others = proto::text::some_of(others.iter().flat_map(|fault| fault.line));
    let others = if others.is_empty() { others } else { format!(" Nor are these lines: {others}.") };
    let message = format!("{part} {whose} {DISMISSALS_FILE} is not used: {}.{others}", first.cause);
    Some(Warning::new(WarningCode::DISMISSALS_NOT_USED, message))
}

/// What a reader must be told of the trusted file, and of the candidate's, where the change `edited` it.
pub fn remarks(baseline: &Baseline, edited: Option<File>) -> (Vec<Warning>, Vec<Diagnostic>) {
    let trusted_faults = baseline.dismissals.as_ref().and_then(|trusted| warning(&trusted.faults, "trusted"));
    let pending = edited.as_ref().filter(|own| own.entries != entries(baseline)).map(|_| {
        let message = format!(
            "The candidate's edit to {DISMISSALS_FILE} was not used. It applies once it is on the trusted branch."
        );
        Warning::new(WarningCode::PENDING_TRUSTED_BASELINE, message)
    });
    let diagnostics =
        edited.into_iter().flat_map(|own| own.faults).map(|DismissalFault { line, cause }| Diagnostic {
            rule_id: builtin::CONFIG_INVALID.into(),
            level: Level::Error,
            path: DISMISSALS_FILE.into(),
            line,
            message: format!(
                "This {} cannot be used: {cause}.",
                if line.is_some() { "line" } else { "file" }
            ),
            command_id: None,
            excerpt: None,
        });
    (trusted_faults.into_iter().chain(pending).collect(), diagnostics.collect())
}
