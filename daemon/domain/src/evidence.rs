//! Which commands may run, and what their results mean.

use proto::text::{nearest, shorten, some_of};
use proto::{
    Baseline, Bundle, ChangedFile, Check, CheckAnswer, Code, Command, CommandSummary, Comparison, Evidence,
    EvidenceRequest, Problem, Result, Run, RunResult, Sides,
};

use crate::patterns::Patterns;

/// The built-in checks are always on, so this pack asks for nothing more.
const GENERIC_PACK: &str = "generic";

/// The checks that a change must have answered. A pack that cannot be run stays on the plan, unanswered.
pub fn plan(baseline: &Baseline, files: &[ChangedFile]) -> Vec<String> {
    if files.is_empty() {
        return Vec::new();
    }
    let concerns = |command: &Command| {
        let patterns = Patterns::validated(&command.paths);
        command.paths.is_empty()
            || files.iter().any(|f| patterns.matches(&f.path) || patterns.matches(f.base_path()))
    };
    let commands =
        baseline.config.evidence.commands.iter().filter(|command| command.on_review && concerns(command));
    let packs = baseline.config.packs.iter().filter(|pack| *pack != GENERIC_PACK);
    commands.map(|command| command.id.clone()).chain(packs.map(|pack| format!("pack:{pack}"))).collect()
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
        }
    };
    bundle.baseline.config.evidence.commands.iter().map(summary).collect()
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
    let Some(command) = baseline.config.command(id) else {
        let ids = || baseline.config.evidence.commands.iter().map(|command| command.id.as_str());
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

/// Whether the base has to run too, now that the candidate has.
pub fn needs_base(bundle: &Bundle, request: &EvidenceRequest, candidate: &Run) -> bool {
    let failed_check = candidate.result == RunResult::Fail && bundle.check_plan.contains(&request.command_id);
    candidate.result != RunResult::Cancelled && (request.side == Sides::Both || failed_check)
}

pub fn compare(bundle: &Bundle, candidate: &Run, base: &Run) -> Comparison {
    match (candidate.result, base.result) {
        // Whatever a command says in an empty folder, all the code that fails is new.
        (RunResult::Fail, _) if bundle.base.commit.is_none() => Comparison::Introduced,
        (RunResult::Fail, RunResult::Pass) => Comparison::Introduced,
        (RunResult::Fail, RunResult::Fail) => Comparison::FailsOnBoth,
        (RunResult::Pass, RunResult::Fail) => Comparison::Resolved,
        (RunResult::Pass, RunResult::Pass) => Comparison::PassesOnBoth,
        _ => Comparison::Inconclusive,
    }
}

/// Whether a command has both passed and failed on the same bytes.
pub fn is_flaky(all: &[Evidence], command_id: &str) -> bool {
    let gave = |result| on_candidate(all, command_id).any(|evidence| evidence.result() == Some(result));
    gave(RunResult::Pass) && gave(RunResult::Fail)
}

/// Whether linked evidence lifts its finding to `SUPPORTED`.
pub fn supports(evidence: &Evidence, all: &[Evidence]) -> bool {
    evidence.comparison == Some(Comparison::Introduced) && !is_flaky(all, &evidence.request.command_id)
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
            Some(_) if is_flaky(all, command_id) => CheckAnswer::Unanswered,
            Some(evidence) => answer(evidence),
        },
        evidence_id: deciding.map(|evidence| evidence.request.evidence_id.clone()),
    }
}

pub fn on_candidate<'a>(all: &'a [Evidence], command_id: &'a str) -> impl Iterator<Item = &'a Evidence> {
    all.iter().filter(move |e| e.request.command_id == command_id && e.request.side != Sides::Base)
}
