//! Commands, and what came of running them.

use proto::method::Commands;
use proto::text::{count, without_colours};
use proto::{
    Comparison, Evidence, EvidenceState, EvidenceSummary, Finding, OutputPiece, Run, RunResult, Sides,
    TrustSource,
};

use super::page::{BOLD, DIM, PLAIN, Page, Tone, YELLOW, paint};
use super::{plain_lines, report};

const OUTPUT_LINES: usize = 15;
const TESTS_SHOWN: usize = 15;

pub const HOW_TO_ADD_COMMANDS: &str = "`agent-review setup` writes a first .agent-review/config.yaml, where you list \
    packs and commands. Then run `agent-review trust`, or push it to the default branch.";

pub fn commands(reply: &Commands) -> String {
    let mut page = Page::default();
    if reply.imported {
        page.prose(0, "", &format!("Review {} was imported, and may run no command.", reply.review_id));
        summaries(&mut page, "Evidence", &reply.evidence);
        return page.finish();
    }
    let origin = match (reply.baseline.source, &reply.baseline.commit) {
        (TrustSource::Remembered, _) => "the configuration that you trusted".into(),
        (TrustSource::Revision, Some(commit)) => format!("the trusted revision {}", commit.short()),
        (_, Some(commit)) => format!("the default branch at {}", commit.short()),
        (_, None) => "nowhere, since there is no default branch".into(),
    };
    page.prose(
        0,
        "",
        &format!(
            "Review {} may run {}, from {origin}.",
            reply.review_id,
            count(reply.commands.len(), "command")
        ),
    );
    command_table(&mut page, &reply.commands);
    if reply.commands.is_empty() {
        page.prose(0, "", HOW_TO_ADD_COMMANDS);
    }
    summaries(&mut page, "Evidence", &reply.evidence);
    page.finish()
}

pub fn command_table(page: &mut Page, commands: &[proto::CommandSummary]) {
    page.table(
        2,
        commands.iter().map(|command| {
            let note = match (command.needs_trust, command.planned) {
                (true, _) => paint(YELLOW, "needs `agent-review trust`"),
                (false, true) => paint(DIM, "planned check"),
                (false, false) => command
                    .reproduction
                    .as_ref()
                    .map(|place| paint(DIM, format!("takes {place}")))
                    .unwrap_or_default(),
            };
            vec![paint(BOLD, &command.id), paint(PLAIN, proto::text::shorten(&command.description, 70)), note]
        }),
    );
}

pub fn summaries(page: &mut Page, title: &str, evidence: &[EvidenceSummary]) {
    let row = |summary: &EvidenceSummary| {
        let result = summary.result.map_or(paint(DIM, summary.state), Tone::painted);
        let comparison = summary.comparison.map(|comparison| paint(PLAIN, comparison)).unwrap_or_default();
        vec![paint(PLAIN, &summary.evidence_id), paint(BOLD, &summary.command_id), result, comparison]
    };
    if !evidence.is_empty() {
        page.heading(title).table(2, evidence.iter().map(row));
    }
}

/// The whole output of each side, and then what it amounts to.
pub fn evidence(evidence: &Evidence) -> String {
    let mut text = String::new();
    let first = if evidence.request.side == Sides::Base { "base" } else { "candidate" };
    for (side, run) in [first, "base"].into_iter().zip(evidence.runs()) {
        for (name, stream) in [("stdout", &run.stdout), ("stderr", &run.stderr)] {
            if !stream.is_empty() {
                text += &(paint(DIM, format!("── {side}, {name} ──")) + "\n");
                text += &plain_lines(&without_colours(stream));
            }
        }
    }
    text + &conclusion(evidence)
}

pub fn output_piece(piece: &OutputPiece, starts_run: bool) -> String {
    let heading = starts_run.then(|| paint(DIM, format!("── {} ──", piece.run)) + "\n");
    heading.unwrap_or_default() + &plain_lines(&without_colours(&piece.text))
}

/// The end of a long output was kept, though it may not have been streamed.
pub fn evidence_after_stream(evidence: &Evidence) -> String {
    let whole = format!(
        "`agent-review evidence show {}` prints the start and the end of the output.",
        evidence.request.evidence_id
    );
    let pointer = evidence.runs().any(|run| run.truncated).then(|| paint(DIM, whole) + "\n");
    pointer.unwrap_or_default() + &conclusion(evidence)
}

fn conclusion(evidence: &Evidence) -> String {
    let mut page = Page::default();
    report::diagnostics(&mut page, &evidence.diagnostics().cloned().collect::<Vec<_>>());
    page.warnings("Warnings", &evidence.warnings).gap().folded(0, &headline(evidence));
    tests(&mut page, 2, evidence);
    // A run that never began, or was lost with its daemon, has no isolation to speak of.
    if let Some(run) = evidence.run.as_ref().filter(|run| run.duration_ms > 0) {
        let counts = run.tests.map(|tests| {
            format!("; tests: {} passed, {} failed, {} skipped", tests.passed, tests.failed, tests.skipped)
        });
        page.line(0, paint(DIM, format!("Isolation: {}{}", run.isolation, counts.unwrap_or_default())));
    }
    page.finish()
}

/// The headline, and then the tests that changed or, where nothing is named, the end of the output.
pub fn in_brief(page: &mut Page, evidence: &Evidence) {
    page.folded(2, &headline(evidence));
    tests(page, 4, evidence);
    let unexplained =
        evidence.run.iter().filter(|run| run.result != RunResult::Pass && !evidence.is_explained());
    for line in unexplained.flat_map(|run| run.last_lines(OUTPUT_LINES)) {
        page.line(4, format!("{} {}", paint(DIM, "│"), paint(PLAIN, line)));
    }
}

fn tests(page: &mut Page, indent: usize, evidence: &Evidence) {
    let lines = evidence.blame.as_ref().map(proto::Blame::describe_tests).unwrap_or_default();
    lines.iter().take(TESTS_SHOWN).for_each(|line| _ = page.prose(indent, "- ", line));
    page.more(2, lines.len(), TESTS_SHOWN);
}

/// `E1 unit  FAIL with exit code 1 after 0.3 s  INTRODUCED: it passes on the base`.
fn headline(evidence: &Evidence) -> String {
    let name = format!(
        "{} {}",
        paint(PLAIN, &evidence.request.evidence_id),
        paint(BOLD, &evidence.request.command_id)
    );
    let Some(run) = &evidence.run else { return format!("{name}  {}", paint(DIM, evidence.state)) };
    let side = if evidence.request.side == Sides::Base { "on the base: " } else { "" };
    let details = run.describe().split_off(run.result.to_string().len());
    let comparison =
        evidence.comparison.zip(evidence.base.as_ref()).map(|(comparison, base)| compared(comparison, base));
    let laid = evidence
        .request
        .reproduction
        .as_ref()
        .map(|file| paint(DIM, format!(" {}", file.path)))
        .unwrap_or_default();
    format!(
        "{name}{laid}  {side}{}{}{}",
        run.result.painted(),
        paint(PLAIN, details),
        comparison.unwrap_or_default()
    )
}

fn compared(comparison: Comparison, base: &Run) -> String {
    format!("  {} {}", paint(BOLD, comparison), paint(DIM, format!("(base: {})", base.result)))
}

pub fn standing(finding: &Finding) -> String {
    format!("Finding {} is {}.\n", paint(BOLD, finding.key()), finding.status.painted())
}

pub fn freezing() -> String {
    paint(DIM, "Freezing the change, and finding its callers…") + "\n"
}

/// `run` is the one whose output came last: a failure is repeated, and then tried on the base.
pub fn progress(evidence: &Evidence, run: Option<&str>) -> String {
    let id = &evidence.request.command_id;
    let text = match (evidence.state, evidence.queue_position) {
        (EvidenceState::Done, _) => return String::new(),
        (EvidenceState::Queued, Some(ahead @ 1..)) => {
            format!("{id} waits behind {}…", count(ahead, "command"))
        }
        _ => match run.filter(|run| *run != "candidate") {
            Some(run) => format!("Running {id} ({run})…"),
            None => format!("Running {id}…"),
        },
    };
    paint(DIM, text) + "\n"
}
