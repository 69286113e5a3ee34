//! The shell, one prompt at a time, with a scripted model.

use serde_json::{Value, json};

use super::Repo;
use super::model::{Model, Request, Say};

pub struct Shell {
    pub repo: Repo,
    pub model: Model,
}

/// What `-p --json` printed.
pub struct Turn {
    pub json: Value,
    pub status: i32,
}

impl Shell {
    pub fn new(repo: &Repo, script: impl Fn(&Request) -> Say + Send + Sync + 'static) -> Self {
        let shell = Self { repo: repo.clone(), model: Model::start(script) };
        shell.configure(json!({}));
        shell
    }

    /// The agent says these in order, and then "Done."
    pub fn saying(repo: &Repo, replies: impl Into<Vec<Say>>) -> Self {
        let replies = replies.into();
        Self::new(repo, move |request| replies.get(request.earlier).cloned().unwrap_or(Say::text("Done.")))
    }

    /// The user's configuration, with `models.main` unless it has one.
    pub fn configure(&self, mut config: Value) {
        if config["models"]["main"].is_null() {
            config["models"]["main"] = self.model.entry("openai", "m");
        }
        self.repo.configure(config);
    }

    pub fn prompt(&self, prompt: &str, flags: &[&str]) -> Turn {
        let outcome = self.repo.run(&[&["shell", "--json", "-p", prompt], flags].concat());
        Turn { json: outcome.reply(), status: outcome.status }
    }

    /// The last message of each of the agent's requests.
    pub fn told(&self) -> Vec<String> {
        self.model.requests_of("agent").into_iter().map(|request| request.last).collect()
    }
}

impl Turn {
    /// The grant that would approve what the repository wanted run.
    #[track_caller]
    pub fn trust_grant(&self) -> String {
        let notices = self.text("NOTICE");
        notices.split([' ', '`']).find(|word| word.starts_with("trust-")).expect(&notices).into()
    }

    pub fn events(&self, kind: &str) -> Vec<&Value> {
        let events = self.json["events"].as_array().unwrap_or_else(|| panic!("{}", self.json));
        events.iter().filter(|event| event["type"] == kind).collect()
    }

    /// That of each event of a kind, a line each.
    pub fn text(&self, kind: &str) -> String {
        self.events(kind).iter().map(|event| format!("{}\n", event["text"].as_str().unwrap())).collect()
    }
}
