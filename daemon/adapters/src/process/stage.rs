//! One command on one layout: what it takes from this machine, and running it there.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::time::Instant;
use std::{fs, io};

use app::ports::{Execution, OutputSink, Runner, Stage};
use domain::dependencies::Installed;
use domain::observe::{self, Finished, Observed, Setting};
use domain::{digest, invocation};
use proto::limits::TEXT_BYTES;
use proto::{Digest, Isolation, Mode, Parser, Problem, RepoPath, Result, Run};

use super::borrowed::{self, Borrowed};
use super::copy::{Content, Contents, Copy};
use super::files::{Stamp, below};
use super::launch::{Watch, launch};
use super::site::Site;
use super::toolchain::Toolchain;
use super::{ProcessRunner, reports};
use crate::sandbox::{Access, Plan, program_at};
use crate::storage;

const PYTHON: &str = if cfg!(windows) { "python" } else { "python3" };
const REPORT_FILE: &str = "agent-review-report";

pub struct Staged<'a> {
    runner: &'a ProcessRunner,
    execution: &'a Execution<'a>,
    toolchain: Toolchain,
    borrowed: Borrowed,
    /// The virtual environment that the command's Python would be from.
    environment: Option<PathBuf>,
    /// Of every installed file.
    installed: u64,
}

impl<'a> Staged<'a> {
    pub fn new(runner: &'a ProcessRunner, execution: &'a Execution<'a>) -> Self {
        let Execution { command, job, repository, .. } = execution;
        let borrowed = Borrowed::find(execution);
        let mut toolchain = Toolchain::find(&job.env, &repository.root);
        borrowed.0.values().for_each(|folder| toolchain.add_interpreter_of(folder));

        toolchain.allow(&execution.sandbox.read, Access::Read);
        toolchain.allow(&command.mounts, Access::Connect);
        toolchain.allow_network(execution.has_network);
        let mut staged = Self { runner, execution, toolchain, borrowed, environment: None, installed: 0 };
        staged.environment = staged.find_environment();
        let outside_environment = staged
            .environment
            .iter()
            .filter(|folder| !staged.borrowed.0.values().any(|real| real == *folder));
        let files = staged
            .borrowed
            .0
            .values()
            .chain(outside_environment)
            .flat_map(|folder| borrowed::installed_files(folder));
        staged.installed = stamp_all(
            files
                .filter(|entry| !entry.file_type().is_dir())
                .filter_map(|entry| Some((entry.metadata().ok()?, entry.into_path()))),
        );
        staged
    }

    fn find_environment(&self) -> Option<PathBuf> {
        let Execution { command, repository, .. } = self.execution;
        let own = self
            .borrowed
            .environment(&command.folder())
            .filter(|_| command.project_tools)
            .map(|(_, real)| real.clone());
        let named = command
            .argv
            .first()
            .filter(|program| program.contains('/'))
            .map(|program| below(&repository.root, &command.folder()).join(program));
        let python = named.or_else(|| self.on_path(PYTHON));
        own.or_else(|| dunce::canonicalize(python?.parent()?.parent()?).ok())
            .filter(|folder| folder.join("pyvenv.cfg").is_file())
    }

    fn on_path(&self, program: &str) -> Option<PathBuf> {
        let folders = self.execution.job.env.get("PATH").into_iter().flat_map(std::env::split_paths);
        folders.map(|folder| folder.join(program)).filter(|path| path.is_absolute()).find_map(program_at)
    }

    fn contents(&self, site: &Site) -> Contents {
        let Execution { layout, command, repository, .. } = self.execution;
        let frozen = layout.tree.files.iter().map(|(path, (mode, id))| {
            (
                path.clone(),
                if *mode == Mode::Submodule { Content::Folder } else { Content::Frozen(*mode, id.clone()) },
            )
        });
        let mut contents: Contents = frozen.collect();
        for (path, bytes) in &layout.overlay {
            let is_executable = matches!(contents.get(path), Some(Content::Frozen(Mode::Executable, _)));
            contents.insert(path.clone(), Content::Bytes { bytes: bytes.clone(), is_executable });
        }
        contents.extend(if site.remaps {
            self.borrowed.mount_points()
        } else {
            self.borrowed.clones(&repository.root, &site.tree.real)
        });
        // Scripts look for what Cargo built in its usual place.
        let target = command.folder().join("target");
        if layout.has(&command.folder().join("Cargo.toml"))
            && layout.may_borrow(&target)
            && !contents.contains_key(&target)
        {
            contents.insert(target, Content::Link(site.cache.seen.join("cargo")));
        }
        contents
    }

    fn plan(&self, site: &Site) -> Plan {
        let Execution { command, repository, .. } = self.execution;
        let outside_environment =
            self.environment.as_deref().filter(|folder| !folder.starts_with(&repository.root));
        let live = [&repository.root, &repository.git_dir, &repository.common_dir];
        let (granted, hidden) = self.runner.walls(&self.toolchain);
        Plan {
            steps: Vec::new(),
            cwd: below(&site.tree.seen, &command.folder()),
            env: site.variables(self.execution, &self.borrowed, outside_environment),
            isolation: self.execution.isolation,
            has_network: self.execution.has_network,
            grants: [granted, site.grants(&self.borrowed)].concat(),
            hidden: hidden.iter().chain(live).cloned().collect(),
            limits: self.runner.limits(self.execution.sandbox),
            scaffold: site.scaffold(),
        }
    }

    fn run_batches(
        &self,
        batches: &[Vec<Vec<String>>],
        site: &Site,
        copy: &Copy,
        output: &dyn OutputSink,
    ) -> io::Result<Option<Observed>> {
        let Execution { command, layout, repository, stop, isolation, .. } = *self.execution;
        let (disguise, root, live) = (
            site.disguise(self.execution, &self.toolchain),
            site.tree.seen.to_string_lossy(),
            repository.root.to_string_lossy(),
        );
        let is_walled_off = matches!(isolation, Isolation::Landlock | Isolation::Seatbelt);
        let setting = Setting {
            command,
            layout,
            root: &root,
            denied_root: is_walled_off.then_some(&live),
            disguise: &disguise,
        };
        let prints_data = !invocation::writes_reports(command)
            && command.parser.is_some_and(|p| !matches!(p, Parser::Libtest | Parser::Regex | Parser::Tsc));
        let sinks = [(!prints_data).then_some(output), Some(output)];
        let watch = Watch {
            stop,
            since: Instant::now(),
            timeout_seconds: command.timeout_seconds,
            disguise: &disguise,
            sinks,
        };

        let (mut plan, report) = (self.plan(site), site.temporary.seen.join(REPORT_FILE));
        let mut all: Option<Observed> = None;
        for steps in batches {
            let fill = |word: &String| word.replace(invocation::REPORT, &report.to_string_lossy());
            plan.steps = steps.iter().map(|argv| argv.iter().map(fill).collect()).collect();
            let (run, streams) = launch(&plan, &watch)?;
            let run = Run { borrowed: self.borrowed.0.keys().cloned().collect(), ..run };
            let reports = reports::take(&site.temporary.real.join(REPORT_FILE), &command.reports, copy);
            let observed = observe::observe(&setting, Finished { run, streams, reports });
            let has_answer = observed.run.result.is_answer();
            all = all.into_iter().chain([observed]).reduce(Observed::and);
            if !has_answer {
                break;
            }
        }
        Ok(all)
    }
}

impl Stage for Staged<'_> {
    fn fingerprint(&self) -> Digest {
        let programs = self.execution.command.steps().filter_map(|argv| self.on_path(argv.first()?));
        let programs = programs.chain(
            self.execution
                .command
                .steps()
                .flatten()
                .map(PathBuf::from)
                .filter(|path| path.is_absolute() && path.is_file()),
        );
        let landmarks =
            self.toolchain.landmarks().into_iter().chain(programs).collect::<std::collections::BTreeSet<_>>();
        let toolchain =
            stamp_all(landmarks.into_iter().filter_map(|path| Some((fs::metadata(&path).ok()?, path))));
        digest::of_bytes(format!("{toolchain} {} {:?}", self.installed, self.toolchain.settings))
    }

    fn working_tree_file(&self, path: &RepoPath) -> Option<Vec<u8>> {
        crate::read_start(&below(&self.execution.repository.root, path), TEXT_BYTES as usize).ok()?
    }

    fn run(&self, batches: &[Vec<Vec<String>>], output: &dyn OutputSink) -> Result<Observed> {
        let Execution { repository, workspace, layout, snapshot, command, .. } = self.execution;
        let lease = self.runner.workspaces.lease(&repository.root, workspace)?;
        let mut copy = lease.0.copy.lock();
        let scratch = &self.runner.scratch;
        let (isolation, root) = (self.execution.isolation, &repository.root);
        let site = Site::new(isolation, root, &self.toolchain, scratch, &copy.root, &lease.0.cache)
            .map_err(storage(scratch))?;
        let borrowed: Vec<_> = self.borrowed.0.keys().collect();
        let key = digest::of(&(
            layout.key(),
            borrowed,
            command.folder(),
            (!site.remaps).then(|| self.installed.to_string()),
        ));
        let refill = || {
            lease.0.drop_final_outputs();
            Ok(self.contents(&site))
        };
        copy.fill(key, refill, snapshot)?;

        let observed = self.run_batches(batches, &site, &copy, output);
        let observed =
            observed.map_err(|error| Problem::internal(format!("cannot supervise the command: {error}")))?;
        observed.ok_or_else(|| Problem::internal("there was nothing to run"))
    }
}

impl Installed for Staged<'_> {
    fn node_package(&self, folder: &RepoPath, name: &str) -> Option<String> {
        self.borrowed.node_package(folder, name)
    }

    fn python_packages(&self) -> BTreeMap<String, String> {
        self.environment.as_deref().map(borrowed::python_packages).unwrap_or_default()
    }
}

/// The same in any order.
fn stamp_all(files: impl Iterator<Item = (fs::Metadata, PathBuf)>) -> u64 {
    let one = |(file, path): (fs::Metadata, PathBuf)| {
        let mut hasher = DefaultHasher::new();
        (Stamp::from(&file), path).hash(&mut hasher);
        hasher.finish()
    };
    files.map(one).fold(0, u64::wrapping_add)
}
