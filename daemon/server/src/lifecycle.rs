//! Starting as the only daemon, and stopping without losing anything.

use std::fs::TryLockError;
use std::io::{self, Write};
use std::sync::Arc;
use std::time::Duration;

use app::Kernel;
use file_rotate::compression::Compression;
use file_rotate::suffix::AppendCount;
use file_rotate::{ContentLimit, FileRotate};
use home::{Home, unusable};
use proto::method::Startup;
use proto::{Problem, Result};
use tokio::sync::watch;

use crate::activity::Activity;
use crate::daemon::Daemon;
use crate::system::{self, Socket};
use crate::{http, wiring};

/// How long calls in progress get to finish after a stop.
const GRACE: Duration = Duration::from_secs(20);
const TIDY_PAUSE: Duration = Duration::from_secs(30);
const LOG_BYTES: usize = 4 << 20;
const OLD_LOGS: usize = 2;

/// Whether the daemon ran and stopped in good order.
pub fn run(detach: bool) -> bool {
    let report = |startup: Startup| match (&startup, detach) {
        // The client may have gone, which is no reason to stop.
        (_, true) => drop(writeln!(io::stdout(), "{}", serde_json::json!(startup))),
        (Startup::Listening, false) => {}
        (Startup::Taken, false) => {
            eprintln!("error: a daemon is already running\nhint: run `agent-review daemon stop` first")
        }
        (Startup::Failed(problem), false) => eprintln!("error: {problem}\nhint: {}", problem.hint),
    };
    match serve(detach, || report(Startup::Listening)) {
        Ok(true) => return true,
        Ok(false) => report(Startup::Taken),
        Err(problem) => report(Startup::Failed(problem)),
    }
    false
}

/// `false` if another daemon holds the lock.
fn serve(detach: bool, listening: impl FnOnce()) -> Result<bool> {
    let home = Home::locate()?;
    let lock = home.open_lock()?;
    match lock.try_lock() {
        Ok(()) => {}
        Err(TryLockError::WouldBlock) => return Ok(false),
        Err(TryLockError::Error(error)) => return Err(unusable(home.state(), &error)),
    }
    settle_in(&home, detach)?;

    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build();
    let runtime = runtime.map_err(Problem::internal)?;
    let served = runtime.block_on(async {
        let socket = Socket::bind(home.socket())?;
        let (events, stop) = (watch::Sender::new(()), watch::Sender::new(false));
        let kernel = Kernel::start(wiring::ports(&home, events.clone())?)?;
        let daemon = Arc::new(Daemon {
            kernel: kernel.clone(),
            socket: socket.address.path.clone(),
            events,
            stop: stop.clone(),
            activity: Activity::new(),
        });
        let asked_to_stop = stop_requests(&stop)?;
        let server = tokio::spawn(http::serve(socket.listener, daemon.clone()));
        tracing::info!(version = proto::VERSION, pid = std::process::id(), "listening");
        listening();

        tokio::select! {
            () = asked_to_stop => tracing::info!("stopping"),
            () = idle(&daemon, detach) => tracing::info!("stopping, since nobody has called for a while"),
            () = socket.address.lost() => tracing::warn!("stopping, since the socket was removed"),
        }
        drop(socket.address);
        tokio::task::spawn_blocking(move || kernel.stop()).await.map_err(Problem::internal)?;
        stop.send_replace(true);
        if tokio::time::timeout(GRACE, server).await.is_err() {
            tracing::warn!("stopping with calls still in progress");
        }
        Ok(true)
    });
    runtime.shutdown_background();
    // The ledger stays open until the process ends, so the lock has to last as long.
    std::mem::forget(lock);
    served.inspect_err(|problem| tracing::error!(%problem, "cannot serve"))
}

/// Tidies up now and then, and returns once the daemon has been idle for as long as the user allows.
/// One that was started by hand or by a service manager stays.
async fn idle(daemon: &Daemon, may_exit: bool) {
    loop {
        let kernel = daemon.kernel.clone();
        let tidy = move || {
            let allowed = kernel.tidy();
            adapters::return_freed_memory();
            allowed
        };
        let allowed = tokio::task::spawn_blocking(tidy).await.ok().flatten().filter(|_| may_exit);
        if daemon.kernel.has_queued_work() {
            drop(daemon.activity.enter());
        }
        if allowed.is_some_and(|allowed| daemon.activity.idle_time() >= allowed) {
            return;
        }
        tokio::time::sleep(allowed.map_or(TIDY_PAUSE, |allowed| TIDY_PAUSE.min(allowed / 4))).await;
    }
}

/// Lets go of everything that came from whoever happened to start the daemon.
fn settle_in(home: &Home, detach: bool) -> Result<()> {
    std::env::set_current_dir("/").map_err(Problem::internal)?;
    system::leave_caller(detach).map_err(Problem::internal)?;
    let logs = tracing_subscriber::fmt().with_target(false).with_max_level(tracing::Level::INFO);
    if detach {
        wiring::create_private(&home.log())?;
        let mut private = home::private_file();
        private.read(true);
        let limit = ContentLimit::BytesSurpassed(LOG_BYTES);
        let log =
            FileRotate::new(home.log(), AppendCount::new(OLD_LOGS), limit, Compression::None, Some(private));
        logs.with_writer(std::sync::Mutex::new(log)).init();
    } else {
        logs.with_writer(io::stderr).init();
    }
    std::panic::set_hook(Box::new(|panic| tracing::error!(%panic)));
    Ok(())
}

fn stop_requests(stop: &watch::Sender<bool>) -> Result<impl Future<Output = ()> + use<>> {
    let signalled = system::stop_signals().map_err(Problem::internal)?;
    let mut stop = stop.subscribe();
    Ok(async move {
        tokio::select! {
            () = signalled => {}
            _ = stop.wait_for(|stop| *stop) => {}
        }
    })
}
