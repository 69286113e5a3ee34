//! One page of a role's context.

use anstyle::Style;
use proto::{ContextPage, Fence, Section, SectionKind};

use super::code::{ADDED, REMOVED};
use super::page::{BOLD, DIM, PLAIN, Page, paint};

pub fn context(reply: &ContextPage) -> String {
    let mut page = Page::default();
    let title =
        format!("Review {}, role {}, page {} of {}", reply.review_id, reply.role, reply.page, reply.pages);
    page.line(0, paint(BOLD, title)).line(0, paint(DIM, format!("Snapshot {}", reply.snapshot_hash)));
    for section in &reply.sections {
        add_section(&mut page, section);
    }
    page.gap().line(0, paint(BOLD, &reply.next)).finish()
}

fn add_section(page: &mut Page, section: &Section) {
    let Fence { opening, gutter, closing } = section.fence();
    page.heading(&opening);
    for row in section.text.lines() {
        match section.kind {
            SectionKind::Brief if row.is_empty() => page.gap(),
            SectionKind::Brief => page.prose(0, "", row),
            // Never wrapped: the rest of a row would stand outside the gutter.
            kind => page.line(0, paint(DIM, gutter) + &paint(style(kind, row), row)),
        };
    }
    if let Some(closing) = closing {
        page.line(0, paint(DIM, closing));
    }
}

fn style(kind: SectionKind, row: &str) -> Style {
    match (kind, row.trim_start().trim_start_matches(|c: char| c.is_ascii_digit()).get(..2)) {
        (SectionKind::Diff, Some(" +")) => ADDED,
        (SectionKind::Diff, Some(" -")) => REMOVED,
        _ => PLAIN,
    }
}
