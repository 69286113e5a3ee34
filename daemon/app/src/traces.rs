//! Spans of reviews and evidence, and those that clients hand in. Their attributes are ids, names and counts.

use domain::report;
use domain::review::Review;
use jiff::Timestamp;
use proto::method::{AddSpans, Span, SpanBatch, SpansAdded};
use proto::{Act, EvidenceRequest, Result, ReviewId, RunResult};
use serde_json::{Value, json};

use crate::{Call, Kernel};

impl Kernel {
    pub fn add_spans(&self, _: &Call, params: AddSpans) -> Result<SpansAdded> {
        Ok(SpansAdded { is_tracing: self.trace(|| params.spans) })
    }

    /// From its preparing until now, when it is finalized.
    pub(crate) fn trace_review(&self, review: &Review) {
        self.trace(|| {
            let (bundle, report) = (review.bundle(), report::build(review));
            let attributes = [
                ("agent_review.review.scope", json!(bundle.request.scope)),
                ("agent_review.review.outcome", json!(report.outcome)),
                ("agent_review.review.files", json!(bundle.files.len())),
                ("agent_review.review.findings", json!(report.findings.len())),
            ];
            let since = review.prepared_at().parse().unwrap_or_else(|_| Timestamp::now());
            let span = span(&bundle.review_id, "review".into(), since, attributes);
            vec![Span { id: span.trace.clone(), parent: None, ..span }]
        });
    }

    /// `finished` is absent where nothing could be run.
    pub(crate) fn trace_evidence(
        &self,
        review: &ReviewId,
        request: &EvidenceRequest,
        since: Timestamp,
        finished: Option<&Act>,
    ) {
        let (run, base) = match finished {
            Some(Act::EvidenceFinished { run, base, .. }) => (Some(run), base.as_ref()),
            _ => (None, None),
        };
        let result = run.map_or(RunResult::Error, |run| run.result);
        let attributes = [
            ("agent_review.evidence.id", json!(request.evidence_id)),
            ("agent_review.evidence.command", json!(request.command_id)),
            ("agent_review.evidence.result", json!(result)),
            ("agent_review.evidence.base_result", json!(base.map(|run| run.result))),
            ("agent_review.evidence.isolation", json!(run.map(|run| run.isolation))),
            ("agent_review.evidence.reused", json!(run.map(|run| run.reused_from.is_some()))),
            ("process.exit.code", json!(run.and_then(|run| run.exit_code))),
            // A test that fails is an answer, and no fault of the run.
            ("error.type", json!((!result.is_answer()).then_some(result))),
        ];
        self.trace(|| vec![span(review, format!("evidence {}", request.command_id), since, attributes)]);
    }

    /// False, and `spans` is not called, unless the user has named a collector.
    fn trace(&self, spans: impl FnOnce() -> Vec<Span>) -> bool {
        let config = (self.ports.user_config)().unwrap_or_default().telemetry;
        let is_tracing = config.endpoint.is_some();
        if is_tracing {
            self.ports.collector.add(SpanBatch { config, spans: spans() });
        }
        is_tracing
    }
}

/// One that ends now, below the review's own.
fn span(
    review: &ReviewId,
    name: String,
    since: Timestamp,
    attributes: impl IntoIterator<Item = (&'static str, Value)>,
) -> Span {
    let attributes = attributes.into_iter().chain([("agent_review.review.id", json!(review))]);
    let micros = |time: Timestamp| time.as_microsecond().try_into().unwrap_or_default();
    Span {
        trace: review.to_string(),
        id: uuid::Uuid::new_v4().to_string(),
        parent: Some(review.to_string()),
        name,
        is_request: false,
        start_micros: micros(since),
        end_micros: micros(Timestamp::now()),
        attributes: attributes
            .filter(|(_, value)| !value.is_null())
            .map(|(key, value)| (key.into(), value))
            .collect(),
    }
}
