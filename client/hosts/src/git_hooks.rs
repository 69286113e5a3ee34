//! Our lines in Git's hooks, beside whatever those already do.

use std::path::{Path, PathBuf};

use proto::Result;
use strum::{EnumString, IntoStaticStr, VariantNames};

use crate::part::{Content, Part};
use crate::step::Action;
use crate::{NAME, disk};

const BEGIN: &str = "# >>> agent-review: `agent-review setup --remove` takes these lines out\n";
const END: &str = "# <<< agent-review\n";
const SHEBANG: &str = "#!/bin/sh\n";
const SHELLS: [&str; 6] = ["sh", "bash", "dash", "ash", "ksh", "zsh"];

/// A hook in another language is moved to its name with this after it, and called from ours.
const MOVED: &str = ".before-agent-review";

#[derive(Debug, Clone, Copy, PartialEq, EnumString, IntoStaticStr, VariantNames)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum GitHook {
    PreCommit,
    PrePush,
}

impl GitHook {
    pub const ALL: [Self; 2] = [Self::PreCommit, Self::PrePush];

    pub fn name(self) -> &'static str {
        self.into()
    }

    pub(crate) fn part(self, hooks: &Path) -> Part {
        // Husky writes its `_` anew at each install, and runs the scripts beside that folder.
        let folder =
            hooks.parent().filter(|folder| is_huskys(folder) && hooks.ends_with("_")).unwrap_or(hooks);
        Part::new(folder.join(self.name()), Content::Hook(self))
    }

    /// The folder may be committed, so the program is not named by its path, and may be missing.
    fn lines(self) -> String {
        let call = match self {
            Self::PreCommit => format!("  {NAME} hook pre-commit || exit 1\n"),
            // The lines after ours need Git's list of refs too.
            Self::PrePush => format!(
                "  agent_review_refs=$(cat)\n  \
                   printf '%s\\n' \"$agent_review_refs\" | {NAME} hook pre-push || exit 1\n  \
                   [ -z \"$agent_review_refs\" ] || exec <<REFS\n$agent_review_refs\nREFS\n"
            ),
        };
        format!(
            "{BEGIN}if command -v {NAME} >/dev/null; then\n{call}\
             else\n  echo '{NAME} is not on PATH, so nothing was reviewed' >&2\nfi\n{END}"
        )
    }

    pub(crate) fn install(self, path: &Path) -> Result<Vec<Action>> {
        let create = |rest: &str| Action::Create {
            text: format!("{SHEBANG}{}{rest}", self.lines()),
            is_executable: true,
        };
        if path.symlink_metadata().is_err() {
            return Ok(vec![create("")]);
        }
        if which::which(path).is_err() && !path.parent().is_some_and(is_huskys) {
            let hint = "make it executable or move it away, then run this again";
            return Err(disk::left_alone(path, "it is not executable, so Git does not run it", hint));
        }
        let script = disk::read(path).ok().flatten().filter(|text| is_shell_script(text));
        let Some(before) = script else {
            return Ok(vec![Action::Move { to: moved(path) }, create(&call_moved())]);
        };
        // Ours go first, since a script may end in `exit` or `exec` anywhere.
        let (head, rest) = around_ours(&before).unwrap_or_else(|| match before.starts_with("#!") {
            true => before.split_at(before.find('\n').map_or(before.len(), |end| end + 1)),
            false => ("", &before),
        });
        let gap = if head.is_empty() || head.ends_with('\n') { "" } else { "\n" };
        let (after, is_first) = (format!("{head}{gap}{}{rest}", self.lines()), !before.contains(BEGIN));
        Ok(Vec::from_iter((after != before).then_some(Action::Edit { before, after, is_first })))
    }
}

/// The actions, each with its file.
pub(crate) fn remove(path: &Path, was_users: bool) -> Vec<(PathBuf, Action)> {
    let before = disk::read(path).ok().flatten().unwrap_or_default();
    let Some((head, rest)) = around_ours(&before) else { return Vec::new() };
    let after = format!("{head}{rest}");
    match after.strip_prefix(SHEBANG) {
        Some("") if !was_users => vec![(path.into(), Action::Delete { before })],
        Some(rest) if rest == call_moved() => {
            vec![(path.into(), Action::Delete { before }), (moved(path), Action::Move { to: path.into() })]
        }
        _ => vec![(path.into(), Action::Edit { before, after, is_first: false })],
    }
}

fn around_ours(script: &str) -> Option<(&str, &str)> {
    let (head, rest) = script.split_once(BEGIN)?;
    Some((head, rest.split_once(END)?.1))
}

/// Git gives a script with no `#!` to the shell.
fn is_shell_script(text: &str) -> bool {
    let Some(first) = text.lines().next().and_then(|line| line.strip_prefix("#!")) else {
        return !text.contains('\0');
    };
    first.split([' ', '\t', '/']).any(|word| SHELLS.contains(&word))
}

fn is_huskys(folder: &Path) -> bool {
    folder.join("_/h").is_file()
}

fn moved(path: &Path) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(MOVED);
    name.into()
}

fn call_moved() -> String {
    format!("exec \"$0{MOVED}\" \"$@\"\n")
}
