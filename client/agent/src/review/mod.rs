//! A whole review by models: the roles at once, then a verifier for each serious finding, then a panel's judge.

mod desk;
pub(crate) mod findings;
mod judge;
mod plan;
mod reviewer;
pub(crate) mod verifier;

use futures_util::future::try_join_all;
use futures_util::{StreamExt, TryStreamExt, stream};
use proto::method::{BeginWork, GetReport, Prepared};
use proto::{Commission, Finding, PANEL_ROLES, PanelVerdict, Report, Result, ReviewId, Severity};

pub use self::plan::Plan;
use crate::material::Material;
use crate::session::Session;
use crate::traces;

const VERIFIERS_AT_ONCE: usize = 4;
const SERIOUS: Severity = Severity::High;

/// Whatever a model does, this leaves a true record of it. The review stays open.
pub async fn run(session: &Session, prepared: &Prepared, plan: Plan, verifies: bool) -> Result<()> {
    traces::of_review(&prepared.review_id, fill_seats(session, prepared, plan, verifies)).await
}

async fn fill_seats(session: &Session, prepared: &Prepared, plan: Plan, verifies: bool) -> Result<()> {
    let review = &prepared.review_id;
    let commission = Commission { estimate: plan.estimate(), budget: session.allowance() };
    session.client.call(BeginWork { review_id: review.clone(), commission }).await?;
    session.meter.start();
    try_join_all(plan.assignments.iter().map(|assignment| reviewer::run(session, prepared, assignment)))
        .await?;

    let mut report = report(session, review).await?;
    let has_panel = prepared.roles.iter().any(|role| role.as_str() == PANEL_ROLES[0]);
    let is_due = |finding: &&Finding| {
        verifies && finding.is_open() && finding.claim().severity >= SERIOUS && finding.judgements.is_empty()
    };
    if session.is_cancelled() || !(has_panel || report.findings.iter().any(|finding| is_due(&finding))) {
        return Ok(());
    }
    let material = Material::of_whole_change(&session.client, &report).await?;
    let groups =
        report.finding_groups().into_iter().map(|group| group.into_iter().filter(is_due).collect::<Vec<_>>());
    let may_run = can_run(prepared);
    let verified = groups
        .filter(|group| !group.is_empty())
        .map(|group| verifier::run(session, review, &material, group, may_run));
    stream::iter(verified).buffer_unordered(VERIFIERS_AT_ONCE).try_collect::<Vec<_>>().await?;

    let has_failed = report.panel.as_ref().is_some_and(|ruling| ruling.verdict == PanelVerdict::Fail);
    if has_panel && !has_failed && !session.is_cancelled() {
        report = self::report(session, review).await?;
        judge::run(session, &report, &material).await?;
    }
    Ok(())
}

pub(crate) async fn report(session: &Session, review: &ReviewId) -> Result<Report> {
    session.client.call(GetReport { review_id: Some(review.to_string()), as_of: None }).await
}

fn can_run(prepared: &Prepared) -> bool {
    prepared.commands.iter().any(|command| !command.needs_trust)
}
