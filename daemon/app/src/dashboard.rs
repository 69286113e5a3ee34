//! What a viewer needs beside the report: one file's changes, and the queue of all reviews.

use domain::context::{BothSides, Text, unseen_changes};
use domain::request::inside_repository;
use domain::unified;
use proto::limits::{DIFF_LINE_CHARS, DIFF_PAGE_LINES};
use proto::method::{DiffLine, FileDiff, GetQueue, QueueEntry, ReadDiff, WholeQueue};
use proto::text::shorten;
use proto::{ChangedFile, Code, EvidenceState, EvidenceSummary, Mode, Problem, Result, Side};

use crate::context::position;
use crate::{Call, Kernel};

impl Kernel {
    pub fn read_diff(&self, call: &Call, params: ReadDiff) -> Result<FileDiff> {
        let open = self.find(call, params.review_id.as_deref())?;
        let path = inside_repository(&params.path)?;
        let file = open.bundle.file(&path).ok_or_else(|| {
            let message = format!("the change does not touch `{}`", shorten(&path.text(), 300));
            Problem::new(Code::PATH_OUTSIDE_SNAPSHOT, message, "name one of the review's `files`")
        })?;
        let notes = mode_note(file).into_iter();
        if !file.kind.is_served() {
            return Ok(FileDiff { lines: Vec::new(), notes: notes.collect(), next_cursor: None });
        }
        let snapshot = self.snapshot(&open)?;
        let read = |side| snapshot.text_at(&path, side).map(|text| Text::new(&text.unwrap_or_default()));
        let sides = BothSides { base: read(Side::Base)?.into(), candidate: read(Side::Candidate)?.into() };

        let all =
            unified::lines(&file.hunks, sides.candidate.last_line(), params.margin.unwrap_or(usize::MAX));
        let first = position(params.cursor.as_deref(), all.len())?;
        let page = all.iter().skip(first).take(DIFF_PAGE_LINES).map(|&(base, candidate)| {
            let text =
                candidate.map_or_else(|| sides.base.line(base.unwrap_or(0)), |at| sides.candidate.line(at));
            DiffLine { base, candidate, text: shorten(text, DIFF_LINE_CHARS).into() }
        });
        let next = first + DIFF_PAGE_LINES;
        Ok(FileDiff {
            lines: page.collect(),
            notes: notes.chain(unseen_changes(&sides)).collect(),
            next_cursor: (next < all.len()).then(|| (next + 1).to_string()),
        })
    }

    pub fn whole_queue(&self, _: &Call, _: GetQueue) -> Result<WholeQueue> {
        let mut queue = Vec::new();
        for job in self.ports.ledger.jobs()? {
            let evidence = self.view(&*self.open(&job.review)?, |review| {
                Ok(EvidenceSummary::from(review.resolve_evidence(job.evidence.as_str(), None)?))
            })?;
            queue.push(QueueEntry { review_id: job.review, worktree: job.worktree, evidence });
        }
        queue.retain(|entry| entry.evidence.state != EvidenceState::Done);
        queue.sort_by_key(|entry| entry.evidence.state != EvidenceState::Running);
        Ok(WholeQueue { queue })
    }
}

fn mode_note(file: &ChangedFile) -> Option<String> {
    match (file.base.as_ref().map(|base| base.mode), file.candidate.as_ref()?.mode) {
        (Some(before), after) if before != after => {
            Some(format!("Its mode changed from {before} to {after}."))
        }
        (_, Mode::Symlink) => Some("It is a symbolic link.".into()),
        (None, Mode::Executable) => Some("It is executable.".into()),
        _ => None,
    }
}
