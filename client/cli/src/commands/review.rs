//! `review`, `finalize` and `report`, and the exit status that a report gives.

use proto::method::{DocumentFormat, Finalize, GetReport, Prepare, Render};
use proto::{
    CheckAnswer, Level, Outcome, PanelVerdict, Problem, Report, Result, Severity, Verdict, WarningCode,
};
use rpc::Client;

use super::models;
use super::waiting::{self, Follow};
use crate::arguments::{Change, Format, Reviewing};
use crate::output::Output;
use crate::{Exit, input, view};

pub struct Strictness {
    pub fail_on: Severity,
    pub require_complete: bool,
    pub no_checks: bool,
}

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
    let prepared = client.call(Prepare { branch_if_clean: true, panel, resume, ..request(change)? }).await?;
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
    print(client, output, &report, format).await?;
    if output.json || format != Format::Terminal {
        output.notice(&view::next_steps(&report));
    }
    Ok(match exit_of_review(&report, &strictness) {
        Exit::Success if session.is_some() && has_unfinished_seat(&report) => Exit::Unfinished,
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
    print(client, output, &report, format).await?;
    Ok(if !no_checks && has_unanswered_check(&report) { Exit::Unfinished } else { Exit::Success })
}

pub async fn report(
    client: &Client,
    output: Output,
    review_id: Option<String>,
    as_of: Option<u64>,
    format: Format,
) -> Result<()> {
    print(client, output, &client.call(GetReport { review_id, as_of }).await?, format).await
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

async fn print(client: &Client, output: Output, report: &Report, format: Format) -> Result<()> {
    if format == Format::Html {
        return super::ui::print_report(client, output, report).await;
    }
    let format = match format {
        Format::Markdown => DocumentFormat::Markdown,
        Format::Sarif => DocumentFormat::Sarif,
        Format::Rdjson => DocumentFormat::Rdjson,
        Format::Summary => DocumentFormat::Summary,
        _ => return output.show(report, view::report),
    };
    let params = Render { review_id: Some(report.review_id.to_string()), as_of: Some(report.as_of), format };
    let document = client.call(params).await?;
    if output.json {
        output.show(&document, |_| String::new())
    } else {
        output.bytes(document.text.as_bytes())
    }
}

pub fn exit_of_review(report: &Report, strictness: &Strictness) -> Exit {
    let is_negative = report
        .findings
        .iter()
        .any(|finding| finding.is_open() && finding.claim().severity >= strictness.fail_on)
        || report.criteria.iter().any(|criterion| criterion.verdict == Verdict::NotMet)
        || report.diagnostics.iter().any(|diagnostic| diagnostic.level == Level::Error)
        || report.checks.iter().any(|check| check.answer == CheckAnswer::Failed)
        || report.panel.as_ref().is_some_and(|ruling| ruling.verdict == PanelVerdict::Fail);
    let is_incomplete = report.outcome == Outcome::Incomplete || !report.coverage.complete;
    if is_negative {
        Exit::Negative
    } else if (!strictness.no_checks && has_unanswered_check(report))
        || (strictness.require_complete && is_incomplete)
    {
        Exit::Unfinished
    } else {
        Exit::Success
    }
}

fn has_unfinished_seat(report: &Report) -> bool {
    use WarningCode as Code;
    let unfinished =
        [Code::MODEL_FAILED, Code::BUDGET_REACHED, Code::ROLE_NOT_REVIEWED, Code::FILES_NOT_READ];
    report.blind_spots.iter().any(|gap| unfinished.contains(&gap.code))
}

fn has_unanswered_check(report: &Report) -> bool {
    report.checks.iter().any(|check| !check.answer.is_usable())
}
