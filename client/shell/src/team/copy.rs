//! A writer's own copy of the worktree, and what it has changed there.
//!
//! Its commands may have written anything into the copy, `.git` included. So the changes are read by another
//! Git folder, which lies beside it and is out of their reach.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::{fs, io};

use agent::git;
use bstr::ByteSlice;
use proto::{Code, Problem, Result};
use tempfile::TempDir;
use tokio::process::Command;

use crate::signal::Change;

const FILES: usize = 500;
/// Bytes as they are, whatever the repository's attributes say.
const RAW: &str = "* -text -filter -ident -working-tree-encoding !diff\n";
const LISTING: [&str; 5] = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"];

pub struct Copy {
    folder: TempDir,
    root: PathBuf,
    /// The tree that it began as, or was last merged at.
    base: RefCell<String>,
    work: RefCell<Option<Rc<Work>>>,
}

pub struct Work {
    pub paths: Vec<String>,
    /// What the user has to be told in words: files that are no text, links and modes.
    pub unshown: Vec<String>,
    /// With relative paths.
    texts: Vec<Change>,
    patch: Vec<u8>,
    tree: String,
}

impl Copy {
    pub async fn of(worktree: &Path) -> Result<Self> {
        let unmade = |error: io::Error| {
            Problem::new(
                Code::TOOL_FAILED,
                format!("cannot copy the worktree: {error}"),
                "do the task yourself",
            )
        };
        let mut builder = tempfile::Builder::new();
        // Other users share the temporary folder.
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder = builder.prefix("agent-review-").tempdir().map_err(unmade)?;
        let root = dunce::canonicalize(folder.path()).map_err(unmade)?.join("copy");
        let listed = output(git(worktree).args(LISTING), b"").await?;
        let (from, to) = (worktree.to_owned(), root.clone());
        let copied = tokio::task::spawn_blocking(move || copy_files(&from, &to, &listed));
        let files = copied.await.map_err(Problem::internal)?.map_err(unmade)?;

        // So that its own `git diff` shows its own work.
        let own = || without_settings(git(&root));
        output(own().args(["init", "--quiet", "--template="]), b"").await?;
        output(own().args(["update-index", "--add", "-z", "--stdin"]), &files).await?;
        let identity = ["-c", "user.name=Agent Review", "-c", "user.email=agent-review@localhost"];
        output(
            own().args(identity).args(["commit", "--quiet", "--allow-empty", "--message=The worktree"]),
            b"",
        )
        .await?;

        output(
            without_settings(git(folder.path())).args(["init", "--quiet", "--bare", "--template=", "record"]),
            b"",
        )
        .await?;
        let info = folder.path().join("record/info");
        fs::create_dir(&info).and_then(|()| fs::write(info.join("attributes"), RAW)).map_err(unmade)?;
        let copy = Self { folder, root, base: RefCell::default(), work: RefCell::default() };
        copy.base.replace(copy.tree_of(&files).await?);
        Ok(copy)
    }

    pub fn root(&self) -> PathBuf {
        self.root.clone()
    }

    /// As of the last survey.
    pub fn work(&self) -> Option<Rc<Work>> {
        self.work.borrow().clone()
    }

    pub async fn survey(&self) -> Result<()> {
        self.work.take();
        let listed = output(self.record().args(LISTING), b"").await?;
        // A nested repository is listed as a folder, and Git would obey its settings.
        let files = listed.split_inclusive(|byte| *byte == 0).filter(|path| !path.ends_with(b"/\0"));
        let (tree, base) =
            (self.tree_of(&files.collect::<Vec<_>>().concat()).await?, self.base.borrow().clone());
        let diff = async |form: &[&str]| {
            output(self.record().args(["diff-tree", "-r"]).args(form).args([&base, &tree]), b"").await
        };
        let raw = diff(&["-z"]).await?.to_str_lossy().into_owned();
        let fields: Vec<&str> = raw.split_terminator('\0').collect();
        if fields.len() > 2 * FILES {
            let message = format!("it changed more than {FILES} files, which is too many to merge");
            return Err(Problem::new(Code::CHANGE_TOO_LARGE, message, "have it remove what it built"));
        }
        let patch = diff(&["--binary"]).await?;
        let mut work =
            Work { paths: Vec::new(), unshown: Vec::new(), texts: Vec::new(), patch, tree: tree.clone() };
        for pair in fields.chunks_exact(2) {
            self.note(&mut work, pair[0], pair[1]).await?;
        }
        self.work.replace((!work.paths.is_empty()).then(|| work.into()));
        Ok(())
    }

    pub fn merge(&self, work: &Work, worktree: &Path) -> Result<()> {
        work.apply(worktree, &[])?;
        self.base.replace(work.tree.clone());
        self.work.take();
        Ok(())
    }

    /// `status` is `:MODE MODE ID ID LETTER`.
    async fn note(&self, work: &mut Work, status: &str, path: &str) -> Result<()> {
        const ABSENT: &str = "000000";
        let &[old_mode, new_mode, old, new, _] = &status[1..].split(' ').collect::<Vec<_>>()[..] else {
            return Err(Problem::internal(format!("Git said `{status}`")));
        };
        let side = async |mode: &str, id: &str| match mode {
            ABSENT => Ok(None),
            _ => output(self.record().args(["cat-file", "blob", id]), b"").await.map(Some),
        };
        let text = |side: Option<Vec<u8>>| side.map(String::from_utf8).transpose();
        match (text(side(old_mode, old).await?), text(side(new_mode, new).await?)) {
            (Ok(old), Ok(new)) => work.texts.push(Change { path: path.into(), old, new }),
            _ => work.unshown.push(format!("{path} changes, and is no text.")),
        }
        match new_mode {
            "120000" => work.unshown.push(format!("{path} is a symbolic link.")),
            "100755" if old_mode != new_mode => work.unshown.push(format!("{path} becomes executable.")),
            _ => {}
        }
        work.paths.push(path.into());
        Ok(())
    }

    async fn tree_of(&self, files: &[u8]) -> Result<String> {
        output(
            self.record().args(["update-index", "--add", "--remove", "--replace", "-z", "--stdin"]),
            files,
        )
        .await?;
        Ok(output(self.record().arg("write-tree"), b"").await?.trim().to_str_lossy().into())
    }

    fn record(&self) -> Command {
        let mut command = without_settings(git(&self.root));
        command.env("GIT_DIR", self.folder.path().join("record")).env("GIT_WORK_TREE", &self.root);
        command
    }
}

impl Work {
    pub fn changes(&self, worktree: &Path) -> Vec<Change> {
        self.texts
            .iter()
            .map(|change| Change { path: worktree.join(&change.path), ..change.clone() })
            .collect()
    }

    pub fn check(&self, worktree: &Path) -> Result<()> {
        self.apply(worktree, &["--check"])
    }

    /// Nothing is awaited, so Ctrl-C cannot end Git between two files.
    fn apply(&self, worktree: &Path, flags: &[&str]) -> Result<()> {
        let mut command = git(worktree).into_std();
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        command.args(["apply", "--whitespace=nowarn"]).args(flags).stdin(git::input(&self.patch)?);
        git::run(&mut command).map(drop).map_err(|Problem { message: cause, .. }| {
            let message = format!("its work no longer fits the worktree, and nothing was merged: {cause}");
            Problem::new(Code::FILE_CHANGED, message, "hand the task out again, or make the change yourself")
        })
    }
}

/// Gives those that it copied, as they were listed. A deleted file is listed too, and so is a submodule.
fn copy_files(from: &Path, to: &Path, listed: &[u8]) -> io::Result<Vec<u8>> {
    fs::create_dir(to)?;
    let mut copied = Vec::new();
    for name in listed.split_str(b"\0").filter(|name| !name.is_empty()) {
        let (source, target) = (from.join(name.to_path_lossy()), to.join(name.to_path_lossy()));
        let Ok(kind) = source.symlink_metadata().map(|metadata| metadata.file_type()) else { continue };
        // A file in conflict is listed once for each side.
        if target.symlink_metadata().is_ok() {
            continue;
        }
        fs::create_dir_all(target.parent().unwrap_or(to))?;
        match kind {
            _ if kind.is_file() => _ = fs::copy(&source, &target)?,
            #[cfg(unix)]
            _ if kind.is_symlink() => std::os::unix::fs::symlink(fs::read_link(&source)?, &target)?,
            _ => continue,
        }
        copied.extend([name, b"\0"].concat());
    }
    Ok(copied)
}

fn git(folder: &Path) -> Command {
    let mut command = Command::from(git::command(folder));
    command.args(["-c", "core.fsmonitor=false"]).kill_on_drop(true);
    command
}

/// Git for Windows reads `/dev/null` as nothing too.
fn without_settings(mut command: Command) -> Command {
    command.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
    command
}

async fn output(command: &mut Command, input: &[u8]) -> Result<Vec<u8>> {
    let ended = command.stdin(git::input(input)?).output().await;
    let printed = git::printed(command.as_std(), ended);
    printed.map_err(|problem| Problem { hint: "do the task yourself".into(), ..problem })
}
