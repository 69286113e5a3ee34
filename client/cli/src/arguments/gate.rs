//! The flags of the delivery gate, and of the memory.

use clap::{Args, Subcommand};
use proto::{ReviewId, WaiverKind};

use super::choice;

#[derive(Args)]
pub struct Gate {
    /// Give up after this long, with "not verified" [default: wait to the end]
    #[arg(long, value_name = "SECONDS")]
    pub wait: Option<u32>,
    /// Run this review's panel for a hook, which may not live to see its end
    #[arg(long, hide = true, value_parser = |id: &str| Ok::<_, String>(ReviewId::new(id)))]
    pub panel_of: Option<ReviewId>,
}

#[derive(Args)]
pub struct Waive {
    /// The layer to let the present content through: the checks, or the review
    #[arg(value_parser = choice::<WaiverKind>(), ignore_case = true)]
    pub kind: WaiverKind,
    /// Why; every later brief quotes it, until its question is closed
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub reason: String,
}

#[derive(Args)]
pub struct Memory {
    #[command(subcommand)]
    pub command: Option<MemoryCommand>,
}

#[derive(Subcommand)]
pub enum MemoryCommand {
    /// Show the open questions and the principles [default]
    List {
        /// Closed entries too
        #[arg(long)]
        all: bool,
    },
    /// Add an open question
    Add {
        /// A sentence or two
        text: String,
        /// Add an engineering principle instead
        #[arg(long)]
        principle: bool,
    },
    /// Take an entry out of later briefs
    Close {
        /// Such as M1
        id: String,
        /// How it was settled
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        reason: Option<String>,
    },
}
