//! One streamed request to a model's API, under separate limits for connecting, the first token and silence.

mod anthropic;
pub mod draft;
mod echo;
mod openai;
mod refusal;

use std::cell::RefCell;
use std::collections::HashMap;
use std::error::Error;
use std::io;
use std::net::IpAddr;
use std::pin::pin;

use eventsource_stream::Eventsource;
use futures_util::{Stream, StreamExt, TryStreamExt};
use proto::limits::REPLY_BYTES;
use proto::{ModelApi, Usage};
use reqwest::header::CONTENT_TYPE;
use reqwest::{Client, ClientBuilder, RequestBuilder, Response, StatusCode, Url, redirect};
use serde_json::Value;
use tokio::time::{Instant, timeout_at};

use self::draft::Draft;
use self::echo::Echo;
pub use self::refusal::pattern;
use crate::conversation::{Conversation, Reply};
use crate::endpoint::Endpoint;
use crate::fault::Fault;
use crate::fault::FaultKind::{Lasting, Passing};
use crate::session::Session;

/// What differs between the APIs.
struct Dialect {
    maker: &'static str,
    path: &'static str,
    headers: fn(RequestBuilder, Option<&str>) -> RequestBuilder,
    body: fn(&Request) -> Value,
    /// An event of a stream, or the whole reply of a server that does not stream.
    read: fn(&Value, &mut Draft),
}

struct Request<'a> {
    conversation: &'a Conversation,
    endpoint: &'a Endpoint,
    url: &'a Url,
    model: &'a str,
    output_tokens: u64,
}

/// One for each endpoint, so that its connections are kept.
#[derive(Default)]
pub struct Clients(RefCell<HashMap<String, Client>>);

impl Clients {
    fn get(&self, endpoint: &Endpoint, url: &Url) -> Result<Client, Fault> {
        if let Some(client) = self.0.borrow().get(&endpoint.name) {
            return Ok(client.clone());
        }
        let builder = http_client(url).connect_timeout(endpoint.connect_time());
        let client = builder.build().map_err(|error| Lasting.because(innermost(&error)))?;
        self.0.borrow_mut().insert(endpoint.name.clone(), client.clone());
        Ok(client)
    }
}

/// For one server, which the user named.
pub fn http_client(url: &Url) -> ClientBuilder {
    // A redirect would carry the key and the code to another address.
    let mut builder = Client::builder().redirect(redirect::Policy::none());
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    if host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback()) {
        builder = builder.no_proxy();
    }
    if url.scheme() == "http" {
        // A machine with no certificates can still reach its own server.
        builder = builder.tls_certs_only([]);
    }
    builder
}

/// `usage` is what the server counted, for a reply that is of no use too.
pub async fn call(
    session: &Session,
    endpoint: &Endpoint,
    conversation: &Conversation,
    output_tokens: u64,
    usage: &mut Option<Usage>,
) -> Result<Reply, Fault> {
    let dialect =
        if endpoint.config.api == Some(ModelApi::Anthropic) { &anthropic::DIALECT } else { &openai::DIALECT };
    let key = endpoint.key().map_err(|cause| Lasting.because(cause))?;
    key.iter().for_each(|key| session.note_key(key));
    let url = address(endpoint, dialect, dialect.path)?;
    let http = session.http.get(endpoint, &url)?;
    let queue = Queue { endpoint, asked_at: Instant::now() };
    let send = async |request| queue.wait(send((dialect.headers)(request, key.as_deref()), endpoint)).await?;

    let model = match endpoint.config.model.as_ref().or(endpoint.listed_model.get()) {
        Some(model) => model,
        None => {
            let listing = whole(send(http.get(address(endpoint, dialect, "models")?)).await?);
            let listing: Value = serde_json::from_str(&queue.wait(listing).await??).unwrap_or_default();
            let first = listing["data"][0]["id"]
                .as_str()
                .ok_or_else(|| Lasting.because("its server lists no model; set `model`"))?;
            // llama.cpp gives a path, which says where the user keeps things.
            endpoint.listed_model.get_or_init(|| {
                first
                    .rsplit(['/', '\\'])
                    .next()
                    .filter(|name| name.ends_with(".gguf"))
                    .unwrap_or(first)
                    .into()
            })
        }
    };
    let body = (dialect.body)(&Request { conversation, endpoint, url: &url, model, output_tokens });
    let response = send(http.post(url.clone()).json(&body)).await?;

    let (mut draft, mut echo) = (Draft::default(), Echo::new(session));
    let is_whole = response
        .headers()
        .get(CONTENT_TYPE)
        .is_some_and(|kind| kind.as_bytes().starts_with(b"application/json"));
    let read = match is_whole {
        true => take(&queue.wait(whole(response)).await??, dialect, &mut draft),
        false => follow(response, &queue, dialect, &mut draft, |draft| echo.pass_on(&draft.text)).await,
    };
    *usage = Some(draft.used(conversation.tokens()));
    let reply = read.and_then(|()| draft.finish(conversation.tokens()));
    echo.finish(reply.as_ref().ok().map(|reply| reply.text.as_str()));
    reply
}

/// A bare address gets the usual `/v1`, and so does any of Anthropic's that lacks it.
fn address(endpoint: &Endpoint, dialect: &Dialect, path: &str) -> Result<Url, Fault> {
    let base = endpoint.config.base_url.as_deref().unwrap_or(dialect.maker);
    let mut url =
        Url::parse(base).map_err(|error| Lasting.because(format!("its `baseUrl` is malformed: {error}")))?;
    let folder =
        url.path().trim_end_matches('/').trim_end_matches(dialect.path).trim_end_matches('/').to_owned();
    let needs_version =
        folder.is_empty() || (endpoint.config.api == Some(ModelApi::Anthropic) && !folder.ends_with("/v1"));
    url.set_path(&format!("{folder}{}/{path}", if needs_version { "/v1" } else { "" }));
    Ok(url)
}

async fn send(request: RequestBuilder, endpoint: &Endpoint) -> Result<Response, Fault> {
    let response = request.send().await.map_err(|error| match (error.is_connect(), error.is_timeout()) {
        (true, true) => {
            Lasting.because(format!("it did not connect within {} s", endpoint.connect_time().as_secs()))
        }
        (true, false) => Lasting.because(format!("it cannot be reached: {}", innermost(&error))),
        _ => Passing.because(format!("the request broke off: {}", innermost(&error.without_url()))),
    })?;
    if response.status() == StatusCode::OK {
        return Ok(response);
    }
    let (status, retry_after) = (response.status(), refusal::retry_after(response.headers()));
    let body = whole(response).await.unwrap_or_default();
    Err(Fault { retry_after, ..refusal::of_status(status, &body) })
}

/// The wait for a first token.
struct Queue<'a> {
    endpoint: &'a Endpoint,
    asked_at: Instant,
}

impl Queue<'_> {
    /// A local server answers one request at a time. While it answers another of ours, it is not stuck.
    async fn wait<T>(&self, step: impl Future<Output = T>) -> Result<T, Fault> {
        let (mut step, limit) = (pin!(step), self.endpoint.first_token_time());
        let deadline =
            || self.endpoint.last_token.get().map_or(self.asked_at, |last| last.max(self.asked_at)) + limit;
        while deadline() > Instant::now() {
            if let Ok(done) = timeout_at(deadline(), &mut step).await {
                return Ok(done);
            }
        }
        Err(Lasting.because(format!("it sent no token within {} s", limit.as_secs())))
    }
}

async fn follow(
    response: Response,
    queue: &Queue<'_>,
    dialect: &Dialect,
    draft: &mut Draft,
    mut on_token: impl FnMut(&Draft),
) -> Result<(), Fault> {
    let (endpoint, mut events, mut last_token) =
        (queue.endpoint, pin!(bounded(response).eventsource()), None);
    let silence = endpoint.silence_time();
    let fell_silent =
        |_| Lasting.because(format!("it fell silent for {} s within its reply", silence.as_secs()));
    while !draft.is_closed {
        let next = match last_token {
            None => queue.wait(events.next()).await,
            Some(last) => timeout_at(last + silence, events.next()).await.map_err(fell_silent),
        };
        let event = match next {
            Ok(Some(Ok(event))) => event,
            // Only the count of tokens is still to come.
            _ if draft.stop_reason.is_some() => break,
            Ok(None) => break,
            Ok(Some(Err(error))) => return Err(Passing.because(format!("its reply was cut off: {error}"))),
            Err(fault) => return Err(fault),
        };
        let before = draft.progress();
        take(&event.data, dialect, draft)?;
        // A ping is no sign of life: a stuck model sends those too.
        if draft.progress() != before {
            last_token = Some(Instant::now());
            endpoint.last_token.set(last_token);
            on_token(draft);
        }
    }
    Ok(())
}

fn take(data: &str, dialect: &Dialect, draft: &mut Draft) -> Result<(), Fault> {
    match data.trim() {
        "" => {}
        "[DONE]" => draft.is_closed = true,
        data => {
            let event: Value =
                serde_json::from_str(data).map_err(|_| Passing.because("its reply is not JSON"))?;
            refusal::in_reply(&event).map_or(Ok(()), Err)?;
            (dialect.read)(&event, draft);
        }
    }
    Ok(())
}

fn bounded(response: Response) -> impl Stream<Item = io::Result<Vec<u8>>> {
    let mut total = 0;
    response.bytes_stream().map(move |chunk| {
        let chunk = chunk.map_err(|error| io::Error::other(innermost(&error.without_url())))?;
        total += chunk.len();
        match total {
            ..=REPLY_BYTES => Ok(chunk.into()),
            _ => Err(io::Error::other(format!("it is longer than {} MiB", REPLY_BYTES >> 20))),
        }
    })
}

async fn whole(response: Response) -> Result<String, Fault> {
    let bytes = bounded(response)
        .try_concat()
        .await
        .map_err(|error| Passing.because(format!("its reply was cut off: {error}")))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// The outer errors only say that a request failed.
pub fn innermost(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| (*error).source())
        .last()
        .map(ToString::to_string)
        .unwrap_or_default()
}
