//! What of the files on disk is the agent's own work, and freezing just that.

use std::collections::HashSet;

use domain::evidence::Occasion;
use domain::gate::authorship::{self, MARK_LENGTH, Made};
use domain::gate::{Start, Task, verdict};
use proto::method::Prepare;
use proto::{Base, Code, GateLayer, GateResult, GateVerdict, ObjectId, Problem, Request, Result, Scope};

use crate::draft::Draft;
use crate::ports::{Candidate, Frozen, Repository, Worktree};
use crate::{Call, Kernel, baseline, changes};

/// A task that moves HEAD more often than this is held to all that HEAD gained.
const MOVES_READ: usize = 2_000;

/// The files on disk.
pub(super) struct Present {
    pub head: Base,
    /// Against `head`.
    pub frozen: Frozen,
    pub tree: ObjectId,
}

/// One worktree, for the length of one call.
pub(super) struct Bench<'a> {
    kernel: &'a Kernel,
    repository: Repository,
    pub worktree: Box<dyn Worktree>,
}

impl Kernel {
    pub(super) fn bench(&self, call: &Call, repository: &Repository) -> Result<Bench<'_>> {
        let worktree = self.ports.git.worktree(repository, call.env(), self.sight())?;
        Ok(Bench { kernel: self, repository: repository.clone(), worktree })
    }

    /// For `prepare` in scope task: the work of the task that was blocked last, or else was active last.
    pub(crate) fn draft_of_task(
        &self,
        call: &Call,
        repository: &Repository,
        params: &Prepare,
        request: Request,
    ) -> Result<Draft> {
        if params.trust.is_some() || !request.paths.is_empty() {
            let message = "a task is reviewed whole, under the baseline that was pinned at its prompt";
            return Err(Problem::new(Code::INVALID_ARGUMENT, message, "leave `paths` and `trust` out"));
        }
        let mut tasks: Vec<Task> =
            self.tasks_here(repository)?.filter(|task| !task.conversation.is_empty()).collect();
        tasks.retain(|task| params.conversation.as_ref().is_none_or(|own| *own == task.conversation));
        tasks.sort_by_key(|task| (!task.goes_on(), task.rounds == 0));
        let (task, start) =
            tasks.iter().find_map(|task| Some((task, task.start.as_ref()?))).ok_or_else(|| {
                let message = format!("no conversation has begun a task in {}", repository.root.display());
                Problem::new(
                    Code::NO_TASK,
                    message,
                    "choose another scope, or install the gate with `agent-review setup --gate`",
                )
            })?;
        let is_unsaid = params.conversation.is_some() && params.requirement.is_none();
        let request = if is_unsaid { request_of(task)? } else { request };
        let bench = self.bench(call, repository)?;
        bench.draft(start, bench.present()?, request, Occasion::Review)
    }
}

/// Reviewers get the user's own words, and nothing of the agent's.
pub(super) fn request_of(task: &Task) -> Result<Request> {
    domain::request::from_params(&Prepare {
        scope: Some(if task.conversation.is_empty() { Scope::WorkingTree } else { Scope::Task }),
        requirement: Some(task.goal.clone()),
        acceptance_criteria: task.criteria.clone(),
        ..Prepare::default()
    })
}

impl Bench<'_> {
    pub fn present(&self) -> Result<Present> {
        let head = self.worktree.base(self.worktree.head()?)?;
        let frozen = self.worktree.freeze(&head, &Candidate::Disk, &[])?;
        let tree = self.kernel.ports.git.tree_with(&self.repository, &head.tree, &frozen.changes)?;
        Ok(Present { head, frozen, tree })
    }

    pub fn start_at(&self, head: Base, tree: ObjectId) -> Result<Start> {
        let policy_commit = self.worktree.default_branch()?;
        Ok(Start {
            baseline: self.kernel.remembered_or_committed(
                &self.repository,
                &*self.worktree,
                policy_commit.clone(),
            )?,
            last_moves: if head.commit.is_some() { self.worktree.moves(MARK_LENGTH)? } else { Vec::new() },
            branch: self.worktree.branch()?,
            at_ms: crate::clock::now_ms(),
            policy_commit,
            head,
            tree,
        })
    }

    /// Takes into the start whatever was changed after the agent had `left` the files.
    pub fn absorb(&self, start: &mut Start, left: &ObjectId) -> Result<ObjectId> {
        let now = self.present()?.tree;
        if now != *left {
            start.tree = self.kernel.ports.git.merge(&self.repository, [left, &start.tree, &now])?;
        }
        Ok(now)
    }

    /// Says so if the agent committed and then went to a branch that lacks it.
    pub fn left_elsewhere(&self, start: &Start) -> Result<Option<GateVerdict>> {
        let Some(head) = self.worktree.head()? else { return Ok(None) };
        let log = self.worktree.moves(MOVES_READ)?;
        let mut commits = authorship::walked_away_from(&start.last_moves, &log);
        Ok(commits.find(|commit| self.worktree.is_ancestor(commit, &head) == Ok(false)).map(|commit| {
            let message =
                format!("Commit {} was left on another branch, and was not checked.", commit.short());
            verdict(GateLayer::Gate, GateResult::NotVerified, message)
        }))
    }

    /// The work since `start`, with the built-in roles and the baseline's.
    pub fn draft(
        &self,
        start: &Start,
        present: Present,
        request: Request,
        occasion: Occasion,
    ) -> Result<Draft> {
        let base = match request.scope {
            Scope::Task => self.own_base(start, &present.head)?,
            _ => present.head.clone(),
        };
        let Frozen { mut changes, mut warnings, .. } = present.frozen;
        if base.tree != present.head.tree {
            let frozen = self.worktree.freeze(&base, &Candidate::Commit(present.tree), &[])?;
            warnings.retain(|warning| warning.code != proto::WarningCode::OPERATION_IN_PROGRESS);
            warnings.extend(
                frozen.warnings.into_iter().filter(|new| !warnings.contains(new)).collect::<Vec<_>>(),
            );
            changes = frozen.changes;
        }
        let (objects, commit) =
            (self.kernel.ports.git.objects(&self.repository)?, start.policy_commit.as_ref());
        let baseline =
            baseline::with_policies(&*objects, &*self.worktree, start.baseline.clone(), commit, &changes)?;
        let described = changes::describe(&*objects, changes, &baseline.config)?;
        Ok(Draft { occasion, ..Draft::new(request, base, baseline, described, warnings) })
    }

    /// The files as they would be without the agent: those at the prompt, with whatever has come in since.
    /// Where the two conflict, the prompt's stand, so that a resolution counts as work.
    fn own_base(&self, start: &Start, head: &Base) -> Result<Base> {
        let worktree = &*self.worktree;
        let mut base = Base { commit: start.head.commit.clone(), tree: start.tree.clone() };
        let mut incoming = worktree.merge_heads()?;
        let mut has_left_branch = false;
        if let Some(now) = head.commit.as_ref().filter(|now| start.head.commit.as_ref() != Some(now)) {
            let log = worktree.moves(MOVES_READ)?;
            if let Some(made) = authorship::made_since(&start.last_moves, &log, now) {
                incoming = [foundations(worktree, now, &made)?, incoming].concat();
            }
            let builds_on = |then| {
                incoming.iter().chain([now]).any(|commit| worktree.is_ancestor(then, commit) == Ok(true))
            };
            has_left_branch = match &start.head.commit {
                Some(then) => !builds_on(then) && worktree.branch()? != start.branch,
                None => true,
            };
        }
        for commit in latest_of(worktree, incoming)? {
            let ancestor = match &base.commit {
                Some(own) if !has_left_branch => worktree.merge_base(own, &commit)?,
                own => own.clone(),
            };
            if ancestor.as_ref() != Some(&commit) {
                let (ancestor, theirs) = (worktree.base(ancestor)?, worktree.base(Some(commit.clone()))?);
                base.tree = self
                    .kernel
                    .ports
                    .git
                    .merge(&self.repository, [&ancestor.tree, &base.tree, &theirs.tree])?;
            }
            if std::mem::take(&mut has_left_branch) {
                base.commit = Some(commit);
            }
        }
        Ok(base)
    }
}

/// The commits on which those that were `made` stand or which they replace, the first parent's first.
fn foundations(worktree: &dyn Worktree, head: &ObjectId, made: &Made) -> Result<Vec<ObjectId>> {
    let (mut found, mut seen, mut unvisited) = (Vec::new(), HashSet::new(), vec![head.clone()]);
    while let Some(commit) = unvisited.pop() {
        match made.get(&commit) {
            _ if !seen.insert(commit.clone()) => {}
            Some(replaced) => unvisited
                .extend(replaced.cloned().into_iter().chain(worktree.parents(&commit)?.into_iter().rev())),
            None => found.push(commit),
        }
    }
    Ok(found)
}

/// Without those that another one holds.
fn latest_of(worktree: &dyn Worktree, commits: Vec<ObjectId>) -> Result<Vec<ObjectId>> {
    let mut latest = Vec::new();
    for commit in &commits {
        let mut others = commits.iter().filter(|other| *other != commit);
        let is_held = others
            .try_fold(false, |held, other| Ok::<_, Problem>(held || worktree.is_ancestor(commit, other)?))?;
        latest.extend((!is_held && !latest.contains(commit)).then(|| commit.clone()));
    }
    Ok(latest)
}
