//! The dashboard's server and the HTML report, short of a browser. `tests/suites/browser` has the rest.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use crate::support::commands::shell;
use crate::support::{CLIENT, Repo, aws_key, column, finding, signal, wire};

struct Dashboard {
    process: Child,
    host: String,
    token: String,
}

impl Dashboard {
    fn start(repo: &Repo) -> Self {
        let mut command = repo.program(CLIENT);
        let mut process = command.arg("ui").stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let url = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let (host, token) = url.strip_prefix("http://").unwrap().split_once("/#token=").unwrap();
        Self { process, host: host.into(), token: token.into() }
    }

    fn send(&self, request: &str, headers: &[&str], body: &str) -> (u16, String) {
        let mut stream = TcpStream::connect(&self.host).unwrap();
        let headers: String = headers.iter().map(|header| format!("{header}\r\n")).collect();
        let request = format!("{request} HTTP/1.0\r\n{headers}Content-Length: {}\r\n\r\n{body}", body.len());
        stream.write_all(request.as_bytes()).unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        (response.split(' ').nth(1).unwrap().parse().unwrap(), response)
    }

    fn call(&self, method: &str, params: impl ToString) -> Value {
        let headers = [&*format!("Host: {}", self.host), &*format!("Authorization: Bearer {}", self.token)];
        let (_, response) = self.send(&format!("POST /api/{method}"), &headers, &params.to_string());
        serde_json::from_str(response.split_once("\r\n\r\n").unwrap().1).unwrap()
    }
}

impl Drop for Dashboard {
    fn drop(&mut self) {
        signal(self.process.id(), rustix::process::Signal::TERM);
        let _ = self.process.wait();
    }
}

#[test]
fn a_call_needs_the_token_and_this_host_and_origin() {
    let repo = Repo::edited(&[]);
    let (dashboard, other) = (Dashboard::start(&repo), Dashboard::start(&repo));
    let port = dashboard.host.strip_prefix("127.0.0.1:").unwrap();
    let host = &*format!("Host: {}", dashboard.host);
    let token = &*format!("Authorization: Bearer {}", dashboard.token);
    let check = |headers: &[&str], expected: u16| {
        let (status, response) = dashboard.send("POST /api/review.list", headers, r#"{"all": true}"#);
        assert_eq!((status, response.contains("\"reviews\"")), (expected, expected == 200), "{headers:?}");
    };
    check(&[host, token], 200);
    check(&[&format!("Host: localhost:{port}"), &format!("Origin: http://localhost:{port}"), token], 200);
    check(&[host], 401);
    check(&[host, "Authorization: Bearer "], 401);
    check(&[host, &format!("Authorization: Bearer {}", other.token)], 401);
    check(&[token], 403);
    check(&[&format!("Host: elsewhere.invalid:{port}"), token], 403);
    check(&[&format!("Host: {}", other.host), token], 403);
    check(&[host, token, &format!("Origin: http://{}", other.host)], 403);
    check(&[host, token, "Origin: null"], 403);

    let (status, page) = dashboard.send("GET /", &[host], "");
    assert_eq!(status, 200);
    assert!(page.contains("content-security-policy: default-src 'none'") && !page.contains(&dashboard.token));
    assert_eq!(dashboard.send("GET /", &["Host: elsewhere.invalid"], "").0, 403);
    assert_eq!(dashboard.send("GET /assets/../Cargo.toml", &[host], "").0, 404);
}

#[test]
fn a_taken_port_is_an_error_with_a_hint() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    assert_eq!(Repo::empty().error(&["ui", "--port", &port]), "PORT_UNAVAILABLE");
}

#[test]
fn a_page_gets_the_listed_methods_alone_and_cannot_choose_its_channel() {
    let repo = Repo::edited(&[]);
    let review = repo.prepare(&[]);
    review.submit("correctness", &[finding("retry", "app.py", 2, "key = uuid4()")]);
    let dashboard = Dashboard::start(&repo);
    for method in ["trust.grant", "daemon.stop", "snapshot.read", "review.submit", "evidence.run"] {
        assert_eq!(dashboard.call(method, "{}")["error"]["code"], "NOT_PERMITTED", "{method}");
    }
    for body in ["", "[1]", "{\"finding\": 1}", &"[".repeat(1_000)] {
        assert_eq!(dashboard.call("finding.judge", body)["error"]["code"], "INVALID_ARGUMENT");
    }

    let latest = dashboard.call("events.list", json!({"after": u64::MAX}))["latest"].take();
    let dismissal =
        json!({"finding": "retry", "decision": "DISMISS", "reason": "Known.", "channel": "terminal"});
    assert_eq!(dashboard.call("finding.judge", dismissal)["status"], "DISMISSED");
    let events = dashboard.call("events.list", json!({"after": latest}))["events"].take();
    assert_eq!(events.as_array().unwrap().len(), 1);
    assert_eq!(events[0]["record"]["channel"], "dashboard");
}

#[test]
fn the_queue_lists_every_worktree() {
    let repo = Repo::edited(&[shell("slow", "sleep 60")]);
    let clone = repo.clone_to("clone", &[]);
    clone.write("app.py", "changed\n");
    let ids = [&repo, &clone].map(|repo| repo.prepare(&[]).id);
    for id in &ids {
        wire::rpc(&repo, "evidence.run", json!({"reviewId": id, "commandId": "slow"}));
    }
    let queue = || wire::rpc(&repo, "evidence.queue", json!({}))["result"]["queue"].take();
    crate::support::eventually("the first runs", || queue()[0]["state"] == "RUNNING");
    let expected = [format!("{} slow RUNNING", ids[0]), format!("{} slow QUEUED", ids[1])];
    assert_eq!(column(&queue(), &["reviewId", "commandId", "state"]), expected);
}

#[test]
fn a_diff_follows_renames_comes_in_pages_and_is_not_for_a_bound_role() {
    let numbered = |count: usize| (1..=count).map(|n| format!("line {n}\n")).collect::<String>();
    let repo = Repo::with(&[("old.txt", &numbered(1_500)), ("run", "#!/bin/sh\ntrue\n")]);
    repo.remove("old.txt");
    repo.write("new.txt", numbered(1_500).replace("line 700\n", "edited\n"));
    repo.write("image.png", b"\x89PNG\0\x01");
    repo.write_script("run", "true\r");
    let review = repo.prepare(&[]);
    let diff = |mut params: Value| {
        params["reviewId"] = json!(review.id);
        wire::rpc(&repo, "snapshot.diff", params)
    };
    assert_eq!(
        diff(json!({"path": "new.txt", "margin": 1}))["result"]["lines"],
        json!([
            {"base": 699, "candidate": 699, "text": "line 699"},
            {"base": 700, "candidate": null, "text": "line 700"},
            {"base": null, "candidate": 700, "text": "edited"},
            {"base": 701, "candidate": 701, "text": "line 701"},
        ])
    );
    let cursor = diff(json!({"path": "new.txt"}))["result"]["nextCursor"].take();
    let last = diff(json!({"path": "new.txt", "cursor": cursor}))["result"].take();
    assert_eq!((&last["lines"][0]["text"], &last["nextCursor"]), (&json!("line 1000"), &Value::Null));
    assert_eq!(diff(json!({"path": "image.png"}))["result"]["lines"], json!([]));
    let notes = json!(["Its mode changed from 100644 to 100755.", "The file now has CRLF line endings."]);
    assert_eq!(diff(json!({"path": "run"}))["result"]["notes"], notes);

    let code = |params| diff(params)["error"]["data"]["code"].take();
    assert_eq!(code(json!({"path": "absent.txt"})), "PATH_OUTSIDE_SNAPSHOT");
    assert_eq!(code(json!({"path": "new.txt", "cursor": "9999"})), "INVALID_CURSOR");
    assert_eq!(code(json!({"path": "new.txt", "boundRole": "test"})), "NOT_PERMITTED");
}

#[test]
fn the_html_report_is_redacted_and_the_same_whenever_it_is_made() {
    let repo = Repo::edited(&[shell("show", "cat keys.txt")]);
    repo.write("keys.txt", format!("beside {}\n", aws_key()));
    let review = repo.prepare(&[]);
    review.submit("correctness", &[finding("retry", "app.py", 2, "key = uuid4()")]);
    review.run("show", &[]);

    let html = |words: &[&str]| String::from_utf8(repo.run(&[words, &["--format", "html"]].concat()).stdout);
    let first = html(&["finalize"]).unwrap();
    assert!(first.starts_with("<!doctype html>") && first.contains("content=\"default-src 'none'; "));
    assert!(first.contains("beside [") && !first.contains(&aws_key()));
    assert!(!first.contains(repo.beside("").to_str().unwrap()));

    let as_of = repo.json(&["report"])["asOf"].to_string();
    repo.write("app.py", "edited since\n");
    repo.json(&["finding", "dismiss", "retry", "--reason", "Known."]);
    repo.kill_daemon();
    assert!(html(&["report", "--as-of", &as_of]).unwrap() == first);
    assert!(html(&["report"]).unwrap() != first);
    assert_eq!(repo.json(&["report", "--format", "html", "--as-of", &as_of])["text"], first);
    assert!(html(&["review"]).unwrap().starts_with("<!doctype html>"));
}
