//! Hands spans, in batches, to a process of the client's program, which alone sees the collector and its key.

use std::env::consts::EXE_EXTENSION;
use std::io::{self, Seek, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Once};
use std::thread;
use std::time::Duration;

use app::ports::Collector;
use parking_lot::{Condvar, Mutex};
use proto::limits::WAITING_SPANS;
use proto::method::{SEND_TRACES, SpanBatch};
use proto::text::unwrapped;

const CLIENT: &str = "agent-review";
/// How long a span waits for others to share its request.
const GATHERING: Duration = Duration::from_secs(1);

pub struct SpanCourier {
    outbox: Arc<Outbox>,
    started: Once,
}

struct Outbox {
    scratch: PathBuf,
    waiting: Mutex<Option<SpanBatch>>,
    filled: Condvar,
}

impl SpanCourier {
    pub fn new(scratch: PathBuf) -> Self {
        let outbox = Outbox { scratch, waiting: Mutex::default(), filled: Condvar::new() };
        Self { outbox: Arc::new(outbox), started: Once::new() }
    }
}

impl Collector for SpanCourier {
    fn add(&self, SpanBatch { config, spans }: SpanBatch) {
        let mut waiting = self.outbox.waiting.lock();
        // Spans go only to the collector that was named when they were made.
        let earlier = waiting.take().filter(|earlier| earlier.config == config);
        let mut all = earlier.map(|earlier| earlier.spans).unwrap_or_default();
        all.extend(spans.into_iter().take(WAITING_SPANS - all.len()));
        *waiting = (!all.is_empty()).then_some(SpanBatch { config, spans: all });
        self.outbox.filled.notify_one();
        self.started.call_once(|| {
            let outbox = self.outbox.clone();
            warn_of(thread::Builder::new().name("traces".into()).spawn(move || outbox.work()).map(drop));
        });
    }

    fn flush(&self) {
        warn_of(self.outbox.send_off().map(drop));
    }
}

impl Outbox {
    /// One sender at a time, so that a silent collector costs one process.
    fn work(&self) {
        loop {
            self.filled.wait_while(&mut self.waiting.lock(), |waiting| waiting.is_none());
            thread::sleep(GATHERING);
            warn_of(self.send_off().and_then(|sender| sender.map_or(Ok(()), await_sender)));
        }
    }

    fn send_off(&self) -> io::Result<Option<Child>> {
        // Held until the sender has started, so that no batch is on its way when `flush` returns.
        let mut waiting = self.waiting.lock();
        let Some(batch) = waiting.take() else { return Ok(None) };
        // A file, unlike a pipe, takes all of it at once, and outlasts the daemon.
        let mut input = tempfile::tempfile_in(&self.scratch)?;
        input.write_all(&serde_json::to_vec(&batch)?)?;
        input.rewind()?;
        let mut command = Command::new(client_program());
        // A daemon that was started by hand may have these, and they would override the configuration.
        let overrides = std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"OTEL_"));
        overrides.for_each(|(name, _)| _ = command.env_remove(name));
        command.arg(SEND_TRACES).stdin(input).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().map(Some)
    }
}

fn await_sender(sender: Child) -> io::Result<()> {
    let output = sender.wait_with_output()?;
    let said = unwrapped(&String::from_utf8_lossy(&output.stderr));
    if output.status.success() { Ok(()) } else { Err(io::Error::other(said)) }
}

fn warn_of(sent: io::Result<()>) {
    if let Err(error) = sent {
        tracing::warn!(%error, "spans were dropped");
    }
}

fn client_program() -> PathBuf {
    let beside_us =
        std::env::current_exe().map(|own| own.with_file_name(CLIENT).with_extension(EXE_EXTENSION));
    beside_us.ok().filter(|path| path.is_file()).unwrap_or(CLIENT.into())
}
