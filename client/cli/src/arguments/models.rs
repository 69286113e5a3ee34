//! The flags of the commands that call models.

use std::num::{NonZeroU32, NonZeroU64, NonZeroUsize};
use std::path::PathBuf;

use clap::Args;

use super::Review;

#[derive(Args, Default)]
#[command(next_help_heading = "Models")]
pub struct Models {
    /// A model of your configuration, or claude, codex, gemini, opencode or kilo; repeatable. SEAT=NAME fills one
    /// role, or the seat verifier, judge or fixer [default: `reviewer` of your configuration]
    #[arg(long, value_name = "REVIEWER", value_delimiter = ',')]
    pub with: Vec<String>,
    /// The most tokens, sent and received [default: 1000000]
    #[arg(long, value_name = "COUNT")]
    pub budget_tokens: Option<NonZeroU64>,
    /// The most cost, in the currency of the models' prices
    #[arg(long, value_name = "AMOUNT", value_parser = amount)]
    pub budget_cost: Option<f64>,
    /// The most time [default: 1800]
    #[arg(long, value_name = "SECONDS")]
    pub budget_seconds: Option<NonZeroU32>,
}

#[derive(Args)]
pub struct Reviewing {
    #[command(flatten)]
    pub models: Models,
    /// Add a panel: one model looks for omissions, one attacks, and a third passes or fails the change
    #[arg(long)]
    pub panel: bool,
    /// Do not have serious findings verified
    #[arg(long)]
    pub no_verify: bool,
    /// Begin anew, even if models left a review of this change unfinished
    #[arg(long)]
    pub fresh: bool,
    /// Call no model, even if your configuration names a reviewer
    #[arg(long, conflicts_with_all = ["with", "panel"])]
    pub no_models: bool,
}

#[derive(Args)]
pub struct Fix {
    #[command(flatten)]
    pub review: Review,
    /// Its id, or role/id
    pub finding: String,
    /// Write the patch into the working tree, unless a file that it edits has changed since the review
    #[arg(long)]
    pub apply: bool,
    /// Write the patch to this file
    #[arg(long, short, value_name = "FILE")]
    pub output: Option<PathBuf>,
    #[command(flatten)]
    pub models: Models,
}

#[derive(Args)]
pub struct Consult {
    /// The decision, with what the models need to know; `-` is standard input
    pub question: String,
    /// A file to show them too; repeatable
    #[arg(long = "file", value_name = "FILE")]
    pub files: Vec<PathBuf>,
    #[command(flatten)]
    pub models: Models,
}

#[derive(Args)]
pub struct Eval {
    /// A folder of cases, or the data of AACR-Bench
    pub folder: PathBuf,
    /// Only the first cases
    #[arg(long, value_name = "COUNT")]
    pub limit: Option<NonZeroUsize>,
    /// For AACR-Bench: where its clones are, as OWNER/NAME [default: `repositories`, beside the data]
    #[arg(long, value_name = "FOLDER")]
    pub repositories: Option<PathBuf>,
    /// For AACR-Bench: fetch the commits that are missing there from GitHub
    #[arg(long)]
    pub fetch: bool,
    /// Do not have serious findings verified
    #[arg(long)]
    pub no_verify: bool,
    #[command(flatten)]
    pub models: Models,
}

fn amount(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|amount: &f64| amount.is_finite() && *amount > 0.0)
        .ok_or("it must be a number above 0")
}
