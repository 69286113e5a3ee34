//! Settings of Git and of reviews that a command on the live tree can change, where its sandbox cannot close them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use app::ports::Repository;
use proto::method::JobEnd;
use proto::{CONFIG_FOLDER, Isolation};
use walkdir::WalkDir;

use super::files::Stamp;
#[cfg(target_os = "linux")]
use crate::sandbox::linux::git_settings::{self, Remembered};

/// In a Git folder, what names a program for the next `git` to run, or a folder for the next command to read.
const GIT_SETTINGS: [&str; 5] =
    ["config", "config.worktree", "commondir", "hooks", "objects/info/alternates"];

pub struct Exposed {
    root: PathBuf,
    /// A change to these is told, and stays.
    watched: Vec<PathBuf>,
    before: BTreeMap<String, Stamp>,
    #[cfg(target_os = "linux")]
    remembered: Option<std::sync::Arc<Remembered>>,
}

impl Exposed {
    pub fn of(Repository { root, git_dir, common_dir, .. }: &Repository, isolation: Isolation) -> Self {
        let in_git = [git_dir, common_dir].map(|folder| GIT_SETTINGS.map(|name| folder.join(name)));
        // `.git` comes first, since the other paths lead through it.
        let mut of_git = [vec![root.join(".git")], in_git.concat()].concat();
        of_git.sort();
        of_git.dedup();
        let mut watched = vec![root.join(CONFIG_FOLDER)];
        match isolation {
            Isolation::Namespace | Isolation::Seatbelt => watched.clear(),
            Isolation::Landlock => of_git.retain(|path| path.starts_with(root)),
            Isolation::None => {
                watched.extend(of_git.iter().filter(|it| !it.ends_with(".git") || it.is_file()).cloned())
            }
        }
        Self {
            root: root.clone(),
            before: stamps(root, &watched),
            watched,
            #[cfg(target_os = "linux")]
            remembered: (isolation == Isolation::Landlock).then(|| git_settings::remember(root, of_git)),
        }
    }

    /// Once the command has ended.
    pub fn settle(self, mut end: JobEnd) -> JobEnd {
        let (before, after) = (&self.before, stamps(&self.root, &self.watched));
        let changed = after.keys().filter(|name| before.get(*name) != after.get(*name));
        let gone = before.keys().filter(|name| !after.contains_key(*name));
        end.changed_settings.extend(changed.chain(gone).cloned());
        #[cfg(target_os = "linux")]
        if let Some(remembered) = &self.remembered {
            put_back(remembered, &mut end);
        }
        end
    }
}

#[cfg(target_os = "linux")]
fn put_back(remembered: &Remembered, end: &mut JobEnd) {
    let [set_aside, left] = remembered.settle();
    end.changed_settings.extend(left.iter().map(|path| path.to_string_lossy().into_owned()));
    if !set_aside.is_empty() {
        let paths = proto::text::some_of(set_aside.iter().map(|path| path.display()));
        let undone =
            format!("a change to Git's settings, which no command may make, was undone and kept as {paths}");
        end.cause = Some(end.cause.take().map_or(undone.clone(), |cause| format!("{cause}; {undone}")));
        end.result = if end.result.is_answer() { proto::RunResult::Error } else { end.result };
    }
}

fn stamps(root: &Path, paths: &[PathBuf]) -> BTreeMap<String, Stamp> {
    let entries = paths.iter().flat_map(WalkDir::new).flatten();
    let stamped = entries.filter(|entry| !entry.file_type().is_dir()).filter_map(|entry| {
        let name = entry.path().strip_prefix(root).unwrap_or(entry.path()).to_string_lossy().into();
        Some((name, Stamp::from(&entry.metadata().ok()?)))
    });
    stamped.collect()
}
