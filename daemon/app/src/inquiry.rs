//! Answers one request for evidence: which sides run, how often, and what may be reused instead.

use std::cell::RefCell;
use std::collections::BTreeSet;

use domain::bite::Trial;
use domain::builtin::Ignored;
use domain::layout::Layout;
use domain::observe::Observed;
use domain::source::Source;
use domain::{bite, blame, chain, dependencies, digest, evidence, gaps, invocation};
use proto::{
    Act, Bite, Command, Digest, EvidenceOrigin, EvidenceRequest, Isolation, RepoPath, Result, Run, RunResult,
    SandboxConfig, Side, Sides, Warning, WarningCode,
};

use crate::ports::{Execution, Job, OutputSink, Stage, Stop, Write};
use crate::reviews::OpenReview;
use crate::snapshot::Snapshot;
use crate::transcripts::{Chapter, Transcript};
use crate::{Kernel, sandbox};

struct Inquiry<'a> {
    kernel: &'a Kernel,
    open: &'a OpenReview,
    request: &'a EvidenceRequest,
    job: &'a Job,
    stop: &'a Stop,
    command: &'a Command,
    snapshot: Snapshot,
    sandbox: SandboxConfig,
    isolation: Isolation,
    transcript: &'a Transcript,
    /// To be stored with the result.
    writes: RefCell<Vec<Write>>,
    differing_locks: RefCell<BTreeSet<RepoPath>>,
    drifted_pin: RefCell<Option<String>>,
}

/// What a command is run on.
#[derive(Clone, Copy)]
enum Subject<'a> {
    Side(Side),
    /// The candidate's tests over the base's source.
    Bite(&'a Trial),
}

impl Kernel {
    /// The event that ends the evidence, and what to store beside it.
    pub(crate) fn inquire(
        &self,
        open: &OpenReview,
        request: &EvidenceRequest,
        job: &Job,
        stop: &Stop,
    ) -> Result<(Act, Vec<Write>)> {
        let sandbox = (self.ports.user_config)()?.sandbox;
        let isolation = self.isolation(&sandbox)?;
        if request.reproduction.is_some() {
            sandbox::require_for_reproduction(isolation)?;
        }
        let inquiry = Inquiry {
            kernel: self,
            open,
            request,
            job,
            stop,
            command: evidence::allowed(&open.bundle, &request.command_id)?,
            snapshot: self.snapshot(open)?,
            sandbox,
            isolation,
            transcript: &self.transcripts.begin(&job.review, &job.evidence),
            writes: RefCell::default(),
            differing_locks: RefCell::default(),
            drifted_pin: RefCell::default(),
        };
        Ok((inquiry.answer(), inquiry.writes.take()))
    }
}

impl Inquiry<'_> {
    fn answer(&self) -> Act {
        let (bundle, request) = (&*self.open.bundle, self.request);
        let needs_base =
            |first: &Observed| request.side != Sides::Base && evidence::needs_base(bundle, request, first);
        let first = self.observe(
            Subject::Side(if request.side == Sides::Base { Side::Base } else { Side::Candidate }),
            needs_base,
        );
        let base = needs_base(&first).then(|| self.observe(Subject::Side(Side::Base), |_| true));
        let mut blame = base.as_ref().and_then(|base| {
            blame::blame(bundle, &first, base, |path, side| Source::new(&self.read(path, side)))
        });
        let mut bite = self.bite(&first);
        let diagnostics = blame.iter_mut().flat_map(|blame| &mut blame.diagnostics);
        diagnostics
            .chain(bite.iter_mut().flat_map(|bite| &mut bite.diagnostics))
            .for_each(|d| d.command_id = Some(self.command.id.clone()));
        Act::EvidenceFinished {
            evidence_id: request.evidence_id.clone(),
            run: Box::new(first.run),
            base: base.map(|base| Box::new(base.run)),
            blame: blame.map(Box::new),
            bite,
            warnings: self.lock_warnings(),
        }
    }

    fn bite(&self, candidate: &Observed) -> Option<Bite> {
        let bundle = &self.open.bundle;
        let is_planned = bundle.check_plan.contains(&self.command.id) && self.request.side != Sides::Base;
        if !is_planned || !candidate.run.result.is_answer() {
            return None;
        }
        let trial = Trial::plan(bundle, self.command, candidate, |path, side| self.read(path, side))?;
        let without_change = self.observe(Subject::Bite(&trial), |_| false);
        let (mut diagnostics, ignored) =
            (trial.diagnostics(self.command, &without_change), Ignored::new(&bundle.baseline.config));
        diagnostics.retain(|diagnostic| !ignored.covers(bite::RULE, &diagnostic.path));
        Some(Bite { result: without_change.run.result, diagnostics })
    }

    /// `counts` says whether a failure would be blamed on someone, and so has to be confirmed.
    fn observe(&self, subject: Subject, counts: impl Fn(&Observed) -> bool) -> Observed {
        let observed = self.layout(subject).and_then(|layout| {
            let cwd = self.command.folder();
            if !cwd.as_bytes().is_empty() && !layout.tree.holds(&cwd) {
                let mut absent = self.not_run(RunResult::Error, format!("this side has no folder {cwd}"));
                absent.run.nothing_to_run = true;
                return Ok(absent);
            }
            let is_reproduction = self.request.reproduction.is_some();
            let execution = Execution {
                repository: &self.open.repository,
                snapshot: &self.snapshot,
                layout: &layout,
                // A reviewer's code must not be able to leave anything in the planned checks' caches.
                workspace: match (subject, is_reproduction) {
                    (Subject::Side(Side::Base), false) => "base",
                    (Subject::Side(Side::Base), true) => "base-reproduction",
                    (_, false) => "candidate",
                    (_, true) => "candidate-reproduction",
                },
                command: self.command,
                borrow: &self.open.bundle.baseline.config.evidence.borrow,
                has_network: self.command.network && (!is_reproduction || self.sandbox.reproduction_network),
                isolation: self.isolation,
                sandbox: &self.sandbox,
                job: self.job,
                stop: self.stop,
            };
            let stage = self.kernel.ports.runner.stage(&execution);
            match self.stale_dependencies(subject, &layout, &*stage) {
                Some(cause) => Ok(self.not_run(RunResult::Error, cause)),
                None => self.run_or_reuse(subject, &execution, &*stage, counts),
            }
        });
        observed.unwrap_or_else(|problem| self.not_run(RunResult::Error, problem.message))
    }

    fn run_or_reuse(
        &self,
        subject: Subject,
        execution: &Execution,
        stage: &dyn Stage,
        counts: impl Fn(&Observed) -> bool,
    ) -> Result<Observed> {
        let (side, name) = match subject {
            Subject::Side(side) => (side, side.to_string()),
            Subject::Bite(_) => (Side::Candidate, "new tests on the base".into()),
        };
        let batches =
            invocation::batches(&self.open.bundle, self.command, side, self.request.reproduction.as_ref());
        if batches.is_empty() {
            return Ok(Observed {
                is_parsed: self.command.parser.is_some(),
                ..self.not_run(RunResult::Pass, "no changed file is its concern")
            });
        }
        let key = self.key(execution, stage, &batches);
        let runs = &self.kernel.shared_runs;
        let Some(_turn) = runs.turns.enter_unless(key.as_str(), self.stop) else {
            let (result, cause) = self.stop.reason().unwrap_or((RunResult::Cancelled, ""));
            return Ok(self.not_run(result, cause));
        };
        let earlier = match self.job.asked_at.and_then(|asked| runs.ended_since(&key, asked)) {
            _ if self.job.fresh => None,
            Some(shared) => Some(shared),
            None => self
                .kernel
                .ports
                .ledger
                .pass(&key)?
                .map(|text| chain::parse::<Observed>(&text))
                .transpose()?,
        };
        let chapter = Chapter(self.transcript, name.clone());
        let mut observed = match earlier {
            Some(earlier) => {
                chapter.write(format!("{}{}", earlier.run.stdout, earlier.run.stderr));
                earlier
            }
            None => stage.run(&batches, &chapter)?,
        };
        if observed.run.rerun.is_none() && evidence::needs_rerun(&observed) && counts(&observed) {
            let again = stage.run(&batches, &Chapter(self.transcript, format!("{name}, again")))?;
            observed = blame::confirm(observed, &again);
        }

        if observed.run.reused_from.is_none() && self.stop.reason().is_none() {
            let mut kept = observed.clone();
            kept.run.reused_from = Some(EvidenceOrigin {
                review_id: self.job.review.clone(),
                evidence_id: self.job.evidence.clone(),
            });
            // No key can cover what lies beyond the sandbox.
            let lasts = kept.run.result == RunResult::Pass && !self.command.shares_outside_state();
            self.writes
                .borrow_mut()
                .push(Write::Pass { key: key.clone(), observed: lasts.then(|| digest::canonical(&kept)) });
            runs.share(key, kept);
        }
        Ok(observed)
    }

    fn key(&self, execution: &Execution, stage: &dyn Stage, batches: &[Vec<Vec<String>>]) -> Digest {
        let Job { env, passed, worktree, .. } = self.job;
        let passed = (!passed.is_empty()).then_some((&self.kernel.shared_runs.salt, passed));
        let machine =
            (worktree.to_string_lossy(), env, passed, stage.fingerprint(), self.isolation, &self.sandbox);
        digest::of(&(
            proto::VERSION,
            execution.layout.key(),
            execution.workspace,
            self.command,
            batches,
            machine,
        ))
    }

    fn layout(&self, subject: Subject) -> Result<Layout> {
        let side = if let Subject::Side(side) = subject { side } else { Side::Base };
        let mut layout = self.kernel.trees.layout(&self.open.bundle, &self.snapshot, side)?;
        if let Subject::Bite(trial) = subject {
            let fits = |path: &RepoPath| layout.tree.files.contains_key(path) || layout.tree.is_free(path);
            layout.overlay = trial.overlay.clone().into_iter().filter(|(path, _)| fits(path)).collect();
        }
        layout
            .overlay
            .extend(self.request.reproduction.clone().map(|file| (file.path, file.content.into_bytes())));
        Ok(layout)
    }

    /// One installation serves both sides, so only the candidate is held to it.
    fn stale_dependencies(&self, subject: Subject, layout: &Layout, stage: &dyn Stage) -> Option<String> {
        if !matches!(subject, Subject::Side(Side::Candidate)) {
            return None;
        }
        let text = |path: &RepoPath| {
            layout.has(path).then(|| Source::new(&self.read(path, Side::Candidate)).text().to_owned())
        };
        let locks = self
            .command
            .folder()
            .ancestors()
            .flat_map(|folder| proto::LOCK_FILES.iter().map(move |name| folder.join(name)));
        let differs = |lock: &RepoPath| {
            let live = || stage.working_tree_file(lock).map(|bytes| Source::new(&bytes).text().to_owned());
            layout.changed.contains(lock)
                || (layout.has(lock) && live().is_some_and(|live| Some(live) != text(lock)))
        };
        self.differing_locks.borrow_mut().extend(locks.filter(differs));
        let of_base = |path: &RepoPath| {
            Some(Source::new(&self.snapshot.text_at(path, Side::Base).ok()??).text().to_owned())
        };
        let mismatches =
            dependencies::mismatches(self.command, layout, stage, text).filter(|found| !found.is_empty())?;
        // A pin that the change moves is what has to be tested. One that was already missed is not its doing.
        let old = dependencies::mismatches(self.command, layout, stage, of_base).unwrap_or_default();
        let (tolerated, blocking): (Vec<_>, Vec<_>) =
            mismatches.into_iter().partition(|found| found.is_pin && old.contains(found));
        *self.drifted_pin.borrow_mut() = tolerated.into_iter().next().map(|found| found.description);
        blocking.into_iter().next().map(|found| found.description)
    }

    fn lock_warnings(&self) -> Vec<Warning> {
        let lead = "Both sides ran with what is installed now, but the sides or the working tree differ in";
        let drifted = gaps::listing(
            WarningCode::LOCK_FILES_DIFFER,
            "What is installed has drifted from the lock:",
            self.drifted_pin.take(),
        );
        gaps::listing(WarningCode::LOCK_FILES_DIFFER, lead, self.differing_locks.take())
            .into_iter()
            .chain(drifted)
            .collect()
    }

    /// Empty where this side has no such text.
    fn read(&self, path: &RepoPath, side: Side) -> Vec<u8> {
        self.snapshot.text_at(path, side).ok().flatten().unwrap_or_default()
    }

    fn not_run(&self, result: RunResult, cause: impl Into<String>) -> Observed {
        Run { isolation: self.isolation, ..Run::without_output(result, cause) }.into()
    }
}
