//! The outside world, behind `app`'s traits: Git, SQLite, processes and files.
//!
//! Adapters know how, never whether: no rule of a review is decided here.

mod archives;
pub mod ci;
mod collector;
mod crg;
mod files;
mod git;
mod heap;
mod ledger;
pub mod markdown;
pub mod process;
pub mod sandbox;
mod watch;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use proto::limits::CONFIG_BYTES;
use proto::{Code, Problem, Result, UserConfig};

pub use crate::archives::TarArchives;
pub use crate::collector::SpanCourier;
pub use crate::crg::Crg;
pub use crate::files::remove;
pub use crate::git::{GitProgram, LiveDisk};
pub use crate::heap::return_freed_memory;
pub use crate::ledger::SqliteLedger;

/// In a state folder.
pub const LEDGER_FILE: &str = "ledger.sqlite";
pub const STORES_FOLDER: &str = "objects";

/// The defaults, where there is no such file.
pub fn read_user_config(path: &Path) -> Result<UserConfig> {
    let (bytes, misnamed) = (read_start(path, CONFIG_BYTES)?, path.with_extension("yml"));
    if bytes.is_none() && misnamed.exists() {
        let message = format!("{} is not read under that name", misnamed.display());
        return Err(Problem::new(Code::CONFIG_INVALID, message, "rename it to config.yaml"));
    }
    Ok(domain::config::parse_user_config(&path.to_string_lossy(), &bytes.unwrap_or_default())?)
}

/// At most one byte more than `limit` of a regular file, so that the caller can tell that it is too long.
fn read_start(path: &Path, limit: usize) -> Result<Option<Vec<u8>>> {
    // A dangling link is a mistake, and must not pass for the wish to have the defaults.
    if path.symlink_metadata().is_err_and(|error| error.kind() == io::ErrorKind::NotFound) {
        return Ok(None);
    }
    let mut bytes = Vec::new();
    let read = path.metadata().and_then(|found| match found.is_file() {
        true => File::open(path)?.take(limit as u64 + 1).read_to_end(&mut bytes),
        false => Err(io::Error::other("it is not a regular file")),
    });
    read.map_err(|error| {
        let message = format!("cannot read {}: {error}", path.display());
        Problem::new(
            Code::CONFIG_INVALID,
            message,
            "check its permissions and, if it is a link, where it leads",
        )
    })?;
    Ok(Some(bytes))
}

/// The daemon's own values, which no cleared environment may lack.
fn system_variables() -> impl Iterator<Item = (String, String)> {
    proto::SYSTEM_VARIABLES.iter().filter_map(|&name| Some((name.into(), std::env::var(name).ok()?)))
}

/// Turns a failure in the state folder into the user's problem.
fn storage(path: &Path) -> impl Fn(io::Error) -> Problem {
    move |error| storage_failed(format!("{}: {error}", path.display()))
}

fn backup_failed(folder: &Path, cause: impl std::fmt::Display) -> Problem {
    let message = format!("cannot back up to {}: {cause}", folder.display());
    Problem::new(Code::BACKUP_FAILED, message, "name a new or empty folder, on a disk with room")
}

fn storage_failed(cause: impl std::fmt::Display) -> Problem {
    Problem::new(
        Code::STORAGE_FAILED,
        format!("cannot use the state folder: {cause}"),
        "check its free space and permissions; it belongs on a local disk",
    )
}
