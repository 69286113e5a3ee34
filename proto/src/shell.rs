//! The parts of the user's configuration that the shell and its traces read. No value here is a secret:
//! a secret is named by its variable, and only the client reads that.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::Budget;
use crate::config::empty_as_default;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct ShellConfig {
    /// One of `models`. Default: `main`.
    pub model: Option<String>,
    /// What one prompt may spend, for each agent. Default: no limit, for each of its keys.
    #[serde(deserialize_with = "empty_as_default")]
    pub budget: Budget,
    /// Outside tool servers, by name.
    #[serde(deserialize_with = "empty_as_default")]
    pub mcp_servers: BTreeMap<String, ToolServer>,
    /// Programs of yours that the agent may call, by name.
    #[serde(deserialize_with = "empty_as_default")]
    pub tools: BTreeMap<String, CustomTool>,
    /// The folders of plugins in Claude Code's format.
    #[serde(deserialize_with = "empty_as_default")]
    pub plugins: Vec<String>,
    /// Agents that tasks may be handed to, by name.
    #[serde(deserialize_with = "empty_as_default")]
    pub team: BTreeMap<String, Member>,
}

/// An MCP server. It has a `command` or a `url`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct ToolServer {
    /// The program of a server that speaks on standard input and output.
    pub command: Option<String>,
    /// Its arguments.
    pub args: Vec<String>,
    /// Its variables. In a value, `${NAME}` is that variable of yours.
    pub env: BTreeMap<String, String>,
    /// The address of a server that speaks HTTP.
    pub url: Option<String>,
    /// Sent to it. In a value, `${NAME}` is that variable of yours.
    pub headers: BTreeMap<String, String>,
    /// The wait for it. Default: 30 to start, 120 for a call.
    pub timeout_seconds: Option<NonZeroU32>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct CustomTool {
    /// Tells the model when to call it.
    pub description: String,
    /// The program and its arguments. `{name}` stands for that parameter, and never splits a word.
    pub argv: Vec<String>,
    /// A JSON Schema for each parameter, by name.
    #[serde(default)]
    pub parameters: Map<String, Value>,
    /// Whether it may reach the network from the sandbox.
    #[serde(default)]
    pub network: bool,
    /// For one call. Default: 120.
    pub timeout_seconds: Option<NonZeroU32>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Member {
    /// Tells the coordinator what to hand it.
    pub description: String,
    /// Its instructions.
    pub prompt: String,
    /// One of `models`. Default: the coordinator's.
    pub model: Option<String>,
    /// The tools that it gets. One that only reads gets an outside tool only by name. Default: all that suit it.
    pub tools: Option<Vec<String>>,
    /// It may edit and run commands, in a copy of its own.
    pub writes: bool,
    /// The address of an agent elsewhere, which speaks A2A.
    pub a2a: Option<String>,
    /// Sent to that agent. In a value, `${NAME}` is that variable of yours.
    pub headers: BTreeMap<String, String>,
}
