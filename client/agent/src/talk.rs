//! The agent loop for a conversation that its caller keeps, as the shell does.

use std::num::{NonZeroU32, NonZeroU64};

use proto::{Budget, Code, Problem, Result, Seat};
use rpc::Client;

pub use crate::api::http::{http_client, innermost};
pub use crate::conversation::{
    Conversation, DROPPED, Message, Reply, ToolCall, ToolResult, ToolSpec, tokens,
};
pub use crate::endpoint::Endpoint;
use crate::roster::{Chain, Roster};
use crate::session::{Progress, Session};
pub use crate::toolbox::{Ending, Stage, Toolbox};
pub use crate::turns::Ended;
use crate::turns::{self, Task};

/// One model of the user's configuration, with its fallbacks.
#[derive(Clone)]
pub struct Voice {
    roster: Roster,
    chain: Chain,
}

impl Voice {
    /// A coding host keeps its own history and asks its own questions, so it cannot be one.
    pub async fn named(client: &Client, name: &str) -> Result<Self> {
        let roster = Roster::load(client, &[name.replace('=', " ")]).await?.ok_or_else(Roster::missing)?;
        let mut chain = roster.seat("", 0);
        if chain[0].is_host() {
            let hint = "name a model with an `api`; `agent-review setup --gate` puts the gate into that host";
            return Err(Problem::new(Code::UNKNOWN_MODEL, format!("`{name}` is a coding host"), hint));
        }
        chain.retain(|endpoint| !endpoint.is_host());
        Ok(Self { roster, chain })
    }

    pub fn name(&self) -> &str {
        &self.chain[0].name
    }

    /// Every model that could take its place.
    pub fn choices(&self) -> Vec<String> {
        self.roster
            .all()
            .filter(|endpoint| !endpoint.is_host())
            .map(|endpoint| endpoint.name.clone())
            .collect()
    }

    /// The tokens that a request may hold, whichever of the chain answers it.
    pub fn room(&self) -> u64 {
        self.chain.iter().map(|endpoint| endpoint.input_tokens()).min().unwrap_or_default()
    }

    /// What `budget` leaves open has no limit. The configuration's own is for reviews.
    pub fn session(&self, client: Client, budget: Budget, listener: impl Fn(Progress) + 'static) -> Session {
        let mut roster = self.roster.clone();
        roster.budget = Budget { tokens: Some(NonZeroU64::MAX), cost: None, seconds: Some(NonZeroU32::MAX) };
        Session::new(client, roster, budget, listener)
    }

    pub async fn carry_on(
        &self,
        session: &Session,
        conversation: &mut Conversation,
        toolbox: &mut impl Toolbox,
    ) -> Ended {
        turns::carry_on(session, Seat::Agent, String::new(), self.chain.clone(), conversation, toolbox).await
    }

    /// One answer, with no tools and no history.
    pub async fn ask(&self, session: &Session, system: &'static str, prompt: String) -> Ended {
        let task =
            Task { seat: Seat::Agent, subject: String::new(), chain: self.chain.clone(), system, prompt };
        turns::converse(session, task, &mut ()).await
    }
}
