//! The MCP server: seven tools over standard input and output, each a few RPC calls.
//!
//! It decides nothing. Its own job is to suit coding hosts: flat schemas, small replies, short calls,
//! and errors that reach the model.

mod catalog;
mod context;
mod fit;
mod report;
pub mod tools;

use std::time::Duration;

use proto::method::GetDrift;
use proto::text::{shorten, some_of};
use proto::{Code, DAEMON_REQUEST, Failure, Problem, REVIEWER_TOOLS, Result};
use rmcp::handler::server::router::tool::{ToolRoute, ToolRouter};
use rmcp::handler::server::tool::ToolCallContext;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, CustomRequest, CustomResult, ErrorCode,
    Implementation, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt, tool_handler};
use rpc::Client;
use serde_json::{Value, json};

pub use crate::catalog::{describe_as, flat_schema};
pub use crate::fit::abridge;
use crate::tools::Tool;

/// Some hosts give up on a call after 60 seconds.
const CALL_TIME: Duration = Duration::from_secs(45);
const DRIFT_TIME: Duration = Duration::from_secs(3);

const INSTRUCTIONS: &str = "Review a frozen Git change. If you have the skill agent-review, read and follow it. Otherwise: \
    call prepare_review once. For each role, in a \
    conversation of its own where you can, read every page of get_review_context and then call \
    submit_findings. Back serious findings with run_evidence. Then call finalize_review, and show the user \
    the outcome with its blind spots.";

const REVIEWER_INSTRUCTIONS: &str = "For the reviewer of one role alone: read every page of get_review_context, \
    then call submit_findings.";

/// Serves until the host closes standard input.
pub async fn serve(client: Client) -> Result<()> {
    let router = ToolRouter::new()
        .with_route(route::<tools::PrepareReview>())
        .with_route(route::<tools::GetReviewContext>())
        .with_route(route::<tools::SubmitFindings>())
        .with_route(route::<tools::RunEvidence>())
        .with_route(route::<tools::GetReviewStatus>())
        .with_route(route::<tools::FinalizeReview>())
        .with_route(route::<tools::GetReviewReport>());
    let mut listed = router.clone();
    listed.map.retain(|name, _| client.bound_role().is_none() || REVIEWER_TOOLS.contains(&name.as_ref()));
    match (Shim { client, router, listed }).serve(rmcp::transport::stdio()).await {
        Ok(running) => running.waiting().await.map(drop).map_err(Problem::internal),
        Err(rmcp::service::ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(error) => {
            let hint = "this command is for an MCP client to start; register it with your coding host";
            Err(Problem::new(Code::INVALID_ARGUMENT, error.to_string(), hint))
        }
    }
}

struct Shim {
    client: Client,
    router: ToolRouter<Self>,
    /// A reviewer is not shown the coordinator's tools. If it calls one, the daemon says why it may not.
    listed: ToolRouter<Self>,
}

#[tool_handler(router = self.listed)]
impl ServerHandler for Shim {
    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        self.router.call(ToolCallContext::new(self, request, context)).await
    }

    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("agent-review", proto::VERSION))
            .with_instructions(self.client.bound_role().map_or(INSTRUCTIONS, |_| REVIEWER_INSTRUCTIONS))
    }

    /// For `doctor`. It starts no daemon, which might be the second one that it is looking for.
    async fn on_custom_request(
        &self,
        request: CustomRequest,
        _: RequestContext<RoleServer>,
    ) -> Result<CustomResult, ErrorData> {
        if request.method != DAEMON_REQUEST {
            return Err(ErrorData::new(ErrorCode::METHOD_NOT_FOUND, request.method, None));
        }
        let daemon =
            self.client.daemon().await.map_err(|problem| ErrorData::internal_error(problem.message, None))?;
        let socket = self.client.home().socket().to_string_lossy().into_owned();
        Ok(CustomResult(json!({"socket": socket, "pid": daemon.map(|daemon| daemon.pid)})))
    }
}

fn route<T: Tool>() -> ToolRoute<Shim> {
    ToolRoute::new_dyn(catalog::describe::<T>(), |call: ToolCallContext<'_, Shim>| {
        Box::pin(async move {
            let arguments = Value::Object(call.arguments.unwrap_or_default());
            // The library only withholds the reply, and a `finalize_review` that went on would close the review.
            let running =
                call.request_context.ct.run_until_cancelled(run::<T>(&call.service.client, arguments));
            let outcome = running.await.ok_or_else(|| ErrorData::internal_error("cancelled", None))?;
            // A protocol error may never be shown to the model, so every failure is a tool error.
            let result = match outcome {
                Ok(reply) => CallToolResult::structured(fit::abridge(reply)),
                Err(error) => CallToolResult::structured_error(fit::abridge(json!(Failure { error }))),
            };
            Ok(result.into())
        })
    })
}

/// Models fill in every argument that they mean to leave out.
pub fn without_blanks(mut arguments: Value) -> Value {
    if let Some(arguments) = arguments.as_object_mut() {
        arguments.retain(|_, value| !value.is_null() && value != "");
    }
    arguments
}

async fn run<T: Tool>(client: &Client, arguments: Value) -> Result<Value> {
    let arguments = without_blanks(arguments);
    let tool: T = proto::parse_arguments(&arguments)?;
    let reply = tokio::time::timeout(CALL_TIME, tool.run(client)).await.map_err(|_| {
        let message =
            format!("{} has not finished after {} s; the daemon carries on", T::NAME, CALL_TIME.as_secs());
        Problem::new(
            Code::STILL_WORKING,
            message,
            "call get_review_status, with no reviewId for the latest review",
        )
    })?;
    let mut reply = reply?;
    if let Some(review_id) = arguments["reviewId"].as_str().or(reply["reviewId"].as_str())
        && T::NAME != tools::PrepareReview::NAME
        && let Some(notice) = staleness(client, review_id).await
    {
        reply["stale"] = notice.into();
    }
    Ok(reply)
}

/// A model that keeps editing has to learn that it is no longer reading its own code.
async fn staleness(client: &Client, review_id: &str) -> Option<String> {
    let asked = client.call(GetDrift { review_id: Some(review_id.into()) });
    let paths = tokio::time::timeout(DRIFT_TIME, asked).await.ok()?.ok()?.paths;
    let listed = shorten(&some_of(&paths), 300).into_owned();
    (!paths.is_empty()).then(|| format!("The working tree now differs from this review's frozen files in {listed}. To review that, prepare again."))
}
