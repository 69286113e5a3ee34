//! Which names a file holds, found without parsing it. This is what lets a review parse only a few files.

use fastbloom::BloomFilter;
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::word::{Word, is_name_byte, words};

/// About one wrong "yes" in a thousand, each of which costs one needless parse.
const BITS_PER_NAME: usize = 15;
const HASHES: u32 = 8;
/// A guess for ordinary source, so that the set of names seldom has to grow.
const BYTES_PER_NAME: usize = 24;

/// A name that follows one of these may be defined, or given more members, there.
const DECLARING: &[Word] = words!(
    class struct union enum interface trait record object module namespace package type typealias typedef define
    fn fun func def function impl for this val var const
);

const HAS_TESTS: Word = Word::known("has tests");

/// It may claim a name that the file lacks, and never denies one that it has.
pub struct Vocabulary(BloomFilter<FxBuildHasher>);

impl Vocabulary {
    pub fn of(text: &[u8]) -> Self {
        let mut found = FxHashSet::with_capacity_and_hasher(text.len() / BYTES_PER_NAME, FxBuildHasher);
        let (mut at, mut follows_keyword, mut is_unindented) = (0, false, true);
        while at < text.len() {
            if !is_name_byte(text[at]) {
                if text[at] == b'\n' {
                    is_unindented = !text.get(at + 1).is_some_and(u8::is_ascii_whitespace);
                }
                at += 1;
                continue;
            }
            let start = at;
            at += text[at..].iter().position(|&byte| !is_name_byte(byte)).unwrap_or(text.len() - at);
            if text[start].is_ascii_digit() {
                continue;
            }
            let word = Word::of(&text[start..at]);
            found.insert(word);
            // JavaScript's `#own`, and Ruby's `@own`, `empty?` and `save!`.
            if start > 0 && matches!(text[start - 1], b'#' | b'@') {
                found.insert(Word::of(&text[start - 1..at]));
            } else if matches!(text.get(at), Some(b'?' | b'!')) {
                found.insert(Word::of(&text[start..=at]));
            }
            // Go ends a line with the dot, and begins the next with the member.
            if matches!(text[..start], [.., b'.' | b'>' | b':'] | [.., b'\t']) {
                found.insert(as_member(word));
            }
            // C has no keyword before a function, and repeats `struct` at each use of one.
            let next = || text[at..].iter().take(2).find(|byte| **byte != b' ');
            if (follows_keyword && next() != Some(&b'*')) || (is_unindented && next() == Some(&b'(')) {
                found.insert(declared(word));
            }
            if text[..start].last() != Some(&b'.') && begins_test(text, start, at) {
                found.insert(HAS_TESTS);
            }
            follows_keyword = at - start <= "interface".len() && DECLARING.contains(&word);
        }
        let mut filter = Self::from_bits(vec![0; (found.len() * BITS_PER_NAME).div_ceil(64).max(2)]);
        for word in found {
            filter.0.insert_hash(word.0);
        }
        filter
    }

    pub fn mentions(&self, word: Word) -> bool {
        self.0.contains_hash(word.0)
    }

    /// A guess from the words around the name, good for finding a definition and not for ruling one out.
    pub fn declares(&self, word: Word) -> bool {
        self.mentions(declared(word))
    }

    /// Whether the name may follow a `.`, `->` or `::`.
    pub fn selects(&self, word: Word) -> bool {
        self.mentions(as_member(word))
    }

    /// Tells a file of tests from one of their helpers.
    pub fn has_tests(&self) -> bool {
        self.mentions(HAS_TESTS)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        self.0.iter().flat_map(u64::to_le_bytes).collect()
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let bits: Vec<u64> = bytes.as_chunks().0.iter().map(|chunk| u64::from_le_bytes(*chunk)).collect();
        (!bits.is_empty()).then(|| Self::from_bits(bits))
    }

    fn from_bits(bits: Vec<u64>) -> Self {
        Self(BloomFilter::from_vec(bits).hasher(FxBuildHasher).hashes(HASHES))
    }
}

/// `test_total(`, `it "adds"`, `@Test` and `[Fact]`, with the name from `start` to `end`.
fn begins_test(text: &[u8], start: usize, end: usize) -> bool {
    match (text[..start].last(), &text[start..end], &text[end..]) {
        (Some(b'@' | b'[' | b':'), name, _) => {
            name.ends_with(b"Test")
                || matches!(name, b"test" | b"Fact" | b"Theory" | b"TestCase" | b"TestMethod")
        }
        (_, b"it" | b"test" | b"specify", rest) => {
            matches!(rest, [b'(' | b'.', ..] | [b' ', b'"' | b'\'', ..])
        }
        (_, [b't' | b'T', b'e' | b'E', b's' | b'S', b't' | b'T', ..], rest) => {
            matches!(rest, [b'(' | b'\n' | b'\r', ..])
        }
        _ => false,
    }
}

fn as_member(word: Word) -> Word {
    Word::CONSTRUCTOR.then(word)
}

fn declared(word: Word) -> Word {
    Word::ROOT.then(word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn definitions_are_told_from_uses_and_both_survive_storage() {
        let text = "int total(struct cart *c)\r\n{\r\n\treturn sum(café);\r\n}\r\n  class Order";
        let stored = Vocabulary::from_bytes(&Vocabulary::of(text.as_bytes()).to_bytes()).unwrap();
        let names = ["total", "cart", "sum", "café", "Order", "tot"].map(Word::of);
        assert_eq!(names.map(|word| stored.mentions(word)), [true, true, true, true, true, false]);
        assert_eq!(names.map(|word| stored.declares(word)), [true, false, false, false, true, false]);
    }
}
