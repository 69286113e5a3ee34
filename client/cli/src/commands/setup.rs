//! `setup`.

use hosts::{Plan, Purpose, Selection, Site};
use proto::method::InspectProject;
use proto::{CONFIG_FILE, Code, Problem, Result, Warning, WarningCode};
use rpc::Client;
use serde::Serialize;

use crate::arguments::Setup;
use crate::output::Output;
use crate::{Exit, input, view};

/// What was done, or would be.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Installation {
    pub purpose: Purpose,
    /// `project` or `user`.
    pub scope: &'static str,
    /// Whether the changes were made.
    pub applied: bool,
    /// Only in a check.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub is_set_up: Option<bool>,
    pub hosts: Vec<&'static str>,
    /// Whether `--gate` was given.
    pub gate: bool,
    pub languages: Vec<String>,
    /// Those of a configuration that this run writes.
    pub checks: Vec<String>,
    pub changes: Vec<FileChange>,
    /// One for each file that is left alone.
    pub problems: Vec<Problem>,
    pub warnings: Vec<Warning>,
    pub advice: Vec<String>,
    /// The first of the problems, where they make this run a failure.
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Problem>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct FileChange {
    /// The host or hook that it is for.
    pub subject: &'static str,
    pub action: &'static str,
    pub path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub backup: Option<String>,
}

pub async fn run(client: &Client, output: Output, setup: Setup) -> Result<Exit> {
    let Setup { yes, hosts, user, gate, git_hooks, link_ar, dry_run, check, remove } = setup;
    let purpose = match (check, remove) {
        (true, _) => Purpose::Check,
        (_, true) => Purpose::Remove,
        _ => Purpose::Install,
    };
    let named = Selection::of(&hosts, &git_hooks, link_ar);
    let for_user = user || (link_ar && !gate && hosts.is_empty() && git_hooks.is_empty());
    let site = locate(client, for_user).await?;
    let selection = match (gate, named.is_empty()) {
        (true, _) => named.with_gate(&site, purpose),
        (_, true) => Selection::by_default(&site, purpose),
        _ => named,
    };
    let describe = |site: &Site, plan: &Plan| describe(site, &selection, purpose, plan, dry_run);

    let mut plan = selection.plan(&site, purpose);
    let planned = describe(&site, &plan);
    if check {
        let is_well = planned.is_set_up == Some(true) && plan.is_empty();
        output.show(&planned, view::installation)?;
        return Ok(Exit::of_verdict(is_well));
    }
    if dry_run {
        return conclude(output, planned, view::installation);
    }
    let asks = !yes && !plan.steps.is_empty() && input::is_interactive();
    if asks {
        if !input::confirm(output, &format!("{}\nGo ahead?", view::installation(&planned))) {
            output.show(&planned, |_| "Nothing was changed.\n".into())?;
            return Ok(Exit::Negative);
        }
        // A host that is open may have written its settings meanwhile.
        plan = selection.plan(&site, purpose);
    } else if !yes && !plan.steps.is_empty() && !remove {
        let hint = "add `--yes` to go ahead, or `--dry-run` to see what would change";
        return Err(Problem::new(Code::CONFIRMATION_NEEDED, "there is no terminal to ask at", hint));
    }

    let backups = plan.apply();
    let mut done = Installation { applied: true, ..describe(&site, &plan) };
    for (change, backup) in done.changes.iter_mut().zip(backups) {
        change.backup = backup.map(|backup| site.shown(&backup));
    }
    if !remove {
        done.advice = selection.advice(&site);
        done.warnings.extend(
            locate(client, for_user).await?.project.filter(|p| p.config_is_pending).map(|_| pending()),
        );
    }
    conclude(output, done, if asks { view::after_plan } else { view::installation })
}

pub async fn locate(client: &Client, for_user: bool) -> Result<Site> {
    let project = match for_user {
        true => None,
        false => Some(client.call(InspectProject {}).await.map_err(|problem| {
            match problem.code == Code::NOT_A_REPOSITORY {
                true => Problem {
                    hint: format!("{}; or add `--user`, to set up all projects", problem.hint),
                    ..problem
                },
                false => problem,
            }
        })?),
    };
    Site::new(project, client.home().state())
}

fn describe(
    site: &Site,
    selection: &Selection,
    purpose: Purpose,
    plan: &Plan,
    with_diffs: bool,
) -> Installation {
    let changes = plan.steps.iter().map(|step| {
        let path = site.shown(&step.path);
        FileChange {
            subject: step.subject,
            action: step.verb(),
            target: step.target().map(|target| site.shown(&target)),
            diff: with_diffs.then(|| step.diff(&path)).flatten(),
            backup: None,
            path,
        }
    });
    let writes_config =
        purpose == Purpose::Install && plan.steps.iter().any(|step| step.path.ends_with(CONFIG_FILE));
    let project = site.project.iter();
    Installation {
        purpose,
        scope: site.scope(),
        applied: false,
        is_set_up: (purpose == Purpose::Check)
            .then(|| Selection::has_run(site) && !(selection.gate && selection.hosts.is_empty())),
        hosts: selection.hosts.iter().map(|host| host.name).collect(),
        gate: selection.gate,
        languages: project.clone().flat_map(|project| project.languages.clone()).collect(),
        checks: project
            .filter(|_| writes_config)
            .flat_map(|project| project.proposed_checks.clone())
            .collect(),
        changes: changes.collect(),
        problems: plan.problems.clone(),
        warnings: plan.taken_over.iter().map(|path| taken_over(&site.shown(path))).collect(),
        advice: Vec::new(),
        error: None,
    }
}

fn taken_over(path: &str) -> Warning {
    let message = format!("{path} is yours, and stays as it is. Delete it to have setup write it.");
    Warning::new(WarningCode::FILE_TAKEN_OVER, message)
}

pub fn pending() -> Warning {
    let message = format!(
        "Reviews do not obey {CONFIG_FILE} until it is on the default branch (origin's, if you have one). \
         To use it meanwhile, run `agent-review trust`."
    );
    Warning::new(WarningCode::PENDING_TRUSTED_BASELINE, message)
}

fn conclude(
    output: Output,
    mut installation: Installation,
    view: fn(&Installation) -> String,
) -> Result<Exit> {
    installation.error = installation.problems.first().cloned();
    output.show(&installation, view)?;
    if !output.json {
        installation
            .problems
            .iter()
            .for_each(|problem| output.notice(&format!("\n{}", view::problem(problem))));
    }
    Ok(if installation.problems.is_empty() { Exit::Success } else { Exit::Error })
}
