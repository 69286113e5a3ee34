//! One conversation of a coding agent, which calls the gate's hook as Claude Code does.

use std::io::Write;
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use super::{CLIENT, Outcome, Repo};

pub struct Agent {
    repo: Repo,
    session: String,
}

/// What the gate said to an attempt to finish.
#[derive(Debug)]
pub enum Stop {
    Blocked(String),
    Released(String),
}

impl Stop {
    pub fn of(hook: Child) -> Self {
        let reply = reply(hook);
        match reply["decision"] == "block" {
            true => Self::Blocked(reply["reason"].as_str().unwrap().into()),
            false => Self::Released(reply["systemMessage"].as_str().unwrap_or_default().into()),
        }
    }

    #[track_caller]
    pub fn blocked(self) -> String {
        let Self::Blocked(reason) = self else { panic!("{self:?}") };
        reason
    }

    #[track_caller]
    pub fn released(self) -> String {
        let Self::Released(summary) = self else { panic!("{self:?}") };
        summary
    }
}

fn reply(hook: Child) -> Value {
    let outcome = Outcome::from(hook.wait_with_output().unwrap());
    assert_eq!(outcome.status, 0, "{outcome}");
    if outcome.stdout.is_empty() { Value::Null } else { outcome.reply() }
}

impl Agent {
    pub fn new(repo: &Repo, session: &str) -> Self {
        Self { repo: repo.clone(), session: session.into() }
    }

    /// In a conversation that has had its prompt.
    pub fn asked(repo: &Repo, prompt: &str) -> Self {
        let agent = Self::new(repo, "one");
        agent.prompt(prompt);
        agent
    }

    pub fn fire(&self, event: &str, mut input: Value) -> Child {
        input["hook_event_name"] = event.into();
        input["session_id"] = self.session.as_str().into();
        input["cwd"] = json!(self.repo.root);
        let mut hook = self.repo.program(CLIENT);
        hook.args(["hook", "gate", "--host", "claude"]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut hook = hook.stderr(Stdio::piped()).spawn().unwrap();
        hook.stdin.take().unwrap().write_all(input.to_string().as_bytes()).unwrap();
        hook
    }

    fn told(&self, event: &str, input: Value) -> String {
        let reply = reply(self.fire(event, input));
        reply["hookSpecificOutput"]["additionalContext"].as_str().unwrap_or_default().into()
    }

    pub fn start(&self, source: &str) -> String {
        self.told("SessionStart", json!({"source": source}))
    }

    pub fn prompt(&self, prompt: &str) -> String {
        self.told("UserPromptSubmit", json!({"prompt": prompt}))
    }

    pub fn tool(&self, name: &str, input: Value, effect: impl FnOnce()) -> String {
        let call = json!({"tool_name": name, "tool_input": input, "tool_response": {}});
        assert_eq!(reply(self.fire("PreToolUse", call.clone())), Value::Null);
        effect();
        self.told("PostToolUse", call)
    }

    pub fn write(&self, path: &str, text: &str) -> String {
        self.tool("Write", json!({"file_path": self.repo.root.join(path)}), || self.repo.write(path, text))
    }

    /// Whatever `effect` does passes for one shell command.
    pub fn run(&self, effect: impl FnOnce()) -> String {
        self.tool("Bash", json!({"command": "make"}), effect)
    }

    pub fn stop(&self) -> Stop {
        Stop::of(self.fire("Stop", json!({})))
    }
}
