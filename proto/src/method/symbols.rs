//! Parameters and replies of the questions about symbols.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Impact, Link, Provider, RepoPath, ReviewId, Symbol, Warning};

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct GetImpact {
    pub review_id: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReviewImpact {
    pub review_id: ReviewId,
    /// `auto` where both the index and CRG answered.
    pub provider: Provider,
    #[serde(flatten)]
    pub impact: Impact,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FindSymbol {
    pub review_id: Option<String>,
    /// The end of a qualified name, as in `total` or `Cart.total`.
    pub name: String,
    /// Only definitions in this file or folder.
    pub path: Option<RepoPath>,
    /// List the callers instead of the code.
    #[serde(default)]
    pub callers: bool,
    pub cursor: Option<String>,
}

/// As `FindSymbol`, in the files on disk. It opens no review.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct FindLiveSymbol {
    pub name: String,
    pub path: Option<RepoPath>,
    #[serde(default)]
    pub callers: bool,
    pub cursor: Option<String>,
}

/// One page of the candidate's definitions of a name, or of their callers.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SymbolPage {
    /// Empty where callers were asked for.
    pub definitions: Vec<Definition>,
    /// Certain ones first, possible ones last.
    pub callers: Vec<CallSite>,
    /// On all pages together.
    pub total_definitions: usize,
    /// Absent unless callers were asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total_callers: Option<usize>,
    /// On the first page.
    pub blind_spots: Vec<Warning>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_cursor: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Definition {
    #[serde(flatten)]
    pub symbol: Symbol,
    /// Its lines, numbered and redacted. What does not fit goes on in the next page.
    pub text: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct CallSite {
    #[serde(flatten)]
    pub link: Link,
    /// The line of the call, redacted.
    pub text: String,
}
