//! Runs a trusted command on a copy of the frozen bytes, or an approved one on the live tree, in the sandbox.

mod borrowed;
mod copy;
mod launch;
mod live;
mod reports;
mod settings;
mod site;
mod stage;
mod toolchain;
mod workspace;

use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Instant;

use app::ports::{Execution, LiveCommand, LiveRun, Runner, Stage, Stop};
use proto::method::SandboxSupport;
use proto::{Isolation, ResourceLimits, RunResult, SandboxConfig};

use self::launch::{Watch, launch};
use self::stage::Staged;
use self::toolchain::Toolchain;
use self::workspace::Workspaces;
use crate::files;
use crate::sandbox::{Grant, Plan, system};

const PROCESSES: u64 = 4096;
const FILE_SIZE_MIB: u64 = 8192;
const PROBE_SECONDS: u64 = 20;

pub struct ProcessRunner {
    scratch: PathBuf,
    workspaces: Workspaces,
    private: Vec<PathBuf>,
    sandboxes: OnceLock<Vec<SandboxSupport>>,
}

impl ProcessRunner {
    /// The first two folders hold no link in their paths. No command reaches anything in `private`.
    pub fn new(scratch: PathBuf, workspaces: PathBuf, private: Vec<PathBuf>) -> Self {
        Self { scratch, workspaces: Workspaces::new(workspaces), private, sandboxes: OnceLock::new() }
    }

    /// What is granted of the machine, and what is hidden. No variable or mount opens the daemon's own folders.
    fn walls(&self, toolchain: &Toolchain) -> (Vec<Grant>, Vec<PathBuf>) {
        let private: Vec<_> = self.private.iter().filter_map(|path| dunce::canonicalize(path).ok()).collect();
        let mut granted = toolchain.grants.clone();
        granted.retain(|grant| !private.iter().any(|folder| grant.source.starts_with(folder)));
        (granted, [private, toolchain.hidden.clone()].concat())
    }

    /// Really enters one, since no setting tells what a container or a security module will allow.
    fn probe(&self, isolation: Isolation) -> Result<(), String> {
        let scaffold = tempfile::tempdir_in(&self.scratch).map_err(|error| error.to_string())?;
        let Toolchain { grants, hidden, .. } = Toolchain::system();
        let plan = Plan {
            steps: Vec::new(),
            cwd: "/".into(),
            env: Default::default(),
            isolation,
            has_network: false,
            grants,
            hidden,
            limits: ResourceLimits::default(),
            scaffold: scaffold.path().into(),
        };
        let (stop, disguise) = (Stop::default(), Default::default());
        let watch = Watch {
            stop: &stop,
            since: Instant::now(),
            timeout_seconds: PROBE_SECONDS,
            disguise: &disguise,
            sinks: [None; 2],
        };
        let (run, _) = launch(&plan, &watch).map_err(|error| error.to_string())?;
        if run.result == RunResult::Pass {
            Ok(())
        } else {
            Err([run.cause.unwrap_or_default(), run.stderr].join(" ").trim().into())
        }
    }
}

impl Runner for ProcessRunner {
    fn sandboxes(&self) -> &[SandboxSupport] {
        let support = |&isolation| match self.probe(isolation) {
            Ok(()) => SandboxSupport {
                isolation,
                available: true,
                detail: system::describe(isolation),
                advice: None,
            },
            Err(detail) => SandboxSupport {
                isolation,
                available: false,
                detail,
                advice: Some(system::advise(isolation)),
            },
        };
        self.sandboxes.get_or_init(|| system::KINDS.iter().map(support).collect())
    }

    fn limits(&self, config: &SandboxConfig) -> ResourceLimits {
        let or = |set: Option<NonZeroU32>, default| set.map_or(default, |value| value.get().into());
        // Where memory cannot be counted, neither can processes.
        let memory = system::memory_mib();
        ResourceLimits {
            memory_mib: memory.map(|all| or(config.memory_mib, all / 4 * 3)),
            processes: memory.map(|_| or(config.processes, PROCESSES)),
            file_size_mib: cfg!(unix).then(|| or(config.file_size_mib, FILE_SIZE_MIB)),
        }
    }

    fn stage<'a>(&'a self, execution: &'a Execution<'a>) -> Box<dyn Stage + 'a> {
        Box::new(Staged::new(self, execution))
    }

    fn stage_live(&self, command: &LiveCommand) -> proto::Result<LiveRun> {
        live::stage(self, command)
    }

    fn tether(&self, path: &Path) -> proto::Result<Box<dyn FnOnce() + Send>> {
        live::tether(path)
    }
}
