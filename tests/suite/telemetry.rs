//! When traces are sent, and that a collector can harm nothing. `tests/outside otlp` decodes what is sent.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use std::{fs, thread};

use serde_json::json;

use crate::support::commands::{planned, shell};
use crate::support::{CONFIG, Repo, eventually};

/// It keeps the text of each request, and answers all with `status`, or none.
struct Collector {
    url: String,
    received: Arc<Mutex<String>>,
}

impl Collector {
    fn start(status: Option<&str>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let collector =
            Self { url: format!("http://{}", listener.local_addr().unwrap()), received: Arc::default() };
        let (received, status) = (collector.received.clone(), status.map(String::from));
        thread::spawn(move || {
            let mut open = Vec::new();
            for mut stream in listener.incoming().flatten() {
                let mut reader = BufReader::new(&stream);
                let head: Vec<_> =
                    (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
                let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
                let mut body = vec![0; length.unwrap_or_default()];
                reader.read_exact(&mut body).unwrap();
                *received.lock().unwrap() +=
                    &format!("{}\n{}", head.join("\n"), String::from_utf8_lossy(&body));
                if let Some(status) = &status {
                    write!(stream, "HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: 0\r\n\r\n")
                        .unwrap();
                }
                open.push(stream);
            }
        });
        collector
    }

    fn has(&self, text: &str) -> bool {
        self.received.lock().unwrap().contains(text)
    }
}

fn repository() -> Repo {
    Repo::edited(&[planned(shell("unit", "true"))])
}

#[track_caller]
fn review(repo: &Repo) -> String {
    let outcome = repo.run(&["review", "--json"]);
    assert_eq!(outcome.status, 0, "{outcome}");
    outcome.reply()["reviewId"].as_str().unwrap().into()
}

fn log(repo: &Repo) -> String {
    fs::read_to_string(repo.state().join("daemon.log")).unwrap()
}

#[test]
fn only_the_users_own_configuration_switches_traces_on() {
    let collector = Collector::start(Some("200 OK"));
    let repo = repository().env("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.url);
    // Plain HTTP needs no root certificates.
    let repo = repo.env("SSL_CERT_FILE", "/dev/null").env("SSL_CERT_DIR", repo.beside("none"));
    let untraced = review(&repo);

    repo.write(repo.state().join("headers"), "\u{FEFF}X-Team: swordfish\r\n\r\n");
    repo.configure(
        json!({"telemetry": {"endpoint": format!("{}/", collector.url), "headersFile": "headers"}}),
    );
    let traced = review(&repo);
    // What waits is sent off as the daemon stops.
    repo.run(&["daemon", "stop"]);
    eventually("the review's span arrives", || collector.has("agent_review.review.outcome"));
    assert!(
        ["POST /v1/traces ", "x-team: swordfish", "evidence unit", &traced]
            .iter()
            .all(|text| collector.has(text))
    );
    assert!(!collector.has(&untraced));

    repo.write(CONFIG, json!({"telemetry": {"endpoint": collector.url}}).to_string());
    assert!(repo.run(&["trust", "--yes"]).stderr.contains("telemetry"));
}

#[test]
fn a_collector_that_never_answers_holds_up_no_review() {
    let (collector, repo) = (Collector::start(None), repository());
    repo.configure(json!({"telemetry": {"endpoint": collector.url}}));
    review(&repo);
    eventually("a request is left hanging", || collector.has("evidence unit"));
    review(&repo);
    assert_eq!(repo.run(&["daemon", "stop"]).status, 0);
}

#[test]
fn a_redirect_is_not_followed_and_what_was_lost_is_logged() {
    let elsewhere = Collector::start(Some("200 OK"));
    let collector = Collector::start(Some(&format!("307 Moved\r\nlocation: {}/v1/traces", elsewhere.url)));
    let repo = repository();
    repo.configure(json!({"telemetry": {"endpoint": collector.url}}));
    review(&repo);
    eventually("the loss is logged", || log(&repo).contains("spans were dropped"));
    assert!(collector.has("POST") && !elsewhere.has("POST"));
}

#[test]
fn a_bad_address_or_header_is_named_without_being_quoted() {
    let (collector, repo) = (Collector::start(Some("200 OK")), repository());
    repo.write(repo.state().join("headers"), "swordfish\n");
    repo.configure(json!({"telemetry": {"endpoint": collector.url, "headersFile": "headers"}}));
    review(&repo);
    eventually("the fault is logged", || log(&repo).contains("is no header"));
    assert!(!log(&repo).contains("swordfish") && !collector.has("POST"));

    repo.configure(json!({"telemetry": {"endpoint": collector.url.replace("//", "//me:swordfish@")}}));
    let problem = repo.problem(&["review"]).to_string();
    assert!(problem.contains("holds no password") && !problem.contains("swordfish"), "{problem}");
}
