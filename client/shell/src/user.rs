//! The way to the user, which all agents of a conversation share.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use proto::{Code, Problem, Result};
use tokio::sync::{Mutex, Notify, oneshot};

use crate::history::History;
use crate::signal::{Approval, Consent, Event, Question, Signal, Signals};

/// Ends the turn under way, if there is one.
#[derive(Clone, Default)]
pub struct Stopper(Arc<Notify>);

impl Stopper {
    pub fn stop(&self) {
        self.0.notify_waiters();
    }

    pub(crate) async fn stopped(&self) {
        self.0.notified().await;
    }
}

pub struct User {
    pub stopper: Stopper,
    signals: Signals,
    pub(crate) history: RefCell<History>,
    /// What is allowed, or refused, for the whole conversation.
    pub(crate) grants: RefCell<BTreeMap<String, bool>>,
    /// Allowed by a flag. It is not stored, so a resumed conversation asks again.
    allowed: Vec<String>,
    /// One question at a time, so that its answer can settle those that wait.
    attention: Mutex<()>,
}

impl User {
    pub(crate) fn new(signals: Signals, history: History, allowed: Vec<String>) -> Self {
        Self {
            stopper: Stopper::default(),
            signals,
            history: history.into(),
            grants: RefCell::default(),
            allowed,
            attention: Mutex::new(()),
        }
    }

    pub fn show(&self, event: Event) {
        self.history.borrow_mut().add(&event);
        // A front end that has gone ends the turn by itself.
        let _ = self.signals.send(Signal::Event(event));
    }

    pub fn notice(&self, text: impl Into<String>) {
        self.show(Event::Notice { text: text.into() });
    }

    /// Without the models' keys and detected secrets.
    pub fn redacted(&self, text: &str) -> String {
        self.history.borrow().session.redacted(text)
    }

    /// Absent if nobody can answer.
    pub async fn ask(&self, question: Question) -> Option<String> {
        let (_attention, (sender, answer)) = (self.attention.lock().await, oneshot::channel());
        self.signals.send(Signal::Ask(question, sender)).ok()?;
        answer.await.ok()
    }

    /// An approval with `reasons` is asked for whatever was allowed before.
    pub async fn approve(&self, mut approval: Approval) -> Result<()> {
        let _attention = self.attention.lock().await;
        let settled = approval.grant.as_deref().and_then(|grant| self.settled(grant));
        let grant = approval.grant.take().filter(|_| approval.reasons.is_empty());
        match settled {
            Some(false) => return Err(refusal("the user refused this for the whole conversation")),
            Some(true) if grant.is_some() => return Ok(()),
            _ => {}
        }
        let (sender, answer) = oneshot::channel();
        let _ = self.signals.send(Signal::Approve(Approval { grant: grant.clone(), ..approval }, sender));
        let consent =
            answer.await.map_err(|_| refusal("this needs approval, and nobody is there to give it"))?;
        if let (Some(grant), Consent::Always | Consent::Never) = (grant, consent) {
            self.grants.borrow_mut().insert(grant, consent == Consent::Always);
        }
        match consent {
            Consent::Once | Consent::Always => Ok(()),
            Consent::No | Consent::Never => Err(refusal("the user refused this")),
        }
    }

    fn settled(&self, grant: &str) -> Option<bool> {
        let kind = grant.split_once(':').map_or(grant, |(kind, _)| kind);
        let is_allowed = self.allowed.iter().any(|allowed| allowed == grant || allowed == kind);
        self.grants.borrow().get(grant).copied().or(is_allowed.then_some(true))
    }
}

fn refusal(cause: &str) -> Problem {
    Problem::new(
        Code::NOT_APPROVED,
        cause,
        "do not try another way to the same end; say what you need, and why",
    )
}
