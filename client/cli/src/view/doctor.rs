//! What this machine gives, and how to get more.

use proto::{Isolation, ResourceLimits};

use super::page::{BOLD, DIM, GREEN, Page, RED, YELLOW, paint};
use super::{evidence, setup};
use crate::commands::Diagnosis;

pub fn diagnosis(Diagnosis { machine, hosts, trial }: &Diagnosis) -> String {
    let mut page = Page::default();
    let style = if machine.isolation == Isolation::None { RED } else { GREEN };
    page.line(0, format!("{}  {}", paint(BOLD, "Isolation"), paint(style, machine.isolation)));
    for kind in &machine.sandboxes {
        let state = if kind.available { paint(GREEN, "available  ") } else { paint(YELLOW, "unavailable") };
        page.prose(2, &format!("{:9}  {state}  ", kind.isolation.to_string()), &kind.detail);
        kind.advice.iter().for_each(|advice| _ = page.prose(26, "", &format!("To get it, {advice}.")));
    }
    if !machine.runs_planned_checks {
        let advice = "Planned checks run only when asked for by name, and reproductions not at all. With no sandbox, \
                      `sandbox.allowUnsandboxed: true` in your config.yaml lets planned checks run with all your rights.";
        page.gap().prose(0, "", advice);
    }

    let ResourceLimits { memory_mib, processes, file_size_mib } = machine.limits;
    let rows =
        [("memory", memory_mib, " MiB"), ("processes", processes, ""), ("file size", file_size_mib, " MiB")];
    let limit = |value: Option<u64>, unit| {
        value.map_or("none on this system".into(), |value| format!("{value}{unit}"))
    };
    page.heading("Limits of a run")
        .table(2, rows.map(|(name, value, unit)| vec![name.into(), limit(value, unit)]));
    setup::hosts(&mut page, hosts);

    let Some(trial) = trial else {
        return page
            .gap()
            .prose(0, "", "`agent-review doctor --run` tries this repository's commands on HEAD.")
            .finish();
    };
    page.heading("Commands on HEAD");
    trial.evidence.iter().for_each(|ran| evidence::in_brief(&mut page, ran));
    for skipped in &trial.not_tried {
        page.line(
            2,
            format!(
                "{}  {}",
                paint(BOLD, &skipped.command_id),
                paint(DIM, format!("not tried: {}", skipped.reason))
            ),
        );
    }
    if trial.evidence.is_empty() && trial.not_tried.is_empty() {
        page.prose(2, "", evidence::HOW_TO_ADD_COMMANDS);
    }
    page.warnings("Warnings", &trial.warnings).finish()
}
