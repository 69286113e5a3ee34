//! Paths inside a repository, which to Git are bytes.

use std::borrow::Cow;
use std::fmt;

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, percent_encode};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// No Git path holds two slashes in a row, so no real name can be mistaken for an escaped one.
const ESCAPE_PREFIX: &str = "bytes://";
const ESCAPED: &AsciiSet = &CONTROLS.add(b'%');

/// A path from the repository's root, with `/` between its parts. One that is not UTF-8 is written as
/// `bytes://` and its percent-encoded bytes. Paths sort by their bytes.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(from = "String", into = "String")]
pub struct RepoPath(Vec<u8>);

impl RepoPath {
    pub fn from_bytes(bytes: impl Into<Vec<u8>>) -> Self {
        Self(bytes.into())
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// The form on the wire.
    pub fn text(&self) -> Cow<'_, str> {
        match str::from_utf8(&self.0) {
            Ok(text) => text.into(),
            Err(_) => format!("{ESCAPE_PREFIX}{}", percent_encode(&self.0, ESCAPED)).into(),
        }
    }

    /// The path as people type it, without `./`, doubled slashes or a final slash; the root is empty.
    /// `None` if it is absolute or holds `..` or a NUL.
    pub fn normalized(&self) -> Option<Self> {
        let parts: Vec<&[u8]> = self.parts().filter(|part| !matches!(*part, b"" | b".")).collect();
        let escapes = self.0.starts_with(b"/") || self.0.contains(&0) || parts.contains(&&b".."[..]);
        (!escapes).then(|| Self(parts.join(&b'/')))
    }

    pub fn parts(&self) -> impl DoubleEndedIterator<Item = &[u8]> {
        self.0.split(|&byte| byte == b'/')
    }

    pub fn file_name(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(self.parts().next_back().unwrap_or_default())
    }

    /// The folder that holds it, which is empty for the root. The root itself has none.
    pub fn parent(&self) -> Option<Self> {
        let end = self.0.iter().rposition(|&byte| byte == b'/').unwrap_or(0);
        (!self.0.is_empty()).then(|| Self(self.0[..end].into()))
    }

    /// Itself, then each folder above it, up to the root.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> + use<> {
        std::iter::successors(Some(self.clone()), Self::parent)
    }

    /// The range, in the order of paths, that holds all below it. Not for the root.
    pub fn descendants(&self) -> std::ops::Range<Self> {
        // `0` is the byte after `/`.
        Self([self.as_bytes(), b"/"].concat())..Self([self.as_bytes(), b"0"].concat())
    }

    pub fn join(&self, below: impl AsRef<[u8]>) -> Self {
        let parts = [self.as_bytes(), below.as_ref()];
        Self(parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(&b'/'))
    }

    /// How a program that runs in `folder` names it.
    pub fn seen_from(&self, folder: &RepoPath) -> Self {
        let parts = |path: &Self| path.parts().filter(|part| !part.is_empty()).map(<[u8]>::to_vec).collect();
        let (own, other): (Vec<_>, Vec<_>) = (parts(self), parts(folder));
        let shared = own.iter().zip(&other).take_while(|(a, b)| a == b).count();
        let up = vec![b"..".to_vec(); other.len() - shared];
        Self([&up, &own[shared..]].concat().join(&b'/'))
    }

    /// Whether this is `folder` itself or lies below it.
    pub fn is_within(&self, folder: &RepoPath) -> bool {
        folder.0.is_empty()
            || self.0.strip_prefix(folder.as_bytes()).is_some_and(|rest| matches!(rest, [] | [b'/', ..]))
    }
}

impl AsRef<[u8]> for RepoPath {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl From<&str> for RepoPath {
    fn from(text: &str) -> Self {
        match text.strip_prefix(ESCAPE_PREFIX) {
            Some(escaped) => Self(percent_decode_str(escaped).collect()),
            None => Self(text.into()),
        }
    }
}

impl From<String> for RepoPath {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl From<RepoPath> for String {
    fn from(path: RepoPath) -> Self {
        path.text().into_owned()
    }
}

impl fmt::Display for RepoPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text())
    }
}

impl fmt::Debug for RepoPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.text(), f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_names_that_are_not_utf8_are_escaped() {
        for (bytes, text) in [
            (&b"caf\xc3\xa9 100%\t\\.txt"[..], "café 100%\t\\.txt"),
            (b"a/caf\xe9%41", "bytes://a/caf%E9%2541"),
        ] {
            assert_eq!(RepoPath::from_bytes(bytes).text(), text);
            assert_eq!(RepoPath::from(text).as_bytes(), bytes);
        }
    }

    #[test]
    fn typed_paths_are_tidied_and_cannot_leave_the_root() {
        let tidy = |text: &str| RepoPath::from(text).normalized().map(String::from);
        assert_eq!(tidy("./src//a.rs").as_deref(), Some("src/a.rs"));
        assert_eq!(tidy("src/").as_deref(), Some("src"));
        assert_eq!(tidy(".").as_deref(), Some(""));
        for outside in ["/etc/hosts", "../a", "a/../../b", "bytes://%2E%2E/a", "a\0"] {
            assert_eq!(tidy(outside), None, "{outside}");
        }
    }

    #[test]
    fn a_folder_holds_whole_names_only() {
        let within = |path: &str, folder: &str| RepoPath::from(path).is_within(&folder.into());
        assert!(within("src/a.rs", "src") && within("src", "src") && within("src", ""));
        assert!(!within("src2/a.rs", "src") && !within("src", "src/a.rs"));
    }
}
