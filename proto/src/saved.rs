//! The one way from a file that a person saved to its text: UTF-8, or UTF-16 with a byte-order mark, which is
//! what Windows PowerShell's `>` writes. The caller opens the file. Reviewed code is not read this way, since
//! its bytes are frozen as they are.

use std::borrow::Cow;
use std::io::{self, ErrorKind, Read};

use serde::de::DeserializeOwned;

/// With the first line that cannot be read, counting from 1.
#[derive(Debug, PartialEq)]
pub struct NotText(pub usize);

impl std::fmt::Display for NotText {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "line {} is not UTF-8 text; save the file in that encoding", self.0)
    }
}

impl From<NotText> for io::Error {
    fn from(cause: NotText) -> Self {
        Self::other(cause.to_string())
    }
}

/// Without the mark. A NUL is refused too: it tells of a binary file, or of UTF-16 with no mark.
pub fn text(bytes: &[u8]) -> Result<Cow<'_, str>, NotText> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    let replaced = is_malformed.then(|| text.find(char::REPLACEMENT_CHARACTER)).flatten();
    match replaced.or_else(|| text.find('\0')) {
        Some(at) => Err(NotText(text[..at].split('\n').count())),
        None => Ok(text),
    }
}

/// For a file that is edited and written back, and so has to keep its bytes: UTF-8 alone, with its mark.
pub fn exact_text(bytes: Vec<u8>) -> Result<String, NotText> {
    String::from_utf8(bytes).map_err(|error| {
        let readable = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        NotText(readable.split(|byte| *byte == b'\n').count())
    })
}

/// For where one bad byte must not cost the whole: it becomes U+FFFD.
pub fn lossy_text(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// Stops one byte past the `limit`, with [`ErrorKind::FileTooLarge`].
pub fn read(source: impl Read, limit: usize) -> io::Result<String> {
    let mut bytes = Vec::new();
    if source.take(limit as u64 + 1).read_to_end(&mut bytes)? > limit {
        return Err(io::Error::new(ErrorKind::FileTooLarge, too_large(limit)));
    }
    Ok(text(&bytes)?.into_owned())
}

/// The cause, for a limit of whole KiB or MiB.
pub fn too_large(limit: usize) -> String {
    match limit >> 20 {
        0 => format!("it is larger than {} KiB", limit >> 10),
        mebibytes => format!("it is larger than {mebibytes} MiB"),
    }
}

/// Markdown and YAML end a line at a lone carriage return too.
pub fn with_line_feeds(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// One JSON document, or the cause with its place.
pub fn json<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    let explain = |error: &serde_json::Error| {
        let line = text.lines().nth(error.line().saturating_sub(1)).unwrap_or_default();
        match line.as_bytes().get(error.column().saturating_sub(1)) {
            _ if text.trim().is_empty() => "it is empty".into(),
            Some(b'/' | b'#') if error.is_syntax() => {
                format!("it is not JSON: line {} has a comment", error.line())
            }
            _ => format!("it is not JSON: {error}"),
        }
    };
    let mut parser = serde_json::Deserializer::from_str(text);
    let value = serde_path_to_error::deserialize(&mut parser)
        .map_err(|error| if error.inner().is_data() { error.to_string() } else { explain(error.inner()) })?;
    parser.end().map(|()| value).map_err(|error| explain(&error))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_marked_encoding_gives_the_same_text() {
        let marked = "\u{FEFF}één 🙂\r\n\u{FFFD}";
        let wide = |unit: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(unit).collect::<Vec<_>>();
        for bytes in [marked[3..].into(), marked.into(), wide(u16::to_le_bytes), wide(u16::to_be_bytes)] {
            assert_eq!(text(&bytes).unwrap(), marked[3..]);
        }
    }

    #[test]
    fn no_other_encoding_is_guessed_at() {
        assert_eq!(text(b"one\r\ncaf\xe9\r\n"), Err(NotText(2)));
        assert_eq!(text(b"a\0b\0"), Err(NotText(1)));
        assert_eq!(text(b"\xff\xfea\0\n\0b"), Err(NotText(2)));
        assert_eq!(exact_text(b"one\r\ncaf\xe9\r\n".into()), Err(NotText(2)));
    }

    #[test]
    fn reading_stops_just_past_the_limit() {
        assert_eq!(read(io::repeat(b'a').take(1024), 1024).unwrap().len(), 1024);
        assert_eq!(read(io::repeat(b'a'), 1024).unwrap_err().to_string(), "it is larger than 1 KiB");
    }

    #[test]
    fn what_is_not_json_is_named() {
        for (text, cause) in [
            ("\r\n", "it is empty"),
            ("[\r\n  1, // one\r\n  2]", "it is not JSON: line 2 has a comment"),
            ("[1,\n]", "it is not JSON: trailing comma at line 2 column 1"),
            ("[1]\n[2]", "it is not JSON: trailing characters at line 2 column 1"),
            ("[true]", "[0]: invalid type: boolean `true`, expected u8 at line 1 column 5"),
        ] {
            assert_eq!(json::<Vec<u8>>(text).unwrap_err(), cause);
        }
    }
}
