//! One agent, be it the coordinator or a member of its team: the agent loop, with our tools as its toolbox.

use std::rc::Rc;

use agent::talk::{Conversation, Ended, Ending, Endpoint, Message, Stage, ToolSpec, Toolbox};
use agent::{Progress, Session};
use proto::text::{nearest, shorten};
use proto::{Code, Problem, Result, Switch};
use serde_json::Value;

use crate::bench::Bench;
use crate::compaction::{self, Anchor, Compactor};
use crate::dispatch;
use crate::extensions::Extensions;
use crate::signal::Event;
use crate::team::Inbox;
use crate::tool::Tool;

type Keep = dyn Fn(&[Message], &Anchor);

pub struct Worker {
    pub bench: Rc<Bench>,
    pub extensions: Rc<Extensions>,
    pub tools: Vec<Tool>,
    pub inbox: Rc<Inbox>,
    pub conversation: Conversation,
    pub anchor: Anchor,
    /// Stores the conversation, after each change.
    pub keep: Box<Keep>,
}

impl Worker {
    /// It has the budget of one prompt.
    pub fn session(&self) -> Session {
        let (user, is_heard) = (self.bench.user.clone(), self.bench.agent.is_none());
        let listener = move |progress: Progress| match progress {
            Progress::Wrote(text) if is_heard => user.show(Event::Text { text: text.into() }),
            Progress::Retracted if is_heard => user.show(Event::Retracted),
            Progress::Waiting { model, cause, time } => {
                user.notice(format!("Waiting {:.0} s for {model}: {cause}.", time.as_secs_f64().ceil()));
            }
            Progress::Switched(Switch { from, to, cause }) => {
                user.notice(format!("Switching from {from} to {to}: {cause}."));
            }
            _ => {}
        };
        self.bench.voice.borrow().session(self.bench.client(), self.bench.config.budget, listener)
    }

    /// Adds to the conversation, on the user's side.
    pub fn tell(&mut self, session: &Session, text: &str) {
        self.conversation.close_calls();
        self.conversation.messages.push(Message::User(session.redacted(text)));
        self.save();
    }

    pub fn save(&self) {
        (self.keep)(&self.conversation.messages, &self.anchor);
    }

    /// Until the model replies without calling a tool, or fails.
    pub async fn work(&mut self, session: &Session) -> Ended {
        let ended = self.carry_on(session).await;
        if !ended.was_too_large {
            return ended;
        }
        // The server's window is smaller than we were told. The endpoint has learnt that, so even with no summary
        // the next request is made to fit.
        if self.anchor.may_summarise() {
            self.compact("").await;
        }
        let mut again = self.carry_on(session).await;
        again.work.usage += ended.work.usage;
        again
    }

    /// Summarises all of it. False if that failed, and nothing was changed.
    pub async fn compact(&mut self, focus: &str) -> bool {
        let mut compactor = Compactor { bench: &self.bench, anchor: &mut self.anchor };
        let has_worked = compactor.summarise_all(&mut self.conversation, focus).await;
        self.save();
        has_worked
    }

    async fn carry_on(&mut self, session: &Session) -> Ended {
        let Self { bench, extensions, tools, inbox, conversation, anchor, keep } = self;
        let mut hands = Hands { bench, extensions, tools, inbox, anchor, keep: &**keep, session };
        conversation.tools = hands.tools();
        let voice = bench.voice.borrow().clone();
        voice.carry_on(session, conversation, &mut hands).await
    }
}

struct Hands<'a> {
    bench: &'a Bench,
    extensions: &'a Extensions,
    tools: &'a [Tool],
    inbox: &'a Inbox,
    anchor: &'a mut Anchor,
    keep: &'a Keep,
    session: &'a Session,
}

impl Toolbox for Hands<'_> {
    const TURNS: usize = 200;

    fn tools(&self) -> Vec<ToolSpec> {
        self.tools.iter().map(|tool| tool.spec.clone()).collect()
    }

    fn ending(&self) -> Option<Ending> {
        None
    }

    fn stage(&self) -> Stage {
        Stage::Unanswered
    }

    async fn prepare(&mut self, conversation: &mut Conversation) {
        conversation
            .messages
            .extend(self.inbox.take().map(|mail| Message::User(self.session.redacted(&mail))));
        Compactor { bench: self.bench, anchor: self.anchor }.make_room(conversation).await;
    }

    fn keep(&mut self, conversation: &Conversation) {
        (self.keep)(&conversation.messages, self.anchor);
    }

    async fn call(&mut self, author: &Endpoint, name: &str, arguments: Value) -> Result<Value> {
        // It may be a fallback.
        self.bench.credit(&author.name);
        let tool = self.tools.iter().find(|tool| tool.spec.name == name).ok_or_else(|| {
            let nearest = nearest(name, self.tools.iter().map(|tool| &*tool.spec.name)).unwrap_or_default();
            let message = format!("there is no tool `{}`", shorten(name, 60));
            Problem::new(Code::INVALID_ARGUMENT, message, format!("the nearest is `{nearest}`"))
        })?;
        let text = dispatch::call(self.bench, self.extensions, tool, arguments).await?;
        Ok(compaction::fit_result(self.bench, text).into())
    }
}
