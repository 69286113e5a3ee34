//! Once an agent's edits have paused: notes how it left the files, and runs the fast checks.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Weak};
use std::thread;
use std::time::Duration;

use domain::evidence::Occasion;
use domain::gate::Attempt;
use domain::packs;
use parking_lot::{Condvar, Mutex};
use proto::{GateMode, Problem, Provider, Result};

use super::Held;
use super::work::request_of;
use crate::clock::now_ms;
use crate::evidence::Order;
use crate::ports::Repository;
use crate::{Call, Kernel};

const QUIET_MS: i64 = 5_000;
const KEPT_MS: i64 = 24 * 60 * 60 * 1000;

/// Each conversation's last tool that may write. In memory alone, since a hook has no time for the disk.
#[derive(Default, Clone)]
pub(super) struct Edits(Arc<(Mutex<HashMap<String, Edit>>, Condvar)>);

struct Edit {
    at_ms: i64,
    repository: Repository,
    /// From the tool's end until the pause after it has been acted on.
    ended_by: Option<Call>,
}

impl Edits {
    pub fn note(&self, held: &Held, ended_by: Option<&Call>) {
        let (edits, noted) = &*self.0;
        let (at_ms, mut edits) = (now_ms(), edits.lock());
        edits.retain(|_, edit| at_ms - edit.at_ms < KEPT_MS);
        let edit = Edit {
            at_ms,
            repository: held.repository.clone(),
            ended_by: ended_by.map(Call::without_receipt),
        };
        edits.insert(held.task.conversation.clone(), edit);
        noted.notify_one();
    }

    /// `is_wanted` is given a conversation and its worktree.
    pub fn any_since(&self, at_ms: i64, is_wanted: impl Fn(&str, &Path) -> bool) -> bool {
        self.0.0.lock().iter().any(|(who, edit)| edit.at_ms >= at_ms && is_wanted(who, &edit.repository.root))
    }

    fn next_pause(&self) -> (String, Repository, Call) {
        let (edits, noted) = &*self.0;
        let mut edits = edits.lock();
        loop {
            let ended = edits.iter_mut().filter(|(_, edit)| edit.ended_by.is_some());
            let Some((conversation, edit)) = ended.min_by_key(|(_, edit)| edit.at_ms) else {
                noted.wait(&mut edits);
                continue;
            };
            let left =
                Duration::from_millis((edit.at_ms + QUIET_MS - now_ms()).clamp(0, QUIET_MS).unsigned_abs());
            if let Some(call) = edit.ended_by.take_if(|_| left.is_zero()) {
                return (conversation.clone(), edit.repository.clone(), call);
            }
            noted.wait_for(&mut edits, left);
        }
    }
}

impl Kernel {
    pub(crate) fn start_debouncer(self: &Arc<Self>) -> Result<()> {
        let (kernel, edits) = (Arc::downgrade(self), self.gate.edits.clone());
        let run = move || {
            while let ((conversation, repository, call), Some(kernel)) =
                (edits.next_pause(), Weak::upgrade(&kernel))
            {
                if let Err(problem) = kernel.at_pause(&call, repository, &conversation) {
                    tracing::info!(code = %problem.code, "no background checks");
                }
            }
        };
        thread::Builder::new().name("debouncer".into()).spawn(run).map(drop).map_err(Problem::internal)
    }

    fn at_pause(&self, call: &Call, repository: Repository, conversation: &str) -> Result<()> {
        let (began, user) = (now_ms(), (self.ports.user_config)()?);
        let task = self.hold(repository.clone(), conversation)?.task;
        let is_open = !task.is_delivered && task.mode(&user) != GateMode::Off;
        let Some(start) = task.start.as_ref().filter(|_| is_open) else { return Ok(()) };

        // Outside the conversation's turn, since freezing a large change would hold up its hooks.
        let _unswept = self.stores.read();
        let bench = self.bench(call, &repository)?;
        let present = bench.present()?;
        let tree = present.tree.clone();
        let is_due = user.gate.background
            && task.background.iter().chain(&task.attempt).all(|attempt| attempt.tree != tree)
            && packs::resolve(&start.baseline.config, |_| true).0.iter().any(|command| command.on_edit)
            && self.runs_planned_checks(&user.sandbox);
        let freeze = || {
            let draft = bench.draft(start, present, request_of(&task)?, Occasion::Edit)?;
            self.complete(call, &repository, draft, Provider::Basic, None)
        };
        let bundle = is_due.then(freeze).transpose()?;

        let _turn = self.gate.turns.enter(conversation);
        let mut held = self.hold(repository, conversation)?;
        if held.task != task || self.gate.edits.any_since(began, |who, _| who == conversation) {
            return Ok(());
        }
        // What the gate let go of stays: its result is owed.
        let superseded = held.task.attempt.take_if(|attempt| attempt.tree != tree && !task.is_awaited);
        self.abandon(call, superseded)?;
        if let Some(bundle) = bundle {
            self.abandon(call, held.task.background.take())?;
            let (review, plan) = (bundle.review_id.clone(), bundle.check_plan.clone());
            if !plan.is_empty() {
                self.create(call, held.repository.clone(), bundle, true, ())?;
                self.enqueue_unasked(call, &*self.open(&review)?, &plan, Order::background)?;
                held.task.background = Some(Attempt { review, tree: tree.clone(), panel_at_ms: None });
            }
        }
        held.task.left_as = Some(tree);
        self.store(&mut held)
    }
}
