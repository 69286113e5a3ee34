//! The layout of `--help`: the everyday commands first, with examples, and the rest in groups.

use clap::builder::Styles;
use clap::{Command, CommandFactory};

use super::Arguments;

pub(super) const WIDTH: usize = 110;
const NARROWEST: usize = 80;

const EVERYDAY: &[&str] = &["setup", "review", "report", "finding", "fix", "ui", "shell", "doctor"];

const GROUPS: &[(&str, &[&str])] = &[
    ("Look at reviews", &["list", "status", "watch", "impact", "diff", "stats", "bundle"]),
    (
        "Review step by step",
        &["prepare", "check", "context", "read", "search", "symbol", "submit", "evidence", "finalize"],
    ),
    ("Share", &["export", "verify", "import", "share", "dismissals"]),
    ("The delivery gate", &["gate", "waive", "guard", "brief", "memory", "evolve"]),
    ("Models", &["consult", "eval"]),
    ("This machine", &["trust", "daemon", "backup", "gc", "completions"]),
    ("For hosts and editors", &["mcp", "acp", "hook"]),
];

/// A command's arguments, and what they do.
pub type Example = (&'static str, &'static str);

const FIRST_EXAMPLES: &[Example] = &[
    ("setup", "Add your tests and your coding agents"),
    ("review", "Check uncommitted work, or your branch"),
    ("review --with claude", "Have four reviewers read it too"),
    ("review --scope commit", "Check the last commit"),
    ("ui", "Read the results in a browser"),
];

/// Each is shown in the help of its first word.
const EXAMPLES: &[Example] = &[
    ("setup --dry-run", "See what would be written"),
    ("setup --host claude --gate", "One host, with the delivery gate"),
    ("setup --git-hook pre-push", "Check each push"),
    ("review --scope staged", "What you are about to commit"),
    ("review --base main --uncommitted", "Your branch, with the edits on disk"),
    ("review --with codex --requirement-file task.md", "Four reviewers, who know the goal"),
    ("report --format markdown", "For a pull request"),
    ("report --format html > review.html", "One file, for a browser"),
    ("finding dismiss retry-key --reason 'Never retried'", "Set it aside, here and later"),
    ("fix retry-key --with claude", "Print a tested patch"),
    ("fix retry-key --with claude --apply", "Write it into your files"),
    ("shell --continue", "Go on with the latest conversation"),
    ("shell --prompt 'Explain the open findings'", "One answer, for a script"),
    ("doctor --run", "Find out why a command fails in the sandbox"),
    ("context --role test", "The first page, which also shows what a submission looks like"),
    ("submit --role test --snapshot-hash HASH --file findings.json", "With the hash that `context` printed"),
    ("evidence run unit --side both", "Is the failure new?"),
    ("evidence run unit --finding retry-key", "Support a finding with a failing test"),
    (
        "evidence run one-test --reproduction proof.py --as tests/new.py",
        "Run a test of your own on both sides",
    ),
    ("export --output review.tar --sign", "The latest review, under your SSH key"),
    ("verify review.tar --rerun", "Check it, and run its tests again"),
    ("verify --commit HEAD", "Was exactly this content reviewed?"),
    ("completions fish > ~/.config/fish/completions/agent-review.fish", "Install them"),
];

pub const NOTES: &str = "\
Wherever a review's ID is taken, it may be shortened, or left out for this worktree's latest.
Exit status: 0 success, 1 a negative verdict, 2 an error, 3 something asked for did not finish.";

/// The parser, with everything that its help shows.
pub fn command() -> Command {
    let parser = Arguments::command();
    let mut sections = vec![listing(&parser, "Everyday commands", EVERYDAY), examples(FIRST_EXAMPLES)];
    sections.extend(GROUPS.iter().map(|(title, names)| listing(&parser, title, names)));
    let (usage, options) = ("{about}\n\n{usage-heading} {usage}", heading("Options") + "{options}");
    let template = format!("{usage}\n\n{}\n{options}{{after-help}}", sections.join("\n"));
    parser.help_template(template).after_help(NOTES).mut_subcommands(with_examples)
}

fn with_examples(command: Command) -> Command {
    let own = examples_of(&[command.get_name()]);
    if own.is_empty() { command } else { command.after_help(examples(&own)) }
}

/// For the subcommand that these names lead to; with none, for the program.
pub fn examples_of(names: &[&str]) -> Vec<Example> {
    let is_own = |(words, _): &Example| words.split(' ').take(names.len()).eq(names.iter().copied());
    if names.is_empty() { FIRST_EXAMPLES } else { EXAMPLES }.iter().copied().filter(is_own).collect()
}

/// Clap has one heading for all subcommands, so each group is laid out as a command of its own.
fn listing(parser: &Command, title: &str, names: &[&str]) -> String {
    let members = names.iter().filter_map(|name| parser.find_subcommand(name)).cloned();
    let mut group = Command::new("group")
        .subcommands(members.enumerate().map(|(place, member)| member.display_order(place)))
        .disable_help_subcommand(true)
        .max_term_width(WIDTH)
        .help_template(heading(title) + "{subcommands}");
    group.render_help().ansi().to_string()
}

/// A comment stands above its command if beside it some line would be wrapped, and so spoilt for copying.
fn examples(examples: &[Example]) -> String {
    let width = examples.iter().map(|(words, _)| words.len()).max().unwrap_or_default();
    let beside = |(words, effect): &Example| format!("  agent-review {words:width$}  # {effect}\n");
    let above = |(words, effect): &Example| format!("  # {effect}\n  agent-review {words}\n");
    let fits = examples.iter().all(|example| beside(example).trim_end().len() <= NARROWEST);
    let lines = examples.iter().map(|example| if fits { beside(example) } else { above(example) });
    heading("Examples") + &lines.collect::<String>()
}

fn heading(title: &str) -> String {
    let style = *Styles::styled().get_header();
    format!("{style}{title}:{style:#}\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_command_is_listed_once() {
        let parser = Arguments::command();
        let visible = parser.get_subcommands().filter(|command| !command.is_hide_set());
        let mut visible: Vec<&str> = visible.map(Command::get_name).collect();
        let mut listed: Vec<&str> =
            GROUPS.iter().flat_map(|(_, names)| *names).chain(EVERYDAY).copied().collect();
        visible.sort_unstable();
        listed.sort_unstable();
        assert_eq!(listed, visible);
    }

    #[test]
    fn examples_fit_a_narrow_terminal() {
        let parser = command();
        let own = parser.get_subcommands().filter_map(Command::get_after_help).map(ToString::to_string);
        for text in own.chain([examples(FIRST_EXAMPLES)]) {
            assert!(text.lines().all(|line| line.len() <= NARROWEST), "{text}");
        }
    }
}
