//! What `setup` did or would do.

use std::path::Path;

use hosts::{HOSTS, Host, Purpose};
use proto::text::count;

use super::code::diff_line;
use super::page::{BOLD, CYAN, DIM, PLAIN, Page, paint};
use crate::commands::{FileChange, Installation};

pub fn installation(installation: &Installation) -> String {
    let Installation { purpose, hosts, languages, checks, changes, .. } = installation;
    let mut page = Page::default();
    if installation.is_set_up == Some(false) {
        let flag = flags(installation.scope, installation.gate);
        return page.prose(0, "", &format!("Nothing is set up. Run `agent-review setup{flag}`.")).finish();
    }
    let titles: Vec<String> = hosts.iter().map(|name| title(name).into()).collect();
    for (name, values) in [("Hosts", &titles), ("Languages", languages), ("Checks", checks)] {
        if !values.is_empty() && (*purpose == Purpose::Install || name == "Hosts") {
            page.prose(0, &paint(BOLD, format!("{name:11}")), &values.join(", "));
        }
    }
    for group in changes.chunk_by(|a, b| a.subject == b.subject) {
        page.heading(title(group[0].subject));
        group.iter().for_each(|change| file_change(&mut page, change));
    }
    if *purpose == Purpose::Check {
        installation.problems.iter().for_each(|problem| _ = page.gap().prose(0, "", &problem.message));
    }
    page.gap();
    page.finish() + &after_plan(installation)
}

/// The ending alone, for a user who has just been shown the plan.
pub fn after_plan(installation: &Installation) -> String {
    let Installation { purpose, applied, changes, problems, .. } = installation;
    let mut page = Page::default();
    let files = count(changes.len(), "file");
    let flag = flags(installation.scope, installation.gate);
    let summary = match (purpose, changes.is_empty()) {
        (Purpose::Check, false) => format!("`agent-review setup{flag}` would change {files}."),
        (Purpose::Install, true) if problems.is_empty() && installation.hosts.is_empty() => {
            "There is nothing to change.".into()
        }
        (_, true) if !problems.is_empty() => "Nothing else is to change.".into(),
        (Purpose::Remove, true) if installation.gate => "No gate is there to remove.".into(),
        (Purpose::Remove, true) => "Nothing of Agent Review's is there to remove.".into(),
        (_, true) => "Everything is up to date.".into(),
        _ if *applied => format!("Changed {files}."),
        _ => format!("This would change {files}."),
    };
    let backups = changes.iter().find_map(|change| Path::new(change.backup.as_ref()?).parent());
    let backups = backups.map(|folder| format!(" Backups are in {}.", folder.display()));
    page.prose(0, "", &(summary + &backups.unwrap_or_default())).warnings("Warnings", &installation.warnings);

    if *applied && *purpose == Purpose::Install {
        let is_for_hosts = changes.iter().all(|change| change.subject == hosts::CONFIGURATION);
        let names = HOSTS.iter().map(|host| host.name).collect::<Vec<_>>().join(", ");
        let last = match installation.hosts.is_empty() {
            true => {
                is_for_hosts.then(|| format!("No coding host was found. Name one with `--host`: {names}."))
            }
            false => (!changes.is_empty() && problems.is_empty()).then(|| match installation.gate {
                true => "Restart your agent, and describe a task.".into(),
                false => "Restart your agent, and say \"review this\".".into(),
            }),
        };
        let trial = (!installation.checks.is_empty())
            .then(|| "After `agent-review trust`, `agent-review doctor --run` tries the checks.".to_owned());
        for (index, step) in trial.iter().chain(&installation.advice).chain(&last).enumerate() {
            if index == 0 { page.heading("Next") } else { &mut page }.prose(2, "- ", step);
        }
    }
    page.finish()
}

pub(super) fn flags(scope: &str, gate: bool) -> String {
    format!("{}{}", if scope == "user" { " --user" } else { "" }, if gate { " --gate" } else { "" })
}

fn title(subject: &str) -> &str {
    match Host::named(subject) {
        Some(host) => host.title,
        None if subject == hosts::CONFIGURATION => "Configuration",
        None => subject,
    }
}

fn file_change(page: &mut Page, FileChange { action, path, target, diff, .. }: &FileChange) {
    let target = target.as_ref().map(|target| paint(DIM, format!(" -> {target}"))).unwrap_or_default();
    page.line(2, format!("{}  {}{target}", paint(CYAN, format!("{action:6}")), paint(PLAIN, path)));
    // The first two lines only name the file again.
    for line in diff.iter().flat_map(|diff| diff.lines().skip(2)) {
        page.line(4, diff_line(line));
    }
}
