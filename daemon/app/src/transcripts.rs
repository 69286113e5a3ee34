//! The output of commands while they run. It lives in memory only: the ledger gets the result.

use std::sync::Arc;

use hashlink::LruCache;
use parking_lot::Mutex;
use proto::limits::STREAMED_BYTES;
use proto::{EvidenceId, LiveOutput, OutputPiece, ReviewId};

use crate::ports::OutputSink;

/// Kept for a while after the end, so that whoever follows one gets its last lines.
const KEPT: usize = 32;

pub(crate) struct Transcripts(Mutex<LruCache<(ReviewId, EvidenceId), Arc<Transcript>>>);

impl Default for Transcripts {
    fn default() -> Self {
        Self(Mutex::new(LruCache::new(KEPT)))
    }
}

#[derive(Default)]
pub(crate) struct Transcript(Mutex<(Vec<OutputPiece>, usize)>);

/// One run's share of a transcript.
pub(crate) struct Chapter<'a>(pub &'a Transcript, pub String);

impl Transcripts {
    pub fn begin(&self, review: &ReviewId, evidence: &EvidenceId) -> Arc<Transcript> {
        let transcript = Arc::<Transcript>::default();
        self.0.lock().insert((review.clone(), evidence.clone()), transcript.clone());
        transcript
    }

    pub fn after(&self, review: &ReviewId, evidence: &EvidenceId, seen: usize) -> LiveOutput {
        let found = self.0.lock().get(&(review.clone(), evidence.clone())).cloned();
        let pieces = found
            .and_then(|transcript| Some(transcript.0.lock().0.get(seen..)?.to_vec()))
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
