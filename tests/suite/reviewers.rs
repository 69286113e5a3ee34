//! `review --with`: roles, repair, splitting, budgets, resuming, verifiers and the panel. The replies are scripted.

use std::process::Stdio;
use std::sync::Barrier;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::commands::{planned, shell, sleepers, unique_mark, with};
use crate::support::model::{APIS, End, Model, Request, Say};
use crate::support::{
    Outcome, ROLES, Repo, assert_schema, column, eventually, finding, signal, without_writing,
};

fn fault() -> Value {
    finding("new-key", "app.py", 2, "key = uuid4()")
}

/// Models `a`, `b` and `c`, none of them the default.
fn seated(repo: Repo, model: &Model, api: &str) -> Repo {
    repo.configure(json!({"models": {"a": model.entry(api, "ma"), "b": model.entry(api, "mb"), "c": model.entry(api, "mc")}}));
    repo
}

fn scripted(script: impl Fn(&Request) -> Say + Send + Sync + 'static) -> (Repo, Model) {
    let model = Model::start(script);
    (seated(Repo::edited(&[]), &model, "openai"), model)
}

fn review(repo: &Repo, flags: &[&str]) -> (i32, Value) {
    let outcome = repo.run(&[&["review", "--json"], flags].concat());
    assert_schema("report", &outcome.reply());
    (outcome.status, outcome.reply())
}

fn verdict(verdict: &str) -> Say {
    Say::call("judge_finding", json!({"verdict": verdict, "reason": "I looked."}))
}

/// Returns its lines.
fn add_large_change(repo: &Repo) -> Vec<String> {
    let lines: Vec<String> =
        (0..1_200).map(|n| format!("rate_{n} = lookup('code {n}', percent={n})")).collect();
    lines
        .chunks(100)
        .enumerate()
        .for_each(|(n, chunk)| repo.write(format!("rates/r{n}.py"), chunk.join("\n") + "\n"));
    lines
}

#[test]
fn four_roles_run_at_once_and_another_model_proves_the_serious_finding() {
    for api in APIS {
        let together = Barrier::new(4);
        let model = Model::start(move |request| {
            if request.turn == 0 && request.job != "verifier" {
                together.wait();
            }
            match (request.job.as_str(), request.turn) {
                ("correctness", 0) => {
                    Say::call("get_review_context", json!({"symbol": "pay", "reviewId": "other", "path": ""}))
                }
                ("correctness", 1) => Say::findings(&[fault()]),
                ("security", 0) => {
                    Say::findings(&[with(fault(), "title", json!("A retry duplicates the charge"))])
                }
                ("verifier", 0) => {
                    Say::call("run_evidence", json!({"commandId": "unit", "finding": "correctness/new-key"}))
                }
                ("verifier", _) => verdict("VERIFIED"),
                (_, 0) => Say::findings(&[]),
                _ => Say::text("Done."),
            }
        });
        let repo = seated(Repo::edited(&[planned(shell("unit", "! grep uuid4 app.py"))]), &model, api);
        let (status, report) =
            without_writing(&repo.root, || review(&repo, &["--with", "a", "--with", "verifier=b"]));

        let findings =
            column(&report["findings"], &["role", "status", "model", "judgements/0/model", "evidence"]);
        assert_eq!(
            (status, findings),
            (1, vec![r#"correctness VERIFIED a b ["E2"]"#.into(), "security VERIFIED a b []".into()])
        );
        assert_eq!(column(&report["duplicates"][0], &["role"]), ["correctness", "security"]);
        assert_eq!(
            (&report["coverage"]["complete"], &report["models"]["usage"]["outputTokens"]),
            (&json!(true), &json!(900))
        );
        assert!(model.requests_of("correctness")[1].last.contains("return send(key)"));
        assert!(model.requests_of("verifier")[1].last.contains("INTRODUCED"));
        assert!(
            model
                .requests_of("test")
                .iter()
                .all(|request| request.text.contains("FAIL") && !request.text.contains("new-key"))
        );
        assert!(
            model
                .requests()
                .iter()
                .all(|request| !request.text.contains("flawless") && !request.text.contains("The Author"))
        );
        assert!(repo.run(&["report"]).text().contains("Also reported as security/new-key by model a"));
    }
}

#[test]
fn only_a_verdict_closes_a_finding() {
    for (say, status, outcome, exit) in [
        (verdict("REFUTED"), "REFUTED", "CLEAN", 0),
        (verdict("UNSURE"), "UNVERIFIED", "ISSUES_FOUND", 1),
        (Say::refusal(400, "", "No"), "UNVERIFIED", "ISSUES_FOUND", 1),
    ] {
        let (repo, model) = scripted(move |request| match request.job.as_str() {
            "correctness" => Say::findings(&[
                fault(),
                with(with(fault(), "findingId", json!("nit")), "severity", json!("INFO")),
            ]),
            "verifier" => say.clone(),
            _ => Say::findings(&[]),
        });
        let (code, report) = review(&repo, &["--with", "a,b"]);
        assert_eq!(
            (code, &report["outcome"], &report["findings"][0]["status"]),
            (exit, &json!(outcome), &json!(status))
        );
        assert_eq!(model.requests_of("verifier")[0].model, "mb");
        assert!(model.requests().iter().all(|request| request.model != "mc"));
    }
}

#[test]
fn code_goes_to_no_model_that_was_not_named() {
    let (repo, model) = scripted(|_| Say::findings(&[]));
    review(&repo, &[]);
    let models = json!({"a": model.entry("openai", "ma"), "b": model.entry("openai", "mb")});
    repo.configure(json!({"reviewer": "a", "seats": {"security": "b"}, "models": models}));
    review(&repo, &["--no-models"]);
    assert!(model.requests().is_empty());

    let seats = |flags: &[&str]| {
        let mut seats = column(&review(&repo, flags).1["models"]["work"], &["subject", "models/0/name"]);
        seats.sort();
        seats.join(", ")
    };
    assert_eq!(seats(&[]), "architecture a, correctness a, security b, test a");
    assert_eq!(seats(&["--with", "A"]), "architecture a, correctness a, security a, test a");
    assert_eq!(repo.error(&["review", "--with", "clade"]), "UNKNOWN_MODEL");
    assert_eq!(repo.error(&["review", "--with", "securty=b"]), "UNKNOWN_ROLE");
}

#[test]
fn a_faulty_model_entry_is_named_without_quoting_a_key() {
    let repo = Repo::edited(&[]);
    for (entry, cause) in [
        (json!({"api": "openai", "model": "m", "keyEnv": "sk-secret"}), "not the key"),
        (json!({"baseUrl": "https://me:secret@example.invalid"}), "no password"),
        (json!({"baseUrl": "localhost:8080"}), "http://"),
        (json!({"host": "claude", "fallback": ["nobody"]}), "`nobody` is neither"),
        (json!({}), "give a `baseUrl`"),
    ] {
        repo.configure(json!({"models": {"main": entry}}));
        let message = repo.problem(&["review", "--with", "main"])["message"].to_string();
        assert!(message.contains(cause) && !message.contains("secret"), "{message}");
    }
}

#[test]
fn a_refused_submission_is_repaired_but_never_into_an_empty_one() {
    let (repo, model) = scripted(|request| match (request.job.as_str(), request.turn) {
        ("correctness" | "security", 0) => Say::findings(&[with(fault(), "quote", json!("not there"))]),
        ("correctness", _) => Say::findings(&[with(fault(), "severity", json!("LOW"))]),
        ("architecture", 0) => Say::call("submit_findings", r#"{"findings": [{"findingId": "#),
        _ => Say::findings(&[]),
    });
    let (status, report) = review(&repo, &["--with", "a"]);
    assert!(model.requests_of("correctness")[1].last.contains("findings[0].quote"));
    assert_eq!(
        (status, column(&report["coverage"]["roles"], &["submitted"]).join(" ")),
        (3, "true false false true".into())
    );
    let kept = column(&report["models"]["work"], &["result", "reply"]);
    assert_eq!(kept.iter().filter(|work| *work == r#"FAILED submit_findings({"findings":[]})"#).count(), 2);
}

#[test]
fn a_model_that_only_looks_around_is_stopped() {
    let (repo, model) = scripted(|request| match request.job.as_str() {
        "test" => Say::call("get_review_context", json!({"path": "app.py"})),
        _ => Say::findings(&[]),
    });
    let (status, report) = review(&repo, &["--with", "a"]);
    assert_eq!((status, model.requests_of("test").len()), (3, 40));
    assert!(model.requests_of("test")[39].last.contains("Call `submit_findings` now"));
    assert!(report["blindSpots"][0]["message"].as_str().unwrap().contains("no answer in 40 turns"));
}

#[test]
fn a_change_too_large_for_the_window_is_split_and_not_cut() {
    for is_told in [true, false] {
        let fits = |request: &Request| request.text.len() < 36_000;
        let model = Model::start(move |request| match fits(request) {
            true => Say::findings(&[with(
                with(fault(), "severity", json!("INFO")),
                "title",
                json!(request.earlier.to_string()),
            )]),
            false => Say::refusal(400, "", "This model's maximum context length is 12000 tokens"),
        });
        let repo = Repo::edited(&[]);
        let entry =
            with(model.entry("openai", "m"), "contextTokens", json!(if is_told { 12_000 } else { 200_000 }));
        repo.configure(json!({"models": {"a": entry}}));
        let lines = add_large_change(&repo);
        let (status, report) = review(&repo, &["--with", "a"]);
        assert_eq!((status, &report["outcome"]), (0, &json!("CLEAN")), "{}", report["blindSpots"]);
        assert_eq!(model.requests().iter().all(fits), is_told);
        for role in ROLES {
            let read: String =
                model.requests_of(role).into_iter().filter(fits).map(|request| request.text).collect();
            assert!(lines.iter().all(|line| read.contains(line)), "{role}");
        }
    }
}

#[test]
fn over_the_budget_the_riskiest_files_are_reviewed_and_the_rest_waits() {
    let (repo, model) = scripted(|_| Say::findings(&[]));
    let lines = add_large_change(&repo);
    repo.write("zz/auth.py", "allowed = True\n");
    let outcome = repo.run(&["review", "--json", "--with", "a", "--budget-tokens", "120000"]);
    let report = outcome.reply();
    assert!(
        outcome.stderr.contains("Estimate: about") && outcome.stderr.contains("only the riskiest"),
        "{outcome}"
    );
    assert_eq!(
        (outcome.status, &report["outcome"], &report["blindSpots"][0]["code"]),
        (3, &json!("INCOMPLETE"), &json!("BUDGET_REACHED"))
    );
    let [first] = &model.requests_of("security")[..] else { panic!("{outcome}") };
    assert!(first.text.contains("allowed = True"));
    let unread = report["coverage"]["roles"][1]["unread"].as_array().unwrap();
    for (file, lines) in lines.chunks(100).enumerate() {
        let is_whole = lines.iter().all(|line| first.text.contains(line));
        assert_eq!(unread.contains(&json!(format!("rates/r{file}.py"))), !is_whole);
    }

    let (status, report) = review(&repo, &["--with", "a"]);
    assert_eq!((status, &report["outcome"]), (0, &json!("CLEAN")));
    assert!(!model.requests_of("security")[1].text.contains("allowed = True"));
}

#[test]
fn cost_and_time_are_kept_while_models_run() {
    let model = Model::start(|request| match request.model.as_str() {
        "slow" => Say::default().ending(End::Never),
        _ => Say::call("get_review_context", json!({"path": "app.py"})),
    });
    let repo = Repo::edited(&[]);
    let priced = with(model.entry("anthropic", "busy"), "price", json!({"input": 1, "output": 10}));
    repo.configure(
        json!({"budget": {"cost": 0.15}, "models": {"busy": priced, "slow": model.entry("openai", "slow")}}),
    );
    let (status, report) = review(&repo, &["--with", "busy"]);
    let cost = report["models"]["usage"]["costMillionths"].as_u64().unwrap();
    assert!(
        status == 3 && cost == 2_000 * model.requests().len() as u64 && (100_000..=150_000).contains(&cost),
        "{cost}"
    );
    let (status, report) = review(&repo, &["--with", "slow", "--budget-seconds", "1"]);
    assert!(status == 3 && report["blindSpots"][0]["message"].as_str().unwrap().contains("seconds ran out"));
}

#[test]
fn a_review_that_was_broken_off_resumes_without_its_finished_roles() {
    for how in [Signal::INT, Signal::KILL] {
        let (repo, model) = scripted(|request| match (request.job.as_str(), request.earlier) {
            ("test", 0) => Say::default().ending(End::Never),
            _ => Say::findings(&[]),
        });
        let mut client = repo.program(crate::support::CLIENT);
        let client = client
            .args(["review", "--with", "a"])
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let submitted = || column(&repo.json(&["status"])["roles"], &["submitted"]).join(" ");
        eventually("three roles finish", || {
            model.requests().len() == 4 && submitted() == "true true true false"
        });
        let id = repo.json(&["status"])["reviewId"].clone();
        signal(client.id(), how);
        assert_eq!(client.wait_with_output().unwrap().status.code(), (how == Signal::INT).then_some(130));

        let (status, report) = review(&repo, &["--with", "a"]);
        assert_eq!(
            (status, &report["outcome"], &report["reviewId"], model.requests().len()),
            (0, &json!("CLEAN"), &id, 5)
        );
        // A finished review is not taken up.
        review(&repo, &["--with", "a"]);
        assert_eq!(model.requests().len(), 9);
    }
}

#[test]
fn a_host_that_is_missing_fails_or_never_reads_gives_no_review() {
    let repo = Repo::edited(&[]).installed();
    let cause = || {
        repo.json(&["daemon", "stop"]);
        let (status, report) = review(&repo, &["--with", "claude"]);
        assert_eq!((status, &report["outcome"]), (3, &json!("INCOMPLETE")));
        report["blindSpots"][0]["message"].to_string()
    };
    assert!(cause().contains("`claude` is not on PATH"));
    repo.write_script(repo.beside("tools/claude"), "echo 'Please log in' >&2; exit 1");
    assert!(cause().contains("it failed: Please log in"));
    let answer = json!({"type": "result", "result": r#"{"findings": []}"#});
    repo.write_script(repo.beside("tools/claude"), &format!("cat <<'END'\n{answer}\nEND"));
    assert!(cause().contains("without reading its task"));
}

#[test]
fn a_hosts_failure_is_given_in_its_own_words() {
    let repo = Repo::edited(&[]).installed().env("KILO_CONFIG_CONTENT", r#"{"provider": "Bad key"}"#);
    let gemini = json!({"session_id": "a", "error": {"message": "Bad key"}});
    let claude = json!({"type": "result", "is_error": true, "errors": ["Bad key"]});
    for (host, script) in [
        ("gemini", format!("cat >&2 <<'END'\nat run {{\n  status: 400\n}}\n{gemini:#}\nEND")),
        ("claude", format!("echo '{claude}'")),
        // The user's own settings have to reach it.
        ("kilo", "case $KILO_CONFIG_CONTENT in *'Bad key'*kernel*) echo Bad key >&2; esac".into()),
    ] {
        repo.write_script(repo.beside(&format!("tools/{host}")), &format!("{script}\nexit 1"));
        let (_, report) = review(&repo, &["--fresh", "--with", host]);
        assert!(report["blindSpots"][0]["message"].to_string().contains("it failed: Bad key"), "{report}");
    }
}

#[test]
fn nothing_of_a_host_outlives_ctrl_c() {
    let (repo, mark) = (Repo::edited(&[]), unique_mark());
    repo.write_script(repo.beside("bin/claude"), &format!("sleep 601.{mark} & wait"));
    let repo = repo.env("PATH", format!("{}:/usr/bin:/bin", repo.beside("bin").display()));
    let mut client = repo.program(crate::support::CLIENT);
    let client = client.args(["review", "--with", "claude"]).stderr(Stdio::piped()).spawn().unwrap();
    eventually("four hosts run", || sleepers(&mark) == 4);
    signal(client.id(), Signal::INT);
    assert_eq!(Outcome::from(client.wait_with_output().unwrap()).status, 130);
    eventually("they end", || sleepers(&mark) == 0);
}

fn panel(request: &Request) -> Say {
    match (request.job.as_str(), request.turn) {
        ("panel-omissions", _) => Say::findings(&[with(fault(), "severity", json!("MEDIUM"))]),
        ("judge", 0) => {
            Say::call("give_verdict", json!({"verdict": "FAIL", "reason": "It can charge twice."}))
        }
        ("judge", _) => Say::text(
            json!({"verdict": "FAIL", "reason": "It can charge twice.", "mustFix": ["Keep the key"]}),
        ),
        _ => Say::findings(&[]),
    }
}

#[test]
fn a_panel_of_three_models_can_fail_a_change() {
    let (repo, model) = scripted(panel);
    let (status, report) = review(&repo, &["--panel", "--with", "a,b,c"]);
    assert_eq!(
        (status, &report["panel"]["mustFix"], &report["warnings"]),
        (1, &json!(["Keep the key"]), &json!([]))
    );
    assert_eq!(
        ["panel-omissions", "panel-attack", "judge"].map(|job| model.requests_of(job).remove(0).model),
        ["ma", "mb", "mc"]
    );
    let case = &model.requests_of("judge")[0].text;
    assert!(
        case.contains("finding panel-omissions/new-key") && case.contains("+     key = uuid4()"),
        "{case}"
    );
    assert!(repo.run(&["report", "--format", "markdown"]).text().contains("## Panel: FAIL"));

    let warnings = column(&review(&repo, &["--panel", "--with", "a,b"]).1["warnings"], &["code", "message"]);
    assert_eq!(
        warnings,
        [
            "SEATS_SHARE_MODEL These seats of the panel shared a model: judge (a), panel-omissions reviewer (a)."
        ]
    );
}

#[test]
fn a_panel_with_a_failed_seat_is_never_clean() {
    for (broken, words) in
        [("panel-attack", "The panel-attack reviewer did not"), ("judge", "The judge did not")]
    {
        let (repo, _) = scripted(move |request| match request.job.as_str() {
            job if job == broken => Say::text("Hm."),
            "judge" => Say::call("give_verdict", json!({"verdict": "PASS", "reason": "Fine."})),
            _ => Say::findings(&[]),
        });
        let (status, report) = review(&repo, &["--panel", "--with", "a"]);
        assert_eq!((status, &report["outcome"]), (3, &json!("INCOMPLETE")));
        assert!(
            report["blindSpots"][0]["message"].as_str().unwrap().starts_with(words),
            "{}",
            report["blindSpots"]
        );
    }
    assert_eq!(Repo::edited(&[]).error(&["review", "--panel"]), "UNKNOWN_MODEL");
}

#[test]
fn advisers_answer_alone_and_one_sums_up() {
    let (repo, model) = scripted(|request| match (request.job.as_str(), request.model.as_str()) {
        ("summariser", _) => Say::text("They differ."),
        (_, "mc") => Say::refusal(400, "", "No"),
        (_, model) => Say { reasoning: "musings".into(), ..Say::text(format!("Opinion of {model}\x1b[2J")) },
    });
    repo.write("plan.md", format!("Use {}\n", crate::support::aws_key()));
    insta::assert_snapshot!(repo.run(&["consult", "Drop the table?", "--file", "plan.md", "--with", "a,b"]).text(), @r"
    Answer A, by a
      Opinion of ma<U+001B>[2J

    Answer B, by b
      Opinion of mb<U+001B>[2J

    Summary, by a
      They differ.

    Used 3,300 tokens.
    ");
    assert!(
        model
            .requests_of("adviser")
            .iter()
            .all(|request| request.text.contains("Use [REDACTED") && !request.text.contains("Opinion"))
    );
    let summing = &model.requests_of("summariser")[0].text;
    assert!(
        summing.contains("Opinion of ma")
            && summing.contains("Opinion of mb")
            && !summing.contains("musings")
    );

    let outcome = repo.at("..").run(&["consult", "Drop it?", "--json", "--with", "a,c"]);
    assert_eq!((outcome.status, &outcome.reply()["summary"]), (3, &Value::Null));
    assert_eq!(repo.error(&["consult", "Drop it?", "--with", "a"]), "UNKNOWN_MODEL");
}

#[test]
fn a_panels_fail_and_its_seats_survive_resuming() {
    for broken in ["test", "judge"] {
        let (repo, model) = scripted(move |request| match request.job.as_str() {
            job if job == broken && request.earlier < 4 => Say::text("Hm."),
            "judge" if broken == "test" && request.earlier == 0 => {
                panel(&Request { turn: 1, ..request.clone() })
            }
            "judge" => Say::call("give_verdict", json!({"verdict": "PASS", "reason": "Fine."})),
            _ => Say::findings(&[]),
        });
        let flags = ["--panel", "--with", "a,b,c"];
        review(&repo, &flags);
        review(&repo, &[]);
        repo.json(&["daemon", "stop"]);
        let (_, report) = review(&repo, &flags);
        assert_eq!(report["panel"]["verdict"], if broken == "test" { "FAIL" } else { "PASS" });
        assert_eq!((&report["coverage"]["complete"], &report["warnings"]), (&json!(true), &json!([])));
        assert_eq!(
            (model.requests_of("judge").pop().unwrap().model.as_str(), model.requests_of("security").len()),
            ("mc", 1)
        );
    }
}

#[test]
fn what_a_reviewer_said_before_is_not_lost_on_the_way_to_an_empty_submission() {
    let misquoted = || with(fault(), "quote", json!("not there"));
    let twice = Say {
        calls: [Say::findings(&[]).calls, Say::findings(&[misquoted()]).calls].concat(),
        ..Say::default()
    };
    let unread = r#"I could not open the change. {"findings": []}"#;
    let asked = json!({"findings": [], "openQuestions": ["I was unable to read the diff."]});
    let aside = with(
        with(with(fault(), "findingId", json!("ok")), "title", json!("Fine")),
        "severity",
        json!("INFO"),
    );
    for (first, then, exit, question) in [
        (twice, Say::findings(&[]), 3, ""),
        (Say::text("**Severity: HIGH** Line 2 charges twice."), Say::findings(&[]), 3, ""),
        (Say::text(unread), Say::text(unread), 3, ""),
        (Say::call("submit_findings", &asked), Say::call("submit_findings", &asked), 3, ""),
        (Say::text("Line 2 is odd."), Say::findings(&[]), 0, "wrote: Line 2 is odd."),
        (
            Say::findings(&[misquoted()]),
            Say::findings(&[aside]),
            0,
            "refused: HIGH, Retry can duplicate a charge",
        ),
    ] {
        let (repo, _) = scripted(move |request| match (request.job.as_str(), request.turn) {
            ("test", 0) => first.clone(),
            ("test", _) => then.clone(),
            _ => Say::findings(&[]),
        });
        let (status, report) = review(&repo, &["--with", "a"]);
        assert!(status == exit && report["openQuestions"].to_string().contains(question), "{report}");
    }
}
