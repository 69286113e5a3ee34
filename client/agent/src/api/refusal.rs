//! Reads a server's refusal: what kind it is, and when to come back.

use std::time::{Duration, SystemTime};

use regex::regex;
use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::fault::Fault;
use crate::fault::FaultKind::{BadRequest, Lasting, Overload, Passing, StaleReasoning, TooLarge};

/// Where servers put their words. OpenRouter's `raw` is from the provider behind it, and Gemini sends a list.
const MESSAGE_PLACES: [&str; 6] =
    ["/error/metadata/raw", "/error/message", "/0/error/message", "/error", "/message", "/detail"];

pub fn of_response(status: StatusCode, headers: &HeaderMap, body: &str) -> Fault {
    let fault = of_status(status.as_u16(), body);
    let advice = headers.get("x-should-retry").and_then(|advice| advice.to_str().ok());
    let kind = match (advice, fault.kind) {
        (Some("false"), Passing | Overload) => Lasting,
        (Some("true"), Lasting | BadRequest) => Passing,
        (_, kind) => kind,
    };
    Fault { kind, retry_after: retry_after(headers).or(fault.retry_after), ..fault }
}

/// An error or a notice that came with the status of a success.
pub fn in_reply(event: &Value) -> Option<Fault> {
    if matches!(event["status"].as_str(), Some("queued" | "pending")) {
        return Some(Passing.because("it queued the request, and did not answer"));
    }
    let error = match &event["error"] {
        _ if event["object"] == "error" => event,
        error @ Value::Object(fields) if !fields.is_empty() => error,
        error @ Value::String(words) if !words.is_empty() => error,
        _ => return None,
    };
    let by_type = match error["type"].as_str().unwrap_or_default() {
        "invalid_request_error" | "not_found_error" => 400,
        "authentication_error" | "permission_error" => 401,
        "billing_error" => 402,
        "rate_limit_error" => 429,
        _ => 500,
    };
    // Some give it as text, and some have numbers of their own.
    let code = error["code"].to_string().trim_matches('"').parse().ok();
    Some(of_status(code.filter(|code| (400..600).contains(code)).unwrap_or(by_type), &event.to_string()))
}

fn of_status(status: u16, body: &str) -> Fault {
    let parsed: Value = serde_json::from_str(body).unwrap_or_default();
    let said = MESSAGE_PLACES.iter().find_map(|place| parsed.pointer(place)?.as_str()).unwrap_or(body).trim();
    // Codes stand beside the message, and JSON may have escaped a part of it.
    let all = &format!("{said}\n{body}");
    let is_stale = regex!(
        r"(?i)invalid `signature`|thinking` blocks .* cannot be modified|corrupted thought signature|thought signature is not valid"
    );
    let (kind, what) = match status {
        _ if status == 402 || regex!("insufficient_quota|spend_limit_reached").is_match(all) => {
            (Lasting, "its quota is used up")
        }
        // One that is larger than a whole minute's allowance never gets through.
        429 if !all.contains("Request too large") => (Passing, "it is at its rate limit"),
        _ if matches!(status, 413 | 429) || is_too_large(all) => {
            (TooLarge(window_in(all)), "the request does not fit its window")
        }
        _ if matches!(status, 503 | 529) || all.contains("overloaded_error") => {
            (Overload, "it is overloaded")
        }
        401 | 403 => (Lasting, "it refused the key"),
        201..300 => (Passing, "it queued the request, and did not answer"),
        408 | 409 | 500.. => (Passing, "its server failed"),
        _ if is_stale.is_match(all) => (StaleReasoning, "it refused its own reasoning"),
        _ => (BadRequest, "it refused the request"),
    };
    let cause = format!("{what} (HTTP {status}{}{said})", if said.is_empty() { "" } else { ": " });
    // Gemini sends no header.
    let delay = regex!(r#""retryDelay": ?"([\d.]+)s""#).captures(all);
    Fault { retry_after: delay.and_then(|found| duration(&found[1], 1.0)), ..kind.because(cause) }
}

fn is_too_large(refusal: &str) -> bool {
    regex!(
        r"(?ix) context_length_exceeded | exceed_context_size | request_too_large | context_window_exceeded
        | maximum\ (context|prompt|input)\ length | (prompt|input)\ (is\ )?too\ long
        | exceeds?\ (the\ )?(available\ )?context | context\ window\ exceeds | model\ token\ limit
        | (greater|longer)\ than\ the\ (model's\ )?context | token\ count.{0,40}exceeds
        | tokens\ exceed\ the\ configured | reduce\ the\ length\ of\ the\ messages"
    )
    .is_match(refusal)
}

fn window_in(refusal: &str) -> Option<u64> {
    let named = regex!(
        r#"(?x) "n_ctx":\ ?(\d+) | maximum\ (?:context|prompt)\ length\ (?:is|of)\ (\d+)\b[^,]
        | (?:tokens|\d)\ >\ (\d+) | (?:tokens\ allowed|context\ length)\ \((\d+)
        | (\d+)\ maximum\ context | \(TPM\):\ Limit\ (\d+)"#
    );
    named.captures(refusal)?.iter().skip(1).flatten().next()?.as_str().parse().ok()
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name: &str| Some(headers.get(name)?.to_str().ok()?.trim());
    let span = |name, unit| duration(header(name)?, unit);
    let until =
        || httpdate::parse_http_date(header("retry-after")?).ok()?.duration_since(SystemTime::now()).ok();
    span("retry-after-ms", 0.001).or_else(|| span("retry-after", 1.0)).or_else(until)
}

fn duration(number: &str, seconds_each: f64) -> Option<Duration> {
    Duration::try_from_secs_f64(number.parse::<f64>().ok()? * seconds_each).ok()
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
            (r#"{"message":"prompt is too long: 9 tokens \u003e 8 maximum"}"#, Some(8)),
            ("input length and `max_tokens` exceed context limit: 197000 + 8192 > 200000", Some(200_000)),
            ("The input token count (99) exceeds the maximum number of tokens allowed (64)", Some(64)),
            ("This model's maximum prompt length is 131072 but the request contains 537812", Some(131_072)),
            ("The input (99 tokens) is longer than the model's context length (64 tokens).", Some(64)),
            ("Prompt contains 99 tokens, too large for model with 64 maximum context length", Some(64)),
            ("It exceeds the maximum context length of 131,072 tokens", None),
            ("Input is too long for requested model.", None),
            ("tokens to keep from the initial prompt is greater than the context length", None),
            ("prompt too long; exceeded max context length by 9 tokens", None),
        ] {
            assert_eq!(of_status(400, body).kind, TooLarge(window), "{body}");
        }
    }

    #[test]
    fn only_what_can_pass_is_tried_again() {
        for (status, advice, body, kind) in [
            (429, "", "Too many tokens, please wait", Passing),
            (
                429,
                "",
                "Request too large for m on tokens per min (TPM): Limit 300, Requested 410",
                TooLarge(Some(300)),
            ),
            (429, "", r#"{"error":{"details":{"error_code":"enforced_spend_limit_reached"}}}"#, Lasting),
            (402, "", "Insufficient credits", Lasting),
            (500, "false", "", Lasting),
            (400, "true", "", Passing),
            (400, "", "messages.1.content.0: Invalid `signature` in `thinking` block", StaleReasoning),
        ] {
            let headers =
                HeaderMap::from_iter([("x-should-retry".parse().unwrap(), advice.parse().unwrap())]);
            assert_eq!(
                of_response(StatusCode::from_u16(status).unwrap(), &headers, body).kind,
                kind,
                "{body}"
            );
        }
    }

    #[test]
    fn an_error_within_a_stream_is_read_like_any_other() {
        for (event, kind) in [
            (r#"{"type":"error","error":{"type":"invalid_request_error"}}"#, Some(BadRequest)),
            (r#"{"error":{"code":"503"}}"#, Some(Overload)),
            (r#"{"error":{"code":1234}}"#, Some(Passing)),
            (r#"{"object":"error","code":400,"message":"No"}"#, Some(BadRequest)),
            (r#"{"error":"The runner stopped"}"#, Some(Passing)),
            (r#"{"error":"","choices":[]}"#, None),
        ] {
            assert_eq!(
                in_reply(&serde_json::from_str(event).unwrap()).map(|fault| fault.kind),
                kind,
                "{event}"
            );
        }
    }

    #[test]
    fn geminis_list_gives_its_words_and_its_delay() {
        let fault =
            of_status(429, r#"[{"error": {"message": "Slow down", "details": [{"retryDelay": "34s"}]}}]"#);
        assert_eq!(fault.cause, "it is at its rate limit (HTTP 429: Slow down)");
        assert_eq!(fault.retry_after, Some(Duration::from_secs(34)));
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
