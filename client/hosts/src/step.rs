//! One change to one file.

use std::path::{Path, PathBuf};
use std::{fs, io};

use proto::Result;
use similar::TextDiff;

use crate::backups::Backups;
use crate::disk;

pub struct Step {
    /// The host or hook that it is for.
    pub subject: &'static str,
    pub path: PathBuf,
    pub action: Action,
}

pub enum Action {
    Create {
        text: String,
        /// Before the user's mask.
        mode: u32,
    },
    /// `is_first` if `before` is what a removal should give back.
    Edit {
        before: String,
        after: String,
        is_first: bool,
    },
    Delete {
        before: String,
    },
    Move {
        to: PathBuf,
    },
    Link {
        target: PathBuf,
    },
    Unlink,
}

impl Step {
    pub fn verb(&self) -> &'static str {
        match self.action {
            Action::Create { .. } => "create",
            Action::Edit { .. } => "edit",
            Action::Delete { .. } | Action::Unlink => "delete",
            Action::Move { .. } => "move",
            Action::Link { .. } => "link",
        }
    }

    /// Where a link leads or a file goes, or the file that is really written.
    pub fn target(&self) -> Option<PathBuf> {
        match &self.action {
            Action::Move { to: target } | Action::Link { target } => Some(target.clone()),
            Action::Unlink => None,
            _ => Some(disk::resolve(&self.path)).filter(|real| *real != self.path),
        }
    }

    /// With one line around each change, since a user's settings may hold keys.
    pub fn diff(&self, name: &str) -> Option<String> {
        let (before, after, names) = match &self.action {
            Action::Create { text, .. } => ("", text.as_str(), ("/dev/null", name)),
            Action::Edit { before, after, .. } => (before.as_str(), after.as_str(), (name, name)),
            Action::Delete { before } => (before.as_str(), "", (name, "/dev/null")),
            _ => return None,
        };
        Some(
            TextDiff::from_lines(before, after)
                .unified_diff()
                .context_radius(1)
                .header(names.0, names.1)
                .to_string(),
        )
    }

    /// Returns the backup, where there was a file to keep.
    pub(crate) fn take(&self, backups: &Backups) -> Result<Option<PathBuf>> {
        self.write(backups).map_err(|error| {
            disk::left_alone(
                &self.path,
                error,
                "check that you may write it and its folder, then run this again",
            )
        })
    }

    fn write(&self, backups: &Backups) -> io::Result<Option<PathBuf>> {
        let file = disk::resolve(&self.path);
        let expect = |planned: Option<&String>| match fs::read_to_string(&file).ok().as_ref() == planned {
            true => Ok(()),
            false => Err(io::Error::other("it changed after the plan was made")),
        };
        match &self.action {
            Action::Create { text, mode } => {
                expect(None)?;
                backups.note_new(&file, text)?;
                disk::replace(&file, text, *mode)?;
            }
            Action::Edit { before, after, is_first } => {
                let backup = backups.keep(&file, before, *is_first)?;
                expect(Some(before))?;
                if *is_first || backups.is_as_left(&file, before) {
                    backups.note_left(&file, after)?;
                }
                disk::replace(&file, after, 0o600)?;
                return Ok(Some(backup));
            }
            Action::Delete { before } => {
                let backup = backups.keep(&file, before, false)?;
                expect(Some(before))?;
                fs::remove_file(&file)?;
                backups.tidy_above(&file);
                return Ok(Some(backup));
            }
            Action::Move { to } if to.symlink_metadata().is_ok() => {
                return Err(io::Error::other(format!("{} is in the way", to.display())));
            }
            Action::Move { to } => fs::rename(&self.path, to)?,
            Action::Link { target } => {
                backups.note_new(&self.path, "")?;
                fs::create_dir_all(self.path.parent().unwrap_or(&self.path))?;
                link(target, &self.path)?;
            }
            Action::Unlink => {
                fs::remove_file(&self.path)?;
                backups.tidy_above(&self.path);
            }
        }
        Ok(None)
    }
}

fn link(target: &Path, path: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(target, path);
    #[cfg(windows)]
    return std::os::windows::fs::symlink_file(target, path);
}
