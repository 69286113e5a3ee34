//! Runs the fast checks once an agent's edits have paused.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::thread;
use std::time::{Duration, Instant};

use domain::evidence::{self, Occasion};
use domain::gate::Attempt;
use domain::packs;
use parking_lot::{Condvar, Mutex};
use proto::{GateMode, Problem, Provider, Result};

use super::Held;
use super::work::request_of;
use crate::evidence::Order;
use crate::ports::Repository;
use crate::{Call, Kernel};

const QUIET: Duration = Duration::from_secs(5);

#[derive(Default, Clone)]
pub(super) struct Debouncer(Arc<(Mutex<HashMap<String, Edit>>, Condvar)>);

/// A conversation's last one.
struct Edit {
    due: Instant,
    call: Call,
    repository: Repository,
}

impl Debouncer {
    pub fn note(&self, call: &Call, held: &Held) {
        let edit = Edit {
            due: Instant::now() + QUIET,
            call: call.without_receipt(),
            repository: held.repository.clone(),
        };
        self.0.0.lock().insert(held.task.conversation.clone(), edit);
        self.0.1.notify_one();
    }

    fn next(&self) -> (String, Edit) {
        let (edits, noted) = &*self.0;
        let mut edits = edits.lock();
        loop {
            if let Some(found) = edits.extract_if(|_, edit| edit.due <= Instant::now()).next() {
                return found;
            }
            match edits.values().map(|edit| edit.due).min() {
                Some(due) => drop(noted.wait_until(&mut edits, due)),
                None => noted.wait(&mut edits),
            }
        }
    }
}

impl Kernel {
    pub(crate) fn start_debouncer(self: &Arc<Self>) -> Result<()> {
        let (kernel, debouncer) = (Arc::downgrade(self), self.gate.debouncer.clone());
        let run = move || {
            while let ((conversation, edit), Some(kernel)) = (debouncer.next(), Weak::upgrade(&kernel)) {
                if let Err(problem) = kernel.check_in_background(&conversation, edit) {
                    tracing::info!(code = %problem.code, "no background checks");
                }
            }
        };
        thread::Builder::new().name("debouncer".into()).spawn(run).map(drop).map_err(Problem::internal)
    }

    fn check_in_background(&self, conversation: &str, Edit { call, repository, .. }: Edit) -> Result<()> {
        let user = (self.ports.user_config)()?;
        let _turn = self.gate.turns.enter(conversation);
        let mut held = self.hold(repository, conversation)?;
        let task = &held.task;
        let is_wanted = user.gate.background && task.mode(&user) != GateMode::Off && !task.is_delivered;
        let Some(start) =
            task.start.as_ref().filter(|_| is_wanted && self.runs_planned_checks(&user.sandbox))
        else {
            return Ok(());
        };
        if !packs::resolve(&start.baseline.config, |_| true).0.iter().any(|command| command.on_edit) {
            return Ok(());
        }
        let _unswept = self.stores.read();
        let bench = self.bench(&call, &held.repository)?;
        let present = bench.present()?;
        let tree = present.tree.clone();
        if task.background.iter().chain(&task.attempt).any(|attempt| attempt.tree == tree) {
            return Ok(());
        }
        let draft = bench.draft(start, present, request_of(task)?, Occasion::Edit)?;
        let bundle = self.complete(&call, &held.repository, draft, Provider::Basic, None)?;
        // What the gate let go of stays: its result is owed.
        let superseded = held.task.attempt.take_if(|_| !held.task.is_awaited);
        self.abandon(&call, superseded)?;
        self.abandon(&call, held.task.background.take())?;
        if !bundle.check_plan.is_empty() {
            let review = bundle.review_id.clone();
            self.create(&call, held.repository.clone(), bundle, true, ())?;
            let open = self.open(&review)?;
            self.update(&call, &open, |transaction| {
                let planned =
                    open.bundle.check_plan.iter().filter_map(|id| evidence::allowed(&open.bundle, id).ok());
                // Their variables come with a request, and there is none.
                let mut planned = planned.filter(|command| command.pass_env.is_empty());
                planned.try_for_each(|command| {
                    self.enqueue(&call, &open, transaction, command, Order::background()).map(drop)
                })
            })?;
            held.task.background = Some(Attempt { review, tree, panel_at_ms: None });
        }
        self.store(&mut held)
    }
}
