//! The ReviewBundle: everything that `prepare` froze. It never changes afterwards.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

use crate::{
    Command, Diagnostic, Digest, Impact, ObjectId, Policies, RepoConfig, RepoPath, ReviewId, Role, Since,
    Warning,
};

/// The immutable description of one review. It holds no name of a person and no absolute path.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Bundle {
    pub schema_version: String,
    pub review_id: ReviewId,
    /// Covers `contentId`, the request, and the trusted configuration and policies.
    pub snapshot_hash: Digest,
    /// Covers the base tree and each change's path, mode and content.
    pub content_id: Digest,
    pub request: Request,
    pub base: Base,
    pub baseline: Baseline,
    /// Sorted by path. The candidate is the base tree with these changes applied.
    pub files: Vec<ChangedFile>,
    pub roles: Vec<Role>,
    /// The trusted configuration's own commands, and those of its packs that apply here.
    pub commands: Vec<Command>,
    /// The ids of the commands that must answer before the review can be `CLEAN`.
    pub check_plan: Vec<String>,
    pub provider: Provider,
    /// Absent with provider `basic`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub impact: Option<Impact>,
    /// What the built-in checks observed.
    pub diagnostics: Vec<Diagnostic>,
    pub warnings: Vec<Warning>,
    pub provenance: Provenance,
    /// Present in a re-review.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub since: Option<Since>,
    /// Present in the review of a proposed fix.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix_of: Option<crate::FixOf>,
}

impl Bundle {
    pub fn command(&self, id: &str) -> Option<&Command> {
        self.commands.iter().find(|command| command.id == id)
    }

    pub fn has_panel(&self) -> bool {
        crate::PANEL_ROLES.iter().all(|seat| self.roles.iter().any(|role| role.as_str() == *seat))
    }

    pub fn file(&self, path: &RepoPath) -> Option<&ChangedFile> {
        self.files.binary_search_by(|file| file.path.cmp(path)).ok().map(|index| &self.files[index])
    }
}

/// What was asked for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    pub scope: Scope,
    /// Only changes at or below these paths; all changes if empty.
    pub paths: Vec<RepoPath>,
    pub requirement: Option<String>,
    pub criteria: Vec<Criterion>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Criterion {
    /// `AC1`, `AC2` and so on.
    pub id: String,
    pub text: String,
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display, EnumString, VariantNames,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum Scope {
    WorkingTree,
    Staged,
    Branch,
    Commit,
    /// What an agent has done since its prompt. The base is the files on disk at that prompt.
    Task,
}

/// Where the code around the change comes from.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display, EnumString, VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Provider {
    Auto,
    Basic,
    Native,
    Crg,
}

#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
    Display,
    EnumString,
    VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Side {
    #[default]
    Candidate,
    Base,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Base {
    /// Absent before the first commit. In scope task, `tree` may differ from this commit's.
    pub commit: Option<ObjectId>,
    pub tree: ObjectId,
}

/// The configuration that this review obeys.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Baseline {
    #[serde(flatten)]
    pub origin: BaselineOrigin,
    /// Empty where there is no file, or it is malformed.
    pub config: RepoConfig,
    /// What is wrong with the file, if anything.
    pub fault: Option<String>,
    #[serde(default, skip_serializing_if = "Policies::is_empty")]
    pub policies: Policies,
    /// Absent where the trusted commit has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dismissals: Option<crate::Dismissals>,
}

/// Where the trusted configuration came from.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BaselineOrigin {
    pub source: TrustSource,
    pub commit: Option<ObjectId>,
    /// Absent where there is no configuration file.
    pub digest: Option<Digest>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum TrustSource {
    /// There is no default branch.
    None,
    DefaultBranch,
    /// `--trust REV`.
    Revision,
    /// `agent-review trust`.
    Remembered,
}

impl TrustSource {
    /// Whether the user chose this configuration, rather than merely cloning it.
    pub fn is_consent(self) -> bool {
        matches!(self, Self::Revision | Self::Remembered)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Provenance {
    pub tool_version: String,
    /// Absent where the candidate is the index or the files on disk.
    pub candidate_commit: Option<ObjectId>,
    /// `base` as it was given, for a re-review to use again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base_revision: Option<String>,
    /// Whether the gate made it unasked, when an agent tried to finish.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub for_delivery: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChangedFile {
    /// The path in the candidate, or in the base for a deletion.
    pub path: RepoPath,
    pub status: FileStatus,
    /// The path in the base, for a rename.
    pub old_path: Option<RepoPath>,
    pub kind: FileKind,
    pub base: Option<FileVersion>,
    pub candidate: Option<FileVersion>,
    /// The changed lines, without surroundings. Empty for what is not text.
    pub hunks: Vec<Hunk>,
}

impl ChangedFile {
    pub fn base_path(&self) -> &RepoPath {
        self.old_path.as_ref().unwrap_or(&self.path)
    }

    pub fn summary(&self) -> FileSummary {
        FileSummary {
            path: self.path.clone(),
            status: self.status,
            old_path: self.old_path.clone(),
            kind: self.kind,
            additions: self.hunks.iter().map(|hunk| hunk.added).sum(),
            deletions: self.hunks.iter().map(|hunk| hunk.removed).sum(),
        }
    }
}

/// A changed file as replies and reports list it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FileSummary {
    pub path: RepoPath,
    pub status: FileStatus,
    pub old_path: Option<RepoPath>,
    pub kind: FileKind,
    pub additions: usize,
    pub deletions: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum FileStatus {
    Added,
    Modified,
    Deleted,
    Renamed,
    TypeChanged,
}

/// How a changed file reaches reviewers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum FileKind {
    Text,
    /// Text that is not UTF-8, shown with replacement characters.
    LossyText,
    Binary,
    /// A rename or a change of mode that leaves the bytes alone.
    SameContent,
    LockFile,
    Generated,
    LfsPointer,
    Submodule,
    /// Text past the size limit.
    TooLarge,
    /// UTF-16, or text that now holds NUL bytes.
    Undecodable,
}

impl FileKind {
    /// Reviewers are served every changed line.
    pub fn is_served(self) -> bool {
        matches!(self, Self::Text | Self::LossyText)
    }

    /// It may hold source that nobody can be shown, so the review cannot be `CLEAN`.
    pub fn is_unreadable(self) -> bool {
        matches!(self, Self::Submodule | Self::TooLarge | Self::Undecodable)
    }

    pub fn description(self) -> &'static str {
        match self {
            Self::Text => "text",
            Self::LossyText => "not UTF-8, decoded with replacements",
            Self::Binary => "binary",
            Self::SameContent => "content unchanged",
            Self::LockFile => "lock file",
            Self::Generated => "generated",
            Self::LfsPointer => "stored in Git LFS",
            Self::Submodule => "submodule, contents not read",
            Self::TooLarge => "text too large to serve",
            Self::Undecodable => "UTF-16, or text with NUL bytes",
        }
    }
}

/// The names of the files that a package manager alone should write.
pub const LOCK_FILES: &[&str] = &[
    "Cargo.lock",
    "Gemfile.lock",
    "Package.resolved",
    "Pipfile.lock",
    "Podfile.lock",
    "bun.lock",
    "composer.lock",
    "flake.lock",
    "go.sum",
    "gradle.lockfile",
    "mix.lock",
    "npm-shrinkwrap.json",
    "package-lock.json",
    "packages.lock.json",
    "pdm.lock",
    "pnpm-lock.yaml",
    "poetry.lock",
    "pubspec.lock",
    "uv.lock",
    "yarn.lock",
];

/// One side of a changed file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FileVersion {
    pub mode: Mode,
    /// The blob, or a submodule's commit.
    pub object_id: ObjectId,
    /// Of the blob's bytes, or of the digits of a submodule's commit.
    pub digest: Digest,
    /// In bytes.
    pub size: u64,
}

/// Git's file modes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display, EnumString)]
pub enum Mode {
    #[serde(rename = "100644")]
    #[strum(serialize = "100644")]
    File,
    #[serde(rename = "100755")]
    #[strum(serialize = "100755")]
    Executable,
    #[serde(rename = "120000")]
    #[strum(serialize = "120000")]
    Symlink,
    #[serde(rename = "160000")]
    #[strum(serialize = "160000")]
    Submodule,
}

/// `removed` lines from `baseLine` on were replaced by `added` lines from `candidateLine` on. Lines
/// count from 1. On a side with no lines, the number is that of the line after the gap.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Hunk {
    pub base_line: usize,
    pub removed: usize,
    pub candidate_line: usize,
    pub added: usize,
}
