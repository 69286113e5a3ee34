//! One streamed request to a model's API.

mod anthropic;
pub mod draft;
mod echo;
pub mod http;
mod openai;
pub mod quirk;
mod refusal;
#[cfg(any(test, feature = "fuzzing"))]
pub mod replay;
mod stream;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use proto::{ModelApi, Usage};
use reqwest::header::CONTENT_TYPE;
use reqwest::{RequestBuilder, Url};
use serde_json::Value;
use tokio::time::Instant;

use self::draft::Draft;
use self::echo::Echo;
use self::http::{bounded, whole};
use self::quirk::Quirk;
use self::stream::{Queue, follow, take};
use crate::conversation::{Conversation, Reply};
use crate::endpoint::Endpoint;
use crate::fault::Fault;
use crate::fault::FaultKind::{BadRequest, Lasting};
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
    quirks: &'a BTreeSet<Quirk>,
    url: &'a Url,
    model: &'a str,
    output_tokens: u64,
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
    let client = session.http.get(endpoint, &url)?;
    let queue = Queue { endpoint, asked_at: Instant::now() };
    let send =
        async |request| queue.wait(http::send((dialect.headers)(request, key.as_deref()), endpoint)).await?;

    let model = match endpoint.config.model.as_ref().or(endpoint.listed_model.get()) {
        Some(model) => model,
        None => {
            let listing = whole(send(client.get(address(endpoint, dialect, "models")?)).await?);
            let first = first_listed(&queue.wait(listing).await??)?;
            endpoint.listed_model.get_or_init(|| first)
        }
    };
    let conversation = &conversation.as_sent_to(&endpoint.name);
    let spell = || {
        let quirks = &endpoint.quirks.borrow();
        (dialect.body)(&Request { conversation, quirks, url: &url, model, output_tokens })
    };
    let response = loop {
        let body = spell();
        let fault = match send(client.post(url.clone()).json(&body)).await {
            Err(fault) if fault.kind == BadRequest => fault,
            answered => break answered?,
        };
        quirk::learn(session, endpoint, &fault.cause);
        // Another conversation may have learnt it first.
        if spell() == body {
            return Err(fault);
        }
    };

    let (mut draft, mut echo) = (Draft::default(), Echo::new(session));
    let is_whole = response
        .headers()
        .get(CONTENT_TYPE)
        .is_some_and(|kind| kind.as_bytes().starts_with(b"application/json"));
    let read = match is_whole {
        true => take(&queue.wait(whole(response)).await??, dialect, &mut draft),
        false => {
            follow(bounded(response), &queue, dialect, &mut draft, |draft| echo.pass_on(&draft.text)).await
        }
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

/// What the server lists first, where the configuration names no model.
fn first_listed(listing: &str) -> Result<String, Fault> {
    let listing: Value = serde_json::from_str(listing).unwrap_or_default();
    let first = listing["data"][0]["id"].as_str();
    let first = first.ok_or_else(|| Lasting.because("its server lists no model; set `model`"))?;
    // llama.cpp gives a path, which says where the user keeps things.
    Ok(first.rsplit(['/', '\\']).next().filter(|name| name.ends_with(".gguf")).unwrap_or(first).into())
}
