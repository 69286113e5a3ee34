//! A job's summary: short Markdown that leads with what did not run, since a green job is read as "all is well".

use domain::dismissals;
use proto::limits::{SUMMARY_ITEMS, SUMMARY_LIST_BYTES};
use proto::text::{count, shorten, some_of};
use proto::{Check, CheckAnswer, DISMISSALS_FILE, Finding, Report, Warning};

use super::TOOL;
use super::inert::{code, line};

const PROSE_CHARS: usize = 600;
const LINES_OF_FAILURE: usize = 10;

pub fn render(report: &Report) -> String {
    let (gaps, warnings) = super::gaps_and_warnings(report);
    let notice = |warning: &&Warning| format!("{} (`{}`)", prose(&warning.message), warning.code);
    let nothing_left_out = gaps.is_empty().then(|| "### What did not run\n\nNothing was left out.".into());
    let standing = super::standing(report);
    let set_aside = report.findings.iter().filter(|finding| !super::stands(report, finding));
    let diagnostics = report.diagnostics.iter().map(|d| {
        let (place, origin) = (code(&d.location().to_string()), code(&shorten(&d.origin(), 200)));
        format!("**{}** {place} {} ({origin})", d.level, prose(&d.message))
    });
    let criteria = report.criteria.iter().map(|c| format!("**{}** {}: {}", c.verdict, c.id, prose(&c.text)));
    let panel = report.panel.iter().flat_map(|ruling| {
        let must_fix = ruling.must_fix.iter().map(|item| format!("Must fix: {}", prose(item)));
        std::iter::once(format!("**{}** {}", ruling.verdict, prose(&ruling.reason))).chain(must_fix)
    });
    let blocks = [
        Some(format!("## {TOOL}: {}", report.outcome)),
        list("What did not run", gaps.iter().map(notice)).or(nothing_left_out),
        Some(format!("### Result\n\n{}", line(&report.conclusion))),
        list("Findings", standing.iter().map(|group| finding(group[0], &group[1..]))),
        list("Checks", report.checks.iter().map(|each| check(report, each))),
        list("Diagnostics", diagnostics),
        list("Acceptance criteria", criteria),
        list("Panel", panel),
        list("Set aside", set_aside.map(judged)),
        list("Warnings", warnings.iter().map(notice)),
        how_to_dismiss(&standing),
        Some(footer(report)),
    ];
    blocks.into_iter().flatten().collect::<Vec<_>>().join("\n\n") + "\n"
}

fn prose(raw: &str) -> String {
    line(&shorten(raw, PROSE_CHARS))
}

fn headline(finding: &Finding) -> String {
    let claim = finding.claim();
    format!("**{}** {} {}", claim.severity, code(&claim.location.to_string()), line(&claim.title))
}

fn finding(finding: &Finding, duplicates: &[&Finding]) -> String {
    let keys = some_of([finding].iter().chain(duplicates).map(|each| code(&each.key().to_string())));
    let description = prose(&finding.claim().description);
    format!("{} ({}, {keys})\n\n  {description}\n", headline(finding), finding.status)
}

fn judged(finding: &Finding) -> String {
    let why =
        finding.judgements.last().map(|last| format!("{}: {}", line(&last.describe()), prose(&last.reason)));
    format!("{}\n\n  {}\n", headline(finding), why.unwrap_or_default())
}

fn check(report: &Report, check: &Check) -> String {
    let answer = match check.answer {
        CheckAnswer::NotRun => "**did not run**",
        CheckAnswer::Unanswered => "**gave no answer**",
        CheckAnswer::Passed => "passes",
        CheckAnswer::FailsOnBoth => "fails, and did so before the change",
        CheckAnswer::Failed => "**fails with the change**",
    };
    let failure = super::failure(report, check);
    let shown = failure.iter().take(LINES_OF_FAILURE).map(|line| code(&shorten(line, 300)));
    let more = failure.len().checked_sub(LINES_OF_FAILURE).filter(|more| *more > 0);
    let details = shown.chain(more.map(|more| format!("and {more} more")));
    format!(
        "{} {answer}{}",
        code(&check.command_id),
        details.map(|line| format!("\n  - {line}")).collect::<String>()
    )
}

/// A finding of CI is in no ledger of the reader's, so `finding dismiss` cannot name it.
fn how_to_dismiss(standing: &[Vec<&Finding>]) -> Option<String> {
    let lines = standing.iter().flatten().map(|finding| {
        let start = dismissals::line_start(&dismissals::code_of(&finding.role, &finding.accepted));
        format!("{}: {}", code(&finding.key().to_string()), code(&start))
    });
    Some(format!(
        "<details><summary>To dismiss a finding</summary>\n\n\
         Add its line and a reason to `{DISMISSALS_FILE}` on the target branch.\n\n{}\n\n</details>",
        items(lines)?
    ))
}

fn footer(report: &Report) -> String {
    let commit = |commit: &proto::ObjectId| code(commit.short());
    let base = report.base.commit.as_ref().map_or("the empty tree".into(), commit);
    let trusted = report.baseline.commit.as_ref().map(|id| format!(", under the rules of {}", commit(id)));
    let files = count(report.files.len(), "file");
    format!(
        "<sub>Review `{}` of {files} against {base}{}.</sub>",
        report.review_id,
        trusted.unwrap_or_default()
    )
}

/// Nothing, if there are no items.
fn list(title: &str, all: impl Iterator<Item = String>) -> Option<String> {
    Some(format!("### {title}\n\n{}", items(all)?))
}

/// GitHub drops the whole of a summary that is larger than 1 MiB.
fn items(all: impl Iterator<Item = String>) -> Option<String> {
    let (mut shown, mut bytes, mut left_out) = (Vec::new(), 0, 0);
    for item in all {
        bytes += item.len();
        if shown.len() < SUMMARY_ITEMS && bytes <= SUMMARY_LIST_BYTES {
            shown.push(format!("- {item}"));
        } else {
            left_out += 1;
        }
    }
    shown.extend((left_out > 0).then(|| format!("- And {left_out} more, which the full report lists.")));
    (!shown.is_empty()).then(|| shown.join("\n").trim_end().into())
}
