//! The commands and their flags. `docs/cli.md` is generated from them.

mod archive;
mod evidence;
mod gate;
pub mod help;
mod models;
mod review;
mod setup;
mod shell;

use std::path::PathBuf;
use std::str::FromStr;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Parser, Subcommand};
use proto::Severity;
use proto::method::Collect;
use strum::VariantNames;

pub use self::archive::{Export, ShareCommand, Signing, Verify};
pub use self::evidence::{EvidenceCommand, OneEvidence};
pub use self::gate::{Gate, Memory, MemoryCommand, Waive};
pub use self::models::{Consult, Eval, Fix, Models, Reviewing};
pub use self::review::{Change, FindingCommand, Format, Judgement, OneSide, Review};
pub use self::setup::{DaemonCommand, HookCommand, Setup};
pub use self::shell::Shell;

/// Code review with frozen input, isolated reviewers, real evidence and a ledger
#[derive(Parser)]
#[command(name = "agent-review", version, max_term_width = help::WIDTH)]
pub struct Arguments {
    /// Any folder of the worktree [default: the present folder]
    #[arg(long, global = true, value_name = "PATH", help_heading = "Global options")]
    pub repository: Option<PathBuf>,
    /// Print one JSON document, for a failure too
    #[arg(long, global = true, help_heading = "Global options")]
    pub json: bool,
    #[command(subcommand)]
    pub command: Command,
}

impl Arguments {
    pub(crate) fn wants_json(&self) -> bool {
        match self.command {
            Command::Review { format, .. }
            | Command::Finalize { format, .. }
            | Command::Report { format, .. } => self.json || format == Format::Json,
            _ => self.json,
        }
    }
}

#[derive(Subcommand)]
pub enum Command {
    /// Set up the configuration, and the review tools in your coding agents
    Setup(Setup),
    /// Freeze a change, run its checks and its reviewers, and print the report, in one step
    Review {
        #[command(flatten)]
        change: Change,
        /// The least severity of an open finding that makes the exit status 1
        #[arg(long, value_name = "SEVERITY", default_value = "HIGH", value_parser = choice::<Severity>(), ignore_case = true)]
        fail_on: Severity,
        /// Exit with 3 if the review is incomplete, as when a role was not reviewed
        #[arg(long)]
        require_complete: bool,
        /// Do not run the planned checks
        #[arg(long)]
        no_checks: bool,
        /// How to print the report
        #[arg(long, value_enum, default_value_t, ignore_case = true)]
        format: Format,
        #[command(flatten)]
        reviewing: Reviewing,
    },
    /// Talk to a coding agent whose edits you approve, and whose work passes the gate
    Shell(Shell),
    /// Say whether the working tree may be delivered: its checks pass, and a risky change is reviewed
    Gate(Gate),
    /// Let the present content through one layer of the gate, on the record
    Waive(Waive),
    /// Say whether the guard would let an agent run a shell command; nothing is run
    Guard {
        /// As the agent would type it, in this folder
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        command: String,
    },
    /// Print what a new conversation is told: open questions and your principles
    Brief,
    /// List, add and close this repository's open questions and principles
    Memory(Memory),
    /// Propose changes to policies and checks, from the findings, dismissals and waivers that recur
    Evolve {
        /// Write the patch to this file
        #[arg(long, short, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Have a model fix a finding in a scratch copy, test the result, and print the patch
    #[command(allow_missing_positional = true)]
    Fix(Fix),
    /// Put a risky decision to several models, and sum up where they agree and differ
    Consult(Consult),
    /// Score a reviewer on changes whose findings are known
    Eval(Eval),
    /// Print a review's report
    Report {
        #[command(flatten)]
        review: Review,
        /// How to print the report
        #[arg(long, value_enum, default_value_t, ignore_case = true)]
        format: Format,
        /// As it stood after this event: the `asOf` of an earlier report
        #[arg(long, value_name = "EVENT")]
        as_of: Option<u64>,
    },
    /// Show the changed symbols with their callers, the related tests and the new imports
    Impact(Review),
    /// Show a review's progress, and which files have changed since it was frozen
    Status(Review),
    /// Print a review's drift whenever it changes, until Ctrl-C; with --json, one document a line
    Watch(Review),
    /// Serve a live dashboard of all your reviews on this machine's loopback, until Ctrl-C
    Ui {
        /// The port to listen on [default: a free one]
        #[arg(long)]
        port: Option<u16>,
        /// Also let an editor's extension run the shell's agent in this worktree, with a token of its own
        #[arg(long)]
        bridge: bool,
        /// Also stop when standard input closes, and so with the program that started it
        #[arg(long)]
        attached: bool,
    },
    /// Be an editor's coding agent: speak the Agent Client Protocol on standard input and output
    Acp {
        /// One of your `models` [default: `shell.model`, or `main`]
        #[arg(long, value_name = "MODEL")]
        with: Option<String>,
    },
    /// List this worktree's reviews, newest first
    List {
        /// Those of every worktree
        #[arg(long)]
        all: bool,
        /// How many
        #[arg(long, default_value_t = 20)]
        limit: u32,
    },
    /// List the findings that are new, remain or are gone between two reviews
    Diff {
        /// The earlier review
        from: String,
        #[command(flatten)]
        review: Review,
    },
    /// Verify, refute or dismiss a finding
    #[command(subcommand)]
    Finding(FindingCommand),
    /// Print .agent-review/dismissals.txt with a review's dismissals added, to commit for the whole team
    Dismissals {
        #[command(flatten)]
        review: Review,
        /// Write it to this file instead, if there is something to add
        #[arg(long, short, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Count what became of the findings, by role and by model, with time and tokens
    Stats {
        /// Those of every repository
        #[arg(long)]
        all: bool,
    },
    /// Show the configuration on disk, and trust it in this repository without committing it
    Trust {
        /// Do not ask at a terminal
        #[arg(long, short)]
        yes: bool,
        /// Forget all trust given in this repository
        #[arg(long, conflicts_with = "yes")]
        revoke: bool,
    },
    /// Say which sandbox and limits commands get on this machine, and try each host's MCP servers
    Doctor {
        /// Also try each of the repository's commands on HEAD
        #[arg(long)]
        run: bool,
        /// Take the configuration from this revision instead of the default branch
        #[arg(long, value_name = "REV", requires = "run")]
        trust: Option<String>,
    },
    /// Freeze a change, and open a review of it
    Prepare(Change),
    /// Run the planned checks and leave the review open, so that reviewers are shown the results
    Check(Review),
    /// Print one page of what a role is shown
    Context {
        #[command(flatten)]
        review: Review,
        /// correctness, security, architecture, test, or one of the repository's own
        #[arg(long)]
        role: String,
        /// The previous page's cursor
        #[arg(long)]
        cursor: Option<String>,
    },
    /// Print a frozen file
    #[command(allow_missing_positional = true)]
    Read {
        #[command(flatten)]
        review: Review,
        /// From the repository's root
        path: String,
        #[command(flatten)]
        side: OneSide,
    },
    /// Find lines in the frozen files
    #[command(allow_missing_positional = true)]
    Search {
        #[command(flatten)]
        review: Review,
        /// Text to find within a line
        pattern: String,
        /// Read the pattern as a regular expression
        #[arg(long)]
        regex: bool,
        /// Match either letter case
        #[arg(long, short)]
        ignore_case: bool,
        /// Only this file or folder, from the repository's root
        #[arg(long)]
        path: Option<String>,
        #[command(flatten)]
        side: OneSide,
        /// The previous page's cursor
        #[arg(long)]
        cursor: Option<String>,
    },
    /// Print a symbol's definitions in the frozen files, or its callers
    #[command(allow_missing_positional = true)]
    Symbol {
        #[command(flatten)]
        review: Review,
        /// Such as `total` or `Cart.total`
        name: String,
        /// Only definitions in this file or folder, from the repository's root
        #[arg(long)]
        path: Option<String>,
        /// List the lines that call it
        #[arg(long)]
        callers: bool,
        /// The previous page's cursor
        #[arg(long)]
        cursor: Option<String>,
    },
    /// Hand in a role's findings
    Submit {
        #[command(flatten)]
        review: Review,
        /// correctness, security, architecture, test, or one of the repository's own
        #[arg(long)]
        role: String,
        /// From the context that was reviewed
        #[arg(long, value_name = "HASH")]
        snapshot_hash: String,
        /// The submission, as JSON; `-` is standard input
        #[arg(long)]
        file: PathBuf,
    },
    /// List, run and cancel trusted commands on the frozen files
    #[command(subcommand)]
    Evidence(EvidenceCommand),
    /// Run the planned checks that are missing, close submissions and print the report
    Finalize {
        #[command(flatten)]
        review: Review,
        /// Do not run or await the planned checks
        #[arg(long)]
        no_checks: bool,
        /// How to print the report
        #[arg(long, value_enum, default_value_t, ignore_case = true)]
        format: Format,
    },
    /// Print everything that a review froze, as JSON
    Bundle(Review),
    /// Write a review as one archive that anyone can verify, and perhaps sign it
    Export(Export),
    /// Recompute everything in an archive, or say whether a commit's content was reviewed
    Verify(Verify),
    /// Verify an archive, and add its review to this repository's
    Import {
        /// An archive that `export` wrote
        file: PathBuf,
    },
    /// Push and fetch reviews as Git refs
    #[command(subcommand)]
    Share(ShareCommand),
    /// Copy the ledger and the frozen files into a new folder, while reviews go on
    Backup {
        /// It must be new or empty. To restore, use it as AGENT_REVIEW_HOME
        folder: PathBuf,
    },
    /// Remove old reviews, the frozen files that only they need, and the code index; nothing else ever removes any
    Gc {
        /// Keep reviews that were used in this many days
        #[arg(long, value_name = "DAYS", default_value_t = Collect::KEEP_DAYS)]
        keep_days: u32,
        /// Keep this many of each worktree's latest reviews, however old
        #[arg(long, value_name = "COUNT", default_value_t = Collect::KEEP_LATEST)]
        keep_latest: u32,
        /// Only count the reviews that would go
        #[arg(long)]
        dry_run: bool,
    },
    /// Serve the review tools to a coding host, over standard input and output
    Mcp {
        /// Let this server read and submit as one role only
        #[arg(long)]
        role: Option<String>,
        /// Serve the tools of the command that started this host
        #[arg(long, hide = true, conflicts_with = "role")]
        relay: Option<String>,
    },
    /// What Git and coding hosts call, once `setup` has told them to
    #[command(subcommand)]
    Hook(HookCommand),
    /// Start, stop or look at the daemon; any other command starts it when needed
    #[command(subcommand)]
    Daemon(DaemonCommand),
    /// Print the script that completes these commands in your shell
    Completions {
        /// Whose script
        #[arg(value_enum, ignore_case = true)]
        shell: clap_complete::Shell,
    },
    /// Write the man pages, the completions and the highlighter's licences, for a release archive
    #[command(hide = true)]
    ReleaseFiles { folder: PathBuf },
    /// Send a batch of the daemon's spans to the collector
    #[command(name = proto::method::SEND_TRACES, hide = true)]
    SendTraces,
}

/// One of a wire enum's names, which `--help` then lists.
fn choice<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantNames + FromStr<Err = strum::ParseError> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(T::VARIANTS).try_map(|name| name.parse::<T>())
}
