//! `send-traces`, which the daemon starts with a batch of spans: one OTLP request, and its retries.

use std::collections::HashMap;
use std::io;
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use opentelemetry::trace::{SpanContext, SpanId, SpanKind, Status, TraceFlags, TraceId};
use opentelemetry::{InstrumentationScope, KeyValue};
use opentelemetry_otlp::{WithExportConfig, WithHttpConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::trace::{SpanData, SpanExporter};
use proto::method::{Span, SpanBatch};
use proto::{Code, Problem, Result, VERSION};
use reqwest::header::{HeaderName, HeaderValue};
use rpc::Client;
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::input;

const SERVICE: &str = "agent-review";
const TRACES_PATH: &str = "/v1/traces";
const PATIENCE: Duration = Duration::from_secs(10);
/// Keeps a request well below what collectors take.
const SPANS_AT_ONCE: usize = 512;

pub async fn send(client: &Client) -> Result<()> {
    let SpanBatch { config, spans } = serde_json::from_reader(io::stdin().lock()).map_err(|error| {
        Problem::new(Code::INVALID_ARGUMENT, error.to_string(), "leave this command to the daemon")
    })?;
    let Some(endpoint) = config.endpoint else { return Ok(()) };
    let base = endpoint.trim().trim_end_matches('/').trim_end_matches(TRACES_PATH);
    let file = config.headers_file.map(|file| client.home().configured_path(&file));
    let headers = file.as_deref().map(headers).transpose()?.unwrap_or_default();

    let url: reqwest::Url = format!("{base}{TRACES_PATH}").parse().map_err(undelivered)?;
    let http = agent::talk::http_client(&url).timeout(PATIENCE).build();
    let mut exporter = opentelemetry_otlp::SpanExporter::builder()
        .with_http()
        .with_http_client(http.map_err(Problem::internal)?)
        .with_endpoint(url)
        .with_headers(headers)
        .with_timeout(PATIENCE)
        .build()
        .map_err(undelivered)?;
    let version = KeyValue::new("service.version", VERSION);
    exporter
        .set_resource(&Resource::builder_empty().with_service_name(SERVICE).with_attribute(version).build());
    for spans in spans.chunks(SPANS_AT_ONCE) {
        exporter.export(spans.iter().map(span_data).collect()).await.map_err(undelivered)?;
    }
    Ok(())
}

fn undelivered(cause: impl ToString) -> Problem {
    let message = proto::text::shorten(&proto::secrets::redact(&cause.to_string()), 300).into_owned();
    Problem::new(Code::CONFIG_INVALID, message, "check `telemetry.endpoint`, and that the collector runs")
}

/// An error never quotes a line.
fn headers(path: &Path) -> Result<HashMap<String, String>> {
    let header = |(index, line): (usize, &str)| {
        let parts = line.split_once(':').map(|(name, value)| (name.trim(), value.trim()));
        let valid = parts.filter(|(name, value)| {
            name.parse::<HeaderName>().is_ok() && value.parse::<HeaderValue>().is_ok()
        });
        valid.map(|(name, value)| (name.into(), value.into())).ok_or_else(|| {
            let message = format!("line {} of {} is no header", index + 1, path.display());
            Problem::new(Code::CONFIG_INVALID, message, "write each as `Name: value`")
        })
    };
    input::text(path)?.lines().enumerate().filter(|(_, line)| !line.trim().is_empty()).map(header).collect()
}

fn span_data(span: &Span) -> SpanData {
    let span_id = |id: &String| SpanId::from_bytes(hashed(&format!("span {id}")));
    let (trace, time) =
        (TraceId::from_bytes(hashed(&span.trace)), |micros| UNIX_EPOCH + Duration::from_micros(micros));
    SpanData {
        span_context: SpanContext::new(
            trace,
            span_id(&span.id),
            TraceFlags::SAMPLED,
            false,
            Default::default(),
        ),
        parent_span_id: span.parent.as_ref().map_or(SpanId::INVALID, span_id),
        parent_span_is_remote: false,
        span_kind: if span.is_request { SpanKind::Client } else { SpanKind::Internal },
        name: span.name.clone().into(),
        start_time: time(span.start_micros),
        end_time: time(span.end_micros),
        attributes: span.attributes.iter().filter_map(attribute).collect(),
        dropped_attributes_count: 0,
        events: Default::default(),
        links: Default::default(),
        status: if span.attributes.contains_key("error.type") { Status::error("") } else { Status::Unset },
        instrumentation_scope: InstrumentationScope::builder(SERVICE).with_version(VERSION).build(),
    }
}

fn hashed<const BYTES: usize>(text: &str) -> [u8; BYTES] {
    let digest = Sha256::digest(text);
    std::array::from_fn(|index| digest[index])
}

fn attribute((key, value): (&String, &Value)) -> Option<KeyValue> {
    let value: opentelemetry::Value = match value {
        Value::String(text) => text.clone().into(),
        Value::Bool(truth) => (*truth).into(),
        Value::Number(number) => number.as_i64().map(Into::into).or(number.as_f64().map(Into::into))?,
        _ => return None,
    };
    Some(KeyValue::new(key.clone(), value))
}
