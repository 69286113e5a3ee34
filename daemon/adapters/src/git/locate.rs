//! Finds the worktree, and the index, that a caller means.

use std::path::{Path, PathBuf};
use std::process::Output;

use app::ports::{Env, Repository};
use bstr::ByteSlice;
use proto::{Code, Problem, Result};

use super::command::{self, git};

/// `root` is the flag of `git rev-parse` that names the root.
pub fn repository(folder: &Path, env: &Env, root: &str) -> Result<Repository> {
    let not_found = |why: &str, hint: &str| {
        Problem::new(Code::NOT_A_REPOSITORY, format!("{} {why}", folder.display()), hint)
    };
    let elsewhere = "run this inside a Git working tree, or name one with `--repository`";
    if !folder.is_dir() {
        return Err(not_found("is not a folder", elsewhere));
    }
    let ask = |pointers: &[&str]| {
        let mut command = git(folder, env);
        command.envs(env.iter().filter(|(name, _)| pointers.contains(&name.as_str())));
        let questions = [root, "--git-dir", "--git-common-dir", "--show-object-format"];
        command::output(command.args(["rev-parse", "--path-format=absolute"]).args(questions), &[])
    };
    // Hooks get GIT_DIR alone, which makes Git take whatever folder it runs in for the root. So that
    // variable is believed only beside GIT_WORK_TREE, or where there is no other way to the repository.
    let mut answer =
        ask(if env.contains_key("GIT_WORK_TREE") { &["GIT_DIR", "GIT_WORK_TREE"] } else { &[] })?;
    if !answer.status.success() && env.contains_key("GIT_DIR") {
        answer = ask(&["GIT_DIR"])?;
    }
    match &answer.stderr {
        // `rev-parse` repeats an option that it does not know.
        _ if answer.status.success() && answer.stdout.starts_with(b"--") => {
            Err(command::too_old("it does not know `--path-format`"))
        }
        _ if answer.status.success() => parse(&answer).ok_or_else(|| {
            not_found(
                "has a path with a line break, or one that is not UTF-8",
                "move the repository, or link a worktree elsewhere",
            )
        }),
        said if said.contains_str("not a git repository") => {
            Err(not_found("is not in a Git repository", elsewhere))
        }
        said if said.contains_str("must be run in a work tree") => {
            Err(not_found("is not in a working tree", elsewhere))
        }
        _ => Err(command::failed(&answer)),
    }
}

fn parse(answer: &Output) -> Option<Repository> {
    let lines: Vec<&str> = answer.stdout.to_str().ok()?.lines().collect();
    let [root, git_dir, common_dir, object_format] = lines[..] else { return None };
    // Git writes `/` on Windows too, where other programs print these paths with `\`.
    let native = |path| Path::new(path).components().collect();
    Some(Repository {
        root: native(root),
        git_dir: native(git_dir),
        common_dir: native(common_dir),
        object_format: object_format.into(),
    })
}

/// The caller's `GIT_INDEX_FILE`, which during `git commit -a` is what is really being committed.
pub fn staging_index(repository: &Repository, env: &Env) -> PathBuf {
    let own = repository.git_dir.join("index");
    let Some(named) = env.get("GIT_INDEX_FILE").filter(|path| !path.is_empty()) else { return own };
    let named = repository.root.join(named);
    // A hook of one worktree may ask about another, and its index is not that one's.
    let belongs_elsewhere = named.parent().is_some_and(|folder| {
        folder.is_file()
            || (folder.join("HEAD").is_file()
                && dunce::canonicalize(folder).is_ok_and(|f| f != repository.git_dir))
    });
    if belongs_elsewhere { own } else { named }
}
