//! Diagnostics about the imports that a change adds.

use proto::{CycleHarm, LayerRule, Level, NewImport};

use super::diagnose::Observed;
use crate::patterns::Patterns;

pub const IMPORT_CYCLE: &str = "import-cycle";
pub const LAYER_RULE: &str = "layer-rule";

pub(super) fn cycles(imports: &[NewImport], observed: &mut Observed) {
    for NewImport { path, line, module, cycle, .. } in imports {
        let Some(cycle) = cycle else { continue };
        let (level, harm) = match cycle.harm {
            CycleHarm::DoesNotCompile => (Level::Error, ", which does not compile"),
            CycleHarm::LoadOrder => (Level::Warning, ", so a module may run before what it imports"),
            CycleHarm::Coupling => (Level::Note, ""),
        };
        // Where packages import each other, the way back ends at the importer's folder.
        let is_closed =
            cycle.through.last().is_some_and(|last| last == path || path.parent().as_ref() == Some(last));
        let steps = [path].into_iter().chain(&cycle.through).chain((!is_closed).then_some(path));
        let steps = steps.map(|step| step.text()).collect::<Vec<_>>().join(" → ");
        let message = format!("Importing `{module}` closes a cycle{harm}: {steps}");
        observed.add(IMPORT_CYCLE, level, path, *line, &message);
    }
}

pub(super) fn breaches(imports: &[NewImport], rules: &[LayerRule], observed: &mut Observed) {
    for rule in rules {
        let bound = Patterns::validated(&rule.paths);
        // A target may be a package's folder, which `db/**` means to forbid too.
        let folders = rule.must_not_import.iter().filter_map(|pattern| pattern.strip_suffix("/**"));
        let folders = folders.map(|folder| format!("/{}", folder.trim_start_matches("./")));
        let patterns: Vec<String> = rule.must_not_import.iter().cloned().chain(folders).collect();
        let forbidden = Patterns::validated(&patterns);

        for NewImport { path, line, module, target, moved_from, .. } in imports {
            let is_forbidden = || match target {
                Some(target) => forbidden.matches(target),
                None => rule.must_not_import.iter().any(|name| is_in_module(module, name)),
            };
            let was_bound = moved_from.as_ref().is_some_and(|old| bound.matches(old));
            if bound.matches(path) && !was_bound && is_forbidden() {
                let target = target.as_ref().map(|target| format!(" ({target})")).unwrap_or_default();
                let reason = rule.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
                let message = format!("A layer rule forbids this file to import `{module}`{target}{reason}");
                observed.add(LAYER_RULE, Level::Error, path, *line, &message);
            }
        }
    }
}

fn is_in_module(module: &str, name: &str) -> bool {
    let rest = module.strip_prefix(name).filter(|_| !name.is_empty());
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '/', '\\']) || rest.starts_with("::"))
}
