//! A member that has been given a task: an agent of ours with a context of its own, or one elsewhere.

use std::cell::Cell;
use std::rc::Rc;

use agent::talk::{Conversation, Voice};
use proto::text::some_of;
use proto::{Member, Result, WorkResult};
use tokio::sync::Mutex;

use super::a2a::Remote;
use super::copy::{Copy, Work};
use super::{Inbox, Team, tools};
use crate::bench::Bench;
use crate::compaction::Anchor;
use crate::extensions::resolve_headers;
use crate::tool::Tool;
use crate::turn;
use crate::worker::Worker;

/// These speak to the user, or for the whole conversation.
const COORDINATORS_OWN: [&str; 4] = ["todos", "memory", "ask_user", "show_file"];

pub struct Teammate {
    /// As in `worker-2`.
    pub name: String,
    /// The name of the member that it is one of.
    pub kind: String,
    pub is_remote: bool,
    pub inbox: Rc<Inbox>,
    pub is_busy: Cell<bool>,
    pub copy: Option<Copy>,
    body: Mutex<Body>,
}

enum Body {
    Local(Box<Worker>),
    Remote(Box<Remote>),
}

impl Teammate {
    pub async fn hire(team: &Team, name: String, kind: String, member: &Member, task: &str) -> Result<Self> {
        let (inbox, is_remote) = (Rc::<Inbox>::default(), member.a2a.is_some());
        let copy = if member.writes && !is_remote { Some(Copy::of(&team.bench.root).await?) } else { None };
        let body = match &member.a2a {
            Some(address) => Body::Remote(
                Remote::at(address, &resolve_headers(&team.bench, &member.headers).await?)?.into(),
            ),
            None => {
                let bench = Rc::new(bench(&team.bench, &name, member, copy.as_ref()).await?);
                let own = format!(
                    "{}\nYour name is {name}. {}\n",
                    include_str!("../../texts/member.md"),
                    member.prompt
                );
                let system = turn::system(&own, &bench, &team.extensions);
                Body::Local(Box::new(Worker {
                    bench,
                    extensions: team.extensions.clone(),
                    tools: equipment(team, member),
                    inbox: inbox.clone(),
                    conversation: Conversation { system, tools: Vec::new(), messages: Vec::new() },
                    anchor: Anchor::to(task),
                    keep: Box::new(|_, _| ()),
                }))
            }
        };
        Ok(Self { name, kind, is_remote, inbox, is_busy: false.into(), copy, body: body.into() })
    }

    /// What it has changed, and is not merged.
    pub fn work(&self) -> Option<Rc<Work>> {
        self.copy.as_ref()?.work()
    }

    /// Until its inbox is empty. Gives its report.
    pub async fn run(&self, team: &Team) -> String {
        let (mut body, mut report) = (self.body.lock().await, Vec::new());
        let mut survey = Ok(());
        while !self.inbox.is_empty() {
            report.push(match &mut *body {
                Body::Local(worker) => {
                    worker.conversation.close_calls();
                    let ended = worker.work(&worker.session()).await;
                    team.usage.set([team.usage.get(), ended.work.usage].into_iter().sum());
                    match ended.work.result {
                        WorkResult::Done => ended.text,
                        _ => self.failure(team, &ended.work.cause.unwrap_or_default()),
                    }
                }
                Body::Remote(remote) => {
                    let answer = remote.send(&self.inbox.take().unwrap_or_default()).await;
                    answer.unwrap_or_else(|problem| self.failure(team, &problem.message))
                }
            });
            if let Some(copy) = &self.copy {
                survey = copy.survey().await;
            }
        }
        report.extend(self.state_of_copy(team, survey));
        report.join("\n\n")
    }

    pub async fn leave(&self) {
        match &mut *self.body.lock().await {
            Body::Local(worker) if self.copy.is_some() => crate::tools::run::end_jobs(&worker.bench).await,
            Body::Local(_) => {}
            Body::Remote(remote) => remote.cancel().await,
        }
    }

    /// Its turn was ended from outside. An agent elsewhere has to be told, and a writer's work so far is not lost.
    pub async fn interrupt(&self, team: &Team) {
        if !self.is_busy.replace(false) {
            return;
        }
        if let Body::Remote(remote) = &mut *self.body.lock().await {
            remote.cancel().await;
        }
        let survey = match &self.copy {
            Some(copy) => copy.survey().await,
            None => Ok(()),
        };
        let stopped = "[It was stopped before it finished. `message` sets it going again.]".to_owned();
        let report = [stopped].into_iter().chain(self.state_of_copy(team, survey)).collect::<Vec<_>>();
        team.tell_coordinator(&format!("the report of {}", self.name), &report.join("\n\n"));
    }

    fn state_of_copy(&self, team: &Team, survey: Result<()>) -> Option<String> {
        match survey {
            Err(problem) => Some(self.failure(team, &problem.message)),
            Ok(()) => Some(format!(
                "[In its copy it changed {}. `merge` brings that in.]",
                some_of(&self.work()?.paths)
            )),
        }
    }

    fn failure(&self, team: &Team, cause: &str) -> String {
        team.bench.user.notice(format!("{} did not finish: {cause}.", self.name));
        format!("[It did not finish: {cause}.]")
    }
}

async fn bench(coordinator: &Rc<Bench>, name: &str, member: &Member, copy: Option<&Copy>) -> Result<Bench> {
    let voice = match &member.model {
        Some(model) => Voice::named(&coordinator.client(), model).await?,
        None => coordinator.voice.borrow().clone(),
    };
    let root = copy.map_or(coordinator.root.clone(), Copy::root);
    Ok(Bench {
        client: coordinator.client().at(Some(&root))?.as_model(voice.name(), None).into(),
        root,
        conversation: coordinator.conversation.clone(),
        agent: Some(name.into()),
        above: Some(coordinator.clone()),
        voice: voice.into(),
        config: coordinator.config.clone(),
        user: coordinator.user.clone(),
        notes: Default::default(),
        jobs: Default::default(),
    })
}

/// A member delegates nothing. One that only reads gets an outside tool only by name.
fn equipment(team: &Team, member: &Member) -> Vec<Tool> {
    let suits = |tool: &Tool| {
        let name = &*tool.spec.name;
        let is_named = member.tools.as_ref().map(|names| names.iter().any(|named| named == name));
        let is_allowed = member.writes
            || tool.kind.is_read_only()
            || (tool.kind == crate::ToolKind::Other && is_named.is_some());
        is_allowed && is_named.unwrap_or(true) && !COORDINATORS_OWN.contains(&name)
    };
    let suited = crate::tools::all().into_iter().chain(team.extensions.tools()).filter(suits);
    suited.chain(tools::of_everyone(team)).collect()
}
