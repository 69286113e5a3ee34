//! The running daemon as its methods see it: it gives each use case a thread, and does the waiting.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use app::{Call, Kernel};
use proto::limits::WAIT_MS;
use proto::method::{ALL, Caller, DaemonInfo, Events, Handshake, ListEvents, Method};
use proto::{PROTOCOL_VERSION, Problem, Result, VERSION};
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};

use crate::activity::Activity;

const DRIFT_PAUSE: Duration = Duration::from_millis(250);

pub struct Daemon {
    pub kernel: Arc<Kernel>,
    pub socket: PathBuf,
    /// Marked after each commit.
    pub events: watch::Sender<()>,
    pub stop: watch::Sender<bool>,
    pub activity: Activity,
}

pub type UseCase<M> = fn(&Kernel, &Call, M) -> Result<<M as Method>::Reply>;

impl Daemon {
    pub fn info(&self) -> DaemonInfo {
        DaemonInfo {
            protocol_version: PROTOCOL_VERSION,
            version: VERSION.into(),
            capabilities: ALL.iter().map(|method| method.name.into()).collect(),
            pid: std::process::id(),
            socket: self.socket.clone(),
            retiring: false,
        }
    }

    pub fn greet(&self, Handshake { successor }: Handshake) -> DaemonInfo {
        let version = |text: &str| semver::Version::parse(text).ok();
        let is_outdated = successor.as_deref().and_then(version) > version(VERSION);
        // This very call is the one in progress.
        let retiring = is_outdated && self.activity.calls() == 1 && !self.kernel.has_queued_work();
        if retiring {
            tracing::info!(successor, "making way for a newer version");
            self.stop.send_replace(true);
        }
        DaemonInfo { retiring, ..self.info() }
    }

    /// On a thread of its own: a handler is dropped when its client disconnects, and the work must not be.
    pub async fn run<M: Method>(
        &self,
        caller: Caller,
        params: M,
        use_case: impl FnOnce(&Kernel, &Call, M) -> Result<M::Reply> + Send + 'static,
    ) -> Result<M::Reply> {
        let kernel = self.kernel.clone();
        let work = tokio::task::spawn_blocking(move || kernel.call(caller, params, use_case));
        work.await.map_err(Problem::internal)?
    }

    /// An edit is no commit, so whoever follows drift has to look again now and then.
    pub async fn events_after(&self, caller: Caller, params: ListEvents) -> Result<Events> {
        let deadline = Instant::now() + Duration::from_millis(params.wait_ms.min(WAIT_MS));
        let has_any = |reply: &Events| !reply.events.is_empty();
        if !params.drift {
            return self.wait(params.wait_ms, caller, params, Kernel::events, has_any).await;
        }
        loop {
            let started = Instant::now();
            let reply = self.run(caller.clone(), params.clone(), Kernel::events).await?;
            if has_any(&reply) || Instant::now() >= deadline || *self.stop.borrow() {
                return Ok(reply);
            }
            // Where each look is a scan, looking takes at most a fifth of the time.
            let pause = (started.elapsed() * 4)
                .max(DRIFT_PAUSE)
                .min(deadline.saturating_duration_since(Instant::now()));
            let quiet = ListEvents { drift: false, ..params.clone() };
            self.wait(pause.as_millis() as u64, caller.clone(), quiet, Kernel::events, has_any).await?;
        }
    }

    /// Asks again after each commit, until the reply is `ready`, the time is up or the daemon stops.
    pub async fn wait<M: Method + Clone>(
        &self,
        wait_ms: u64,
        caller: Caller,
        params: M,
        use_case: UseCase<M>,
        ready: fn(&M::Reply) -> bool,
    ) -> Result<M::Reply> {
        let deadline = Instant::now() + Duration::from_millis(wait_ms.min(WAIT_MS));
        let (mut events, mut stop) = (self.events.subscribe(), self.stop.subscribe());
        loop {
            let reply = self.run(caller.clone(), params.clone(), use_case).await?;
            if ready(&reply) {
                return Ok(reply);
            }
            tokio::select! {
                _ = events.changed() => {}
                _ = stop.wait_for(|stop| *stop) => return Ok(reply),
                () = sleep_until(deadline) => return Ok(reply),
            }
        }
    }
}
