//! Which of an archive's evidence is run again, and whether the new runs agree with it.

use std::collections::BTreeSet;

use proto::method::{Agreement, Flaw, FlawCode, Rerun, RerunEvidence, RunEvidence};
use proto::text::some_of;
use proto::{Bundle, Command, Evidence, Sides, Warning, WarningCode};
use serde_json::json;

use crate::evidence::is_broken_off;
use crate::review::Review;
use crate::{blame, gaps};

/// The keys of a command that decide what runs, and how its result is read.
const DECISIVE: [&str; 11] = [
    "argv",
    "before",
    "cwd",
    "env",
    "passEnv",
    "network",
    "mounts",
    "parser",
    "pattern",
    "reports",
    "projectTools",
];

fn has_answer(evidence: &Evidence) -> bool {
    evidence.run.as_ref().is_some_and(blame::has_answer)
}

fn sides(evidence: &Evidence) -> Sides {
    if evidence.base.is_some() { Sides::Both } else { evidence.request.side }
}

fn repeats(new: &Evidence, old: &Evidence) -> bool {
    let (asked, recorded) = (&new.request, &old.request);
    // A reproduction runs on both sides, unless the base alone is asked for.
    (&asked.command_id, &asked.reproduction) == (&recorded.command_id, &recorded.reproduction)
        && asked.side == sides(old)
}

/// One run for each different thing that gave an answer. Only its command's id comes from the archive.
pub fn plan(archived: &Review, trial: &Bundle, may_run: impl Fn(&Evidence) -> bool) -> Vec<RunEvidence> {
    let mut runs: Vec<RunEvidence> = Vec::new();
    for evidence in archived.all_evidence().iter().filter(|one| has_answer(one) && may_run(one)) {
        let (request, side) = (&evidence.request, sides(evidence));
        let is_same = |run: &RunEvidence| {
            (&run.command_id, run.side, &run.reproduction)
                == (&request.command_id, side, &request.reproduction)
        };
        if !runs.iter().any(is_same) {
            runs.push(RunEvidence {
                review_id: Some(trial.review_id.to_string()),
                command_id: request.command_id.clone(),
                finding: None,
                side,
                reproduction: request.reproduction.clone(),
                fresh: true,
            });
        }
    }
    runs
}

/// `obstacle` says why the verifier's baseline would not run a piece of evidence.
pub fn compare(
    archived: &Review,
    trial: &Review,
    obstacle: impl Fn(&Evidence) -> Option<String>,
) -> (Rerun, Vec<Flaw>) {
    let mut flaws = differing_commands(archived, trial.bundle());
    let compare_one = |old: &Evidence| {
        let is_whole = |new: &&Evidence| new.result().is_some_and(|result| !is_broken_off(result));
        let new =
            trial.all_evidence().iter().filter(is_whole).rfind(|new| has_answer(old) && repeats(new, old));
        let (recorded, now) = (answer(old, old), new.map(|new| answer(new, old)));
        let name = format!("{} ({})", old.request.evidence_id, old.request.command_id);
        let agreement = match new.zip(now.as_ref()) {
            _ if !has_answer(old) => Agreement::Skipped,
            None => {
                let cause = obstacle(old).unwrap_or_else(|| "it was broken off".into());
                flaws.push(Flaw::new(FlawCode::NOT_RERUN, format!("{name} was not rerun: {cause}")));
                Agreement::NotRun
            }
            Some((new, now)) if *now == recorded && failing_tests(new, old) == failing_tests(old, old) => {
                Agreement::Same
            }
            Some((new, now)) => {
                let cause = new.run.as_ref().and_then(|run| run.cause.as_ref());
                let cause = cause.map(|cause| format!(": {cause}")).unwrap_or_default();
                let message = format!("{name} was recorded as {recorded}, and here it is {now}{cause}");
                flaws.push(Flaw::new(FlawCode::RESULT_DIFFERS, message));
                Agreement::Different
            }
        };
        RerunEvidence {
            evidence_id: old.request.evidence_id.clone(),
            command_id: old.request.command_id.clone(),
            rerun_id: new.map(|new| new.request.evidence_id.clone()),
            agreement,
            recorded,
            now,
        }
    };
    let evidence = archived.all_evidence().iter().map(compare_one).collect();
    (Rerun { review_id: trial.bundle().review_id.clone(), evidence }, flaws)
}

/// Output and times differ from machine to machine, and are no part of it. Nor is a base that `recorded` never ran.
fn answer(evidence: &Evidence, recorded: &Evidence) -> String {
    let Some(result) = evidence.result() else { return "unfinished".into() };
    let comparison = evidence.comparison.filter(|_| recorded.base.is_some());
    let tests = Some(some_of(failing_tests(evidence, recorded))).filter(|names| !names.is_empty());
    let parts = [Some(result.to_string()), comparison.map(|one| one.to_string())];
    let words = parts.into_iter().flatten().collect::<Vec<_>>().join(", ");
    tests.map_or(words.clone(), |names| format!("{words} ({names})"))
}

fn failing_tests<'a>(evidence: &'a Evidence, recorded: &Evidence) -> BTreeSet<&'a str> {
    let blame = evidence.blame.iter().filter(|_| recorded.base.is_some());
    blame.flat_map(|blame| &blame.introduced_tests).map(|test| test.name.as_str()).collect()
}

fn differing_commands(archived: &Review, trial: &Bundle) -> Vec<Flaw> {
    let was_used = |command: &&Command| {
        archived.all_evidence().iter().any(|one| has_answer(one) && one.request.command_id == command.id)
    };
    let difference = |ours: &Command| {
        let (id, theirs, ours) = (&ours.id, json!(archived.bundle().command(&ours.id)?), json!(ours));
        let key = DECISIVE.into_iter().find(|key| theirs[key] != ours[key])?;
        let [theirs, ours] =
            [theirs, ours].map(|command| proto::text::shorten(&command[key].to_string(), 200).into_owned());
        let message =
            format!("`{key}` of command `{id}` is {theirs} in the archive, and {ours} in your baseline");
        Some(Flaw::new(FlawCode::COMMAND_DIFFERS, message))
    };
    trial.commands.iter().filter(was_used).filter_map(difference).collect()
}

/// A review under a laxer configuration is still sound, and its reader should know.
pub fn warnings(archived: &Bundle, trial: &Bundle) -> Option<Warning> {
    let unplanned = trial.check_plan.iter().filter(|id| !archived.check_plan.contains(id));
    gaps::listing(
        WarningCode::CHECKS_NOT_IN_ARCHIVE,
        "Your baseline plans checks that the review did not:",
        unplanned,
    )
}

#[cfg(test)]
mod tests {
    use proto::RunResult::{Cancelled, Fail, Pass, Timeout};

    use super::*;
    use crate::testing::{Story, command, introduced, planned, with};

    fn story() -> Story {
        Story::of(planned())
    }

    #[test]
    fn each_different_thing_that_gave_an_answer_is_run_once() {
        let archived = story()
            .run(Fail, Pass)
            .run(Pass, Pass)
            .run_on(Sides::Base, Timeout)
            .run_on(Sides::Candidate, Pass)
            .review;
        let sides = |may_run| {
            Vec::from_iter(plan(&archived, &planned(), |_| may_run).into_iter().map(|run| run.side))
        };
        assert_eq!([sides(true), sides(false)], [vec![Sides::Both, Sides::Candidate], vec![]]);
    }

    #[test]
    fn a_rerun_agrees_in_its_result_its_comparison_and_its_failing_tests() {
        let failing = |test| story().blamed(Fail, Pass, introduced(test));
        let passing = || story().run(Pass, Pass);
        let differs = || (Agreement::Different, Some(FlawCode::RESULT_DIFFERS));
        let not_run = || (Agreement::NotRun, Some(FlawCode::NOT_RERUN));
        for (archived, trial, expected) in [
            (failing("a"), failing("a"), (Agreement::Same, None)),
            (failing("a"), failing("b"), differs()),
            (passing(), failing("a"), differs()),
            (passing(), story().run(Pass, Fail), differs()),
            (passing(), story().run(Timeout, Pass), differs()),
            (passing(), story().run(Cancelled, Pass), not_run()),
            (passing(), story().run_on(Sides::Candidate, Pass), not_run()),
            (story().run(Timeout, Pass), passing(), (Agreement::Skipped, None)),
        ] {
            let (mut rerun, mut flaws) = compare(&archived.review, &trial.review, |_| None);
            let one = rerun.evidence.remove(0);
            assert_eq!((one.agreement, flaws.pop().map(|flaw| flaw.code)), expected, "{one:?}");
        }
        let (rerun, _) = compare(&failing("a").review, &passing().review, |_| None);
        assert_eq!(rerun.evidence[0].recorded, "FAIL, INTRODUCED (a)");
    }

    #[test]
    fn a_command_differs_if_it_was_used_and_runs_or_is_read_in_another_way() {
        for (result, keys, differs) in [
            (Pass, "description: Tests, timeoutSeconds: 9", false),
            (Pass, "cwd: lib", true),
            (Pass, "reports: [other.xml]", true),
            (Timeout, "cwd: lib", false),
        ] {
            let trial = Bundle { commands: vec![command(&format!("id: unit, {keys}"))], ..planned() };
            assert_eq!(
                differing_commands(&story().run(result, Pass).review, &trial).len(),
                usize::from(differs),
                "{keys}"
            );
        }
    }

    #[test]
    fn a_review_that_planned_fewer_checks_is_pointed_out() {
        let lax = with(planned(), |bundle| bundle.check_plan.clear());
        assert!(warnings(&lax, &planned()).is_some() && warnings(&planned(), &planned()).is_none());
    }
}
