//! The flags of the shell.

use clap::Args;

#[derive(Args)]
pub struct Shell {
    /// Send this one prompt or command, print the reply and exit; `-` reads it from standard input
    #[arg(long, short, value_name = "PROMPT", allow_hyphen_values = true)]
    pub prompt: Option<String>,
    /// One of the `models` in your configuration [default: `shell.model`, else main]
    #[arg(long, value_name = "MODEL")]
    pub with: Option<String>,
    /// Do not ask about this: edit, run, network, fetch, mcp or tool, or one of them, as in "run:cargo test"
    #[arg(long, value_name = "GRANT", num_args = 1..)]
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
