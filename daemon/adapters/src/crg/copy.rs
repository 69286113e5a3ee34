//! The candidate as plain files in a Git repository of their own, which is the only thing CRG can read.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use app::ports::{Objects, Subject};
use domain::classify;
use git2::{Repository, RepositoryInitOptions, Signature, Time};
use proto::limits::INDEXED_FILE_BYTES;
use proto::{Mode, ObjectId, RepoPath, Result};
use serde::{Deserialize, Serialize};

use crate::{files, storage, storage_failed};

/// Each would let the reviewed tree steer Git or CRG, or hide its own code.
const CONTROLS: [&str; 5] = [".git", "git~1", ".gitattributes", ".gitmodules", ".svn"];
const CRG_CONTROLS: &str = ".code-review-graph";

pub type Files = BTreeMap<RepoPath, (Mode, ObjectId)>;

/// The snapshot that a copy stands for.
#[derive(Serialize, Deserialize)]
pub struct Held {
    /// In the copy's own repository.
    pub commit: String,
    files: Files,
}

pub fn candidate(objects: &dyn Objects, subject: &Subject) -> Result<Files> {
    let base = objects.entries(subject.base_tree, &RepoPath::default())?;
    let mut files: Files = base.into_iter().map(|entry| (entry.path, (entry.mode, entry.id))).collect();
    for file in subject.files {
        files.remove(file.base_path());
    }
    files.extend(subject.files.iter().filter_map(|file| {
        let version = file.candidate.as_ref()?;
        Some((file.path.clone(), (version.mode, version.object_id.clone())))
    }));
    Ok(files)
}

/// Makes `root` hold `wanted`, committed, at the cost of what differs from the `earlier` snapshot.
pub fn fill(root: &Path, earlier: Option<Held>, wanted: &Files, objects: &dyn Objects) -> Result<Held> {
    let repository = if earlier.is_some() { Repository::open(root) } else { init(root) };
    let repository = repository.map_err(storage_failed)?;
    let mut index = repository.index().map_err(storage_failed)?;
    let before = earlier.map(|earlier| earlier.files).unwrap_or_default();

    for (path, _) in differences(&before, wanted) {
        index.remove_path(Path::new(&*path.text())).map_err(storage_failed)?;
        files::remove(&files::below(root, path)).map_err(storage(root))?;
    }
    for (path, id) in differences(wanted, &before) {
        let bytes = (objects.size(id)? <= INDEXED_FILE_BYTES).then(|| objects.read(id)).transpose()?;
        let Some(bytes) = bytes.filter(|bytes| classify::has_lines(bytes)) else { continue };
        match write(&files::below(root, path), &bytes) {
            Ok(()) => match index.add_path(Path::new(&*path.text())) {
                // A name that Git refuses. If the file is a changed one, the impact says that it was not read.
                Err(error) if error.class() == git2::ErrorClass::Index => {}
                added => added.map_err(storage_failed)?,
            },
            Err(error) if error.kind() == ErrorKind::InvalidFilename => {}
            Err(error) => return Err(storage(root)(error)),
        }
    }
    let commit = commit(&repository, &mut index).map_err(storage_failed)?;
    Ok(Held { commit: commit.to_string(), files: wanted.clone() })
}

/// The files of `these` that belong in a copy, and that `those` lack. A link could lead out of it.
fn differences<'a>(these: &'a Files, those: &Files) -> impl Iterator<Item = (&'a RepoPath, &'a ObjectId)> {
    let different = these.iter().filter(|(path, version)| those.get(path) != Some(version));
    different
        .filter(|(path, (mode, _))| matches!(mode, Mode::File | Mode::Executable) && is_plain(path))
        .map(|(path, (_, id))| (path, id))
}

fn is_plain(path: &RepoPath) -> bool {
    let is_plain_name = |name: &str| {
        // Some file systems ignore case, and some characters.
        let bare = name.chars().filter(char::is_ascii).collect::<String>().to_ascii_lowercase();
        !matches!(name, "" | "." | "..") && !CONTROLS.contains(&&*bare) && !bare.starts_with(CRG_CONTROLS)
    };
    files::can_hold(path) && path.parts().all(|part| str::from_utf8(part).is_ok_and(is_plain_name))
}

/// Never executable.
fn write(place: &Path, bytes: &[u8]) -> io::Result<()> {
    // An emptied folder may stand where the file goes.
    files::remove(place)?;
    place.parent().map_or(Ok(()), fs::create_dir_all)?;
    files::create_new(place, 0o600)?.write_all(bytes)
}

fn init(root: &Path) -> Result<Repository, git2::Error> {
    let repository = Repository::init_opts(root, RepositoryInitOptions::new().external_template(false))?;
    let mut config = repository.config()?;
    ["core.quotePath", "core.autocrlf"].iter().try_for_each(|name| config.set_bool(name, false))?;
    Ok(repository)
}

/// The last commit again, where the files are the same.
fn commit(repository: &Repository, index: &mut git2::Index) -> Result<git2::Oid, git2::Error> {
    index.write()?;
    let tree = repository.find_tree(index.write_tree()?)?;
    let parent = repository.head().and_then(|head| head.peel_to_commit()).ok();
    if let Some(same) = parent.as_ref().filter(|parent| parent.tree_id() == tree.id()) {
        return Ok(same.id());
    }
    let nobody = Signature::new("snapshot", "snapshot@example.invalid", &Time::new(0, 0))?;
    repository.commit(Some("HEAD"), &nobody, &nobody, "Snapshot", &tree, &Vec::from_iter(&parent))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_would_steer_git_or_crg_stays_out_of_the_copy() {
        let controls = [".GIT/config", "a/.g\u{200C}it/hooks/x", "../a", ".code-review-graphignore"];
        for path in controls.into_iter().chain([".code-review-graph/languages.toml", "bytes://caf%E9.py"]) {
            assert!(!is_plain(&path.into()), "{path}");
        }
        for path in ["src/café bar.py", "日本/語.py", ".github/a.py"] {
            assert!(is_plain(&path.into()), "{path}");
        }
    }
}
