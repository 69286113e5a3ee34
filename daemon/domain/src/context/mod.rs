//! Builds what one role is shown. It reads the bundle, frozen files and the planned checks' results alone, so
//! it cannot leak another role's work.

mod architecture;
mod assignment;
mod brief;
mod checks;
mod correctness;
mod diff;
mod earlier;
mod frozen;
mod packages;
pub mod paging;
mod security;
mod summary;
mod surroundings;
mod test_role;
#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, HashSet};

use proto::{Bundle, ChangedFile, Diagnostic, Problem, RepoPath, Result, Role, SectionKind};

use self::assignment::{Assignment, Due};
pub use self::checks::check_pages;
pub use self::diff::unseen_changes;
use self::frozen::Texts;
pub use self::frozen::{BothSides, FrozenFiles, Text};
use self::paging::{Page, Pager, Row};
use self::surroundings::{Content, Offer, Priority, Surroundings};
use crate::patterns::Patterns;
use crate::roles::{self, Subject, Viewpoint};
use crate::{evidence, policy, secrets};

/// Every page of a role's context.
pub fn pages(bundle: &Bundle, role: &Role, files: &dyn FrozenFiles) -> Result<Vec<Page>> {
    let policies = &bundle.baseline.policies;
    let extra = policies.roles.iter().find(|extra| extra.name == *role);
    let viewpoint = roles::viewpoint(extra.map_or(role, |extra| &extra.like))
        .ok_or_else(|| Problem::internal(format!("no brief for role {role}")))?;
    let own_focus =
        extra.filter(|extra| !extra.paths.is_empty()).map(|extra| Patterns::validated(&extra.paths));
    let is_focus = |file: &ChangedFile| match &own_focus {
        Some(patterns) => patterns.matches(&file.path),
        None => (viewpoint.is_focus)(file),
    };
    let assignment = Assignment::new(bundle, role, is_focus, Texts::new(files));
    let mut around = surroundings(&assignment, viewpoint)?;

    let mut pager = Pager::default();
    let charge = extra.map_or(viewpoint.charge, |extra| &extra.charge);
    pager.add_text(SectionKind::Brief, brief::text(bundle, role, charge).lines());
    let due: Vec<&RepoPath> =
        assignment.files.iter().flat_map(|due| [&due.whole.path, due.whole.base_path()]).collect();
    for rule in policy::binding(policies, role, &due) {
        pager.add_text(SectionKind::Policy, brief::policy(rule).lines());
    }
    add_request(&mut pager, bundle);
    pager.add_text(SectionKind::Files, assignment.files.iter().map(|due| summary::heading(due.whole)));
    let earlier = assignment.earlier.into_iter().flat_map(|(since, own)| earlier::lines(since, own));
    pager.add_text(SectionKind::Earlier, earlier);
    add_checks(&mut pager, bundle, viewpoint.subject);

    // Lists say where to look in the diffs, so they go before them, and other code after.
    let code = around.sections.split_off(&SectionKind::Diff);
    std::mem::take(&mut around.sections).into_iter().for_each(|(kind, rows)| pager.add_rows(kind, rows));
    for due in &assignment.files {
        add_file(&mut pager, due, &assignment.texts, around.widened.get(&due.whole.path))?;
    }
    code.into_iter().for_each(|(kind, rows)| pager.add_rows(kind, rows));
    let gaps = assignment.impact.blind_spots.iter().cloned().chain(policy::warnings(policies));
    let gaps = gaps.map(|gap| format!("{}: {}", gap.code, gap.message));
    pager.add_text(SectionKind::Omitted, around.omissions().chain(gaps));
    Ok(pager.finish())
}

fn surroundings<'a>(assignment: &'a Assignment<'a>, viewpoint: &Viewpoint) -> Result<Surroundings<'a>> {
    let mut around = Surroundings::new(assignment);
    match viewpoint.subject {
        Subject::Behaviour => correctness::gather(assignment, &mut around),
        Subject::Exposure => security::gather(assignment, &mut around)?,
        Subject::Structure => architecture::gather(assignment, &mut around),
        Subject::Tests => test_role::gather(assignment, &mut around),
    }
    // Where no function is known, a wider margin has to do.
    let outlined: HashSet<&RepoPath> = assignment.symbols().map(|changed| &changed.symbol.id.path).collect();
    let margins = assignment.diffs().filter(|due| !outlined.contains(&due.whole.path)).map(|due| {
        let (path, reach) =
            (&due.whole.path, if due.is_focus { viewpoint.margins.0 } else { viewpoint.margins.1 });
        let edited =
            due.served.hunks.iter().filter(|_| due.served.base.is_some() && due.served.candidate.is_some());
        let spans = edited.map(|hunk| {
            [hunk.candidate_line.saturating_sub(reach).max(1), hunk.candidate_line + hunk.added + reach - 1]
        });
        Offer {
            label: format!("the hunks of {path}"),
            content: Content::InDiff { path, spans: spans.collect() },
        }
    });
    around.offer(SectionKind::Diff, Priority::Normal, margins);
    Ok(around)
}

fn add_file(pager: &mut Pager, due: &Due, texts: &Texts, widened: Option<&BTreeSet<usize>>) -> Result<()> {
    let file = &*due.served;
    if file.kind.is_served() {
        let note = due.is_revision.then(|| Row::Needed(earlier::REVISION_NOTE.into()));
        let rows = diff::rows(file, &texts.sides(file)?, widened.unwrap_or(&BTreeSet::new()));
        pager.add_file(SectionKind::Diff, &file.path, note.into_iter().chain(rows));
    } else {
        pager.add_file(SectionKind::Summary, &file.path, summary::rows(file, texts)?);
    }
    Ok(())
}

fn add_request(pager: &mut Pager, bundle: &Bundle) {
    let requirement = bundle.request.requirement.as_deref();
    let requirement =
        requirement.unwrap_or("None was given. Judge the change by what its code sets out to do.");
    pager.add_text(SectionKind::Requirement, secrets::redact(requirement).lines());
    let criteria = bundle.request.criteria.iter();
    let criteria = criteria.map(|c| format!("{}: {}", c.id, secrets::redact(&c.text).replace('\n', " ")));
    pager.add_text(SectionKind::Criteria, criteria);
}

fn add_checks(pager: &mut Pager, bundle: &Bundle, subject: Subject) {
    let has_own_section =
        |diagnostic: &Diagnostic| subject == Subject::Tests && test_role::is_weakening(diagnostic);
    let diagnostics = bundle.diagnostics.iter().filter(|diagnostic| !has_own_section(diagnostic));
    pager.add_text(SectionKind::Diagnostics, diagnostics.map(checks::describe));
    let runnable = evidence::commands(bundle).into_iter().filter(|command| !command.needs_trust);
    let runnable = runnable.map(|command| {
        let takes = command
            .reproduction
            .map(|pattern| format!(" (takes your test file, at a new path that matches {pattern})"));
        format!("{}: {}{}", command.id, command.description, takes.unwrap_or_default())
    });
    pager.add_text(SectionKind::Commands, runnable);
}
