//! Which commands may run, and what their results mean.

use proto::text::{nearest, shorten, some_of};
use proto::{
    Baseline, Bundle, ChangedFile, Check, CheckAnswer, Code, Command, CommandSummary, Comparison, Evidence,
    EvidenceRequest, GateConfig, Problem, Result, RunResult, Sides,
};

use crate::blame;
use crate::gate::risk::is_documentation;
use crate::observe::Observed;
use crate::patterns::Patterns;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Occasion {
    Review,
    Gate,
    /// In the background, after an agent's edits.
    Edit,
}

/// The checks that a change must have answered.
pub fn plan(
    commands: &[Command],
    files: &[ChangedFile],
    occasion: Occasion,
    gate: &GateConfig,
) -> Vec<String> {
    let is_due = |command: &Command| match occasion {
        Occasion::Review => command.on_review,
        Occasion::Gate => {
            command.on_gate.unwrap_or(command.on_review) && !gate.skip_checks.contains(&command.id)
        }
        Occasion::Edit => command.on_edit,
    };
    let concerns = |command: &Command| {
        let patterns = Patterns::validated(&command.paths);
        files.iter().any(|file| match command.paths.is_empty() {
            true => occasion == Occasion::Review || !is_documentation(file),
            false => patterns.matches(&file.path) || patterns.matches(file.base_path()),
        })
    };
    commands
        .iter()
        .filter(|command| is_due(command) && concerns(command))
        .map(|command| command.id.clone())
        .collect()
}

pub fn commands(bundle: &Bundle) -> Vec<CommandSummary> {
    let summary = |command: &Command| {
        let needs_trust = lacks_consent(&bundle.baseline, command);
        CommandSummary {
            id: command.id.clone(),
            description: command.description.clone().unwrap_or_else(|| command.argv.join(" ")),
            planned: bundle.check_plan.contains(&command.id),
            needs_trust,
            // Naming them would make the client send the values of a stranger's choice.
            pass_env: if needs_trust { Vec::new() } else { command.pass_env.clone() },
            reproduction: command.reproduction.clone(),
        }
    };
    bundle.commands.iter().map(summary).collect()
}

fn lacks_consent(baseline: &Baseline, command: &Command) -> bool {
    command.needs_consent() && !baseline.origin.source.is_consent()
}

/// The command of that id, if this review may run it.
pub fn allowed<'a>(bundle: &'a Bundle, id: &str) -> Result<&'a Command> {
    let baseline = &bundle.baseline;
    if let Some(fault) = &baseline.fault {
        let hint =
            "repair it on the default branch, or on disk and run `agent-review trust`; then prepare again";
        return Err(Problem::new(Code::TRUSTED_CONFIG_INVALID, format!("no command may run: {fault}"), hint));
    }
    let Some(command) = bundle.command(id) else {
        let ids = || bundle.commands.iter().map(|command| command.id.as_str());
        let hint = match nearest(id, ids()) {
            Some(nearest) => format!("the nearest is `{nearest}`; this review allows {}", some_of(ids())),
            None => "list commands in .agent-review/config.yaml, then commit it to the default branch or \
                     run `agent-review trust`, and prepare again"
                .into(),
        };
        let message = format!("the trusted configuration has no command `{}`", shorten(id, 80));
        return Err(Problem::new(Code::UNKNOWN_COMMAND, message, hint));
    };
    if lacks_consent(baseline, command) {
        return Err(Problem::new(
            Code::COMMAND_NEEDS_TRUST,
            format!(
                "command `{id}` asks for the network, your variables or mounts, which a clone cannot grant"
            ),
            "a person can allow it with `agent-review trust` or `--trust REV`; then prepare again",
        ));
    }
    Ok(command)
}

/// Whether the candidate's result will be weighed against the base's.
pub fn needs_base(bundle: &Bundle, request: &EvidenceRequest, candidate: &Observed) -> bool {
    let has_complaints = blame::fails(&candidate.run) || !candidate.seen.diagnostics.is_empty();
    let is_planned = bundle.check_plan.contains(&request.command_id);
    !is_broken_off(candidate.run.result) && (request.side == Sides::Both || (is_planned && has_complaints))
}

pub(crate) fn is_broken_off(result: RunResult) -> bool {
    matches!(result, RunResult::Cancelled | RunResult::Interrupted)
}

/// Whether a failure has to happen twice before it counts. Diagnostics do not come and go.
pub fn needs_rerun(observed: &Observed) -> bool {
    blame::fails(&observed.run) && observed.seen.diagnostics.is_empty()
}

/// Whether what this evidence ran has both passed and failed on the candidate.
pub fn is_flaky(evidence: &Evidence, all: &[Evidence]) -> bool {
    let EvidenceRequest { command_id, reproduction, .. } = &evidence.request;
    let same = on_candidate(all, command_id).filter(|other| other.request.reproduction == *reproduction);
    let runs = same.filter_map(|other| other.run.as_ref());
    let results: Vec<RunResult> = runs.flat_map(|run| [Some(run.result), run.rerun]).flatten().collect();
    results.contains(&RunResult::Pass) && results.contains(&RunResult::Fail)
}

/// Whether linked evidence lifts its finding to `SUPPORTED`.
pub fn supports(evidence: &Evidence, all: &[Evidence]) -> bool {
    let introduced = evidence.blame.as_ref().map_or(&[][..], |blame| &blame.introduced_tests);
    let has_loaded = evidence.run.as_ref().is_some_and(|run| !run.did_not_load)
        && introduced.first().is_none_or(|test| test.loaded);
    evidence.comparison == Some(Comparison::Introduced) && has_loaded && !is_flaky(evidence, all)
}

pub fn check(all: &[Evidence], command_id: &str) -> Check {
    let answer = |evidence: &Evidence| match (evidence.result(), evidence.comparison) {
        (Some(RunResult::Pass), _) => CheckAnswer::Passed,
        (_, Some(Comparison::Introduced)) => CheckAnswer::Failed,
        (_, Some(Comparison::FailsOnBoth)) => CheckAnswer::FailsOnBoth,
        _ => CheckAnswer::Unanswered,
    };
    let deciding = on_candidate(all, command_id).max_by_key(|evidence| answer(evidence));
    Check {
        command_id: command_id.into(),
        answer: match deciding {
            None => CheckAnswer::NotRun,
            Some(evidence) if is_flaky(evidence, all) => CheckAnswer::Unanswered,
            Some(evidence) => answer(evidence),
        },
        evidence_id: deciding.map(|evidence| evidence.request.evidence_id.clone()),
    }
}

/// The evidence from which a check has its answer.
pub(crate) fn deciding<'a>(all: &'a [Evidence], check: &Check) -> Option<&'a Evidence> {
    all.iter().find(|evidence| Some(&evidence.request.evidence_id) == check.evidence_id.as_ref())
}

pub fn on_candidate<'a>(all: &'a [Evidence], command_id: &'a str) -> impl Iterator<Item = &'a Evidence> {
    all.iter().filter(move |e| e.request.command_id == command_id && e.request.side != Sides::Base)
}

/// From the latest run of the command that had any.
pub fn diagnostics<'a>(
    all: &'a [Evidence],
    command_id: &'a str,
) -> impl Iterator<Item = &'a proto::Diagnostic> {
    let latest =
        on_candidate(all, command_id).filter(|evidence| evidence.diagnostics().next().is_some()).last();
    latest.into_iter().flat_map(Evidence::diagnostics)
}

#[cfg(test)]
mod tests {
    use proto::RunResult::{Cancelled, Fail, Pass};
    use proto::{Level, Reproduction, TrustSource};

    use super::*;
    use crate::testing::*;

    #[test]
    fn a_check_is_planned_for_its_occasion_and_its_paths() {
        let commands = [
            "id: review, onReview: true",
            "id: slow, onReview: true, onGate: false",
            "id: skipped, onReview: true",
            "id: gate, onGate: true",
            "id: edit, onEdit: true",
            "id: rust, onReview: true, paths: ['*.rs']",
        ]
        .map(command);
        let gate = GateConfig { skip_checks: vec!["skipped".into()], ..GateConfig::default() };
        for (occasion, path, old_path, expected) in [
            (Occasion::Review, "a.py", None, "review slow skipped"),
            (Occasion::Review, "README.md", None, "review slow skipped"),
            (Occasion::Gate, "README.md", None, ""),
            (Occasion::Gate, "a.rs", None, "review gate rust"),
            (Occasion::Gate, "a.py", Some("a.rs"), "review gate rust"),
            (Occasion::Edit, "a.rs", None, "edit"),
        ] {
            let file = ChangedFile { old_path: old_path.map(Into::into), ..changed(path, None, Some("x")) };
            assert_eq!(
                plan(&commands, &[file], occasion, &gate).join(" "),
                expected,
                "{occasion:?} of {path}"
            );
        }
    }

    #[test]
    fn only_a_person_grants_the_network_variables_or_mounts() {
        use TrustSource::{DefaultBranch, Remembered, Revision};
        for (keys, source, is_allowed) in [
            ("onReview: true", DefaultBranch, true),
            ("network: true", DefaultBranch, false),
            ("mounts: [/data]", DefaultBranch, false),
            ("passEnv: [KEY]", DefaultBranch, false),
            ("passEnv: [KEY]", Remembered, true),
            ("network: true", Revision, true),
        ] {
            let mut bundle = Bundle { commands: vec![command(&format!("id: unit, {keys}"))], ..bundle() };
            bundle.baseline.origin.source = source;
            let refusal = allowed(&bundle, "unit").err().map(|problem| problem.code);
            assert_eq!(refusal, (!is_allowed).then_some(Code::COMMAND_NEEDS_TRUST), "{keys}");
            let shown = &commands(&bundle)[0];
            assert_eq!(
                (shown.needs_trust, shown.pass_env.len()),
                (!is_allowed, usize::from(source == Remembered))
            );
        }
    }

    #[test]
    fn nothing_runs_that_a_valid_baseline_does_not_list() {
        assert_eq!(allowed(&planned(), "other").unwrap_err().code, Code::UNKNOWN_COMMAND);
        let broken = with(planned(), |bundle| bundle.baseline.fault = Some("unknown key".into()));
        assert_eq!(allowed(&broken, "unit").unwrap_err().code, Code::TRUSTED_CONFIG_INVALID);
    }

    #[test]
    fn the_base_runs_when_asked_for_or_when_a_planned_check_complains() {
        let linted = |result| {
            with(Observed::from(ran(result)), |side| side.seen.diagnostics.push(diagnostic(Level::Warning)))
        };
        for (bundle, side, candidate, base_and_rerun) in [
            (bundle(), Sides::Both, ran(Pass).into(), (true, false)),
            (bundle(), Sides::Both, ran(Cancelled).into(), (false, false)),
            (bundle(), Sides::Candidate, ran(Fail).into(), (false, true)),
            (planned(), Sides::Candidate, ran(Fail).into(), (true, true)),
            (planned(), Sides::Candidate, ran(Pass).into(), (false, false)),
            (planned(), Sides::Candidate, linted(Pass), (true, false)),
            (planned(), Sides::Candidate, linted(Fail), (true, false)),
        ] {
            let review = Story::of(bundle).ask(|request| request.side = side).review;
            let needs_base = needs_base(review.bundle(), &review.all_evidence()[0].request, &candidate);
            assert_eq!((needs_base, needs_rerun(&candidate)), base_and_rerun, "{side}: {candidate:?}");
        }
    }

    #[test]
    fn a_pass_of_something_else_makes_no_failure_flaky() {
        let edits: [fn(&mut EvidenceRequest); 3] = [
            |request| request.command_id = "lint".into(),
            |request| request.side = Sides::Base,
            |request| {
                request.reproduction = Some(Reproduction { path: "t.py".into(), content: String::new() })
            },
        ];
        for edit in edits {
            let story = Story::of(planned()).run(Fail, Pass).ask(edit).finish(ran(Pass), None, None);
            assert_eq!(story.report().checks[0].answer, CheckAnswer::Failed);
        }
    }
}
