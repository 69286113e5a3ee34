//! `doctor`.

use hosts::HostHealth;
use proto::method::{Examine, InspectProject, Machine, Prepare, RunEvidence};
use proto::{Code, Evidence, Problem, Result, RunResult, Warning, WarningCode};
use rpc::Client;
use serde::Serialize;

use super::setup;
use super::waiting::{self, Follow};
use crate::output::Output;
use crate::{Exit, view};

#[derive(Serialize)]
pub struct Diagnosis {
    #[serde(flatten)]
    pub machine: Machine,
    pub hosts: Vec<HostHealth>,
    #[serde(flatten)]
    pub trial: Option<Trial>,
}

/// The trusted commands, tried on HEAD.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Trial {
    pub evidence: Vec<Evidence>,
    pub not_tried: Vec<NotTried>,
    pub warnings: Vec<Warning>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct NotTried {
    pub command_id: String,
    pub reason: &'static str,
}

pub async fn run(
    client: &Client,
    output: Output,
    tries_commands: bool,
    trust: Option<String>,
) -> Result<Exit> {
    let machine = client.call(Examine {}).await?;
    let hosts = examine_hosts(client).await?;
    let trial = match tries_commands {
        false => None,
        true => match try_commands(client, output, trust).await? {
            None => return Ok(Exit::Interrupted),
            trial => trial,
        },
    };
    let is_well = trial
        .iter()
        .flat_map(|trial| &trial.evidence)
        .all(|evidence| evidence.result() == Some(RunResult::Pass))
        && hosts.iter().flat_map(|host| &host.servers).all(|server| server.same_daemon);
    output.show(&Diagnosis { machine, hosts, trial }, view::diagnosis)?;
    Ok(Exit::of_verdict(is_well))
}

/// Those of this project, if this is one, and the user's.
async fn examine_hosts(client: &Client) -> Result<Vec<HostHealth>> {
    let (daemon, mut hosts) = (client.start_daemon().await?, Vec::new());
    for for_user in [false, true] {
        match setup::locate(client, for_user).await {
            Ok(site) => hosts.extend(hosts::examine(&site, &daemon).await),
            Err(problem) if [Code::NOT_A_REPOSITORY, Code::SETUP_FAILED].contains(&problem.code) => {}
            Err(problem) => return Err(problem),
        }
    }
    Ok(hosts)
}

/// Absent if the user broke off.
async fn try_commands(client: &Client, output: Output, trust: Option<String>) -> Result<Option<Trial>> {
    let names_revision = trust.is_some();
    let request = Prepare { base: Some("HEAD".into()), trust, trial: true, ..Prepare::default() };
    let mut head = client.call(request).await.map_err(|problem| {
        match problem.code == Code::UNKNOWN_REVISION && !names_revision {
            true => Problem::new(
                problem.code,
                "there is no commit yet to try the commands on",
                "`agent-review review` runs them on your files",
            ),
            false => problem,
        }
    })?;
    // The trial is of HEAD, so it knows nothing of a file that was only just written.
    let is_told = head.warnings.iter().any(|warning| warning.code == WarningCode::PENDING_TRUSTED_BASELINE);
    if !names_revision && !is_told && client.call(InspectProject {}).await?.config_is_pending {
        head.warnings.push(setup::pending());
    }
    let (mut queued, mut not_tried) = (Vec::new(), Vec::new());
    for command in head.commands {
        let (review_id, command_id) = (Some(head.review_id.to_string()), command.id);
        match (command.needs_trust, command.reproduction) {
            (true, _) => not_tried.push(NotTried { command_id, reason: "it needs `agent-review trust`" }),
            (_, Some(_)) => {
                not_tried.push(NotTried { command_id, reason: "it needs a reviewer's test file" })
            }
            _ => {
                let request = RunEvidence { review_id, command_id, fresh: true, ..RunEvidence::default() };
                queued.push(client.start_evidence(request).await?.1.request.evidence_id);
            }
        }
    }
    let awaited = waiting::await_all(client, output, &head.review_id, &queued, Follow::Progress).await?;
    let (idle, evidence): (Vec<_>, Vec<_>) = awaited.evidence.into_iter().partition(|evidence| {
        evidence.runs().all(|run| run.result == RunResult::Pass && run.exit_code.is_none())
    });
    not_tried.extend(
        idle.into_iter()
            .map(|idle| NotTried { command_id: idle.request.command_id, reason: "it runs on changed files" }),
    );
    Ok((!awaited.was_interrupted).then_some(Trial { evidence, not_tried, warnings: head.warnings }))
}
