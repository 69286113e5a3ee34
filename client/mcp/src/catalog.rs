//! Describes a tool in the plain subset of JSON Schema that every host and model service accepts.

use rmcp::model::ToolAnnotations;
use schemars::Schema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde_json::Value;

use crate::tools::Tool;

pub fn describe<T: Tool>() -> rmcp::model::Tool {
    let settings = SchemaSettings::draft07().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    let mut schema =
        settings.with_transform(RecursiveTransform(flatten)).into_generator().into_root_schema_for::<T>();
    let mut schema = std::mem::take(schema.ensure_object());
    schema.retain(|key, _| !matches!(key.as_str(), "title" | "description"));

    // Codex runs a tool unattended only if it is marked as neither destructive nor open to the world.
    let annotations = ToolAnnotations::new().read_only(T::READ_ONLY).destructive(false).open_world(false);
    rmcp::model::Tool::new(T::NAME, T::DESCRIPTION, schema).with_annotations(annotations)
}

/// An optional argument is simply not required: no nullable types, formats or defaults.
fn flatten(schema: &mut Schema) {
    let Some(schema) = schema.as_object_mut() else { return };
    schema.retain(|key, _| !matches!(key.as_str(), "format" | "minimum" | "default"));
    if let Some(Value::Array(types)) = schema.get("type") {
        let only = types.iter().find(|name| *name != "null").cloned();
        schema.insert("type".into(), only.unwrap_or_default());
    }
    if let Some(Value::Array(values)) = schema.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
}
