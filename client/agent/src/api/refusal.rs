//! Reads a server's refusal: what kind it is, and when to come back.

use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use regex::Regex;
use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::fault::Fault;
use crate::fault::FaultKind::{BadRequest, Lasting, Overload, Passing, TooLarge};

static TOO_LARGE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)context_length_exceeded|exceed_context_size|maximum context length|prompt is too long|exceeds? (the )?(available )?context|request_too_large",
    )
});
static WINDOW: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#""n_ctx": ?(\d+)|maximum context length is (\d+)|> (\d+) maximum"#));

pub fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the built-in patterns are valid")
}

pub fn of_status(status: StatusCode, body: &str) -> Fault {
    let parsed: Value = serde_json::from_str(body).unwrap_or_default();
    let said = [&parsed["error"]["message"], &parsed["error"], &parsed["message"]]
        .into_iter()
        .find_map(Value::as_str);
    let said = said.unwrap_or(body).trim();
    let (kind, what) = match status.as_u16() {
        429 if body.contains("insufficient_quota") => (Lasting, "its quota is used up"),
        429 => (Passing, "it is at its rate limit"),
        code if code == 413 || TOO_LARGE.is_match(body) => {
            let window = WINDOW
                .captures(body)
                .and_then(|found| found.iter().skip(1).flatten().next()?.as_str().parse().ok());
            (TooLarge(window), "the request does not fit its window")
        }
        code if matches!(code, 503 | 529) || body.contains("overloaded_error") => {
            (Overload, "it is overloaded")
        }
        401 | 403 => (Lasting, "it refused the key"),
        201..300 => (Passing, "it queued the request, and did not answer"),
        408 | 409 | 500.. => (Passing, "its server failed"),
        _ => (BadRequest, "it refused the request"),
    };
    kind.because(format!(
        "{what} (HTTP {}{}{said})",
        status.as_u16(),
        if said.is_empty() { "" } else { ": " }
    ))
}

/// An error or a notice that came with the status of a success.
pub fn in_reply(event: &Value) -> Option<Fault> {
    if matches!(event["status"].as_str(), Some("queued" | "pending")) {
        return Some(Passing.because("it queued the request, and did not answer"));
    }
    let error = event.get("error").filter(|error| !error.is_null())?;
    let by_type = if error["type"] == "rate_limit_error" { 429 } else { 500 };
    let code = error["code"].as_u64().and_then(|code| u16::try_from(code).ok()).unwrap_or(by_type);
    Some(of_status(
        StatusCode::from_u16(code).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR),
        &event.to_string(),
    ))
}

pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name: &str| Some(headers.get(name)?.to_str().ok()?.trim());
    let span = |name, unit: f64| Duration::try_from_secs_f64(header(name)?.parse::<f64>().ok()? * unit).ok();
    let until =
        || httpdate::parse_http_date(header("retry-after")?).ok()?.duration_since(SystemTime::now()).ok();
    span("retry-after-ms", 0.001).or_else(|| span("retry-after", 1.0)).or_else(until)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_that_is_too_large_is_known_in_each_servers_words() {
        for (body, window) in [
            (
                r#"{"error":{"type":"exceed_context_size_error","n_prompt_tokens":9000,"n_ctx":8192}}"#,
                Some(8192),
            ),
            ("This model's maximum context length is 16385 tokens.", Some(16385)),
            ("prompt is too long: 210000 tokens > 200000 maximum", Some(200_000)),
            (r#"{"error":{"code":"context_length_exceeded"}}"#, None),
        ] {
            assert_eq!(of_status(StatusCode::BAD_REQUEST, body).kind, TooLarge(window), "{body}");
        }
    }

    #[test]
    fn retry_after_is_seconds_or_a_date_or_nothing() {
        let seconds = |value: &str| {
            let headers = HeaderMap::from_iter([(reqwest::header::RETRY_AFTER, value.parse().unwrap())]);
            retry_after(&headers).map(|time| time.as_secs())
        };
        assert_eq!(["2", "-1", "NaN", "soon"].map(seconds), [Some(2), None, None, None]);
        let in_an_hour = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(3_600));
        assert!(seconds(&in_an_hour).is_some_and(|seconds| (3_000..=3_600).contains(&seconds)));
    }
}
