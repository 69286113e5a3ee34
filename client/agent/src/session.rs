//! What the conversations of one command share: the models, the budget, the user's attention and Ctrl-C.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::time::Duration;

use proto::method::RecordWork;
use proto::{Allowance, Budget, Result, ReviewId, Switch, Work, secrets};
use rpc::Client;
use serde_json::Value;
use tokio::sync::watch;

use crate::api::http::Clients;
use crate::meter::Meter;
use crate::roster::Roster;

/// Shorter keys are the placeholders that local servers take, and hiding those would shred the code.
const SHORTEST_KEY: usize = 8;

pub enum Progress<'a> {
    Started {
        title: &'a str,
        model: &'a str,
    },
    /// More of a reply's text, as it arrives.
    Wrote(&'a str),
    /// The text so far belongs to a reply that failed.
    Retracted,
    Called {
        title: &'a str,
        tool: &'a str,
    },
    Waiting {
        model: &'a str,
        cause: &'a str,
        time: Duration,
    },
    Switched(&'a Switch),
    Finished(&'a Work),
    Step(&'a str),
}

pub struct Session {
    pub(crate) client: Client,
    pub(crate) roster: Roster,
    pub(crate) meter: Meter,
    pub(crate) http: Clients,
    keys: RefCell<BTreeSet<String>>,
    listener: Box<dyn Fn(Progress)>,
    cancelled: watch::Sender<bool>,
}

impl Session {
    /// What `budget` leaves open is as the configuration has it.
    pub fn new(
        client: Client,
        roster: Roster,
        budget: Budget,
        listener: impl Fn(Progress) + 'static,
    ) -> Self {
        let Budget { tokens, cost, seconds } = roster.budget;
        let budget = Budget {
            tokens: budget.tokens.or(tokens),
            cost: budget.cost.or(cost),
            seconds: budget.seconds.or(seconds),
        };
        let session = Self {
            client,
            roster,
            meter: Meter::new(budget),
            http: Clients::default(),
            keys: RefCell::default(),
            listener: Box::new(listener),
            cancelled: watch::Sender::new(false),
        };
        session
            .roster
            .all()
            .filter_map(|endpoint| endpoint.key().ok()?)
            .for_each(|key| session.note_key(&key));
        let unpriced = session.roster.pool().into_iter().filter(|endpoint| endpoint.config.price.is_none());
        let unpriced = proto::text::some_of(unpriced.map(|endpoint| endpoint.name.clone()));
        if budget.cost.is_some() && !unpriced.is_empty() {
            session.tell(Progress::Step(&format!(
                "The budget's cost may not hold, since there is no `price` for {unpriced}."
            )));
        }
        session
    }

    pub fn cancel(&self) {
        self.cancelled.send_replace(true);
    }

    pub fn is_cancelled(&self) -> bool {
        *self.cancelled.borrow()
    }

    pub fn allowance(&self) -> Allowance {
        self.meter.allowance.get()
    }

    pub(crate) async fn cancellation(&self) {
        let _ = self.cancelled.subscribe().wait_for(|is_cancelled| *is_cancelled).await;
    }

    /// Absent if the user broke it off.
    pub(crate) async fn unless_cancelled<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            () = self.cancellation() => None,
            done = work => Some(done),
        }
    }

    pub(crate) fn tell(&self, progress: Progress) {
        (self.listener)(progress);
    }

    pub(crate) fn note_key(&self, key: &str) {
        self.keys.borrow_mut().extend((key.len() >= SHORTEST_KEY).then(|| key.to_owned()));
    }

    /// For whatever comes from a server, which may echo the key.
    pub(crate) fn without_keys(&self, text: &str) -> String {
        self.keys
            .borrow()
            .iter()
            .rev()
            .fold(text.into(), |text: String, key| text.replace(key, "[REDACTED:model-key]"))
    }

    /// JSON can spell a key in many ways, until it is parsed.
    pub(crate) fn arguments_without_keys(&self, arguments: &Value) -> Value {
        serde_json::from_str(&self.without_keys(&arguments.to_string())).unwrap_or_default()
    }

    /// For whatever goes to a model.
    pub fn redacted(&self, text: &str) -> String {
        secrets::redact(&self.without_keys(text)).into_owned()
    }

    pub(crate) async fn record(&self, review_id: &ReviewId, work: Work) -> Result<()> {
        self.tell(Progress::Finished(&work));
        self.client.call(RecordWork { review_id: review_id.clone(), work }).await.map(drop)
    }
}
