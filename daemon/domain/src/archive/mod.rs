//! Archives: what one holds, and how all of it is recomputed. `docs/sharing.md` publishes the format.
//!
//! An archive is a stranger's input. Nothing in it is believed, or used as a number or a name, before it is checked.

mod events;
mod files;
mod members;
pub mod objects;
mod quotes;
mod report;
pub mod rerun;
pub mod standing;

use std::sync::Arc;

use proto::method::{Flaw, FlawCode};
use proto::text::count;
use proto::{Bundle, Report};
use serde::de::DeserializeOwned;
use serde_json::Value;

use self::members::{BUNDLE, EVENTS, Manifest, REPORT};
pub use self::members::{MANIFEST, Member, SIGNATURE, assemble, size_limit};
use self::objects::Objects;
pub use self::quotes::all_claims;
use crate::chain::Sealed;
use crate::digest;
use crate::review::Review;

const FLAWS_LISTED: usize = 100;
/// Past this, canonical JSON no longer tells one whole number from the next.
const LARGEST_NUMBER: u64 = 1 << 53;

/// An archive in which everything was recomputed, apart from its signature.
pub struct Sound {
    pub bundle: Arc<Bundle>,
    /// These two are the bytes that were hashed.
    pub bundle_text: String,
    pub events: Vec<Sealed>,
    pub review: Review,
    pub report: Report,
}

#[derive(Default)]
pub struct Flaws {
    listed: Vec<Flaw>,
    unlisted: usize,
}

impl Flaws {
    pub fn add(&mut self, code: FlawCode, message: impl AsRef<str>) {
        if self.listed.len() < FLAWS_LISTED {
            self.listed.push(Flaw::new(code, message));
        } else {
            self.unlisted += 1;
        }
    }

    /// Notes a flaw past which nothing can be checked. Returns `None`, for the caller to pass on.
    fn stop<T>(&mut self, code: FlawCode, message: impl AsRef<str>) -> Option<T> {
        self.add(code, message);
        None
    }

    fn len(&self) -> usize {
        self.listed.len() + self.unlisted
    }

    pub fn into_list(mut self) -> Vec<Flaw> {
        let more = format!("{} not listed", count(self.unlisted, "more problem"));
        self.listed.extend((self.unlisted > 0).then(|| Flaw::new(FlawCode::PAST_LIMIT, more)));
        self.listed
    }
}

/// Absent if there is any flaw, even one that was noted before.
pub fn verify(members: &[Member], flaws: &mut Flaws) -> Option<Sound> {
    let manifest = Manifest::check(members, flaws)?;
    let objects = Objects::check(members, flaws);
    let bundle_text = members::text(members, BUNDLE, flaws)?;
    let (raw, bundle): (Value, Bundle) = parse(bundle_text, BUNDLE, flaws)?;
    if manifest.review_id != bundle.review_id {
        flaws.add(FlawCode::MEMBERS_DIFFER, "the manifest is of another review than the bundle");
    }
    let before = flaws.len();
    files::check_shape(&bundle, &raw, flaws);
    if flaws.len() > before {
        return None;
    }
    files::check_identity(&bundle, &raw, flaws);

    let bundle = Arc::new(bundle);
    let (events, records) = events::read(members::text(members, EVENTS, flaws)?, flaws)?;
    let claims = all_claims(&bundle, &records);
    quotes::check_shape(&claims, flaws)?;
    objects.check_expansion(&bundle, &claims, flaws)?;
    files::check_contents(&bundle, &objects, flaws);
    quotes::check(&bundle, &claims, &objects, flaws);
    objects.check_all_used(flaws);

    let review = events::replay(&bundle, bundle_text, &events, &records, flaws);
    let report = crate::report::build(&review);
    report::check(members::text(members, REPORT, flaws)?, &report, flaws);
    (flaws.len() == 0).then(|| Sound { bundle, bundle_text: bundle_text.into(), events, review, report })
}

/// Only the canonical spelling is taken, so that no two readers can differ over a repeated key.
fn parse<T: DeserializeOwned>(text: &str, what: &str, flaws: &mut Flaws) -> Option<(Value, T)> {
    let read = || {
        let raw: Value = serde_json::from_str(text).map_err(|error| error.to_string())?;
        if largest_number(&raw) > LARGEST_NUMBER {
            return Err("it holds a number that is too large".to_owned());
        }
        if digest::canonical(&raw) != text {
            return Err("it is not canonical JSON".into());
        }
        let typed = T::deserialize(&raw).map_err(|error| error.to_string())?;
        Ok((raw, typed))
    };
    read().map_err(|cause| flaws.add(FlawCode::MALFORMED, format!("{what} cannot be read: {cause}"))).ok()
}

/// The parser bounds the depth.
fn largest_number(value: &Value) -> u64 {
    match value {
        Value::Number(number) => number.as_u64().unwrap_or(0),
        Value::Array(items) => items.iter().map(largest_number).max().unwrap_or(0),
        Value::Object(entries) => entries.values().map(largest_number).max().unwrap_or(0),
        _ => 0,
    }
}

fn is_hex(text: &str, lengths: &[usize]) -> bool {
    lengths.contains(&text.len()) && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

#[cfg(test)]
mod tests;
