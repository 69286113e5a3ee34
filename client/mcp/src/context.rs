//! The tool through which a reviewer reads: its context, any file, a search or a symbol.

use proto::method::{FindSymbol, GetContext, ReadLines, Search};
use proto::{Code, Problem, RepoPath, Result, Side};
use rpc::Client;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::tools::{Tool, missing};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GetReviewContext {
    review_id: String,
    /// correctness, security, architecture, test, or one of the repository's own.
    role: Option<String>,
    /// The previous reply's nextCursor.
    cursor: Option<String>,
    /// Read this frozen file instead, or search or find symbol only here.
    path: Option<String>,
    /// With path: the first line.
    line: Option<usize>,
    /// Search the snapshot for this text instead.
    search: Option<String>,
    /// search is a regular expression.
    #[serde(default)]
    regex: bool,
    /// Show this function's or type's code instead, as in total or Cart.total.
    symbol: Option<String>,
    /// With symbol: list its callers.
    #[serde(default)]
    callers: bool,
    #[serde(default)]
    side: Side,
}

impl Tool for GetReviewContext {
    const NAME: &str = "get_review_context";
    const DESCRIPTION: &str = "With role: one page of that role's brief and numbered diff. Follow nextCursor to the \
        end, since unread pages count as unreviewed. With path, search or symbol: look at any code of the snapshot.";
    const READ_ONLY: bool = true;

    async fn run(self, client: &Client) -> Result<Value> {
        let Self { review_id, role, cursor, path, line, search, regex, symbol, callers, side } = self;
        let (review_id, path) = (Some(review_id), path.map(RepoPath::from));
        let refuse = |message, hint| Err(Problem::new(Code::INVALID_ARGUMENT, message, hint));
        match (symbol, search, path, role) {
            (Some(_), ..) if side == Side::Base => {
                refuse("`symbol` looks at the candidate only", "use `search` or `path` for the base")
            }
            (Some(name), _, path, _) => {
                Ok(json!(client.call(FindSymbol { review_id, name, path, callers, cursor }).await?))
            }
            (None, ..) if callers => refuse("`callers` needs `symbol`", "name the function in `symbol`"),
            (None, Some(pattern), path, _) => {
                let params = Search { review_id, pattern, regex, ignore_case: false, path, side, cursor };
                Ok(json!(client.call(params).await?))
            }
            (None, None, Some(path), _) => {
                Ok(json!(client.call(ReadLines { review_id, path, side, line, cursor }).await?))
            }
            (None, None, None, Some(role)) => {
                Ok(json!(client.call(GetContext { review_id, role, cursor, peek: false }).await?))
            }
            (None, None, None, None) => {
                Err(missing("`role`, `path`, `search` or `symbol`", "begin with your `role`"))
            }
        }
    }
}
