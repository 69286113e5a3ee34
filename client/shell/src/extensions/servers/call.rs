//! A server's tool, as the model sees and calls it.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::Duration;

use agent::talk::ToolSpec;
use async_trait::async_trait;
use proto::text::shorten;
use proto::{Code, Problem, Result};
use rmcp::ServiceError;
use rmcp::model::{CallToolRequestParams, CallToolResult};
use serde_json::{Map, Value, json};
use tokio::time::timeout;

use super::link::describe;
use super::{CALL_SECONDS, Server};
use crate::bench::Bench;
use crate::digest::short_digest;
use crate::extensions::source::{NAME_CHARACTERS, safe_name};
use crate::signal::ToolKind;
use crate::tool::{Call, Done, Request, Tool};

const DESCRIPTION_CHARACTERS: usize = 2_000;
const RESULT_CHARACTERS: usize = 50_000;

struct ServerCall {
    server: Rc<Server>,
    /// As the server knows it.
    tool: String,
    arguments: Map<String, Value>,
}

/// Absent for one that the server lists again and again.
pub fn tool(server: &Rc<Server>, tool: &rmcp::model::Tool, taken: &mut BTreeSet<String>) -> Option<Tool> {
    let plain = format!("mcp__{}__{}", server.name, safe_name(&tool.name));
    let mark = short_digest(format!("{}/{}", server.name, tool.name));
    let marked = format!("{}_{}", &plain[..plain.len().min(NAME_CHARACTERS - 9)], &mark[..8]);
    let name = [plain, marked]
        .into_iter()
        .find(|name| name.len() <= NAME_CHARACTERS && taken.insert(name.clone()))?;
    let description = tool.description.as_deref().or(tool.title.as_deref()).unwrap_or(&tool.name);
    let spec = ToolSpec {
        name: name.into(),
        description: shorten(description, DESCRIPTION_CHARACTERS).into_owned().into(),
        schema: object_schema(&tool.input_schema),
    };
    let (server, tool) = (server.clone(), tool.name.to_string());
    Some(Tool::new(spec, ToolKind::Other, move |arguments| {
        let arguments = proto::parse_arguments::<Option<_>>(&arguments)?.unwrap_or_default();
        Ok(Box::new(ServerCall { server: server.clone(), tool: tool.clone(), arguments }))
    }))
}

/// The APIs refuse a whole request over one schema whose root is not a plain object. The server still checks.
fn object_schema(schema: &Map<String, Value>) -> Map<String, Value> {
    let mut schema = schema.clone();
    let own = |schema: &Value| schema["properties"].as_object().cloned().unwrap_or_default();
    let mut properties = own(&schema.clone().into());
    for keyword in ["oneOf", "anyOf", "allOf", "not", "enum", "$schema"] {
        let branches = schema.shift_remove(keyword);
        for (name, property) in branches.iter().filter_map(Value::as_array).flatten().flat_map(own) {
            properties.entry(name).or_insert(property);
        }
    }
    schema.extend([("type".into(), "object".into()), ("properties".into(), properties.into())]);
    schema
}

#[async_trait(?Send)]
impl Call for ServerCall {
    fn title(&self) -> String {
        format!("Call {}/{}", self.server.name, self.tool)
    }

    async fn request(&mut self, _bench: &Bench) -> Result<Option<Request>> {
        let grant = Some(format!("mcp:{}/{}", self.server.name, self.tool));
        Ok(Some(Request { grant, detail: format!("{:#}", json!(self.arguments)), changes: Vec::new() }))
    }

    /// If its future is dropped, by the time limit or by Ctrl-C, the library tells the server to cancel.
    async fn run(self: Box<Self>, bench: &Bench, _id: &str) -> Result<Done> {
        let Self { server, tool, arguments } = *self;
        let failed = |cause: &str, hint| {
            let message = format!("the tool server `{}` {}", server.name, server.witness.hide(cause));
            Problem::new(Code::TOOL_FAILED, shorten(&message, 2_000), hint)
        };
        let gone = || failed("has stopped", "go on without it; it is started again for the next prompt");
        let link = server.link.borrow().clone().ok_or_else(gone)?;
        let seconds = server.seconds(CALL_SECONDS);
        let call = link.call_tool(CallToolRequestParams::new(tool).with_arguments(arguments));
        let outcome = timeout(Duration::from_secs(seconds), call).await;
        drop(link);
        match outcome {
            Ok(Ok(result)) => Ok(done(&result)),
            Ok(Err(ServiceError::McpError(error))) => Err(failed(
                &format!("refused the call: {}", error.message),
                "correct the call, or go on without it",
            )),
            Ok(Err(error @ (ServiceError::TransportClosed | ServiceError::TransportSend(_)))) => {
                server.lose(bench, &describe(&error)).await;
                Err(gone())
            }
            Ok(Err(error)) => Err(failed(&format!("gave no usable answer: {error}"), "go on without it")),
            Err(_) => Err(failed(
                &format!("did not answer within {seconds} s"),
                "the call may still have had its effect; the user can raise `timeoutSeconds`",
            )),
        }
    }
}

fn done(result: &CallToolResult) -> Done {
    let mut parts: Vec<String> = result.content.iter().map(|part| part_text(&json!(part))).collect();
    if result.content.iter().all(|part| part.as_text().is_none()) {
        parts.extend(result.structured_content.as_ref().map(Value::to_string));
    }
    let text = if parts.is_empty() { "It returned nothing.".into() } else { parts.join("\n") };
    let text = shorten(&text, RESULT_CHARACTERS).into();
    Done { text, failed: result.is_error == Some(true), changes: Vec::new() }
}

fn part_text(part: &Value) -> String {
    let field = |name: &str| part[name].as_str().or(part["resource"][name].as_str());
    match (field("text"), field("uri")) {
        (Some(text), _) => text.into(),
        (None, Some(uri)) => format!("[resource: {uri}]"),
        (None, None) => {
            format!("[{} is left out: only text is passed on]", field("mimeType").unwrap_or("data"))
        }
    }
}
