//! Each way in which a model's server fails, on both APIs. The replies are scripted.

use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::commands::with;
use crate::support::model::{APIS, End, Model, Request, Say};
use crate::support::{Outcome, Repo, as_powershell_saves, aws_key, column, contents, eventually, finding};

const KEY: &str = "plain-looking-key";

fn reviewed_by(main: Value) -> Repo {
    let repo = Repo::edited(&[]);
    repo.configure(json!({"reviewer": "main", "models": {"main": main}}));
    repo
}

fn review(repo: &Repo) -> Outcome {
    repo.run(&["review", "--json"])
}

#[track_caller]
fn assert_fails_with(outcome: &Outcome, cause: &str) {
    let report = outcome.reply();
    assert_eq!((outcome.status, &report["outcome"]), (3, &json!("INCOMPLETE")), "{outcome}");
    let gaps = column(&report["blindSpots"], &["code", "message"]);
    assert!(
        gaps.iter().any(|gap| gap.starts_with("MODEL_FAILED") && gap.contains(cause)),
        "{cause}: {gaps:?}"
    );
}

#[track_caller]
fn assert_clean(outcome: &Outcome) {
    assert_eq!((outcome.status, &outcome.reply()["outcome"]), (0, &json!("CLEAN")), "{outcome}");
}

fn faults() -> Vec<(&'static str, Say)> {
    let none = || Say::text(r#"{"findings": []}"#);
    let thought = |reasoning: &str| Say { reasoning: reasoning.into(), ..Say::default() };
    vec![
        ("no token within 1 s", Say::default().ending(End::Never)),
        ("fell silent for 1 s", none().ending(End::Never)),
        ("cut off", none().ending(End::Cut)),
        ("output limit of 16,384 tokens", none().ending(End::AtOutputLimit)),
        ("was empty", Say::default()),
        ("reasoned, and gave no answer", thought(r#"{"findings": []}"#)),
        ("reasoned, and gave no answer", Say::text(r#"<think>{"findings": []}</think>"#)),
        ("notice in place of an answer", Say::text("Your request is queued. Position 3.")),
        (
            "queued the request",
            Say::default().ending(End::Refusal(200, String::new(), json!({"status": "queued"}))),
        ),
        ("rate limit", Say::refusal(429, "retry-after: 0\r\n", "Slow down")),
        ("overloaded", Say::refusal(529, "retry-after: 0\r\n", "Busy")),
        ("overloaded", none().ending(End::Overloaded)),
        ("refused the key", Say::refusal(401, "", "No")),
        ("HTTP 307", Say::refusal(307, "location: /elsewhere\r\n", "Moved")),
        ("no usable answer", Say::text("Looks good to me!")),
    ]
}

/// Side by side, since most of their time is waiting.
fn for_each_fault(check: impl Fn(&str, &str, Say) + Sync) {
    for api in APIS {
        std::thread::scope(|scope| {
            faults().into_iter().for_each(|(cause, say)| _ = scope.spawn(|| check(api, cause, say)));
        });
    }
}

/// Only the limit under test is short, so that a busy machine trips no other.
fn impatient(entry: Value, cause: &str) -> Value {
    match cause {
        "no token within 1 s" => with(entry, "firstTokenSeconds", json!(1)),
        "fell silent for 1 s" => with(entry, "silenceSeconds", json!(1)),
        _ => entry,
    }
}

#[test]
fn no_fault_passes_for_no_findings() {
    for_each_fault(|api, cause, say| {
        let model = Model::start(move |_| say.clone());
        assert_fails_with(&review(&reviewed_by(impatient(model.entry(api, "m"), cause))), cause);
    });
}

#[test]
fn the_fallback_takes_over_once_and_later_commands_start_there() {
    for_each_fault(|api, cause, say| {
        let model = Model::start(
            move |request| if request.model == "bad" { say.clone() } else { Say::findings(&[]) },
        );
        let main = with(
            with(impatient(model.entry(api, "bad"), cause), "fallback", json!(["backup"])),
            "coolDownSeconds",
            json!(600),
        );
        let other_api = APIS.iter().find(|other| **other != api).unwrap();
        let repo = Repo::edited(&[]);
        repo.configure(
            json!({"reviewer": "main", "models": {"main": main, "backup": model.entry(other_api, "good")}}),
        );
        let asked = || model.requests().iter().filter(|request| request.model == "bad").count();

        let (first, asked_at_first, second) = (review(&repo), asked(), review(&repo));
        assert_eq!(asked(), asked_at_first, "{cause}");
        for (outcome, announcements) in [(first, 1), (second, 0)] {
            assert_clean(&outcome);
            assert_eq!(
                outcome.stderr.matches("Switching from main to backup").count(),
                announcements,
                "{outcome}"
            );
            let [warning] = &column(&outcome.reply()["warnings"], &["code", "message"])[..] else {
                panic!("{outcome}")
            };
            assert!(warning.starts_with("MODEL_SWITCHED") && warning.contains(cause), "{warning}");
        }
    });
}

#[test]
fn connecting_has_a_limit_of_its_own() {
    // It accepts nobody, so the handshake of TLS never ends.
    let deaf = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("https://{}", deaf.local_addr().unwrap());
    for api in APIS {
        let main = json!({"api": api, "baseUrl": url, "model": "m", "connectSeconds": 1});
        assert_fails_with(&review(&reviewed_by(main)), "did not connect within 1 s");
    }
}

#[test]
fn a_server_that_answers_one_request_at_a_time_is_not_stuck() {
    let slot = std::sync::Mutex::new(());
    let model = Model::start(move |_| {
        let _turn = slot.lock().unwrap();
        std::thread::sleep(Duration::from_millis(1_500));
        Say::findings(&[])
    });
    assert_clean(&review(&reviewed_by(with(model.entry("openai", "m"), "firstTokenSeconds", json!(5)))));
    assert_eq!(model.requests().len(), 4);
}

#[test]
fn retry_after_is_waited_out() {
    for api in APIS {
        let model = Model::start(|request| match (request.job.as_str(), request.earlier) {
            ("test", 0) => Say::refusal(429, "retry-after: 2\r\n", "Slow down"),
            _ => Say::findings(&[]),
        });
        let outcome = review(&reviewed_by(model.entry(api, "m")));
        assert_clean(&outcome);
        let [refused, repeated] = &model.requests_of("test")[..] else { panic!() };
        assert!(
            repeated.at - refused.at >= Duration::from_secs(2) && outcome.stderr.contains("Waiting"),
            "{outcome}"
        );
    }
}

#[test]
fn a_reply_that_reached_its_limit_gets_more_room() {
    for api in APIS {
        let model = Model::start(|request| match request.body["max_tokens"].as_u64() {
            Some(8_192) => Say::call("submit_findings", r#"{"findings": ["#).ending(End::AtOutputLimit),
            _ => Say::findings(&[]),
        });
        let outcome = review(&reviewed_by(model.entry(api, "m")));
        assert_clean(&outcome);
        assert_eq!(outcome.reply()["models"]["usage"]["inputTokens"], 8_000);
    }
}

/// A reviewer that reasons and looks something up, before it submits.
fn look_then_submit(request: &Request) -> Say {
    match request.turn {
        0 => {
            Say { reasoning: "musings".into(), ..Say::call("get_review_context", json!({"path": "app.py"})) }
        }
        _ => Say::findings(&[]),
    }
}

#[test]
fn a_server_that_names_what_it_needs_gets_that() {
    let model = Model::start(|request| {
        let body = &request.body;
        let demands = [
            (
                body["max_tokens"].is_null(),
                "'max_tokens' is not supported. Use 'max_completion_tokens' instead.",
            ),
            (body["reasoning_effort"] == "none", "Use /v1/responses or set reasoning_effort to 'none'."),
            (body["stream_options"].is_null(), "Unrecognized request argument supplied: stream_options"),
            (
                request.turn == 0 || body["messages"][2]["reasoning_content"] == "musings",
                "The `reasoning_content` in the thinking mode must be passed back to the API.",
            ),
        ];
        let unmet = demands.iter().find(|(is_met, _)| !is_met);
        unmet.map_or_else(|| look_then_submit(request), |(_, words)| Say::refusal(400, "", words))
    });
    let outcome = review(&reviewed_by(model.entry("openai", "m")));
    assert_clean(&outcome);
    assert_eq!(outcome.stderr.matches("only with reasoning off").count(), 1, "{outcome}");
}

#[test]
fn reasoning_that_is_signed_for_another_history_is_dropped() {
    let model = Model::start(|request| match request.text.contains("musings") {
        true => Say::refusal(400, "", "messages.1.content.0: Invalid `signature` in `thinking` block."),
        false => look_then_submit(request),
    });
    assert_clean(&review(&reviewed_by(model.entry("anthropic", "m"))));
    assert_eq!(model.requests_of("test").len(), 3);
}

#[test]
fn an_overloaded_model_is_spared_and_then_recovers_by_itself() {
    for api in APIS {
        let is_well = Arc::new(AtomicBool::new(false));
        let health = is_well.clone();
        let model = Model::start(move |_| {
            if health.load(Ordering::SeqCst) {
                Say::findings(&[])
            } else {
                Say::refusal(503, "retry-after: 0\r\n", "Busy")
            }
        });
        let [spared, recovering] = [600, 1]
            .map(|seconds| reviewed_by(with(model.entry(api, "m"), "coolDownSeconds", json!(seconds))));
        [&spared, &recovering].iter().for_each(|repo| assert_fails_with(&review(repo), "overloaded"));
        is_well.store(true, Ordering::SeqCst);

        let asked = model.requests().len();
        assert_fails_with(&review(&spared), "main is cooling down, since it is overloaded");
        assert_eq!(model.requests().len(), asked);
        eventually("it recovers", || review(&recovering).status == 0);
    }
}

#[test]
fn a_changed_key_file_applies_to_the_next_call_and_ends_the_cool_down() {
    for api in APIS {
        let repo = Repo::edited(&[]);
        let file = repo.beside("key");
        let rotated = file.clone();
        let model = Model::start(move |request| match (request.key.as_str(), request.turn) {
            ("wrong-key", _) => Say::refusal(401, "", "No"),
            (_, 0) if request.job == "test" => {
                std::fs::write(rotated.with_extension("new"), "third-key").unwrap();
                std::fs::rename(rotated.with_extension("new"), &rotated).unwrap();
                Say::call("get_review_context", json!({"path": "app.py"}))
            }
            _ => Say::findings(&[]),
        });
        let main =
            with(with(model.entry(api, "m"), "keyFile", json!("~/key")), "coolDownSeconds", json!(600));
        repo.configure(json!({"reviewer": "main", "models": {"main": main}}));
        assert_fails_with(&review(&repo), "`keyFile` cannot be read");
        repo.write(&file, "k".repeat(proto::limits::KEY_BYTES + 1));
        assert_fails_with(&review(&repo), "larger than 64 KiB");
        repo.write(&file, "wrong-key");
        assert_fails_with(&review(&repo), "refused the key");
        repo.write(&file, as_powershell_saves("second-key\n\n"));
        assert_clean(&review(&repo));
        let keys: Vec<String> =
            model.requests_of("test").into_iter().rev().take(2).map(|request| request.key).collect();
        assert_eq!(keys, ["third-key", "second-key"]);
    }
}

#[test]
fn keys_secrets_and_reasoning_go_nowhere() {
    for api in APIS {
        let model = Model::start(|request| {
            let listing =
                std::process::Command::new("ps").args(["-A", "-ww", "-o", "args="]).output().unwrap().stdout;
            assert!(!String::from_utf8_lossy(&listing).contains(KEY));
            let echo = with(
                with(finding("echo", "app.py", 2, "key = uuid4()"), "description", json!(request.key)),
                "severity",
                json!("LOW"),
            );
            let say = match (request.job.as_str(), request.turn) {
                ("test", 0) => Say::call("get_review_context", json!({"search": "SECOND"})),
                ("test", _) => Say::call(
                    "submit_findings",
                    json!({"findings": [echo]}).to_string().replace("-looking", "\\u002dlooking"),
                ),
                ("security", _) => Say::text(format!("<think>musings</think>I got {}", request.key)),
                ("architecture", _) => Say::refusal(400, "", &format!("Bad key {}", request.key)),
                _ => Say::findings(&[]),
            };
            Say { reasoning: "musings".into(), ..say }
        });
        let repo = Repo::edited(&[]).env("MODEL_KEY", KEY);
        let entry = with(model.entry(api, "m"), "keyEnv", json!("MODEL_KEY"));
        repo.configure(json!({"reviewer": "main", "seats": {"architecture": "other"}, "models": {"main": entry, "other": entry}}));
        repo.write("first.py", format!("FIRST = '{}'\n", aws_key()));
        repo.write("second.py", format!("SECOND = '{KEY}'\n"));
        review(&repo);
        assert!(model.requests_of("test")[1].last.contains("SECOND = '[REDACTED:model-key]'"));
        assert!(
            model
                .requests()
                .iter()
                .all(|sent| sent.key == KEY && !sent.text.contains(KEY) && !sent.text.contains(&aws_key()))
        );
        // Only the API that signs its reasoning gets it back.
        assert_eq!(model.requests_of("test")[1].text.contains("musings"), api == "anthropic");

        let report = repo.json(&["report"]).to_string();
        assert!(
            report.contains("Bad key [REDACTED:model-key]") && report.contains("I got [REDACTED:model-key]"),
            "{report}"
        );
        let environment = std::fs::read(format!("/proc/{}/environ", repo.daemon_pid())).unwrap();
        repo.json(&["daemon", "stop"]);
        for bytes in contents(repo.state())
            .into_values()
            .map(|(_, bytes)| bytes)
            .chain([report.into_bytes(), environment])
        {
            assert!([KEY, "musings"].iter().all(|secret| !String::from_utf8_lossy(&bytes).contains(secret)));
        }
    }
}

#[test]
fn a_local_server_needs_only_its_address_and_need_not_stream() {
    let answer = json!({"choices": [{"message": {"content": "Sure:\n```json\n{\"findings\": []}\n```"}, "finish_reason": "stop"}]});
    let model =
        Model::start(move |_| Say::default().ending(End::Refusal(200, String::new(), answer.clone())));
    let outcome = review(&reviewed_by(json!({"baseUrl": model.entry("", "")["baseUrl"]})));
    assert_clean(&outcome);
    assert_eq!(
        (model.requests()[0].model.as_str(), &outcome.reply()["models"]["usage"]["estimated"]),
        ("listed", &json!(true))
    );
}

#[test]
fn what_fits_no_part_of_one_window_goes_to_the_fallback() {
    let model = Model::start(|request| match request.model.as_str() {
        "narrow" => Say::refusal(400, "", "The maximum context length is 1024 tokens"),
        _ => Say::findings(&[]),
    });
    let (repo, narrow) =
        (Repo::edited(&[]), with(model.entry("openai", "narrow"), "fallback", json!(["wide"])));
    repo.configure(
        json!({"reviewer": "main", "models": {"main": narrow, "wide": model.entry("openai", "wide")}}),
    );
    let outcome = review(&repo);
    assert_clean(&outcome);
    assert_eq!(outcome.reply()["warnings"][0]["code"], "MODEL_SWITCHED");
}

#[test]
fn a_reply_that_breaks_off_counts_against_the_budget() {
    for api in APIS {
        let model = Model::start(|_| Say::text("x".repeat(300_000)).ending(End::Cut));
        let report = reviewed_by(model.entry(api, "m")).json(&["review", "--budget-tokens", "60000"]);
        assert!(
            model.requests().len() <= 4 && report["blindSpots"][0]["code"] == "BUDGET_REACHED",
            "{report}"
        );
    }
}

#[test]
fn a_rate_limit_that_never_lifts_keeps_the_findings_of_finished_roles() {
    let model = Model::start(|request| match request.job.as_str() {
        "test" => Say::refusal(429, "retry-after: 1\r\n", "Slow down"),
        "correctness" => {
            Say::findings(&[with(finding("new-key", "app.py", 2, "uuid4()"), "severity", json!("LOW"))])
        }
        _ => Say::findings(&[]),
    });
    let outcome = review(&reviewed_by(model.entry("openai", "m")));
    let report = outcome.reply();
    assert_eq!(column(&report["findings"], &["role", "findingId"]), ["correctness new-key"]);
    assert_eq!((outcome.status, &report["coverage"]["complete"]), (3, &json!(false)), "{outcome}");
    assert!(column(&report["blindSpots"], &["message"]).concat().contains("rate limit"), "{outcome}");
    assert!((2..10).contains(&model.requests_of("test").len()));
}
