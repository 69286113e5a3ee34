//! Reaches a server that the user named, and reads no more of its reply than may be.

use std::cell::RefCell;
use std::collections::HashMap;
use std::error::Error;
use std::io;
use std::net::IpAddr;

use futures_util::{Stream, StreamExt, TryStreamExt};
use proto::limits::REPLY_BYTES;
use reqwest::{Client, ClientBuilder, RequestBuilder, Response, StatusCode, Url, redirect};

use super::refusal;
use crate::endpoint::Endpoint;
use crate::fault::Fault;
use crate::fault::FaultKind::{Lasting, Passing};

/// One for each endpoint, so that its connections are kept.
#[derive(Default)]
pub struct Clients(RefCell<HashMap<String, Client>>);

impl Clients {
    pub fn get(&self, endpoint: &Endpoint, url: &Url) -> Result<Client, Fault> {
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

pub async fn send(request: RequestBuilder, endpoint: &Endpoint) -> Result<Response, Fault> {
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
    let (status, headers) = (response.status(), response.headers().clone());
    Err(refusal::of_response(status, &headers, &whole(response).await.unwrap_or_default()))
}

pub fn bounded(response: Response) -> impl Stream<Item = io::Result<Vec<u8>>> {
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

pub async fn whole(response: Response) -> Result<String, Fault> {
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
