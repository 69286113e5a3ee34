//! Runs `git` so that it reads the user's repository and writes only into our own folders.

use std::ffi::OsString;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::thread;

use app::ports::Env;
use bstr::ByteSlice;
use proto::text::shorten;
use proto::{Code, Problem, Result};

const INSTALL: &str = "install Git 2.35 or newer, on your PATH";
/// Git's status for an option that it does not know.
const USAGE: i32 = 129;

/// Each of these would otherwise run a program, write into `.git`, or hide an edit.
const SETTINGS: [&str; 9] = [
    // On Windows anyone may make a folder `\dev\null`.
    if cfg!(windows) { "core.hooksPath=NUL" } else { "core.hooksPath=/dev/null" },
    // Hooks that the configuration defines lie in no folder. Our commands fire only this event.
    "hook.post-index-change.enabled=false",
    // Git 2.35 would take `false` for a program's name.
    "core.fsmonitor=",
    // It would flag every entry of a private index `assume-unchanged`.
    "core.ignoreStat=false",
    // It remembers a folder that could not be read as empty, and Git then gives no warning.
    "core.untrackedCache=false",
    "core.splitIndex=false",
    "core.safecrlf=false",
    "gc.auto=0",
    "maintenance.auto=false",
];

/// `git` with the caller's settings, but none of its variables that point at a repository.
pub fn git(folder: &Path, env: &Env) -> Command {
    // Given a bare name and a new PATH, the standard library forks, at a cost that grows with our memory.
    let search_path = env.get("PATH").map(OsString::from).or_else(|| std::env::var_os("PATH"));
    let mut command = Command::new(which::which_in("git", search_path, folder).unwrap_or("git".into()));
    command.current_dir(folder).env_clear();
    command.envs(crate::system_variables());
    // A caller such as curl sends no variables, and then gets the daemon's.
    command.envs(["PATH", "HOME"].into_iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
    let is_setting = |name: &str| {
        matches!(name, "PATH" | "HOME" | "XDG_CONFIG_HOME" | "SUDO_UID" | "GIT_CEILING_DIRECTORIES")
            || name.starts_with("GIT_CONFIG_")
    };
    command.envs(env.iter().filter(|(name, _)| is_setting(name)));
    command.envs([
        ("LC_ALL", "C"),
        ("GIT_OPTIONAL_LOCKS", "0"),
        ("GIT_NO_LAZY_FETCH", "1"),
        // For a Git that does not know the last one. Unlike `protocol.allow`, no setting outranks it.
        ("GIT_ALLOW_PROTOCOL", "none"),
        ("GIT_NO_REPLACE_OBJECTS", "1"),
        ("GIT_TERMINAL_PROMPT", "0"),
    ]);
    command.args(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
    command
}

/// Runs to the end, whatever the exit status.
pub fn output(command: &mut Command, input: &[u8]) -> Result<Output> {
    let missing = |error| Problem::new(Code::GIT_FAILED, format!("cannot run `git`: {error}"), INSTALL);
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .map_err(missing)?;
    let stdin = child.stdin.take().filter(|_| !input.is_empty());
    thread::scope(|scope| {
        // If Git stops reading, its exit status says why.
        stdin.map(|mut stdin| scope.spawn(move || stdin.write_all(input)));
        child.wait_with_output().map_err(missing)
    })
}

/// The standard output of a run that must succeed.
pub fn stdout(command: &mut Command, input: &[u8]) -> Result<Vec<u8>> {
    let output = output(command, input)?;
    if output.status.success() { Ok(output.stdout) } else { Err(failed(&output)) }
}

pub fn failed(output: &Output) -> Problem {
    let said = output.stderr.to_str_lossy();
    if output.status.code() == Some(USAGE) {
        return too_old(said.lines().next().unwrap_or_default().trim_start_matches("error: "));
    }
    if ["lazy fetching disabled", "promisor remote", "fatal: transport '"].iter().any(|s| said.contains(s)) {
        return object_missing("some of the change");
    }
    // Git writes nowhere else.
    if ["No space left on device", "Out of diskspace", "Disk quota exceeded"]
        .iter()
        .any(|full| said.contains(full))
    {
        return crate::storage_failed("its disk is full");
    }
    let said = domain::secrets::redact(said.trim()).into_owned();
    Problem::new(
        Code::GIT_FAILED,
        format!("git failed ({}): {}", output.status, shorten(&said, 1000)),
        "repair what Git reports, then try again; `git status` and `git add --dry-run --all` may show more",
    )
}

pub fn too_old(sign: &str) -> Problem {
    Problem::new(Code::GIT_FAILED, format!("this `git` is too old: {sign}"), INSTALL)
}

pub fn object_missing(what: &str) -> Problem {
    Problem::new(
        Code::OBJECT_MISSING,
        format!("the repository does not hold {what}, and reviewing never fetches"),
        "in a partial clone, run `git diff` over the same commits to fetch it; otherwise run `git fsck`",
    )
}

/// The fields of `-z` output.
pub fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|&byte| byte == 0).filter(|field| !field.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_git_that_lacks_an_option_is_called_too_old() {
        let folder = tempfile::tempdir().unwrap();
        let problem = stdout(git(folder.path(), &Env::new()).args(["init", "--novel"]), &[]).unwrap_err();
        assert_eq!(problem.message, "this `git` is too old: unknown option `novel'");
        assert_eq!(problem.hint, INSTALL);
    }
}
