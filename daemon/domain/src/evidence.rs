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
