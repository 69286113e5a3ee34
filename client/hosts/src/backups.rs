//! Copies of the files that setup changed, in the state folder, which is private: they may hold keys.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::{Site, disk};

pub struct Backups(PathBuf);

impl Backups {
    pub fn of(site: &Site) -> Self {
        Self(site.state.join("setup"))
    }

    fn place(&self, file: &Path, kind: &str) -> PathBuf {
        self.0.join(format!("{}.{kind}", disk::short_name(file)))
    }

    /// The file as it last stood with nothing of ours in it. Absent if setup made it, or ran elsewhere.
    pub fn original(&self, file: &Path) -> Option<String> {
        fs::read_to_string(self.place(file, "original")).ok()
    }

    pub fn keep(&self, file: &Path, text: &str, is_original: bool) -> io::Result<PathBuf> {
        let copy = self.place(file, if is_original { "original" } else { "previous" });
        disk::replace(&copy, text, 0o600).map(|()| copy)
    }

    /// Called before a file is made. An empty folder that is already there is noted as the user's.
    pub fn note_new(&self, file: &Path) -> io::Result<()> {
        let _ = fs::remove_file(self.place(file, "original"));
        let existing =
            file.ancestors().skip(1).find_map(|folder| Some((folder, fs::read_dir(folder).ok()?.count())));
        match existing {
            Some((folder, 0)) => disk::replace(&self.place(folder, "was-empty"), "", 0o600),
            _ => Ok(()),
        }
    }

    /// Removes the folders that only this file needed.
    pub fn tidy_above(&self, file: &Path) {
        for folder in file.ancestors().skip(1) {
            if fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some())
                || fs::remove_file(self.place(folder, "was-empty")).is_ok()
                || fs::remove_dir(folder).is_err()
            {
                break;
            }
        }
    }
}
