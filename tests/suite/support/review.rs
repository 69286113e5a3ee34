//! One prepared review, and the steps that its reviewers take.

use serde_json::{Value, json};

use super::{Outcome, ROLES, Repo, assert_schema, column};

pub struct Review {
    repo: Repo,
    pub id: String,
    pub hash: String,
    pub prepared: Value,
}

pub fn finding(id: &str, path: &str, line: usize, quote: &str) -> Value {
    json!({
        "findingId": id,
        "severity": "HIGH",
        "title": "Retry can duplicate a charge",
        "description": "Each attempt makes a new idempotency key.",
        "location": {"path": path, "line": line},
        "quote": quote,
    })
}

impl Review {
    pub fn new(repo: Repo, prepared: Value) -> Self {
        let text = |field: &str| prepared[field].as_str().unwrap().to_owned();
        Self { repo, id: text("reviewId"), hash: text("snapshotHash"), prepared }
    }

    /// `STATUS path [oldPath]`.
    pub fn files(&self) -> Vec<String> {
        column(&self.prepared["files"], &["status", "path", "oldPath"])
    }

    pub fn warnings(&self) -> Vec<String> {
        column(&self.prepared["warnings"], &["code"])
    }

    pub fn commands(&self) -> Vec<String> {
        column(&self.prepared["commands"], &["id"])
    }

    #[track_caller]
    pub fn read(&self, path: &str, side: &str) -> Vec<u8> {
        let outcome = self.repo.run(&["read", "--side", side, &self.id, "--", path]);
        assert_eq!(outcome.status, 0, "{outcome}");
        outcome.stdout
    }

    pub fn pages(&self, role: &str) -> Vec<Value> {
        let page =
            |cursor: &[&str]| self.repo.json(&[&["context", &self.id, "--role", role], cursor].concat());
        let next = |last: &Value| last["nextCursor"].as_str().map(|cursor| page(&["--cursor", cursor]));
        std::iter::successors(Some(page(&[])), next).collect()
    }

    /// The text of every section of every page.
    pub fn context(&self, role: &str) -> String {
        self.pages(role)
            .iter()
            .flat_map(|page| column(&page["sections"], &["text"]))
            .collect::<Vec<_>>()
            .join("\n")
    }

    pub fn try_submit(&self, role: &str, submission: impl ToString) -> Outcome {
        let file = self.repo.beside(&format!("{}-{role}.json", self.id));
        std::fs::write(&file, submission.to_string()).unwrap();
        self.repo.run(&[
            "submit",
            &self.id,
            "--role",
            role,
            "--snapshot-hash",
            &self.hash,
            "--file",
            file.to_str().unwrap(),
            "--json",
        ])
    }

    #[track_caller]
    pub fn submit(&self, role: &str, findings: &[Value]) -> Value {
        self.try_submit(role, json!({"findings": findings})).reply()
    }

    /// Every role reads every page and finds nothing.
    pub fn cover(&self) -> &Self {
        for role in ROLES {
            self.pages(role);
            self.submit(role, &[]);
        }
        self
    }

    #[track_caller]
    pub fn run(&self, command: &str, flags: &[&str]) -> Value {
        let evidence = self.repo.json(&[&["evidence", "run", &self.id, command], flags].concat());
        assert_schema("evidence", &evidence);
        evidence
    }

    #[track_caller]
    pub fn evidence(&self, id: &str) -> Value {
        self.repo.json(&["evidence", "show", &self.id, id])
    }

    pub fn status(&self) -> Value {
        self.repo.json(&["status", &self.id])
    }

    #[track_caller]
    pub fn finalize(&self) -> Value {
        let report = self.repo.json(&["finalize", &self.id]);
        assert_schema("report", &report);
        report
    }
}
