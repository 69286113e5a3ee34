//! One connection to an MCP server, over stdio or streamable HTTP.

use std::error::Error;
use std::process::Stdio;

use proto::text::unwrapped;
use proto::{Result, ToolServer};
use rmcp::model::{ClientConfig, Implementation, ProtocolVersion};
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, ClientServiceExt, RunningService};
use rmcp::transport::streamable_http_client::{StreamableHttpClientTransportConfig, StreamableHttpError};
use rmcp::transport::{StreamableHttpClientTransport, TokioChildProcess};
use rmcp::{ClientCacheConfig, RoleClient};

use super::witness::Witness;
use crate::extensions::program::{self, Keys};
use crate::extensions::source::{Source, invalid};

pub type Link = RunningService<RoleClient, ClientConfig>;

/// `server` has its variables resolved.
pub async fn open(source: &Source, keys: &Keys, server: ToolServer, witness: &Witness) -> Result<Link> {
    let greeted = match (server.command, server.url) {
        (Some(command), None) => {
            let argv = [vec![command], server.args].concat();
            let start = || -> Result<TokioChildProcess> {
                let command = program::command(source, keys, &argv, &server.env)?;
                let spawned = TokioChildProcess::builder(command).stderr(Stdio::piped()).spawn();
                let (child, stderr) = spawned.map_err(|error| invalid(error.to_string()))?;
                stderr.into_iter().for_each(|stderr| witness.listen(stderr));
                Ok(child)
            };
            match client().serve_with_lifecycle(start()?, either_lifecycle()).await {
                // Some servers from before `server/discover` exit when anything but `initialize` comes first.
                Err(ClientInitializeError::ConnectionClosed(_)) => {
                    let client = client().with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE);
                    client.serve_with_lifecycle(start()?, ClientLifecycleMode::Initialize).await
                }
                greeted => greeted,
            }
        }
        (None, Some(url)) => {
            let address =
                reqwest::Url::parse(&url).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
            let address = address.ok_or_else(|| invalid("its `url` is not an http or https address"))?;
            let headers = crate::http::headers(&server.headers).map_err(invalid)?;
            // A redirect would take the headers to an address that nobody approved.
            let http =
                agent::talk::http_client(&address).redirect(reqwest::redirect::Policy::custom(|attempt| {
                    let stays =
                        attempt.previous().iter().all(|earlier| earlier.origin() == attempt.url().origin());
                    if stays && attempt.previous().len() < 5 { attempt.follow() } else { attempt.stop() }
                }));
            let http = http.pool_max_idle_per_host(0).build().map_err(|error| invalid(describe(&error)))?;
            let config = StreamableHttpClientTransportConfig::with_uri(url).custom_headers(headers);
            client()
                .serve_with_lifecycle(
                    StreamableHttpClientTransport::with_client(http, config),
                    either_lifecycle(),
                )
                .await
        }
        _ => return Err(invalid("it needs a `command` or a `url`, and not both")),
    };
    let link = greeted.map_err(|error| invalid(refusal(&error)))?;
    // The library would answer for a server that has gone, even with a list that has expired.
    link.set_response_cache_config(ClientCacheConfig::disabled()).await;
    Ok(link)
}

fn either_lifecycle() -> ClientLifecycleMode {
    ClientLifecycleMode::Auto {
        preferred_versions: vec![ProtocolVersion::LATEST],
        legacy_version: Some(ProtocolVersion::LATEST_WITH_INITIALIZE),
    }
}

fn client() -> ClientConfig {
    ClientConfig::new(Default::default(), Implementation::new("agent-review", proto::VERSION))
}

fn refusal(error: &ClientInitializeError) -> String {
    match error {
        _ if error.is_authorization_required() => {
            "it wants a login; OAuth is not supported, so give it a token in `headers`".into()
        }
        ClientInitializeError::LegacyFallbackFailed { fallback, .. } => refusal(fallback),
        ClientInitializeError::TransportError { error, .. } => describe(error),
        ClientInitializeError::ConnectionClosed(_) => "it closed the connection".into(),
        _ => describe(error),
    }
}

/// The innermost cause, on one line. The outer ones name the library's types.
pub fn describe(error: &(dyn Error + 'static)) -> String {
    let own = || unwrapped(&error.to_string());
    match error.downcast_ref::<StreamableHttpError<reqwest::Error>>() {
        // It does not give this as its source.
        Some(StreamableHttpError::Client(error)) => describe(error),
        _ => error.source().map_or_else(own, describe),
    }
}
