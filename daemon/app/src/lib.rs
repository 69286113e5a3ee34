//! The use cases, one module each, and the traits through which they reach the outside.
//!
//! Nothing here knows of SQL, the `git` program, sockets or an async runtime. Calls block; the server
//! gives each a thread, so that work finishes even when its client has gone.

mod archive;
mod baseline;
mod call;
mod carry;
mod changes;
mod clock;
mod context;
mod dashboard;
mod dismissals;
mod draft;
mod drift;
mod evidence;
mod findings;
mod fix;
mod gate;
mod guard;
mod inquiry;
mod jobs;
mod memory;
mod models;
mod policies;
pub mod ports;
mod prepare;
mod project;
mod providers;
mod queue;
mod read;
mod report;
mod reuse;
mod reviews;
mod sandbox;
mod scope;
pub mod snapshot;
mod stats;
mod status;
mod symbols;
mod traces;
mod transcripts;
mod trees;
mod trust;
mod turns;
mod upkeep;
mod worker;

use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use proto::{Problem, Result, UserConfig};

pub use crate::call::Call;
use crate::gate::Gate;
use crate::jobs::LiveJobs;
use crate::models::CoolDowns;
use crate::ports::{Analyser, Archives, CodeIndex, Collector, Git, Ledger, Runner, Surroundings};
use crate::queue::Queue;
use crate::reuse::SharedRuns;
use crate::reviews::OpenReviews;
use crate::transcripts::Transcripts;
use crate::trees::Trees;
use crate::turns::Turns;

/// What the kernel needs from outside.
pub struct Ports {
    pub git: Box<dyn Git>,
    pub ledger: Box<dyn Ledger>,
    pub archives: Box<dyn Archives>,
    pub runner: Box<dyn Runner>,
    pub surroundings: Box<dyn Surroundings>,
    /// Provider `native`.
    pub index: Box<dyn CodeIndex>,
    /// Provider `crg`.
    pub crg: Box<dyn Analyser>,
    pub collector: Box<dyn Collector>,
    /// Read anew each time, so that an edit needs no restart.
    pub user_config: Box<dyn Fn() -> Result<UserConfig> + Send + Sync>,
    /// Called after each commit that added events.
    pub on_events: Box<dyn Fn() + Send + Sync>,
}

pub struct Kernel {
    ports: Ports,
    reviews: OpenReviews,
    queue: Queue,
    /// By `requestId`.
    requests: Turns,
    trees: Trees,
    shared_runs: SharedRuns,
    transcripts: Transcripts,
    cool_downs: CoolDowns,
    gate: Gate,
    jobs: LiveJobs,
    /// Held from choosing the id of an entry of the memory to storing it.
    remembering: Mutex<()>,
    /// Held from looking for an earlier copy of a review to storing its import.
    importing: Mutex<()>,
    /// Shared by all that write objects which the ledger does not name yet, or copy them. `gc` holds it alone.
    stores: RwLock<()>,
    /// Why the queue stands still, while the ledger cannot be written.
    stall: Mutex<Option<Problem>>,
}

impl Kernel {
    /// Settles what the last daemon left running, and starts working through the queue.
    pub fn start(ports: Ports) -> Result<Arc<Self>> {
        let kernel = Arc::new(Self {
            ports,
            reviews: OpenReviews::default(),
            queue: Queue::default(),
            requests: Turns::default(),
            trees: Trees::default(),
            shared_runs: SharedRuns::default(),
            transcripts: Transcripts::default(),
            cool_downs: CoolDowns::default(),
            gate: Gate::default(),
            jobs: LiveJobs::default(),
            remembering: Mutex::default(),
            importing: Mutex::default(),
            stores: RwLock::default(),
            stall: Mutex::default(),
        });
        kernel.recover_queue()?;
        kernel.start_dispatcher()?;
        kernel.start_debouncer()?;
        Ok(kernel)
    }

    /// Interrupts running commands and waits until that is recorded. Waiting ones stay for the next daemon.
    pub fn stop(&self) {
        self.jobs.interrupt();
        self.queue.close();
        self.ports.collector.flush();
    }
}
