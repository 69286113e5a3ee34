//! SHA-256, over bytes or over canonical JSON.

use proto::Digest;
use serde::Serialize;
use sha2::{Digest as _, Sha256};

pub fn of_bytes(bytes: impl AsRef<[u8]>) -> Digest {
    Digest::new(format!("sha256:{}", hex::encode(Sha256::digest(bytes))))
}

pub fn of(value: &impl Serialize) -> Digest {
    of_bytes(canonical(value))
}

/// RFC 8785: the one spelling of a value, whoever writes it.
pub fn canonical(value: &impl Serialize) -> String {
    serde_json_canonicalizer::to_string(value).expect("wire types have string keys and finite numbers")
}
