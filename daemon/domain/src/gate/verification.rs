//! The second layer: the planned checks show no new failure on exactly the present content.

use std::time::SystemTime;

use proto::text::{count, some_of};
use proto::{
    Bundle, ChangedFile, Check, CheckAnswer, Diagnostic, Evidence, EvidenceState, GateLayer, GateResult,
    GateVerdict, Generated, Level, RepoPath, Report, Run, RunResult, Sides, Warning, WarningCode as Code,
};

use super::{detailed, risk, verdict};
use crate::patterns::Patterns;
use crate::{evidence, gaps};

pub const STILL_RUNNING: &str = "not verified: still running";
const OUTPUT_LINES: usize = 14;

/// Those of a review's warnings that weaken what the gate says.
const DEGRADATIONS: [Code; 9] = [
    Code::PENDING_TRUSTED_BASELINE,
    Code::MECHANICAL_CHECKS_EXECUTE_UNSANDBOXED_CANDIDATE_CODE,
    Code::EDITS_HIDDEN_FROM_GIT,
    Code::GIT_RULES_CHANGED,
    Code::PACK_DOES_NOT_APPLY,
    Code::PROVIDER_FELL_BACK,
    Code::POLICY_NOT_USED,
    Code::LOCK_FILES_DIFFER,
    Code::FLAKY,
];

fn said(result: GateResult, message: impl AsRef<str>) -> GateVerdict {
    verdict(GateLayer::Verification, result, message)
}

pub fn verdicts(bundle: &Bundle, report: &Report) -> Vec<GateVerdict> {
    let errors = bundle.diagnostics.iter().filter(|diagnostic| diagnostic.level == Level::Error);
    let built_in = listed(GateResult::Failed, "The built-in checks found", "error", errors);
    let checks = report.checks.iter().map(|check| GateVerdict {
        command_id: Some(check.command_id.clone()),
        ..of_check(bundle, report, check)
    });
    let warnings = report.diagnostics.iter().filter(|diagnostic| diagnostic.level == Level::Warning);
    let warnings = listed(GateResult::Warning, "The change has", "new warning", warnings);
    built_in.into_iter().chain(checks).chain(no_tests(bundle)).chain(warnings).collect()
}

pub fn degradations(warnings: &[Warning]) -> impl Iterator<Item = GateVerdict> {
    let weakening = warnings.iter().filter(|warning| DEGRADATIONS.contains(&warning.code));
    weakening
        .map(|warning| verdict(GateLayer::Gate, GateResult::Warning, &warning.message))
        .chain(unseen(warnings))
}

/// Work may lie where no snapshot sees it, even when nothing else has changed.
pub fn unseen(warnings: &[Warning]) -> impl Iterator<Item = GateVerdict> {
    let nested = warnings.iter().filter(|warning| warning.code == Code::NESTED_CHANGES_NOT_FROZEN);
    nested.map(|warning| verdict(GateLayer::Gate, GateResult::NotVerified, &warning.message))
}

/// The checks that could not run or did not end, and of which only the base can say whether the change is to blame.
pub fn to_try_on_base(report: &Report) -> impl Iterator<Item = &String> {
    let is_untried = |check: &&Check| {
        let run = evidence::deciding(&report.evidence, check).and_then(|evidence| evidence.run.as_ref());
        check.answer == CheckAnswer::Unanswered
            && run.is_some_and(is_cut_short)
            && on_base(report, check).is_none()
    };
    report.checks.iter().filter(is_untried).map(|check| &check.command_id)
}

fn is_cut_short(run: &Run) -> bool {
    matches!(run.result, RunResult::Error | RunResult::Timeout) && !run.did_not_load
}

fn on_base<'a>(report: &'a Report, check: &Check) -> Option<&'a Evidence> {
    let is_it = |e: &&Evidence| e.request.command_id == check.command_id && e.request.side == Sides::Base;
    report.evidence.iter().find(is_it)
}

fn no_tests(bundle: &Bundle) -> Option<GateVerdict> {
    let (result, why) = match &bundle.baseline.fault {
        _ if !bundle.check_plan.is_empty() => return None,
        _ if bundle.files.iter().all(risk::is_documentation) => {
            (GateResult::Skipped, "only documentation changed".into())
        }
        Some(fault) => (GateResult::NotVerified, format!("the trusted configuration is invalid: {fault}")),
        None if bundle.commands.is_empty() => {
            (GateResult::Skipped, "there is no trusted command. `agent-review setup` proposes some".into())
        }
        None => (GateResult::Skipped, "no trusted command is planned for these files".into()),
    };
    Some(said(result, format!("No tests ran: {why}.")))
}

fn of_check(bundle: &Bundle, report: &Report, check: &Check) -> GateVerdict {
    let id = &check.command_id;
    let (deciding, base) = (evidence::deciding(&report.evidence, check), on_base(report, check));
    let run = deciding.and_then(|evidence| evidence.run.as_ref());
    let errors =
        evidence::diagnostics(&report.evidence, id).filter(|diagnostic| diagnostic.level == Level::Error);
    let errors: Vec<String> = errors.map(describe).collect();
    // With no word from the base, a run that never ends is still more likely the change's doing than the machine's.
    let is_broken = |run: &&Run| match base.and_then(Evidence::result) {
        _ if !is_cut_short(run) || check.answer != CheckAnswer::Unanswered => false,
        Some(result) => result.is_answer(),
        None => base.is_none() && run.result == RunResult::Timeout,
    };
    let broken = run.filter(is_broken);
    if check.answer == CheckAnswer::Failed || broken.is_some() || !errors.is_empty() {
        let tests =
            deciding.iter().flat_map(|evidence| &evidence.blame).flat_map(|blame| blame.describe_tests());
        let output = run.filter(|_| deciding.is_some_and(|evidence| !evidence.is_explained()));
        let details =
            tests.chain(errors).chain(output.into_iter().flat_map(|run| run.last_lines(OUTPUT_LINES)));
        let how = match broken {
            Some(run) if run.result == RunResult::Timeout => "ran past its time limit".into(),
            Some(run) => format!(
                "runs without the change, and not with it: {}",
                run.cause.as_deref().unwrap_or("an error")
            ),
            None => "has a failure that the change brought in".into(),
        };
        return detailed(said(GateResult::Failed, format!("Check {id} {how}.")), details);
    }
    match gaps::check_gap(bundle, report, check) {
        _ if deciding.iter().chain(&base).any(|evidence| evidence.state != EvidenceState::Done) => {
            said(GateResult::NotVerified, format!("Check {id} is {STILL_RUNNING}."))
        }
        Some(gap) if check.answer == CheckAnswer::FailsOnBoth => said(GateResult::Warning, gap.message),
        Some(gap) => said(GateResult::NotVerified, gap.message),
        None => {
            let tests =
                run.and_then(|run| run.tests).map(|tests| format!(" {}", count(tests.passed, "test")));
            said(GateResult::Passed, format!("Check {id} passed{}.", tests.unwrap_or_default()))
        }
    }
}

/// What background checks saw in files that are still the same, of those that the gate has no answer from.
pub fn of_background(earlier: &Bundle, theirs: &Report, now: &Bundle, ours: &Report) -> Option<GateVerdict> {
    let is_answered =
        |id: &String| ours.checks.iter().any(|check| check.command_id == *id && check.answer.is_usable());
    let version = |bundle: &Bundle, path| bundle.file(path).map(|file| file.candidate.clone());
    let standing = theirs.diagnostics.iter().filter(|diagnostic| {
        diagnostic.level > Level::Note
            && diagnostic.command_id.as_ref().is_some_and(|id| !is_answered(id))
            && version(earlier, &diagnostic.path) == version(now, &diagnostic.path)
    });
    listed(GateResult::Warning, "Checks in the background found", "new diagnostic", standing)
}

/// `lists` give the files that Git sees and, if none of those is generated, the ignored ones.
///
/// Content alone cannot tell: a source may be edited again after a rebuild, and a rebuild may change nothing.
pub fn of_generated(
    rule: &Generated,
    changed: &[ChangedFile],
    lists: [&dyn Fn() -> Vec<RepoPath>; 2],
    saved_at: impl Fn(&RepoPath) -> Option<SystemTime>,
) -> Option<GateVerdict> {
    let (sources, outputs) = (Patterns::validated(&rule.sources), Patterns::validated(&rule.files));
    let is_source = |file: &&ChangedFile| {
        (sources.matches(&file.path) || sources.matches(file.base_path())) && !outputs.matches(&file.path)
    };
    let edited: Vec<&RepoPath> = changed.iter().filter(is_source).map(|file| &file.path).collect();
    // A deletion leaves its time on the folder.
    let edited_at =
        edited.iter().filter_map(|path| path.ancestors().find_map(|path| saved_at(&path))).max()?;
    let matching = |list: &dyn Fn() -> Vec<RepoPath>| {
        Vec::from_iter(list().into_iter().filter(|path| outputs.matches(path)))
    };
    let built = lists.into_iter().map(matching).find(|built| !built.is_empty()).unwrap_or_default();
    let (is_fresh, built) =
        (built.iter().any(|path| saved_at(path) >= Some(edited_at)), some_of(&rule.files));
    let is_gone_too = edited.iter().all(|path| saved_at(path).is_none())
        && changed.iter().any(|f| outputs.matches(&f.path));
    let edited = some_of(edited);
    Some(if is_fresh || is_gone_too {
        said(GateResult::Passed, format!("{built} was rebuilt after {edited} changed."))
    } else {
        let how = rule.rebuild.as_ref().map(|command| format!(" Rebuild it with `{command}`."));
        said(
            GateResult::Failed,
            format!("{built} was not rebuilt after {edited} changed.{}", how.unwrap_or_default()),
        )
    })
}

fn listed<'a>(
    result: GateResult,
    lead: &str,
    noun: &str,
    diagnostics: impl Iterator<Item = &'a Diagnostic>,
) -> Option<GateVerdict> {
    let lines: Vec<String> = diagnostics.map(describe).collect();
    (!lines.is_empty())
        .then(|| detailed(said(result, format!("{lead} {}.", count(lines.len(), noun))), lines))
}

fn describe(diagnostic: &Diagnostic) -> String {
    format!("{}: {} [{}]", diagnostic.location(), diagnostic.message, diagnostic.origin())
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use GateResult::{Failed, NotVerified, Passed, Skipped};
    use proto::Blame;
    use proto::RunResult::{Error, Fail, Pass, Timeout};

    use super::*;
    use crate::testing::*;

    fn story() -> Story {
        Story::of(planned())
    }

    fn linted(level: Level) -> Blame {
        Blame {
            diagnostics: vec![Diagnostic { command_id: Some("unit".into()), ..diagnostic(level) }],
            ..Blame::default()
        }
    }

    #[test]
    fn only_what_the_change_broke_fails_it_and_only_an_answer_passes_it() {
        let alone = |result| story().run_on(Sides::Candidate, result);
        let unplanned = |edit: fn(&mut Bundle)| Story::of(with(bundle(), edit));
        for (story, result, words) in [
            (alone(Pass), Passed, "Check unit passed."),
            (story().run(Fail, Pass), Failed, "that the change brought in"),
            (story().blamed(Pass, Pass, linted(Level::Error)), Failed, "that the change brought in"),
            (story().run(Fail, Fail), GateResult::Warning, "also fails on the base"),
            (story(), NotVerified, "it was not run"),
            (story().ask(|_| ()), NotVerified, STILL_RUNNING),
            (story().run(Fail, Timeout), NotVerified, "on the base, TIMEOUT"),
            (alone(Timeout), Failed, "ran past its time limit"),
            (alone(Timeout).ask(|request| request.side = Sides::Base), NotVerified, STILL_RUNNING),
            (alone(Timeout).run_on(Sides::Base, Timeout), NotVerified, "no usable answer"),
            (alone(Error), NotVerified, "no usable answer"),
            (alone(Error).run_on(Sides::Base, Pass), Failed, "runs without the change, and not with it"),
            (alone(Fail).run_on(Sides::Base, Pass), NotVerified, "no usable answer"),
            (unplanned(|_| ()), Skipped, "there is no trusted command"),
            (unplanned(|b| b.commands = planned().commands), Skipped, "is planned for these files"),
            (unplanned(|b| b.files[0].path = "README.md".into()), Skipped, "only documentation"),
            (unplanned(|b| b.baseline.fault = Some("unknown key".into())), NotVerified, "is invalid"),
        ] {
            let all = verdicts(story.review.bundle(), &story.report());
            assert!(
                matches!(&all[..], [one] if one.result == result && one.message.contains(words)),
                "{words}: {all:?}"
            );
        }
    }

    #[test]
    fn a_built_in_error_fails_the_change_and_a_warning_is_told() {
        for (level, expected) in [
            (Level::Error, &[Failed, Passed][..]),
            (Level::Warning, &[Passed, GateResult::Warning]),
            (Level::Note, &[Passed]),
        ] {
            let story =
                Story::of(Bundle { diagnostics: vec![diagnostic(level)], ..planned() }).run(Pass, Pass);
            let all = verdicts(story.review.bundle(), &story.report());
            assert_eq!(Vec::from_iter(all.iter().map(|verdict| verdict.result)), expected);
        }
    }

    #[test]
    fn a_failure_gives_its_tests_or_else_the_end_of_its_output() {
        for (blame, detail) in [
            (Some(introduced("t")), "now fails: t"),
            (Some(linted(Level::Error)), "a.py: Wrong [rule from unit]"),
            (None, "boom"),
        ] {
            let story = story().ask(|_| ()).finish(
                Run { stdout: "boom".into(), ..ran(Fail) },
                Some(ran(Pass)),
                blame,
            );
            let verdict = verdicts(&planned(), &story.report()).remove(0);
            assert_eq!((verdict.command_id.as_deref(), verdict.details), (Some("unit"), vec![detail.into()]));
        }
    }

    #[test]
    fn a_check_that_was_cut_short_is_tried_on_the_base_once() {
        let alone = |result| story().run_on(Sides::Candidate, result);
        let unloaded = story().ask(|_| ()).finish(Run { did_not_load: true, ..ran(Error) }, None, None);
        for (story, is_tried) in [
            (alone(Error), true),
            (alone(Timeout), true),
            (alone(Fail), false),
            (unloaded, false),
            (alone(Error).run_on(Sides::Base, Error), false),
        ] {
            assert_eq!(
                Vec::from_iter(to_try_on_base(&story.report())),
                Vec::from_iter(is_tried.then_some("unit"))
            );
        }
    }

    #[test]
    fn what_weakens_the_gate_is_told_and_unseen_work_is_not_verified() {
        let warnings = [Code::FLAKY, Code::FINDING_MOVED, Code::NESTED_CHANGES_NOT_FROZEN]
            .map(|code| Warning::new(code, ""));
        assert_eq!(
            Vec::from_iter(degradations(&warnings).map(|verdict| verdict.result)),
            [GateResult::Warning, NotVerified]
        );
    }

    #[test]
    fn a_background_diagnostic_stands_until_its_file_changes_or_its_check_answers() {
        let edited = Bundle { files: vec![changed("a.py", Some("old\n"), Some("mended\n"))], ..planned() };
        for (level, now, stands) in [
            (Level::Warning, story(), true),
            (Level::Note, story(), false),
            (Level::Warning, Story::of(edited), false),
            (Level::Warning, story().run(Pass, Pass), false),
        ] {
            let theirs = story().blamed(Pass, Pass, linted(level)).report();
            assert_eq!(
                of_background(&planned(), &theirs, now.review.bundle(), &now.report()).is_some(),
                stands
            );
        }
    }

    #[test]
    fn a_generated_file_must_be_no_older_than_the_edit_of_its_source() {
        let rule = Generated { files: vec!["*.pb.go".into()], sources: vec!["api/".into()], rebuild: None };
        for (edited, saved, expected) in [
            (&["api/a.proto"][..], &[("api/a.proto", 5), ("a.pb.go", 5)][..], Some(Passed)),
            (&["api/a.proto", "a.pb.go"], &[("api/a.proto", 5), ("a.pb.go", 4)], Some(Failed)),
            (&["api/a.proto"], &[("api", 5), ("a.pb.go", 4)], Some(Failed)),
            (&["api/a.proto", "a.pb.go"], &[("api", 5)], Some(Passed)),
            (&["main.go", "api/a.pb.go"], &[("main.go", 5), ("api", 5)], None),
        ] {
            let changes = Vec::from_iter(edited.iter().map(|path| changed(path, Some("x"), None)));
            let ignored = || saved.iter().map(|(path, _)| RepoPath::from(*path)).collect();
            let saved_at = |path: &RepoPath| {
                let (_, seconds) = saved.iter().find(|(known, _)| *known == path.text())?;
                Some(SystemTime::UNIX_EPOCH + Duration::from_secs(*seconds))
            };
            let verdict = of_generated(&rule, &changes, [&Vec::new, &ignored], saved_at);
            assert_eq!(verdict.map(|verdict| verdict.result), expected, "{edited:?} with {saved:?}");
        }
    }

    #[test]
    fn a_source_that_is_moved_away_calls_for_a_rebuild() {
        let rule = Generated { files: vec!["*.pb.go".into()], sources: vec!["api/".into()], rebuild: None };
        let moved =
            ChangedFile { old_path: Some("api/a.proto".into()), ..changed("a.txt", Some("x"), Some("x")) };
        let verdict = of_generated(&rule, &[moved], [&Vec::new, &Vec::new], |_| Some(SystemTime::UNIX_EPOCH));
        assert_eq!(verdict.unwrap().result, Failed);
    }
}
