//! The report in reviewdog's format, `rdjson`. Each message becomes a comment, in Markdown.
//!
//! reviewdog knows a comment by its content, so nothing in one names the review: a new run on the same code
//! then posts nothing twice.

use domain::dismissals;
use proto::text::{shorten, some_of};
use proto::{DISMISSALS_FILE, Diagnostic, Finding, Level, Report};
use serde_json::{Value, json};

use super::{Place, inert};

/// Of one piece of a comment. Escapes multiply it, and GitHub refuses a comment of 65,536.
const PIECE_CHARS: usize = 4_000;

pub fn render(report: &Report) -> String {
    let findings = super::standing(report).into_iter().map(|group| finding(report, group[0], &group[1..]));
    let diagnostics: Vec<Value> =
        findings.chain(report.diagnostics.iter().map(|observed| diagnostic(report, observed))).collect();
    super::json_text(&json!({"source": {"name": "agent-review"}, "diagnostics": diagnostics}))
}

fn finding(report: &Report, finding: &Finding, duplicates: &[&Finding]) -> Value {
    let claim = finding.claim();
    let place = Place::of(report, &claim.location);
    let prose = |text: &str| inert::paragraphs(text, PIECE_CHARS);
    let also = some_of(duplicates.iter().map(|other| inert::code(other.role.as_str())));
    let dismissal = dismissals::line_start(&dismissals::code_of(&finding.role, &finding.accepted));
    let blocks = [
        Some(format!("**{}, {}:** {}", claim.severity, finding.status, inert::line(&claim.title))),
        place.remark.as_deref().map(prose),
        Some(prose(&claim.description)),
        claim.suggestion.as_ref().map(|suggestion| format!("Suggestion: {}", prose(suggestion))),
        (!also.is_empty()).then(|| format!("Also reported by {also}.")),
        Some(format!(
            "<sub>To dismiss it, add this and a reason to `{DISMISSALS_FILE}` on the target branch: {}</sub>",
            inert::code(&dismissal)
        )),
    ];
    let message = blocks.into_iter().flatten().collect::<Vec<_>>().join("\n\n");
    let logged = format!("{} {}: {}", claim.severity, claim.location, claim.title);
    entry(&place, super::level(claim.severity), super::rule_of_finding(finding), message, &logged)
}

fn diagnostic(report: &Report, diagnostic: &Diagnostic) -> Value {
    let (location, said) = (diagnostic.location(), shorten(&diagnostic.message, PIECE_CHARS));
    let logged = format!("{} {location}: {said} ({})", diagnostic.level, diagnostic.origin());
    let (rule, message) = (super::rule_of_diagnostic(diagnostic), inert::paragraphs(&said, PIECE_CHARS));
    entry(&Place::of(report, &location), diagnostic.level, rule, message, &logged)
}

/// reviewdog prints `logged` as it is. It begins with a word of ours, so it is no command to a runner.
fn entry(place: &Place, level: Level, rule: String, message: String, logged: &str) -> Value {
    let mut location = json!({"path": place.path});
    if let Some((first, last)) = place.lines {
        location["range"] = json!({"start": {"line": first}, "end": {"line": last}});
    }
    let severity = match level {
        Level::Error => "ERROR",
        Level::Warning => "WARNING",
        Level::Note => "INFO",
    };
    json!({
        "message": message,
        "location": location,
        "severity": severity,
        "code": {"value": rule},
        "original_output": inert::plain(logged),
    })
}
