//! The flags that choose a change, a review or a finding.

use std::path::PathBuf;

use clap::{Args, Subcommand, ValueEnum};
use proto::{Provider, Scope, Side};

use super::choice;

#[derive(Args)]
pub struct Change {
    /// What to compare [default: working-tree, or what --base or --commit implies]
    #[arg(long, value_parser = choice::<Scope>(), ignore_case = true)]
    pub scope: Option<Scope>,
    /// For scope branch: compare with the merge base of this [default: the default branch]
    #[arg(long, value_name = "REV")]
    pub base: Option<String>,
    /// For scope commit: which one [default: HEAD]
    #[arg(long, value_name = "REV")]
    pub commit: Option<String>,
    /// For scope branch: take the files on disk instead of HEAD
    #[arg(long)]
    pub uncommitted: bool,
    /// Only changes in this file or folder, from the repository's root; repeatable
    #[arg(long = "path", value_name = "PATH")]
    pub paths: Vec<String>,
    /// What the change is meant to do
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub requirement: Option<String>,
    /// The same from a file; a list under a heading "Acceptance criteria" gives the criteria
    #[arg(long, value_name = "FILE", conflicts_with = "requirement")]
    pub requirement_file: Option<PathBuf>,
    /// Something that reviewers must confirm; repeatable
    #[arg(long = "acceptance-criterion", value_name = "TEXT", allow_hyphen_values = true)]
    pub acceptance_criteria: Vec<String>,
    /// Where the code around the change comes from [default: auto]
    #[arg(long, value_parser = choice::<Provider>(), ignore_case = true)]
    pub provider: Option<Provider>,
    /// Take the configuration from this revision instead of the default branch
    #[arg(long, value_name = "REV")]
    pub trust: Option<String>,
    /// Serve only what changed since this review, and carry its coverage and findings for the rest
    #[arg(long, value_name = "ID")]
    pub since: Option<String>,
}

#[derive(Args)]
pub struct Review {
    /// The review [default: this worktree's latest]
    pub id: Option<String>,
}

#[derive(Args)]
pub struct OneSide {
    /// After the change, or before it
    #[arg(long, default_value = "candidate", value_parser = choice::<Side>(), ignore_case = true)]
    pub side: Side,
}

#[derive(ValueEnum, Clone, Copy, Default, PartialEq, Eq)]
pub enum Format {
    #[default]
    Terminal,
    Json,
    Markdown,
    Sarif,
    Rdjson,
    Summary,
    Html,
}

#[derive(Subcommand)]
pub enum FindingCommand {
    /// Record that you checked a finding, and it is real
    Verify(Judgement),
    /// Record that you checked a finding, and it is wrong
    Refute(Judgement),
    /// Set a finding aside; later ones of its role on the same code inherit this
    Dismiss(Judgement),
}

#[derive(Args)]
#[command(allow_missing_positional = true)]
pub struct Judgement {
    #[command(flatten)]
    pub review: Review,
    /// The finding's id, or ROLE/ID
    pub finding: String,
    /// Why; the report shows it
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub reason: String,
}
