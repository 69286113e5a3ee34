//! Compares an archive's report with the one that its events give, and names each difference.

use proto::Report;
use proto::method::FlawCode;
use proto::text::shorten;
use serde_json::{Value, json};

use super::Flaws;
use super::members::REPORT;
use crate::digest;
use crate::report::RULES_VERSION;

pub fn check(text: &str, fresh: &Report, flaws: &mut Flaws) {
    if text == digest::canonical(fresh) {
        return;
    }
    let Some((stored, typed)) = super::parse::<Report>(text, REPORT, flaws) else { return };
    if typed.rules_version != RULES_VERSION {
        let theirs = typed.rules_version;
        let message =
            format!("its report follows rules {theirs}, and this version has rules {RULES_VERSION}");
        return flaws.add(FlawCode::UNSUPPORTED, message);
    }
    // A field that a later version adds is absent from an older report, and reads as its default.
    let mut completed = json!(typed);
    overlay(&mut completed, stored);
    compare("", &completed, &json!(fresh), flaws);
}

fn overlay(below: &mut Value, above: Value) {
    match (below, above) {
        (Value::Object(below), Value::Object(above)) => {
            above
                .into_iter()
                .for_each(|(key, value)| overlay(below.entry(key).or_insert(Value::Null), value));
        }
        (Value::Array(below), Value::Array(above)) if below.len() == above.len() => {
            below.iter_mut().zip(above).for_each(|(below, above)| overlay(below, above));
        }
        (below, above) => *below = above,
    }
}

fn compare(at: &str, stored: &Value, fresh: &Value, flaws: &mut Flaws) {
    match (stored, fresh) {
        (Value::Object(ours), Value::Object(theirs)) => {
            for key in ours.keys().chain(theirs.keys().filter(|key| !ours.contains_key(*key))) {
                compare(format!("{at}.{key}").trim_start_matches('.'), &stored[key], &fresh[key], flaws);
            }
        }
        (Value::Array(ours), Value::Array(theirs)) if ours.len() == theirs.len() => {
            for (index, (stored, fresh)) in ours.iter().zip(theirs).enumerate() {
                compare(&format!("{at}[{index}]"), stored, fresh, flaws);
            }
        }
        _ if stored == fresh => {}
        _ => {
            let [stored, fresh] = [stored, fresh].map(|value| match value {
                Value::Array(items) => format!("a list of {}", items.len()),
                Value::Null => "nothing".into(),
                other => shorten(&other.to_string(), 80).into_owned(),
            });
            let message = format!("the report's `{at}` is {stored}, and the events give {fresh}");
            flaws.add(FlawCode::REPORT_DIFFERS, message);
        }
    }
}
