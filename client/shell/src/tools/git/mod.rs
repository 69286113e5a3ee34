//! `git`: status, diff, log and show. A model's words reach Git only as commit ids and literal paths.

mod program;

use std::ffi::OsString;
use std::path::PathBuf;

use async_trait::async_trait;
use bstr::ByteSlice;
use proto::text::{shorten, some_of};
use proto::{Result, ToolUse, secrets};
use schemars::JsonSchema;
use serde::Deserialize;

use self::program::Git;
use super::page::Window;
use super::place::{Place, shown};
use super::{off_thread, withheld};
use crate::bench::Bench;
use crate::tool::{Call, Done};

const LINES: usize = 1_000;
const COMMITS: usize = 50;
/// Git would look into a submodule under that one's own configuration.
const NO_SUBMODULES: &str = "--ignore-submodules=dirty";
const DIFF: [&str; 6] =
    ["diff", "--no-ext-diff", "--no-textconv", "--no-color", "--submodule=short", NO_SUBMODULES];
const LOG: [&str; 4] = ["log", "--no-color", "--no-notes", "--encoding=UTF-8"];

#[derive(Deserialize, JsonSchema)]
pub struct Query {
    action: Action,
    /// For `diff`: the commit to hold the files on disk against, or two as `A..B` or `A...B`. For `log`: where
    /// to start, or `A..B`. For `show`: the commit. Default: `HEAD`.
    revision: Option<String>,
    /// Only this file or folder.
    path: Option<String>,
    /// For `diff`: take the index instead of the files on disk.
    staged: Option<bool>,
    /// For `diff` and `show`: only count each file's added and removed lines.
    stat: Option<bool>,
    /// The first line of the output, from 1.
    offset: Option<usize>,
}

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Action {
    Status,
    Diff,
    Log,
    Show,
}

#[async_trait(?Send)]
impl Call for Query {
    fn title(&self) -> String {
        let words = self.revision.iter().chain(&self.path).map(|word| format!(" {}", shorten(word, 100)));
        format!("Git {}{}", format!("{:?}", self.action).to_lowercase(), words.collect::<String>())
    }

    fn usage(&self, _bench: &Bench) -> ToolUse {
        super::CHANGES_NOTHING
    }

    async fn run(self: Box<Self>, bench: &Bench, _id: &str) -> Result<Done> {
        let path = Place::find(&bench.root, self.path.as_deref().unwrap_or("."))?.within_worktree()?;
        let paths = Vec::from_iter((!path.is_empty()).then(|| format!(":(literal){path}")));
        let (git, mut window) = (Git::at(&bench.root).await?, Window::new(bench, self.offset, LINES));
        let revision =
            self.revision.as_deref().map(str::trim).filter(|typed| !typed.is_empty()).unwrap_or("HEAD");
        let (text, nothing) = match self.action {
            Action::Status => {
                let status = ["status", "--porcelain", "--branch", "--untracked-files=normal", NO_SUBMODULES];
                (git.line(words(&status, &[], &paths)).await?, "")
            }
            Action::Log => {
                window = Window::new(bench, self.offset, COMMITS);
                let most = format!("--max-count={}", window.needed().min(i32::MAX as usize));
                let options = ["--format=%h %as %an: %s".into(), most, range(&git, revision).await?];
                (git.line(words(&LOG, &options, &paths)).await?, "No commit touches that.")
            }
            Action::Diff => (self.diff(bench, &git, revision, &paths).await?, "There is no difference."),
            Action::Show => {
                let commit = git.commit(revision).await?;
                let heading = [
                    "--max-count=1".into(),
                    "--format=commit %H%n%as %an%n%n%w(0,4,4)%B".into(),
                    commit.clone(),
                ];
                let heading = git.line(words(&LOG, &heading, &[])).await?;
                let sides = [git.commit_or_empty_tree(&format!("{commit}^")).await?, commit];
                (format!("{heading}\n\n{}", self.compare(bench, &git, &sides, &paths).await?), "")
            }
        };
        Ok(window.page(text.lines(), nothing)?.into())
    }
}

impl Query {
    async fn diff(&self, bench: &Bench, git: &Git<'_>, revision: &str, paths: &[String]) -> Result<String> {
        let base = match revision {
            "HEAD" => git.commit_or_empty_tree(revision).await?,
            _ => range(git, revision).await?,
        };
        if self.staged == Some(true) {
            return self.compare(bench, git, &["--cached".into(), base], paths).await;
        }
        let mut text = self.compare(bench, git, &[base], paths).await?;
        if !revision.contains("..") {
            let untracked =
                git.line(words(&["ls-files", "--others", "--exclude-standard"], &[], paths)).await?;
            if !untracked.is_empty() {
                text += &format!("[Untracked, and so in no diff: {}.]\n", some_of(untracked.lines()));
            }
        }
        Ok(text)
    }

    async fn compare(
        &self,
        bench: &Bench,
        git: &Git<'_>,
        sides: &[String],
        paths: &[String],
    ) -> Result<String> {
        let with = |options: &[&str]| words(&[&DIFF, options].concat(), sides, paths);
        let names = git.run(with(&["--name-only", "--no-renames", "-z"])).await?;
        let names = names.split_str("\0").filter(|name| !name.is_empty());
        let files: Vec<PathBuf> = names.map(|name| bench.root.join(name.to_path_lossy())).collect();
        let mut withheld = Vec::from_iter(withheld::among(bench, &files).await?);
        withheld.sort();

        let form = if self.stat == Some(true) { "--numstat" } else { "--patch" };
        let mut arguments = with(&[form, "--find-renames", "--src-prefix=a/", "--dst-prefix=b/"]);
        for file in &withheld {
            arguments
                .push_mut(":(exclude,literal)".into())
                .push(file.strip_prefix(&bench.root).unwrap_or(file));
        }
        let diff = git.run(arguments).await?;
        let mut text = off_thread(move || Ok(redact(&diff.to_str_lossy()))).await?;
        if !withheld.is_empty() {
            let names = some_of(withheld.iter().map(|file| shown(file, &bench.root)));
            text += &format!("[Left out, since they may hold secrets: {names}.]\n");
        }
        Ok(text)
    }
}

/// One commit, or two with dots between them, as ids.
async fn range(git: &Git<'_>, typed: &str) -> Result<String> {
    let split = ["...", ".."].into_iter().find_map(|dots| Some((dots, typed.split_once(dots)?)));
    let Some((dots, (from, to))) = split else { return git.commit(typed).await };
    let [from, to] = [from, to].map(|side| if side.is_empty() { "HEAD" } else { side });
    Ok(format!("{}{dots}{}", git.commit(from).await?, git.commit(to).await?))
}

fn words(command: &[&str], more: &[String], paths: &[String]) -> Vec<OsString> {
    let (more, paths) = (more.iter().map(String::as_str), paths.iter().map(String::as_str));
    command.iter().copied().chain(more).chain(["--"]).chain(paths).map(OsString::from).collect()
}

/// Without the signs that begin its lines, which would hide a secret of several lines from the patterns.
fn redact(diff: &str) -> String {
    let split = diff.lines().map(|line| line.split_at(usize::from(line.starts_with(['+', '-', ' ']))));
    let (signs, lines): (Vec<&str>, Vec<&str>) = split.unzip();
    let bare = lines.join("\n");
    secrets::redact(&bare).split('\n').zip(signs).flat_map(|(line, sign)| [sign, line, "\n"]).collect()
}
