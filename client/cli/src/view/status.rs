//! Where reviews stand: their roles, findings and drift.

use proto::method::{Compared, Reviews, Submitted};
use proto::text::{count, some_of};
use proto::{FindingSummary, ReviewStatus, RoleCoverage};

use super::evidence;
use super::page::{BOLD, CYAN, DIM, PLAIN, Page, Tone, YELLOW, paint};
use super::words::age;

pub fn status(reply: &ReviewStatus) -> String {
    let mut page = Page::default();
    let state = state(reply.imported, reply.finalized);
    let change = paint(DIM, format!("{}, {}, {state}", count(reply.file_count, "file"), reply.scope));
    let outcome = reply.outcome.map(Tone::painted).unwrap_or_default();
    page.line(0, format!("{}  {change}  {outcome}", paint(BOLD, format!("Review {}", reply.review_id))));
    page.heading("Roles")
        .table(2, reply.roles.iter().map(|role| vec![paint(PLAIN, &role.role), coverage(role)]));
    if !reply.findings.is_empty() {
        page.heading("Findings").table(2, reply.findings.iter().map(finding_row));
    }
    evidence::summaries(&mut page, "Evidence", &reply.evidence);
    evidence::summaries(&mut page, "Queue", &reply.queue);

    page.gap().finish() + &drift(&reply.drift)
}

pub fn drift(drift: &proto::Drift) -> String {
    let mut page = Page::default();
    page.heading("Drift");
    match &drift.unknown {
        Some(cause) => page.prose(2, "", &format!("The working tree could not be compared ({cause}).")),
        None if drift.paths.is_empty() => page.prose(2, "", "None: the working tree is what was frozen."),
        None => page.prose(2, "", &format!("The working tree now differs in {}.", some_of(&drift.paths))),
    };
    if !drift.stale_findings.is_empty() {
        page.prose(2, "", &format!("The code has changed under {}.", some_of(&drift.stale_findings)));
    }
    for now in &drift.moved_findings {
        page.prose(2, "", &format!("{} is now at {}:{}.", now.finding, now.path, now.line));
    }
    page.finish()
}

pub fn reviews(reply: &Reviews, of_all_worktrees: bool) -> String {
    if reply.reviews.is_empty() {
        return "No reviews yet. Run `agent-review review`.\n".into();
    }
    let head = ["Review", "Prepared", "Scope", "Files", "Open", "State", "Outcome", "Worktree"]
        .map(|title| paint(DIM, title));
    let rows = reply.reviews.iter().map(|review| {
        vec![
            paint(BOLD, &review.review_id),
            paint(PLAIN, age(&review.created_at)),
            paint(PLAIN, review.scope),
            paint(PLAIN, review.file_count),
            paint(PLAIN, review.open_findings),
            paint(PLAIN, state(review.imported, review.finalized)),
            review.outcome.painted(),
            paint(PLAIN, review.worktree.display()),
        ]
    });
    let columns = head.len() - usize::from(!of_all_worktrees);
    Page::default()
        .table(0, [head.to_vec()].into_iter().chain(rows).map(|row| row[..columns].to_vec()))
        .finish()
}

pub fn compared(reply: &Compared) -> String {
    let mut page = Page::default();
    page.line(0, paint(BOLD, format!("From review {} to {}", reply.from, reply.review_id)));
    for (title, findings) in [("New", &reply.new), ("Remaining", &reply.remaining), ("Gone", &reply.gone)] {
        page.heading(&format!("{title}: {}", findings.len())).table(2, findings.iter().map(finding_row));
    }
    if !reply.roles_not_covered.is_empty() {
        let note = format!(
            "review {} is not covered by {}, so findings may be missing from it.",
            reply.review_id,
            some_of(&reply.roles_not_covered)
        );
        page.gap().prose(0, &paint(YELLOW, "Note: "), &note);
    }
    page.finish()
}

pub fn submitted(reply: &Submitted) -> String {
    let mut page = Page::default();
    page.line(
        0,
        paint(
            PLAIN,
            format!("Accepted {} from {}.", count(reply.findings.len(), "finding"), reply.coverage.role),
        ),
    );
    page.table(2, reply.findings.iter().map(finding_row));
    page.line(0, format!("Coverage: {}", coverage(&reply.coverage)))
        .warnings("Warnings", &reply.warnings)
        .finish()
}

fn state(is_imported: bool, is_finalized: bool) -> &'static str {
    match (is_imported, is_finalized) {
        (true, _) => "imported",
        (_, true) => "finalized",
        _ => "open",
    }
}

fn finding_row(finding: &FindingSummary) -> Vec<String> {
    let FindingSummary { key, status, severity, title, location, carried_from } = finding;
    let key = if carried_from.is_some() { format!("{key}, carried") } else { key.to_string() };
    vec![severity.painted(), status.painted(), paint(DIM, key), paint(CYAN, location), paint(PLAIN, title)]
}

fn coverage(role: &RoleCoverage) -> String {
    let carried = if role.carried.is_empty() {
        String::new()
    } else {
        format!(", {} carried", count(role.carried.len(), "file"))
    };
    if !role.submitted {
        return paint(DIM, format!("has not submitted{carried}"));
    }
    let gaps =
        [("unread", some_of(&role.unread)), ("skipped", some_of(role.skipped.iter().map(proto::Skip::path)))];
    let gaps = gaps.into_iter().filter(|(_, paths)| !paths.is_empty());
    let gaps: String =
        gaps.map(|(kind, paths)| format!("; {} {}", paint(YELLOW, kind), paint(PLAIN, paths))).collect();
    format!("{} covered{carried}{gaps}", count(role.files_covered, "file"))
}
