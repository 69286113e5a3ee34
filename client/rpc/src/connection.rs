//! One HTTP connection to the daemon's socket, opened with a handshake.

use std::io::ErrorKind;
use std::time::Duration;

use home::Home;
use http_body_util::{BodyExt, Full};
use hyper::body::Bytes;
use hyper::client::conn::http1::{self, SendRequest};
use hyper::header::HOST;
use hyper_util::rt::TokioIo;
use proto::limits::REQUEST_BYTES;
use proto::method::{Caller, DaemonInfo, Handshake, Method, Stop};
use proto::{Code, PROTOCOL_VERSION, Problem, Result, VERSION};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::launch::unavailable;
use crate::system;

const HANDSHAKE_TIME: Duration = Duration::from_secs(30);

pub struct Connection {
    sender: SendRequest<Full<Bytes>>,
    pub daemon: DaemonInfo,
}

pub enum CallError {
    Refused(Problem),
    /// No answer came, so it is unknown whether the call took effect.
    Lost(String),
}

impl Connection {
    /// `None` if no daemon is listening.
    pub async fn open(home: &Home) -> Result<Option<Self>> {
        Self::greet(home, Handshake::default()).await
    }

    pub async fn greet(home: &Home, handshake: Handshake) -> Result<Option<Self>> {
        let socket = home.socket();
        let stream = match system::connect(&socket).await {
            Ok(stream) => stream,
            Err(error) if home::is_denial(&error) => return Err(home::unusable(&socket, &error)),
            Err(error)
                if matches!(
                    error.kind(),
                    ErrorKind::NotFound | ErrorKind::ConnectionRefused | ErrorKind::WouldBlock
                ) =>
            {
                return Ok(None);
            }
            Err(error) => return Err(home::unusable(&socket, &error)),
        };
        if !system::is_own(&stream) {
            let message = format!("{} belongs to another user", socket.display());
            return Err(Problem::new(
                Code::ACCESS_DENIED,
                message,
                "set AGENT_REVIEW_HOME to a folder of your own",
            ));
        }
        let Ok((mut sender, connection)) = http1::handshake(TokioIo::new(stream)).await else {
            return Ok(None);
        };
        tokio::spawn(connection);

        let greeting = exchange::<Handshake>(&mut sender, request(&Caller::default(), &handshake)?);
        match tokio::time::timeout(HANDSHAKE_TIME, greeting).await {
            Ok(Ok(daemon)) => Ok(Some(Self { sender, daemon })),
            // It was on its way out.
            Ok(Err(CallError::Lost(_))) => Ok(None),
            Ok(Err(CallError::Refused(problem))) => Err(problem),
            Err(_) => Err(unavailable(home, "the daemon accepts connections, but does not answer")),
        }
    }

    pub async fn send<M: Method>(&mut self, request: Bytes) -> Result<M::Reply, CallError> {
        let DaemonInfo { protocol_version, capabilities, version, .. } = &self.daemon;
        let is_understood =
            *protocol_version == PROTOCOL_VERSION && capabilities.iter().any(|name| name == M::NAME);
        // Stopping has to work across any two versions, since it is the remedy.
        if !is_understood && M::NAME != Stop::NAME {
            return Err(CallError::Refused(Problem::new(
                Code::PROTOCOL_MISMATCH,
                format!(
                    "the running daemon, version {version}, cannot answer `{}` from version {VERSION}",
                    M::NAME
                ),
                "run `agent-review daemon restart` with the newer of the two",
            )));
        }
        exchange::<M>(&mut self.sender, request).await
    }
}

pub fn request<M: Method>(caller: &Caller, own: &M) -> Result<Bytes> {
    #[derive(Serialize)]
    struct Params<'a, M> {
        #[serde(flatten)]
        caller: &'a Caller,
        #[serde(flatten)]
        own: &'a M,
    }
    let params = serde_json::to_value(Params { caller, own }).map_err(|error| {
        Problem::new(Code::INVALID_ARGUMENT, error.to_string(), "work from a folder whose path is UTF-8")
    })?;
    let body =
        serde_json::json!({"jsonrpc": "2.0", "id": 1, "method": M::NAME, "params": params}).to_string();
    if body.len() > REQUEST_BYTES { Err(Problem::request_too_large()) } else { Ok(body.into()) }
}

async fn exchange<M: Method>(
    sender: &mut SendRequest<Full<Bytes>>,
    body: Bytes,
) -> Result<M::Reply, CallError> {
    #[derive(Deserialize)]
    struct Response<T> {
        result: Option<T>,
        error: Option<Value>,
    }
    let lost = |error: hyper::Error| CallError::Lost(error.to_string());
    let bug = |cause: String| {
        CallError::Refused(Problem::internal(format!("unreadable reply to `{}`: {cause}", M::NAME)))
    };

    let request = hyper::Request::post("/rpc").header(HOST, "localhost").body(Full::new(body));
    sender.ready().await.map_err(lost)?;
    let response =
        sender.send_request(request.map_err(|error| bug(error.to_string()))?).await.map_err(lost)?;
    let body = response.collect().await.map_err(lost)?.to_bytes();
    match serde_json::from_slice(&body).map_err(|error| bug(error.to_string()))? {
        Response { result: Some(reply), .. } => Ok(reply),
        Response { error, .. } => {
            let error = error.unwrap_or_default();
            Err(Problem::deserialize(&error["data"])
                .map_or_else(|_| bug(error.to_string()), CallError::Refused))
        }
    }
}
