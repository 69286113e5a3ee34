//! `fix`: a model edits a scratch copy, the kernel tests the result, and another model confirms it.

mod rounds;
mod scratch;

use std::path::PathBuf;

use proto::method::{Fix, GetDrift, GetFix, GetReport};
use proto::text::{nearest, shorten, some_of};
use proto::{
    Code, Comparison, Evidence, Finding, FindingKey, Problem, RepoPath, Report, Result, ReviewId, Status,
    Usage,
};
use rpc::Client;
use serde::Serialize;

use crate::git;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Fixing {
    pub review_id: ReviewId,
    pub finding: FindingKey,
    pub status: Status,
    /// Only that of a confirmed fix.
    pub patch: Option<String>,
    pub applied: bool,
    /// The files that kept the patch from being applied.
    pub drifted: Vec<RepoPath>,
    pub rounds: Vec<Round>,
    /// Why a model did not finish.
    pub failure: Option<String>,
    pub usage: Usage,
    #[serde(skip)]
    fix: Option<Fix>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Round {
    /// That of the new snapshot.
    pub review_id: ReviewId,
    pub fixer: String,
    pub verifier: Option<String>,
    pub patch: String,
    /// Why it was not confirmed.
    pub obstacles: Vec<String>,
}

impl Fixing {
    /// The finding as it stands. One that is fixed already comes with its patch, and needs no model.
    pub async fn find(client: &Client, review_id: Option<String>, typed: &str) -> Result<Self> {
        let report = client.call(GetReport { review_id, as_of: None }).await?;
        let finding = named(&report, typed)?;
        refuse_if_closed(finding)?;
        let mut fix = None;
        if let Some(fixed) = finding.fixed_in() {
            fix = Some(client.call(GetFix { review_id: fixed.review_id.clone() }).await?);
        }
        Ok(Self {
            review_id: report.review_id.clone(),
            finding: finding.key(),
            status: finding.status,
            patch: fix.as_ref().map(|fix| fix.patch.clone()),
            applied: false,
            drifted: Vec::new(),
            rounds: Vec::new(),
            failure: None,
            usage: Usage::default(),
            fix,
        })
    }

    /// The absolute paths that `apply` writes.
    pub fn files(&self) -> Vec<PathBuf> {
        self.fix
            .iter()
            .flat_map(|fix| fix.paths.iter().map(|path| fix.worktree.join(&*path.text())))
            .collect()
    }

    /// All or nothing, since only the whole patch was tested.
    pub async fn apply(&mut self, client: &Client) -> Result<()> {
        let Some(fix) = &self.fix else { return Ok(()) };
        let drift = client.call(GetDrift { review_id: Some(self.review_id.to_string()) }).await?;
        self.drifted = fix
            .paths
            .iter()
            .filter(|path| drift.unknown.is_some() || drift.paths.contains(path))
            .cloned()
            .collect();
        let apply = |flags: &[&str]| {
            git::run(git::command(&fix.worktree).arg("apply").args(flags).stdin(git::input(&fix.patch)?))
        };
        if !self.drifted.is_empty() {
            self.applied = apply(&["--check", "--reverse"]).is_ok();
            self.drifted.retain(|_| !self.applied);
            return Ok(());
        }
        // Git writes each file anew, with the usual permissions.
        let files = self.files().into_iter();
        let permissions: Vec<_> =
            files.filter_map(|file| Some((file.metadata().ok()?.permissions(), file))).collect();
        apply(&["--whitespace=nowarn"])?;
        permissions
            .into_iter()
            .for_each(|(permissions, file)| _ = std::fs::set_permissions(file, permissions));
        self.applied = true;
        Ok(())
    }
}

fn refuse_if_closed(finding: &Finding) -> Result<()> {
    if !matches!(finding.status, Status::Refuted | Status::Dismissed) {
        return Ok(());
    }
    let message = format!("{} is {}, so there is nothing to fix", finding.key(), finding.status);
    Err(Problem::new(
        Code::INVALID_ARGUMENT,
        message,
        "if it is real, say so with `agent-review finding verify`",
    ))
}

fn failing<'a>(report: &'a Report, finding: &'a FindingKey) -> impl Iterator<Item = &'a Evidence> {
    let linked =
        report.evidence.iter().filter(move |evidence| evidence.request.finding.as_ref() == Some(finding));
    linked.filter(|evidence| {
        evidence.comparison == Some(Comparison::Introduced)
            && evidence.run.as_ref().is_some_and(|run| !run.did_not_load)
    })
}

/// Of duplicates that share an id, any one will do.
fn named<'a>(report: &'a Report, typed: &str) -> Result<&'a Finding> {
    let is_named =
        |finding: &&Finding| finding.claim().finding_id == typed || finding.key().to_string() == typed;
    let groups = report
        .finding_groups()
        .into_iter()
        .map(|group| group.into_iter().filter(is_named).collect::<Vec<_>>());
    let is_proven = |finding: &&&Finding| failing(report, &finding.key()).next().is_some();
    let found: Vec<&Finding> =
        groups.filter_map(|group| group.iter().find(is_proven).or(group.first()).copied()).collect();
    match found[..] {
        [only] => Ok(only),
        [] => {
            let ids = report.findings.iter().map(|finding| finding.claim().finding_id.as_str());
            let hint = nearest(typed, ids)
                .map_or("it has no findings at all".into(), |id| format!("the nearest is `{id}`"));
            Err(Problem::new(
                Code::UNKNOWN_FINDING,
                format!("review {} has no finding `{}`", report.review_id, shorten(typed, 100)),
                hint,
            ))
        }
        _ => {
            let hint = format!("write one of {}", some_of(found.iter().map(|finding| finding.key())));
            Err(Problem::new(
                Code::AMBIGUOUS_FINDING,
                format!("several roles have a finding `{typed}`"),
                hint,
            ))
        }
    }
}
