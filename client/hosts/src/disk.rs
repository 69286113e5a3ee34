//! Reads and replaces a user's files, through whatever links lead to them.

use std::fmt::Display;
use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use proto::limits::HOST_FILE_BYTES;
use proto::{Code, Problem, Result, saved};
use sha2::{Digest, Sha256};

/// As many as Linux follows.
const LINKS: usize = 40;

pub fn left_alone(path: &Path, cause: impl Display, hint: impl Into<String>) -> Problem {
    Problem::new(Code::FILE_LEFT_ALONE, format!("{} was left alone: {cause}", path.display()), hint)
}

/// Absent if there is no such file.
pub fn read(path: &Path) -> Result<Option<String>> {
    let text = fs::metadata(path).and_then(|found| match found.len() {
        _ if !found.is_file() => Err(io::Error::other("it is not a regular file")),
        ..=HOST_FILE_BYTES => Ok(saved::exact_text(fs::read(path)?)?),
        _ => Err(io::Error::other(saved::too_large(HOST_FILE_BYTES as usize))),
    });
    match text {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        text => text.map(Some).map_err(|error| {
            left_alone(path, error, "make it a readable UTF-8 file or move it away, then run this again")
        }),
    }
}

/// The file behind all links, which need not exist yet.
pub fn resolve(path: &Path) -> PathBuf {
    fn within(path: &Path, links: usize) -> PathBuf {
        match (dunce::canonicalize(path), fs::read_link(path), path.parent().zip(path.file_name())) {
            (Ok(real), ..) => real,
            (_, Ok(target), Some((folder, _))) if links > 0 => within(&folder.join(target), links - 1),
            (_, Err(_), Some((folder, name))) => within(folder, links).join(name),
            _ => path.into(),
        }
    }
    within(path, LINKS)
}

/// In one step, so that a host never reads half a file. An existing file keeps its permissions and owner.
pub fn replace(file: &Path, text: &str, mode_if_new: u32) -> io::Result<()> {
    let folder = file.parent().unwrap_or(file);
    fs::create_dir_all(folder)?;
    let existing = fs::metadata(file).ok();
    let mut new = create_beside(folder, existing.as_ref(), mode_if_new)?;
    new.write_all(text.as_bytes())?;
    new.as_file().sync_all()?;
    new.persist(file).map(drop).map_err(|failure| failure.error)
}

#[cfg(unix)]
fn create_beside(
    folder: &Path,
    like: Option<&fs::Metadata>,
    mode: u32,
) -> io::Result<tempfile::NamedTempFile> {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};

    let Some(like) = like else {
        return tempfile::Builder::new().permissions(fs::Permissions::from_mode(mode)).tempfile_in(folder);
    };
    let new = tempfile::NamedTempFile::new_in(folder)?;
    // Only root can give a file away; for anyone else the new one is their own.
    let _ = fchown(new.as_file(), Some(like.uid()), Some(like.gid()));
    new.as_file().set_permissions(like.permissions())?;
    Ok(new)
}

#[cfg(windows)]
fn create_beside(folder: &Path, _: Option<&fs::Metadata>, _: u32) -> io::Result<tempfile::NamedTempFile> {
    tempfile::NamedTempFile::new_in(folder)
}

/// `text` with CRLF, if every line of `model` ends so.
pub fn with_line_ends_of(model: &str, text: &str) -> String {
    let breaks = model.matches('\n').count();
    let is_crlf = breaks > 0 && model.matches("\r\n").count() == breaks;
    if is_crlf { text.replace("\r\n", "\n").replace('\n', "\r\n") } else { text.into() }
}

/// Whether two texts differ at most in what an editor or a checkout changes unasked.
pub fn reads_the_same(a: &str, b: &str) -> bool {
    let [a, b] = [a, b].map(|text| text.trim_start_matches('\u{FEFF}').trim_end().lines());
    a.eq(b)
}

/// A file name that stands for a whole path.
pub fn short_name(path: &Path) -> String {
    let digest = hex::encode(&Sha256::digest(path.as_os_str().as_encoded_bytes())[..6]);
    format!("{digest}-{}", path.file_name().unwrap_or_default().to_string_lossy())
}
