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

#[cfg(test)]
mod tests {
    use proto::{Bundle, Dismissals, ObjectId, ReviewId, Severity};

    use super::*;
    use crate::testing::{Story, bundle, finding, judgement, key, with};

    fn file_of(name: &str) -> File {
        let found = finding(name, Severity::High);
        File::parse(format!("{} It is meant.", line_start(&code_of(&found.role, &found.accepted))).as_bytes())
    }

    fn trusting(File { entries, faults, .. }: File) -> Bundle {
        let dismissals = Some(Dismissals { commit: ObjectId::new("c"), entries, faults });
        with(bundle(), |bundle| bundle.baseline.dismissals = dismissals)
    }

    #[test]
    fn a_committed_dismissal_overrides_earlier_reviews_and_gives_way_to_this_one() {
        let found = |name| Story::of(trusting(file_of(name))).find(Severity::High);
        assert_eq!(found("test/other-code").status(), Status::Unverified);
        assert_eq!(found("test/f").status(), Status::Dismissed);
        assert_eq!(found("test/f").judge(Decision::Verify).status(), Status::Verified);
        let judgement =
            Judgement { inherited_from: Some(ReviewId::new("earlier")), ..judgement(Decision::Verify) };
        let inherited = found("test/f").then(proto::Act::Judged { finding: key("test/f"), judgement });
        assert_eq!(inherited.status(), Status::Dismissed);
    }

    #[test]
    fn only_what_was_dismissed_here_is_offered_for_the_file_and_only_once() {
        let judged = |decision| Story::of(bundle()).find(Severity::High).judge(decision);
        for (story, file, expected) in [
            (judged(Decision::Dismiss), File::default(), 1),
            (judged(Decision::Dismiss), file_of("test/f"), 0),
            (judged(Decision::Refute), File::default(), 0),
            (Story::of(trusting(file_of("test/f"))).find(Severity::High), File::default(), 0),
        ] {
            let twice = [story.report().findings, story.report().findings].concat();
            assert_eq!(missing_from(&file, &twice).len(), expected);
        }
    }

    #[test]
    fn a_change_cannot_dismiss_its_own_findings_unnoticed() {
        let told = |trusted, edited| {
            let (warnings, diagnostics) = remarks(&trusting(trusted).baseline, edited);
            (Vec::from_iter(warnings.into_iter().map(|warning| warning.code)), diagnostics.len())
        };
        let (one, faulty) = (|| file_of("test/f"), || File::parse(b"nonsense"));
        assert_eq!(told(one(), Some(one())), (vec![], 0));
        assert_eq!(told(one(), Some(file_of("test/g"))), (vec![WarningCode::PENDING_TRUSTED_BASELINE], 0));
        assert_eq!(told(faulty(), None), (vec![WarningCode::DISMISSALS_NOT_USED], 0));
        assert_eq!(told(File::default(), Some(faulty())), (vec![], 1));
    }

    #[test]
    fn committed_dismissals_are_part_of_the_snapshots_hash() {
        let hash = |b: Bundle| crate::identity::snapshot_hash(&b.content_id, &b.request, &b.baseline);
        assert_ne!(hash(trusting(file_of("test/f"))), hash(trusting(file_of("test/g"))));
        assert_eq!(hash(trusting(File::default())), hash(bundle()));
    }
}
