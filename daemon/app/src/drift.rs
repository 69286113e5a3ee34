//! How the working tree has moved on from a review, and which findings that touches.

use std::collections::BTreeMap;

use domain::drift;
use domain::source::Source;
use proto::limits::TEXT_BYTES;
use proto::method::GetDrift;
use proto::{Act, Drift, DriftRecord, Finding, IntactFinding, RepoPath, Result, Side};

use crate::ports::{Entry, Sight, Worktree};
use crate::reviews::OpenReview;
use crate::{Call, Kernel, snapshot};

/// Code that left its file is looked for in this many other drifted files.
pub(crate) const FILES_SEARCHED: usize = 50;

impl Kernel {
    pub fn get_drift(&self, call: &Call, params: GetDrift) -> Result<Drift> {
        let open = self.find(call, params.review_id.as_deref())?;
        let (viewer, drift) = (call.viewer(&open.bundle)?, self.drift(call, &open, self.sight()));
        self.view(&open, |review| Ok(review.drift(drift, viewer.as_ref())))
    }

    /// Adds an event if the drift is not what the last one said.
    pub(crate) fn record_drift(&self, call: &Call, open: &OpenReview) -> Result<()> {
        if open.arrival.is_some() {
            return Ok(());
        }
        // Of two watchers, the one that looked first must not record last.
        let _turn = open.drift_turn.lock();
        let drift = self.drift(call, open, self.sight());
        self.update(&Call::of_daemon(), open, |transaction| {
            if transaction.review.last_drift == drift {
                Ok(())
            } else {
                transaction.record(Act::Drifted { drift })
            }
        })
    }

    pub(crate) fn sight(&self) -> Sight {
        if (self.ports.user_config)().is_ok_and(|config| config.daemon.watch) {
            Sight::Watched
        } else {
            Sight::Scanned
        }
    }

    /// A review outlives its repository, so a failed comparison is a fact to report and no error.
    pub(crate) fn drift(&self, call: &Call, open: &OpenReview, sight: Sight) -> DriftRecord {
        let compare = || {
            let worktree = self.ports.git.worktree(&open.repository, call.env(), sight)?;
            let paths = drifted_paths(open, &*worktree)?;
            Ok(DriftRecord { intact: self.intact_findings(open, &*worktree, &paths)?, paths, unknown: None })
        };
        compare().unwrap_or_else(|problem: proto::Problem| {
            tracing::warn!(review = %open.bundle.review_id, %problem, "cannot compare the working tree");
            DriftRecord { unknown: Some(problem.code), ..DriftRecord::default() }
        })
    }

    fn intact_findings(
        &self,
        open: &OpenReview,
        worktree: &dyn Worktree,
        paths: &[RepoPath],
    ) -> Result<Vec<IntactFinding>> {
        let mut findings = self.view(open, |review| Ok(review.findings(None)))?;
        findings.retain(|finding| {
            let location = &finding.claim().location;
            location.side == Side::Candidate
                && location.line.is_some()
                && paths.binary_search(&location.path).is_ok()
        });
        if findings.is_empty() {
            return Ok(Vec::new());
        }
        findings.sort_by_cached_key(|finding| (finding.claim().location.path.clone(), finding.key()));
        let (snapshot, objects) = (self.snapshot(open)?, self.ports.git.objects(&open.repository)?);
        let on_disk = |path: &RepoPath| {
            let bytes = worktree.file_on_disk(path, TEXT_BYTES as usize).ok().flatten();
            Source::new(&bytes.filter(|bytes| domain::classify::has_lines(bytes)).unwrap_or_default())
        };

        let mut intact = Vec::new();
        for in_one_file in findings.chunk_by(|a, b| a.claim().location.path == b.claim().location.path) {
            let path = &in_one_file[0].claim().location.path;
            let (frozen, now) =
                (Source::new(&snapshot.text_at(path, Side::Candidate)?.unwrap_or_default()), on_disk(path));
            let hunks = objects.diff(frozen.text().as_bytes(), now.text().as_bytes())?;
            let follow = |finding: &Finding| {
                let lines = finding.claim().location.lines()?;
                let here = drift::follow(&frozen, &lines, &hunks, &now);
                // Only a file that is gone can have been renamed.
                let mut others = paths.iter().take(FILES_SEARCHED).filter(|_| now.text().is_empty());
                let elsewhere = || {
                    others.find_map(|other| Some((other, drift::moved_to(&frozen, &lines, &on_disk(other))?)))
                };
                let (path, line) = here.map(|line| (path, line)).or_else(elsewhere)?;
                Some(IntactFinding { finding: finding.key(), path: path.clone(), line })
            };
            intact.extend(in_one_file.iter().filter_map(follow));
        }
        Ok(intact)
    }
}

/// The candidate and the disk are each a set of changes to one base; drift is where the sets differ.
fn drifted_paths(open: &OpenReview, worktree: &dyn Worktree) -> Result<Vec<RepoPath>> {
    let bundle = &open.bundle;
    let mut frozen: BTreeMap<RepoPath, Option<Entry>> = BTreeMap::new();
    frozen.extend(bundle.files.iter().filter_map(|file| Some((file.old_path.clone()?, None))));
    frozen.extend(
        bundle.files.iter().map(|file| (file.path.clone(), snapshot::entry(&file.path, &file.candidate))),
    );

    let mut paths = Vec::new();
    for change in worktree.survey(&bundle.base, &bundle.request.paths)? {
        let Some(path) = change.path().cloned() else { continue };
        if frozen.remove(&path) != Some(change.candidate) {
            paths.push(path);
        }
    }
    paths.extend(frozen.into_keys());
    paths.sort();
    Ok(paths)
}
