//! `export`, `verify` and `import`.

mod git;
pub mod share;
mod signing;

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use proto::method::{Export, Exported, Import, PrepareRerun, Verify, VerifyCommit};
use proto::{Code, Outcome, Problem, Result, ReviewId};
use rpc::Client;
use tempfile::TempDir;

use super::waiting::{self, Follow};
use crate::arguments::{self, Signing};
use crate::output::{self, Output};
use crate::{Exit, view};

pub async fn export(client: &Client, output: Output, flags: arguments::Export) -> Result<()> {
    if flags.output == Path::new("-") {
        let message = "an archive cannot go to standard output";
        return Err(Problem::new(Code::INVALID_ARGUMENT, message, "name a file, such as review.tar"));
    }
    let staged = Staging::new()?;
    let exported = staged.export(client, flags.review.id, &flags.signing).await?;
    let copy = || io::copy(&mut File::open(staged.archive())?, &mut File::create(&flags.output)?);
    copy().map_err(|error| output::unwritable(&flags.output, error))?;
    output.show(&Exported { file: Some(flags.output), ..exported }, view::exported)
}

pub async fn verify(client: &Client, output: Output, flags: arguments::Verify) -> Result<Exit> {
    let trust = flags.trust;
    let Some(file) = flags.file.as_deref().map(absolute) else {
        let answer = client.call(VerifyCommit { commit: flags.commit.unwrap_or_default(), trust }).await?;
        output.show(&answer, view::commit_verification)?;
        return Ok(match Exit::of_verdict(answer.valid) {
            Exit::Success if flags.require_complete && answer.outcome != Some(Outcome::Clean) => {
                Exit::Unfinished
            }
            exit => exit,
        });
    };
    let mut rerun_in = None;
    if flags.rerun {
        let (trial, was_interrupted) =
            rerun(client, output, PrepareRerun { file: file.clone(), trust: trust.clone() }).await?;
        if was_interrupted {
            return Ok(Exit::Interrupted);
        }
        rerun_in = trial;
    }
    let verification = client.call(Verify { file, trust, rerun_in }).await?;
    output.show(&verification, view::verification)?;
    Ok(Exit::of_verdict(verification.valid))
}

/// One at a time, so that no archive can fill the queue.
async fn rerun(client: &Client, output: Output, params: PrepareRerun) -> Result<(Option<ReviewId>, bool)> {
    let plan = client.call(params).await?;
    for run in plan.runs {
        let (review, queued) = client.start_evidence(run).await?;
        let ids = [queued.request.evidence_id];
        if waiting::await_all(client, output, &review, &ids, Follow::Progress).await?.was_interrupted {
            return Ok((plan.review_id, true));
        }
    }
    Ok((plan.review_id, false))
}

pub async fn import(client: &Client, output: Output, file: &Path) -> Result<Exit> {
    let imported = client.call(Import { file: absolute(file) }).await?;
    output.show(&imported, view::imported)?;
    Ok(Exit::of_verdict(imported.verification.valid))
}

fn absolute(file: &Path) -> PathBuf {
    std::path::absolute(file).unwrap_or_else(|_| file.into())
}

/// A private folder through which archives pass, so that the daemon writes into no repository.
struct Staging(TempDir);

impl Staging {
    fn new() -> Result<Self> {
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        builder.prefix("agent-review-").tempdir().map(Self).map_err(unwritable)
    }

    fn archive(&self) -> PathBuf {
        self.0.path().join("review.tar")
    }

    async fn export(
        &self,
        client: &Client,
        review_id: Option<String>,
        signing: &Signing,
    ) -> Result<Exported> {
        let mut params = Export { review_id, ..Export::default() };
        if signing.sign || signing.key.is_some() {
            let draft = client.call(params).await?;
            let key = signing.key.clone().map_or_else(|| signing::usual_key(client, self.0.path()), Ok)?;
            params = Export {
                review_id: Some(draft.review_id.to_string()),
                as_of: Some(draft.as_of),
                signature: Some(signing::sign(&draft.manifest.unwrap_or_default(), &key, self.0.path())?),
                file: None,
            };
        }
        client.call(Export { file: Some(self.archive()), ..params }).await
    }
}

fn unwritable(error: io::Error) -> Problem {
    let message = format!("cannot write a temporary file: {error}");
    Problem::new(Code::OUTPUT_FAILED, message, "check the space and permissions of your temporary folder")
}
