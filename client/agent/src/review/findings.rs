//! Findings and their evidence, as a verifier, a judge or a fixer is shown them.

use proto::{Evidence, Fence, Finding};

const OUTPUT_LINES: usize = 20;

/// It does not say which model wrote it.
pub fn describe(finding: &Finding) -> String {
    let claim = finding.claim();
    let mut lines = vec![
        format!("{}, {}, at {}: {}", claim.severity, finding.status, claim.location, claim.title),
        claim.description.clone(),
    ];
    lines.extend(claim.suggestion.iter().map(|suggestion| format!("Suggestion: {suggestion}")));
    if let Some(excerpt) = &finding.accepted.excerpt {
        lines.extend(
            excerpt
                .lines
                .iter()
                .zip(excerpt.first_line..)
                .map(|(line, number)| format!("{number:>5}   {line}")),
        );
    }
    lines.extend(
        finding.judgements.last().map(|judgement| format!("Judged {}: {}", finding.status, judgement.reason)),
    );
    Fence::data(&format!("finding {}", finding.key())).around(&lines.join("\n"))
}

pub fn evidence(evidence: &Evidence) -> String {
    let mut lines = Vec::from_iter(evidence.comparison.map(|comparison| format!("Comparison: {comparison}")));
    lines.extend(evidence.blame.iter().flat_map(proto::Blame::describe_tests));
    if let Some(run) = &evidence.run {
        lines.extend([run.describe()].into_iter().chain(run.last_lines(OUTPUT_LINES)));
    }
    lines.extend(
        evidence
            .request
            .reproduction
            .iter()
            .map(|file| format!("Its test, {}:\n{}", file.path, file.content)),
    );
    Fence::data(&format!("run of {}", evidence.request.command_id)).around(&lines.join("\n"))
}
