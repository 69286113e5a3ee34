//! Lays JSON Schemas out as the manual's tables.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

/// Tables that link to each other. A type that one of them names gets its own in `types`.
pub struct Reference {
    definitions: Map<String, Value>,
    /// Whether an object within an object is written in place, as `outer.inner`.
    flatten: bool,
    named: BTreeSet<String>,
}

impl Reference {
    pub fn new<'a>(definitions: impl IntoIterator<Item = &'a Value>, flatten: bool) -> Self {
        let definitions = definitions.into_iter().flat_map(|all| all.as_object().unwrap().clone()).collect();
        Self { definitions, flatten, named: BTreeSet::new() }
    }

    pub fn table(&mut self, object: &Value) -> String {
        match self.rows(object, "") {
            rows if rows.is_empty() => rows,
            rows => format!("| Key | Type | Default | Meaning |\n| --- | --- | --- | --- |\n{rows}\n"),
        }
    }

    /// A section for each type that was named, or that those name in turn.
    pub fn types(&mut self) -> String {
        let mut sections = std::collections::BTreeMap::new();
        while let Some(name) = self.named.iter().find(|name| !sections.contains_key(*name)).cloned() {
            let schema = self.definitions[&name].clone();
            let mut section = format!("### {name}\n\n");
            if schema["description"].is_string() {
                section += &format!("{}\n\n", description(&schema));
            }
            section += &self.table(&schema);
            for variant in alternatives(&schema) {
                section +=
                    &format!("{}\n\n{}", format!("Or: {}", description(variant)).trim(), self.table(variant));
            }
            sections.insert(name, section.replacen("Or:", "Either:", 1));
        }
        sections.into_values().collect()
    }

    pub fn kind(&mut self, schema: &Value) -> String {
        if let Some((name, definition)) = self.resolved(schema) {
            if !has_fields(&definition) {
                return self.kind(&definition);
            }
            self.named.insert(name.clone());
            return format!("[{name}](#{})", name.to_lowercase());
        }
        let values = schema.get("const").into_iter().chain(schema["enum"].as_array().into_iter().flatten());
        let mut kinds: Vec<String> = values.map(code).collect();
        kinds.extend(alternatives(schema).map(|alternative| self.kind(alternative)));
        if !kinds.is_empty() {
            return kinds.join(", ");
        }
        match schema["type"].as_str().or(schema["type"][0].as_str()) {
            Some("array") => format!("list of {}", self.kind(&schema["items"])),
            Some("object") if schema["additionalProperties"].is_object() => {
                format!("map of {}", self.kind(&schema["additionalProperties"]))
            }
            other => other.unwrap_or("any").into(),
        }
    }

    fn rows(&mut self, object: &Value, prefix: &str) -> String {
        let mut rows = String::new();
        for (name, field) in object["properties"].as_object().into_iter().flatten() {
            // One with words of its own keeps its row, since they may overrule its type's defaults.
            let inner =
                self.resolved(field).map(|(_, inner)| inner).filter(|_| field["description"].is_null());
            if let Some(inner) = inner.filter(|inner| self.flatten && inner["properties"].is_object()) {
                rows += &self.rows(&inner, &format!("{prefix}{name}."));
                continue;
            }
            let text = description(field);
            let (meaning, stated) = text.split_once("Default: ").unwrap_or((&text, ""));
            let is_required =
                object["required"].as_array().is_some_and(|all| all.iter().any(|key| key == name));
            let default = match &field["default"] {
                _ if is_required => "required".into(),
                value @ (Value::Bool(_) | Value::Number(_)) => code(value),
                Value::String(text) if !text.is_empty() => format!("`{text}`"),
                _ => stated.trim_end_matches('.').into(),
            };
            let kind = self.kind(field);
            rows += &format!("| `{prefix}{name}` | {kind} | {default} | {} |\n", meaning.trim());
        }
        rows.replace("|  ", "| ")
    }

    /// The definition that a schema refers to, perhaps beside `null`.
    fn resolved(&self, schema: &Value) -> Option<(String, Value)> {
        let only = match alternatives(schema).collect::<Vec<_>>()[..] {
            [only] => only,
            _ => schema,
        };
        let name = only["$ref"].as_str()?.rsplit('/').next()?;
        Some((name.into(), self.definitions[name].clone()))
    }
}

fn alternatives(schema: &Value) -> impl Iterator<Item = &Value> {
    let all = ["oneOf", "anyOf", "allOf"].into_iter().filter_map(move |key| schema[key].as_array()).flatten();
    all.filter(|alternative| alternative["type"] != "null")
}

fn has_fields(schema: &Value) -> bool {
    schema["properties"].is_object() || alternatives(schema).any(has_fields)
}

fn description(schema: &Value) -> String {
    schema["description"].as_str().unwrap_or_default().replace('\n', " ").replace('|', "\\|")
}

fn code(value: &Value) -> String {
    format!("`{}`", value.as_str().map_or(value.to_string(), String::from))
}
