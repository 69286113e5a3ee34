//! Names as numbers, so that outlines are small and a name is compared in one step.

use serde::{Deserialize, Serialize};
use xxhash_rust::{const_xxh3, xxh3};

/// The hash of a name, or of a path of names.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Word(#[serde(with = "postcard::fixint::le")] pub u64);

impl Word {
    /// The outermost namespace.
    pub const ROOT: Self = Self(0);
    /// Stands for `__init__`, `constructor` and their like.
    pub const CONSTRUCTOR: Self = Self(1);
    /// What a JavaScript module gives to `import x from`, and to `require`.
    pub const DEFAULT: Self = Self::known("default");
    pub const EXPORTS: Self = Self::known("exports");

    pub fn of(name: impl AsRef<[u8]>) -> Self {
        Self(xxh3::xxh3_64(name.as_ref()))
    }

    pub const fn known(name: &str) -> Self {
        Self(const_xxh3::xxh3_64(name.as_bytes()))
    }

    /// This path, with one more name.
    pub fn then(self, next: Self) -> Self {
        Self(xxh3::xxh3_64_with_seed(&next.0.to_le_bytes(), self.0))
    }
}

/// An array of words, from names with spaces between them.
macro_rules! words {
    ($($name:ident)*) => { &[$($crate::word::Word::known(stringify!($name))),*] };
}
pub(crate) use words;

/// Bytes past ASCII count as letters, so that no name is cut inside a character.
pub fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$') || !byte.is_ascii()
}

/// The runs of letters, digits, `_` and `$` in a text.
pub fn names_in(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|c: char| c.is_ascii() && !is_name_byte(c as u8)).filter(|name| !name.is_empty())
}

/// Of a text without its spacing and trailing commas, which formatters move about.
pub fn token_digest(text: &str) -> Word {
    let tight: String = text.split_whitespace().collect();
    Word::of(tight.replace(",)", ")"))
}
