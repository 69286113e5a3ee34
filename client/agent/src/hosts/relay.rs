//! Serves a job's tools to a host. The host starts `agent-review mcp --relay`, which only passes bytes on to
//! this process, so a job has one toolbox whoever runs the loop.

use std::io;
use std::path::Path;

use interprocess::local_socket::tokio::{Stream, prelude::*};
use interprocess::local_socket::{GenericFilePath, ListenerOptions};
use proto::{Code, Problem, Result};
use rmcp::handler::server::router::tool::{ToolRoute, ToolRouter};
use rmcp::handler::server::tool::ToolCallContext;
use rmcp::model::{CallToolResult, ContentBlock, ServerCapabilities, ServerConfig};
use rmcp::{ServerHandler, ServiceExt, tool_handler};
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;

use crate::conversation::ToolSpec;

pub(super) struct Relay {
    pub address: String,
    pub calls: mpsc::UnboundedReceiver<Call>,
    /// Dropping it ends the listening.
    _listening: JoinSet<()>,
}

pub(super) struct Call {
    pub tool: String,
    pub arguments: Value,
    /// Whether it succeeded, and its text.
    pub reply: oneshot::Sender<(bool, String)>,
}

#[derive(Clone)]
struct Server {
    calls: mpsc::UnboundedSender<Call>,
    router: ToolRouter<Self>,
}

#[tool_handler(router = self.router)]
impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
    }
}

impl Relay {
    pub fn listen(folder: &Path, tools: Vec<ToolSpec>) -> io::Result<Self> {
        let address = if cfg!(windows) {
            format!(r"\\.\pipe\agent-review-{}", uuid::Uuid::new_v4())
        } else {
            folder.join("tools").to_string_lossy().into_owned()
        };
        let listener =
            ListenerOptions::new().name(address.as_str().to_fs_name::<GenericFilePath>()?).create_tokio()?;
        let (sender, calls) = mpsc::unbounded_channel();
        let server = Server {
            calls: sender,
            router: tools.into_iter().map(route).fold(ToolRouter::new(), ToolRouter::with_route),
        };
        let mut listening = JoinSet::new();
        listening.spawn(async move {
            // Some hosts start a server more than once.
            let mut connections = JoinSet::new();
            while let Ok(stream) = listener.accept().await {
                let serving = server.clone().serve(stream);
                connections.spawn(async { serving.await.ok()?.waiting().await.ok() });
            }
        });
        Ok(Self { address, calls, _listening: listening })
    }
}

fn route(ToolSpec { name, description, schema }: ToolSpec) -> ToolRoute<Server> {
    ToolRoute::new_dyn(
        mcp::describe_as(name, description, schema, false),
        move |call: ToolCallContext<'_, Server>| {
            Box::pin(async move {
                let (reply, answer) = oneshot::channel();
                let _ = call.service.calls.send(Call {
                    tool: call.name().into(),
                    arguments: call.arguments.unwrap_or_default().into(),
                    reply,
                });
                let (has_succeeded, text) = answer.await.unwrap_or((false, "The job has ended.".into()));
                let result = if has_succeeded { CallToolResult::success } else { CallToolResult::error };
                Ok(result(vec![ContentBlock::text(text)]).into())
            })
        },
    )
}

/// The host's end. It lasts until either side closes.
pub async fn pass_on(address: &str) -> Result<()> {
    let pass = async {
        let job = Stream::connect(address.to_fs_name::<GenericFilePath>()?).await?;
        let (mut from_job, mut to_job) = (&job, &job);
        let (mut stdin, mut stdout) = (tokio::io::stdin(), tokio::io::stdout());
        tokio::select! {
            copied = tokio::io::copy(&mut stdin, &mut to_job) => copied,
            copied = tokio::io::copy(&mut from_job, &mut stdout) => copied,
        }
    };
    pass.await.map(drop).map_err(|error| {
        Problem::new(
            Code::INVALID_ARGUMENT,
            format!("the job at {address} is gone: {error}"),
            "leave `--relay` to `--with`",
        )
    })
}
