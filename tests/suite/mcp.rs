//! The MCP server's own promises. `tests/outside mcp` drives it with the official SDK as well.

use serde_json::{Value, json};

use crate::support::wire::{Mcp, request};
use crate::support::{ROLES, Repo, column, eventually, finding};

fn with(arguments: &Value, more: Value) -> Value {
    arguments.as_object().unwrap().clone().into_iter().chain(more.as_object().unwrap().clone()).collect()
}

/// The arguments that name a freshly prepared review.
fn prepare(mcp: &mut Mcp) -> Value {
    let prepared = mcp.call("prepare_review", json!({"scope": null, "base": "", "wait_for_previous": true}));
    json!({"reviewId": prepared["reviewId"], "snapshotHash": prepared["snapshotHash"]})
}

fn all_pages(mcp: &mut Mcp, tool: &str, arguments: &Value) -> Vec<Value> {
    let first = mcp.call(tool, arguments.clone());
    let next = |page: &Value| {
        page["nextCursor"].as_str().map(|cursor| mcp.call(tool, with(arguments, json!({"cursor": cursor}))))
    };
    std::iter::successors(Some(first), next).collect()
}

#[test]
fn the_seven_tools_have_small_flat_schemas() {
    let listed = Mcp::start(&Repo::empty(), &[]).ask("tools/list", json!({}));
    let tools = column(&listed["tools"], &["inputSchema/type", "annotations/destructiveHint"]);
    assert_eq!(tools, ["object false"; 7]);
    let text = listed.to_string();
    assert!(text.len() < 8000, "{} bytes", text.len());
    assert!(
        !["$ref", "anyOf", "oneOf", "\"null\"", "uint"].iter().any(|keyword| text.contains(keyword)),
        "{text}"
    );
    assert!(text.contains(r#"["working-tree","staged","branch","commit","task"]"#), "{text}");
}

#[test]
fn a_review_goes_through_all_seven_tools_from_a_subfolder() {
    let repo =
        Repo::edited(&[json!({"id": "unit", "argv": ["sh", "-c", "! grep uuid4 app.py"], "onReview": true})]);
    let mut mcp = Mcp::start(&repo.at(".agent-review"), &[]);
    let review = prepare(&mut mcp);
    for role in ROLES {
        mcp.call("get_review_context", with(&review, json!({"role": role})));
        let findings = if role == "test" { json!([finding("key", "app.py", 2, "uuid4")]) } else { json!([]) };
        mcp.call("submit_findings", with(&review, json!({"role": role, "findings": findings.to_string()})));
    }
    let lines =
        mcp.call("get_review_context", with(&review, json!({"path": "app.py", "side": "base", "line": 2})));
    assert_eq!(lines["text"], "    2       key = order.id\n    3       return send(key)");
    assert_eq!(
        mcp.call("get_review_context", with(&review, json!({"search": "send("})))["matches"][0]["line"],
        3
    );

    let evidence = mcp.call("run_evidence", with(&review, json!({"commandId": "unit", "finding": "key"})));
    assert_eq!(mcp.call("run_evidence", with(&review, json!({"evidenceId": "E1"}))), evidence);
    assert_eq!(mcp.call("get_review_status", review.clone()), repo.json(&["status"]));
    let report = mcp.call("finalize_review", review.clone());
    assert_eq!(column(&report["findings"], &["status", "channel"]), ["SUPPORTED mcp"]);
    assert_eq!(column(&report["warnings"], &["code"]), ["ROLES_SHARED_CONVERSATION"]);
    assert_eq!(mcp.call("get_review_report", review), repo.json(&["report"]));
}

#[test]
fn errors_reach_the_model_with_a_code_and_a_hint() {
    let repo = Repo::edited(&[]);
    let mut mcp = Mcp::start(&repo, &[]);
    let review = prepare(&mut mcp);
    for (tool, arguments, code) in [
        ("prepare_review", json!({"scope": "all"}), "INVALID_ARGUMENT"),
        ("prepare_review", json!({"trust": "HEAD"}), "NOT_PERMITTED"),
        ("get_review_context", json!({"role": "style"}), "UNKNOWN_ROLE"),
        ("submit_findings", json!({"role": "test"}), "INVALID_ARGUMENT"),
        ("submit_findings", json!({"role": "test", "findings": "none"}), "INVALID_SUBMISSION"),
        ("run_evidence", json!({"argv": ["id"]}), "INVALID_ARGUMENT"),
        ("run_evidence", json!({"commandId": "id"}), "UNKNOWN_COMMAND"),
    ] {
        assert_eq!(mcp.call(tool, with(&review, arguments))["error"]["code"], code);
    }
}

#[test]
fn every_reply_about_a_large_review_fits_and_the_rest_can_be_paged() {
    let repo =
        Repo::edited(&[json!({"id": "loud", "argv": ["sh", "-c", "seq 99999; seq 99999 >&2; false"]})]);
    (0..400).for_each(|n| repo.write(format!("src/a-rather-long-name-{n}.py"), format!("value = {n}\n")));
    repo.write("minified.js", "\"\\".repeat(20_000));
    let mut mcp = Mcp::start(&repo, &[]);
    assert_eq!(mcp.call("prepare_review", json!({}))["abridged"]["lists"]["files"]["total"], 402);
    let review = prepare(&mut mcp);

    all_pages(&mut mcp, "get_review_context", &with(&review, json!({"role": "test"})));
    assert!(
        all_pages(&mut mcp, "get_review_context", &with(&review, json!({"path": "minified.js"}))).len() > 1
    );
    for (line, role) in [(0, "test"), (1, "security")] {
        let findings: Value = (0..200)
            .map(|n| finding(&format!("f{n}"), &format!("src/a-rather-long-name-{n}.py"), line, "value"))
            .collect();
        let reply = mcp.call("submit_findings", with(&review, json!({"role": role, "findings": findings})));
        assert!(reply["abridged"].is_object() && reply["error"].is_object() == (line == 0));
    }
    assert!(
        mcp.call("run_evidence", with(&review, json!({"commandId": "loud", "side": "both"})))["stderr"]
            .as_str()
            .unwrap()
            .ends_with("99999\n")
    );
    mcp.call("get_review_status", review.clone());
    assert_eq!(mcp.call("finalize_review", review.clone())["outcome"], "ISSUES_FOUND");

    let pages = all_pages(&mut mcp, "get_review_report", &with(&review, json!({"section": "findings"})));
    let findings: Value = pages.iter().flat_map(|page| page["items"].as_array().unwrap().clone()).collect();
    assert_eq!(findings, repo.json(&["report"])["findings"]);
    let pages = all_pages(&mut mcp, "get_review_report", &with(&review, json!({"format": "markdown"})));
    assert_eq!(
        column(&json!(pages), &["text"]).concat(),
        repo.run(&["report", "--format", "markdown"]).text()
    );
}

#[test]
fn a_server_bound_to_a_role_sees_only_its_own_work_and_cannot_finalize() {
    let repo = Repo::edited(&[json!({"id": "unit", "argv": ["true"]})]);
    let others = repo.prepare(&[]);
    others.submit("security", &[finding("theirs", "app.py", 2, "uuid4")]);
    others.run("unit", &["--finding", "theirs"]);
    let review = json!({"reviewId": others.id, "snapshotHash": others.hash});

    let mut mcp = Mcp::start(&repo, &["--role", "test"]);
    mcp.call(
        "submit_findings",
        with(&review, json!({"role": "test", "findings": [finding("mine", "app.py", 3, "send")]})),
    );
    assert!(!repo.json(&["report"]).to_string().contains("ROLES_SHARED_CONVERSATION"));
    assert_eq!(mcp.ask("tools/list", json!({}))["tools"].as_array().unwrap().len(), 4);
    let status = mcp.call("get_review_status", review.clone());
    assert_eq!(column(&status["findings"], &["findingId"]), ["mine"]);
    assert_eq!((&status["evidence"], &status["outcome"]), (&json!([]), &Value::Null));
    for (tool, arguments, code) in [
        ("get_review_context", json!({"role": "security"}), "NOT_PERMITTED"),
        ("submit_findings", json!({"role": "security", "findings": []}), "NOT_PERMITTED"),
        ("run_evidence", json!({"commandId": "unit", "finding": "theirs"}), "UNKNOWN_FINDING"),
        ("run_evidence", json!({"evidenceId": "E1"}), "UNKNOWN_EVIDENCE"),
        ("finalize_review", json!({}), "NOT_PERMITTED"),
        ("get_review_report", json!({}), "NOT_PERMITTED"),
    ] {
        assert_eq!(mcp.call(tool, with(&review, arguments))["error"]["code"], code, "{tool}");
    }
}

#[test]
fn the_server_outlives_the_daemon_and_ends_with_its_host_even_in_mid_call() {
    let repo = Repo::edited(&[json!({"id": "slow", "argv": ["sleep", "600"]})]);
    let mut mcp = Mcp::start(&repo, &[]);
    let review = prepare(&mut mcp);
    repo.kill_daemon();
    assert_eq!(mcp.call("get_review_status", review.clone())["finalized"], false);

    mcp.send(&request(
        "tools/call",
        json!({"name": "run_evidence", "arguments": with(&review, json!({"commandId": "slow"}))}),
    ));
    eventually("the command is queued", || repo.json(&["status"])["queue"] != json!([]));
    drop(mcp.process.stdin.take());
    assert!(mcp.process.wait().unwrap().success());
    assert_eq!(column(&repo.json(&["status"])["queue"], &["commandId"]), ["slow"]);
}

#[test]
fn a_finalize_that_is_cancelled_leaves_the_review_open() {
    let repo = Repo::edited(&[json!({"id": "slow", "argv": ["sleep", "600"], "onReview": true})]);
    let mut mcp = Mcp::start(&repo, &[]);
    let review = prepare(&mut mcp);
    let params = json!({"name": "finalize_review", "arguments": review});
    mcp.send(&json!({"jsonrpc": "2.0", "id": "f", "method": "tools/call", "params": params}).to_string());
    eventually("the check is queued", || repo.json(&["status"])["queue"] != json!([]));
    let params = json!({"requestId": "f"});
    mcp.send(&json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params}).to_string());

    mcp.call("run_evidence", with(&review, json!({"evidenceId": "E1", "cancel": true})));
    drop(mcp);
    assert_eq!(repo.json(&["status"])["finalized"], false);
}

#[test]
fn the_pages_of_a_report_are_of_one_revision() {
    let repo = Repo::edited(&[]);
    (0..40).for_each(|n| repo.write(format!("{n}.py"), "value = 1\n"));
    let review = repo.prepare(&[]);
    let findings: Vec<_> =
        (0..40).map(|n| finding(&format!("f{n}"), &format!("{n}.py"), 1, "value")).collect();
    review.submit("test", &findings);
    let (mut mcp, before) = (Mcp::start(&repo, &[]), repo.json(&["report"]));
    let arguments = json!({"reviewId": review.id, "section": "findings"});
    let first = mcp.call("get_review_report", arguments.clone());
    review.submit("correctness", &[finding("late", "app.py", 2, "uuid4")]);

    let rest =
        all_pages(&mut mcp, "get_review_report", &with(&arguments, json!({"cursor": first["nextCursor"]})));
    let pages = [first].into_iter().chain(rest);
    assert_eq!(
        pages.flat_map(|page| page["items"].as_array().unwrap().clone()).collect::<Value>(),
        before["findings"]
    );
    for cursor in ["2", "0.1", "1.999", "999.1", "a.b"] {
        let refused = mcp.call("get_review_report", with(&arguments, json!({"cursor": cursor})));
        assert_eq!(refused["error"]["code"], "INVALID_CURSOR", "{cursor}");
    }
}
