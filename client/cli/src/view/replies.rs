//! The short replies.

use proto::method::{BackedUp, Collected, Compared, Prepared, Reviews, Submitted, Trust};
use proto::text::{count, some_of};
use proto::{CONFIG_FILE, Finding, FindingSummary, Matches, Problem, ReviewStatus, RoleCoverage};

use super::page::{BOLD, CYAN, DIM, PLAIN, Page, RED, Tone, YELLOW, paint};
use super::{evidence, report};

pub fn problem(problem: &Problem) -> String {
    let mut page = Page::default();
    let mut lines = problem.message.lines().map(|line| paint(PLAIN, line));
    page.line(
        0,
        format!("{} {}", paint(RED, format!("error[{}]:", problem.code)), lines.next().unwrap_or_default()),
    );
    for line in lines {
        page.line(2, line);
    }
    for fault in &problem.faults {
        page.line(2, format!("{} {}", paint(BOLD, format!("{}:", fault.at)), paint(PLAIN, &fault.message)));
    }
    page.line(0, format!("{} {}", paint(CYAN, "hint:"), paint(PLAIN, &problem.hint))).finish()
}

/// Someone else's text, line for line.
pub fn plain_lines(text: &str) -> String {
    text.lines().map(|line| paint(PLAIN, line) + "\n").collect()
}

pub fn prepared(reply: &Prepared) -> String {
    let mut page = Page::default();
    let change = format!("{}, {}", count(reply.files.len(), "file"), reply.scope);
    page.line(0, format!("{}  {}", paint(BOLD, format!("Review {}", reply.review_id)), paint(DIM, change)));
    page.line(0, paint(DIM, format!("Snapshot {}", reply.snapshot_hash)));
    report::files(&mut page, &reply.files);
    if !reply.commands.is_empty() {
        evidence::command_table(page.heading("Commands"), &reply.commands);
    }
    page.warnings("Warnings", &reply.warnings).gap();
    if let Some(since) = &reply.since {
        let (files, findings) = (count(since.files, "file"), count(since.findings, "finding"));
        page.prose(
            0,
            "",
            &format!("Carried from review {}: {files} covered, and {findings}.", since.review_id),
        );
    }
    let next = match some_of(reply.since.as_ref().map_or(&reply.roles, |since| &since.roles_due)) {
        _ if reply.files.is_empty() => {
            "Nothing changed in this scope. Try `--scope branch` or `--scope commit`.".into()
        }
        due if due.is_empty() => "Next: `agent-review finalize`.".into(),
        due => format!("Next: `agent-review context --role ROLE`, for each of {due}."),
    };
    page.prose(0, "", &next).finish()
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

pub fn backed_up(reply: &BackedUp) -> String {
    plain_lines(&format!("Backed up {} to {}.", count(reply.reviews, "review"), reply.folder.display()))
}

pub fn collected(reply: &Collected) -> String {
    let (removed, kept) = (count(reply.removed.len(), "review"), reply.kept);
    match reply.freed_bytes {
        Some(bytes) => format!("Removed {removed}, kept {kept}, and freed {:.1} MB.\n", bytes as f64 / 1e6),
        None => format!("Would remove {removed}, and keep {kept}.\n"),
    }
}

pub fn matches(reply: &Matches) -> String {
    let mut page = Page::default();
    for found in &reply.matches {
        page.line(
            0,
            format!(
                "{} {}",
                paint(CYAN, format!("{}:{}:", found.path, found.line)),
                paint(PLAIN, &found.text)
            ),
        );
    }
    match &reply.next_cursor {
        Some(cursor) => page.line(0, paint(DIM, format!("There may be more: add `--cursor {cursor}`."))),
        None if reply.matches.is_empty() => page.line(0, paint(DIM, "No line matches.")),
        None => &mut page,
    }
    .finish()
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

pub fn judged(finding: &Finding) -> String {
    let mut page = Page::default();
    report::finding(&mut page, finding, &[]);
    format!("{}\n", page.finish().trim_end())
}

pub fn status(reply: &ReviewStatus) -> String {
    let mut page = Page::default();
    let state = if reply.finalized { "finalized" } else { "open" };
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
            paint(
                PLAIN,
                match review {
                    _ if review.imported => "imported",
                    _ if review.finalized => "finalized",
                    _ => "open",
                },
            ),
            review.outcome.painted(),
            paint(PLAIN, review.worktree.display()),
        ]
    });
    let columns = head.len() - usize::from(!of_all_worktrees);
    Page::default()
        .table(0, [head.to_vec()].into_iter().chain(rows).map(|row| row[..columns].to_vec()))
        .finish()
}

pub fn configuration(reply: &Trust) -> String {
    let mut page = Page::default();
    page.line(0, paint(BOLD, CONFIG_FILE));
    for line in reply.text.lines() {
        page.line(2, format!("{} {}", paint(DIM, "│"), paint(PLAIN, line)));
    }
    if !reply.reaching_out.is_empty() {
        let names = reply.reaching_out.join(", ");
        page.prose(
            0,
            &paint(YELLOW, "Note: "),
            &format!("these ask for the network, your variables or outside folders: {names}."),
        );
    }
    page.finish()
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

pub(super) fn age(timestamp: &str) -> String {
    let Ok(then) = timestamp.parse::<jiff::Timestamp>() else { return timestamp.into() };
    match jiff::Timestamp::now().duration_since(then).as_mins().max(0) as usize {
        0 => "just now".into(),
        minutes @ 1..120 => format!("{} ago", count(minutes, "minute")),
        minutes @ 120..2880 => format!("{} ago", count(minutes / 60, "hour")),
        minutes => format!("{} ago", count(minutes / 1440, "day")),
    }
}
