//! Follows a reply as it arrives, under separate limits for the first token and for silence.

use std::io;
use std::pin::pin;

use eventsource_stream::Eventsource;
use futures_util::{Stream, StreamExt, TryStreamExt, future};
use serde_json::Value;
use tokio::time::{Instant, timeout_at};

use super::draft::Draft;
use super::{Dialect, refusal};
use crate::endpoint::Endpoint;
use crate::fault::Fault;
use crate::fault::FaultKind::{Lasting, Passing};

/// The wait for a first token.
pub struct Queue<'a> {
    pub endpoint: &'a Endpoint,
    pub asked_at: Instant,
}

impl Queue<'_> {
    /// A local server answers one request at a time. While it answers another of ours, it is not stuck.
    pub async fn wait<T>(&self, step: impl Future<Output = T>) -> Result<T, Fault> {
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

pub(super) async fn follow(
    bytes: impl Stream<Item = io::Result<Vec<u8>>>,
    queue: &Queue<'_>,
    dialect: &Dialect,
    draft: &mut Draft,
    mut on_token: impl FnMut(&Draft),
) -> Result<(), Fault> {
    let (endpoint, mut events, mut last_token) =
        (queue.endpoint, pin!(in_whole_lines(without_mark(bytes)).eventsource()), None);
    while !draft.is_closed {
        let silence = match draft.is_withholding {
            true => endpoint.silence_time().max(endpoint.first_token_time()),
            false => endpoint.silence_time(),
        };
        let fell_silent =
            |_| Lasting.because(format!("it fell silent for {} s within its reply", silence.as_secs()));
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
        let (before, was_withholding) = (draft.progress(), draft.is_withholding);
        take(&event.data, dialect, draft)?;
        // A ping is no sign of life: a stuck model sends those too.
        if draft.progress() != before || (was_withholding && !draft.is_withholding) {
            last_token = Some(Instant::now());
            endpoint.last_token.set(last_token);
            on_token(draft);
        }
    }
    Ok(())
}

pub(super) fn take(data: &str, dialect: &Dialect, draft: &mut Draft) -> Result<(), Fault> {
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

/// `eventsource` parses an unfinished line anew with each chunk, so a long one would cost the square of its length.
fn in_whole_lines(bytes: impl Stream<Item = io::Result<Vec<u8>>>) -> impl Stream<Item = io::Result<Vec<u8>>> {
    let mut held = Vec::new();
    bytes.try_filter_map(move |mut chunk| {
        let end = chunk.iter().rposition(|byte| b"\r\n".contains(byte));
        let rest = end.map(|end| chunk.split_off(end + 1));
        held.append(&mut chunk);
        future::ok(rest.map(|rest| std::mem::replace(&mut held, rest)))
    })
}

/// A stream may begin with a byte-order mark, on which `eventsource` panics. No event begins with any of its bytes.
fn without_mark(bytes: impl Stream<Item = io::Result<Vec<u8>>>) -> impl Stream<Item = io::Result<Vec<u8>>> {
    let mut has_begun = false;
    bytes.map_ok(move |mut chunk| {
        let marks =
            chunk.iter().take_while(|byte| !has_begun && "\u{FEFF}".as_bytes().contains(byte)).count();
        chunk.drain(..marks);
        has_begun |= !chunk.is_empty();
        chunk
    })
}
