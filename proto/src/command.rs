//! A command that a review may run, as a configuration or a pack declares it.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::Display;

use crate::{RepoPath, Role};

/// The variables through which version managers and toolchains are found. Every command gets the
/// caller's values without asking, since none of them holds a secret.
pub const TOOLCHAIN_VARIABLES: [&str; 20] = [
    "PATH",
    "HOME",
    "LANG",
    "ASDF_DATA_DIR",
    "CARGO_HOME",
    "CONDA_PREFIX",
    "COREPACK_HOME",
    "GOMODCACHE",
    "GOPATH",
    "GOROOT",
    "GRADLE_USER_HOME",
    "JAVA_HOME",
    "MISE_DATA_DIR",
    "PYENV_ROOT",
    "PYENV_VERSION",
    "RBENV_ROOT",
    "RUSTUP_HOME",
    "RUSTUP_TOOLCHAIN",
    "VIRTUAL_ENV",
    "VOLTA_HOME",
];

/// What programs need in order to work at all on this system: without `SYSTEMROOT`, Windows cannot even
/// open a socket. The daemon keeps these from its start, and hands them to `git` and to every command.
pub const SYSTEM_VARIABLES: &[&str] = if cfg!(windows) { &WINDOWS_VARIABLES } else { &[] };

const WINDOWS_VARIABLES: [&str; 20] = [
    "APPDATA",
    "COMSPEC",
    "HOMEDRIVE",
    "HOMEPATH",
    "LOCALAPPDATA",
    "NUMBER_OF_PROCESSORS",
    "OS",
    "PATHEXT",
    "PROCESSOR_ARCHITECTURE",
    "PROGRAMDATA",
    "PROGRAMFILES",
    "PROGRAMFILES(X86)",
    "PROGRAMW6432",
    "SYSTEMDRIVE",
    "SYSTEMROOT",
    "TEMP",
    "TMP",
    "USERNAME",
    "USERPROFILE",
    "WINDIR",
];

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Command {
    /// Letters, digits, `.`, `_` and `-`.
    pub id: String,
    /// The program and its arguments. No shell reads them. `{files}`, `{report}`, `{reproduction}`,
    /// `{reproductionName}` and `{reproductionFolder}` are filled in.
    pub argv: Vec<String>,
    /// Tells reviewers what the command shows. Default: `argv`.
    pub description: Option<String>,
    /// The folder to run in, from the repository's root. Default: the root.
    pub cwd: Option<RepoPath>,
    /// Variables to set.
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// Variables to take from the caller. Needs the user's trust.
    #[serde(default)]
    pub pass_env: Vec<String>,
    /// Whether the command needs the network. Needs the user's trust.
    #[serde(default)]
    pub network: bool,
    /// Outside folders that the command reads: absolute, or from `~/`. Needs the user's trust.
    #[serde(default)]
    pub mounts: Vec<String>,
    /// Argument lists to run first, in order, such as a build. If one fails the result is `ERROR`,
    /// which is blamed on the change if the base builds.
    #[serde(default)]
    pub before: Vec<Vec<String>>,
    /// Commands with the same lock never overlap.
    pub lock: Option<String>,
    /// For one run, `before` included.
    #[serde(default = "default_timeout")]
    pub timeout_seconds: u64,
    /// Makes it a planned check, which `review` and `finalize` run.
    #[serde(default)]
    pub on_review: bool,
    /// Whether the delivery gate runs it. Default: as `onReview`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub on_gate: Option<bool>,
    /// It is fast, so run it in the background after an agent's edits.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub on_edit: bool,
    /// Plan it only when a changed file matches one of these patterns. They also choose `{files}`.
    #[serde(default)]
    pub paths: Vec<String>,
    /// The pattern of paths at which a reviewer's test file may be laid.
    pub reproduction: Option<String>,
    /// How to read tests or diagnostics from its output.
    pub parser: Option<Parser>,
    /// For parser `regex`: named groups `path` and `message`, and perhaps `line`, `level` and `rule`.
    pub pattern: Option<String>,
    /// Patterns of the files that it writes for the parser. Default: `{report}`, or else its output.
    #[serde(default)]
    pub reports: Vec<String>,
    /// The roles whose context shows its result as a planned check. An unknown one is the warning
    /// `POLICY_NOT_USED`. Default: all.
    #[serde(default)]
    pub roles: Vec<Role>,
    /// Look for programs in the project's virtual environment and `node_modules/.bin` first.
    #[serde(default)]
    pub project_tools: bool,
    /// Do not try the change's new tests on the base's source.
    #[serde(default)]
    pub skip_bite: bool,
    /// In a pack: offer it only where one of these holds.
    #[serde(default)]
    pub when: Vec<Condition>,
}

fn default_timeout() -> u64 {
    300
}

impl Command {
    /// Whether it reaches beyond the snapshot, which cloning a repository must not grant.
    pub fn needs_consent(&self) -> bool {
        self.shares_outside_state() || !self.pass_env.is_empty()
    }

    /// Whether something that no snapshot holds can decide its result.
    pub fn shares_outside_state(&self) -> bool {
        self.network || !self.mounts.is_empty()
    }

    /// The argument lists of `before`, and then its own.
    pub fn steps(&self) -> impl Iterator<Item = &Vec<String>> {
        self.before.iter().chain([&self.argv])
    }

    /// The folder that it runs in, which is empty for the root.
    pub fn folder(&self) -> RepoPath {
        self.cwd.as_ref().and_then(RepoPath::normalized).unwrap_or_default()
    }
}

/// Holds if the base or the candidate has the file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Condition {
    /// From the pack's folder.
    pub file: RepoPath,
    /// Text that the file must hold.
    pub contains: Option<String>,
}

impl Condition {
    /// Given the text of its file.
    pub fn is_met_by(&self, text: &str) -> bool {
        self.contains.as_ref().is_none_or(|wanted| text.contains(wanted))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Parser {
    Sarif,
    Checkstyle,
    Eslint,
    Ruff,
    Mypy,
    Tsc,
    Cargo,
    GoVet,
    Regex,
    Junit,
    Jest,
    GoTest,
    Libtest,
}

impl Parser {
    /// Whether it gives tests, rather than diagnostics.
    pub fn names_tests(self) -> bool {
        matches!(self, Self::Junit | Self::Jest | Self::GoTest | Self::Libtest)
    }
}
