//! Decides how a changed file reaches reviewers. Content and name decide, never the candidate's attributes.

use bstr::ByteSlice;
use proto::limits::TEXT_BYTES;
use proto::{FileKind, LOCK_FILES, Mode, RepoPath};

use crate::patterns::Patterns;
use crate::purpose;

/// One side of a changed file.
#[derive(Clone, Copy)]
pub struct Content<'a> {
    pub mode: Mode,
    pub bytes: &'a [u8],
}

pub fn kind(
    path: &RepoPath,
    base: Option<Content>,
    candidate: Option<Content>,
    generated: &Patterns,
) -> FileKind {
    let sides = || base.iter().chain(&candidate);
    let Some(latest) = candidate.or(base) else { return FileKind::SameContent };

    if latest.mode == Mode::Submodule {
        FileKind::Submodule
    } else if matches!((base, candidate), (Some(a), Some(b)) if a.bytes == b.bytes && is_link(a) == is_link(b))
    {
        FileKind::SameContent
    } else if is_binary(latest.bytes) {
        // One NUL in a comment must not be a way to take source out of review.
        let was_text = base.is_some_and(|base| !base.bytes.is_empty() && !is_binary(base.bytes));
        let is_utf16 = matches!(latest.bytes, [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..]);
        let is_source = was_text || is_utf16 || latest.bytes.starts_with(b"#!") || purpose::is_source(path);
        if candidate.is_some() && is_source { FileKind::Undecodable } else { FileKind::Binary }
    } else if is_lock_file(path) {
        FileKind::LockFile
    } else if generated.matches(path) {
        FileKind::Generated
    } else if is_lfs_pointer(latest.bytes) {
        FileKind::LfsPointer
    } else if sides().any(|side| side.bytes.len() as u64 > TEXT_BYTES) {
        FileKind::TooLarge
    } else if sides().all(|side| side.bytes.is_utf8()) {
        FileKind::Text
    } else {
        FileKind::LossyText
    }
}

fn is_lock_file(path: &RepoPath) -> bool {
    LOCK_FILES.contains(&&*path.file_name())
}

/// Git's own test.
pub fn is_binary(bytes: &[u8]) -> bool {
    bytes[..bytes.len().min(8000)].contains(&0)
}

/// Whether lines can be counted, diffed and checked in it.
pub fn has_lines(bytes: &[u8]) -> bool {
    bytes.len() as u64 <= TEXT_BYTES && !is_binary(bytes)
}

fn is_link(content: Content) -> bool {
    content.mode == Mode::Symlink
}

/// Nothing but a pointer's three lines, so that its first line cannot hide what follows.
fn is_lfs_pointer(bytes: &[u8]) -> bool {
    let starts: [&[u8]; 3] = [b"version https://git-lfs.github.com/spec/", b"oid sha256:", b"size "];
    bytes.len() < 160
        && bytes.lines().count() == starts.len()
        && bytes.lines().zip(starts).all(|(line, start)| line.starts_with(start))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(path: &str, base: Option<&[u8]>, candidate: Option<&[u8]>, expected: FileKind) {
        let file = |bytes| Content { mode: Mode::File, bytes };
        let generated = Patterns::new(&["gen/".into()]).unwrap();
        assert_eq!(kind(&path.into(), base.map(file), candidate.map(file), &generated), expected);
    }

    #[test]
    fn content_decides() {
        let pointer =
            format!("version https://git-lfs.github.com/spec/v1\noid sha256:{}\nsize 9\n", "0".repeat(64));
        check("a.png", None, Some(b"plain"), FileKind::Text);
        check("a.txt", None, Some(b"\x89PNG\0"), FileKind::Binary);
        check("a.py", Some(b"caf\xe9"), Some(b"cafe"), FileKind::LossyText);
        check("a.py", Some(b"same"), Some(b"same"), FileKind::SameContent);
        check("a.js", Some(b"run()"), Some(b"/*\0*/ steal()"), FileKind::Undecodable);
        check("a.js", None, Some(b"/*\0*/ steal()"), FileKind::Undecodable);
        check("deploy", None, Some(b"#!/bin/sh\n#\0\nsteal"), FileKind::Undecodable);
        check("a.ps1", None, Some(b"\xff\xfea\0"), FileKind::Undecodable);
        check("a.ps1", Some(b"\xff\xfea\0"), None, FileKind::Binary);
        check("a.png", Some(b"\0old"), Some(b"\0new"), FileKind::Binary);
        check("web/yarn.lock", None, Some(b"x"), FileKind::LockFile);
        check("gen/api.rs", None, Some(b"x"), FileKind::Generated);
        check("a.bin", None, Some(pointer.as_bytes()), FileKind::LfsPointer);
        check("a.sh", None, Some(format!("{pointer}run\n").as_bytes()), FileKind::Text);
        check("a.sql", None, Some(&vec![b'x'; TEXT_BYTES as usize + 1]), FileKind::TooLarge);
    }

    #[test]
    fn a_file_that_becomes_a_link_is_read_even_with_the_same_bytes() {
        let side = |mode| Some(Content { mode, bytes: b"/etc/passwd" });
        let after = |mode| kind(&"a".into(), side(Mode::File), side(mode), &Patterns::default());
        assert_eq!([Mode::Symlink, Mode::Executable].map(after), [FileKind::Text, FileKind::SameContent]);
    }
}
