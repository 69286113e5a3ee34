//! `verify --commit`: the reviews of exactly one commit's content, whenever and in whatever scope they were made.

use domain::archive::standing;
use domain::report;
use proto::method::{CommitReview, CommitVerification, Flaw, FlawCode, VerifyCommit};
use proto::{Bundle, ChangedFile, ObjectId, Outcome, Result};

use super::signers::SignerLists;
use crate::ports::{Sight, Worktree};
use crate::reviews::OpenReview;
use crate::{Call, Kernel, snapshot};

impl Kernel {
    pub fn verify_commit(&self, call: &Call, params: VerifyCommit) -> Result<CommitVerification> {
        let repository = self.history(call)?;
        let _unswept = self.stores.read();
        let worktree = self.ports.git.worktree(&repository, call.env(), Sight::Scanned)?;
        let commit = worktree.resolve(&params.commit)?;
        let parent = worktree.first_parent(&commit)?;
        let tree = worktree.base(Some(commit.clone()))?.tree;
        let policy = self.policy_commit(call, &repository, params.trust.as_deref())?;
        let signers = || {
            self.signer_lists(call, policy.as_ref().map(|at| (&repository, at)))?.for_commit(
                &*worktree,
                parent.as_ref(),
                &commit,
            )
        };
        let objects = self.ports.git.objects(&repository)?;
        // It spares reading all but a few reviews.
        let may_match = |file: &ChangedFile| {
            objects
                .entry(&tree, &file.path)
                .is_ok_and(|has| has == snapshot::entry(&file.path, &file.candidate))
        };

        let (mut reviews, mut problems) = (Vec::new(), Vec::new());
        // Of every repository, since the same content may have been reviewed in another clone.
        let mut candidates = self.ports.ledger.first_files()?;
        candidates.retain(|(_, first_file)| first_file.iter().all(may_match));
        for (id, _) in candidates {
            let Some(open) = self.open_if_sound(&id)? else {
                let message = format!("review {id} may be of this commit, and is damaged in the ledger");
                problems.push(Flaw::new(FlawCode::CHAIN_BROKEN, message));
                continue;
            };
            let bundle = &open.bundle;
            // Without the base, nothing says what the rest of the candidate was.
            let candidate =
                self.ports.git.tree_with(&repository, &bundle.base.tree, &snapshot::changes(bundle));
            if candidate.is_ok_and(|candidate| candidate == tree) {
                let is_whole = leads_to(&*worktree, bundle, parent.as_ref(), &commit);
                // Any review of a clean tree has the files of its HEAD.
                if is_whole || !bundle.files.is_empty() {
                    reviews.push(self.commit_review(call, &open, is_whole, signers)?);
                }
            }
        }
        let deciding = standing::deciding(&reviews);
        problems.extend(match deciding {
            None => {
                let message =
                    format!("no review that counts is of exactly the content of {}", commit.short());
                Some(Flaw::new(FlawCode::NOT_REVIEWED, message))
            }
            Some(review) => (review.outcome == Outcome::IssuesFound).then(|| {
                Flaw::new(FlawCode::ISSUES_FOUND, format!("review {} found issues", review.review_id))
            }),
        });
        Ok(CommitVerification {
            valid: problems.is_empty(),
            signer: deciding.and_then(|review| review.signer.clone()),
            problems,
            reviewed: deciding.is_some(),
            review_id: deciding.map(|review| review.review_id.clone()),
            outcome: deciding.map(|review| review.outcome),
            commit,
            reviews,
        })
    }

    fn commit_review(
        &self,
        call: &Call,
        open: &OpenReview,
        is_whole: bool,
        signers: impl FnOnce() -> Result<SignerLists>,
    ) -> Result<CommitReview> {
        let report = self.view(open, |review| Ok(report::build(review)))?;
        let (imported, signer) = (open.arrival.is_some(), self.signer_of(call, open, signers)?);
        let is_begun = report.coverage.roles.iter().any(|role| role.submitted) || !report.findings.is_empty();
        let set_aside = match &signer {
            None if imported => Some("it was imported, and nobody signed it"),
            Some(signer) if !signer.allowed => Some("it was imported, and its signer is not allowed"),
            _ if !is_whole => {
                Some("its base is not in the commit's history, so a part of the change was not shown")
            }
            _ if !report.finalized && !is_begun => {
                Some("it is not finalized, and nobody has submitted to it")
            }
            _ => None,
        };
        Ok(CommitReview {
            review_id: report.review_id,
            content_id: report.content_id,
            scope: report.scope,
            base: report.base,
            since: report.since,
            outcome: report.outcome,
            conclusion: report.conclusion,
            set_aside: set_aside.map(String::from),
            imported,
            signer,
        })
    }
}

/// Whether a review was shown all that `commit` changes. The same files may also be reached from a
/// base that already held most of the change, as when a commit is amended.
fn leads_to(worktree: &dyn Worktree, bundle: &Bundle, parent: Option<&ObjectId>, commit: &ObjectId) -> bool {
    let Bundle { base, files, .. } = bundle;
    let is_tree_of =
        |earlier: Option<ObjectId>| worktree.base(earlier).is_ok_and(|own| own.tree == base.tree);
    let is_earlier =
        |earlier: &&ObjectId| *earlier != commit && worktree.is_ancestor(earlier, commit).unwrap_or(false);
    let is_from_further_back =
        || is_tree_of(None) || is_tree_of(base.commit.as_ref().filter(is_earlier).cloned());
    // A review of a clean tree saw nothing, and must not pass for one of a later revert to that tree.
    is_tree_of(parent.cloned()) || (!files.is_empty() && is_from_further_back())
}
