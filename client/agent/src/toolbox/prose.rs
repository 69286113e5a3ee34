//! Finds the answer that a model wrote as text, where it should have called a tool.

use serde_json::{Deserializer, Value};

/// Each costs a parse of what follows it.
const BRACES_TRIED: usize = 200;

/// The JSON object with this `key`, if there is no doubt which one is meant. An example beside a malformed
/// answer must not pass for the answer, so every mention of the key has to lie in that object.
pub fn only_object(text: &str, key: &str) -> Option<Value> {
    let (mut found, mut outside, mut rest) = (Vec::new(), String::new(), text);
    for _ in 0..BRACES_TRIED {
        let Some(start) = rest.find('{') else { break };
        let mut values = Deserializer::from_str(&rest[start..]).into_iter::<Value>();
        let (object, length) = match values.next() {
            Some(Ok(object)) if object.get(key).is_some() => (Some(object), values.byte_offset()),
            _ => (None, 1),
        };
        outside += &rest[..if object.is_some() { start } else { start + 1 }];
        found.extend(object);
        rest = &rest[start + length..];
    }
    found.dedup();
    let is_mentioned = [&outside, rest].iter().any(|text| text.contains(&format!("\"{key}\"")));
    (found.len() == 1 && !is_mentioned).then(|| found.remove(0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_unambiguous_object_is_taken() {
        let (one, none) = (r#"{"findings": [{"a": "}"}]}"#, r#"{"findings": []}"#);
        let take = |text: String| only_object(&text, "findings");
        for text in [
            format!("In f() {{ x }}:\n```json\n{one}\n```"),
            format!("{one} I repeat: {one}"),
            format!(r#"{{"name": "x", "arguments": {one}}}"#),
        ] {
            assert_eq!(take(text), serde_json::from_str(one).ok());
        }
        for text in [
            format!("{none} or {one}"),
            format!(r#"Not {none}, but {{"findings": [{{"a": "#),
            "No findings.".into(),
            "{".repeat(100_000),
        ] {
            assert_eq!(take(text), None);
        }
    }
}
