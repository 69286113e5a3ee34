//! A change of bytes mostly breaks JSON, and then tests only `serde_json`. This changes one value instead.

use libfuzzer_sys::fuzzer_mutate;
use serde_json::{Value, json};

/// For `fuzz_mutator!`. A third of the changes stay libFuzzer's own.
pub fn mutate(data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    let mut random = fastrand::Rng::with_seed(seed.into());
    let changed = (random.u8(..3) > 0).then(|| with_one_change(&data[..size], &mut random)).flatten();
    let Some(changed) = changed.filter(|changed| changed.len() <= max_size) else {
        return fuzzer_mutate(data, size, max_size);
    };
    data[..changed.len()].copy_from_slice(changed.as_bytes());
    changed.len()
}

/// In a document that ends some line.
fn with_one_change(input: &[u8], random: &mut fastrand::Rng) -> Option<String> {
    let mut lines: Vec<String> = str::from_utf8(input).ok()?.split('\n').map(String::from).collect();
    let line = random.choice(Vec::from_iter(lines.iter_mut().filter(|line| line.ends_with(['}', ']']))))?;
    let start = line.find(['{', '['])?;
    let mut document = serde_json::from_str(&line[start..]).ok()?;
    change(&mut document, random);
    line.replace_range(start.., &document.to_string());
    Some(lines.join("\n"))
}

fn change(value: &mut Value, random: &mut fastrand::Rng) {
    match (random.u8(..10), value) {
        (0, Value::Object(entries)) => entries.retain(|_, _| random.u8(..5) > 0),
        (1 | 2, Value::Object(entries)) => _ = entries.insert(text(""), extreme(random)),
        (3.., Value::Object(entries)) if !entries.is_empty() => {
            change(random.choice(entries.values_mut()).unwrap(), random);
        }
        (0 | 1, Value::Array(items)) => {
            items.push(random.choice(&*items).cloned().unwrap_or(text("").into()))
        }
        (3.., Value::Array(items)) if !items.is_empty() => change(random.choice(items).unwrap(), random),
        (0, Value::String(old)) => *old = old.repeat(random.usize(..100)),
        (3.., Value::String(old)) => *old = text(old),
        (_, value) => *value = extreme(random),
    }
}

fn extreme(random: &mut fastrand::Rng) -> Value {
    let mut values =
        json!([null, true, false, 0, 1, -1, 0.5, u32::MAX, 1_u64 << 53, u64::MAX, "", text(""), [], {}]);
    random.choice(values.as_array_mut().unwrap()).unwrap().take()
}

/// libFuzzer's change of it, which may be a word of the dictionary.
fn text(old: &str) -> String {
    let mut bytes = [old.as_bytes(), &[0; 64]].concat();
    let size = fuzzer_mutate(&mut bytes, old.len(), old.len() + 64);
    String::from_utf8_lossy(&bytes[..size]).into_owned()
}
