//! What the planned checks have shown, for the roles that each is meant for.

use proto::{Bundle, Diagnostic, Evidence, Role, SectionKind};

use super::paging::{Page, Pager};
use crate::{bite, evidence, roles};

/// These follow a context's fixed pages, so that a result arriving midway moves no cursor.
pub fn check_pages(bundle: &Bundle, all: &[Evidence], role: &Role) -> Vec<Page> {
    let mut lines = Vec::new();
    for command in bundle.check_plan.iter().filter_map(|id| bundle.command(id)) {
        let is_meant =
            command.roles.is_empty() || command.roles.iter().any(|named| roles::is_same(named, role));
        let check = evidence::check(all, &command.id);
        let deciding =
            all.iter().find(|evidence| Some(&evidence.request.evidence_id) == check.evidence_id.as_ref());
        let Some((deciding, run)) = deciding.and_then(|evidence| Some((evidence, evidence.run.as_ref()?)))
        else {
            continue;
        };
        if is_meant {
            let cause = run.cause.as_ref().map(|cause| format!(" ({cause})")).unwrap_or_default();
            lines.push(format!("{}: {}{cause}", command.id, check.answer));
            lines.extend(deciding.blame.iter().flat_map(proto::Blame::describe_tests));
        }
        let is_shown = |diagnostic: &&Diagnostic| {
            if diagnostic.rule_id == bite::RULE { role.as_str() == "test" } else { is_meant }
        };
        lines.extend(evidence::diagnostics(all, &command.id).filter(is_shown).map(describe));
    }
    if lines.is_empty() {
        return Vec::new();
    }
    let mut pager = Pager::default();
    pager.add_text(SectionKind::Checks, lines);
    pager.finish()
}

pub fn describe(diagnostic: &Diagnostic) -> String {
    format!("{} {} {}: {}", diagnostic.level, diagnostic.origin(), diagnostic.location(), diagnostic.message)
}
