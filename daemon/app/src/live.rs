//! The output of commands while they run. It lives in memory only: the ledger gets the result.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use proto::limits::STREAMED_BYTES;
use proto::{EvidenceId, LiveOutput, OutputPiece, ReviewId};

use crate::ports::OutputSink;

/// Kept for a while after the end, so that whoever follows one gets its last lines.
const KEPT: usize = 32;

#[derive(Default)]
pub(crate) struct Transcripts(Mutex<VecDeque<(ReviewId, EvidenceId, Arc<Transcript>)>>);

#[derive(Default)]
pub(crate) struct Transcript(Mutex<(Vec<OutputPiece>, usize)>);

/// One run's share of a transcript.
pub(crate) struct Chapter<'a>(pub &'a Transcript, pub String);

impl Transcripts {
    pub fn begin(&self, review: &ReviewId, evidence: &EvidenceId) -> Arc<Transcript> {
        let (mut all, transcript) = (self.0.lock(), Arc::<Transcript>::default());
        all.truncate(KEPT - 1);
        all.push_front((review.clone(), evidence.clone(), transcript.clone()));
        transcript
    }

    pub fn after(&self, review: &ReviewId, evidence: &EvidenceId, seen: usize) -> LiveOutput {
        let all = self.0.lock();
        let found = all.iter().find(|(r, e, _)| r == review && e == evidence);
        let pieces = found
            .and_then(|(.., transcript)| Some(transcript.0.lock().0.get(seen..)?.to_vec()))
            .unwrap_or_default();
        LiveOutput { next: seen + pieces.len(), pieces }
    }
}

impl OutputSink for Chapter<'_> {
    fn write(&self, mut text: String) {
        let (pieces, bytes) = &mut *self.0.0.lock();
        if text.is_empty() || *bytes > STREAMED_BYTES {
            return;
        }
        *bytes += text.len() + size_of::<OutputPiece>();
        if *bytes > STREAMED_BYTES {
            text += "[… the rest is not streamed; the result keeps its end …]\n";
        }
        pieces.push(OutputPiece { run: self.1.clone(), text });
    }
}
