//! The flags of `export`, `verify` and `share`.

use std::path::PathBuf;

use clap::{ArgGroup, Args, Subcommand};

use super::Review;

#[derive(Args)]
pub struct Export {
    #[command(flatten)]
    pub review: Review,
    /// The archive to write: a tar file
    #[arg(long, short, value_name = "FILE")]
    pub output: PathBuf,
    #[command(flatten)]
    pub signing: Signing,
}

#[derive(Args)]
pub struct Signing {
    /// Sign it with the SSH key that signs your commits, or else your default one
    #[arg(long)]
    pub sign: bool,
    /// Sign it with this SSH key: a private one, or the public half of one in your agent
    #[arg(long, value_name = "FILE")]
    pub key: Option<PathBuf>,
}

#[derive(Args)]
#[command(group = ArgGroup::new("subject").required(true).args(["file", "commit"]))]
pub struct Verify {
    /// An archive that `export` wrote
    pub file: Option<PathBuf>,
    /// Also run its evidence again, in the sandbox, with this clone's own commands
    #[arg(long, conflicts_with = "commit")]
    pub rerun: bool,
    /// Say whether exactly this commit's content was reviewed, and how that ended
    #[arg(long, value_name = "REV")]
    pub commit: Option<String>,
    /// With --commit: exit with 3 if that review is incomplete
    #[arg(long, conflicts_with = "file")]
    pub require_complete: bool,
    /// Take the allowed signers and the commands from this revision instead of the default branch
    #[arg(long, value_name = "REV")]
    pub trust: Option<String>,
}

#[derive(Subcommand)]
pub enum ShareCommand {
    /// Push a review's archive, which holds the changed files, as a Git ref
    Push {
        #[command(flatten)]
        review: Review,
        #[command(flatten)]
        remote: Remote,
        #[command(flatten)]
        signing: Signing,
        /// Push it even if a secret is detected in its files
        #[arg(long)]
        allow_secrets: bool,
    },
    /// Fetch the reviews that are new to this clone, and import those that verify
    Fetch {
        #[command(flatten)]
        remote: Remote,
        /// Also those that were fetched before
        #[arg(long)]
        all: bool,
    },
}

#[derive(Args)]
pub struct Remote {
    /// A remote's name, or a repository's address
    #[arg(long, default_value = "origin")]
    pub remote: String,
}
