//! Git: uncommitted work, history, remotes and hooks.

use proto::LOCK_FILES;
use proto::Permission::{Ask, Block};

use super::Call;
use super::table::{Harm, Row};
use crate::access::Access;
use crate::args::{Args, is_among};
use crate::judge::Place;
use crate::marks;
use crate::paths::{self, WILDCARDS};
use crate::shell::Shell;

const LOSES_WORK: Harm = Harm("throws away uncommitted work; commit it or use `git stash` instead");
const LOSES_UNTRACKED: Harm =
    Harm("deletes files of which Git has no copy; list them with `git clean -n`, and delete yours by name");
const LOSES_HISTORY: Harm = Harm("destroys history, or the means to recover it; leave that to the user");
const MAY_LOSE_COMMITS: Harm = Harm("can drop work that exists nowhere else; the user has to agree to that");
const FORCES: Harm = Harm("overwrites history on the remote; push a new commit or a new branch instead");
const DELETES_REMOTE: Harm = Harm("deletes a branch or a tag on the remote; the user has to agree to that");
const SKIPS_HOOKS: Harm = Harm("skips the repository's hooks; mend what they report instead");
pub const MOVES_HOOKS: Harm = Harm("switches off the repository's hooks; mend what they report instead");
const HIDES_EDITS: Harm =
    Harm("hides a file's edits from Git and from the gate; the user has to agree to that");
const SHOWS_SECRET: Harm = Harm("prints a stored credential; let Git use it by itself");
const PICKS_LOCK: Harm =
    Harm("puts another version of a lock file in place; have its package manager write it");

pub const ROWS: &[Row] = &[
    (
        Block,
        LOSES_WORK,
        &[
            "git reset --hard",
            "git checkout|switch -f|--force|--discard-changes",
            "git checkout-index -f|--force -a|--all",
            "git read-tree --reset -u",
            "git stash clear",
            "git submodule deinit -f|--force",
        ],
    ),
    (
        Block,
        LOSES_HISTORY,
        &[
            "git filter-branch|filter-repo !--analyze",
            "git-filter-repo|bfg",
            "git reflog expire|delete|drop",
            "git gc --prune=now|--prune=all",
            "git prune !-n",
            "git update-ref -d",
        ],
    ),
    (Block, FORCES, &["git push -f|--force|--mirror !-n"]),
    (Ask, FORCES, &["git push --force-with-lease !-n"]),
    (Ask, DELETES_REMOTE, &["git push -d|--delete|--prune !-n", "git push .. :*"]),
    (
        Ask,
        MAY_LOSE_COMMITS,
        &[
            "git branch -D",
            "git branch -d|--delete -f|--force",
            "git branch -f|--force .. main|master",
            "git update-ref HEAD|refs/heads/*",
            "git stash drop",
            "git worktree remove -f|--force",
        ],
    ),
    (Ask, SKIPS_HOOKS, &["git commit|push|merge --no-verify"]),
    (Ask, HIDES_EDITS, &["git update-index --assume-unchanged|--skip-worktree"]),
    (Block, MOVES_HOOKS, &["pre-commit|lefthook|husky uninstall"]),
    (Block, SHOWS_SECRET, &["git credential fill", "git credential-* get"]),
];

const GLOBAL_VALUED: &str = "-C -c --git-dir --work-tree --namespace --config-env";
const VALUED: &str =
    "-m --message -F --file -b -B -s --source -e --exclude -S -G --grep --author --output --format";

pub fn apply(shell: &mut Shell, call: &Call) -> Option<String> {
    if call.program != "git" {
        return None;
    }
    let (global, rest) = Args::leading(call.arguments, GLOBAL_VALUED);
    let Some((subcommand, rest)) = rest.split_first() else { return Some(marks::unknown()) };
    if global.values("-c --config-env").iter().any(|setting| is_hooks_path(setting)) {
        call.object(shell, Block, MOVES_HOOKS);
    }
    Some(shell.apart(|shell| {
        for folder in global.values("-C") {
            shell.judge.folder = shell.judge.locate(folder);
        }
        run(shell, call, subcommand, rest)
    }))
}

pub fn is_hooks_path(setting: &str) -> bool {
    paths::fits(setting, "core.hooksPath*")
}

fn run(shell: &mut Shell, call: &Call, subcommand: &str, words: &[String]) -> String {
    let args = Args::new(words, VALUED);
    let operands = &args.operands;
    match subcommand {
        "rev-parse" if args.has("--show-toplevel") => {
            let root = shell.judge.project().filter(|root| paths::is_within(&shell.judge.folder, root));
            return root.map_or_else(marks::unknown, String::from);
        }
        "ls-files" => return format!("./**/{}", operands.first().unwrap_or(&"*")),
        "push" if operands.iter().any(|name| name.starts_with('+')) => call.object(shell, Block, FORCES),
        "commit" if args.has("-n") => call.object(shell, Ask, SKIPS_HOOKS),
        "commit" => shell.judge.touch_all(&args.values("-F --file"), Access::Read),
        "apply" | "am" => super::patches::of_git(shell, call, &args),
        "clean" if !args.has("-n --dry-run") => clean(shell, call, &args),
        "restore"
            if args.has("--worktree -W") || !words.iter().any(|word| word == "--staged" || word == "-S") =>
        {
            let args = Args::new(words, "-s --source");
            discard(shell, call, &args, &args.operands);
        }
        "checkout" | "switch" if resets_main(words) => call.object(shell, Ask, MAY_LOSE_COMMITS),
        "checkout" if !args.has("-b -B --orphan") => {
            let is_path = |word: &&str| {
                word.contains('*') || word.starts_with(':') || shell.judge.exists(&shell.judge.locate(word))
            };
            let named: Vec<&str> = match args.before_dashes {
                Some(revisions) => args.operands_after(revisions).into(),
                None => operands.iter().copied().filter(is_path).collect(),
            };
            // `git checkout docs` may well mean a branch.
            let may_be_branch = args.before_dashes.is_none()
                && matches!(operands[..], [only] if !only.contains(['.', '/', '*']));
            match may_be_branch {
                true => named.iter().for_each(|path| discard_file(shell, call, path)),
                false => discard(shell, call, &args, &named),
            }
        }
        "rm" if args.has("--cached -n --dry-run") => {}
        "rm" if args.has("-f --force") => shell.judge.touch_all(operands, Access::RemoveTree),
        // Without force, these refuse to lose work.
        "rm" | "mv" => {
            for (at, operand) in operands.iter().enumerate() {
                let path = shell.judge.locate(operand);
                let is_destination = subcommand == "mv" && at + 1 == operands.len();
                if is_destination {
                    shell.judge.protect(&path, false)
                } else {
                    shell.judge.may_remove(&path)
                };
            }
        }
        "config" => {
            let is_query = args.has("--get --get-all -l --list") || operands.first() == Some(&"get");
            let writes = operands.len() > 1 || args.has("--unset --unset-all");
            if writes && !is_query && operands.iter().any(|name| is_hooks_path(name)) {
                call.object(shell, Block, MOVES_HOOKS);
            }
        }
        "submodule" if operands.first() == Some(&"foreach") => {
            let start = words.iter().position(|word| word == "foreach").unwrap_or_default();
            return shell.code(&Args::leading(&words[start + 1..], "").1.join(" "), "");
        }
        "rebase" => Args::new(words, "-x --exec")
            .values("-x --exec")
            .iter()
            .for_each(|script| drop(shell.code(script, ""))),
        "grep" if args.has("--no-index --untracked") => {
            shell.judge.touch_all(args.operands_after(usize::from(!args.has("-e"))), Access::Read)
        }
        _ if is_among(subcommand, "add show diff blame cat-file hash-object")
            || (subcommand == "log" && args.has("-p --patch")) =>
        {
            // `HEAD:.env`
            let named = operands.iter().filter(|word| !word.starts_with(":!") && !word.starts_with(":("));
            for path in named.filter_map(|word| word.rsplit(':').next()) {
                shell.judge.touch(path, Access::Read);
            }
        }
        _ => {}
    }
    shell.judge.touch_all(&args.values("--output"), Access::Replace);
    marks::unknown()
}

fn resets_main(words: &[String]) -> bool {
    let resetting = "-B -C --force-create";
    Args::new(words, resetting).value(resetting).is_some_and(|branch| is_among(branch, "main master"))
}

fn clean(shell: &mut Shell, call: &Call, args: &Args) {
    let is_whole = |word: &&str| Some(&*shell.judge.locate(word)) == shell.judge.project();
    if shell.judge.place(&shell.judge.folder) == Place::Scratch {
        return;
    }
    if args.operands.is_empty() || args.operands.iter().any(is_whole) {
        return call.object(shell, Block, LOSES_UNTRACKED);
    }
    for operand in &args.operands {
        let path = shell.judge.locate(operand);
        let untracked = shell.judge.work(&path).is_none_or(|work| work.iter().any(|file| !file.is_tracked));
        if shell.judge.may_remove(&path) && (untracked || operand.contains('*')) {
            call.object(shell, Block, LOSES_UNTRACKED);
        }
    }
}

/// `git restore` and `git checkout` of paths.
fn discard(shell: &mut Shell, call: &Call, args: &Args, named: &[&str]) {
    for word in named {
        let path = shell.judge.locate(word);
        let is_many =
            shell.judge.is_folder(&path) || (word.contains(WILDCARDS) && !shell.judge.exists(&path));
        if is_many || is_among(word, ". :/") {
            call.object(shell, Block, LOSES_WORK);
        } else if LOCK_FILES.contains(&paths::name(&path)) {
            call.object(shell, Ask, PICKS_LOCK);
        } else if !shell.judge.protect(&path, false) && !args.has("--ours --theirs") {
            discard_file(shell, call, word);
        }
    }
}

/// The edits may be the agent's own, or the user's.
fn discard_file(shell: &mut Shell, call: &Call, word: &str) {
    let path = shell.judge.locate(word);
    let is_edited = |work: Vec<crate::Work>| work.iter().any(|file| file.is_tracked && file.uncommitted);
    if word.contains(marks::ALL) || shell.judge.work(&path).is_some_and(is_edited) {
        call.object(shell, Ask, LOSES_WORK);
    }
}
