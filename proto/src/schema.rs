//! JSON Schemas and the OpenRPC document, derived from the wire types.

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, schema_for};
use serde_json::{Value, json};

use crate::method::{self, Caller};
use crate::{Bundle, ContextPage, Evidence, Failure, RepoConfig, Report, Submission, UserConfig};

/// The documents in `schemas/`, by the first part of their file names.
pub fn published() -> Vec<(&'static str, Schema)> {
    vec![
        ("bundle", schema_for!(Bundle)),
        ("context", schema_for!(ContextPage)),
        ("submission", schema_for!(Submission)),
        ("evidence", schema_for!(Evidence)),
        ("report", schema_for!(Report)),
        ("error", schema_for!(Failure)),
        ("repository-config", schema_for!(RepoConfig)),
        ("user-config", schema_for!(UserConfig)),
    ]
}

/// The reply to `rpc.discover`.
pub fn open_rpc() -> Value {
    let settings = SchemaSettings::draft07().with(|s| s.definitions_path = "/components/schemas".into());
    let mut generator = settings.into_generator();
    let caller = parameters(&Caller::json_schema(&mut generator));
    let references =
        caller.iter().map(|(name, _)| json!({"$ref": format!("#/components/contentDescriptors/{name}")}));
    let references: Vec<Value> = references.collect();

    let mut methods = Vec::new();
    for method in method::ALL {
        let own = parameters(&(method.params)(&mut generator)).into_iter().map(|(_, parameter)| parameter);
        methods.push(json!({
            "name": method.name,
            "summary": method.summary,
            "x-audience": method.audience,
            "paramStructure": "by-name",
            "params": own.chain(references.iter().cloned()).collect::<Vec<_>>(),
            "result": {"name": "reply", "schema": (method.reply)(&mut generator)},
        }));
    }
    json!({
        "openrpc": "1.3.2",
        "info": {"title": "Agent Review", "version": crate::PROTOCOL_VERSION.to_string()},
        "methods": methods,
        "components": {
            "contentDescriptors": Value::from_iter(caller),
            "schemas": generator.take_definitions(true),
        },
    })
}

/// An object's properties as OpenRPC content descriptors, the required ones first as it demands.
fn parameters(object: &Schema) -> Vec<(String, Value)> {
    let required = object.get("required").and_then(Value::as_array);
    let properties = object.get("properties").and_then(Value::as_object).into_iter().flatten();
    let mut parameters: Vec<(String, Value)> = properties
        .map(|(name, schema)| {
            let required = required.is_some_and(|names| names.contains(&json!(name)));
            (name.clone(), json!({"name": name, "required": required, "schema": schema}))
        })
        .collect();
    parameters.sort_by_key(|(_, parameter)| parameter["required"] != true);
    parameters
}
