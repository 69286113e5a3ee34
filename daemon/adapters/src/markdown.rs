//! The report as Markdown. Whatever a reviewer, a file or a command wrote stays literal text.

use proto::text::{count, unwrapped, visible};
use proto::{Evidence, Excerpt, Finding, Report, Run, RunResult, Warning};

const OUTPUT_LINES: usize = 30;

pub fn render(report: &Report) -> String {
    let mut page = Page::default();
    page.block(format!("# Agent Review: {}", report.outcome));
    page.block(text(&report.conclusion));
    summary(&mut page, report);
    findings(&mut page, report);
    panel(&mut page, report);
    diagnostics(&mut page, report);
    criteria(&mut page, report);
    evidence(&mut page, report);
    coverage(&mut page, report);
    models(&mut page, report);
    let notice = |warning: &Warning| format!("{} (`{}`)", text(&warning.message), warning.code);
    page.list("Warnings", report.warnings.iter().map(notice));
    page.list("Blind spots", report.blind_spots.iter().map(notice));
    page.list(
        "Open questions",
        report.open_questions.iter().map(|q| format!("{}: {}", q.role, text(&q.text))),
    );
    files(&mut page, report);
    page.0.join("\n\n") + "\n"
}

fn summary(page: &mut Page, report: &Report) {
    let base =
        report.base.commit.as_ref().map_or("the empty tree".into(), |commit| format!("`{}`", commit.short()));
    let state = if report.finalized { format!("revision {}", report.revision) } else { "draft".into() };
    let mut lines = vec![
        format!("- Review: `{}`, {state}, as of event {}", report.review_id, report.as_of),
        format!("- Change: {}, {} against {base}", count(report.files.len(), "file"), report.scope),
        format!("- Snapshot: `{}`", report.snapshot_hash),
    ];
    lines.extend(report.since.iter().map(|earlier| format!("- Follows: `{earlier}`")));
    lines
        .extend(report.requirement.iter().map(|requirement| format!("- Requirement: {}", text(requirement))));
    page.block(lines.join("\n"));
}

fn findings(page: &mut Page, report: &Report) {
    page.block("## Findings");
    if report.findings.is_empty() {
        return page.block("No reviewer submitted a finding.");
    }
    page.table(
        ["Severity", "Status", "Role", "Location", "Title"],
        report.findings.iter().map(|finding| {
            let claim = finding.claim();
            let location = code(&claim.location.to_string());
            [
                claim.severity.to_string(),
                finding.status.to_string(),
                finding.role.to_string(),
                location,
                text(&claim.title),
            ]
        }),
    );
    for group in report.finding_groups() {
        group.iter().enumerate().for_each(|(index, finding)| finding_details(page, finding, index > 0));
    }
}

fn panel(page: &mut Page, report: &Report) {
    let Some(ruling) = &report.panel else { return };
    page.block(format!("## Panel: {}", ruling.verdict));
    page.paragraphs("", &ruling.reason);
    page.list("Must fix", ruling.must_fix.iter().map(|item| text(item)));
}

fn models(page: &mut Page, report: &Report) {
    let Some(models) = &report.models else { return };
    let rows = models.work.iter().map(|work| {
        let time = format!("{:.1} s", work.duration_ms as f64 / 1000.0);
        [
            text(&work.title()),
            text(&work.model_names()),
            work.result.to_string(),
            work.usage.to_string(),
            time,
        ]
    });
    page.section("Models", ["Seat", "Model", "Result", "Used", "Time"], rows);
    page.block(models.describe());
}

fn finding_details(page: &mut Page, finding: &Finding, is_duplicate: bool) {
    let claim = finding.claim();
    let heading = if is_duplicate { "#### Also reported as" } else { "###" };
    page.block(format!("{heading} {}: {}", claim.severity, text(&claim.title)));
    let carried =
        finding.carried_from.as_ref().map(|review| format!(" It was carried from review `{review}`."));
    page.block(format!(
        "`{}` is {}, and came by {}.{}",
        finding.key(),
        finding.status,
        text(&finding.author()),
        carried.unwrap_or_default()
    ));
    page.paragraphs("", &claim.description);
    if let Some(Excerpt { first_line, lines }) = finding.accepted.excerpt.as_ref().filter(|_| !is_duplicate) {
        page.fence(lines.iter().zip(*first_line..).map(|(line, number)| format!("{number:>5}  {line}")));
    }
    claim.suggestion.iter().for_each(|suggestion| page.paragraphs("Suggestion: ", suggestion));
    for judgement in &finding.judgements {
        page.paragraphs(&format!("{}: ", text(&judgement.describe())), &judgement.reason);
    }
    if !finding.evidence.is_empty() {
        page.block(format!("Evidence: {}.", proto::text::some_of(&finding.evidence)));
    }
}

fn diagnostics(page: &mut Page, report: &Report) {
    let rows = report.diagnostics.iter();
    let rows = rows
        .map(|d| [d.level.to_string(), code(&d.origin()), code(&d.location().to_string()), text(&d.message)]);
    page.section("Diagnostics", ["Level", "Rule", "Location", "Message"], rows);
}

fn criteria(page: &mut Page, report: &Report) {
    let rows = report.criteria.iter().map(|criterion| {
        let reasons = criterion
            .verdicts
            .iter()
            .map(|given| format!("{}, {}: {}", given.role, given.verdict, text(&given.reason)));
        let reasons = reasons.collect::<Vec<_>>().join("; ");
        [criterion.id.clone(), criterion.verdict.to_string(), text(&criterion.text), reasons]
    });
    page.section("Acceptance criteria", ["Id", "Verdict", "Criterion", "Reviewers"], rows);
}

fn evidence(page: &mut Page, report: &Report) {
    let rows = report.evidence.iter().map(|evidence| {
        let Evidence { request, run, comparison, state, .. } = evidence;
        [
            request.evidence_id.to_string(),
            code(&request.command_id),
            request.side.to_string(),
            run.as_ref().map_or(state.to_string(), |run| run.result.to_string()),
            comparison.map(|comparison| comparison.to_string()).unwrap_or_default(),
            run.as_ref().map(|run| run.isolation.to_string()).unwrap_or_default(),
        ]
    });
    page.section("Evidence", ["Id", "Command", "Side", "Result", "Comparison", "Isolation"], rows);
    for evidence @ Evidence { request, run, blame, .. } in &report.evidence {
        let Some(run): Option<&Run> = run.as_ref().filter(|run| run.result != RunResult::Pass) else {
            continue;
        };
        page.block(format!("### {}: {}", request.evidence_id, code(&request.argv.join(" "))));
        page.block(text(&run.describe()));
        let tests: Vec<String> = blame
            .iter()
            .flat_map(proto::Blame::describe_tests)
            .map(|line| format!("- {}", text(&line)))
            .collect();
        if !tests.is_empty() {
            page.block(tests.join("\n"));
        }
        if !evidence.is_explained() {
            page.fence(run.last_lines(OUTPUT_LINES));
        }
        if let Some(file) = &request.reproduction {
            page.block(format!("The reproduction, {}:", code(&file.path.text())));
            page.fence(file.content.lines().map(|line| visible(line).into_owned()));
        }
    }
}

fn coverage(page: &mut Page, report: &Report) {
    let roles = report.coverage.roles.iter().filter(|_| !report.files.is_empty());
    let rows = roles.map(|role| {
        let submitted = if role.submitted { "yes" } else { "no" };
        let carried =
            if role.carried.is_empty() { String::new() } else { format!(", {} carried", role.carried.len()) };
        [
            role.role.to_string(),
            submitted.into(),
            format!("{} of {}{carried}", role.files_covered, report.files.len()),
        ]
    });
    page.section("Coverage", ["Role", "Submitted", "Files covered"], rows);
}

fn files(page: &mut Page, report: &Report) {
    let rows = report.files.iter().map(|file| {
        let from = file.old_path.as_ref().map(|old| format!("{} → ", code(&old.text()))).unwrap_or_default();
        let lines = format!("+{} −{}", file.additions, file.deletions);
        [file.status.to_string(), from + &code(&file.path.text()), lines, file.kind.description().into()]
    });
    page.section("Files", ["Status", "Path", "Lines", "Kind"], rows);
}

/// Blocks, to be set apart by blank lines.
#[derive(Default)]
struct Page(Vec<String>);

impl Page {
    fn block(&mut self, markdown: impl Into<String>) {
        self.0.push(markdown.into());
    }

    fn paragraphs(&mut self, lead: &str, prose: &str) {
        let paragraphs: Vec<String> =
            prose.split("\n\n").map(text).filter(|paragraph| !paragraph.is_empty()).collect();
        self.block(format!("{lead}{}", paragraphs.join("\n\n")));
    }

    fn table<const N: usize>(&mut self, head: [&str; N], rows: impl Iterator<Item = [String; N]>) {
        let rows = [head.map(String::from), ["---"; N].map(String::from)].into_iter().chain(rows);
        self.block(rows.map(|cells| format!("| {} |", cells.join(" | "))).collect::<Vec<_>>().join("\n"));
    }

    /// A titled table, or nothing if there are no rows.
    fn section<const N: usize>(
        &mut self,
        title: &str,
        head: [&str; N],
        rows: impl Iterator<Item = [String; N]>,
    ) {
        let mut rows = rows.peekable();
        if rows.peek().is_some() {
            self.block(format!("## {title}"));
            self.table(head, rows);
        }
    }

    fn list(&mut self, title: &str, items: impl Iterator<Item = String>) {
        let items: Vec<String> = items.map(|item| format!("- {item}")).collect();
        if !items.is_empty() {
            self.block(format!("## {title}\n\n{}", items.join("\n")));
        }
    }

    fn fence(&mut self, lines: impl IntoIterator<Item = String>) {
        let body = lines.into_iter().collect::<Vec<_>>().join("\n");
        if !body.is_empty() {
            let fence = "`".repeat(longest_backticks(&body).max(2) + 1);
            self.block(format!("{fence}text\n{body}\n{fence}"));
        }
    }
}

/// One line that shows exactly as given, in a table cell too.
pub(crate) fn text(raw: &str) -> String {
    let line = unwrapped(raw);
    let line = visible(&line);
    let mut escaped = String::with_capacity(line.len());
    for (at, c) in line.char_indices() {
        let (before, after) = (&line[..at], &line[at + c.len_utf8()..]);
        let is_in_word = before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric);
        let opens_block = (at == 0 && matches!(c, '-' | '+' | '='))
            || (matches!(c, '.' | ')')
                && (1..=9).contains(&at)
                && before.bytes().all(|byte| byte.is_ascii_digit()));
        match c {
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '&' => escaped.push_str("&amp;"),
            '_' if is_in_word => escaped.push(c),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '#' | '~' | '$' => escaped.extend(['\\', c]),
            _ if opens_block => escaped.extend(['\\', c]),
            _ => escaped.push(c),
        }
    }
    escaped
}

fn code(raw: &str) -> String {
    // Renderers disagree on how a code span may hold these, and above all inside a table.
    if raw.contains(['`', '|', '<', '\\']) || visible(raw) != raw {
        text(&visible(raw))
    } else {
        format!("`{raw}`")
    }
}

pub(crate) fn longest_backticks(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}
