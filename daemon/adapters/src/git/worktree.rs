//! The live repository's answers to `app`.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::SystemTime;

use app::ports::{Candidate, Change, Content, Frozen, Objects, Worktree};
use bstr::ByteSlice;
use domain::gate::authorship::Move;
use proto::text::shorten;
use proto::{Base, Code, Mode, ObjectId, Problem, RepoPath, Result};

use super::command;
use super::diff;
use super::live::Live;
use super::objects::FrozenObjects;

/// In order of preference.
const DEFAULT_BRANCHES: [&str; 5] = [
    "refs/remotes/origin/HEAD",
    "refs/remotes/origin/main",
    "refs/remotes/origin/master",
    "refs/heads/main",
    "refs/heads/master",
];

impl Live {
    fn commit_at(&self, revision: &str) -> Result<Option<ObjectId>> {
        // After `:/`, everything is a pattern for a commit's message.
        let suffix = if revision.starts_with(":/") { "" } else { "^{commit}" };
        let revision = format!("{revision}{suffix}");
        let output = command::output(
            &mut self.git(&["rev-parse", "--quiet", "--verify", "--end-of-options", &revision]),
            &[],
        )?;
        // `^HEAD` succeeds too, and answers with a caret.
        let name = output
            .stdout
            .trim()
            .to_str()
            .ok()
            .filter(|name| name.bytes().all(|byte| byte.is_ascii_hexdigit()));
        Ok(name.filter(|_| output.status.success()).map(ObjectId::new))
    }

    /// Pairs of a ref's name and its object.
    fn refs(&self, args: &[&str]) -> Result<Vec<(String, ObjectId)>> {
        let listing = self.run(&[&["for-each-ref", "--format=%(refname) %(objectname)"], args].concat())?;
        let listing = listing.to_str_lossy();
        Ok(listing
            .lines()
            .filter_map(|line| line.split_once(' '))
            .map(|(name, id)| (name.into(), ObjectId::new(id)))
            .collect())
    }
}

impl Worktree for Live {
    fn head(&self) -> Result<Option<ObjectId>> {
        Ok(self.ask(&["rev-parse", "--quiet", "--verify", "HEAD"])?.map(ObjectId::new))
    }

    fn resolve(&self, revision: &str) -> Result<ObjectId> {
        let is_passable = (1..=1024).contains(&revision.len()) && !revision.contains('\0');
        if let Some(commit) = is_passable.then(|| self.commit_at(revision)).transpose()?.flatten() {
            return Ok(commit);
        }
        let message = format!("`{}` names no commit in this repository", shorten(revision, 100));
        Err(if self.is_shallow()? {
            let message = format!("{message}, whose history is shallow");
            Problem::new(
                Code::UNKNOWN_REVISION,
                message,
                "fetch it, and deepen the history with `git fetch --unshallow`",
            )
        } else if self.head()?.is_none() {
            Problem::new(
                Code::UNKNOWN_REVISION,
                message,
                "before the first commit, use scope `working-tree` or `staged`",
            )
        } else {
            Problem::new(Code::UNKNOWN_REVISION, message, "`git branch --all` and `git log` show what it has")
        })
    }

    fn default_branch(&self) -> Result<Option<ObjectId>> {
        let known = self.refs(&DEFAULT_BRANCHES)?;
        let usual = DEFAULT_BRANCHES.iter().find_map(|wanted| known.iter().find(|(name, _)| name == wanted));
        if let Some((_, tip)) = usual {
            return Ok(Some(tip.clone()));
        }
        // A shallow clone's only branch is the one under review, fetched alone, as in CI.
        match &self.refs(&["--count=2", "refs/heads"])?[..] {
            [(_, tip)] if !self.is_shallow()? => Ok(Some(tip.clone())),
            _ => Ok(None),
        }
    }

    fn is_shallow(&self) -> Result<bool> {
        Ok(self.ask(&["rev-parse", "--is-shallow-repository"])?.as_deref() == Some("true"))
    }

    fn merge_base(&self, a: &ObjectId, b: &ObjectId) -> Result<Option<ObjectId>> {
        Ok(self.ask(&["merge-base", a.as_str(), b.as_str()])?.map(ObjectId::new))
    }

    fn first_parent(&self, commit: &ObjectId) -> Result<Option<ObjectId>> {
        if let Some(parent) = self.commit_at(&format!("{commit}^1"))? {
            return Ok(Some(parent));
        }
        // At a shallow boundary Git pretends that there is no parent, but the commit still names one.
        let raw = self.run(&["cat-file", "commit", commit.as_str()])?;
        if !raw.lines().nth(1).is_some_and(|line| line.starts_with(b"parent ")) {
            return Ok(None);
        }
        let message =
            format!("this clone's history is shallow, and ends at {} without its parent", commit.short());
        Err(Problem::new(
            Code::SHALLOW_HISTORY,
            message,
            "deepen it with `git fetch --deepen 1` or `--unshallow`",
        ))
    }

    fn parents(&self, commit: &ObjectId) -> Result<Vec<ObjectId>> {
        Ok(self
            .run(&["rev-parse", &format!("{commit}^@")])?
            .to_str_lossy()
            .lines()
            .map(ObjectId::new)
            .collect())
    }

    fn branch(&self) -> Result<Option<String>> {
        self.ask(&["symbolic-ref", "--quiet", "HEAD"])
    }

    fn moves(&self, most: usize) -> Result<Vec<Move>> {
        let options = ["--walk-reflogs", "--no-show-signature", "--date=unix", "--format=%H %gd %gs"];
        let log = self.run(&[&["log", &format!("-{most}")], &options[..], &["HEAD", "--"]].concat())?;
        let entry = |line: &str| {
            let (to, rest) = line.split_once(' ')?;
            let (at, message) = rest.split_once(' ')?;
            Some(Move::new(ObjectId::new(to), at, message))
        };
        Ok(log.to_str_lossy().lines().filter_map(entry).collect())
    }

    fn merge_heads(&self) -> Result<Vec<ObjectId>> {
        let listed = std::fs::read_to_string(self.repository.git_dir.join("MERGE_HEAD")).unwrap_or_default();
        listed.lines().map(|name| self.resolve(name)).collect()
    }

    fn base(&self, commit: Option<ObjectId>) -> Result<Base> {
        let tree = match &commit {
            Some(commit) => {
                let objects = FrozenObjects::open(&self.store)?;
                let tree = objects.tree_of(commit).ok().filter(|tree| objects.size(tree).is_ok());
                tree.ok_or_else(|| command::object_missing(&format!("the tree of {commit}")))?
            }
            None => self.store.empty_tree()?,
        };
        Ok(Base { commit, tree })
    }

    fn file_in_commit(&self, commit: &ObjectId, path: &RepoPath, limit: usize) -> Result<Option<Content>> {
        let objects = FrozenObjects::open(&self.store)?;
        let read = || {
            let tree = objects.tree_of(commit)?;
            let folder = path.parent().map(|folder| objects.entry(&tree, &folder)).transpose()?.flatten();
            if folder.is_some_and(|folder| folder.mode == Mode::Symlink) {
                return Ok(Some(
                    Err("its folder is a symbolic link, and has to be the folder itself".into()),
                ));
            }
            objects.entry(&tree, path)?.map(|entry| objects.content(&entry, limit)).transpose()
        };
        read().map_err(|_: Problem| command::object_missing(&format!("{path} as of {}", commit.short())))
    }

    fn file_on_disk(&self, path: &RepoPath, limit: usize) -> Result<Option<Vec<u8>>> {
        crate::read_start(&self.on_disk(path), limit)
    }

    fn saved_at(&self, path: &RepoPath) -> Option<SystemTime> {
        self.on_disk(path).symlink_metadata().and_then(|file| file.modified()).ok()
    }

    fn names_on_disk(&self) -> Result<BTreeSet<RepoPath>> {
        // To the empty index, every file is another.
        let listing = self.run(&["ls-files", "-z", "--others", "--exclude-standard"])?;
        Ok(command::fields(&listing).map(RepoPath::from_bytes).collect())
    }

    fn ignored_on_disk(&self) -> Result<Vec<RepoPath>> {
        let listing = self.run(&["ls-files", "-z", "--others", "--ignored", "--exclude-standard"])?;
        Ok(command::fields(&listing).map(RepoPath::from_bytes).collect())
    }

    fn hooks_folder(&self) -> Result<PathBuf> {
        // The last value is our own, which keeps hooks from running.
        let values = self.run(&["config", "-z", "--type=path", "--get-all", "core.hooksPath"])?;
        Ok(match values.split(|byte| *byte == 0).collect::<Vec<_>>()[..] {
            [.., b"", _, _] => "/dev/null".into(),
            [.., users, _, _] => self.repository.root.join(users.to_path_lossy()).components().collect(),
            _ => self.repository.common_dir.join("hooks"),
        })
    }

    fn freeze(&self, base: &Base, candidate: &Candidate, filters: &[RepoPath]) -> Result<Frozen> {
        diff::freeze(self, base, candidate, filters)
    }

    fn survey(&self, base: &Base, filters: &[RepoPath]) -> Result<Vec<Change>> {
        diff::survey(self, base, filters)
    }
}
