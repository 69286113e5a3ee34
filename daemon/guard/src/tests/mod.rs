//! Every command here is text to judge. None is ever run.

mod disk;
mod limits;

use proto::Permission::{self, Allow, Ask, Block};
use proto::{Guarded, ToolUse};

use self::disk::{Disk, ROOT, setting};
use crate::{Facts, Presence, Setting, Work, judge};

fn shell(command: &str) -> ToolUse {
    ToolUse::Shell { command: command.replace('⏎', "\n"), folder: None }
}

fn guarded(command: &str) -> Guarded {
    judge(&shell(command), &setting(), &Disk::default())
}

fn commands(table: &str) -> impl Iterator<Item = &str> {
    table.lines().filter(|line| !line.is_empty() && !line.starts_with("# "))
}

#[track_caller]
fn check(expected: Permission, table: &str) {
    let answers = commands(table).map(|command| (command, guarded(command)));
    let wrong: Vec<_> = answers
        .filter(|(_, answer)| answer.decision != expected || answer.reasons.is_empty() != (expected == Allow))
        .map(|(command, answer)| format!("{command}\n    {} {:?}", answer.decision, answer.reasons))
        .collect();
    assert!(wrong.is_empty(), "not {expected}:\n{}", wrong.join("\n"));
}

#[test]
fn ordinary_commands_are_allowed() {
    check(Allow, include_str!("allow.txt"));
}

#[test]
fn doubtful_commands_are_left_to_the_user() {
    check(Ask, include_str!("ask.txt"));
}

#[test]
fn harmful_commands_are_blocked() {
    check(Block, include_str!("block.txt"));
}

#[test]
fn tools_that_read_and_edit_follow_the_same_rules_on_paths() {
    for (path, to_read, to_edit) in [
        ("src/main.rs", Allow, Allow),
        (".env.example", Allow, Allow),
        ("app/[id]/page.tsx", Allow, Allow),
        ("/home/u/notes.txt", Allow, Allow),
        (".env", Block, Block),
        ("deploy/new/secrets.yaml", Block, Allow),
        (".claude/agents/agent-review-verify.md", Allow, Block),
        (".claude/agents/planner.md", Allow, Allow),
        ("keys/id_rsa", Block, Block),
        ("/home/u/.ssh/id_rsa.pub", Allow, Block),
        ("Cargo.lock", Allow, Block),
        ("src/../.agent-review/config.yaml", Allow, Block),
        ("/home/u/state/config.yaml", Allow, Block),
        ("/etc/hosts", Allow, Block),
    ] {
        let decide = |tool| judge(&tool, &setting(), &Disk::default()).decision;
        let paths = vec![path.to_owned()];
        let decisions = (decide(ToolUse::Read { paths: paths.clone() }), decide(ToolUse::Edit { paths }));
        assert_eq!(decisions, (to_read, to_edit), "{path}");
    }
}

#[test]
fn a_command_is_judged_where_it_runs() {
    for (folder, expected) in
        [("target", Allow), ("/tmp/work", Allow), ("src", Block), ("/home/u/other", Block)]
    {
        let tool = ToolUse::Shell { command: "rm -rf *".into(), folder: Some(folder.into()) };
        assert_eq!(judge(&tool, &setting(), &Disk::default()).decision, expected, "{folder}");
    }
}

#[test]
fn without_a_repository_the_callers_folder_is_the_project() {
    for (folder, command, expected) in [
        (ROOT, "rm -rf target src/main.rs", Allow),
        (ROOT, "rm -rf src", Ask),
        (ROOT, "rm -rf ../other", Block),
        ("/home/u", "rm -rf other", Block),
        ("/", "rm -rf etc", Block),
    ] {
        let setting = Setting { folder: folder.into(), worktree: None, ..setting() };
        assert_eq!(judge(&shell(command), &setting, &Disk::default()).decision, expected, "{command}");
    }
}

#[test]
fn only_a_rule_that_needs_git_asks_it() {
    let listings = |command: &str| {
        let disk = Disk::default();
        judge(&shell(command), &setting(), &disk);
        disk.listings.get()
    };
    let ordinary =
        "cargo test 2>&1 | tee run.log; git commit -am x; git checkout main; rm src/main.rs; cat src/*.rs";
    assert_eq!(listings(ordinary), 0);
    assert_eq!(listings("rm -rf target; rm -rf target/debug"), 1);
}

#[test]
fn reasons_say_what_was_seen_and_what_to_do_with_the_gravest_first() {
    assert_eq!(
        guarded("git stash drop; rm -r src; rm -r src").reasons,
        [
            "Deleting `src` loses uncommitted work, such as `src/edited.rs`; commit it first, or delete files by name.",
            "`git stash drop` can drop work that exists nowhere else; the user has to agree to that.",
        ]
    );
}

#[test]
fn a_reason_repeats_no_secret_and_no_control_character() {
    let token = format!("ghp_{}", "aB3dE6gH9jK2".repeat(3));
    let reason = guarded(&format!("git push -f {token} '\u{1b}[2J'")).reasons.concat();
    assert!(
        reason.starts_with("`git push -f ") && !reason.contains(&token) && !reason.contains('\u{1b}'),
        "{reason}"
    );
}

#[test]
fn spelling_out_what_is_invisible_cannot_make_a_reason_long() {
    let reason = guarded(&format!("git push -f a{}", "\u{200B}".repeat(100))).reasons.concat();
    assert!(reason.starts_with("`git push -f a<U+200B>") && reason.len() < 300, "{reason}");
}
