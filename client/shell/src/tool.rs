//! What a tool is, whether it is built in, the user's own or an outside server's.

use std::borrow::Cow;
use std::rc::Rc;

use agent::talk::ToolSpec;
use async_trait::async_trait;
use proto::{Result, ToolUse};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::bench::Bench;
use crate::signal::{Change, ToolKind};

type Parse = dyn Fn(Value) -> Result<Box<dyn Call>>;

#[derive(Clone)]
pub struct Tool {
    pub spec: ToolSpec,
    pub kind: ToolKind,
    parse: Rc<Parse>,
}

/// One use of a tool. The dispatcher takes it through these methods in order, with the guard after `usage`
/// and the user after `request`. Ctrl-C drops its future.
#[async_trait(?Send)]
pub trait Call {
    /// One line, as in `Edit src/cart.py`.
    fn title(&self) -> String;

    /// What the guard and the gate are told. Paths are absolute.
    fn usage(&self, _bench: &Bench) -> ToolUse {
        ToolUse::Other
    }

    /// What the user has to approve, if anything. It changes nothing, and fails where `run` would.
    async fn request(&mut self, _bench: &Bench) -> Result<Option<Request>> {
        Ok(None)
    }

    /// `id` is the call's, for its events.
    async fn run(self: Box<Self>, bench: &Bench, id: &str) -> Result<Done>;
}

#[derive(Default)]
pub struct Request {
    /// What an answer for the whole conversation covers: `edit`, or `KIND:WHAT`, which a grant of `KIND` covers too.
    /// Without one, the user is asked each time.
    pub grant: Option<String>,
    pub detail: String,
    pub changes: Vec<Change>,
}

#[derive(Default)]
pub struct Done {
    /// For the model.
    pub text: String,
    /// It ran, and has bad news, as a command with a status other than 0 has.
    pub failed: bool,
    pub changes: Vec<Change>,
}

impl From<String> for Done {
    fn from(text: String) -> Self {
        Self { text, ..Self::default() }
    }
}

impl Tool {
    /// Its arguments are the fields of `C`, whose comments the model reads.
    pub fn of<C: Call + DeserializeOwned + JsonSchema + 'static>(
        name: &'static str,
        kind: ToolKind,
        description: &'static str,
    ) -> Self {
        Self::taking(name, kind, description, |call: C| Ok(Box::new(call)))
    }

    /// The same, for a call that holds more than its arguments.
    pub fn taking<A: DeserializeOwned + JsonSchema>(
        name: &'static str,
        kind: ToolKind,
        description: impl Into<Cow<'static, str>>,
        call: impl Fn(A) -> Result<Box<dyn Call>> + 'static,
    ) -> Self {
        let spec =
            ToolSpec { name: name.into(), description: description.into(), schema: mcp::flat_schema::<A>() };
        Self::new(spec, kind, move |arguments| call(proto::parse_arguments(&arguments)?))
    }

    pub fn new(
        mut spec: ToolSpec,
        kind: ToolKind,
        parse: impl Fn(Value) -> Result<Box<dyn Call>> + 'static,
    ) -> Self {
        // OpenAI refuses the whole request over a schema that lacks either.
        spec.schema.entry("properties").or_insert(json!({}));
        spec.schema.values_mut().for_each(add_items);
        Self { spec, kind, parse: Rc::new(parse) }
    }

    pub fn parse(&self, arguments: Value) -> Result<Box<dyn Call>> {
        (self.parse)(arguments)
    }
}

fn add_items(schema: &mut Value) {
    let names = schema["type"].as_array().map_or(std::slice::from_ref(&schema["type"]), Vec::as_slice);
    if names.iter().any(|name| name == "array") && schema.get("items").is_none() {
        schema["items"] = json!({});
    }
    match schema {
        Value::Object(fields) => fields.values_mut().for_each(add_items),
        Value::Array(branches) => branches.iter_mut().for_each(add_items),
        _ => {}
    }
}
