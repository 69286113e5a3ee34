//! The dashboard's HTTP server, on loopback alone.

use std::net::Ipv4Addr;
use std::sync::Arc;

use axum::extract::{FromRequest, Path, Request, State, WebSocketUpgrade};
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS,
};
use axum::http::{StatusCode, Uri};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use proto::limits::REQUEST_BYTES;
use proto::{Code, Failure, Problem, Result};
use rpc::Client;
use tokio::net::TcpListener;

use crate::access::Access;
use crate::bridge::{Bridge, Door};
use crate::{api, assets};

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; \
    img-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'";

pub struct Dashboard {
    listener: TcpListener,
    site: Site,
    bridge: Option<Bridge>,
}

struct Site {
    client: Client,
    access: Access,
    door: Option<Door>,
}

impl Dashboard {
    /// Port 0 takes any free one.
    pub async fn bind(client: Client, port: u16) -> Result<Self> {
        let unavailable = |error: std::io::Error| {
            Problem::new(
                Code::PORT_UNAVAILABLE,
                format!("cannot listen on 127.0.0.1:{port}: {error}"),
                "name another port, or leave `--port` out to take a free one",
            )
        };
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(unavailable)?;
        let access = Access::new(listener.local_addr().map_err(unavailable)?.port());
        Ok(Self { listener, site: Site { client, access, door: None }, bridge: None })
    }

    /// Lets editors run the shell's agent in the client's worktree. Gives the address, and the token.
    pub async fn open_bridge(&mut self) -> Result<(String, String)> {
        let (bridge, door) = Bridge::open(self.site.client.clone()).await?;
        (self.bridge, self.site.door) = (Some(bridge), Some(door));
        Ok(self.site.access.bridge())
    }

    /// With the token.
    pub fn url(&self) -> String {
        self.site.access.url()
    }

    pub async fn serve(self, stop: impl Future<Output = ()>) -> Result<()> {
        let site = Arc::new(self.site);
        // The assets are the same for everyone and hold no data, so they need no token.
        let routes = Router::new()
            .route("/api/{method}", post(call))
            .route("/bridge", get(upgrade))
            .fallback(get(asset))
            .layer(middleware::from_fn_with_state(site.clone(), guard))
            .with_state(site);
        let stopped = async {
            match self.bridge {
                Some(bridge) => bridge.serve(stop).await,
                None => stop.await,
            }
        };
        tokio::select! {
            served = axum::serve(self.listener, routes) => served.map_err(Problem::internal),
            () = stopped => Ok(()),
        }
    }
}

async fn guard(State(site): State<Arc<Site>>, request: Request, next: Next) -> impl IntoResponse {
    let response = match site.access.check_site(request.headers()) {
        Ok(()) => next.run(request).await,
        Err(problem) => refusal(StatusCode::FORBIDDEN, problem),
    };
    let headers = [
        (CONTENT_SECURITY_POLICY, POLICY),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (REFERRER_POLICY, "same-origin"),
        (CACHE_CONTROL, "no-store"),
    ];
    (headers, response)
}

async fn asset(uri: Uri) -> Response {
    match assets::served(uri.path()) {
        Some((kind, text)) => ([(CONTENT_TYPE, kind)], text).into_response(),
        None => refusal(
            StatusCode::NOT_FOUND,
            Problem::new(Code::INVALID_ARGUMENT, "the dashboard has no such page", "open `/`"),
        ),
    }
}

async fn call(State(site): State<Arc<Site>>, Path(method): Path<String>, request: Request) -> Response {
    if let Err(problem) = site.access.check_token(request.headers()) {
        return refusal(StatusCode::UNAUTHORIZED, problem);
    }
    let Ok(body) = axum::body::to_bytes(request.into_body(), REQUEST_BYTES).await else {
        return refusal(StatusCode::PAYLOAD_TOO_LARGE, Problem::request_too_large());
    };
    let reply = async {
        let params = serde_json::from_slice(&body).map_err(|error| {
            Problem::new(Code::INVALID_ARGUMENT, format!("the body is not JSON: {error}"), "send one object")
        })?;
        api::answer(&site.client, &method, &params).await
    };
    match reply.await {
        Ok(reply) => Json(reply).into_response(),
        Err(problem) if problem.code == Code::NOT_PERMITTED => refusal(StatusCode::FORBIDDEN, problem),
        Err(problem) => refusal(StatusCode::BAD_REQUEST, problem),
    }
}

async fn upgrade(State(site): State<Arc<Site>>, request: Request) -> Response {
    let Some(door) = &site.door else {
        let hint = "start the server with `agent-review ui --bridge`";
        return refusal(
            StatusCode::NOT_FOUND,
            Problem::new(Code::NOT_PERMITTED, "the bridge is closed", hint),
        );
    };
    if let Err(problem) = site.access.check_bridge_token(request.headers()) {
        return refusal(StatusCode::UNAUTHORIZED, problem);
    }
    match WebSocketUpgrade::from_request(request, &()).await {
        Ok(upgrade) => {
            door.admit(upgrade).unwrap_or_else(|full| refusal(StatusCode::SERVICE_UNAVAILABLE, full))
        }
        Err(rejection) => refusal(
            StatusCode::BAD_REQUEST,
            Problem::new(Code::INVALID_ARGUMENT, rejection.body_text(), "connect with a WebSocket client"),
        ),
    }
}

fn refusal(status: StatusCode, error: Problem) -> Response {
    (status, Json(Failure { error })).into_response()
}
