//! The flags of `evidence`.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use proto::Sides;

use super::{Review, choice};

#[derive(Subcommand)]
pub enum EvidenceCommand {
    /// Show what may be run, and what has been
    List(Review),
    /// Run a command and show its output as it comes; Ctrl-C cancels
    #[command(allow_missing_positional = true)]
    Run {
        #[command(flatten)]
        review: Review,
        /// As `evidence list` shows it
        command_id: String,
        /// The finding to support; both sides then run
        #[arg(long)]
        finding: Option<String>,
        /// After the change, before it, or both with a comparison
        #[arg(long, default_value = "candidate", value_parser = choice::<Sides>(), ignore_case = true)]
        side: Sides,
        /// A test file to lay over both sides, for a command that takes one; `-` is standard input
        #[arg(long, value_name = "FILE", requires = "laid_at")]
        reproduction: Option<PathBuf>,
        /// Where to lay it: a new path, from the repository's root
        #[arg(long = "as", value_name = "PATH", requires = "reproduction")]
        laid_at: Option<String>,
        /// Run it even if an identical run has passed
        #[arg(long)]
        fresh: bool,
        /// Queue it and return at once
        #[arg(long)]
        no_wait: bool,
    },
    /// Print a run's result and output, waiting for it if need be
    Show(OneEvidence),
    /// End a run that waits or is under way
    Cancel(OneEvidence),
}

#[derive(Args)]
#[command(allow_missing_positional = true)]
pub struct OneEvidence {
    #[command(flatten)]
    pub review: Review,
    /// Such as E1
    pub evidence_id: String,
}
