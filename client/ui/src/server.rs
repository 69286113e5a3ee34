//! The dashboard's HTTP server, on loopback alone.

use std::net::Ipv4Addr;
use std::sync::Arc;

use axum::extract::{Path, Request, State};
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
use crate::{api, assets};

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; \
    img-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'";

pub struct Dashboard {
    listener: TcpListener,
    site: Arc<Site>,
}

struct Site {
    client: Client,
    access: Access,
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
        Ok(Self { listener, site: Arc::new(Site { client, access }) })
    }

    /// With the token.
    pub fn url(&self) -> String {
        self.site.access.url()
    }

    pub async fn serve(self) -> Result<()> {
        // The assets are the same for everyone and hold no data, so they need no token.
        let routes = Router::new()
            .route("/api/{method}", post(call))
            .fallback(get(asset))
            .layer(middleware::from_fn_with_state(self.site.clone(), guard))
            .with_state(self.site);
        axum::serve(self.listener, routes).await.map_err(Problem::internal)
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

fn refusal(status: StatusCode, error: Problem) -> Response {
    (status, Json(Failure { error })).into_response()
}
