//! JSON-RPC over HTTP and WebSocket, for this user's processes alone.

use std::io;
use std::sync::Arc;

use axum::body::Body;
use axum::extract::Request;
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderValue, Method, StatusCode};
use axum::response::IntoResponse;
use axum::routing::any;
use axum::serve::Listener;
use axum::{Json, Router};
use jsonrpsee::server::{Server, ServerConfig, stop_channel};
use proto::Problem;
use proto::limits::REQUEST_BYTES;
use tokio::net::{UnixListener, UnixStream};
use tower::ServiceExt;

use crate::methods::{self, Daemon};

const CONNECTIONS: u32 = 1024;

/// Serves until the daemon is told to stop and the calls in progress have been answered.
pub async fn serve(listener: UnixListener, daemon: Arc<Daemon>) {
    let mut stop = daemon.stop.subscribe();
    let config = ServerConfig::builder()
        .max_request_body_size(REQUEST_BYTES as u32)
        .max_response_body_size(u32::MAX)
        .max_connections(CONNECTIONS);
    let (stop_handle, _keeps_sockets_open) = stop_channel();
    let service = Server::builder()
        .set_config(config.build())
        .to_service_builder()
        .build(methods::module(daemon), stop_handle);

    let handle = async move |request: Request| match within_limit(request).await {
        Some(request) => match service.oneshot(request).await {
            Ok(response) => response.into_response(),
            Err(error) => refusal(StatusCode::INTERNAL_SERVER_ERROR, Problem::internal(error)),
        },
        None => refusal(StatusCode::PAYLOAD_TOO_LARGE, Problem::request_too_large()),
    };
    let stopped = async move { drop(stop.wait_for(|stop| *stop).await) };
    let served = axum::serve(OwnUser(listener), Router::new().route("/rpc", any(handle)))
        .with_graceful_shutdown(stopped);
    if let Err(error) = served.await {
        tracing::error!(%error, "the server failed");
    }
}

/// jsonrpsee has the same limit, but its refusal carries no code of ours and no hint.
async fn within_limit(request: Request) -> Option<Request> {
    if request.method() != Method::POST {
        return Some(request);
    }
    let (mut head, body) = request.into_parts();
    // No browser can reach this socket, so nothing is gained by making curl's users name the type.
    head.headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    Some(Request::from_parts(head, Body::from(axum::body::to_bytes(body, REQUEST_BYTES).await.ok()?)))
}

fn refusal(status: StatusCode, problem: Problem) -> axum::response::Response {
    (status, Json(serde_json::json!({"jsonrpc": "2.0", "id": null, "error": methods::rpc_error(problem)})))
        .into_response()
}

/// The socket's folder already keeps other users out. This holds even if someone loosens it.
struct OwnUser(UnixListener);

impl Listener for OwnUser {
    type Io = UnixStream;
    type Addr = ();

    async fn accept(&mut self) -> (UnixStream, ()) {
        loop {
            let (stream, _) = Listener::accept(&mut self.0).await;
            match stream.peer_cred() {
                Ok(peer) if peer.uid() == home::user_id() => return (stream, ()),
                peer => tracing::warn!(?peer, "refused a connection from another user"),
            }
        }
    }

    fn local_addr(&self) -> io::Result<()> {
        Ok(())
    }
}
