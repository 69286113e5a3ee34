//! The one table of RPC methods. A method is the type of its parameters.

mod archive;
mod daemon;
mod dashboard;
mod doctor;
mod evidence;
mod fix;
mod gate;
mod jobs;
mod models;
mod review;
mod setup;
mod snapshot;
mod symbols;
mod team;
mod traces;
mod trust;

use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use self::{
    archive::*, daemon::*, dashboard::*, doctor::*, evidence::*, fix::*, gate::*, jobs::*, models::*,
    review::*, setup::*, snapshot::*, symbols::*, team::*, traces::*, trust::*,
};
use crate::{
    Bundle, Channel, ContextPage, Drift, Evidence, FileContent, Finding, Guarded, Lines, Matches, Memory,
    Report, ReviewStatus, Waiver,
};

pub trait Method: Serialize + DeserializeOwned + Send + 'static {
    const NAME: &str;
    const AUDIENCE: Audience;
    type Reply: Serialize + DeserializeOwned + Send + 'static;
}

/// Who may call a method. Each audience includes those after it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Audience {
    /// Anyone, even on a connection bound to a role.
    Reviewer,
    /// Any connection that is not bound to a role.
    Coordinator,
    /// Neither bound to a role nor over MCP.
    User,
}

/// The parameters that every method takes beside its own.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Caller {
    /// The absolute path of any folder in the worktree.
    pub repository: Option<PathBuf>,
    /// Chosen by the client, up to 200 bytes. A repeat of a call that changed something gets the first reply.
    pub request_id: Option<String>,
    /// Recorded with each act.
    pub channel: Channel,
    /// Confines the call to what this role may see and do.
    pub bound_role: Option<String>,
    /// With channel `model`: its name in the user's configuration.
    pub model: Option<String>,
    /// The caller's variables that Git and commands need: never its whole environment.
    pub env: BTreeMap<String, String>,
}

/// A row of the table, for `rpc.discover`.
pub struct Description {
    pub name: &'static str,
    pub summary: &'static str,
    pub audience: Audience,
    pub params: fn(&mut SchemaGenerator) -> Schema,
    pub reply: fn(&mut SchemaGenerator) -> Schema,
}

macro_rules! methods {
    ($($name:literal for $audience:ident: $params:ty => $reply:ty, $summary:literal;)*) => {
        $(impl Method for $params {
            const NAME: &str = $name;
            const AUDIENCE: Audience = Audience::$audience;
            type Reply = $reply;
        })*

        pub const ALL: &[Description] = &[$(Description {
            name: $name,
            summary: $summary,
            audience: Audience::$audience,
            params: <$params>::json_schema,
            reply: SchemaGenerator::subschema_for::<$reply>,
        },)*];
    };
}

methods! {
    "rpc.discover" for Reviewer: Discover => serde_json::Value, "This table, as an OpenRPC document.";
    "daemon.handshake" for Reviewer: Handshake => DaemonInfo, "The daemon's version and capabilities.";
    "daemon.stop" for User: Stop => DaemonInfo, "Finish the calls in progress and exit.";
    "daemon.backup" for User: BackUp => BackedUp, "Copy the ledger and the frozen objects, consistently.";
    "daemon.gc" for User: Collect => Collected, "Remove old reviews, and the objects that only they need.";
    "daemon.doctor" for Coordinator: Examine => Machine, "The sandbox and the limits that commands get here.";
    "events.list" for Coordinator: ListEvents => Events, "Events after a number, waiting if there are none.";
    "events.subscribe" for Coordinator: Subscribe => u64, "Over a WebSocket: those events, then each new one.";

    "review.prepare" for Coordinator: Prepare => Prepared, "Freeze a change and open a review of it.";
    "review.show" for Coordinator: GetPrepared => Prepared, "What `review.prepare` said of a review, or would have.";
    "review.list" for Coordinator: ListReviews => Reviews, "Reviews, newest first.";
    "review.diff" for Coordinator: Compare => Compared, "New, remaining and gone findings, between two reviews.";
    "review.bundle" for Coordinator: GetBundle => Bundle, "Everything that was frozen.";
    "review.impact" for Reviewer: GetImpact => ReviewImpact, "Changed symbols, with their callers and tests.";
    "review.context" for Reviewer: GetContext => ContextPage, "Serve one page of a role's context.";
    "review.submit" for Reviewer: Submit => Submitted, "Validate and store a role's findings.";
    "review.status" for Reviewer: GetStatus => ReviewStatus, "Progress, and drift of the working tree.";
    "review.drift" for Reviewer: GetDrift => Drift, "Drift of the working tree alone.";
    "review.finalize" for Coordinator: Finalize => Finalized, "Queue the missing checks, or close the review.";
    "review.report" for Coordinator: GetReport => Report, "The report.";
    "review.render" for Coordinator: Render => Rendered, "The report as a document.";
    "finding.judge" for User: Judge => Finding, "Verify, refute or dismiss a finding.";
    "finding.dismissals" for User: DraftDismissals => DismissalsDraft, "The file of dismissals to commit, with a review's added.";
    "review.stats" for Coordinator: GetStats => Stats, "What became of findings, and what models used, by role and model.";

    "snapshot.read" for Coordinator: ReadFile => FileContent, "A frozen file's exact bytes.";
    "snapshot.lines" for Reviewer: ReadLines => Lines, "A page of a frozen file, numbered and redacted.";
    "snapshot.diff" for Coordinator: ReadDiff => FileDiff, "A page of a changed file's two sides, redacted.";
    "snapshot.search" for Reviewer: Search => Matches, "A page of matching lines, redacted.";
    "snapshot.symbol" for Reviewer: FindSymbol => SymbolPage, "A page of a name's definitions or callers, redacted.";
    "worktree.symbol" for Coordinator: FindLiveSymbol => SymbolPage, "The same, in the files on disk. Records nothing.";

    "evidence.list" for Reviewer: ListCommands => Commands, "What may be run, and what has been.";
    "evidence.run" for Reviewer: RunEvidence => Evidence, "Queue a trusted command, and return at once.";
    "evidence.check" for Coordinator: RunChecks => PendingChecks, "Queue the planned checks that are missing.";
    "evidence.await" for Reviewer: AwaitEvidence => Evidence, "Evidence, once done or when the wait is over.";
    "evidence.queue" for Coordinator: GetQueue => WholeQueue, "What runs and waits, across all reviews.";
    "evidence.cancel" for Reviewer: CancelEvidence => Evidence, "End a command that waits or runs.";

    "models.list" for User: GetModels => Models, "The models, seats and budget of the user's configuration.";
    "shell.show" for User: GetShell => ShellSetting, "The worktree's root, and the shell's part of the user's configuration.";
    "models.choose" for User: ChooseModel => Choice, "The first of some models that is not cooling down.";
    "models.report" for User: ReportCall => Noted, "How a call to a model ended.";
    "work.begin" for User: BeginWork => Noted, "Record the estimate and the budget of a run of models.";
    "work.record" for User: RecordWork => Noted, "Record how one conversation ended, and what it used.";
    "panel.rule" for User: Rule => Noted, "Record the verdict of a panel's judge.";

    "job.start" for User: StartJob => JobState, "Start a command on the live tree, in the sandbox.";
    "job.await" for User: AwaitJob => JobOutput, "Its output, once there is more, it ends or the wait is over.";
    "job.list" for User: ListJobs => Jobs, "This worktree's jobs.";
    "job.cancel" for User: CancelJob => JobState, "End one, and all that it started.";
    "traces.add" for User: AddSpans => SpansAdded, "Spans for the user's collector, if there is one.";

    "fix.propose" for User: ProposeFix => Fix, "Freeze a review's candidate with edits, as a new review.";
    "fix.show" for User: GetFix => Fix, "Its patch, and what stands in the way of confirming it.";
    "fix.confirm" for User: ConfirmFix => Finding, "Mark its finding as fixed, if nothing stands in the way.";

    "guard.check" for Coordinator: Guard => Guarded, "Whether an agent may make this call of a tool.";
    "task.begin" for User: BeginTask => Told, "At a prompt: pin the starting snapshot and the baseline.";
    "task.beforeTool" for User: BeforeTool => Guarded, "Guard a tool's call, and note it for the task.";
    "task.afterTool" for User: AfterTool => Told, "Note what a tool did, and warn of an empty claim.";
    "gate.advance" for User: AdvanceGate => GateStep, "The next step of an attempt to finish, or its verdict.";
    "gate.waive" for User: Waive => Waiver, "Let the present content through one layer.";
    "memory.brief" for Coordinator: GetBrief => Brief, "What a conversation should know at its start.";
    "memory.list" for Coordinator: ListMemory => Memories, "The repository's open questions and principles.";
    "memory.add" for User: AddMemory => Memory, "Add one.";
    "memory.close" for User: CloseMemory => Memory, "Close one.";
    "memory.evolve" for Coordinator: Evolve => Evolution, "Changes to policies and checks that the ledger suggests.";

    "archive.export" for User: Export => Exported, "Write a review's archive, or give its manifest to sign.";
    "archive.verify" for User: Verify => Verification, "Recompute everything in an archive. Stores nothing.";
    "archive.rerun" for User: PrepareRerun => RerunPlan, "Freeze an archive's change as a trial, and list its runs.";
    "archive.import" for User: Import => Imported, "Add a verified review to the ledger, to be read.";
    "archive.verifyCommit" for User: VerifyCommit => CommitVerification, "The reviews of exactly a commit's content.";

    "setup.inspect" for User: InspectProject => Project, "A repository's languages, hooks and fitting configuration.";

    "trust.show" for User: ShowTrust => Trust, "The configuration on disk, and whether it is trusted.";
    "trust.grant" for User: GrantTrust => Trust, "Trust that configuration in this repository.";
    "trust.revoke" for User: RevokeTrust => Revoked, "Forget all trust given in this repository.";
}

/// The name of the notifications that a subscription sends.
pub const EVENT_NOTIFICATION: &str = "events.event";
pub const UNSUBSCRIBE: &str = "events.unsubscribe";

/// The JSON-RPC error number of every [`crate::Problem`], which travels as the error's `data`.
pub const PROBLEM_ERROR_NUMBER: i32 = -32000;
