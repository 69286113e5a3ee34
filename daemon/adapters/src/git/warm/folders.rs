//! Puts a watch on each folder that Git looks into, and on no other.

use std::collections::HashSet;
use std::fs;
use std::io::ErrorKind;

use proto::{RepoPath, Result};

use super::Doubt;
use crate::git::command::{self, fields};
use crate::git::live::Live;
use crate::watch::{self, Watcher};

/// Watches `tops` and the folders below them. Each is watched before it is listed, so that nothing made
/// in between is lost. `is_tracked` says whether the index has a file below a folder.
pub fn watch_below(
    watcher: &mut Watcher,
    live: &Live,
    tops: Vec<RepoPath>,
    is_tracked: impl Fn(&RepoPath) -> bool,
) -> Result<(), Doubt> {
    let mut level = tops;
    while !level.is_empty() {
        let ignored = ignored(
            live,
            level.iter().filter(|folder| !folder.as_bytes().is_empty() && !is_tracked(folder)),
        )?;
        for folder in std::mem::take(&mut level).into_iter().filter(|folder| !ignored.contains(folder)) {
            let place = live.on_disk(&folder);
            if !watch::is_reliable(&place) && place.exists() {
                return Err(Doubt::Unfit("its file system does not report every edit in order"));
            }
            if fs::metadata(place.join(".")).is_err_and(|error| error.kind() == ErrorKind::PermissionDenied) {
                // Only a scan says which edits that hides.
                return Err(Doubt::Unfit("it has a folder that may not be entered"));
            }
            watcher.add(folder.clone())?;
            for child in fs::read_dir(place).into_iter().flatten().flatten() {
                match (
                    child.file_name().as_encoded_bytes(),
                    child.file_type().is_ok_and(|kind| kind.is_dir()),
                ) {
                    (b".git", _) if folder.as_bytes().is_empty() => {}
                    (b".git", _) => return Err(Doubt::Unfit("it holds another repository")),
                    (name, true) => level.push(folder.join(name)),
                    (_, false) => {}
                }
            }
        }
    }
    Ok(())
}

fn ignored<'a>(live: &Live, folders: impl Iterator<Item = &'a RepoPath>) -> Result<HashSet<RepoPath>> {
    // With `./` in front, no name can be read as a pathspec's magic.
    let input: Vec<u8> = folders.flat_map(|folder| [b"./", folder.as_bytes(), b"\0"].concat()).collect();
    if input.is_empty() {
        return Ok(HashSet::new());
    }
    let output = command::output(&mut live.git(&["check-ignore", "--no-index", "-z", "--stdin"]), &input)?;
    if !matches!(output.status.code(), Some(0 | 1)) {
        return Err(command::failed(&output));
    }
    Ok(fields(&output.stdout).filter_map(|name| name.strip_prefix(b"./")).map(RepoPath::from_bytes).collect())
}
