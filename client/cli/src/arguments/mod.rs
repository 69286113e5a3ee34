//! The commands and their flags. `docs/cli.md` is generated from this file.

mod archive;
mod gate;
mod models;
mod shell;

use std::path::PathBuf;
use std::str::FromStr;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, ValueEnum};
use hosts::{GitHook, HOSTS, Host};
use proto::method::Collect;
use proto::{Provider, Scope, Severity, Side, Sides};
use strum::VariantNames;

pub use self::archive::{Export, ShareCommand, Signing, Verify};
pub use self::gate::{Gate, Memory, MemoryCommand, Waive};
pub use self::models::{Consult, Eval, Fix, Models, Reviewing};
pub use self::shell::Shell;

const AFTER_HELP: &str = "\
Examples:
  agent-review setup                   Set up this project for the coding agents that you use
  agent-review review                  Check your uncommitted work or, with none, your branch
  agent-review review --with claude    Have four reviewers read it too, on that host or model
  agent-review review --scope commit   Check the last commit
  agent-review report --format markdown

Wherever a review's ID is taken, it may be shortened, or left out for this worktree's latest.
Exit status: 0 success, 1 a negative verdict, 2 an error, 3 something asked for did not finish.";

/// Code review with frozen input, isolated reviewers, real evidence and a ledger
#[derive(Parser)]
#[command(name = "agent-review", version, after_help = AFTER_HELP, max_term_width = 110)]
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
    /// Send a batch of the daemon's spans to the collector
    #[command(name = proto::method::SEND_TRACES, hide = true)]
    SendTraces,
}

#[derive(Args)]
pub struct Setup {
    /// Do not ask. It does not trust the configuration
    #[arg(long, short)]
    pub yes: bool,
    /// Only this host, installed or not; repeatable [default: those that are installed]
    #[arg(long = "host", value_name = "HOST", value_parser = host(), value_delimiter = ',', ignore_case = true)]
    pub hosts: Vec<&'static Host>,
    /// For all your projects, in your own folders
    #[arg(long)]
    pub user: bool,
    /// Add the delivery gate, the guard, the verifier and `evolve`. With --remove, take out only those
    #[arg(long)]
    pub gate: bool,
    /// Check each commit or each push, beside the hooks that are there; repeatable
    #[arg(long = "git-hook", value_name = "HOOK", value_parser = choice::<GitHook>(), value_delimiter = ',', ignore_case = true, conflicts_with = "user")]
    pub git_hooks: Vec<GitHook>,
    /// Link the short name `ar`, which hands any call that is not ours to the archiver
    #[arg(long)]
    pub link_ar: bool,
    /// Show the diff, and change nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Exit with 1 if nothing is set up, or a file is not as setup would leave it
    #[arg(long, conflicts_with = "remove")]
    pub check: bool,
    /// Take out what setup put in, and nothing else
    #[arg(long)]
    pub remove: bool,
}

#[derive(Subcommand)]
pub enum HookCommand {
    /// Check the staged change; exit with 1 on a negative verdict, and with 0 on an error
    PreCommit,
    /// The same for each branch that Git lists on standard input
    PrePush,
    /// Deny a reviewer every tool but its own
    PreTool {
        /// Whose protocol standard input and output follow
        #[arg(long, value_parser = ["codex"])]
        host: String,
    },
    /// Put one event of a coding host to the delivery gate; always exit with 0
    Gate {
        /// Whose protocol standard input and output follow
        #[arg(long, value_parser = host(), ignore_case = true)]
        host: &'static Host,
    },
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

#[derive(Subcommand, Clone, Copy)]
pub enum DaemonCommand {
    /// Start it, unless it is running
    Start,
    /// Stop it; a running command is interrupted, and waiting ones go on after the next start
    Stop,
    /// Stop it and start it
    Restart,
    /// Say whether it is running, without starting it
    Status,
    /// Keep it running from login, as a systemd user unit or a launchd agent
    Install {
        /// Write the service's file, and leave enabling it to you
        #[arg(long)]
        no_start: bool,
    },
    /// Stop and remove that service; commands start the daemon when needed, as before
    Uninstall,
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

fn host() -> impl TypedValueParser<Value = &'static Host> {
    PossibleValuesParser::new(HOSTS.iter().map(|host| host.name))
        .try_map(|name| Host::named(&name).ok_or("no such host"))
}

/// One of a wire enum's names, which `--help` then lists.
fn choice<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantNames + FromStr<Err = strum::ParseError> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(T::VARIANTS).try_map(|name| name.parse::<T>())
}
