//! Copies of the files that setup changed, in the state folder, which is private: they may hold keys.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::{Site, disk};

pub struct Backups(PathBuf);

/// What a file was before setup.
#[derive(PartialEq)]
pub enum Origin {
    /// The user's, with this text.
    Users(String),
    /// Setup made it, with this text.
    Made(String),
    /// Setup ran on another machine, or before the folder was moved.
    Unknown,
}

impl Backups {
    pub fn of(site: &Site) -> Self {
        Self(site.state.join("setup"))
    }

    fn place(&self, file: &Path, kind: &str) -> PathBuf {
        self.0.join(format!("{}.{kind}", disk::short_name(file)))
    }

    pub fn origin(&self, file: &Path) -> Origin {
        let read = |kind| fs::read_to_string(self.place(file, kind)).ok();
        read("original")
            .map(Origin::Users)
            .or_else(|| read("made").map(Origin::Made))
            .unwrap_or(Origin::Unknown)
    }

    pub fn keep(&self, file: &Path, text: &str, is_original: bool) -> io::Result<PathBuf> {
        let copy = self.place(file, if is_original { "original" } else { "previous" });
        disk::replace(&copy, text, 0o600).map(|()| copy)
    }

    /// Whether nothing but setup, in however many runs, has made the original into this text.
    pub fn is_as_left(&self, file: &Path, text: &str) -> bool {
        fs::read_to_string(self.place(file, "left")).is_ok_and(|left| left == text)
    }

    pub fn note_left(&self, file: &Path, text: &str) -> io::Result<()> {
        disk::replace(&self.place(file, "left"), text, 0o600)
    }

    /// Called before a file is made. An empty folder that is already there is noted as the user's.
    pub fn note_new(&self, file: &Path, text: &str) -> io::Result<()> {
        let _ = fs::remove_file(self.place(file, "original"));
        disk::replace(&self.place(file, "made"), text, 0o600)?;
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
