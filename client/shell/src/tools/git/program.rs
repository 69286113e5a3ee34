//! Runs `git` so that it writes nothing, reaches no network, and starts no program that a configuration names.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use bstr::ByteSlice;
use proto::text::shorten;
use proto::{Code, Problem, Result};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::Command;

const OUTPUT_BYTES: u64 = 8 << 20;
const TIME: Duration = Duration::from_secs(60);
const SETTINGS: [&str; 5] = [
    "core.fsmonitor=false",
    "core.quotePath=false",
    // It would write the index, whatever `GIT_OPTIONAL_LOCKS` says.
    "diff.autoRefreshIndex=false",
    "log.showSignature=false",
    "log.follow=false",
];
const EMPTY_VARIABLE: &str = "AGENT_REVIEW_EMPTY";

pub struct Git<'a> {
    root: &'a Path,
    without_filters: Vec<OsString>,
}

impl<'a> Git<'a> {
    pub async fn at(root: &'a Path) -> Result<Self> {
        let mut git = Self { root, without_filters: Vec::new() };
        // No option turns filters off, so each one is emptied. `-c` would not take a name that holds `=`.
        let keys = git.run(["config", "--list", "--name-only", "-z"]).await?;
        for key in keys.split_str("\0").filter(|key| key.starts_with(b"filter.")) {
            let option = [b"--config-env=", key, b"=", EMPTY_VARIABLE.as_bytes()].concat();
            git.without_filters.push(option.to_os_str_lossy().into_owned());
        }
        Ok(git)
    }

    /// The id of the commit that `revision` names. Nothing else, such as a file's blob, passes.
    pub async fn commit(&self, revision: &str) -> Result<String> {
        let unknown = || {
            let message = format!("Git knows no commit `{}`", shorten(revision, 100));
            Problem::new(
                Code::UNKNOWN_REVISION,
                message,
                "name a branch, a tag or a commit, as in `main` or `HEAD~2`",
            )
        };
        if revision.starts_with(['-', '^']) || revision.contains([':', '\0']) {
            return Err(unknown());
        }
        let id =
            self.line(["rev-parse", "--verify", "--end-of-options", &format!("{revision}^{{commit}}")]).await;
        id.map_err(|_| unknown())
    }

    pub async fn commit_or_empty_tree(&self, revision: &str) -> Result<String> {
        match self.commit(revision).await {
            Ok(id) => Ok(id),
            Err(_) => self.line(["hash-object", "-t", "tree", "--stdin"]).await,
        }
    }

    pub async fn line(&self, arguments: impl IntoIterator<Item: AsRef<OsStr>>) -> Result<String> {
        Ok(self.run(arguments).await?.to_str_lossy().trim_end().into())
    }

    pub async fn run(&self, arguments: impl IntoIterator<Item: AsRef<OsStr>>) -> Result<Vec<u8>> {
        let failed = |cause: &str| {
            let message = format!("git failed: {}", shorten(cause.trim(), 1000));
            Problem::new(Code::GIT_FAILED, message, "ask for less, with `path` or `stat`, or tell the user")
        };
        let run = async {
            let mut child = self.command().args(arguments).spawn()?;
            let (output, complaint) = tokio::try_join!(all(child.stdout.take()), all(child.stderr.take()))?;
            Ok::<_, std::io::Error>((child.wait().await?, output, complaint))
        };
        match tokio::time::timeout(TIME, run).await {
            Ok(Ok((status, output, _))) if status.success() => Ok(output),
            Ok(Ok((.., complaint))) => Err(failed(&complaint.to_str_lossy())),
            Ok(Err(error)) => Err(failed(&error.to_string())),
            Err(_) => Err(failed(&format!("it took more than {} seconds", TIME.as_secs()))),
        }
    }

    fn command(&self) -> Command {
        let mut command = Command::new("git");
        let is_steering = |name: &str| {
            name.starts_with("GIT_") && !name.starts_with("GIT_CONFIG_") && name != "GIT_CEILING_DIRECTORIES"
        };
        for (name, _) in std::env::vars_os().filter(|(name, _)| is_steering(&name.to_string_lossy())) {
            command.env_remove(name);
        }
        command.current_dir(self.root).env("GIT_WORK_TREE", self.root).envs([
            ("LC_ALL", "C"),
            ("GIT_OPTIONAL_LOCKS", "0"),
            ("GIT_NO_LAZY_FETCH", "1"),
            // For a Git that does not know the last one. Unlike `protocol.allow`, no setting outranks it.
            ("GIT_ALLOW_PROTOCOL", "none"),
            (EMPTY_VARIABLE, ""),
        ]);
        command.args(SETTINGS.iter().flat_map(|setting| ["-c", setting])).args(&self.without_filters);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
        command
    }
}

async fn all(stream: Option<impl AsyncRead + Unpin>) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let Some(stream) = stream
        && stream.take(OUTPUT_BYTES + 1).read_to_end(&mut bytes).await? as u64 > OUTPUT_BYTES
    {
        return Err(std::io::Error::other(format!("it printed more than {} MiB", OUTPUT_BYTES >> 20)));
    }
    Ok(bytes)
}
