//! The kernel's tools for reading and for evidence: those of the MCP server, with the review filled in.

use mcp::tools::{GetReviewContext, RunEvidence, Tool};
use proto::{EvidenceState, Result, ReviewId, Role};
use rpc::Client;
use serde_json::{Value, json};

use super::unknown_tool;
use crate::conversation::ToolSpec;
use crate::endpoint::Endpoint;

/// Arguments that are not the model's to choose.
const FIXED: [&str; 4] = ["reviewId", "role", "snapshotHash", "planned"];

const LOOK: &str = "Look at any code of the frozen snapshot: a file with path, matching lines with search, or a \
    definition or its callers with symbol. Follow nextCursor for more.";

/// How far one model can reach into one review.
pub struct Reach<'a> {
    pub client: &'a Client,
    pub review: &'a ReviewId,
    /// It then sees no other role's findings or evidence.
    pub role: Option<&'a Role>,
    pub may_run: bool,
}

impl Reach<'_> {
    pub fn tools(&self) -> Vec<ToolSpec> {
        let look = ToolSpec { description: LOOK.into(), ..spec_of::<GetReviewContext>() };
        [look].into_iter().chain(self.may_run.then(spec_of::<RunEvidence>)).collect()
    }

    pub fn client_for(&self, caller: &Endpoint) -> Client {
        self.client.as_model(&caller.name, self.role)
    }

    pub async fn call(&self, caller: &Endpoint, tool: &str, arguments: Value) -> Result<Value> {
        match tool {
            GetReviewContext::NAME => self.run::<GetReviewContext>(caller, arguments).await,
            RunEvidence::NAME if self.may_run => {
                let mut evidence = self.run::<RunEvidence>(caller, arguments).await?;
                // A host gives up on a long call. For our own loop, asking again would only cost a turn.
                while !caller.is_host() && evidence["state"] != json!(EvidenceState::Done) {
                    evidence = self
                        .run::<RunEvidence>(caller, json!({"evidenceId": evidence["evidenceId"]}))
                        .await?;
                }
                Ok(evidence)
            }
            _ => Err(unknown_tool(tool)),
        }
    }

    async fn run<T: Tool>(&self, caller: &Endpoint, arguments: Value) -> Result<Value> {
        let mut arguments = mcp::without_blanks(arguments).as_object().cloned().unwrap_or_default();
        arguments.retain(|name, _| !FIXED.contains(&name.as_str()));
        arguments.insert("reviewId".into(), json!(self.review));
        proto::parse_arguments::<T>(&arguments.into())?.run(&self.client_for(caller)).await
    }
}

pub fn spec_of<T: Tool>() -> ToolSpec {
    let mut schema = mcp::flat_schema::<T>();
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        properties.retain(|name, _| !FIXED.contains(&name.as_str()));
    }
    if let Some(Value::Array(required)) = schema.get_mut("required") {
        required.retain(|name| FIXED.iter().all(|fixed| name != fixed));
    }
    ToolSpec { name: T::NAME.into(), description: T::DESCRIPTION.into(), schema }
}
