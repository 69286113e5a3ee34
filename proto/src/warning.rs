//! Warnings and blind spots: what a reader must know to weigh a review.

use std::borrow::Cow;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::problem::codes;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Warning {
    pub code: WarningCode,
    pub message: String,
}

impl Warning {
    pub fn new(code: WarningCode, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }
}

codes! {
    /// The stable name of a warning or a blind spot.
    WarningCode {
        REVIEWED_BRANCH_INSTEAD: "The working tree was clean, so `review` took the branch.",
        CHANGES_FILTERED_OUT: "Path filters left changed files out.",
        OPERATION_IN_PROGRESS: "A merge, rebase, cherry-pick or revert was under way.",
        EDITS_HIDDEN_FROM_GIT: "Files are flagged assume-unchanged or skip-worktree, or lie in a folder that Git may not read, so edits to them are unseen.",
        GIT_RULES_CHANGED: "The change edits ignore or attribute rules, which decide what Git sees.",
        NESTED_CHANGES_NOT_FROZEN: "A submodule or nested repository holds work that the snapshot does not.",
        SNAPSHOT_PARTLY_BORROWED: "Unchanged files could not be pinned, and depend on the repository keeping them.",
        PENDING_TRUSTED_BASELINE: "The candidate's configuration, policy, role or dismissal is not the trusted one, and was not used.",
        FILE_TAKEN_OVER: "A skill or an agent lacks the line that marks it as written by `setup`, and was kept.",
        TRUSTED_CONFIG_INVALID: "The trusted configuration is malformed: no commands, and no `CLEAN`.",
        TRUSTED_BY_USER: "The configuration was chosen by `trust` or `--trust`.",
        MECHANICAL_CHECKS_EXECUTE_UNSANDBOXED_CANDIDATE_CODE: "Commands run with all the rights of the user.",
        PLANNED_CHECKS_WITHHELD: "There is no sandbox, so planned checks run only when asked for by name.",
        PACK_DOES_NOT_APPLY: "A pack is listed, but the repository has nothing that some of its checks need.",
        FLAKY: "A command, or some of its tests, both failed and passed on the same bytes.",
        SHARED_OUTSIDE_STATE: "A command had the network or mounts, so one run may have affected another.",
        DEPENDENCIES_NOT_FROZEN: "Installed dependencies came from the working tree.",
        LOCK_FILES_DIFFER: "The sides, the working tree and what is installed do not all agree on the dependencies.",
        WATCHER_UNAVAILABLE: "The watcher lost track, or the watch limit is used up, so the working tree was scanned.",
        ROLES_SHARED_CONVERSATION: "Roles were submitted over an MCP server that is bound to none, so they were not kept apart.",
        FINDING_MOVED: "A finding's quote stood at another line, and the finding was moved there.",
        FINDINGS_NOT_CARRIED: "The code under findings of the earlier review has changed, so a re-review left them behind.",
        COVERAGE_NOT_CARRIED: "The requirement, the criteria or the policies differ from the earlier review's, so every file is served again.",
        COVERAGE_CARRIED: "Code that is the same as in an earlier review was not read again.",
        DIAGNOSTICS_CAPPED: "There were more diagnostics or failing tests than are listed.",
        WORKING_TREE_DRIFTED: "At finalization the working tree differed from the candidate.",
        DRIFT_UNKNOWN: "The working tree could not be compared with the candidate.",
        NOT_FINALIZED: "The review is still open, so the report is a draft.",
        BASIC_PROVIDER: "Contexts held changed files only: no callers, callees or related tests.",
        PROVIDER_FELL_BACK: "Provider `auto` could not use the code index or CRG, and went on without it.",
        LANGUAGE_NOT_INDEXED: "Changed files are in a language whose symbols and callers are not known.",
        FILES_NOT_PARSED: "Files have syntax that the index could not read, or are too large for it.",
        INDEX_INCOMPLETE: "A search for callers, callees, tests or imports stopped at a limit, or some files are not indexed yet.",
        CONFIG_MISNAMED: "The candidate has a `config.yml` in `.agent-review`, where only `config.yaml` is read.",
        POLICY_NOT_USED: "A policy or a role of the trusted baseline is malformed or too large.",
        DISMISSALS_NOT_USED: "Lines of the file of committed dismissals are malformed, or it is too large.",
        ROLE_NOT_REVIEWED: "Nobody submitted for a role.",
        FILES_NOT_READ: "A role submitted without being served some files, or skipped them.",
        FILES_SUMMARISED: "Some files were shown to reviewers by a summary alone.",
        FILES_NOT_SERVED: "Some content could not be shown to any reviewer.",
        DECODED_WITH_REPLACEMENTS: "Some files are not UTF-8, and were shown with replacement characters.",
        CRITERIA_UNCONFIRMED: "No reviewer confirmed some acceptance criteria.",
        MODEL_FAILED: "A model gave no usable answer, so its part of the review was not done.",
        BUDGET_REACHED: "A part of the review was left out, to keep the budget.",
        MODEL_SWITCHED: "A model failed or was cooling down, and its fallback answered.",
        SEATS_SHARE_MODEL: "Seats that should be independent were filled by one model, in separate conversations.",
        NO_CHECKS_RAN: "No test or linter was planned or run.",
        FAILURE_UNEXPLAINED: "A command that is no planned check fails only with the change, and no finding is linked to it.",
        CHECK_UNANSWERED: "A planned check has no usable answer.",
        CHECK_FAILS_ON_BOTH: "A planned check also fails on the base, which may hide a new failure.",
        SECRET_IN_ARCHIVE: "A secret was detected in a file that the archive holds.",
        SIGNER_NOT_ALLOWED: "An imported review is unsigned, or its signer is not allowed, so it does not count.",
        BASE_NOT_IN_CLONE: "This clone lacks an imported review's base, so only its changed files can be read.",
        CHECKS_NOT_IN_ARCHIVE: "The verifier's baseline plans checks that the archive's review did not.",
        OUTPUT_TRUNCATED: "The middle of a command's output was dropped.",
    }
}
