//! The models of the user's configuration. It says where a key is, and never holds one.

use std::num::{NonZeroU32, NonZeroU64};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Model {
    /// Default: openai.
    pub api: Option<ModelApi>,
    /// Instead of an API: an installed coding host, with its own account.
    pub host: Option<ModelHost>,
    /// Default: the first that the server lists, or the host's own choice.
    pub model: Option<String>,
    /// Default: the address of the API's maker.
    pub base_url: Option<String>,
    /// The variable that holds the key.
    pub key_env: Option<String>,
    /// The file that holds the key. It is read for each call.
    pub key_file: Option<String>,
    /// Models to try, in order, when this one fails.
    pub fallback: Vec<String>,
    /// The size of its window. Default: 128,000, or what the server says when it refuses a request.
    pub context_tokens: Option<NonZeroU32>,
    /// For one reply. Default: 8,192, or a quarter of the window.
    pub output_tokens: Option<NonZeroU32>,
    pub price: Option<Price>,
    /// Default: 10.
    pub connect_seconds: Option<NonZeroU32>,
    /// Default: 180.
    pub first_token_seconds: Option<NonZeroU32>,
    /// Within a reply. Default: 60, or 600 for a host.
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
    pub input: f64,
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
    /// Default: 1,800.
    pub seconds: Option<NonZeroU32>,
}

impl Budget {
    pub const SECONDS: u32 = 1_800;
}
