//! The seven tools. A tool is the type of its arguments, whose comments the model reads.

use std::path::PathBuf;
use std::time::Duration;

use proto::method;
use proto::{Claim, Code, CriterionClaim, EvidenceId, EvidenceState, Problem, Result, ReviewId, Sides};
use rpc::Client;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub use crate::context::GetReviewContext;
pub use crate::report::GetReviewReport;

/// How long a call waits for commands before it hands back an id to ask about again.
const WAIT: Duration = Duration::from_secs(40);

pub trait Tool: DeserializeOwned + JsonSchema + Send + 'static {
    const NAME: &str;
    const DESCRIPTION: &str;
    const READ_ONLY: bool = false;

    fn run(self, client: &Client) -> impl Future<Output = Result<Value>> + Send;
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PrepareReview {
    /// Any folder of the worktree. Default: where this server runs.
    repository: Option<PathBuf>,
    /// Default: working-tree.
    scope: Option<proto::Scope>,
    /// For scope branch. Default: the default branch.
    base: Option<String>,
    /// For scope commit. Default: HEAD.
    commit: Option<String>,
    /// For scope branch: include uncommitted work.
    #[serde(default)]
    uncommitted: bool,
    /// Only these files or folders.
    #[serde(default, alias = "path")]
    #[schemars(with = "Vec<String>")]
    paths: Vec<proto::RepoPath>,
    provider: Option<proto::Provider>,
    /// What the user asked for, not an account of the work.
    requirement: Option<String>,
    #[serde(default, alias = "acceptanceCriterion")]
    acceptance_criteria: Vec<String>,
    /// An earlier reviewId: serve only what changed since, and carry the rest.
    since: Option<String>,
    // Passed on to be refused, which is clearer than being ignored.
    #[schemars(skip)]
    trust: Option<String>,
}

impl Tool for PrepareReview {
    const NAME: &str = "prepare_review";
    const DESCRIPTION: &str = "Freeze a Git change for review. Returns reviewId, snapshotHash, the files, and the \
        commands that may be run. Writes nothing into the repository.";

    async fn run(self, client: &Client) -> Result<Value> {
        let Self {
            repository,
            scope,
            base,
            commit,
            uncommitted,
            paths,
            provider,
            requirement,
            acceptance_criteria,
            since,
            trust,
        } = self;
        let params = method::Prepare {
            scope,
            base,
            commit,
            uncommitted,
            paths,
            provider,
            requirement,
            acceptance_criteria,
            trust,
            since,
            ..method::Prepare::default()
        };
        Ok(json!(client.clone().at(repository.as_deref())?.call(params).await?))
    }
}

// The lists stay unparsed, so that the daemon can name every fault in them at once.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SubmitFindings {
    review_id: String,
    role: String,
    /// From the context.
    snapshot_hash: String,
    /// Empty if you found nothing.
    #[schemars(with = "Vec<Claim>")]
    findings: Value,
    #[serde(default)]
    #[schemars(with = "Vec<CriterionClaim>")]
    criteria: Value,
    /// Changed files that you did not review.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    skipped: Value,
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    open_questions: Value,
}

impl Tool for SubmitFindings {
    const NAME: &str = "submit_findings";
    const DESCRIPTION: &str = "Submit one role's findings, checked against the frozen files. Accepted whole, or refused \
        whole with every fault. Submissions add up.";

    async fn run(self, client: &Client) -> Result<Value> {
        let Self { review_id, role, snapshot_hash, findings, criteria, skipped, open_questions } = self;
        let submission = json!({"findings": findings, "criteria": criteria, "skipped": skipped, "openQuestions": open_questions});
        Ok(json!(
            client
                .call(method::Submit {
                    review_id: Some(review_id),
                    role,
                    snapshot_hash,
                    submission,
                    pages: Vec::new()
                })
                .await?
        ))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunEvidence {
    review_id: String,
    /// One of the review's commands.
    command_id: Option<String>,
    /// The findingId to support. Both sides then run.
    #[serde(alias = "findingId")]
    finding: Option<String>,
    #[serde(default)]
    side: Sides,
    /// For a command with a reproduction pattern: the text of your test file.
    reproduction: Option<String>,
    /// With reproduction: a new path that matches the pattern.
    #[serde(rename = "as")]
    laid_at: Option<String>,
    /// Do not reuse an earlier pass.
    #[serde(default)]
    fresh: bool,
    /// Instead of commandId: run the planned checks now, so that reviewers' contexts show them.
    #[serde(default)]
    planned: bool,
    /// Instead of commandId: wait for this earlier run.
    evidence_id: Option<String>,
    /// With evidenceId: end that run.
    #[serde(default)]
    cancel: bool,
}

impl Tool for RunEvidence {
    const NAME: &str = "run_evidence";
    const DESCRIPTION: &str = "Run a command of the trusted configuration on the frozen files. A linked finding becomes \
        SUPPORTED if it fails on the candidate and not on the base. If state is not DONE, call again with evidenceId.";

    async fn run(self, client: &Client) -> Result<Value> {
        let Self {
            review_id,
            command_id,
            finding,
            side,
            reproduction,
            laid_at,
            fresh,
            planned,
            evidence_id,
            cancel,
        } = self;
        if planned {
            return planned_checks(client, review_id).await;
        }
        let reproduction = match (reproduction, laid_at) {
            (Some(content), Some(path)) => Some(proto::Reproduction { path: path.into(), content }),
            (None, None) => None,
            _ => {
                let message = "`reproduction` and `as` go together";
                return Err(Problem::new(
                    Code::INVALID_REPRODUCTION,
                    message,
                    "give the test file's text, and its new path",
                ));
            }
        };
        let (review, id) = match (evidence_id, command_id) {
            (Some(evidence_id), _) => (ReviewId::new(review_id), EvidenceId::new(evidence_id)),
            (None, Some(command_id)) if !cancel => {
                let params = method::RunEvidence {
                    review_id: Some(review_id),
                    command_id,
                    finding,
                    side,
                    reproduction,
                    fresh,
                };
                client
                    .start_evidence(params)
                    .await
                    .map(|(review, queued)| (review, queued.request.evidence_id))?
            }
            _ => {
                return Err(missing(
                    "`commandId` or `evidenceId`",
                    "commands are chosen by id, from those that the review lists",
                ));
            }
        };
        let (review_id, evidence_id) = (Some(review.to_string()), id.to_string());
        if cancel {
            client
                .call(method::CancelEvidence {
                    review_id: review_id.clone(),
                    evidence_id: evidence_id.clone(),
                })
                .await?;
        }
        let evidence = client
            .call(method::AwaitEvidence {
                review_id,
                evidence_id,
                wait_ms: WAIT.as_millis() as u64,
                output_after: None,
            })
            .await?;
        let mut reply = json!(evidence);
        if evidence.state != EvidenceState::Done {
            reply["next"] =
                format!("It goes on in the background. Call run_evidence again with evidenceId {id}.").into();
        }
        Ok(reply)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GetReviewStatus {
    /// Default: this worktree's latest review.
    review_id: Option<String>,
}

impl Tool for GetReviewStatus {
    const NAME: &str = "get_review_status";
    const DESCRIPTION: &str = "Each role's coverage, the findings' statuses, queued commands, and drift: the files that \
        changed since the snapshot.";
    const READ_ONLY: bool = true;

    async fn run(self, client: &Client) -> Result<Value> {
        Ok(json!(client.call(method::GetStatus { review_id: self.review_id }).await?))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FinalizeReview {
    review_id: String,
    /// Do not run or await the planned checks.
    #[serde(default)]
    no_checks: bool,
}

impl Tool for FinalizeReview {
    const NAME: &str = "finalize_review";
    const DESCRIPTION: &str = "After every role has submitted: run the planned checks, close submissions, and return \
        the report. If the reply lists pending checks, call again.";

    async fn run(self, client: &Client) -> Result<Value> {
        let started = client
            .start_finalize(method::Finalize { review_id: Some(self.review_id), no_checks: self.no_checks })
            .await?;
        let method::Finalized { review_id, pending, report } = started;
        if report.is_some() {
            return Ok(json!(report));
        }
        if !are_done_in_time(client, &review_id, &pending).await? {
            let next = "Checks are still running. Call finalize_review again.";
            return Ok(json!({"reviewId": review_id, "finalized": false, "pending": pending, "next": next}));
        }
        Ok(json!(
            client
                .call(method::Finalize { review_id: Some(review_id.to_string()), no_checks: true })
                .await?
                .report
        ))
    }
}

async fn planned_checks(client: &Client, review_id: String) -> Result<Value> {
    let method::PendingChecks { review_id, pending } = client.start_checks(Some(review_id)).await?;
    if !are_done_in_time(client, &review_id, &pending).await? {
        let next = "Checks are still running. Call run_evidence with planned again.";
        return Ok(json!({"reviewId": review_id, "pending": pending, "next": next}));
    }
    let report =
        client.call(method::GetReport { review_id: Some(review_id.to_string()), as_of: None }).await?;
    Ok(json!({"reviewId": review_id, "checks": report.checks, "diagnostics": report.diagnostics}))
}

async fn are_done_in_time(client: &Client, review: &ReviewId, pending: &[EvidenceId]) -> Result<bool> {
    let all = async {
        for id in pending {
            client.await_evidence(review, id, false, |_| ()).await?;
        }
        Ok(true)
    };
    tokio::time::timeout(WAIT, all).await.unwrap_or(Ok(false))
}

pub(crate) fn missing(arguments: &str, hint: &str) -> Problem {
    Problem::new(Code::INVALID_ARGUMENT, format!("one of {arguments} is needed"), hint)
}
