//! Binds each method of `proto`'s table to its use case.

use std::sync::Arc;
use std::time::Instant;

use app::{Call, Kernel};
use jsonrpsee::core::SubscriptionResult;
use jsonrpsee::types::{ErrorObjectOwned, Params};
use jsonrpsee::{PendingSubscriptionSink, RpcModule};
use proto::limits::WAIT_MS;
use proto::method::*;
use proto::{Code, EvidenceState, Problem, Result, parse_arguments};
use serde_json::Value;
use serde_json::value::to_raw_value;

use crate::daemon::{Daemon, UseCase};

pub fn module(daemon: Arc<Daemon>) -> RpcModule<Daemon> {
    let mut table = Table(RpcModule::from_arc(daemon));
    table.plain(|_, _, _: Discover| Ok(proto::schema::open_rpc()));
    table.add(|daemon, _, params: Handshake| async move { Ok(daemon.greet(params)) });
    table.plain(Kernel::back_up);
    table.plain(Kernel::collect);
    table.add(|daemon, caller, params: Stop| async move {
        let info = daemon.info();
        let reply = daemon.run(caller, params, |_, _, _| Ok(info)).await?;
        daemon.stop.send_replace(true);
        Ok(reply)
    });
    table.add(|daemon, caller, params: ListEvents| async move { daemon.events_after(caller, params).await });
    table.add(|daemon, caller, params: AwaitEvidence| async move {
        daemon
            .wait(params.wait_ms, caller, params, Kernel::evidence, |reply| {
                reply.state == EvidenceState::Done
            })
            .await
    });
    table.0.register_subscription(Subscribe::NAME, EVENT_NOTIFICATION, UNSUBSCRIBE, subscribe).expect(UNIQUE);

    table.plain(Kernel::prepare);
    table.plain(Kernel::show);
    table.plain(Kernel::list);
    table.plain(Kernel::compare);
    table.plain(Kernel::bundle);
    table.plain(Kernel::impact);
    table.plain(Kernel::context);
    table.plain(Kernel::submit);
    table.plain(Kernel::status);
    table.plain(Kernel::get_drift);
    table.plain(Kernel::finalize);
    table.plain(Kernel::report);
    table.plain(render);
    table.plain(Kernel::judge);
    table.plain(Kernel::read_file);
    table.plain(Kernel::read_lines);
    table.plain(Kernel::read_diff);
    table.plain(Kernel::search);
    table.plain(Kernel::symbol);
    table.plain(Kernel::live_symbol);
    table.plain(Kernel::list_commands);
    table.plain(Kernel::run_evidence);
    table.plain(Kernel::run_checks);
    table.plain(Kernel::cancel_evidence);
    table.plain(Kernel::whole_queue);
    table.plain(Kernel::models);
    table.plain(Kernel::shell);
    table.plain(Kernel::choose_model);
    table.plain(Kernel::report_call);
    table.plain(Kernel::begin_work);
    table.plain(Kernel::record_work);
    table.plain(Kernel::rule);
    table.plain(Kernel::start_job);
    table.plain(Kernel::await_job);
    table.plain(Kernel::list_jobs);
    table.plain(Kernel::cancel_job);
    table.plain(Kernel::add_spans);
    table.plain(Kernel::propose_fix);
    table.plain(Kernel::show_fix);
    table.plain(Kernel::confirm_fix);
    table.plain(Kernel::guard);
    table.plain(Kernel::begin_task);
    table.plain(Kernel::before_tool);
    table.plain(Kernel::after_tool);
    table.plain(Kernel::advance_gate);
    table.plain(Kernel::waive);
    table.plain(Kernel::brief);
    table.plain(Kernel::list_memory);
    table.plain(Kernel::add_memory);
    table.plain(Kernel::close_memory);
    table.plain(Kernel::evolve);
    table.plain(Kernel::draft_dismissals);
    table.plain(Kernel::stats);
    table.plain(Kernel::export);
    table.plain(Kernel::verify);
    table.plain(Kernel::prepare_rerun);
    table.plain(Kernel::import);
    table.plain(Kernel::verify_commit);
    table.plain(Kernel::examine);
    table.plain(Kernel::inspect_project);
    table.plain(Kernel::show_trust);
    table.plain(Kernel::grant_trust);
    table.plain(Kernel::revoke_trust);
    table.0
}

fn render(kernel: &Kernel, call: &Call, params: Render) -> Result<Rendered> {
    let report = kernel.report(call, GetReport { review_id: params.review_id, as_of: params.as_of })?;
    let text = match params.format {
        DocumentFormat::Markdown => adapters::markdown::render(&report),
        DocumentFormat::Sarif => adapters::ci::sarif::render(&report),
        DocumentFormat::Rdjson => adapters::ci::rdjson::render(&report),
        DocumentFormat::Summary => adapters::ci::summary::render(&report),
    };
    Ok(Rendered { format: params.format, text })
}

/// Each subscriber reads the ledger at its own pace, so a slow one holds up nobody and misses nothing.
async fn subscribe(
    params: Params<'static>,
    pending: PendingSubscriptionSink,
    daemon: Arc<Daemon>,
    _: axum::http::Extensions,
) -> SubscriptionResult {
    let _busy = daemon.activity.enter();
    let first = async {
        let (caller, Subscribe { after, review_id, drift }) = parse(&params)?;
        let next = ListEvents { after, review_id, wait_ms: WAIT_MS, drift };
        let reply = daemon.run(caller.clone(), next.clone(), Kernel::events).await?;
        Ok((caller, next, reply))
    };
    let (caller, mut next, mut reply) = match first.await {
        Ok(first) => first,
        Err(problem) => {
            pending.reject(rpc_error(problem)).await;
            return Ok(());
        }
    };
    let sink = pending.accept().await?;
    while !*daemon.stop.borrow() {
        for event in reply.events {
            next.after = event.number;
            sink.send(to_raw_value(&event)?).await?;
        }
        reply = tokio::select! {
            reply = daemon.events_after(caller.clone(), next.clone()) => reply?,
            () = sink.closed() => break,
        };
    }
    Ok(())
}

const UNIQUE: &str = "each method is registered once";

struct Table(RpcModule<Daemon>);

impl Table {
    fn plain<M: Method>(&mut self, use_case: UseCase<M>) {
        self.add(move |daemon, caller, params| async move { daemon.run(caller, params, use_case).await });
    }

    fn add<M: Method, F: Future<Output = Result<M::Reply>> + Send>(
        &mut self,
        handler: impl Fn(Arc<Daemon>, Caller, M) -> F + Copy + Send + Sync + 'static,
    ) {
        let registered = self.0.register_async_method(M::NAME, move |params, daemon, _| async move {
            let (started, _busy) = (Instant::now(), daemon.activity.enter());
            let reply = async {
                let (caller, params) = parse(&params)?;
                let reply = handler(daemon.clone(), caller, params).await?;
                to_raw_value(&reply).map_err(Problem::internal)
            };
            let reply = reply.await;
            // Parameters and messages may quote code or carry passed variables, so neither is logged.
            match &reply {
                Ok(_) => tracing::debug!(method = M::NAME, elapsed = ?started.elapsed()),
                Err(problem) if problem.code == Code::INTERNAL => tracing::error!(method = M::NAME, %problem),
                Err(problem) => tracing::info!(method = M::NAME, code = %problem.code, "refused"),
            }
            reply.map_err(rpc_error)
        });
        registered.expect(UNIQUE);
    }
}

fn parse<M: Method>(params: &Params) -> Result<(Caller, M)> {
    let invalid =
        |why: String| Problem::new(Code::INVALID_ARGUMENT, why, "pass parameters by name, as one object");
    let object = match params.parse().map_err(|error| invalid(error.to_string()))? {
        object @ Value::Object(_) => object,
        Value::Null => Value::Object(Default::default()),
        Value::Array(items) if items.is_empty() => Value::Object(Default::default()),
        _ => return Err(invalid("`params` is not an object".into())),
    };
    Ok((parse_arguments(&object)?, parse_arguments(&object)?))
}

pub fn rpc_error(problem: Problem) -> ErrorObjectOwned {
    ErrorObjectOwned::owned(PROBLEM_ERROR_NUMBER, problem.message.clone(), Some(problem))
}
