//! Reads a JSON object field by field, noting every fault instead of stopping at the first.

use std::cell::RefCell;
use std::str::FromStr;

use proto::Fault;
use proto::text::{nearest, shorten};
use serde_json::{Map, Value};
use strum::VariantNames;

#[derive(Default)]
pub struct Faults(RefCell<Vec<Fault>>);

impl Faults {
    pub fn add(&self, at: &str, message: impl Into<String>) {
        let at = if at.is_empty() { "submission" } else { at };
        self.0.borrow_mut().push(Fault { at: at.into(), message: message.into() });
    }

    pub fn into_list(self) -> Vec<Fault> {
        self.0.into_inner()
    }
}

/// A value, and where it stands in the submission.
pub struct Field<'a> {
    at: String,
    value: &'a Value,
    faults: &'a Faults,
}

pub struct Object<'a> {
    at: String,
    entries: &'a Map<String, Value>,
    faults: &'a Faults,
}

impl<'a> Field<'a> {
    pub fn root(value: &'a Value, faults: &'a Faults) -> Self {
        Self { at: String::new(), value, faults }
    }

    /// Notes a fault here. Returns `None`, for the caller to pass on.
    pub fn refuse<T>(&self, message: impl Into<String>) -> Option<T> {
        self.faults.add(&self.at, message);
        None
    }

    fn expected<T>(&self, what: &str) -> Option<T> {
        self.refuse(format!("expected {what}, found {}", shorten(&self.value.to_string(), 60)))
    }

    pub fn is_text(&self) -> bool {
        self.value.is_string()
    }

    pub fn object(&self, keys: &[&str]) -> Option<Object<'a>> {
        let entries = self.value.as_object().or_else(|| self.expected("an object"))?;
        let object = Object { at: self.at.clone(), entries, faults: self.faults };
        for key in entries.keys().filter(|key| !keys.contains(&key.as_str())) {
            let message = match key.as_str() {
                "status" => "a reviewer cannot set a status; leave it out".into(),
                _ => format!(
                    "unknown field; the nearest valid one is `{}`",
                    nearest(key, keys.iter().copied())?
                ),
            };
            object.refuse::<()>(&shorten(key, 60), message);
        }
        Some(object)
    }

    pub fn items(&self, limit: usize) -> Option<Vec<Field<'a>>> {
        let items = self.value.as_array().or_else(|| self.expected("an array"))?;
        if items.len() > limit {
            return self
                .refuse(format!("{} entries, and the limit is {limit}; submit in parts", items.len()));
        }
        let field =
            |(index, value)| Field { at: format!("{}[{index}]", self.at), value, faults: self.faults };
        Some(items.iter().enumerate().map(field).collect())
    }

    /// A string that is not blank.
    pub fn text(&self, limit: usize) -> Option<&'a str> {
        let text = self.value.as_str().or_else(|| self.expected("a string"))?;
        match text.chars().count() {
            _ if text.trim().is_empty() => self.refuse("must not be empty"),
            length if length > limit => self.refuse(format!("{length} characters, and the limit is {limit}")),
            _ => Some(text),
        }
    }

    pub fn line_number(&self) -> Option<usize> {
        let number = self.value.as_u64().filter(|number| (1..=u64::from(u32::MAX)).contains(number));
        number.map(|number| number as usize).or_else(|| self.expected("a line number, counting from 1"))
    }

    /// One of an enum's names, in any letter case.
    pub fn choice<T: FromStr + VariantNames>(&self) -> Option<T> {
        let chosen = self.value.as_str().and_then(|text| text.trim().parse().ok());
        chosen.or_else(|| self.expected(&format!("one of {}", T::VARIANTS.join(", "))))
    }
}

impl<'a> Object<'a> {
    fn place_of(&self, key: &str) -> String {
        if self.at.is_empty() { key.into() } else { format!("{}.{key}", self.at) }
    }

    pub fn refuse<T>(&self, key: &str, message: impl Into<String>) -> Option<T> {
        self.faults.add(&self.place_of(key), message);
        None
    }

    /// Models write `null` or `""` for what they mean to leave out.
    pub fn optional(&self, key: &str) -> Option<Field<'a>> {
        let value = self.entries.get(key).filter(|value| !value.is_null() && *value != "")?;
        Some(Field { at: self.place_of(key), value, faults: self.faults })
    }

    pub fn required(&self, key: &str) -> Option<Field<'a>> {
        self.optional(key).or_else(|| self.refuse(key, "is required"))
    }

    /// The items of an optional array.
    pub fn list(&self, key: &str, limit: usize) -> Vec<Field<'a>> {
        self.optional(key).and_then(|field| field.items(limit)).unwrap_or_default()
    }
}
