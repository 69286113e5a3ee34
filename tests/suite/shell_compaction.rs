//! A conversation stays inside its window, keeps its goal, and never parts a call from its result.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::gate::assert_says;
use crate::support::Repo;
use crate::support::commands::with;
use crate::support::model::{Request, Say};
use crate::support::shell::Shell;

const GOAL: &str = "Port the ledger to the teal format";
const WINDOW: usize = 16_000;

fn files() -> Repo {
    let text: String =
        (0..150).map(|line| format!("line {line} of a file that is long enough to matter\n")).collect();
    Repo::with(&[("a.txt", &text), ("b.txt", &text)])
}

fn with_window(repo: &Repo, script: impl Fn(&Request) -> Say + Send + Sync + 'static) -> Shell {
    let shell = Shell::new(repo, script);
    let main = with(shell.model.entry("openai", "m"), "contextTokens", json!(WINDOW));
    shell.configure(json!({"models": {"main": with(main, "coolDownSeconds", json!(1))}}));
    shell
}

fn read(number: usize) -> Say {
    Say::call(
        "read",
        json!({"path": if number.is_multiple_of(2) { "a.txt" } else { "b.txt" }, "offset": 1 + number % 50}),
    )
}

/// A server counts about four bytes as a token, and takes no call without its result.
fn assert_sound(request: &Request) {
    let tokens = request.body.to_string().len() / 4 + request.body["max_tokens"].as_u64().unwrap() as usize;
    assert!(tokens <= WINDOW, "request {} has {tokens} tokens", request.earlier);
    let mut open = BTreeSet::new();
    for message in request.body["messages"].as_array().unwrap() {
        match message["tool_call_id"].as_str() {
            Some(id) => assert!(open.remove(id), "a result has no call: {message}"),
            None => assert!(open.is_empty(), "a call has no result before {message}"),
        }
        open.extend(
            message["tool_calls"].as_array().into_iter().flatten().filter_map(|call| call["id"].as_str()),
        );
    }
    assert!(open.is_empty());
    assert!(
        request.job != "agent" || request.text.contains(GOAL),
        "request {} has lost the goal",
        request.earlier
    );
}

/// Each turn is a process of its own, so this also resumes 499 times.
#[test]
fn five_hundred_turns_stay_inside_the_window_and_keep_the_goal() {
    let shell = with_window(&files(), |request| match &*request.job {
        "compactor" => Say::text("Much was read."),
        _ if request.last.contains("look it up") => read(request.earlier),
        _ => Say::text("That step is done, and here is why. ".repeat(8)),
    });
    shell.prompt(GOAL, &[]);
    for turn in 1..500 {
        let prompt = format!("Step {turn}{}", if turn % 4 == 0 { ": look it up" } else { "" });
        assert_eq!(shell.prompt(&prompt, &["--continue"]).status, 0);
    }
    shell.model.requests().iter().for_each(assert_sound);
    assert_says(&shell.model.requests_of("agent").pop().unwrap().text, &["Much was read.", "Step 499"]);
    let summaries = shell.model.requests_of("compactor").len();
    assert!((1..50).contains(&summaries), "{summaries} summaries");
}

#[test]
fn steps_are_trimmed_and_folded_before_any_summary_is_paid_for() {
    let shell =
        with_window(
            &files(),
            |request| if request.earlier < 20 { read(request.earlier) } else { Say::text("Done.") },
        );
    assert_eq!(shell.prompt(GOAL, &[]).status, 0);
    let requests = shell.model.requests();
    requests.iter().for_each(assert_sound);
    let first = |words: &str| requests.iter().position(|request| request.text.contains(words)).unwrap();
    assert!(first("bytes left out to make room") <= first("Steps that you took"));
    assert!(shell.model.requests_of("compactor").is_empty());
}

#[test]
fn a_summary_that_keeps_failing_is_given_up_and_the_work_goes_on() {
    let shell = with_window(&files(), |request| match &*request.job {
        "compactor" => Say::text("Too long").ending(crate::support::model::End::AtOutputLimit),
        _ => Say::text("word ".repeat(1_500)),
    });
    shell.prompt(GOAL, &[]);
    let notices: String = (0..20).map(|_| shell.prompt("More", &["--continue"]).text("NOTICE")).collect();
    assert_eq!(notices.matches("The summary failed").count(), 3, "{notices}");
    let requests = shell.model.requests_of("agent");
    requests.iter().for_each(assert_sound);
    assert_says(&requests[20].text, &["Earlier messages were dropped"]);
}

#[test]
fn a_window_that_is_smaller_than_configured_is_kept_to_even_with_no_summary() {
    let shell = Shell::new(&files(), |request| match &*request.job {
        "compactor" => Say::text("Too long").ending(crate::support::model::End::AtOutputLimit),
        _ if request.body.to_string().len() / 4 > WINDOW => {
            Say::refusal(400, "", &format!("This model's maximum context length is {WINDOW} tokens."))
        }
        _ => Say::text("word ".repeat(14_000)),
    });
    shell.prompt(GOAL, &[]);
    assert_eq!(shell.prompt("More", &["--continue"]).status, 0);
    assert_says(&shell.model.requests().pop().unwrap().text, &[GOAL, "Earlier messages were dropped"]);
}

#[test]
fn one_step_that_is_larger_than_the_window_is_squeezed() {
    let shell = with_window(&files(), |request| match request.earlier {
        0 if request.job == "agent" => {
            Say { calls: (0..12).flat_map(|number| read(number).calls).collect(), ..Say::default() }
        }
        _ => Say::text("Done."),
    });
    assert_eq!(shell.prompt(&format!("{GOAL}. {}", "Please. ".repeat(8_000)), &[]).status, 0);
    shell.model.requests().iter().for_each(assert_sound);
}

#[test]
fn compact_keeps_the_anchor_and_passes_on_its_focus() {
    let todos: Value = json!({"todos": [{"text": "Convert the header", "status": "pending"}]});
    let shell = with_window(&files(), move |request| match (&*request.job, request.earlier) {
        ("compactor", _) => Say::text("The notes."),
        (_, 0) => Say::call("todos", &todos),
        _ => Say::text("An aside."),
    });
    for (prompt, flags) in
        [(GOAL, &[][..]), ("/compact the header", &["--continue"]), ("Go on", &["--continue"])]
    {
        shell.prompt(prompt, flags);
    }
    assert_says(&shell.model.requests_of("compactor")[0].last, &["An aside.", "the header"]);
    let after = shell.model.requests().pop().unwrap().text;
    assert_says(&after, &[GOAL, "The notes.", "Convert the header"]);
    assert!(!after.contains("An aside."));
}
