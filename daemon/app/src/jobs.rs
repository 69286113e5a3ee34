//! Commands that the shell's agent runs on the live tree: outside the queue, and in memory alone.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use domain::output::Scroll;
use parking_lot::{Condvar, Mutex};
use proto::limits::{COMMAND_SECONDS, JOBS, WAIT_MS};
use proto::method::{AwaitJob, CancelJob, JobEnd, JobOutput, JobState, Jobs, ListJobs, StartJob};
use proto::{Code, Isolation, Problem, Result, RunResult, TOOLCHAIN_VARIABLES};

use crate::ports::{LiveCommand, LiveRun, OutputSink, Stop};
use crate::{Call, Kernel};

/// Oldest first.
#[derive(Default, Clone)]
pub(crate) struct LiveJobs(Arc<Mutex<Vec<Arc<LiveJob>>>>);

struct LiveJob {
    id: String,
    request_id: Option<String>,
    worktree: PathBuf,
    stop: Stop,
    progress: Mutex<(JobState, Scroll)>,
    advanced: Condvar,
}

impl Kernel {
    pub fn start_job(&self, call: &Call, params: StartJob) -> Result<JobState> {
        let timeout_seconds = params.timeout_seconds.map_or(COMMAND_SECONDS, |set| set.get().into());
        check(&params.argv, timeout_seconds)?;
        let (repository, sandbox) = (self.repository(call)?, (self.ports.user_config)()?.sandbox);
        let isolation = self.isolation(&sandbox)?;
        if isolation == Isolation::None && !sandbox.allow_unsandboxed {
            let hint = "`agent-review doctor` says how to get one; or set `sandbox.allowUnsandboxed`";
            return Err(Problem::new(Code::SANDBOX_UNAVAILABLE, "there is no sandbox to run it in", hint));
        }
        let (mut jobs, request_id) = (self.jobs.0.lock(), call.caller.request_id.clone());
        if let Some(first) = jobs.iter().find(|job| request_id.is_some() && job.request_id == request_id) {
            return Ok(first.state());
        }
        if jobs.len() >= JOBS {
            let message = format!("there are {JOBS} jobs already");
            return Err(Problem::new(Code::QUEUE_FULL, message, "stop some, or read those that have ended"));
        }
        let await_release = self.ports.runner.tether(&params.tether)?;
        let mut env = call.env().clone();
        env.retain(|name, _| TOOLCHAIN_VARIABLES.contains(&name.as_str()));
        let run = self.ports.runner.stage_live(&LiveCommand {
            repository: &repository,
            argv: &params.argv,
            env: &env,
            has_network: params.network,
            timeout_seconds,
            isolation,
            sandbox: &sandbox,
        })?;

        let id = uuid::Uuid::new_v4().to_string();
        let state = JobState { job_id: id.clone(), argv: params.argv, isolation, end: None };
        let job = Arc::new(LiveJob {
            id,
            request_id,
            worktree: repository.root,
            stop: Stop::default(),
            progress: Mutex::new((state.clone(), Scroll::default())),
            advanced: Condvar::new(),
        });
        let (running, held, all) = (job.clone(), job.clone(), self.jobs.clone());
        spawn(move || running.run(run))?;
        let watcher = spawn(move || {
            await_release();
            held.cancel();
            all.0.lock().retain(|job| job.id != held.id);
        });
        watcher.inspect_err(|_| job.stop.cancel())?;
        jobs.push(job);
        Ok(state)
    }

    pub fn await_job(&self, _: &Call, AwaitJob { job_id, after, wait_ms }: AwaitJob) -> Result<JobOutput> {
        let (job, patience) = (self.jobs.find(&job_id)?, Duration::from_millis(wait_ms.min(WAIT_MS)));
        let mut progress = job.progress.lock();
        let is_quiet =
            |(state, scroll): &mut (JobState, Scroll)| state.end.is_none() && scroll.end() <= after;
        job.advanced.wait_while_for(&mut progress, is_quiet, patience);
        let (state, scroll) = &*progress;
        Ok(JobOutput { state: state.clone(), output: scroll.after(after), next: scroll.end() })
    }

    pub fn list_jobs(&self, call: &Call, _: ListJobs) -> Result<Jobs> {
        let (root, all) = (self.repository(call)?.root, self.jobs.all());
        Ok(Jobs { jobs: all.iter().filter(|job| job.worktree == root).map(|job| job.state()).collect() })
    }

    pub fn cancel_job(&self, _: &Call, params: CancelJob) -> Result<JobState> {
        Ok(self.jobs.find(&params.job_id)?.cancel())
    }
}

fn check(argv: &[String], timeout_seconds: u64) -> Result<()> {
    let fault = match argv {
        [] => "`argv` is empty".into(),
        _ if argv.iter().any(|word| word.contains('\0')) => "the command holds a NUL character".into(),
        _ if timeout_seconds > COMMAND_SECONDS => format!("`timeoutSeconds` is at most {COMMAND_SECONDS}"),
        _ => return Ok(()),
    };
    Err(Problem::new(Code::INVALID_ARGUMENT, fault, "correct that and call again"))
}

fn spawn(work: impl FnOnce() + Send + 'static) -> Result<()> {
    thread::Builder::new().name("job".into()).spawn(work).map(drop).map_err(Problem::internal)
}

impl LiveJobs {
    /// Ended ones count too, since someone has yet to read them.
    pub fn is_empty(&self) -> bool {
        self.0.lock().is_empty()
    }

    pub fn interrupt(&self) {
        let all = self.all();
        all.iter().for_each(|job| job.stop.interrupt());
        all.iter().for_each(|job| drop(job.cancel()));
    }

    fn all(&self) -> Vec<Arc<LiveJob>> {
        self.0.lock().clone()
    }

    fn find(&self, id: &str) -> Result<Arc<LiveJob>> {
        self.all().into_iter().find(|job| job.id == id).ok_or_else(|| {
            let message = format!("there is no job `{}`", proto::text::shorten(id, 60));
            Problem::new(
                Code::UNKNOWN_JOB,
                message,
                "a job is forgotten with its tether, and with its daemon",
            )
        })
    }
}

impl LiveJob {
    fn run(&self, run: LiveRun) {
        // Whoever waits has to hear of an end, whatever happens.
        let end = catch_unwind(AssertUnwindSafe(|| run(&self.stop, self)));
        let end = end.unwrap_or_else(|_| Err(Problem::internal("the runner panicked")));
        self.progress.lock().0.end = Some(end.unwrap_or_else(|problem| JobEnd {
            result: RunResult::Error,
            exit_code: None,
            cause: Some(problem.message),
            changed_settings: Vec::new(),
        }));
        self.advanced.notify_all();
    }

    fn state(&self) -> JobState {
        self.progress.lock().0.clone()
    }

    /// Returns once every process has ended.
    fn cancel(&self) -> JobState {
        self.stop.cancel();
        let mut progress = self.progress.lock();
        self.advanced.wait_while(&mut progress, |(state, _)| state.end.is_none());
        progress.0.clone()
    }
}

impl OutputSink for LiveJob {
    fn write(&self, text: String) {
        self.progress.lock().1.push(&text);
        self.advanced.notify_all();
    }
}
