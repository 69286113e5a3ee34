//! Asks about a submodule or nested repository. Any command in the sandbox can write its configuration, so Git is
//! never left to look into one by itself: it would run the filters that are named there.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use app::ports::Env;
use bstr::ByteSlice;
use proto::{RepoPath, Result};

use super::command::{self, fields, git};

pub const LIST_INDEX: [&str; 5] = ["ls-files", "--stage", "-v", "-z", "--sparse"];
const STATUS: [&str; 4] = ["status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=dirty"];
const EMPTY_VARIABLE: &str = "AGENT_REVIEW_EMPTY";

/// Those in the output of [`LIST_INDEX`].
pub fn among(index: &[u8]) -> BTreeSet<RepoPath> {
    let links = fields(index).filter(|entry| entry.get(2..9) == Some(b"160000 "));
    links.filter_map(|entry| Some(RepoPath::from_bytes(entry.split_once_str("\t")?.1))).collect()
}

/// Whether it holds work beyond its HEAD, or Git cannot say.
pub fn holds_more(above: &Path, nested: &RepoPath, env: &Env) -> bool {
    let folder = crate::files::below(above, nested);
    let is_linked = || folder.ancestors().take_while(|part| *part != above).any(Path::is_symlink);
    if folder == above || !folder.join(".git").exists() || is_linked() {
        return false;
    }
    let inside = || {
        let mut git = git(&folder, env);
        git.envs([("GIT_DIR", ".git"), ("GIT_WORK_TREE", ".")]);
        git
    };
    let ask = |words: &[&str]| command::stdout(without_own_filters(inside)?.args(words), &[]);
    if !ask(&STATUS).is_ok_and(|changes| changes.is_empty()) {
        return true;
    }
    ask(&LIST_INDEX).map_or(true, |index| among(&index).iter().any(|inner| holds_more(&folder, inner, env)))
}

/// With the user's own filters, but none that the repository's configuration names.
pub fn without_own_filters(git: impl Fn() -> Command) -> Result<Command> {
    let listed = command::stdout(git().args(["config", "--list", "--show-scope", "--name-only", "-z"]), &[])?;
    let (listed, mut git) = (fields(&listed).collect::<Vec<_>>(), git());
    for &[scope, key] in listed.as_chunks::<2>().0 {
        // No option turns filters off, so each one is emptied. `-c` would not take a name that holds `=`.
        if matches!(scope, b"local" | b"worktree") && key.starts_with(b"filter.") {
            git.arg([b"--config-env=", key, b"=", EMPTY_VARIABLE.as_bytes()].concat().to_os_str_lossy());
        }
    }
    git.env(EMPTY_VARIABLE, "");
    Ok(git)
}
