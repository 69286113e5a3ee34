//! `review` and `finalize`.

use proto::method::{Finalize, Prepare};
use proto::{Problem, Report, Result};
use rpc::Client;

use super::waiting::{self, Follow};
use super::{models, report};
use crate::arguments::{Change, Format, Reviewing};
use crate::exit::{Strictness, checks_answered};
use crate::output::Output;
use crate::{Exit, input, view};

pub fn request(change: Change) -> Result<Prepare> {
    let from_file =
        change.requirement_file.as_deref().map(input::requirement).transpose()?.unwrap_or_default();
    Ok(Prepare {
        scope: change.scope,
        base: change.base,
        commit: change.commit,
        uncommitted: change.uncommitted,
        paths: change.paths.into_iter().map(Into::into).collect(),
        provider: change.provider,
        requirement: change.requirement.or(Some(from_file.text)),
        acceptance_criteria: [from_file.criteria, change.acceptance_criteria].concat(),
        trust: change.trust,
        since: change.since,
        ..Prepare::default()
    })
}

pub async fn review(
    client: &Client,
    output: Output,
    change: Change,
    strictness: Strictness,
    format: Format,
    reviewing: Reviewing,
) -> Result<Exit> {
    let session =
        if reviewing.no_models { None } else { models::session(client, output, &reviewing.models).await? };
    if reviewing.panel && session.is_none() {
        return Err(agent::Roster::missing());
    }
    let (panel, resume) = (reviewing.panel, session.is_some() && !reviewing.fresh);
    let request = Prepare { branch_if_clean: true, panel, resume, ..request(change)? };
    let prepared = waiting::prepare(client, output, request).await?;
    if let Some(session) = session.as_ref().filter(|_| !prepared.files.is_empty())
        && !models::review(client, output, session, &prepared, &reviewing, strictness.no_checks).await?
    {
        output.notice("Cancelled. The same command takes it up again.\n");
        return Ok(Exit::Interrupted);
    }
    let Some(report) =
        checked_report(client, output, Some(prepared.review_id.to_string()), strictness.no_checks).await?
    else {
        return Ok(Exit::Interrupted);
    };
    report::print(client, output, &report, format).await?;
    if output.json || format != Format::Terminal {
        output.notice(&view::next_steps(&report));
    }
    Ok(match Exit::of_review(&report, &strictness) {
        Exit::Success if session.is_some() => Exit::of_reviewers(&report),
        exit => exit,
    })
}

pub async fn finalize(
    client: &Client,
    output: Output,
    review_id: Option<String>,
    no_checks: bool,
    format: Format,
) -> Result<Exit> {
    let Some(report) = checked_report(client, output, review_id, no_checks).await? else {
        return Ok(Exit::Interrupted);
    };
    report::print(client, output, &report, format).await?;
    Ok(Exit::of_work(no_checks || checks_answered(&report)))
}

/// Finalizes after the planned checks. `None` if the user broke off, which leaves the review open.
pub async fn checked_report(
    client: &Client,
    output: Output,
    review_id: Option<String>,
    no_checks: bool,
) -> Result<Option<Report>> {
    let mut reply = client.start_finalize(Finalize { review_id, no_checks }).await?;
    if reply.report.is_none() {
        if waiting::await_all(client, output, &reply.review_id, &reply.pending, Follow::Progress)
            .await?
            .was_interrupted
        {
            output.notice(&format!(
                "Cancelled. `agent-review finalize {}` takes it up again.\n",
                reply.review_id
            ));
            return Ok(None);
        }
        reply =
            client.call(Finalize { review_id: Some(reply.review_id.to_string()), no_checks: true }).await?;
    }
    reply.report.map(Some).ok_or_else(|| Problem::internal("finalizing gave no report"))
}
