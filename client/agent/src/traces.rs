//! Spans of conversations, model calls and tools, after OpenTelemetry's conventions for generative AI.
//!
//! Every attribute is set here, from names and counts. None comes from a prompt, a reply, an argument or a result.

use std::cell::{Cell, RefCell};
use std::time::{SystemTime, UNIX_EPOCH};

use proto::method::{AddSpans, Span};
use proto::{ModelApi, Result, ReviewId, Seat, Usage, Work, WorkResult};
use rpc::Client;
use serde_json::{Value, json};

use crate::endpoint::Endpoint;
use crate::fault::FaultKind;
use crate::toolbox::Toolbox;

const ERROR: &str = "error.type";

tokio::task_local! {
    /// The trace, and the span in it, that new spans belong to.
    static PARENT: (String, String);
}

thread_local! {
    static ENDED: RefCell<Vec<Span>> = RefCell::default();
    /// As the daemon last said.
    static IS_TRACING: Cell<bool> = const { Cell::new(true) };
}

/// One that is dropped before its end was broken off.
pub struct OpenSpan(Span);

/// The spans of `work` join those that the daemon makes of this review.
pub async fn of_review<T>(review: &ReviewId, work: impl Future<Output = T>) -> T {
    PARENT.scope((review.to_string(), review.to_string()), Box::pin(work)).await
}

/// Carries out a model's call of a tool.
pub async fn call_tool(
    toolbox: &mut impl Toolbox,
    caller: &Endpoint,
    tool: &str,
    arguments: Value,
) -> Result<Value> {
    // A name that the model made up could be any text.
    let name = if toolbox.tools().iter().any(|spec| spec.name == tool) { tool } else { "_OTHER" };
    let mut span = OpenSpan::begin("execute_tool", name);
    span.set("gen_ai.tool.name", name);
    let result = span.around(toolbox.call(caller, tool, arguments)).await;
    span.set(ERROR, json!(result.as_ref().err().map(|problem| &problem.code)));
    result
}

/// Between two requests, so that a long conversation is seen as it goes.
pub async fn hand_in_if_tracing(client: &Client) {
    if IS_TRACING.get() {
        hand_in(client).await;
    }
}

/// The daemon answers at once, and drops them unless the user has named a collector.
pub async fn hand_in(client: &Client) {
    let spans = ENDED.take();
    if !spans.is_empty() {
        IS_TRACING.set(client.call(AddSpans { spans }).await.is_ok_and(|added| added.is_tracing));
    }
}

impl OpenSpan {
    pub fn of_agent(work: &Work, first: &Endpoint) -> Self {
        // Any other subject may be a finding's id, which a model wrote.
        let name = work.seat.title(if work.seat == Seat::Reviewer { &work.subject } else { "" });
        let mut span = Self::begin("invoke_agent", &name);
        span.set("gen_ai.agent.name", name);
        span.set("gen_ai.provider.name", provider(first));
        span
    }

    pub fn end_agent(mut self, work: &Work) {
        self.count(work.usage);
        self.set(ERROR, json!((work.result != WorkResult::Done).then_some(work.result)));
    }

    pub fn of_model(endpoint: &Endpoint, room: u64) -> Self {
        let model = endpoint.config.model.as_ref().or(endpoint.listed_model.get());
        let mut span = Self::begin("chat", &endpoint.speaker().model);
        span.0.is_request = true;
        span.set("gen_ai.provider.name", provider(endpoint));
        span.set("gen_ai.request.model", json!(model));
        span.set("gen_ai.request.max_tokens", json!((!endpoint.is_host()).then_some(room)));
        span.set("agent_review.model.name", endpoint.name.as_str());
        span
    }

    pub fn end_model(mut self, usage: Option<Usage>, fault: Option<FaultKind>) {
        usage.into_iter().for_each(|usage| self.count(usage));
        let kind = fault.map(|fault| match fault {
            FaultKind::Passing => "TRANSIENT",
            FaultKind::Overload => "OVERLOADED",
            FaultKind::Lasting => "FAILED",
            FaultKind::BadRequest | FaultKind::StaleReasoning => "BAD_REQUEST",
            FaultKind::TooLarge(_) => "INPUT_LIMIT",
            FaultKind::OutputLimit => "OUTPUT_LIMIT",
        });
        self.set(ERROR, json!(kind));
    }

    /// Spans that begin in `work` are this one's children.
    pub fn around<F: Future>(&self, work: F) -> impl Future<Output = F::Output> + use<F> {
        // On the heap, since conversations nest and each wrapping would copy the future.
        PARENT.scope((self.0.trace.clone(), self.0.id.clone()), Box::pin(work))
    }

    fn begin(operation: &str, subject: &str) -> Self {
        let (id, (trace, parent)) =
            (uuid::Uuid::new_v4().to_string(), PARENT.try_with(Clone::clone).ok().unzip());
        let (trace, name) = (trace.unwrap_or(id.clone()), format!("{operation} {subject}"));
        let mut span = Self(Span { trace, id, parent, name, start_micros: now(), ..Span::default() });
        span.set("gen_ai.operation.name", operation);
        span.set(ERROR, json!(WorkResult::Cancelled));
        span
    }

    fn count(&mut self, usage: Usage) {
        self.set("gen_ai.usage.input_tokens", usage.input_tokens);
        self.set("gen_ai.usage.output_tokens", usage.output_tokens);
        self.set("agent_review.usage.estimated", usage.estimated);
        self.set("agent_review.usage.cost", json!(usage.cost_millionths.map(|cost| cost as f64 / 1e6)));
    }

    /// A null takes the attribute away.
    fn set(&mut self, key: &str, value: impl Into<Value>) {
        match value.into() {
            Value::Null => self.0.attributes.remove(key),
            value => self.0.attributes.insert(key.into(), value),
        };
    }
}

impl Drop for OpenSpan {
    fn drop(&mut self) {
        let span = Span { end_micros: now(), ..std::mem::take(&mut self.0) };
        let _ = ENDED.try_with(|ended| ended.borrow_mut().push(span));
    }
}

/// The API that it speaks, whoever serves it, or else the coding host.
fn provider(endpoint: &Endpoint) -> Value {
    let api = endpoint.config.api.unwrap_or(ModelApi::Openai);
    endpoint.config.host.map_or(json!(api), |host| host.to_string().into())
}

fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_micros() as u64
}
