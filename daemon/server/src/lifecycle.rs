//! Starting as the only daemon, and stopping without losing anything.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use adapters::process::ProcessRunner;
use adapters::{GitProgram, SqliteLedger};
use app::{Kernel, Ports};
use file_rotate::compression::Compression;
use file_rotate::suffix::AppendCount;
use file_rotate::{ContentLimit, FileRotate};
use home::{Home, unusable};
use proto::method::Startup;
use proto::{Problem, Result};
use tokio::net::UnixListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;

use crate::activity::Activity;
use crate::http;
use crate::methods::Daemon;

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
    rustix::process::umask(rustix::fs::Mode::from_raw_mode(0o022));
    let logs = tracing_subscriber::fmt().with_target(false).with_max_level(tracing::Level::INFO);
    if detach {
        rustix::process::setsid().map_err(Problem::internal)?;
        open_private(&home.log())?;
        let mut private = File::options();
        private.read(true).create(true).append(true).mode(0o600);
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
    File::options().create(true).append(true).mode(0o600).open(path).map_err(|error| unusable(path, &error))
}

fn ports(home: &Home, events: watch::Sender<()>) -> Result<Ports> {
    let [ledger, stores, scratch, workspaces] =
        [adapters::LEDGER_FILE, adapters::STORES_FOLDER, "scratch", "workspaces"]
            .map(|name| home.state().join(name));
    open_private(&ledger)?;
    let ledger = SqliteLedger::open(&ledger)?;
    if let Err(error) = adapters::remove(&scratch) {
        tracing::warn!(%error, "cannot clear what the last daemon left in the scratch folder");
    }
    home::create_private_folder(&stores)?;
    // Programs print the real path of their folder, which has to be recognised in their output.
    let real = |folder: PathBuf| {
        home::create_private_folder(&folder)?;
        folder.canonicalize().map_err(|error| unusable(&folder, &error))
    };
    let (scratch, workspaces) = (real(scratch)?, real(workspaces)?);
    let user_config = home.user_config().to_owned();
    let private = vec![home.state().into(), home.socket(), user_config.clone()];
    Ok(Ports {
        git: Box::new(GitProgram::new(stores, scratch.clone())),
        ledger: Box::new(ledger),
        runner: Box::new(ProcessRunner::new(scratch, workspaces, private)),
        user_config: Box::new(move || adapters::read_user_config(&user_config)),
        on_events: Box::new(move || events.send_replace(())),
    })
}

fn stop_requests(stop: &watch::Sender<bool>) -> Result<impl Future<Output = ()> + use<>> {
    let mut terminate = signal(SignalKind::terminate()).map_err(Problem::internal)?;
    let mut interrupt = signal(SignalKind::interrupt()).map_err(Problem::internal)?;
    let mut stop = stop.subscribe();
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
            _ = stop.wait_for(|stop| *stop) => {}
        }
    })
}

struct Socket {
    listener: UnixListener,
    address: Address,
}

/// The socket's file, which is removed on drop if it is still ours.
struct Address {
    path: PathBuf,
    inode: u64,
}

impl Socket {
    fn bind(path: PathBuf) -> Result<Self> {
        home::create_private_folder(path.parent().unwrap_or(&path))?;
        let bind = || {
            // Only the holder of the lock gets here, so a file that is in the way belongs to a dead daemon.
            fs::remove_file(&path)
                .or_else(|e| if e.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(e) })?;
            let listener = UnixListener::bind(&path)?;
            fs::set_permissions(&path, fs::Permissions::from_mode(0o600))?;
            Ok(Self { listener, address: Address { inode: fs::metadata(&path)?.ino(), path: path.clone() } })
        };
        bind().map_err(|error| unusable(&path, &error))
    }
}

impl Address {
    fn is_ours(&self) -> bool {
        fs::metadata(&self.path).is_ok_and(|file| file.ino() == self.inode)
    }

    /// A daemon that nobody can reach must give up the lock, or no other could start.
    async fn lost(&self) {
        while self.is_ours() {
            tokio::time::sleep(Duration::from_secs(2)).await;
        }
    }
}

impl Drop for Address {
    fn drop(&mut self) {
        if self.is_ours() {
            let _ = fs::remove_file(&self.path);
        }
    }
}
