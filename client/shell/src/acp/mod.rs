//! The Agent Client Protocol, version 1, on standard input and output. A session is a conversation.

mod asking;
mod editor;
mod input;
mod markdown;
mod rewrite;
mod session;

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, VecDeque};
use std::path::Path;

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::schema::{
    AgentCapabilities, CancelNotification, ClientRequest, CloseSessionResponse, DeleteSessionResponse,
    Implementation, InitializeResponse, ListSessionsRequest, ListSessionsResponse, McpCapabilities,
    McpServer, PromptCapabilities, SessionCapabilities, SessionCloseCapabilities, SessionDeleteCapabilities,
    SessionId, SessionInfo, SessionListCapabilities,
};
use agent_client_protocol::v1::{ConnectionTo, Responder};
use agent_client_protocol::{Agent, Error, ErrorCode, Stdio, on_receive_notification, on_receive_request};
use proto::method::GetShell;
use proto::text::shorten;
use proto::{Code, Problem, Result};
use rpc::Client;
use serde::Serialize;
use serde_json::json;
use tokio::sync::mpsc;
use tokio::task::LocalSet;

use self::editor::Editor;
use self::session::{Order, Session};
use crate::{Chat, Options, Resume, store};

type Connection = ConnectionTo<agent_client_protocol::Client>;

/// Returns when the editor closes standard input, once every session has ended.
pub async fn serve(client: Client, model: Option<String>) -> Result<()> {
    // Handlers have to be `Send`, and conversations are not.
    let (requests, mut inbox) = mpsc::unbounded_channel();
    let cancels = requests.clone();
    let server = Server { client, model, has_forms: Cell::default(), sessions: RefCell::default() };
    let served = Agent
        .v1()
        .name("agent-review")
        .on_receive_request(
            async move |request: ClientRequest, responder: Responder, _| {
                let _ = requests.send(Incoming::new(request, responder));
                Ok(())
            },
            on_receive_request!(),
        )
        .on_receive_notification(
            async move |cancel: CancelNotification, _| {
                let _ = cancels.send(Incoming::Order(cancel.session_id, Order::Cancel.into()));
                Ok(())
            },
            on_receive_notification!(),
        )
        .connect_with(Stdio::new(), async |connection: Connection| {
            // Opening and closing wait for the daemon and for tool servers. They take turns, and hold up no open session.
            let (queue, mut queued) = mpsc::unbounded_channel();
            // The session of each that is queued. What follows for the same one must not overtake it.
            let waiting = RefCell::new(VecDeque::new());
            let is_free = |id: &SessionId| {
                server.sessions.borrow().contains_key(id)
                    && !waiting.borrow().iter().flatten().any(|other| other == id)
            };
            let route = async {
                loop {
                    tokio::select! {
                        biased;
                        Some(incoming) = inbox.recv() => match incoming {
                            Incoming::Order(id, order) if is_free(&id) => server.order(&id, *order),
                            incoming => {
                                waiting.borrow_mut().push_back(incoming.session().cloned());
                                let _ = queue.send(incoming);
                            }
                        },
                        () = connection.incoming_closed() => break,
                    }
                }
                drop(queue);
            };
            let attend = async {
                while let Some(incoming) = queued.recv().await {
                    server.take(incoming, &connection).await;
                    waiting.borrow_mut().pop_front();
                }
            };
            tokio::join!(route, attend);
            Ok(())
        });
    let tasks = LocalSet::new();
    let served = tasks.run_until(served).await;
    for session in server.sessions.take().into_values() {
        tasks.run_until(session.close()).await;
    }
    served.map_err(|error| {
        let message = format!("the connection to the editor failed: {error}");
        Problem::new(Code::OUTPUT_FAILED, message, "start the agent again from the editor")
    })
}

enum Incoming {
    Request(Box<(ClientRequest, Responder)>),
    Order(SessionId, Box<Order>),
}

impl Incoming {
    fn new(request: ClientRequest, responder: Responder) -> Self {
        match request {
            ClientRequest::PromptRequest(asked) => {
                Self::Order(asked.session_id, Order::Prompt(asked.prompt, responder).into())
            }
            ClientRequest::SetSessionModeRequest(asked) => {
                Self::Order(asked.session_id, Order::Mode(asked.mode_id, responder).into())
            }
            request => Self::Request(Box::new((request, responder))),
        }
    }

    fn session(&self) -> Option<&SessionId> {
        match self {
            Self::Order(id, _) => Some(id),
            Self::Request(asked) => match &asked.0 {
                ClientRequest::LoadSessionRequest(request) => Some(&request.session_id),
                ClientRequest::CloseSessionRequest(request) => Some(&request.session_id),
                ClientRequest::DeleteSessionRequest(request) => Some(&request.session_id),
                _ => None,
            },
        }
    }
}

struct Server {
    client: Client,
    model: Option<String>,
    /// Whether the editor can put a question to the user.
    has_forms: Cell<bool>,
    sessions: RefCell<HashMap<SessionId, Session>>,
}

impl Server {
    async fn take(&self, incoming: Incoming, connection: &Connection) {
        let (request, responder) = match incoming {
            Incoming::Order(id, order) => return self.order(&id, *order),
            Incoming::Request(asked) => *asked,
        };
        match request {
            ClientRequest::InitializeRequest(request) => {
                self.has_forms
                    .set(request.client_capabilities.elicitation.is_some_and(|it| it.supports_form()));
                reply(responder, Ok(introduction()));
            }
            ClientRequest::NewSessionRequest(request) => {
                self.open(None, &request.cwd, request.mcp_servers, responder, connection).await;
            }
            ClientRequest::LoadSessionRequest(request) => {
                // It may be open here already, with other tool servers.
                self.close(&request.session_id).await;
                let id = Some(request.session_id);
                self.open(id, &request.cwd, request.mcp_servers, responder, connection).await;
            }
            ClientRequest::ListSessionsRequest(request) => {
                reply(responder, self.list(request).await);
            }
            ClientRequest::CloseSessionRequest(request) => {
                self.close(&request.session_id).await;
                reply(responder, Ok(CloseSessionResponse::new()));
            }
            ClientRequest::DeleteSessionRequest(request) => {
                self.close(&request.session_id).await;
                let forgotten = store::forget_anywhere(&self.client, &request.session_id.to_string());
                reply(responder, forgotten.map(|()| DeleteSessionResponse::new()));
            }
            _ => drop(responder.respond_with_error(Error::method_not_found())),
        }
    }

    async fn open(
        &self,
        id: Option<SessionId>,
        folder: &Path,
        servers: Vec<McpServer>,
        responder: Responder,
        connection: &Connection,
    ) {
        let (sender, signals) = mpsc::unbounded_channel();
        let opened = async {
            let options = Options {
                resume: id.as_ref().map_or(Resume::No, |id| Resume::Id(id.to_string())),
                model: self.model.clone(),
                servers: input::tool_servers(servers)?,
                ..Options::default()
            };
            Chat::open(self.client_at(folder)?, options, sender).await
        };
        let chat = match opened.await {
            Ok(chat) => chat,
            Err(problem) => return refuse(responder, problem),
        };
        let is_new = id.is_none();
        let id = id.unwrap_or_else(|| SessionId::new(chat.id()));
        let editor = Editor::new(connection.clone(), id.clone(), self.client.clone(), self.has_forms.get());
        self.sessions.borrow_mut().insert(id, Session::start(chat, signals, editor, is_new, responder));
    }

    fn order(&self, id: &SessionId, order: Order) {
        match self.sessions.borrow().get(id) {
            Some(session) => session.order(order),
            None => order.refuse(Problem::new(
                Code::UNKNOWN_CONVERSATION,
                format!("session `{}` is not open", shorten(&id.to_string(), 80)),
                "open it with `session/load`, or begin one with `session/new`",
            )),
        }
    }

    async fn close(&self, id: &SessionId) {
        let session = self.sessions.borrow_mut().remove(id);
        if let Some(session) = session {
            session.close().await;
        }
    }

    async fn list(&self, request: ListSessionsRequest) -> Result<ListSessionsResponse> {
        if request.cursor.is_some() {
            return Err(Problem::new(Code::INVALID_CURSOR, "the list has one page", "leave `cursor` out"));
        }
        let client =
            request.cwd.as_deref().map_or(Ok(self.client.clone()), |folder| self.client_at(folder))?;
        let root = match client.call(GetShell {}).await {
            Err(problem) if problem.code == Code::NOT_A_REPOSITORY => {
                return Ok(ListSessionsResponse::new(Vec::new()));
            }
            setting => setting?.root,
        };
        let folder = request.cwd.unwrap_or(root);
        let sessions = store::conversations(&client).await?.into_iter().map(|listing| {
            // A damaged one has no time.
            let updated_at = Some(listing.updated_at).filter(|time| !time.is_empty());
            SessionInfo::new(listing.id, &folder).title(listing.title).updated_at(updated_at)
        });
        Ok(ListSessionsResponse::new(sessions.collect()))
    }

    fn client_at(&self, folder: &Path) -> Result<Client> {
        if !folder.is_absolute() {
            let message = format!("`cwd` is not absolute: `{}`", shorten(&folder.to_string_lossy(), 200));
            return Err(Problem::new(Code::INVALID_ARGUMENT, message, "name a folder of a Git worktree"));
        }
        self.client.clone().at(Some(folder))
    }
}

fn introduction() -> InitializeResponse {
    let sessions = SessionCapabilities::new()
        .list(SessionListCapabilities::new())
        .close(SessionCloseCapabilities::new())
        .delete(SessionDeleteCapabilities::new());
    let capabilities = AgentCapabilities::new()
        .load_session(true)
        .prompt_capabilities(PromptCapabilities::new().embedded_context(true))
        .mcp_capabilities(McpCapabilities::new().http(true))
        .session_capabilities(sessions);
    InitializeResponse::new(ProtocolVersion::V1)
        .agent_capabilities(capabilities)
        .agent_info(Implementation::new("agent-review", env!("CARGO_PKG_VERSION")).title("Agent Review"))
}

/// Sending fails only once the editor has gone, which ends everything anyway.
fn reply(responder: Responder, result: Result<impl Serialize>) {
    match result {
        Ok(reply) => drop(responder.respond(json!(reply))),
        Err(problem) => refuse(responder, problem),
    }
}

fn refuse(responder: Responder, problem: Problem) {
    let _ = responder.respond_with_error(error(problem));
}

/// Editors show the message alone, so it holds the hint too.
fn error(problem: Problem) -> Error {
    let is_among = |codes: &[Code]| codes.contains(&problem.code);
    let code = if is_among(&[Code::UNKNOWN_CONVERSATION]) {
        ErrorCode::RESOURCE_NOT_FOUND
    } else if is_among(&[Code::INVALID_ARGUMENT, Code::INVALID_CURSOR, Code::NOT_A_REPOSITORY]) {
        ErrorCode::INVALID_PARAMS
    } else {
        ErrorCode::INTERNAL_ERROR
    };
    Error::new(code, format!("{}; {}", problem.message, problem.hint)).data(json!(problem))
}
