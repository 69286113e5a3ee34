//! What this machine gives, and how to get more.

use hosts::{Approval, GateHealth, HostHealth};
use proto::text::count;
use proto::{Isolation, ResourceLimits, WarningCode};

use super::evidence;
use super::page::{BOLD, DIM, GREEN, Page, RED, YELLOW, paint};
use super::setup::flags;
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
    host_health(&mut page, hosts);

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
        let is_pending =
            trial.warnings.iter().any(|warning| warning.code == WarningCode::PENDING_TRUSTED_BASELINE);
        page.prose(2, "", if is_pending { "None is trusted yet." } else { evidence::HOW_TO_ADD_COMMANDS });
    }
    page.warnings("Warnings", &trial.warnings).finish()
}

fn host_health(page: &mut Page, all: &[HostHealth]) {
    page.heading("Hosts");
    if all.is_empty() {
        page.prose(2, "", "None is set up. `agent-review setup` does that.");
    }
    for HostHealth { title, scope, servers, drifted, hook, gate, .. } in all {
        let reaching = servers.iter().filter(|server| server.same_daemon).count();
        let style = if reaching > 0 && reaching == servers.len() { GREEN } else { RED };
        let state = format!("{reaching} of {} reached this daemon", count(servers.len(), "server"));
        page.line(2, format!("{title:11}  {scope:7}  {}", paint(style, state)));
        for server in servers {
            server.fault.iter().for_each(|fault| {
                _ = page.prose(4, "- ", &format!("{} in {}: {fault}.", server.name, server.file))
            });
        }
        if *drifted > 0 {
            let flag = flags(scope, false);
            page.prose(
                4,
                "- ",
                &format!("`agent-review setup{flag}` would change {}.", count(*drifted, "file")),
            );
        }
        hook.iter().for_each(|hook| _ = approval(page, "Read-only hook:", hook));
        match gate {
            GateHealth::NotInstalled => {
                let advice = format!("`agent-review setup{}` adds it.", flags(scope, true));
                page.prose(4, "- Gate: not installed; ", &advice)
            }
            GateHealth::Drifted => {
                page.line(4, format!("- Gate: {}", paint(YELLOW, "incomplete, or out of date.")))
            }
            GateHealth::Installed { approval: None } => {
                page.line(4, format!("- Gate: {}", paint(GREEN, "installed.")))
            }
            GateHealth::Installed { approval: Some(state) } => approval(page, "Gate: installed,", state),
        };
    }
}

fn approval<'a>(page: &'a mut Page, subject: &str, approval: &Approval) -> &'a mut Page {
    let lead = |style, state| format!("- {subject} {} ", paint(style, state));
    match approval {
        Approval::Approved => page.line(4, lead(GREEN, "approved.")),
        Approval::NotApproved { reason } => {
            page.prose(4, &lead(YELLOW, "not approved;"), &format!("{reason}."))
        }
        Approval::Unknown { reason } => page.prose(4, &lead(YELLOW, "unknown;"), &format!("{reason}.")),
    }
}
