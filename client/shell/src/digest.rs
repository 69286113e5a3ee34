//! Short names for long texts. Stored folders are named so, and must stay found.

use std::ffi::OsStr;

use sha2::{Digest, Sha256};

pub fn short_digest(text: impl AsRef<OsStr>) -> String {
    hex::encode(&Sha256::digest(text.as_ref().as_encoded_bytes())[..8])
}
