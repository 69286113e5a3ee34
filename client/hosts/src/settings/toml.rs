//! TOML.

use proto::limits::TOML_LEVELS;
use proto::nesting::is_too_deep_toml;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use toml_edit::ser::ValueSerializer;
use toml_edit::{DocumentMut, Item, Table};

use super::{Cause, Document};

pub fn parse(text: &str) -> Result<DocumentMut, Cause> {
    if is_too_deep_toml(text) {
        return Err(format!("it nests more than {TOML_LEVELS} levels"));
    }
    text.parse().map_err(|error: toml_edit::TomlError| {
        // Its own text quotes the line, which may hold a key.
        let before = text.get(..error.span().map_or(0, |span| span.start)).unwrap_or_default();
        let (line, last) = before.split('\n').zip(1..).last().map_or((1, ""), |(text, line)| (line, text));
        format!("{} on line {line} column {}", error.message().trim(), last.chars().count() + 1)
    })
}

impl Document for DocumentMut {
    fn value(&self) -> Value {
        Value::deserialize(toml_edit::de::Deserializer::from(self.clone())).unwrap_or_default()
    }

    fn set(&mut self, path: &[String], value: &Value) -> Result<(), Cause> {
        let value = value.serialize(ValueSerializer::new()).map_err(|error| error.to_string())?;
        let Some((last, tables)) = path.split_last() else { return Ok(()) };
        let mut item = self.as_item_mut();
        for key in tables {
            let mut headless = Table::new();
            headless.set_implicit(true);
            item = as_table(item, path)?.entry(key).or_insert(Item::Table(headless));
        }
        let value = match value {
            toml_edit::Value::InlineTable(fields) if item.is_table() => Item::Table(fields.into_table()),
            value => Item::Value(value),
        };
        as_table(item, path)?.insert(last, value);
        Ok(())
    }

    fn append(&mut self, path: &[String], item: &Value) -> Result<(), Cause> {
        let mut items =
            super::lookup(&self.value(), path).and_then(Value::as_array).cloned().unwrap_or_default();
        items.push(item.clone());
        self.set(path, &items.into())
    }

    fn remove(&mut self, path: &[String]) {
        let Some((last, tables)) = path.split_last() else { return };
        let table =
            tables.iter().try_fold(self.as_item_mut(), |item, key| item.as_table_like_mut()?.get_mut(key));
        let removed = table.and_then(Item::as_table_like_mut).and_then(|table| table.remove(last));
        // Comments above a table belong to it for the parser, but are the user's.
        let above =
            removed.as_ref().and_then(Item::as_table).and_then(|table| table.decor().prefix()?.as_str());
        if let Some(comments) = above.filter(|above| above.contains('#')) {
            let trailing = format!("{comments}{}", self.trailing().as_str().unwrap_or_default());
            self.set_trailing(trailing);
        }
    }
}

fn as_table<'a>(item: &'a mut Item, path: &[String]) -> Result<&'a mut dyn toml_edit::TableLike, Cause> {
    item.as_table_like_mut().ok_or_else(|| format!("`{}` is not in a table", path.join(".")))
}
