//! `status` and `list`: reviews as they stand now.

use domain::report;
use proto::method::{GetStatus, ListReviews, ReviewSummary, Reviews};
use proto::{EvidenceState, EvidenceSummary, Finding, Result, ReviewStatus};

use crate::{Call, Kernel};

const LISTED_BY_DEFAULT: u32 = 20;

impl Kernel {
    pub fn status(&self, call: &Call, params: GetStatus) -> Result<ReviewStatus> {
        let open = self.find(call, params.review_id.as_deref())?;
        let bundle = &open.bundle;
        let viewer = call.viewer(bundle)?;
        let viewer = viewer.as_ref();
        let drift = self.drift(call, &open, self.sight());
        self.view(&open, |review| {
            let evidence = review.evidence_seen_by(viewer).map(EvidenceSummary::from);
            let (evidence, queue) = evidence.partition(|evidence| evidence.state == EvidenceState::Done);
            let roles = bundle.roles.iter().filter(|role| viewer.is_none_or(|viewer| viewer == *role));
            Ok(ReviewStatus {
                review_id: bundle.review_id.clone(),
                snapshot_hash: bundle.snapshot_hash.clone(),
                scope: bundle.request.scope,
                finalized: review.is_finalized(),
                imported: open.arrival.is_some(),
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

    pub fn list(&self, call: &Call, params: ListReviews) -> Result<Reviews> {
        let here = (!params.all).then(|| self.repository(call)).transpose()?;
        let (here, limit) = (here.as_ref(), params.limit.unwrap_or(LISTED_BY_DEFAULT));
        let mut ids = self.ports.ledger.latest_reviews(here.map(|here| &*here.root), limit)?;
        // After the worktree's own, so that no import pushes those out.
        ids.extend(self.ports.ledger.latest_imports(here.map(|here| &*here.common_dir), limit)?);
        ids.truncate(limit as usize);
        let summaries = self.open_each(ids).map(|open| {
            let open = open?;
            self.view(&open, |review| {
                let report = report::build(review);
                Ok(ReviewSummary {
                    review_id: report.review_id,
                    snapshot_hash: report.snapshot_hash,
                    created_at: review.prepared_at().into(),
                    worktree: open.repository.root.clone(),
                    title: report.requirement.as_deref().and_then(title),
                    scope: report.scope,
                    file_count: report.files.len(),
                    open_findings: report.findings.iter().filter(|finding| finding.is_open()).count(),
                    finalized: report.finalized,
                    outcome: report.outcome,
                    imported: open.arrival.is_some(),
                })
            })
        });
        Ok(Reviews { reviews: summaries.collect::<Result<_>>()? })
    }
}

fn title(requirement: &str) -> Option<String> {
    let line =
        requirement.lines().map(|line| line.trim_start_matches('#').trim()).find(|line| !line.is_empty())?;
    Some(proto::text::shorten(line, proto::limits::TITLE_CHARS).into())
}
