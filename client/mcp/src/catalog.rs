//! Describes a tool in the plain subset of JSON Schema that every host and model service accepts.

use std::borrow::Cow;

use rmcp::model::ToolAnnotations;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::{Map, Value};

use crate::tools::Tool;

pub fn describe<T: Tool>() -> rmcp::model::Tool {
    describe_as(T::NAME, T::DESCRIPTION, flat_schema::<T>(), T::READ_ONLY)
}

pub fn flat_schema<T: JsonSchema>() -> Map<String, Value> {
    let settings = SchemaSettings::draft07().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    let mut schema =
        settings.with_transform(RecursiveTransform(flatten)).into_generator().into_root_schema_for::<T>();
    let mut schema = std::mem::take(schema.ensure_object());
    schema.retain(|key, _| !matches!(key.as_str(), "title" | "description"));
    schema
}

pub fn describe_as(
    name: impl Into<Cow<'static, str>>,
    description: impl Into<Cow<'static, str>>,
    schema: Map<String, Value>,
    is_read_only: bool,
) -> rmcp::model::Tool {
    // Codex runs a tool unattended only if it is marked as neither destructive nor open to the world.
    let annotations = ToolAnnotations::new().read_only(is_read_only).destructive(false).open_world(false);
    rmcp::model::Tool::new(name, description, schema).with_annotations(annotations)
}

/// An optional argument is simply not required: no nullable types, formats or defaults.
fn flatten(schema: &mut Schema) {
    let Some(schema) = schema.as_object_mut() else { return };
    if let Some(Value::Array(choices)) = schema.get("anyOf")
        && let [Value::Object(inner), nothing] = &choices.clone()[..]
        && nothing["type"] == "null"
    {
        schema.remove("anyOf");
        inner.iter().for_each(|(key, value)| _ = schema.entry(key).or_insert(value.clone()));
    }
    // An enum with a comment on one of its variants is derived as a choice of schemas.
    if let Some(Value::Array(choices)) = schema.get("oneOf")
        && choices.iter().all(|choice| choice["type"] == "string")
    {
        let words = choices
            .iter()
            .flat_map(|choice| choice["enum"].as_array().into_iter().flatten().chain(choice.get("const")));
        let words = words.cloned().collect();
        schema.remove("oneOf");
        schema.extend([("type".into(), "string".into()), ("enum".into(), words)]);
    }
    schema.retain(|key, _| !matches!(key.as_str(), "format" | "minimum" | "default"));
    if let Some(Value::Array(types)) = schema.get("type") {
        let only = types.iter().find(|name| *name != "null").cloned();
        schema.insert("type".into(), only.unwrap_or_default());
    }
    if let Some(Value::Array(values)) = schema.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
}
