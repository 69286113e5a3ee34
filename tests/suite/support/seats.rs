//! A change with one fault, and scripted models to review it.

use serde_json::{Value, json};

use super::model::{Model, Request, Say};
use super::{Repo, assert_schema, finding};

pub fn fault() -> Value {
    finding("new-key", "app.py", 2, "key = uuid4()")
}

/// Models `a`, `b` and `c`, none of them the default.
pub fn seated(repo: Repo, model: &Model, api: &str) -> Repo {
    repo.configure(json!({"models": {"a": model.entry(api, "ma"), "b": model.entry(api, "mb"), "c": model.entry(api, "mc")}}));
    repo
}

pub fn scripted(script: impl Fn(&Request) -> Say + Send + Sync + 'static) -> (Repo, Model) {
    let model = Model::start(script);
    (seated(Repo::edited(&[]), &model, "openai"), model)
}

pub fn review(repo: &Repo, flags: &[&str]) -> (i32, Value) {
    let outcome = repo.run(&[&["review", "--json"], flags].concat());
    assert_schema("report", &outcome.reply());
    (outcome.status, outcome.reply())
}
