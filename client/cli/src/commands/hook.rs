//! What Git and coding hosts call. A hook stops work only for a verdict, and never for a failure of its own.

use std::collections::BTreeSet;
use std::env;
use std::path::Path;

use proto::method::Prepare;
use proto::{Code, Outcome, Problem, Result, Scope, Severity};
use rpc::Client;

use super::{gate_hook, review};
use crate::arguments::HookCommand;
use crate::exit::Strictness;
use crate::output::Output;
use crate::{Exit, input, view};

/// As a plain `review`.
const STRICTNESS: Strictness =
    Strictness { fail_on: Severity::High, require_complete: false, no_checks: false };

pub async fn run(client: &Client, output: Output, command: HookCommand) -> Exit {
    let done = match command {
        HookCommand::PreCommit => {
            judge(client, output, Prepare { scope: Some(Scope::Staged), ..Prepare::default() }).await
        }
        HookCommand::PrePush => pre_push(client, output).await,
        HookCommand::PreTool { .. } => pre_tool(output),
        HookCommand::Gate { host } => Ok(gate_hook::run(client, output, host).await),
    };
    done.unwrap_or_else(|problem| {
        output.notice(&format!(
            "{}Agent Review checked nothing, and lets this through.\n",
            view::problem(&problem)
        ));
        Exit::Success
    })
}

async fn pre_push(client: &Client, output: Output) -> Result<Exit> {
    // The pre-commit framework reads Git's list itself, and passes on one range.
    let ranges = match env::var("PRE_COMMIT_TO_REF").or_else(|_| env::var("PRE_COMMIT_LOCAL_BRANCH")) {
        Ok(head) => BTreeSet::from([(head, env::var("PRE_COMMIT_FROM_REF").ok())]),
        Err(_) => input::text(Path::new("-"))?.lines().filter_map(pushed_range).collect(),
    };
    for (head, base) in ranges {
        let change =
            |base| Prepare { head: Some(head.clone()), base, beyond_default: true, ..Prepare::default() };
        let exit = match judge(client, output, change(base)).await {
            // The remote's commit was never fetched.
            Err(problem) if problem.code == Code::UNKNOWN_REVISION => {
                judge(client, output, change(None)).await
            }
            exit => exit,
        }?;
        if exit != Exit::Success {
            return Ok(exit);
        }
    }
    Ok(Exit::Success)
}

/// A pushed branch's new commit, and the one that the remote has. An id of zeros stands for none.
fn pushed_range(line: &str) -> Option<(String, Option<String>)> {
    let [.., local, remote_ref, remote] = line.split_whitespace().collect::<Vec<_>>()[..] else {
        return None;
    };
    let commit = |id: &str| id.contains(|digit| digit != '0').then(|| id.to_owned());
    let is_code = !["refs/tags/", "refs/notes/", proto::method::SHARED_REFS]
        .iter()
        .any(|other| remote_ref.starts_with(other));
    Some((commit(local).filter(|_| is_code)?, commit(remote)))
}

async fn judge(client: &Client, output: Output, change: Prepare) -> Result<Exit> {
    let review_id = super::waiting::prepare(client, output, change).await?.review_id.to_string();
    let Some(report) = review::checked_report(client, output, Some(review_id), false).await? else {
        return Ok(Exit::Interrupted);
    };
    let exit = Exit::of_review(&report, &STRICTNESS);
    output.show(&report, |report| match exit {
        Exit::Negative => format!(
            "{}\nStopped by Agent Review. Git's `--no-verify` skips this hook.\n",
            view::findings_and_outcome(report)
        ),
        _ if report.outcome == Outcome::NothingToReview && report.scope == Scope::Staged => String::new(),
        _ if report.outcome == Outcome::NothingToReview => {
            "Agent Review checked nothing: this push has no change beyond the default branch.\n".into()
        }
        _ => view::passed_hook(report),
    })?;
    Ok(if exit == Exit::Negative { exit } else { Exit::Success })
}

/// Silence allows the call.
fn pre_tool(output: Output) -> Result<Exit> {
    let call = serde_json::from_reader(std::io::stdin().lock()).map_err(|error| {
        Problem::new(
            Code::INVALID_ARGUMENT,
            format!("the hook's input is not JSON: {error}"),
            "leave this command to the host",
        )
    })?;
    hosts::deny_tool(&call).iter().try_for_each(|denial| output.bytes(format!("{denial}\n").as_bytes()))?;
    Ok(Exit::Success)
}
