//! Our lines in Git's hooks, beside whatever those already do.

use std::path::{Component, Path, PathBuf};

use proto::Result;
use proto::method::Project;
use strum::{EnumString, IntoStaticStr, VariantNames};

use crate::part::{Content, Part};
use crate::step::Action;
use crate::{NAME, disk};

const END: &str = "# <<< agent-review\n";
const SHEBANG: &str = "#!/bin/sh\n";
const SHELLS: [&str; 6] = ["sh", "bash", "dash", "ash", "ksh", "zsh"];

/// A hook in another language is moved to its name with this after it, and called from ours.
const MOVED: &str = ".before-agent-review";
/// How Perl, Ruby, Python and Node programs learn their own name, which moving them would change.
const OWN_NAME: [&str; 7] =
    ["$0", "$PROGRAM_NAME", "__FILE__", "argv[0]", "__file__", "process.argv[1]", "__filename"];
const HUSKY: &str = ".husky";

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

    pub(crate) fn part(self, project: &Project) -> Part {
        Part::new(folder(project).join(self.name()), Content::Hook(self))
    }

    /// Whether its file lies outside the repository, where others may use it too.
    pub(crate) fn is_shared(self, project: &Project) -> bool {
        let real = disk::resolve(&self.part(project).path);
        !real.starts_with(&project.root) && !real.starts_with(&project.git_folder)
    }

    pub(crate) fn advice(self, project: &Project) -> Option<String> {
        let name = self.name();
        if self.is_shared(project) {
            let undo = format!("{NAME} setup --remove --git-hook {name}");
            return Some(format!(
                "Every repository that uses this {name} hook now runs it. `{undo}` undoes that."
            ));
        }
        (!project.hooks_folder.starts_with(folder(project)) && folder(project).ends_with(HUSKY)).then(|| {
            format!("Install Husky, as `npm install` does. Until then, Git does not run its {name} hook.")
        })
    }

    fn begin(self) -> String {
        format!("# >>> {NAME} {}: `{NAME} setup --remove` takes these lines out\n", self.name())
    }

    fn around_ours(self, script: &str) -> Option<(&str, &str)> {
        let (head, rest) = script.split_once(&self.begin())?;
        Some((head, rest.split_once(END)?.1))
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
        // One script may be linked under several hooks' names.
        let (begin, name) = (self.begin(), self.name());
        format!(
            "{begin}case ${{0##*/}} in {name} | {name}.*) if command -v {NAME} >/dev/null; then\n{call}\
             else\n  echo '{NAME} is not on PATH, so nothing was reviewed' >&2\nfi ;; esac\n{END}"
        )
    }

    /// `text` is absent if the file is, or is not text.
    pub(crate) fn install(self, path: &Path, text: Option<String>) -> Result<Vec<Action>> {
        let create =
            |rest: &str| Action::Create { text: format!("{SHEBANG}{}{rest}", self.lines()), mode: 0o777 };
        let refuse = |cause: &str, hint: &str| Err(disk::left_alone(path, cause, hint));
        let folder = path.parent().unwrap_or(path);
        if folder.metadata().is_ok_and(|found| !found.is_dir()) {
            return refuse("`core.hooksPath` switches hooks off", "unset it, or name a folder there");
        }
        let has_moved = moved(path).symlink_metadata().is_ok();
        if path.symlink_metadata().is_err() {
            return Ok(vec![create(&if has_moved { call_moved() } else { String::new() })]);
        }
        if which::which(path).is_err() && !folder.ends_with(HUSKY) && !folder.join("_/h").is_file() {
            let hint = "make it executable or move it away, then run this again";
            return refuse("it is not executable, so Git does not run it", hint);
        }
        let by_hand = format!("have it run `{NAME} hook {}`, and stop if that fails", self.name());
        let before = match text {
            Some(text) if is_shell_script(&text) => text,
            Some(text) if !OWN_NAME.iter().any(|sign| text.contains(sign)) && !has_moved => {
                return Ok(vec![Action::Move { to: moved(path) }, create(&call_moved())]);
            }
            _ if has_moved => {
                return refuse(&format!("it would be moved, and {} exists", moved(path).display()), &by_hand);
            }
            _ => {
                return refuse(
                    "it is no shell script, and may go by its own name, so it cannot be moved",
                    &by_hand,
                );
            }
        };
        let (head, rest) = self.around_ours(&before).unwrap_or_else(|| before.split_at(preamble(&before)));
        let gap = if head.is_empty() || head.ends_with('\n') { "" } else { "\n" };
        let (after, is_first) = (format!("{head}{gap}{}{rest}", self.lines()), !before.contains(END));
        Ok(Vec::from_iter((after != before).then_some(Action::Edit { before, after, is_first })))
    }

    /// The actions, each with its file.
    pub(crate) fn remove(self, path: &Path, before: String, was_users: bool) -> Vec<(PathBuf, Action)> {
        let move_back = (moved(path), Action::Move { to: path.into() });
        let Some((head, rest)) = self.around_ours(&before) else {
            let is_stranded = path.symlink_metadata().is_err() && moved(path).symlink_metadata().is_ok();
            return Vec::from_iter(is_stranded.then_some(move_back));
        };
        let after = format!("{head}{rest}");
        match after.strip_prefix(SHEBANG) {
            Some("") if !was_users => vec![(path.into(), Action::Delete { before })],
            Some(rest) if rest == call_moved() => vec![(path.into(), Action::Delete { before }), move_back],
            _ => vec![(path.into(), Action::Edit { before, after, is_first: false })],
        }
    }
}

fn folder(Project { root, git_folder, hooks_folder, .. }: &Project) -> PathBuf {
    match hooks_folder.parent() {
        // Husky writes its `_` anew at each install, and runs the scripts beside that folder.
        Some(husky) if hooks_folder.ends_with("_") && hooks_folder.join("h").is_file() => husky.into(),
        // Once it is installed, Git no longer looks in its own folder.
        Some(own) if own == git_folder && root.join(HUSKY).is_dir() => root.join(HUSKY),
        _ if hooks_folder.components().any(|part| part == Component::ParentDir) => {
            disk::resolve(hooks_folder)
        }
        _ => hooks_folder.clone(),
    }
}

/// The length of what has to stay above our lines. They go as early as they can, since a script may end in
/// `exit` or `exec` anywhere. Husky 8's line runs the script anew.
fn preamble(script: &str) -> usize {
    let last = script.find("_/husky.sh").or(script.starts_with("#!").then_some(0));
    last.map_or(0, |start| script[start..].find('\n').map_or(script.len(), |end| start + end + 1))
}

/// Git gives a script with no `#!` to the shell.
fn is_shell_script(text: &str) -> bool {
    let Some(first) = text.lines().next().and_then(|line| line.strip_prefix("#!")) else {
        return !text.contains('\0');
    };
    first.split([' ', '\t', '/']).any(|word| SHELLS.contains(&word))
}

fn moved(path: &Path) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(MOVED);
    name.into()
}

fn call_moved() -> String {
    format!("exec \"$0{MOVED}\" \"$@\"\n")
}
