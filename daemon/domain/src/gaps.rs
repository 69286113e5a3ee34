//! Puts into words what a report's reader must not assume.

use proto::text::{count, some_of};
use proto::{
    Bundle, ChangedFile, Check, CheckAnswer, Evidence, FileKind, Finding, Isolation, Provider, Report, Role,
    RunResult, Verdict, Warning, WarningCode as Code,
};

use crate::{blame, evidence};

pub fn unsandboxed() -> Warning {
    let message = "Commands run the candidate's code without a sandbox, with all the rights of your user.";
    Warning::new(Code::MECHANICAL_CHECKS_EXECUTE_UNSANDBOXED_CANDIDATE_CODE, message)
}

pub fn git_rules(files: &[ChangedFile]) -> Option<Warning> {
    let paths = files.iter().map(|file| &file.path);
    let rules = paths.filter(|path| matches!(&*path.file_name(), ".gitignore" | ".gitattributes"));
    listing(
        Code::GIT_RULES_CHANGED,
        "The change edits rules that decide which files Git sees, and how:",
        rules,
    )
}

pub fn checks_withheld() -> Warning {
    let message = "Without a sandbox, planned checks run only when asked for by name. `agent-review doctor` says how to get one.";
    Warning::new(Code::PLANNED_CHECKS_WITHHELD, message)
}

/// What a reader must know to weigh one finished piece of evidence.
pub fn of_evidence(bundle: &Bundle, evidence: &Evidence) -> Vec<Warning> {
    let id = &evidence.request.command_id;
    let has_run =
        |run: &proto::Run| run.result != RunResult::Error || run.exit_code.is_some() || run.did_not_load;
    let is_unsandboxed =
        evidence.runs().any(|run| run.isolation == Isolation::None && run.duration_ms > 0 && has_run(run));
    let flaky_tests = evidence.blame.iter().flat_map(|blame| &blame.flaky_tests);
    let flaky = listing(Code::FLAKY, &format!("On the same bytes, {id} both failed and passed"), flaky_tests)
        .or_else(|| evidence.runs().any(|run| run.rerun == Some(RunResult::Pass)).then(|| flaky(id)));
    let shared = bundle.command(id).filter(|command| command.shares_outside_state()).map(|_| {
        let message =
            format!("Command {id} may use the network or outside folders, so one run can affect the next.");
        Warning::new(Code::SHARED_OUTSIDE_STATE, message)
    });
    let capped = evidence.blame.as_ref().filter(|blame| blame.unlisted > 0).map(|blame| {
        Warning::new(
            Code::DIAGNOSTICS_CAPPED,
            format!("Command {id} gave {} more entries than are listed.", blame.unlisted),
        )
    });
    [is_unsandboxed.then(unsandboxed), flaky, shared, capped].into_iter().flatten().collect()
}

fn flaky(command_id: &str) -> Warning {
    Warning::new(Code::FLAKY, format!("On the same bytes, {command_id} both failed and passed."))
}

pub fn moved(finding: &Finding) -> Option<Warning> {
    let (from, to) = (finding.accepted.moved_from?, &finding.claim().location);
    Some(Warning::new(
        Code::FINDING_MOVED,
        format!("{} named line {from}, but its quote stands at {to}.", finding.key()),
    ))
}

/// The daemon sees no conversation, only that a role's findings came by the way that is open to all.
pub fn shared_conversation(unbound: &[Role]) -> Option<Warning> {
    let lead = "These roles had no reviewer of their own, and count as having shared one conversation with the coordinator:";
    listing(Code::ROLES_SHARED_CONVERSATION, lead, unbound)
}

pub fn warnings(bundle: &Bundle, report: &Report) -> Vec<Warning> {
    let mut warnings = bundle.warnings.clone();
    for evidence in &report.evidence {
        let is_said = evidence.warnings.iter().any(|warning| warning.code == Code::FLAKY);
        let across_runs = (!is_said && evidence::is_flaky(evidence, &report.evidence))
            .then(|| flaky(&evidence.request.command_id));
        for warning in evidence.warnings.iter().cloned().chain(across_runs) {
            if !warnings.contains(&warning) {
                warnings.push(warning);
            }
        }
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
    spots.push(bundle.since.as_ref().and_then(|since| {
        let carried = since.roles.iter().flat_map(|role| role.unchanged.iter().chain(&role.revised));
        let lead = format!("What is the same as in review {} was not read again, in", since.review_id);
        listing(Code::COVERAGE_CARRIED, &lead, carried.collect::<std::collections::BTreeSet<_>>())
    }));
    let borrowed: std::collections::BTreeSet<_> =
        report.evidence.iter().flat_map(Evidence::runs).flat_map(|run| &run.borrowed).collect();
    spots.push(listing(
        Code::DEPENDENCIES_NOT_FROZEN,
        "Taken from the working tree, and not frozen:",
        borrowed,
    ));
    spots.push(listing(
        Code::FAILURE_UNEXPLAINED,
        "No finding explains a failure that the base does not have, in",
        unexplained(report),
    ));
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
    let unseen = bundle.impact.iter().flat_map(|impact| impact.blind_spots.iter().cloned());
    spots.into_iter().flatten().chain(unseen).collect()
}

/// Evidence against the change that neither a planned check nor a finding carries into the outcome.
pub fn unexplained(report: &Report) -> impl Iterator<Item = &proto::EvidenceId> {
    let introduced =
        report.evidence.iter().filter(|evidence| evidence.comparison == Some(proto::Comparison::Introduced));
    let requests = introduced.map(|evidence| &evidence.request).filter(|request| request.finding.is_none());
    requests
        .filter(|request| report.checks.iter().all(|check| check.command_id != request.command_id))
        .map(|request| &request.evidence_id)
}

pub(crate) fn check_gap(bundle: &Bundle, report: &Report, check: &Check) -> Option<Warning> {
    let id = &check.command_id;
    let deciding = evidence::deciding(&report.evidence, check);
    let why = match check.answer {
        CheckAnswer::Passed | CheckAnswer::Failed => return None,
        CheckAnswer::FailsOnBoth => {
            let old =
                deciding.and_then(|evidence| evidence.blame.as_ref()).map_or(0, |blame| blame.already_there);
            let places =
                if old > 0 { format!(", in the same {}", count(old, "place")) } else { String::new() };
            let message = format!("Check {id} also fails on the base{places}, which may hide a new failure.");
            return Some(Warning::new(Code::CHECK_FAILS_ON_BOTH, message));
        }
        CheckAnswer::NotRun => match evidence::allowed(bundle, id) {
            Ok(_) if bundle.warnings.contains(&checks_withheld()) => {
                "it was not run, since there is no sandbox".into()
            }
            Ok(_) => "it was not run".into(),
            Err(problem) => problem.message,
        },
        CheckAnswer::Unanswered => {
            deciding.map_or(String::new(), |deciding| why_unanswered(deciding, &report.evidence))
        }
    };
    Some(Warning::new(Code::CHECK_UNANSWERED, format!("Check {id} has no usable answer: {why}.")))
}

fn why_unanswered(evidence: &Evidence, all: &[Evidence]) -> String {
    let is_flaky = evidence::is_flaky(evidence, all)
        || evidence.warnings.iter().any(|warning| warning.code == Code::FLAKY);
    let cause = |run: &proto::Run| run.cause.clone().unwrap_or_else(|| run.result.to_string());
    match (&evidence.run, &evidence.base) {
        (None, _) => "it has not finished".into(),
        _ if is_flaky => "it both passed and failed".into(),
        (Some(run), _) if !run.result.is_answer() => cause(run),
        (_, Some(base)) if !base.result.is_answer() => format!("on the base, {}", cause(base)),
        (_, Some(base)) if blame::ran_nothing(base) => {
            "it fails, and the base does not build or import".into()
        }
        (Some(run), _) => match run.rerun.filter(|again| !again.is_answer()) {
            Some(again) => format!("its second run ended as {again}"),
            None => evidence
                .blame
                .as_ref()
                .and_then(|blame| blame.doubt.clone())
                .unwrap_or("it fails on both sides, with different exit codes".into()),
        },
    }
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

#[cfg(test)]
mod tests {
    use proto::RunResult::{Error, Fail, Pass, Timeout};
    use proto::{Act, Blame, Channel, Criterion, DriftRecord, Run, Severity};

    use super::*;
    use crate::testing::*;

    fn said(story: &Story) -> Vec<Warning> {
        let report = story.report();
        [report.warnings, report.blind_spots].concat()
    }

    fn codes(story: Story) -> Vec<Code> {
        said(&story).into_iter().map(|warning| warning.code).collect()
    }

    /// Until it is told otherwise, nothing is amiss in it but that its check has not run.
    fn sound(edit: impl FnOnce(&mut Bundle)) -> Story {
        Story::covered(with(Bundle { provider: Provider::Native, ..planned() }, edit))
    }

    #[test]
    fn each_gap_in_the_reading_is_named_and_no_other() {
        let of_kind = |kind| sound(|bundle| bundle.files[0].kind = kind);
        let unread =
            || Story::of(Bundle { provider: Provider::Native, roles: vec![Role::new("test")], ..planned() });
        let criterion = Criterion { id: "AC1".into(), text: "It works".into() };
        let moved = with(finding("test/f", Severity::Low), |finding| finding.accepted.moved_from = Some(9));
        for (story, expected) in [
            (sound(|_| ()), None),
            (unread(), Some(Code::ROLE_NOT_REVIEWED)),
            (unread().submit("test", |_| ()), Some(Code::FILES_NOT_READ)),
            (unread().skip("test"), Some(Code::FILES_NOT_READ)),
            (of_kind(FileKind::Submodule), Some(Code::FILES_NOT_SERVED)),
            (of_kind(FileKind::LockFile), Some(Code::FILES_SUMMARISED)),
            (of_kind(FileKind::LossyText), Some(Code::DECODED_WITH_REPLACEMENTS)),
            (sound(|bundle| bundle.request.criteria.push(criterion)), Some(Code::CRITERIA_UNCONFIRMED)),
            (sound(|bundle| bundle.provider = Provider::Basic), Some(Code::BASIC_PROVIDER)),
            (sound(|_| ()).claim(moved), Some(Code::FINDING_MOVED)),
            (sound(|_| ()).by(Channel::Mcp, None).read("test"), Some(Code::ROLES_SHARED_CONVERSATION)),
            (sound(|_| ()).by(Channel::Mcp, Some("test")).read("test"), None),
            (sound(|_| ()).again(sound(|_| ()).review.bundle().clone()), Some(Code::COVERAGE_CARRIED)),
        ] {
            assert_eq!(codes(story.run(Pass, Pass).finalize()), Vec::from_iter(expected));
        }
    }

    #[test]
    fn each_gap_in_the_evidence_is_named_once_and_no_other() {
        let (planned, unplanned) = (|| sound(|_| ()), || sound(|bundle| bundle.check_plan.clear()));
        let after = |run| unplanned().runs(run, ran(Pass));
        let bare = |result| Run { isolation: Isolation::None, ..ran(result) };
        let unsandboxed = || Some(Code::MECHANICAL_CHECKS_EXECUTE_UNSANDBOXED_CANDIDATE_CODE);
        let blamed = |edit: fn(&mut Blame)| planned().blamed(Fail, Pass, with(introduced("t"), edit));
        for (row, (story, expected)) in [
            (unplanned(), Some(Code::NO_CHECKS_RAN)),
            (planned(), Some(Code::CHECK_UNANSWERED)),
            (planned().run(Fail, Fail), Some(Code::CHECK_FAILS_ON_BOTH)),
            (blamed(|_| ()), None),
            (blamed(|blame| blame.unlisted = 1), Some(Code::DIAGNOSTICS_CAPPED)),
            (blamed(|blame| blame.flaky_tests.push("u".into())), Some(Code::FLAKY)),
            (after(ran(Fail)), Some(Code::FAILURE_UNEXPLAINED)),
            (unplanned().find(Severity::Low).run(Fail, Pass), None),
            (unplanned().run(Fail, Fail).run(Pass, Pass), Some(Code::FLAKY)),
            (after(Run { rerun: Some(Pass), ..ran(Fail) }), Some(Code::FLAKY)),
            (after(Run { truncated: true, ..ran(Pass) }), Some(Code::OUTPUT_TRUNCATED)),
            (after(Run { borrowed: vec![".venv".into()], ..ran(Pass) }), Some(Code::DEPENDENCIES_NOT_FROZEN)),
            (
                sound(|bundle| bundle.commands[0].network = true).run(Pass, Pass),
                Some(Code::SHARED_OUTSIDE_STATE),
            ),
            (after(bare(Timeout)), unsandboxed()),
            (after(Run { exit_code: Some(127), ..bare(Error) }), unsandboxed()),
            (after(bare(Error)), None),
            (after(Run { duration_ms: 0, ..bare(Timeout) }), None),
        ]
        .into_iter()
        .enumerate()
        {
            assert_eq!(codes(story.finalize()), Vec::from_iter(expected), "row {row}");
        }
    }

    #[test]
    fn a_draft_and_a_working_tree_that_differs_are_named() {
        let checked = || sound(|_| ()).run(Pass, Pass);
        let ended = |edit: fn(&mut DriftRecord)| {
            codes(checked().then(Act::Finalized { drift: with(DriftRecord::default(), edit) }))
        };
        assert_eq!(codes(checked()), [Code::NOT_FINALIZED]);
        assert_eq!(ended(|drift| drift.paths.push("a.py".into())), [Code::WORKING_TREE_DRIFTED]);
        assert_eq!(ended(|drift| drift.unknown = Some(proto::Code::INVALID_ARGUMENT)), [Code::DRIFT_UNKNOWN]);
    }

    #[test]
    fn a_check_that_decides_nothing_says_why() {
        let planned = || sound(|_| ());
        let blamed = |edit: fn(&mut Blame)| planned().blamed(Fail, Fail, with(Blame::default(), edit));
        for (story, why) in [
            (planned(), "answer: it was not run."),
            (sound(|bundle| bundle.warnings.push(checks_withheld())), "since there is no sandbox"),
            (sound(|bundle| bundle.commands[0].network = true), "which a clone cannot grant"),
            (planned().ask(|_| ()), "it has not finished"),
            (planned().run(Fail, Pass).run(Pass, Pass), "it both passed and failed"),
            (blamed(|blame| blame.flaky_tests.push("t".into())), "it both passed and failed"),
            (planned().run(Timeout, Pass), "answer: TIMEOUT"),
            (planned().run(Fail, Error), "on the base, ERROR"),
            (planned().runs(ran(Fail), Run { did_not_load: true, ..ran(Fail) }), "the base does not build"),
            (
                planned().runs(Run { rerun: Some(Timeout), ..ran(Fail) }, ran(Pass)),
                "second run ended as TIMEOUT",
            ),
            (planned().runs(Run { exit_code: Some(2), ..ran(Fail) }, ran(Fail)), "different exit codes"),
            (blamed(|blame| blame.doubt = Some("it stopped early".into())), "it stopped early"),
            (blamed(|blame| blame.already_there = 2), "on the base, in the same 2 places, which"),
            (blamed(|_| ()), "on the base, which"),
        ] {
            assert!(said(&story).iter().any(|gap| gap.message.contains(why)), "{why} in {:?}", said(&story));
        }
    }
}
