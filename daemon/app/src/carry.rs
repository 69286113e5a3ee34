//! `prepare --since` and `diff`: from one review to the next.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use domain::source::Source;
use domain::{carry, drift, submission};
use proto::method::{Compare, Compared};
use proto::{AcceptedClaim, Bundle, Code, Finding, Problem, RepoPath, Result, Side, Since, Status};

use crate::drift::FILES_SEARCHED;
use crate::ports::{Objects, Repository};
use crate::reviews::OpenReview;
use crate::snapshot::Snapshot;
use crate::{Call, Kernel};

impl Kernel {
    pub fn compare(&self, call: &Call, params: Compare) -> Result<Compared> {
        // Replayed, since holding two reviews' locks at once could deadlock.
        let earlier = self.replay(&*self.find(call, Some(&params.from))?, u64::MAX)?;
        self.view(&*self.find(call, params.review_id.as_deref())?, |later| {
            Ok(carry::compare(&earlier, later))
        })
    }

    pub(crate) fn earlier_review(
        &self,
        call: &Call,
        typed: &str,
        here: &Repository,
    ) -> Result<Arc<OpenReview>> {
        let earlier = self.find(call, Some(typed))?;
        if earlier.repository.common_dir == here.common_dir {
            self.require_counting(call, &earlier)?;
            return Ok(earlier);
        }
        Err(Problem::new(
            Code::INVALID_ARGUMENT,
            format!("review {} is of {}", earlier.bundle.review_id, earlier.repository.root.display()),
            "`since` takes a review of this repository; `agent-review list` shows them",
        ))
    }

    pub(crate) fn carry(&self, earlier: &OpenReview, bundle: &Bundle, now: &Snapshot) -> Result<Since> {
        let (mut since, findings) =
            self.view(earlier, |review| Ok((carry::coverage(review, bundle), review.findings(None))))?;
        let (then, objects) = (self.snapshot(earlier)?, self.ports.git.objects(&earlier.repository)?);
        for revision in &mut since.revisions {
            let text = now.text_at(&revision.path, Side::Candidate)?.unwrap_or_default();
            revision.hunks = objects.diff(&objects.read(&revision.earlier.object_id)?, &text)?;
        }
        let renamed = bundle.files.iter().filter_map(|file| Some((file.old_path.as_ref()?, &file.path)));
        let step = Step { then: &then, now, bundle, renamed: renamed.collect(), objects: &*objects };
        for path in earlier.bundle.files.iter().map(|file| &file.path) {
            let is_changed = bundle.file(path).is_some() || step.renamed.contains_key(path);
            if !is_changed && !step.is_same(path, Side::Candidate)? {
                since.reverted.push(path.clone());
            }
        }

        let mut by_file: BTreeMap<(RepoPath, bool), Vec<Finding>> = BTreeMap::new();
        for finding in findings {
            let location = &finding.claim().location;
            by_file.entry((location.path.clone(), location.side == Side::Base)).or_default().push(finding);
        }
        for ((path, is_on_base), findings) in by_file {
            let claims = if is_on_base {
                step.on_base(&path, &findings)?
            } else {
                step.on_candidate(&path, &findings)?
            };
            for (finding, claim) in findings.into_iter().zip(claims) {
                match claim {
                    Some(accepted) => {
                        since.findings.push(carried(finding, accepted, &earlier.bundle, bundle))
                    }
                    None => since.lapsed.extend(finding.is_open().then(|| finding.summary())),
                }
            }
        }
        Ok(since)
    }
}

/// Judgements go along. Evidence does not, since it was about other bytes.
fn carried(mut finding: Finding, accepted: AcceptedClaim, earlier: &Bundle, now: &Bundle) -> Finding {
    // The new baseline has its own say on what is committed.
    finding.judgements.retain(|judgement| judgement.committed_in.is_none());
    // A fix holds for the content in which it was shown.
    finding.judgements.retain(|j| j.fixed_in.as_ref().is_none_or(|fix| fix.content_id == now.content_id));
    for origin in
        finding.judgements.iter_mut().map(|j| &mut j.inherited_from).chain([&mut finding.carried_from])
    {
        origin.get_or_insert_with(|| earlier.review_id.clone());
    }
    Finding {
        status: finding.judgements.last().map_or(Status::Unverified, |last| last.decision.into()),
        accepted: AcceptedClaim { moved_from: None, ..accepted },
        evidence: Vec::new(),
        ..finding
    }
}

/// From the earlier snapshot to the new one. Each method gives, for each finding, its claim if it holds.
struct Step<'a> {
    then: &'a Snapshot,
    now: &'a Snapshot,
    bundle: &'a Bundle,
    /// By their paths in the base.
    renamed: HashMap<&'a RepoPath, &'a RepoPath>,
    objects: &'a dyn Objects,
}

impl Step<'_> {
    fn is_same(&self, path: &RepoPath, side: Side) -> Result<bool> {
        let id = |snapshot: &Snapshot| Ok::<_, Problem>(snapshot.entry(path, side)?.map(|entry| entry.id));
        Ok(id(self.then)? == id(self.now)?)
    }

    fn on_candidate(&self, path: &RepoPath, findings: &[Finding]) -> Result<Vec<Option<AcceptedClaim>>> {
        if self.is_same(path, Side::Candidate)? {
            return Ok(findings.iter().map(|finding| Some(finding.accepted.clone())).collect());
        }
        let source = |snapshot: &Snapshot, path: &RepoPath| {
            Ok::<_, Problem>(Source::new(&snapshot.text_at(path, Side::Candidate)?.unwrap_or_default()))
        };
        let then = source(self.then, path)?;
        let holds_some = |other: &RepoPath| {
            let mut places = findings.iter().filter_map(|finding| finding.claim().location.lines());
            source(self.now, other)
                .is_ok_and(|now| places.any(|at| drift::moved_to(&then, &at, &now).is_some()))
        };
        let new_path = self.path_now(path, holds_some)?;
        let now = source(self.now, &new_path)?;
        let hunks = self.objects.diff(then.text().as_bytes(), now.text().as_bytes())?;
        let follow = |finding: &Finding| {
            let line = drift::follow(&then, &finding.claim().location.lines()?, &hunks, &now)?;
            Some(submission::carried_to(finding, &new_path, line, &now))
        };
        Ok(findings.iter().map(follow).collect())
    }

    /// Git pairs a rename only with a file of the base. One that the change itself added is known by its
    /// bytes or, among the new files, by the code under its findings.
    fn path_now(&self, path: &RepoPath, holds_some: impl Fn(&RepoPath) -> bool) -> Result<RepoPath> {
        if self.now.entry(path, Side::Candidate)?.is_some() {
            return Ok(path.clone());
        }
        let (old, in_base) = (self.then.entry(path, Side::Candidate)?, self.then.entry(path, Side::Base)?);
        let twin = || {
            let id = old.as_ref().map(|entry| &entry.id);
            let mut files = self.bundle.files.iter();
            files.find(|file| file.candidate.as_ref().map(|now| &now.object_id) == id).map(|file| &file.path)
        };
        let renamed = self.renamed.get(in_base.as_ref().map_or(path, |entry| &entry.path)).copied();
        let is_new = |path: &&RepoPath| self.then.entry(path, Side::Candidate).is_ok_and(|old| old.is_none());
        let new_files = self.bundle.files.iter().map(|file| &file.path).filter(is_new);
        let edited_twin = || new_files.take(FILES_SEARCHED).find(|other| holds_some(other));
        Ok(renamed.or_else(twin).or_else(edited_twin).unwrap_or(path).clone())
    }

    /// Such a finding is about what the change removes, so it holds while that is still removed.
    fn on_base(&self, path: &RepoPath, findings: &[Finding]) -> Result<Vec<Option<AcceptedClaim>>> {
        let (has_same_base, is_untouched) =
            (self.is_same(path, Side::Base)?, self.is_same(path, Side::Candidate)?);
        let file = self.bundle.file(self.renamed.get(path).copied().unwrap_or(path));
        let is_removed = |lines: std::ops::RangeInclusive<usize>| {
            let mut removed = file.iter().flat_map(|file| &file.hunks).filter(|hunk| hunk.removed > 0);
            removed
                .any(|hunk| hunk.base_line <= *lines.end() && *lines.start() < hunk.base_line + hunk.removed)
        };
        let holds = |finding: &Finding| {
            has_same_base && (is_untouched || finding.claim().location.lines().is_some_and(is_removed))
        };
        Ok(findings.iter().map(|finding| holds(finding).then(|| finding.accepted.clone())).collect())
    }
}
