//! What the clients of pages, tool servers and other agents have in common.

use std::collections::BTreeMap;

use agent::talk::innermost;
use reqwest::Response;
use reqwest::header::{HeaderName, HeaderValue};

/// An error is the cause, and never holds a value, which may be a token.
pub fn headers<T: FromIterator<(HeaderName, HeaderValue)>>(
    named: &BTreeMap<String, String>,
) -> Result<T, String> {
    let parse = |(name, value): (&String, &String)| {
        let header = name.parse().ok().zip(value.parse().ok());
        header.ok_or_else(|| format!("`{name}` and its value are not a valid header"))
    };
    named.iter().map(parse).collect()
}

/// An error is the cause.
pub async fn body(mut response: Response, most_bytes: usize) -> Result<Vec<u8>, String> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(|error| innermost(&error))? {
        body.extend(chunk);
        if body.len() > most_bytes {
            return Err(format!("its reply is larger than {} MiB", most_bytes >> 20));
        }
    }
    Ok(body)
}
