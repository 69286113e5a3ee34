//! The flags of the shell.

use clap::Args;

const KINDS: [&str; 8] = ["edit", "read", "run", "network", "fetch", "mcp", "tool", "team"];

#[derive(Args)]
pub struct Shell {
    /// Send this one prompt or command, print the reply and exit; `-` reads it from standard input
    #[arg(long, short, value_name = "PROMPT", allow_hyphen_values = true)]
    pub prompt: Option<String>,
    /// One of the `models` in your configuration [default: `shell.model`, else main]
    #[arg(long, value_name = "MODEL")]
    pub with: Option<String>,
    /// Do not ask about this kind of act (edit, read, run, network, fetch, mcp, tool, team), or one act, as in "run:cargo test"
    #[arg(long, value_name = "GRANT", num_args = 1.., value_parser = grant)]
    pub allow: Vec<String>,
    /// Resume this worktree's latest conversation
    #[arg(long = "continue", short = 'c', group = "stored")]
    pub latest: bool,
    /// Resume this conversation; its id may be shortened
    #[arg(long, value_name = "ID", group = "stored")]
    pub resume: Option<String>,
    /// List this worktree's conversations, newest first
    #[arg(long, group = "stored", conflicts_with_all = ["prompt", "with", "allow"])]
    pub list: bool,
    /// Delete this conversation
    #[arg(long, value_name = "ID", group = "stored", conflicts_with_all = ["prompt", "with", "allow"])]
    pub forget: Option<String>,
}

/// A slip would otherwise show only as a refusal, in the middle of the work.
fn grant(text: &str) -> Result<String, String> {
    match text.split_once(':') {
        None if KINDS.contains(&text) || text.starts_with("trust-") => Ok(text.into()),
        Some((kind, what)) if kind != "edit" && KINDS.contains(&kind) && !what.is_empty() => Ok(text.into()),
        _ => Err(format!("a grant is KIND or KIND:WHAT, and the kinds are {}", KINDS.join(", "))),
    }
}
