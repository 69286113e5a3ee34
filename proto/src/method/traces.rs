//! Spans on their way to the user's OpenTelemetry collector. None holds code, prompts, paths or command lines.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The client's hidden subcommand that reads a [`SpanBatch`] and sends it, so that the daemon connects to nothing.
pub const SEND_TRACES: &str = "send-traces";

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Span {
    /// Ids are any text, and are hashed for sending. A review's id names both its trace and its own span.
    pub trace: String,
    pub id: String,
    pub parent: Option<String>,
    pub name: String,
    /// It is a request to a server.
    #[serde(default)]
    pub is_request: bool,
    /// Since 1970.
    pub start_micros: u64,
    pub end_micros: u64,
    /// Strings, numbers and booleans. With `error.type`, the span has failed.
    #[serde(default)]
    pub attributes: BTreeMap<String, Value>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct AddSpans {
    pub spans: Vec<Span>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SpansAdded {
    /// False where the user has named no collector, and they were dropped.
    pub is_tracing: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct SpanBatch {
    pub config: crate::TelemetryConfig,
    pub spans: Vec<Span>,
}
