//! Where one agent works, and what its tools can reach.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;

use agent::talk::Voice;
use proto::{ReviewId, ShellConfig, Todo};
use rpc::Client;
use serde::{Deserialize, Serialize};

use crate::tools::run::Jobs;
use crate::user::User;

pub struct Bench {
    /// For the worktree at `root`, on the model's channel.
    pub client: RefCell<Client>,
    /// Absolute. For a sub-agent that writes, that of its copy.
    pub root: PathBuf,
    /// What the daemon's gate knows this conversation by. Sub-agents share it.
    pub conversation: String,
    /// The sub-agent's name. Absent for the coordinator.
    pub agent: Option<String>,
    /// The coordinator's, for a sub-agent.
    pub above: Option<Rc<Bench>>,
    pub voice: RefCell<Voice>,
    pub config: Rc<ShellConfig>,
    pub user: Rc<User>,
    /// Never borrowed across an `await`.
    pub notes: RefCell<Notes>,
    /// Its commands in the background. They end when this is dropped.
    pub jobs: Jobs,
}

impl Bench {
    pub fn client(&self) -> Client {
        self.client.borrow().clone()
    }

    /// The ledger names this model for what is done from now on.
    pub fn credit(&self, model: &str) {
        self.client.replace_with(|client| client.as_model(model, None));
    }

    /// The one at the user's worktree, whose plan mode and whose task at the gate hold for the whole team.
    pub fn coordinator(&self) -> &Self {
        self.above.as_deref().unwrap_or(self)
    }

    pub fn is_planning(&self) -> bool {
        self.coordinator().notes.borrow().planning
    }
}

/// What an agent's tools remember. It is stored with the conversation, and outlives compaction.
#[derive(Default, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Notes {
    pub todos: Vec<Todo>,
    /// By absolute path, the digest of each file as this agent last read or wrote it.
    pub seen: BTreeMap<String, String>,
    /// Nothing may be changed until the user accepts a plan.
    pub planning: bool,
    /// The one that the user accepted last.
    pub plan: Option<String>,
    /// A tool may have written since the gate last let go.
    pub is_unchecked: bool,
    /// Those that the user was shown last, newest first.
    pub reviews: Vec<ReviewId>,
}
