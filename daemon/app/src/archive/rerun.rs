//! `verify --rerun`: an archive's change as a trial review, under the verifier's own baseline.

use domain::archive::{Sound, rerun};
use domain::{evidence, invocation};
use proto::method::{PrepareRerun, RerunPlan, Verification};
use proto::{Bundle, Code, Evidence, Problem, Provider, Request, Result, Scope, Side};

use super::Checked;
use crate::draft::Draft;
use crate::ports::{Candidate, Repository, Sight};
use crate::reviews::OpenReview;
use crate::scope::Endpoints;
use crate::snapshot::{self, Snapshot};
use crate::{Call, Kernel, changes, sandbox};

impl Kernel {
    pub fn prepare_rerun(&self, call: &Call, params: PrepareRerun) -> Result<RerunPlan> {
        let (repository, trust) = (self.repository(call)?, params.trust.as_deref());
        let Checked { members, sound, .. } =
            self.check_archive(call, &params.file, Some(&repository), trust)?;
        let Some(Sound { bundle: archived, review, .. }) = sound else { return Ok(RerunPlan::default()) };
        if !self.runs_planned_checks(&(self.ports.user_config)()?.sandbox) {
            let message = "an archive's change is a stranger's code, and there is no sandbox to run it in";
            return Err(Problem::new(
                Code::SANDBOX_UNAVAILABLE,
                message,
                "`agent-review doctor` says how to get one",
            ));
        }
        let _unswept = self.stores.read();
        if !self.keep_files(&repository, &archived, &members)? {
            return Err(base_missing(&archived));
        }

        let worktree = self.ports.git.worktree(&repository, call.env(), Sight::Scanned)?;
        let changes = snapshot::changes(&archived);
        // With no tip, nothing in the archive can choose an older baseline.
        let endpoints = Endpoints { base: archived.base.clone(), candidate: Candidate::Disk, tip: None };
        let baseline = self.baseline(&repository, &*worktree, &endpoints, &changes, trust)?;
        let described = changes::describe(&*self.ports.git.objects(&repository)?, changes, &baseline.config)?;
        let request = Request {
            scope: archived.request.scope,
            paths: Vec::new(),
            requirement: None,
            criteria: Vec::new(),
        };
        let draft = Draft::new(request, endpoints.base, baseline, described, Vec::new());
        let trial = self.complete(call, &repository, draft, Provider::Basic, None)?;

        let runs = rerun::plan(&review, &trial, |one| self.admit_rerun(&repository, &trial, one).is_ok());
        let plan = RerunPlan { review_id: Some(trial.review_id.clone()), runs };
        self.create(call, repository, trial, true, plan)
    }

    pub(super) fn compare_rerun(
        &self,
        sound: &Sound,
        trial: &OpenReview,
        verification: &mut Verification,
    ) -> Result<()> {
        trial.require_local()?;
        if trial.bundle.content_id != sound.bundle.content_id {
            let message = format!("review {} is not of the archive's change", trial.bundle.review_id);
            return Err(Problem::new(
                Code::INVALID_ARGUMENT,
                message,
                "pass the id that `archive.rerun` gave",
            ));
        }
        let obstacle = |one: &Evidence| {
            self.admit_rerun(&trial.repository, &trial.bundle, one).err().map(|why| why.message)
        };
        let (rerun, flaws) = self.view(trial, |new| Ok(rerun::compare(&sound.review, new, obstacle)))?;
        verification.valid &= flaws.is_empty();
        verification.problems.extend(flaws);
        verification.warnings.extend(rerun::warnings(&sound.bundle, &trial.bundle));
        verification.rerun = Some(rerun);
        Ok(())
    }

    /// What `evidence.run` would refuse.
    fn admit_rerun(&self, repository: &Repository, trial: &Bundle, recorded: &Evidence) -> Result<()> {
        let command = evidence::allowed(trial, &recorded.request.command_id)?;
        let reproduction = recorded.request.reproduction.clone();
        if command.reproduction.is_none() && reproduction.is_none() {
            return Ok(());
        }
        let snapshot = Snapshot::new(self.ports.git.objects(repository)?, trial.clone().into());
        let tree = |side| self.trees.tree(trial, &snapshot, side);
        invocation::admit(command, reproduction, [&*tree(Side::Base)?, &*tree(Side::Candidate)?])?;
        sandbox::require_for_reproduction(self.isolation(&(self.ports.user_config)()?.sandbox)?)
    }
}

fn base_missing(archived: &Bundle) -> Problem {
    let tree = archived.base.tree.short();
    let (message, hint) = match &archived.base.commit {
        _ if archived.request.scope == Scope::Task => (
            format!(
                "the review is of a task, whose base is the files on disk at its prompt (tree {tree}); \
                 this clone lacks them, and they may be in no commit"
            ),
            "rerun it where it was made, or have those files committed and fetch them; `verify` alone needs no base"
                .into(),
        ),
        Some(commit) => (
            format!("this clone lacks the review's base, commit {}", commit.short()),
            format!("run `git fetch origin {commit}` in a clone of the reviewed repository"),
        ),
        None => (format!("this clone lacks the review's base, tree {tree}"), "use a clone that has it".into()),
    };
    Problem::new(Code::BASE_MISSING, message, hint)
}
