//! Who signed a review, and whether that makes it count here.

use proto::limits::CONFIG_BYTES;
use proto::method::{SIGNERS_FILE, Signer};
use proto::{Code, Judgement, ObjectId, Problem, RepoPath, Result, ReviewId};

use crate::ports::{Repository, Sight, Signed, Worktree};
use crate::reviews::OpenReview;
use crate::{Call, Kernel};

/// Files of allowed signers.
pub(super) struct SignerLists {
    own: Vec<u8>,
    /// A signer has to be in all of these. Empty where there is no baseline.
    of_baseline: Vec<Vec<u8>>,
}

impl SignerLists {
    /// A change that edits the allowed signers cannot vouch for itself, even once it is on the default branch.
    fn narrow_to(&mut self, before_the_edit: Option<Vec<u8>>) {
        if !self.of_baseline.is_empty() {
            self.of_baseline.push(before_the_edit.unwrap_or_default());
        }
    }

    /// A review may hide that `commit` edits them, by beginning at a time when they were the same.
    pub(super) fn for_commit(
        mut self,
        worktree: &dyn Worktree,
        parent: Option<&ObjectId>,
        commit: &ObjectId,
    ) -> Result<Self> {
        let before = parent.map(|parent| committed(worktree, parent)).transpose()?.flatten();
        if before != committed(worktree, commit)? {
            self.narrow_to(before);
        }
        Ok(self)
    }
}

fn committed(worktree: &dyn Worktree, commit: &ObjectId) -> Result<Option<Vec<u8>>> {
    worktree.file_in_commit(commit, &SIGNERS_FILE.into(), CONFIG_BYTES)?.transpose().map_err(|cause| {
        let message = format!("cannot use {SIGNERS_FILE} as of {}: {cause}", commit.short());
        Problem::new(Code::CONFIG_INVALID, message, "commit a plain file with one signer a line")
    })
}

impl Kernel {
    pub(super) fn policy_commit(
        &self,
        call: &Call,
        repository: &Repository,
        trust: Option<&str>,
    ) -> Result<Option<ObjectId>> {
        let worktree = self.ports.git.worktree(repository, call.env(), Sight::Scanned)?;
        trust.map_or_else(|| worktree.default_branch(), |revision| worktree.resolve(revision).map(Some))
    }

    pub(super) fn signer_lists(
        &self,
        call: &Call,
        baseline: Option<(&Repository, &ObjectId)>,
    ) -> Result<SignerLists> {
        let read = |(repository, commit)| {
            committed(&*self.ports.git.worktree(repository, call.env(), Sight::Scanned)?, commit)
        };
        let of_baseline = baseline.map(read).transpose()?.flatten().into_iter().collect();
        Ok(SignerLists { own: self.ports.archives.own_signers()?, of_baseline })
    }

    /// Absent if the signature is not good.
    pub(super) fn signer(&self, call: &Call, signed: &Signed, lists: &SignerLists) -> Result<Option<Signer>> {
        let Some(key) = self.ports.archives.signing_key(signed, call.env())? else { return Ok(None) };
        let named_in = |list: &Vec<u8>| self.ports.archives.principal(signed, list, call.env());
        let mut principal = named_in(&lists.own)?;
        if principal.is_none() {
            let names = lists.of_baseline.iter().map(named_in).collect::<Result<Option<Vec<_>>>>()?;
            principal = names.and_then(|names| names.into_iter().next());
        }
        Ok(Some(Signer { key, allowed: principal.is_some(), principal }))
    }

    /// Of an imported review.
    pub(super) fn signer_of(
        &self,
        call: &Call,
        open: &OpenReview,
        lists: impl FnOnce() -> Result<SignerLists>,
    ) -> Result<Option<Signer>> {
        let Some(signed) = open.arrival.as_ref().and_then(|arrival| arrival.signed.as_ref()) else {
            return Ok(None);
        };
        let mut lists = lists()?;
        if let Some(file) = open.bundle.file(&RepoPath::from(SIGNERS_FILE)) {
            let objects = self.ports.git.objects(&open.repository)?;
            let before = file.base.as_ref().filter(|_| file.old_path.is_none());
            lists.narrow_to(before.and_then(|old| objects.read(&old.object_id).ok()));
        }
        self.signer(call, signed, &lists)
    }

    /// Whether it was made here, or is signed by someone whom the user or the `policy` commit allows.
    pub(crate) fn counts_under(
        &self,
        call: &Call,
        open: &OpenReview,
        policy: Option<&ObjectId>,
    ) -> Result<bool> {
        let lists = || self.signer_lists(call, policy.map(|commit| (&open.repository, commit)));
        Ok(open.arrival.is_none() || self.signer_of(call, open, lists)?.is_some_and(|signer| signer.allowed))
    }

    /// The same, under the default branch.
    pub(crate) fn counts(&self, call: &Call, open: &OpenReview) -> Result<bool> {
        Ok(open.arrival.is_none()
            || self.counts_under(call, open, self.policy_commit(call, &open.repository, None)?.as_ref())?)
    }

    pub(crate) fn require_counting(&self, call: &Call, open: &OpenReview) -> Result<()> {
        if self.counts(call, open)? {
            return Ok(());
        }
        Err(Problem::new(
            Code::REVIEW_IMPORTED,
            format!("review {} was imported, and no allowed signer signed it", open.bundle.review_id),
            format!("have it signed by a key in {SIGNERS_FILE} on the default branch, or review afresh"),
        ))
    }

    /// A dismissal from an import lasts while its signer is allowed. `gc` may have taken a review that was made here.
    pub(crate) fn is_vouched_for(&self, call: &Call, dismissal: &Judgement) -> bool {
        let counts = |id: &ReviewId| match self.open(id) {
            Ok(open) => self.counts(call, &open).unwrap_or(false),
            Err(problem) => problem.code == Code::UNKNOWN_REVIEW,
        };
        dismissal.inherited_from.iter().all(counts)
    }
}
