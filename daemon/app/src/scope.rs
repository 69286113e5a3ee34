//! Turns a scope into the two things to compare.

use proto::method::Prepare;
use proto::{Base, Code, ObjectId, Problem, Result, Scope};

use crate::ports::{Candidate, Worktree};

pub(crate) struct Endpoints {
    pub base: Base,
    pub candidate: Candidate,
    /// The last commit of the change, where it includes commits.
    pub tip: Option<ObjectId>,
}

pub(crate) fn resolve(worktree: &dyn Worktree, scope: Scope, params: &Prepare) -> Result<Endpoints> {
    let (base, candidate, tip) = match scope {
        Scope::WorkingTree => (worktree.head()?, Candidate::Disk, None),
        Scope::Task => return Err(Problem::internal("only the gate knows a task's base")),
        Scope::Staged => (worktree.head()?, Candidate::Index, None),
        Scope::Commit => {
            let commit = worktree.resolve(params.commit.as_deref().unwrap_or("HEAD"))?;
            (worktree.first_parent(&commit)?, Candidate::Commit(commit.clone()), Some(commit))
        }
        Scope::Branch if params.uncommitted && worktree.head()?.is_none() => (None, Candidate::Disk, None),
        Scope::Branch => {
            let head = worktree.resolve(params.head.as_deref().unwrap_or("HEAD"))?;
            let mut fork = fork_point(worktree, &head, params.base.as_deref())?;
            // The default branch may be the very one under review.
            if params.beyond_default
                && let Some(later) = fork_point(worktree, &head, None).ok().filter(|later| *later != head)
                && !worktree.is_ancestor(&later, &fork)?
            {
                fork = later;
            }
            let candidate =
                if params.uncommitted { Candidate::Disk } else { Candidate::Commit(head.clone()) };
            (Some(fork), candidate, Some(head))
        }
    };
    Ok(Endpoints { base: worktree.base(base)?, candidate, tip })
}

fn fork_point(worktree: &dyn Worktree, head: &ObjectId, base: Option<&str>) -> Result<ObjectId> {
    let other = base.map_or_else(|| worktree.default_branch(), |base| worktree.resolve(base).map(Some))?;
    if let Some(other) = &other
        && let Some(fork) = worktree.merge_base(other, head)?
    {
        return Ok(fork);
    }
    let base = base.map_or("the default branch".into(), |base| format!("`{base}`"));
    Err(if worktree.is_shallow()? {
        Problem::new(
            Code::SHALLOW_HISTORY,
            format!("this clone's history is shallow, and lacks the merge base of HEAD and {base}"),
            "fetch the base branch, and deepen the history with `git fetch --unshallow` or `--deepen N`",
        )
    } else if other.is_some() {
        let message = format!("HEAD and {base} have no commit in common");
        Problem::new(Code::NO_MERGE_BASE, message, "name an ancestor of HEAD with `--base`")
    } else {
        Problem::new(
            Code::NO_DEFAULT_BRANCH,
            "there is no `origin/HEAD`, `main` or `master` to compare the branch with",
            "name the base with `--base`, or run `git remote set-head origin --auto`",
        )
    })
}

/// Whether HEAD is a later commit on top of `base`, which Git may have dropped by now.
pub(crate) fn is_built_on(worktree: &dyn Worktree, base: &Base) -> Result<bool> {
    let Some((base, head)) = base.commit.as_ref().zip(worktree.head()?) else { return Ok(false) };
    Ok(*base != head && worktree.is_ancestor(base, &head).unwrap_or(false))
}
