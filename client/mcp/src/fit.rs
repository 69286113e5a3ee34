//! Makes a reply small enough that no host cuts it, and says what had to go.

use serde_json::{Map, Value, json};

/// Leaves room for the note of what was omitted, within the 10 KB that every host passes on.
const REPLY_BYTES: usize = 8_800;

const HOW_TO_GET_THE_REST: &str = "Long texts and lists were cut to fit. get_review_report with a `section` \
    and a `cursor` pages through any list of the report.";

/// Long texts lose their middle first; then the largest lists lose their end.
pub fn abridge(mut reply: Value) -> Value {
    if size(&reply) <= REPLY_BYTES {
        return reply;
    }
    let whole = reply.clone();
    for limit in [3_600, 1_800, 900, 450] {
        reply = whole.clone();
        shorten_texts(&mut reply, limit);
        if size(&reply) <= REPLY_BYTES {
            break;
        }
    }
    let mut lists = Map::new();
    while size(&reply) + size(&json!(lists)) > REPLY_BYTES {
        let Some((_, pointer)) = largest_list(&reply, String::new()) else { break };
        let Some(Value::Array(items)) = reply.pointer_mut(&pointer) else { break };
        let total = whole.pointer(&pointer).and_then(Value::as_array).map(Vec::len);
        items.truncate(items.len() * 2 / 3);
        lists.insert(pointer[1..].into(), json!({"shown": items.len(), "total": total}));
        lists.retain(|pointer, _| reply.pointer(&format!("/{pointer}")).is_some());
    }
    if reply.get("truncated").is_some()
        && ["stdout", "stderr"].iter().any(|stream| reply[stream] != whole[stream])
    {
        reply["truncated"] = true.into();
    }
    reply["abridged"] = json!({"lists": lists, "hint": HOW_TO_GET_THE_REST});
    reply
}

fn size(value: &Value) -> usize {
    value.to_string().len()
}

fn shorten_texts(value: &mut Value, limit: usize) {
    match value {
        Value::String(text) if text.len() > limit => {
            let (head, tail) =
                (text.floor_char_boundary(limit / 3), text.ceil_char_boundary(text.len() - limit * 2 / 3));
            text.replace_range(head..tail, &format!("\n[… {} bytes cut …]\n", tail - head));
        }
        Value::Array(items) => items.iter_mut().for_each(|item| shorten_texts(item, limit)),
        Value::Object(fields) => fields.values_mut().for_each(|field| shorten_texts(field, limit)),
        _ => {}
    }
}

/// The size and JSON pointer of the list to cut next. A list that is large because of a list inside it
/// gives way to that one.
fn largest_list(value: &Value, pointer: String) -> Option<(usize, String)> {
    let inner = match value {
        Value::Array(items) => items
            .iter()
            .enumerate()
            .filter_map(|(i, item)| largest_list(item, format!("{pointer}/{i}")))
            .max(),
        Value::Object(fields) => {
            fields.iter().filter_map(|(key, field)| largest_list(field, format!("{pointer}/{key}"))).max()
        }
        _ => None,
    };
    let own = value.as_array().filter(|items| !items.is_empty()).map(|_| (size(value), pointer));
    match (own, inner) {
        (Some(own), Some(inner)) if inner.0 * 5 > own.0 => Some((own.0, inner.1)),
        (own, inner) => own.or(inner),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_reply_is_left_alone() {
        let reply = json!({"files": [1, 2], "stdout": "ok"});
        assert_eq!(abridge(reply.clone()), reply);
    }

    #[test]
    fn a_large_reply_fits_and_says_what_is_missing() {
        let paths: Vec<String> = (0..5_000).map(|n| format!("src/file-{n}.rs")).collect();
        let role = json!({"role": "test", "unread": paths});
        let stdout = format!("first{}last", "\u{1}".repeat(60_000));
        let reply =
            abridge(json!({"files": paths, "roles": [role, role], "stdout": stdout, "truncated": false}));

        assert!(size(&reply) < 10_000);
        assert_eq!(reply["abridged"]["lists"]["files"]["total"], 5_000);
        assert_eq!(reply["abridged"]["lists"]["roles/1/unread"]["total"], 5_000);
        assert_eq!(reply["truncated"], true);
        let stdout = reply["stdout"].as_str().unwrap();
        assert!(stdout.starts_with("first") && stdout.ends_with("last"));
    }
}
