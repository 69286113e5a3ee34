//! Stores several files: each at once, and all of them or none.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::path::Path;

use proto::text::some_of;
use proto::{Code, Problem, Result};
use tempfile::TempPath;

use super::place::Place;

/// Without permissions, it gets those of any new file.
type Content<'a> = (&'a [u8], Option<&'a Permissions>);

/// A side that is absent is no file.
pub struct Swap<'a> {
    pub place: &'a Place,
    pub old: Option<Content<'a>>,
    pub new: Option<Content<'a>>,
}

pub fn all(swaps: &[Swap]) -> Result<()> {
    let above = swaps.iter().flat_map(|swap| swap.place.path.ancestors().skip(1));
    let mut new_folders: Vec<&Path> = above.filter(|folder| !folder.exists()).collect();
    let mut stored = Vec::new();
    let Err((place, error)) = store(swaps, &mut stored) else { return Ok(()) };

    stored
        .retain(|swap| stage(&swap.place.path, swap.old).and_then(|old| put(&swap.place.path, old)).is_err());
    new_folders.sort();
    // Deepest first. One that is not empty stays.
    new_folders.into_iter().rev().for_each(|folder| drop(fs::remove_dir(folder)));
    let hint = match &stored[..] {
        [] => "every file is as it was; mend the cause, or tell the user".into(),
        left => format!(
            "tell the user that {} could not be put back",
            some_of(left.iter().map(|swap| swap.place))
        ),
    };
    Err(Problem::new(Code::TOOL_FAILED, format!("cannot write `{place}`: {error}"), hint))
}

/// A full disk or a closed folder shows while the new files are staged, before any old one is touched.
fn store<'a>(swaps: &'a [Swap], stored: &mut Vec<&'a Swap<'a>>) -> Result<(), (&'a Place, io::Error)> {
    let staged =
        swaps.iter().map(|swap| stage(&swap.place.path, swap.new).map_err(|error| (swap.place, error)));
    for (staged, swap) in staged.collect::<Result<Vec<_>, _>>()?.into_iter().zip(swaps) {
        put(&swap.place.path, staged).map_err(|error| (swap.place, error))?;
        stored.push(swap);
    }
    Ok(())
}

fn stage(path: &Path, content: Option<Content>) -> io::Result<Option<TempPath>> {
    let Some(((bytes, permissions), folder)) = content.zip(path.parent()) else { return Ok(None) };
    fs::create_dir_all(folder)?;
    let mut builder = tempfile::Builder::new();
    builder.prefix(".agent-review-");
    let mut file = match permissions {
        // Private until it has them.
        Some(_) => builder.tempfile_in(folder)?,
        None => builder.make_in(folder, |path| File::create_new(path))?,
    };
    file.write_all(bytes)?;
    permissions.map_or(Ok(()), |kept| file.as_file().set_permissions(kept.clone()))?;
    file.as_file().sync_all()?;
    Ok(Some(file.into_temp_path()))
}

fn put(path: &Path, staged: Option<TempPath>) -> io::Result<()> {
    match staged {
        Some(staged) => Ok(staged.persist(path)?),
        None => fs::remove_file(path),
    }
}
