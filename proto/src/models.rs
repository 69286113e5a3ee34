//! The models of the user's configuration. It says where a key is, and never holds one.

use std::num::{NonZeroU32, NonZeroU64};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Model {
    /// `openai` is Chat Completions, which llama.cpp, Ollama and most gateways speak. Default: `openai`.
    pub api: Option<ModelApi>,
    /// Instead of an API: an installed coding host, with its own account. Each is also a reviewer's
    /// name by itself.
    pub host: Option<ModelHost>,
    /// Its name at the server. Default: the first that the server lists, or the host's own choice.
    pub model: Option<String>,
    /// A bare address gets `/v1`. Redirects are not followed. Default: the address of the API's maker.
    pub base_url: Option<String>,
    /// The variable that holds the key.
    pub key_env: Option<String>,
    /// The file that holds the key. It is read for each call; a relative path is beside the configuration.
    pub key_file: Option<String>,
    /// Models or hosts to try when this one fails, in order, followed by their own fallbacks.
    pub fallback: Vec<String>,
    /// Its window, which shrinks when the server refuses a request as too large. Default: 128,000.
    pub context_tokens: Option<NonZeroU32>,
    /// For one reply. Default: 8,192, or a quarter of the window.
    pub output_tokens: Option<NonZeroU32>,
    pub price: Option<Price>,
    /// The wait for a connection. Default: 10.
    pub connect_seconds: Option<NonZeroU32>,
    /// The wait for a reply, which starts anew while the server answers another of our requests.
    /// Default: 180.
    pub first_token_seconds: Option<NonZeroU32>,
    /// Between tokens, or between a host's tool calls. Pings do not count. Default: 60, or 600 for a host.
    pub silence_seconds: Option<NonZeroU32>,
    /// After a failure, doubling while it keeps failing. Default: 30.
    pub cool_down_seconds: Option<NonZeroU32>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ModelApi {
    #[serde(alias = "OpenAI")]
    Openai,
    #[serde(alias = "Anthropic")]
    Anthropic,
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display, EnumString, VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum ModelHost {
    Claude,
    Codex,
    Gemini,
    Opencode,
    Kilo,
}

/// For a million tokens, in the currency of the budget.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Price {
    /// For a million tokens sent. Cached ones count in full.
    pub input: f64,
    /// For a million tokens received.
    pub output: f64,
}

/// What one command may spend on models.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Budget {
    /// Input and output together. Default: 1,000,000.
    pub tokens: Option<NonZeroU64>,
    /// Of models with a `price`, and of hosts that name a cost. Default: no limit.
    pub cost: Option<f64>,
    /// For all of it. Default: 1,800.
    pub seconds: Option<NonZeroU32>,
}

impl Budget {
    pub const SECONDS: u32 = 1_800;
}
