//! `status` and `list`: reviews as they stand now.

use std::collections::BTreeMap;

use domain::report;
use proto::method::{GetStatus, ListReviews, ReviewSummary, Reviews};
use proto::{DriftRecord, EvidenceState, EvidenceSummary, Finding, RepoPath, Result, ReviewStatus};

use crate::ports::Entry;
use crate::reviews::OpenReview;
use crate::{Call, Kernel, snapshot};

const LISTED_BY_DEFAULT: u32 = 20;

impl Kernel {
    pub fn status(&self, call: &Call, params: GetStatus) -> Result<ReviewStatus> {
        let open = self.find(call, params.review_id.as_deref())?;
        let bundle = &open.bundle;
        let viewer = call.viewer(bundle)?;
        let viewer = viewer.as_ref();
        let drift = self.drift(call, &open);
        self.view(&open, |review| {
            let evidence = review.evidence_seen_by(viewer).map(EvidenceSummary::from);
            let (evidence, queue) = evidence.partition(|evidence| evidence.state == EvidenceState::Done);
            let roles = bundle.roles.iter().filter(|role| viewer.is_none_or(|viewer| viewer == *role));
            Ok(ReviewStatus {
                review_id: bundle.review_id.clone(),
                snapshot_hash: bundle.snapshot_hash.clone(),
                scope: bundle.request.scope,
                finalized: review.is_finalized(),
                outcome: viewer.is_none().then(|| report::build(review).outcome),
                file_count: bundle.files.len(),
                drift: review.drift(drift, viewer),
                roles: roles.map(|role| review.coverage(role)).collect(),
                findings: review.findings(viewer).iter().map(Finding::summary).collect(),
                queue,
                evidence,
            })
        })
    }

    /// A review outlives its repository, so a failed comparison is a fact to report and no error.
    pub(crate) fn drift(&self, call: &Call, open: &OpenReview) -> DriftRecord {
        match self.drifted_paths(call, open) {
            Ok(paths) => DriftRecord { paths, unknown: None },
            Err(problem) => {
                tracing::warn!(review = %open.bundle.review_id, %problem, "cannot compare the working tree");
                DriftRecord { paths: Vec::new(), unknown: Some(problem.code) }
            }
        }
    }

    /// The candidate and the disk are each a set of changes to one base; drift is where the sets differ.
    fn drifted_paths(&self, call: &Call, open: &OpenReview) -> Result<Vec<RepoPath>> {
        let bundle = &open.bundle;
        let mut frozen: BTreeMap<RepoPath, Option<Entry>> = BTreeMap::new();
        frozen.extend(bundle.files.iter().filter_map(|file| Some((file.old_path.clone()?, None))));
        frozen.extend(
            bundle.files.iter().map(|file| (file.path.clone(), snapshot::entry(&file.path, &file.candidate))),
        );

        let worktree = self.ports.git.worktree(&open.repository, call.env())?;
        let mut paths = Vec::new();
        for change in worktree.survey(&bundle.base, &bundle.request.paths)? {
            let Some(path) = change.candidate.as_ref().or(change.base.as_ref()).map(|e| e.path.clone())
            else {
                continue;
            };
            if frozen.remove(&path) != Some(change.candidate) {
                paths.push(path);
            }
        }
        paths.extend(frozen.into_keys());
        paths.sort();
        Ok(paths)
    }

    pub fn list(&self, call: &Call, params: ListReviews) -> Result<Reviews> {
        let worktree =
            (!params.all).then(|| self.repository(call)).transpose()?.map(|repository| repository.root);
        let ids = self
            .ports
            .ledger
            .latest_reviews(worktree.as_deref(), params.limit.unwrap_or(LISTED_BY_DEFAULT))?;
        let summaries = ids.iter().map(|id| {
            let open = self.open(id)?;
            self.view(&open, |review| {
                let report = report::build(review);
                Ok(ReviewSummary {
                    review_id: report.review_id,
                    snapshot_hash: report.snapshot_hash,
                    created_at: review.prepared_at().into(),
                    worktree: open.repository.root.clone(),
                    scope: report.scope,
                    file_count: report.files.len(),
                    open_findings: report.findings.iter().filter(|finding| finding.is_open()).count(),
                    finalized: report.finalized,
                    outcome: report.outcome,
                })
            })
        });
        Ok(Reviews { reviews: summaries.collect::<Result<_>>()? })
    }
}
