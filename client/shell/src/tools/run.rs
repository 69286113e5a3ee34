//! `run` and `job`: commands on the live tree, which the daemon runs in its sandbox.

mod job;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::rc::Rc;
use std::time::Duration;

use async_trait::async_trait;
use proto::method::{Examine, ListJobs};
use proto::text::{shorten, unwrapped};
use proto::{Code, Isolation, Problem, Result, ToolUse};
use schemars::JsonSchema;
use serde::Deserialize;

use self::job::Job;
use crate::bench::Bench;
use crate::signal::ToolKind;
use crate::tool::{Call, Done, Request, Tool};

const DEFAULT_SECONDS: u32 = 120;
/// Long enough to hear of a command that cannot start.
const FIRST_LOOK: Duration = Duration::from_millis(500);
const TITLE_CHARS: usize = 100;

const RUN: &str = "Run a bash command in the worktree's root, in a sandbox. It may write in the worktree, and read \
    toolchains and Git's history. It cannot commit or stage, and has no input, no network unless you ask, and none of \
    the user's variables. Nothing outside the worktree, not even /tmp or the folder, carries over to the next command, \
    and whatever it started ends with it. One command reaches another's server only if both have `network`.";
const UNDER_LANDLOCK: &str = "\n# Landlock cannot close .git or .agent-review. Git's config and hooks are put back,\n\
    # but a hostile command could get out of the sandbox through them.";
const JOB: &str = "Read, wait for or stop a command that `run` started in the background, or list them.";

pub fn tools() -> [Tool; 2] {
    [Tool::of::<Run>("run", ToolKind::Execute, RUN), Tool::of::<Attend>("job", ToolKind::Execute, JOB)]
}

/// One agent's commands in the background, by the number that it knows each by.
#[derive(Default)]
pub struct Jobs {
    open: RefCell<BTreeMap<u32, (String, Rc<Job>)>>,
    started: Cell<u32>,
}

impl Jobs {
    pub fn is_empty(&self) -> bool {
        self.open.borrow().is_empty()
    }
}

/// A job ends with its daemon, so none runs if that cannot be asked.
pub async fn has_running_jobs(bench: &Bench) -> bool {
    let is_own = |id: &str| bench.jobs.open.borrow().values().any(|(_, job)| job.id == id);
    !bench.jobs.is_empty()
        && (bench.client().call(ListJobs {}).await)
            .is_ok_and(|known| known.jobs.iter().any(|state| state.end.is_none() && is_own(&state.job_id)))
}

/// What an approval has to say below any command.
pub async fn remarks(bench: &Bench, network: bool) -> Result<String> {
    let machine = bench.client().call(Examine {}).await?;
    if !machine.runs_planned_checks {
        let hint =
            "`agent-review doctor` says how to get one; or the user may set `sandbox.allowUnsandboxed`";
        return Err(Problem::new(Code::SANDBOX_UNAVAILABLE, "there is no sandbox to run it in", hint));
    }
    let sandbox = match machine.isolation {
        Isolation::None => "\n# With no sandbox: it has all your rights.",
        Isolation::Landlock => UNDER_LANDLOCK,
        Isolation::Namespace | Isolation::Seatbelt => "",
    };
    Ok([sandbox, if network { "\n# With the network." } else { "" }].concat())
}

/// Runs a program to its end, and asks nobody. Dropping the future ends it.
pub async fn execute(
    bench: &Bench,
    id: &str,
    argv: Vec<String>,
    network: bool,
    seconds: Option<u32>,
) -> Result<Done> {
    let job = Job::start(bench, argv, network, Some(seconds.unwrap_or(DEFAULT_SECONDS))).await?;
    job.follow(bench, id, None).await?;
    Ok(job.read(bench).await?.0)
}

/// Returns once this agent's commands have ended, so that none writes any more.
pub async fn end_jobs(bench: &Bench) {
    for (_, job) in bench.jobs.open.take().into_values() {
        // It ends all the same, when it is dropped.
        let _ = job.cancel(bench).await;
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Run {
    command: String,
    /// Ask for the whole network.
    #[serde(default)]
    network: bool,
    /// Return at once with a number for `job`.
    #[serde(default)]
    background: bool,
    /// Default: 120, or a day in the background.
    timeout_seconds: Option<NonZeroU32>,
}

#[async_trait(?Send)]
impl Call for Run {
    fn title(&self) -> String {
        format!("Run {}", in_one_line(&self.command))
    }

    fn usage(&self, bench: &Bench) -> ToolUse {
        ToolUse::Shell { command: self.command.clone(), folder: Some(bench.root.to_string_lossy().into()) }
    }

    async fn request(&mut self, bench: &Bench) -> Result<Option<Request>> {
        let command = self.command.trim();
        if command.is_empty() {
            return Err(Problem::new(Code::INVALID_ARGUMENT, "`command` is empty", "give a command of bash"));
        }
        let remarks =
            remarks(bench, self.network).await? + if self.background { "\n# In the background." } else { "" };
        // The whole text: any argument can make a harmless program run another.
        let grant = format!("{}:{command}", if self.network { "network" } else { "run" });
        Ok(Some(Request { grant: Some(grant), detail: format!("{command}{remarks}"), changes: Vec::new() }))
    }

    async fn run(self: Box<Self>, bench: &Bench, id: &str) -> Result<Done> {
        // One pipe keeps the two streams in order.
        let argv = vec!["bash".into(), "-c".into(), format!("exec 2>&1; {}", self.command.trim())];
        let seconds = self.timeout_seconds.map(NonZeroU32::get);
        if !self.background {
            return execute(bench, id, argv, self.network, seconds).await;
        }
        let job = Rc::new(Job::start(bench, argv, self.network, seconds).await?);
        job.follow(bench, id, Some(FIRST_LOOK)).await?;
        let number = bench.jobs.started.get() + 1;
        bench.jobs.started.set(number);
        bench.jobs.open.borrow_mut().insert(number, (in_one_line(&self.command), job.clone()));
        report(bench, number, &job).await
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Attend {
    action: Action,
    /// The number that `run` gave.
    job: Option<u32>,
    /// How long to `wait`. Default: 120.
    timeout_seconds: Option<NonZeroU32>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Action {
    Output,
    Wait,
    Stop,
    List,
}

#[async_trait(?Send)]
impl Call for Attend {
    fn title(&self) -> String {
        let verb = match self.action {
            Action::Output => "Read",
            Action::Wait => "Wait for",
            Action::Stop => "Stop",
            Action::List => return "List jobs".into(),
        };
        self.job.map_or(format!("{verb} a job"), |number| format!("{verb} job {number}"))
    }

    async fn run(self: Box<Self>, bench: &Bench, id: &str) -> Result<Done> {
        if let Action::List = self.action {
            return list(bench).await;
        }
        let found =
            self.job.and_then(|number| Some((number, bench.jobs.open.borrow().get(&number)?.1.clone())));
        let Some((number, job)) = found else {
            let hint =
                "`list` shows them; a job is forgotten once its end was read, and when the shell exits";
            return Err(Problem::new(Code::UNKNOWN_JOB, "`job` is not the number of a job of yours", hint));
        };
        let seconds = self.timeout_seconds.map_or(DEFAULT_SECONDS, NonZeroU32::get);
        match self.action {
            Action::Wait => job.follow(bench, id, Some(Duration::from_secs(seconds.into()))).await?,
            Action::Stop => job.cancel(bench).await?,
            Action::Output | Action::List => {}
        }
        let done = report(bench, number, &job).await?;
        Ok(Done { failed: done.failed && !matches!(self.action, Action::Stop), ..done })
    }
}

async fn report(bench: &Bench, number: u32, job: &Job) -> Result<Done> {
    let (done, has_ended) = job.read(bench).await?;
    if has_ended {
        bench.jobs.open.borrow_mut().remove(&number);
    }
    Ok(Done { text: format!("Job {number}:\n{}", done.text), ..done })
}

async fn list(bench: &Bench) -> Result<Done> {
    let known = bench.client().call(ListJobs {}).await?.jobs;
    let open = bench.jobs.open.borrow();
    let lines = open.iter().map(|(number, (command, job))| {
        let runs = known.iter().any(|state| state.job_id == job.id && state.end.is_none());
        format!("{number} ({}): {command}\n", if runs { "running" } else { "ended" })
    });
    Ok(if open.is_empty() { "You have no jobs.".to_owned() } else { lines.collect() }.into())
}

fn in_one_line(command: &str) -> String {
    shorten(&unwrapped(command), TITLE_CHARS).into_owned()
}
