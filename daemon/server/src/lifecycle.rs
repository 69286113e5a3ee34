//! Starting as the only daemon, and stopping without losing anything.

use std::fs::{File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use adapters::process::ProcessRunner;
use adapters::{Crg, GitProgram, LiveDisk, SpanCourier, SqliteLedger, TarArchives};
use app::{Kernel, Ports};
use file_rotate::compression::Compression;
use file_rotate::suffix::AppendCount;
use file_rotate::{ContentLimit, FileRotate};
use home::{Home, unusable};
use index::NativeIndex;
use proto::method::Startup;
use proto::{Problem, Result};
use tokio::sync::watch;

use crate::activity::Activity;
use crate::http;
use crate::methods::Daemon;
use crate::system::{self, Socket};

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
        let kernel = Kernel::start(ports(&home, events.clone())?)?;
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
        let allowed =
            tokio::task::spawn_blocking(move || kernel.tidy()).await.ok().flatten().filter(|_| may_exit);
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
        open_private(&home.log())?;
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

fn open_private(path: &Path) -> Result<File> {
    home::private_file().open(path).map_err(|error| unusable(path, &error))
}

fn ports(home: &Home, events: watch::Sender<()>) -> Result<Ports> {
    let [ledger, stores, scratch, workspaces, index, crg] =
        [adapters::LEDGER_FILE, adapters::STORES_FOLDER, "scratch", "workspaces", "index", "crg"]
            .map(|name| home.state().join(name));
    open_private(&ledger)?;
    let ledger = SqliteLedger::open(&ledger)?;
    if let Err(error) = adapters::remove(&scratch) {
        tracing::warn!(%error, "cannot clear what the last daemon left in the scratch folder");
    }
    home::create_private_folder(&stores)?;
    home::create_private_folder(&index)?;
    // Programs print the real path of their folder, which has to be recognised in their output.
    let real = |folder: PathBuf| {
        home::create_private_folder(&folder)?;
        dunce::canonicalize(&folder).map_err(|error| unusable(&folder, &error))
    };
    let (scratch, workspaces, crg) = (real(scratch)?, real(workspaces)?, real(crg)?);
    let user_config = home.user_config().to_owned();
    let signers = user_config.with_file_name("allowed_signers");
    let private = vec![home.state().into(), home.socket(), user_config.clone()];
    Ok(Ports {
        git: Box::new(GitProgram::new(stores, scratch.clone())),
        ledger: Box::new(ledger),
        archives: Box::new(TarArchives::new(scratch.clone(), signers.clone())),
        collector: Box::new(SpanCourier::new(scratch.clone())),
        runner: Box::new(ProcessRunner::new(scratch, workspaces, private)),
        surroundings: Box::new(LiveDisk::new(
            vec![home.state().into(), user_config.clone(), signers],
            home.socket(),
        )),
        index: Box::new(NativeIndex::new(index)),
        crg: Box::new(Crg::new(crg)),
        user_config: Box::new(move || adapters::read_user_config(&user_config)),
        on_events: Box::new(move || events.send_replace(())),
    })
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
