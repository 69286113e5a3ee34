//! One connection to an MCP server, over stdio or streamable HTTP.

use std::cell::RefCell;
use std::collections::HashMap;
use std::error::Error;
use std::process::Stdio;
use std::rc::Rc;
use std::time::Duration;

use proto::text::shorten;
use proto::{Result, ToolServer};
use reqwest::header::{HeaderName, HeaderValue};
use rmcp::RoleClient;
use rmcp::model::{ClientConfig, Implementation, ProtocolVersion};
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, ClientServiceExt, RunningService};
use rmcp::transport::streamable_http_client::{StreamableHttpClientTransportConfig, StreamableHttpError};
use rmcp::transport::{IntoTransport, StreamableHttpClientTransport, TokioChildProcess};
use tokio::io::AsyncReadExt;
use tokio::process::ChildStderr;
use tokio::task::{JoinHandle, spawn_local};
use tokio::time::timeout;

use crate::extensions::program::{self, Keys};
use crate::extensions::source::{Source, invalid};

const STDERR_BYTES: usize = 600;

pub type Link = RunningService<RoleClient, ClientConfig>;

/// What helps to explain a server's failure.
#[derive(Default)]
pub struct Witness {
    /// The user's values in its address, arguments and headers, which an error may quote.
    pub secrets: RefCell<Vec<String>>,
    stderr: Rc<RefCell<Vec<u8>>>,
    reader: RefCell<Option<JoinHandle<()>>>,
}

impl Witness {
    pub fn hide(&self, text: &str) -> String {
        let secrets = self.secrets.borrow();
        // To hide a `1` would garble the rest.
        let hidden =
            secrets.iter().filter(|it| it.len() > 5).fold(text.to_owned(), |text, it| text.replace(it, "…"));
        proto::secrets::redact(&hidden).into()
    }

    /// `cause`, and the server's last words.
    pub async fn explain(&self, cause: &str) -> String {
        if let Some(reader) = self.reader.take() {
            let _ = timeout(Duration::from_millis(500), reader).await;
        }
        let stderr = self.stderr.take();
        let said = String::from_utf8_lossy(&stderr).split_whitespace().collect::<Vec<_>>().join(" ");
        let cause = shorten(&self.hide(cause), 500).into_owned();
        if said.is_empty() { cause } else { format!("{cause}; it said: {}", self.hide(&said)) }
    }

    fn listen(&self, mut stderr: ChildStderr) {
        let tail = self.stderr.clone();
        self.reader.replace(Some(spawn_local(async move {
            let mut chunk = [0; 4096];
            while let Ok(length @ 1..) = stderr.read(&mut chunk).await {
                let mut tail = tail.borrow_mut();
                tail.extend(&chunk[..length]);
                let excess = tail.len().saturating_sub(STDERR_BYTES);
                tail.drain(..excess);
            }
        })));
    }
}

/// `server` has its variables resolved.
pub async fn open(source: &Source, keys: &Keys, server: ToolServer, witness: &Witness) -> Result<Link> {
    match (server.command, server.url) {
        (Some(command), None) => {
            let command =
                program::command(source, keys, &[vec![command], server.args].concat(), &server.env)?;
            let spawned = TokioChildProcess::builder(command).stderr(Stdio::piped()).spawn();
            let (child, stderr) = spawned.map_err(|error| invalid(error.to_string()))?;
            stderr.into_iter().for_each(|stderr| witness.listen(stderr));
            greet(child).await
        }
        (None, Some(url)) => {
            let address =
                reqwest::Url::parse(&url).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
            let address = address.ok_or_else(|| invalid("its `url` is not an http or https address"))?;
            let headers = server.headers.iter().map(|(name, value)| {
                let header = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
                header.ok_or_else(|| invalid(format!("`{name}` and its value are not a valid header")))
            });
            let headers: HashMap<_, _> = headers.collect::<Result<_>>()?;
            // A redirect would take the headers to an address that nobody approved.
            let client =
                agent::talk::http_client(&address).redirect(reqwest::redirect::Policy::custom(|attempt| {
                    let stays =
                        attempt.previous().iter().all(|earlier| earlier.origin() == attempt.url().origin());
                    if stays && attempt.previous().len() < 5 { attempt.follow() } else { attempt.stop() }
                }));
            let client =
                client.pool_max_idle_per_host(0).build().map_err(|error| invalid(describe(&error)))?;
            let config = StreamableHttpClientTransportConfig::with_uri(url).custom_headers(headers);
            greet(StreamableHttpClientTransport::with_client(client, config)).await
        }
        _ => Err(invalid("it needs a `command` or a `url`, and not both")),
    }
}

async fn greet<E: Error + Send + Sync + 'static, A>(
    transport: impl IntoTransport<RoleClient, E, A>,
) -> Result<Link> {
    let lifecycle = ClientLifecycleMode::Auto {
        preferred_versions: vec![ProtocolVersion::LATEST],
        legacy_version: Some(ProtocolVersion::LATEST_WITH_INITIALIZE),
    };
    let client = ClientConfig::new(Default::default(), Implementation::new("agent-review", proto::VERSION));
    client.serve_with_lifecycle(transport, lifecycle).await.map_err(|error| invalid(refusal(&error)))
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
    let own = || error.to_string().split_whitespace().collect::<Vec<_>>().join(" ");
    match error.downcast_ref::<StreamableHttpError<reqwest::Error>>() {
        // It does not give this as its source.
        Some(StreamableHttpError::Client(error)) => describe(error),
        _ => error.source().map_or_else(own, describe),
    }
}
