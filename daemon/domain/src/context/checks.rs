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
        let deciding = evidence::deciding(all, &check);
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

#[cfg(test)]
mod tests {
    use proto::RunResult::{Fail, Pass};
    use proto::{Blame, Level};

    use super::*;
    use crate::testing::{Story, diagnostic, planned, with};

    #[test]
    fn a_check_is_shown_to_its_roles_and_a_toothless_test_to_the_test_role() {
        let bundle = with(planned(), |bundle| bundle.commands[0].roles = vec![Role::new("Security")]);
        let diagnostics =
            ["rule", bite::RULE].map(|rule| Diagnostic { rule_id: rule.into(), ..diagnostic(Level::Error) });
        let story = Story::of(bundle.clone()).blamed(
            Fail,
            Pass,
            Blame { diagnostics: diagnostics.into(), ..Blame::default() },
        );
        let shown = |role| -> String {
            let pages = check_pages(&bundle, story.review.all_evidence(), &Role::new(role));
            pages.into_iter().flat_map(|page| page.sections).map(|section| section.text).collect()
        };
        assert_eq!(shown("security"), "unit: FAILED\nERROR rule a.py: Wrong");
        assert_eq!(shown("test"), "ERROR test-passes-without-change a.py: Wrong");
        assert_eq!(shown("correctness"), "");
    }
}
