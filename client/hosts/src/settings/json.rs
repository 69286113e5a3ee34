//! JSON with comments, and JSON5.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::Value;

use super::{Cause, Document};

/// JavaScript writes half of a cut emoji as a lone `\ud83d`, which the parser refuses. Such escapes pass
/// through it in this disguise.
const SURROGATE: (&str, &str) = ("\\ud", "\\u0000\u{F8FF}d");

pub fn unmasked(text: &str) -> String {
    text.replace(SURROGATE.1, SURROGATE.0)
}

pub fn parse(text: &str, is_json5: bool) -> Result<CstRootNode, Cause> {
    let options = ParseOptions {
        allow_missing_commas: false,
        allow_loose_object_property_names: is_json5,
        allow_single_quoted_strings: is_json5,
        ..ParseOptions::default()
    };
    let root = CstRootNode::parse(text, &options).or_else(|error| {
        CstRootNode::parse(&text.replace(SURROGATE.0, SURROGATE.1), &options).map_err(|_| error.to_string())
    })?;
    root.object_value_or_create().map(|_| root.clone()).ok_or("it does not hold a JSON object".into())
}

impl Document for CstRootNode {
    fn value(&self) -> Value {
        self.to_serde_value().unwrap_or_default()
    }

    fn set(&mut self, path: &[String], value: &Value) -> Result<(), Cause> {
        let (table, key) = table_of(self, path)?;
        match table.get(key) {
            Some(entry) => entry.set_value(input(value)),
            None => drop(table.append(key, input(value))),
        }
        Ok(())
    }

    fn append(&mut self, path: &[String], item: &Value) -> Result<(), Cause> {
        let (table, key) = table_of(self, path)?;
        let list =
            table.array_value_or_create(key).ok_or_else(|| format!("`{}` is not a list", path.join(".")))?;
        list.append(input(item));
        Ok(())
    }

    fn remove(&mut self, path: &[String]) {
        let node = path.iter().try_fold(self.object_value_or_set().into(), |node: CstNode, step| {
            let node = node.as_object_prop().map_or(Some(node), |entry| entry.value())?;
            match node.as_array() {
                Some(list) => list.elements().get(step.parse::<usize>().ok()?).cloned(),
                None => node.as_object()?.get(step).map(Into::into),
            }
        });
        node.into_iter().for_each(CstNode::remove);
    }
}

/// The object that holds the path's last key, and that key.
fn table_of<'a>(root: &CstRootNode, path: &'a [String]) -> Result<(CstObject, &'a str), Cause> {
    let mut table = root.object_value_or_set();
    for (depth, key) in path.iter().enumerate() {
        let at = || path[..=depth].join(".");
        // Hosts read the last of them, and an edit would go to the first.
        if table.properties().iter().filter(|entry| entry.decoded_name().as_ref() == Some(key)).count() > 1 {
            return Err(format!("it has `{}` twice", at()));
        }
        if depth + 1 == path.len() {
            return Ok((table, key));
        }
        table = table.object_value_or_create(key).ok_or_else(|| format!("`{}` is not an object", at()))?;
    }
    Err("the path is empty".into())
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(entries) => {
            CstInputValue::Object(entries.iter().map(|(key, value)| (key.clone(), input(value))).collect())
        }
    }
}
