//! The commands that call models: the reviewers of `review`, and `fix`, `consult` and `eval`.

use std::io::{self, IsTerminal};
use std::path::Path;

use agent::eval::Source;
use agent::fix::Fixing;
use agent::review::Plan;
use agent::{Progress, Roster, Session};
use proto::method::Prepared;
use proto::{Budget, Code, Problem, Result, Status};
use rpc::Client;

use super::waiting::{self, Follow};
use crate::arguments::{Consult, Eval, Fix, Models, Reviewing};
use crate::output::{Output, unwritable};
use crate::{Exit, input, view};

/// Absent if no model is named.
pub async fn session(client: &Client, output: Output, flags: &Models) -> Result<Option<Session>> {
    let budget =
        Budget { tokens: flags.budget_tokens, cost: flags.budget_cost, seconds: flags.budget_seconds };
    let is_watched = io::stderr().is_terminal();
    let listener = move |progress: Progress| {
        let is_detail = matches!(progress, Progress::Started { .. } | Progress::Called { .. });
        if (is_watched || !is_detail) && !matches!(progress, Progress::Wrote(_) | Progress::Retracted) {
            output.notice(&view::model_progress(&progress));
        }
    };
    Ok(Roster::load(client, &flags.with)
        .await?
        .map(|roster| Session::new(client.clone(), roster, budget, listener)))
}

async fn needed_session(client: &Client, output: Output, flags: &Models) -> Result<Session> {
    session(client, output, flags).await?.ok_or_else(Roster::missing)
}

/// False if the user broke off, which leaves the review open.
pub async fn review(
    client: &Client,
    output: Output,
    session: &Session,
    prepared: &Prepared,
    flags: &Reviewing,
    no_checks: bool,
) -> Result<bool> {
    let review = &prepared.review_id;
    // Reviewers are shown the results.
    if !no_checks {
        let pending = client.start_checks(Some(review.to_string())).await?.pending;
        if !pending.is_empty()
            && waiting::await_all(client, output, review, &pending, Follow::Progress).await?.was_interrupted
        {
            return Ok(false);
        }
    }
    let mut plan = Plan::make(session, prepared).await?;
    output.notice(&view::plan(prepared, &plan, session.allowance()));
    if !plan.is_within_budget(session) {
        // A budget on the command line is an answer already.
        let may_ask = input::is_interactive()
            && flags.models.budget_tokens.is_none()
            && flags.models.budget_cost.is_none();
        let asked = tokio::task::spawn_blocking(move || {
            may_ask && input::confirm(output, "That is over the budget. Raise it to twice the estimate?")
        });
        let agrees = tokio::select! {
            agrees = asked => agrees.map_err(Problem::internal)?,
            () = stop_request() => return Ok(false),
        };
        if agrees {
            plan.raise_budget(session);
        } else {
            plan.keep_within_budget(session);
            output.notice("To keep the budget, only the riskiest files are reviewed.\n");
        }
    }
    until_stopped(session, agent::review::run(session, prepared, plan, !flags.no_verify)).await?;
    if session.is_cancelled() {
        client.cancel_all_evidence(review).await?;
    }
    output.notice("\n");
    Ok(!session.is_cancelled())
}

pub async fn fix(client: &Client, output: Output, flags: Fix) -> Result<Exit> {
    let mut fixing = Fixing::find(client, flags.review.id, &flags.finding).await?;
    if fixing.status != Status::Fixed {
        let session = needed_session(client, output, &flags.models).await?;
        until_stopped(&session, fixing.run(&session)).await?;
        if session.is_cancelled() {
            client.cancel_all_evidence(&fixing.review_id).await?;
            return Ok(Exit::Interrupted);
        }
    }
    if let Some((file, patch)) = flags.output.as_ref().zip(fixing.patch.as_ref()) {
        let hint = "name another file; the fix is kept, so that calls no model".into();
        std::fs::write(file, patch).map_err(|error| Problem { hint, ..unwritable(file, error) })?;
    }
    if flags.apply {
        fixing.apply(client).await?;
    }
    output.show(&fixing, view::fixing)?;
    Ok(match fixing.status {
        Status::Fixed if fixing.drifted.is_empty() => Exit::Success,
        _ if fixing.failure.is_some() => Exit::Unfinished,
        _ => Exit::Negative,
    })
}

pub async fn consult(client: &Client, output: Output, flags: Consult) -> Result<Exit> {
    let question = if flags.question == "-" { input::text(Path::new("-"))? } else { flags.question };
    if question.trim().is_empty() {
        return Err(Problem::new(
            Code::INVALID_ARGUMENT,
            "the question is empty",
            "say what you have to decide",
        ));
    }
    let files = flags.files.iter().map(|file| {
        Ok((
            file.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            input::text(file)?.replace("\r\n", "\n"),
        ))
    });
    let files = files.collect::<Result<Vec<_>>>()?;
    let session = needed_session(client, output, &flags.models).await?;
    let consultation =
        until_stopped(&session, agent::consult::run(&session, question.trim().into(), &files)).await?;
    output.show(&consultation, view::consultation)?;
    Ok(exit(&session, consultation.is_finished()))
}

pub async fn eval(client: &Client, output: Output, flags: Eval) -> Result<Exit> {
    let session = needed_session(client, output, &flags.models).await?;
    let source = Source {
        path: flags.folder,
        repositories: flags.repositories,
        fetches: flags.fetch,
        limit: flags.limit.map(Into::into),
    };
    let evaluation = until_stopped(&session, agent::eval::run(&session, &source, !flags.no_verify)).await?;
    output.show(&evaluation, view::evaluation)?;
    Ok(exit(&session, evaluation.cases.iter().all(|case| case.failure.is_none())))
}

fn exit(session: &Session, is_finished: bool) -> Exit {
    if session.is_cancelled() { Exit::Interrupted } else { Exit::of_work(is_finished) }
}

/// After Ctrl-C, `work` goes on just long enough to record what it has done.
pub async fn until_stopped<T>(session: &Session, work: impl Future<Output = T>) -> T {
    let mut work = std::pin::pin!(work);
    tokio::select! {
        done = &mut work => return done,
        () = stop_request() => session.cancel(),
    }
    work.await
}

/// Hosts run in process groups of their own, so every way of being told to stop has to be passed on.
async fn stop_request() {
    #[cfg(unix)]
    {
        use tokio::signal::unix::{SignalKind, signal};
        let heard = async |kind| signal(kind).ok()?.recv().await;
        tokio::select! {
            Some(()) = heard(SignalKind::interrupt()) => {}
            Some(()) = heard(SignalKind::terminate()) => {}
            else => std::future::pending().await,
        }
    }
    #[cfg(windows)]
    let _ = tokio::signal::ctrl_c().await;
}
