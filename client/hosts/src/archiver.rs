//! The short name `ar`, which is also that of the archiver that C and Rust builds call.

use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};

use proto::{Code, Problem, Result};

use crate::part::{Content, Part};
use crate::{NAME, Site};

pub const SHORT_NAME: &str = "ar";

pub(crate) fn part(site: &Site) -> Part {
    let link = site.user_folder("XDG_BIN_HOME", ".local/bin").join(format!("{SHORT_NAME}{EXE_SUFFIX}"));
    Part::new(link, Content::Link(site.executable.clone()))
}

/// Whether this is a link to any installation of ours, even to one that is gone.
pub(crate) fn is_our_link(path: &Path) -> bool {
    let is_ours = |target: PathBuf| target.file_stem().is_some_and(|name| name == NAME);
    path.read_link().is_ok_and(is_ours) || dunce::canonicalize(path).is_ok_and(is_ours)
}

/// The first `ar` after ours on `PATH`, since one before it may be a wrapper that has just called us.
/// With none there, the first of all.
pub fn next_on_path() -> Result<PathBuf> {
    let all: Vec<PathBuf> = which::which_all(SHORT_NAME).into_iter().flatten().collect();
    let after_ours = all.iter().skip_while(|found| !is_our_link(found));
    after_ours.chain(&all).find(|found| !is_our_link(found)).cloned().ok_or_else(|| {
        let message = format!("this `ar` is a link to {NAME}, and PATH has no archiver to hand the call to");
        Problem::new(Code::ARCHIVER_NOT_FOUND, message, "install binutils, or see `ar help` for our commands")
    })
}
