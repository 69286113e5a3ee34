//! JSON-RPC over HTTP and WebSocket, for this user's processes alone.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::Request;
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderValue, Method, StatusCode};
use axum::response::IntoResponse;
use axum::routing::any;
use axum::{Json, Router};
use jsonrpsee::server::{BatchRequestConfig, Server, ServerConfig, stop_channel};
use proto::Problem;
use proto::limits::REQUEST_BYTES;
use tower::ServiceExt;

use crate::daemon::Daemon;
use crate::methods;
use crate::system::OwnUser;

const CONNECTIONS: u32 = 1024;
/// The replies to a batch are held in memory together.
const CALLS_IN_BATCH: u32 = 100;

/// Serves until the daemon is told to stop and the calls in progress have been answered.
pub async fn serve(listener: OwnUser, daemon: Arc<Daemon>) {
    let mut stop = daemon.stop.subscribe();
    let config = ServerConfig::builder()
        .max_request_body_size(REQUEST_BYTES as u32)
        .max_response_body_size(u32::MAX)
        .set_batch_request_config(BatchRequestConfig::Limit(CALLS_IN_BATCH))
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
    let served =
        axum::serve(listener, Router::new().route("/rpc", any(handle))).with_graceful_shutdown(stopped);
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
