//! A file as text, and back to the bytes in which its user keeps it.

use std::fs::{File, Permissions};
use std::io::{self, Read};
use std::path::Path;

use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use proto::limits::TEXT_BYTES;
use proto::{Code, Problem, Result};
use sha2::{Digest, Sha256};

use super::place::Place;

pub struct TextFile {
    pub bytes: Vec<u8>,
    /// With its line ends, and without its byte-order mark.
    pub text: String,
    pub form: Form,
    pub permissions: Permissions,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Form {
    #[default]
    Utf8,
    MarkedUtf8,
    Utf16Little,
    Utf16Big,
    /// A guess, but one that gives every byte back as it was.
    Windows1252,
}

pub enum Unfit {
    Folder,
    /// A pipe, a socket or a device, which might never end.
    Special,
    Large,
    Binary,
    Unreadable(io::Error),
}

impl From<io::Error> for Unfit {
    fn from(error: io::Error) -> Self {
        Self::Unreadable(error)
    }
}

impl TextFile {
    pub fn open(path: &Path) -> Result<Self, Unfit> {
        let metadata = path.metadata()?;
        match metadata.len() {
            _ if metadata.is_dir() => return Err(Unfit::Folder),
            _ if !metadata.is_file() => return Err(Unfit::Special),
            size if size > TEXT_BYTES => return Err(Unfit::Large),
            _ => {}
        }
        let mut bytes = Vec::with_capacity(metadata.len() as usize);
        // It may be growing.
        if File::open(path)?.take(TEXT_BYTES + 1).read_to_end(&mut bytes)? as u64 > TEXT_BYTES {
            return Err(Unfit::Large);
        }
        let (text, form) = decode(&bytes).filter(|(text, _)| !text.contains('\0')).ok_or(Unfit::Binary)?;
        Ok(Self { bytes, text, form, permissions: metadata.permissions() })
    }

    /// Absent if there is nothing there.
    pub fn at(place: &Place) -> Result<Option<Self>> {
        let (cause, hint) = match Self::open(&place.path) {
            Ok(file) => return Ok(Some(file)),
            Err(Unfit::Unreadable(error)) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            Err(Unfit::Unreadable(error)) => return Err(place.unreadable(&error)),
            Err(Unfit::Folder) => ("is a folder".into(), "name a file; `list` shows those in it"),
            Err(Unfit::Special) => ("is a pipe, a socket or a device".into(), "name a regular file"),
            Err(Unfit::Binary) => ("is not text".into(), "use `run`, with a program that knows its format"),
            Err(Unfit::Large) => (
                format!("is larger than {} MiB", TEXT_BYTES >> 20),
                "use `run`, with `head`, `tail` or `grep`",
            ),
        };
        Err(Problem::new(Code::FILE_NOT_SERVED, format!("`{place}` {cause}"), hint))
    }
}

/// What `Notes::seen` holds.
pub fn digest(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

fn decode(bytes: &[u8]) -> Option<(String, Form)> {
    let (text, encoding, is_malformed) = UTF_8.decode(bytes);
    let form = match is_malformed {
        true if encoding != UTF_8 => return None,
        true => return Some((WINDOWS_1252.decode_without_bom_handling(bytes).0.into(), Form::Windows1252)),
        false if encoding == UTF_16LE => Form::Utf16Little,
        false if encoding == UTF_16BE => Form::Utf16Big,
        false if text.len() < bytes.len() => Form::MarkedUtf8,
        false => Form::Utf8,
    };
    Some((text.into(), form))
}

impl Form {
    pub fn encode(self, text: &str) -> Result<Vec<u8>, &'static str> {
        let marked = || format!("\u{FEFF}{}", text.strip_prefix('\u{FEFF}').unwrap_or(text));
        Ok(match self {
            _ if text.contains('\0') => return Err("the new text holds a NUL; write it as an escape"),
            Self::Utf8 => text.into(),
            Self::MarkedUtf8 => marked().into_bytes(),
            Self::Utf16Little => marked().encode_utf16().flat_map(u16::to_le_bytes).collect(),
            Self::Utf16Big => marked().encode_utf16().flat_map(u16::to_be_bytes).collect(),
            Self::Windows1252 => match WINDOWS_1252.encode(text) {
                (bytes, _, false) => bytes.into_owned(),
                _ => {
                    return Err(
                        "it is not UTF-8, and cannot hold a character of the new text; keep to ASCII",
                    );
                }
            },
        })
    }
}

/// That of most lines.
pub fn line_end(text: &str) -> &'static str {
    if text.matches("\r\n").count() * 2 > text.matches('\n').count() { "\r\n" } else { "\n" }
}
