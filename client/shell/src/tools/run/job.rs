//! The shell's hold on one command of the daemon's.

use std::cell::Cell;
use std::fs::File;
use std::num::NonZeroU32;
use std::time::{Duration, Instant};

use proto::limits::{STREAMED_BYTES, WAIT_MS};
use proto::method::{AwaitJob, CancelJob, JobEnd, JobOutput, StartJob};
use proto::text::some_of;
use proto::{Code, Result, RunResult};
use tempfile::NamedTempFile;

use crate::bench::Bench;
use crate::signal::Event;
use crate::tool::Done;

/// Between two pieces of output, so that a chatty command comes in few events.
const PAUSE: Duration = Duration::from_millis(50);

pub struct Job {
    pub id: String,
    /// The daemon ends the command when this lock goes: on Ctrl-C, at the end, or when the shell is killed.
    _tether: File,
    /// How much of the output the model has been given.
    read: Cell<u64>,
}

impl Job {
    pub async fn start(
        bench: &Bench,
        argv: Vec<String>,
        network: bool,
        seconds: Option<u32>,
    ) -> Result<Self> {
        let client = bench.client();
        let folder = client.home().state();
        let unusable = |error| home::unusable(folder, &error);
        let (tether, path) = NamedTempFile::with_prefix_in("tether", folder).map_err(unusable)?.into_parts();
        tether.lock().map_err(unusable)?;
        let timeout_seconds = seconds.and_then(NonZeroU32::new);
        let started =
            client.call(StartJob { argv, network, timeout_seconds, tether: path.to_path_buf() }).await?;
        Ok(Self { id: started.job_id, _tether: tether, read: Cell::new(0) })
    }

    /// Shows the user its output, as that of the tool's call `id`, until it ends or `patience` does.
    pub async fn follow(&self, bench: &Bench, id: &str, patience: Option<Duration>) -> Result<()> {
        let (since, mut after, mut shown) = (Instant::now(), self.read.get(), 0);
        loop {
            let left = patience.map_or(Duration::MAX, |patience| patience.saturating_sub(since.elapsed()));
            let Some(JobOutput { state, output, next }) = self.output(bench, after, left).await? else {
                return Ok(());
            };
            if !output.is_empty() && shown <= STREAMED_BYTES {
                shown += output.len();
                let cut = if shown > STREAMED_BYTES {
                    "\n[… the rest is not shown as it comes …]\n"
                } else {
                    ""
                };
                bench.user.show(Event::ToolOutput { id: id.into(), text: output + cut });
            }
            if state.end.is_some() || left.is_zero() {
                return Ok(());
            }
            after = next;
            tokio::time::sleep(PAUSE).await;
        }
    }

    /// What the model has not been told yet, and whether that is all.
    pub async fn read(&self, bench: &Bench) -> Result<(Done, bool)> {
        let Some(JobOutput { state, mut output, next }) =
            self.output(bench, self.read.get(), Duration::ZERO).await?
        else {
            let text = "[interrupted: the daemon stopped, and its output is lost]".into();
            return Ok((Done { text, failed: true, ..Done::default() }, true));
        };
        self.read.set(next);
        if !output.is_empty() && !output.ends_with('\n') {
            output.push('\n');
        }
        let Some(end) = state.end else { return Ok((format!("{output}[still running]").into(), false)) };
        let mut text = format!("{output}[{}]", describe(&end));
        if let Some(warning) = warn(bench, &end) {
            text += &format!("\n{warning}");
        }
        Ok((Done { text, failed: end.result != RunResult::Pass, ..Done::default() }, true))
    }

    /// Returns once all its processes have ended.
    pub async fn cancel(&self, bench: &Bench) -> Result<()> {
        unless_lost(bench.client().call(CancelJob { job_id: self.id.clone() }).await).map(drop)
    }

    async fn output(&self, bench: &Bench, after: u64, wait: Duration) -> Result<Option<JobOutput>> {
        let wait_ms = wait.min(Duration::from_millis(WAIT_MS)).as_millis() as u64;
        unless_lost(bench.client().call(AwaitJob { job_id: self.id.clone(), after, wait_ms }).await)
    }
}

/// A job ends with its daemon, and the next one has never heard of it.
fn unless_lost<T>(reply: Result<T>) -> Result<Option<T>> {
    match reply {
        Err(problem) if problem.code == Code::UNKNOWN_JOB => Ok(None),
        reply => reply.map(Some),
    }
}

fn describe(end: &JobEnd) -> String {
    let parts = [end.exit_code.map(|code| format!("exit status {code}")), end.cause.clone()];
    parts.into_iter().flatten().collect::<Vec<_>>().join(": ")
}

fn warn(bench: &Bench, end: &JobEnd) -> Option<String> {
    let changed = Some(&end.changed_settings).filter(|paths| !paths.is_empty())?;
    let warning = format!(
        "{} changed while the command ran. Look at that, since it can make programs run outside the sandbox.",
        some_of(changed)
    );
    bench.user.notice(&warning);
    Some(warning)
}
