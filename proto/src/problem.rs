//! Errors: a code for programs, a cause and a next step for people.

use std::borrow::Cow;
use std::fmt;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub type Result<T, E = Problem> = std::result::Result<T, E>;

/// Why a call failed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Problem {
    pub code: Code,
    /// What failed, and on which object.
    pub message: String,
    /// What to do now.
    pub hint: String,
    /// Every fault of a refused submission.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub faults: Vec<Fault>,
}

/// One thing to repair in a submission.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Fault {
    /// Where in the submission, as in `findings[0].location.line`.
    pub at: String,
    pub message: String,
}

/// What `--json` prints, and an MCP tool returns, on failure.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Failure {
    pub error: Problem,
}

impl Problem {
    pub fn new(code: Code, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { code, message: message.into(), hint: hint.into(), faults: Vec::new() }
    }

    /// A fault of ours, which no input should be able to cause.
    pub fn internal(cause: impl fmt::Display) -> Self {
        let hint = "this is a bug; please report it with `daemon.log` from the state folder";
        Self::new(Code::INTERNAL, cause.to_string(), hint)
    }

    pub fn request_too_large() -> Self {
        Self::new(
            Code::REQUEST_TOO_LARGE,
            format!("the request is larger than {} MiB", crate::limits::REQUEST_BYTES >> 20),
            "send less at once; findings may be split over several submissions",
        )
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.code, self.message)
    }
}

impl std::error::Error for Problem {}

/// Reads a call's arguments, naming the field that is wrong. Unknown fields are ignored.
pub fn parse_arguments<T: DeserializeOwned>(arguments: &Value) -> Result<T> {
    serde_path_to_error::deserialize(arguments).map_err(|error| {
        let message = crate::text::shorten(&error.to_string(), 500).into_owned();
        Problem::new(Code::INVALID_ARGUMENT, message, "correct that argument and call again")
    })
}

/// Declares an open set of codes: a string on the wire, so that an older client can show a newer one.
macro_rules! codes {
    ($(#[$doc:meta])* $set:ident { $($name:ident: $meaning:literal,)* }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
        #[serde(transparent)]
        pub struct $set(Cow<'static, str>);

        impl $set {
            $(#[doc = $meaning] pub const $name: Self = Self(Cow::Borrowed(stringify!($name)));)*

            /// Each code with its meaning, from which the reference is generated.
            pub const ALL: &[(&str, &str)] = &[$((stringify!($name), $meaning),)*];
        }

        impl fmt::Display for $set {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}
pub(crate) use codes;

codes! {
    /// The stable name of a kind of error.
    Code {
        INVALID_ARGUMENT: "An argument is missing, of the wrong type, or at odds with another.",
        INPUT_UNREADABLE: "A file named on the command line cannot be read as text.",
        OUTPUT_FAILED: "Standard output could not be written.",
        REQUEST_TOO_LARGE: "The request, or a part of it, is past its limit.",
        REQUEST_ID_REUSED: "The `requestId` was already used for a different request.",
        NOT_A_REPOSITORY: "The folder is not inside a Git working tree.",
        UNKNOWN_REVISION: "Git knows no such commit.",
        NO_DEFAULT_BRANCH: "A branch review has no `--base`, and no default branch can be told.",
        NO_MERGE_BASE: "HEAD and the base share no history.",
        SHALLOW_HISTORY: "The base lies beyond the boundary of a shallow clone.",
        UNMERGED_INDEX: "The index holds conflicts, so nothing definite is staged.",
        OBJECT_MISSING: "The repository lacks an object of the change, as a partial clone may.",
        CHANGE_TOO_LARGE: "The change has too many files, or one that is too large.",
        GIT_FAILED: "The `git` program is missing or reported an error.",
        PROVIDER_UNAVAILABLE: "The code intelligence provider is not installed, or the review was prepared without one.",
        PROVIDER_FAILED: "The code intelligence provider ran, and gave no usable answer.",
        UNKNOWN_SYMBOL: "The snapshot defines nothing of that name.",
        UNKNOWN_REVIEW: "No review has this id, or this worktree has none yet.",
        AMBIGUOUS_REVIEW: "Several reviews begin with this shortened id.",
        UNKNOWN_ROLE: "The review has no such role.",
        INVALID_CURSOR: "The cursor did not come from this listing.",
        PATH_OUTSIDE_SNAPSHOT: "The path names no file in the snapshot.",
        FILE_NOT_SERVED: "The file is too large to return, or is not text where text was asked for.",
        SNAPSHOT_OBJECT_GONE: "A frozen object was borrowed from the repository, which no longer has it.",
        SNAPSHOT_HASH_MISMATCH: "The submission was made for another snapshot.",
        INVALID_SUBMISSION: "The submission was refused whole; `faults` lists every reason.",
        REVIEW_FINALIZED: "The review takes no more submissions.",
        UNKNOWN_FINDING: "The review has no such finding.",
        AMBIGUOUS_FINDING: "Several roles used this finding id.",
        UNKNOWN_COMMAND: "The trusted configuration has no such command.",
        COMMAND_NEEDS_TRUST: "The command asks for the network, variables or mounts without the user's consent.",
        INVALID_REPRODUCTION: "The reproduction is missing, unwanted, too large, or at a path that is taken or not allowed.",
        SANDBOX_UNAVAILABLE: "A reproduction needs a sandbox, or the configured one cannot be had.",
        UNKNOWN_EVIDENCE: "The review has no such evidence.",
        QUEUE_FULL: "Too much evidence is already waiting, or too many commands run on the live tree.",
        NOT_PERMITTED: "This channel or role may not do that.",
        CONFIG_INVALID: "A configuration file is malformed.",
        CONFIG_NOT_FOUND: "There is no configuration file to trust.",
        CONFIG_CHANGED: "The configuration changed between being shown and being trusted.",
        TRUSTED_CONFIG_INVALID: "The trusted configuration is malformed, so it allows no command.",
        ACCESS_DENIED: "The client may not reach the socket or the state folder, as inside a sandbox.",
        DAEMON_UNAVAILABLE: "The daemon could not be started or reached.",
        PROTOCOL_MISMATCH: "The client and the daemon are of versions that cannot work together.",
        STILL_WORKING: "An MCP call reached its time limit while the daemon carries on.",
        LEDGER_TOO_NEW: "A newer version wrote the ledger. It was left untouched.",
        LEDGER_DAMAGED: "The ledger is corrupt, or its hash chain is broken. It was left as it is.",
        STORAGE_FAILED: "The state folder could not be read or written.",
        BACKUP_FAILED: "The backup's folder is not empty, or could not be written.",
        DAEMON_BUSY: "Changes were being frozen the whole time that `gc` waited. Nothing was removed.",
        SERVICE_FAILED: "The service's file could not be written, or the service manager refused it.",
        CONFIRMATION_NEEDED: "`setup` has no terminal to ask at, and `--yes` was not given.",
        FILE_LEFT_ALONE: "`setup` could not parse or write a file, or the file is not its own. The rest was done.",
        SETUP_FAILED: "`setup` has no place to write to.",
        ARCHIVER_NOT_FOUND: "The link `ar` was called as the archiver, and `PATH` has no other `ar`.",
        UNKNOWN_MODEL: "The name is neither a model of the user's configuration nor a host, or none was given.",
        INVALID_FIX: "The edits change nothing, or touch a path that a fix may not.",
        FIX_UNPROVEN: "The finding has no failing evidence, or the fix does not pass what it has to.",
        INVALID_DATASET: "The folder holds no case that `eval` can read, or a malformed one.",
        NO_TASK: "Scope `task` was asked for, and the gate's hooks have begun no task in this worktree.",
        UNKNOWN_MEMORY: "The repository's memory has no such entry.",
        PORT_UNAVAILABLE: "The dashboard's port is taken, or may not be used.",
        EXPORT_FAILED: "The archive would be past a limit, or could not be written.",
        SIGNING_FAILED: "`ssh-keygen` is missing, or there is no key that it can sign with.",
        SECRET_NOT_SHARED: "`share push` detected a secret in the archive's files, and pushed nothing.",
        BASE_MISSING: "This clone lacks the base of the archive's review.",
        IMPORT_CONFLICT: "The ledger has another copy of the review, which the archive may not replace.",
        REVIEW_IMPORTED: "An imported review can only be read and, if an allowed signer signed it, carried from.",
        UNKNOWN_CONVERSATION: "No conversation of this worktree has this id, or several begin with it.",
        CONVERSATION_BUSY: "Another process has the conversation open, or it is in the middle of a turn.",
        CONVERSATION_DAMAGED: "The conversation's file cannot be read, or a newer version wrote it.",
        NOT_APPROVED: "The user, the guard or a hook refused a tool's call.",
        FILE_CHANGED: "The agent has not read the file, or it has changed since.",
        TOOL_FAILED: "A tool of the shell ran, and did not do its job.",
        UNKNOWN_JOB: "No command of this id runs on the live tree.",
        EXTENSION_INVALID: "A skill, a plugin, a custom tool or a tool server cannot be read or started.",
        INTERNAL: "A bug.",
    }
}
