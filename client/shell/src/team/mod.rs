//! Several agents: the coordinator hands tasks to members, which work at once and exchange messages.

mod a2a;
mod copy;
mod mail;
mod teammate;
mod tools;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::{Rc, Weak};

use proto::text::{shorten, some_of};
use proto::{Code, Fence, Member, Problem, Result, Usage};
use tokio::sync::Notify;
use tokio::task::JoinSet;

pub use self::mail::Inbox;
use self::teammate::Teammate;
use crate::bench::Bench;
use crate::extensions::Extensions;
use crate::signal::Event;
use crate::tool::Tool;

const COORDINATOR: &str = "coordinator";
const AT_ONCE: usize = 8;
/// Tasks and messages in one turn. Two agents could otherwise answer each other for ever.
const POSTS: usize = 100;

pub struct Team {
    bench: Rc<Bench>,
    extensions: Rc<Extensions>,
    inbox: Rc<Inbox>,
    teammates: RefCell<Vec<Rc<Teammate>>>,
    running: RefCell<JoinSet<()>>,
    /// Mail came, or someone began to wait or ended.
    changed: Notify,
    posts: Cell<usize>,
    usage: Cell<Usage>,
    this: Weak<Self>,
}

impl Team {
    pub fn new(bench: Rc<Bench>, extensions: Rc<Extensions>) -> Rc<Self> {
        Rc::new_cyclic(|this| Self {
            bench,
            extensions,
            inbox: Rc::default(),
            teammates: RefCell::default(),
            running: RefCell::default(),
            changed: Notify::new(),
            posts: Cell::default(),
            usage: Cell::default(),
            this: this.clone(),
        })
    }

    /// The coordinator's.
    pub fn inbox(&self) -> Rc<Inbox> {
        self.inbox.clone()
    }

    pub fn tools(&self) -> Vec<Tool> {
        tools::of_coordinator(self)
    }

    /// A turn does not end over work in progress. Waits until there is mail for the coordinator, or none can come.
    pub async fn has_news(&self) -> bool {
        self.await_mail(None).await;
        !self.inbox.is_empty()
    }

    /// At the end of a turn. Members keep what they know, and a message sets them going again.
    pub async fn halt(&self) {
        self.running.take().shutdown().await;
        self.posts.take();
        let teammates = self.teammates.borrow().clone();
        futures_util::future::join_all(teammates.iter().map(|teammate| teammate.interrupt(self))).await;
        let unmerged = some_of(teammates.iter().filter(|each| each.work().is_some()).map(|each| &each.name));
        if !unmerged.is_empty() {
            self.bench
                .user
                .notice(format!("The work of {unmerged} is not merged, and is lost when this shell ends."));
        }
    }

    pub async fn dismiss(&self) {
        self.running.take().shutdown().await;
        for teammate in self.teammates.take() {
            teammate.leave().await;
        }
        self.inbox.take();
    }

    pub fn take_usage(&self) -> Usage {
        self.usage.take()
    }

    /// The user's own win over the plugins', and those over ours.
    fn members(&self) -> BTreeMap<String, Member> {
        let own = [
            ("explorer", "Reads code, and answers a question about it.", false),
            ("worker", "Makes one self-contained change.", true),
        ];
        let own = own.map(|(name, description, writes)| {
            (name.to_owned(), Member { description: description.into(), writes, ..Member::default() })
        });
        own.into_iter().chain(self.extensions.members()).chain(self.bench.config.team.clone()).collect()
    }

    fn member(&self, typed: &str) -> Result<(String, Member)> {
        let members = self.members();
        let hint = format!("name one of {}", members.keys().cloned().collect::<Vec<_>>().join(", "));
        members.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(typed.trim())).ok_or_else(|| {
            Problem::new(Code::INVALID_ARGUMENT, format!("there is no member `{}`", shorten(typed, 60)), hint)
        })
    }

    fn teammate(&self, typed: &str) -> Result<Rc<Teammate>> {
        let teammates = self.teammates.borrow();
        teammates.iter().find(|each| each.name.eq_ignore_ascii_case(typed.trim())).cloned().ok_or_else(|| {
            let names =
                teammates.iter().map(|each| &*each.name).chain([COORDINATOR]).collect::<Vec<_>>().join(", ");
            let message = format!("nobody on the team is called `{}`", shorten(typed, 60));
            Problem::new(Code::INVALID_ARGUMENT, message, format!("it has {names}"))
        })
    }

    fn busy(&self) -> Vec<Rc<Teammate>> {
        self.teammates.borrow().iter().filter(|each| each.is_busy.get()).cloned().collect()
    }

    /// Whether so many more tasks or messages may be given, of which `waking` set a member going.
    fn admit(&self, posts: usize, waking: usize) -> Result<()> {
        let refuse = |message: String, hint| Err(Problem::new(Code::REQUEST_TOO_LARGE, message, hint));
        if self.busy().len() + waking > AT_ONCE {
            return refuse(format!("at most {AT_ONCE} members work at once"), "`wait` for some to finish");
        }
        if self.posts.get() + posts > POSTS {
            return refuse(
                format!("a turn has at most {POSTS} tasks and messages"),
                "finish with what you have",
            );
        }
        self.posts.set(self.posts.get() + posts);
        Ok(())
    }

    /// One who is idle takes up its conversation again.
    fn post(&self, to: &Rc<Teammate>, text: String) {
        to.inbox.push(text);
        if let Some(team) = self.this.upgrade().filter(|_| !to.is_busy.replace(true)) {
            let teammate = to.clone();
            self.running.borrow_mut().spawn_local(async move {
                let report = teammate.run(&team).await;
                teammate.is_busy.set(false);
                team.tell_coordinator(&format!("the report of {}", teammate.name), &report);
            });
        }
        self.changed.notify_waiters();
    }

    fn tell_coordinator(&self, title: &str, text: &str) {
        self.inbox.push(Fence::data(title).around(text));
        self.changed.notify_waiters();
    }

    /// Where all wait for each other, the members give up, so that their reports wake the coordinator.
    async fn await_mail(&self, member: Option<&Teammate>) {
        let inbox = member.map_or(&self.inbox, |member| &member.inbox);
        let _waiting = inbox.wait();
        self.changed.notify_waiters();
        loop {
            let (changed, busy) = (self.changed.notified(), self.busy());
            let can_come = match member {
                None => !busy.is_empty(),
                Some(_) => !(self.inbox.is_awaited() && busy.iter().all(|each| each.inbox.is_awaited())),
            };
            if !inbox.is_empty() || !can_come {
                return;
            }
            if member.is_none() {
                let text = format!("Waiting for {}", some_of(busy.iter().map(|each| &each.name)));
                self.bench.user.show(Event::Progress { text });
            }
            changed.await;
        }
    }
}
