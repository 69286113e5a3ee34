//! `delegate`, `message`, `wait` and `merge`.

use std::cell::OnceCell;
use std::rc::Rc;

use async_trait::async_trait;
use proto::text::{count, some_of};
use proto::{Code, Fence, Problem, Result, ToolUse};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::copy::Work;
use super::teammate::Teammate;
use super::{COORDINATOR, Team};
use crate::bench::Bench;
use crate::planning;
use crate::signal::ToolKind;
use crate::tool::{Call, Done, Request, Tool};

pub fn of_coordinator(team: &Team) -> Vec<Tool> {
    let members = team.members().into_iter().map(|(name, member)| {
        let place = if member.a2a.is_some() { " It is elsewhere, and sees no file." } else { "" };
        format!("\n- {name}: {}{place}", member.description)
    });
    let delegate = format!(
        "Hand tasks to members, who work at once and see nothing of this conversation. Their reports come as \
         messages. One that writes gets a copy of the files, without ignored ones. The members:{}",
        members.collect::<String>()
    );
    let merge = "Bring what a member changed in its copy into the worktree, whole or not at all.";
    let own = [
        tool::<Delegate>(team, "delegate", ToolKind::Think, delegate),
        tool::<Merge>(team, "merge", ToolKind::Edit, merge.into()),
    ];
    own.into_iter().chain(of_everyone(team)).collect()
}

pub fn of_everyone(team: &Team) -> [Tool; 2] {
    let message = "Send a message to an agent of the team. One that has finished takes up its work again.";
    [
        tool::<Message>(team, "message", ToolKind::Think, message.into()),
        tool::<Wait>(team, "wait", ToolKind::Think, "Wait for the next message or report.".into()),
    ]
}

struct With<A> {
    team: Rc<Team>,
    arguments: A,
}

fn tool<A>(team: &Team, name: &'static str, kind: ToolKind, description: String) -> Tool
where
    A: DeserializeOwned + JsonSchema + 'static,
    With<A>: Call,
{
    let team = team.this.clone();
    Tool::taking(name, kind, description, move |arguments: A| {
        let team = team.upgrade().ok_or_else(|| Problem::internal("the team is gone"))?;
        Ok(Box::new(With { team, arguments }))
    })
}

/// What goes to an agent elsewhere leaves the machine.
fn leaving(sent: Vec<(String, &str)>) -> Option<Request> {
    let (first, _) = sent.first()?;
    let grant = sent.iter().all(|(kind, _)| kind == first).then(|| format!("team:{first}"));
    let detail =
        sent.iter().map(|(kind, text)| format!("To {kind}, which is elsewhere:\n{text}\n")).collect();
    Some(Request { grant, detail, changes: Vec::new() })
}

#[derive(Deserialize, JsonSchema)]
struct Delegate {
    tasks: Vec<Task>,
}

#[derive(Deserialize, JsonSchema)]
struct Task {
    member: String,
    /// All that it needs to know, and what it should report.
    task: String,
}

#[async_trait(?Send)]
impl Call for With<Delegate> {
    fn title(&self) -> String {
        let tasks = &self.arguments.tasks;
        format!("Hand {} to {}", count(tasks.len(), "task"), some_of(tasks.iter().map(|task| &task.member)))
    }

    async fn request(&mut self, bench: &Bench) -> Result<Option<Request>> {
        let (tasks, mut sent) = (&self.arguments.tasks, Vec::new());
        if tasks.is_empty() || tasks.iter().any(|task| task.task.trim().is_empty()) {
            return Err(Problem::new(
                Code::INVALID_ARGUMENT,
                "a task is missing or empty",
                "say what is to be done",
            ));
        }
        for Task { member, task } in tasks {
            let (kind, member) = self.team.member(member)?;
            if member.writes && bench.is_planning() {
                return Err(planning::refusal());
            }
            sent.extend(member.a2a.map(|_| (kind, task.as_str())));
        }
        Ok(leaving(sent))
    }

    /// All are on the team before any begins, so that they can write to each other.
    async fn run(self: Box<Self>, _: &Bench, _: &str) -> Result<Done> {
        let (team, tasks) = (&self.team, &self.arguments.tasks);
        team.admit(tasks.len(), tasks.len())?;
        let mut hired: Vec<Rc<Teammate>> = Vec::new();
        for Task { member, task } in tasks {
            let (kind, member) = team.member(member)?;
            let number =
                team.teammates.borrow().iter().chain(&hired).filter(|each| each.kind == kind).count() + 1;
            hired.push(Teammate::hire(team, format!("{kind}-{number}"), kind, &member, task).await?.into());
        }
        team.teammates.borrow_mut().extend(hired.iter().cloned());
        let names = hired.iter().map(|each| &*each.name).collect::<Vec<_>>().join(", ");
        for (teammate, Task { task, .. }) in hired.iter().zip(tasks) {
            let is_told = hired.len() > 1 && !teammate.is_remote;
            team.post(
                teammate,
                if is_told { format!("{task}\n\n[At work now: {names}.]") } else { task.clone() },
            );
        }
        Ok(format!("At work now: {names}. Go on with your own, or `wait`.").into())
    }
}

#[derive(Deserialize, JsonSchema)]
struct Message {
    /// `coordinator`, or a name such as `worker-1`.
    to: String,
    text: String,
}

impl With<Message> {
    /// Absent for the coordinator.
    fn addressee(&self, bench: &Bench) -> Result<Option<Rc<Teammate>>> {
        let to = self.arguments.to.trim();
        if to.eq_ignore_ascii_case(bench.agent.as_deref().unwrap_or(COORDINATOR)) {
            return Err(Problem::new(Code::INVALID_ARGUMENT, format!("you are {to}"), "name another agent"));
        }
        (!to.eq_ignore_ascii_case(COORDINATOR)).then(|| self.team.teammate(to)).transpose()
    }
}

#[async_trait(?Send)]
impl Call for With<Message> {
    fn title(&self) -> String {
        format!("Message {}", self.arguments.to)
    }

    async fn request(&mut self, bench: &Bench) -> Result<Option<Request>> {
        if self.arguments.text.trim().is_empty() {
            return Err(Problem::new(Code::INVALID_ARGUMENT, "`text` is empty", "say what it should know"));
        }
        let Some(to) = self.addressee(bench)? else { return Ok(None) };
        if to.copy.is_some() && bench.is_planning() {
            return Err(planning::refusal());
        }
        Ok(leaving(Vec::from_iter(to.is_remote.then(|| (to.kind.clone(), &*self.arguments.text)))))
    }

    async fn run(self: Box<Self>, bench: &Bench, _: &str) -> Result<Done> {
        let (to, text) = (self.addressee(bench)?, &self.arguments.text);
        self.team.admit(1, to.as_ref().is_some_and(|to| !to.is_busy.get()).into())?;
        let title = format!("a message from {}", bench.agent.as_deref().unwrap_or(COORDINATOR));
        match to {
            None => self.team.tell_coordinator(&title, text),
            Some(to) if to.is_remote || bench.agent.is_none() => self.team.post(&to, text.clone()),
            Some(to) => self.team.post(&to, Fence::data(&title).around(text)),
        }
        Ok("Sent.".to_owned().into())
    }
}

#[derive(Deserialize, JsonSchema)]
struct Wait {}

#[async_trait(?Send)]
impl Call for With<Wait> {
    fn title(&self) -> String {
        "Wait for the team".into()
    }

    async fn run(self: Box<Self>, bench: &Bench, _: &str) -> Result<Done> {
        let member = bench.agent.as_deref().map(|name| self.team.teammate(name)).transpose()?;
        self.team.await_mail(member.as_deref()).await;
        let mail = member.as_ref().map_or(&self.team.inbox, |member| &member.inbox).take();
        Ok(mail.unwrap_or("Nobody else is at work, so no message can come.".into()).into())
    }
}

#[derive(Deserialize, JsonSchema)]
struct Merge {
    /// A name such as `worker-1`.
    from: String,
    #[serde(skip)]
    first_seen: OnceCell<Option<Rc<Work>>>,
}

impl With<Merge> {
    /// What the guard and the user judge. A message may set its writer going again meanwhile.
    fn work(&self) -> Option<&Rc<Work>> {
        let Merge { from, first_seen } = &self.arguments;
        first_seen.get_or_init(|| self.team.teammate(from).ok()?.work()).as_ref()
    }

    fn finished_work(&self, from: &Teammate) -> Result<Rc<Work>> {
        let work = from.work().filter(|_| !from.is_busy.get()).ok_or_else(|| nothing_to_merge(from))?;
        if !self.work().is_some_and(|seen| Rc::ptr_eq(seen, &work)) {
            let message = format!("{} has worked on since, and nothing was merged", from.name);
            return Err(Problem::new(Code::FILE_CHANGED, message, "call `merge` again"));
        }
        Ok(work)
    }
}

#[async_trait(?Send)]
impl Call for With<Merge> {
    fn title(&self) -> String {
        format!("Merge the work of {}", self.arguments.from)
    }

    fn usage(&self, bench: &Bench) -> ToolUse {
        let paths = self.work().into_iter().flat_map(|work| &work.paths);
        ToolUse::Edit { paths: paths.map(|path| bench.root.join(path).to_string_lossy().into()).collect() }
    }

    async fn request(&mut self, bench: &Bench) -> Result<Option<Request>> {
        let from = self.team.teammate(&self.arguments.from)?;
        let work = self.finished_work(&from)?;
        work.check(&bench.root)?;
        Ok(Some(Request {
            grant: Some("edit".into()),
            detail: work.unshown.join("\n"),
            changes: work.changes(&bench.root),
        }))
    }

    async fn run(self: Box<Self>, bench: &Bench, _: &str) -> Result<Done> {
        let from = self.team.teammate(&self.arguments.from)?;
        let work = self.finished_work(&from)?;
        from.copy.as_ref().ok_or_else(|| nothing_to_merge(&from))?.merge(&work, &bench.root)?;
        Ok(Done {
            text: format!("Merged {}.", some_of(&work.paths)),
            failed: false,
            changes: work.changes(&bench.root),
        })
    }
}

fn nothing_to_merge(from: &Teammate) -> Problem {
    let message = format!("{} has no finished work that is not merged", from.name);
    Problem::new(Code::INVALID_ARGUMENT, message, "`wait` for its report, or ask for one with `message`")
}
