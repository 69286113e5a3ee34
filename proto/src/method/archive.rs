//! Parameters and replies for archives: reviews that travel to another machine.

use std::borrow::Cow;
use std::fmt;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::Display;

use super::RunEvidence;
use crate::problem::codes;
use crate::{Base, Digest, EvidenceId, ObjectId, Outcome, Report, ReviewId, Scope, Warning};

/// The SSHSIG namespace, which keeps a signature from standing for a commit or a file.
pub const SIGNATURE_NAMESPACE: &str = "agent-review";
/// In the trusted baseline. The user's own has the same name, beside their `config.yaml`.
pub const SIGNERS_FILE: &str = ".agent-review/allowed_signers";
/// Below this, `share` keeps one ref for each archive.
pub const SHARED_REFS: &str = "refs/agent-review/";

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Export {
    pub review_id: Option<String>,
    /// Only the events up to this one: the `asOf` of an earlier reply.
    pub as_of: Option<u64>,
    /// An absolute path at which nothing exists. Without it, the reply has the manifest to sign.
    pub file: Option<PathBuf>,
    /// An armoured SSH signature of that manifest.
    pub signature: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Exported {
    #[serde(flatten)]
    pub verification: Verification,
    pub review_id: ReviewId,
    pub as_of: u64,
    pub file: Option<PathBuf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub manifest: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Verify {
    /// An absolute path.
    pub file: PathBuf,
    /// Take the allowed signers from this revision instead of the default branch.
    pub trust: Option<String>,
    /// Also compare the archive's evidence with that of this review, which `archive.rerun` made.
    pub rerun_in: Option<ReviewId>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Verification {
    /// There is no problem. That says nothing of who made the archive.
    pub valid: bool,
    /// Absent unless it has a good signature.
    pub signer: Option<Signer>,
    pub problems: Vec<Flaw>,
    pub warnings: Vec<Warning>,
    /// As it was recomputed. Absent where the archive itself is not sound.
    pub report: Option<Report>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rerun: Option<Rerun>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Signer {
    /// The fingerprint, as `ssh-keygen -l` prints it.
    pub key: String,
    /// Whether the user's allowed signers, or the trusted baseline's, list the key.
    pub allowed: bool,
    /// The name under which they do.
    pub principal: Option<String>,
}

/// One thing that does not hold.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Flaw {
    pub code: FlawCode,
    pub message: String,
}

impl Flaw {
    /// The message may quote an archive, whose texts have no bound of their own.
    pub fn new(code: FlawCode, message: impl AsRef<str>) -> Self {
        Self { code, message: crate::text::shorten(message.as_ref(), 600).into_owned() }
    }
}

codes! {
    /// The stable name of a problem that `verify` finds.
    FlawCode {
        MALFORMED: "The file, or a part of it, is not in the archive's format.",
        UNSUPPORTED: "The format or the rules are of a version that this one does not know.",
        PAST_LIMIT: "The archive is past a limit.",
        MEMBERS_DIFFER: "A member is missing, extra, repeated, out of order, or not as the manifest has it.",
        SIGNATURE_BAD: "The signature is not one of this manifest.",
        CHAIN_BROKEN: "An event is altered, missing, out of order, or impossible at its place.",
        SNAPSHOT_DIFFERS: "`contentId`, `snapshotHash`, the configuration's digest or the roles are not as recomputed.",
        FILE_DIFFERS: "A file's bytes, kind or changed lines are not as the bundle or the base tree has them.",
        QUOTE_DIFFERS: "A finding's quote, excerpt or fingerprint does not come from the frozen file.",
        REPORT_DIFFERS: "A status, or anything else in the report, does not follow from the events.",
        COMMAND_DIFFERS: "The verifier's baseline has another command of that id.",
        NOT_RERUN: "The verifier's baseline lacks a command or refuses its reproduction, or the run was broken off.",
        NOT_IMPORTED: "A fetched archive is at odds with the ledger's copy of its review, or with the repository.",
        RESULT_DIFFERS: "Evidence gave another result when it was rerun.",
        NOT_REVIEWED: "No review that counts is of exactly this commit's content.",
        ISSUES_FOUND: "The review of this commit's content found issues.",
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PrepareRerun {
    /// An absolute path.
    pub file: PathBuf,
    /// Take the commands from this revision instead of the default branch.
    pub trust: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RerunPlan {
    /// A trial review of the archive's change. Absent where the archive is not valid.
    pub review_id: Option<ReviewId>,
    /// To be run and awaited before `archive.verify` compares them.
    pub runs: Vec<RunEvidence>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Rerun {
    /// The trial review that holds the new runs.
    pub review_id: ReviewId,
    pub evidence: Vec<RerunEvidence>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RerunEvidence {
    /// In the archive.
    pub evidence_id: EvidenceId,
    pub command_id: String,
    pub agreement: Agreement,
    /// Such as `FAIL, INTRODUCED`.
    pub recorded: String,
    pub now: Option<String>,
    /// In the trial review.
    pub rerun_id: Option<EvidenceId>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum Agreement {
    Same,
    Different,
    NotRun,
    /// The recorded run gave no answer, so there is nothing to compare.
    Skipped,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Import {
    /// An absolute path.
    pub file: PathBuf,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Imported {
    #[serde(flatten)]
    pub verification: Verification,
    /// Absent where the archive is not valid.
    pub review_id: Option<ReviewId>,
    pub effect: ImportEffect,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "UPPERCASE")]
#[strum(serialize_all = "UPPERCASE")]
pub enum ImportEffect {
    Added,
    /// It replaced an import of the same review.
    Updated,
    /// The ledger already has all that it says.
    Unchanged,
    Refused,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct VerifyCommit {
    pub commit: String,
    /// Take the allowed signers from this revision instead of the default branch.
    pub trust: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CommitVerification {
    /// It was reviewed, and no issue was found.
    pub valid: bool,
    /// Of the deciding review. Absent where that was made here.
    pub signer: Option<Signer>,
    pub problems: Vec<Flaw>,
    pub commit: ObjectId,
    pub reviewed: bool,
    /// The deciding review, and how it ended.
    pub review_id: Option<ReviewId>,
    pub outcome: Option<Outcome>,
    /// Every review of this content, newest first.
    pub reviews: Vec<CommitReview>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CommitReview {
    pub review_id: ReviewId,
    pub content_id: Digest,
    pub scope: Scope,
    pub base: Base,
    /// The review that it was carried from.
    pub since: Option<ReviewId>,
    pub outcome: Outcome,
    pub conclusion: String,
    pub imported: bool,
    pub signer: Option<Signer>,
    /// Why it does not count. Absent if it does.
    pub set_aside: Option<String>,
}
