//! What each command asks of the daemon.

mod archive;
mod daemon;
mod dismissals;
mod doctor;
mod evidence;
mod gate;
pub(crate) mod gate_hook;
mod hook;
mod manuals;
mod memory;
mod models;
mod report;
mod review;
mod service;
mod setup;
mod shell;
mod traces;
mod trust;
mod ui;
mod waiting;
mod watch;

use base64::prelude::{BASE64_STANDARD, Engine};
use proto::method::{
    BackUp, Collect, Compare, FindSymbol, GetBrief, GetBundle, GetContext, GetImpact, GetReport, GetStats,
    GetStatus, Judge, ListReviews, ReadFile, Search, Submit, Waive,
};
use proto::{Decision, Encoding, FileContent, Problem, Result};
use rpc::Client;

pub(crate) use self::archive::share::{Fetched, Pushed};
pub(crate) use self::doctor::Diagnosis;
pub(crate) use self::setup::{FileChange, Installation};
use crate::arguments::{Command, FindingCommand};
use crate::exit::Strictness;
use crate::output::Output;
use crate::{Exit, input, view};

pub(crate) async fn run(command: Command, client: &Client, output: Output) -> Result<Exit> {
    match command {
        Command::Review { change, fail_on, require_complete, no_checks, format, reviewing } => {
            let strictness = Strictness { fail_on, require_complete, no_checks };
            return review::review(client, output, change, strictness, format, reviewing).await;
        }
        Command::Shell(flags) => return shell::run(client, output, flags).await,
        Command::Gate(flags) => return gate::run(client, output, flags).await,
        Command::Guard { command } => return gate::guard(client, output, command).await,
        Command::Waive(flags) => output
            .show(&client.call(Waive { kind: flags.kind, reason: flags.reason }).await?, view::waiver)?,
        Command::Brief => output.show(&client.call(GetBrief::default()).await?, view::brief)?,
        Command::Memory(flags) => memory::run(client, output, flags.command).await?,
        Command::Evolve { output: file } => memory::evolve(client, output, file).await?,
        Command::Fix(flags) => return models::fix(client, output, flags).await,
        Command::Consult(flags) => return models::consult(client, output, flags).await,
        Command::Eval(flags) => return models::eval(client, output, flags).await,
        Command::Finalize { review, no_checks, format } => {
            return review::finalize(client, output, review.id, no_checks, format).await;
        }
        Command::Evidence(command) => return evidence::run(client, output, command).await,
        Command::Check(review) => return evidence::check(client, output, review.id).await,
        Command::Doctor { run, trust } => return doctor::run(client, output, run, trust).await,
        Command::Setup(flags) => return setup::run(client, output, flags).await,
        Command::Hook(command) => return Ok(hook::run(client, output, command).await),
        Command::Trust { yes, revoke } => return trust::run(client, output, yes, revoke).await,
        Command::Report { review, format, as_of } => {
            report::run(client, output, GetReport { review_id: review.id, as_of }, format).await?
        }
        Command::Prepare(change) => {
            output.show(&waiting::prepare(client, output, review::request(change)?).await?, view::prepared)?
        }
        Command::Status(review) => {
            output.show(&client.call(GetStatus { review_id: review.id }).await?, view::status)?
        }
        Command::Watch(review) => watch::run(client, output, review.id).await?,
        Command::Ui { port, bridge, attached } => ui::run(client, output, port, bridge, attached).await?,
        Command::Acp { with } => ::shell::acp::serve(client.clone(), with).await?,
        Command::List { all, limit } => {
            let reviews = client.call(ListReviews { all, limit: Some(limit) }).await?;
            output.show(&reviews, |reviews| view::reviews(reviews, all))?;
        }
        Command::Diff { from, review } => {
            output.show(&client.call(Compare { from, review_id: review.id }).await?, view::compared)?;
        }
        Command::Dismissals { review, output: file } => {
            dismissals::run(client, output, review.id, file).await?
        }
        Command::Stats { all } => {
            output.show(&client.call(GetStats { all }).await?, |stats| view::stats(stats, all))?
        }
        Command::Finding(command) => output.show(&client.call(judgement(command)).await?, view::judged)?,
        Command::Context { review, role, cursor } => {
            output.show(
                &client.call(GetContext { review_id: review.id, role, cursor, peek: false }).await?,
                view::context,
            )?;
        }
        Command::Read { review, path, side } => {
            let params = ReadFile { review_id: review.id, path: path.into(), side: side.side };
            let file = client.call(params).await?;
            output.file(&file, &decoded(&file)?)?;
        }
        Command::Search { review, pattern, regex, ignore_case, path, side, cursor } => {
            let (path, side) = (path.map(Into::into), side.side);
            let matches = client
                .call(Search { review_id: review.id, pattern, regex, ignore_case, path, side, cursor })
                .await?;
            output.show(&matches, view::matches)?;
        }
        Command::Impact(review) => {
            output.show(&client.call(GetImpact { review_id: review.id }).await?, view::impact)?;
        }
        Command::Symbol { review, name, path, callers, cursor } => {
            let params =
                FindSymbol { review_id: review.id, name, path: path.map(Into::into), callers, cursor };
            output.show(&client.call(params).await?, view::symbol)?;
        }
        Command::Submit { review, role, snapshot_hash, file } => {
            let params = Submit {
                review_id: review.id,
                role,
                snapshot_hash,
                submission: input::submission(&file)?,
                pages: Vec::new(),
            };
            output.show(&client.call(params).await?, view::submitted)?;
        }
        Command::Bundle(review) => {
            output.document(&client.call(GetBundle { review_id: review.id }).await?)?
        }
        Command::Export(flags) => archive::export(client, output, flags).await?,
        Command::Verify(flags) => return archive::verify(client, output, flags).await,
        Command::Import { file } => return archive::import(client, output, &file).await,
        Command::Share(command) => return archive::share::run(client, output, command).await,
        Command::Backup { folder } => {
            let folder = std::path::absolute(&folder).unwrap_or(folder);
            output.show(&client.call(BackUp { folder }).await?, view::backed_up)?;
        }
        Command::Gc { keep_days, keep_latest, dry_run } => {
            let params = Collect { keep_days: Some(keep_days), keep_latest: Some(keep_latest), dry_run };
            output.show(&client.call(params).await?, view::collected)?;
        }
        Command::Mcp { relay: Some(address), .. } => agent::pass_on(&address).await?,
        Command::Mcp { .. } => mcp::serve(client.clone()).await?,
        Command::Completions { shell } => manuals::completions(output, shell)?,
        Command::ReleaseFiles { folder } => manuals::release_files(&folder)?,
        Command::SendTraces => traces::send(client).await?,
        Command::Daemon(command) => daemon::run(client, output, command).await?,
    }
    Ok(Exit::Success)
}

fn judgement(command: FindingCommand) -> Judge {
    let (decision, given) = match command {
        FindingCommand::Verify(given) => (Decision::Verify, given),
        FindingCommand::Refute(given) => (Decision::Refute, given),
        FindingCommand::Dismiss(given) => (Decision::Dismiss, given),
    };
    Judge { review_id: given.review.id, finding: given.finding, decision, reason: given.reason }
}

fn decoded(file: &FileContent) -> Result<Vec<u8>> {
    match file.encoding {
        Encoding::Utf8 => Ok(file.content.clone().into_bytes()),
        Encoding::Base64 => BASE64_STANDARD.decode(&file.content).map_err(Problem::internal),
    }
}
