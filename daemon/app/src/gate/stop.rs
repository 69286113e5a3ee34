//! An attempt to finish: which tasks it is about, and one answer for all of them.

use domain::gate::{Outcome, delivery, verdict};
use proto::method::{AdvanceGate, GateStep};
use proto::{Code, Delivery, GateLayer, GateMode, GateResult, Permission, Result, UserConfig};

use super::{Held, checked};
use crate::{Call, Kernel};

/// One call of `gate.advance`.
pub(super) struct Stop<'a> {
    pub kernel: &'a Kernel,
    pub call: Call,
    pub user: UserConfig,
    pub params: &'a AdvanceGate,
}

impl Kernel {
    pub fn advance_gate(&self, call: &Call, params: AdvanceGate) -> Result<GateStep> {
        let stop = Stop {
            kernel: self,
            call: call.without_receipt(),
            user: (self.ports.user_config)()?,
            params: &params,
        };
        match params.conversation.as_deref() {
            Some(conversation) => stop.of_conversation(checked(conversation)?),
            None => stop.of_working_tree(),
        }
    }
}

impl Stop<'_> {
    fn of_working_tree(&self) -> Result<GateStep> {
        let repository = self.kernel.repository(&self.call)?;
        let key = repository.root.to_string_lossy().into_owned();
        let _turn = self.kernel.gate.turns.enter(&key);
        let mut held = self.kernel.hold(repository, "")?;
        if self.params.review_id.is_none() {
            let bench = self.kernel.bench(&self.call, &held.repository)?;
            let head = bench.worktree.base(bench.worktree.head()?)?;
            held.task.start = Some(bench.start_at(head.clone(), head.tree)?);
            // Whoever ran the panel did so in a terminal, and may have been killed.
            held.task.attempt.iter_mut().for_each(|attempt| attempt.panel_at_ms = None);
        }
        let mode = held.task.mode(&self.user);
        let skipped = |why| {
            let delivery =
                delivery::without_work(vec![verdict(GateLayer::Gate, GateResult::Skipped, why)], mode);
            GateStep::Done { delivery }
        };
        if mode == GateMode::Off {
            return Ok(skipped("Nothing was checked, since `gate.mode` is `off`."));
        }
        let step = self.advance(&mut held)?;
        self.kernel.store(&mut held)?;
        Ok(match step {
            GateStep::Done { delivery } if delivery.verdicts.is_empty() => {
                skipped("The working tree does not differ from HEAD.")
            }
            step => step,
        })
    }

    /// Each worktree that it has written in is checked in turn, and they share their rounds.
    fn of_conversation(&self, conversation: &str) -> Result<GateStep> {
        let _turn = self.kernel.gate.turns.enter(conversation);
        let tasks: Vec<Held> =
            self.kernel.ports.ledger.tasks_of(conversation)?.into_iter().map(Held::from).collect();
        let is_of_this_stop = |last: &&Outcome| self.params.asked_at_ms.is_some_and(|at| last.at_ms > at);
        let open = tasks.iter().map(|held| &held.task);
        let open =
            open.filter(|task| !task.is_delivered || task.outcome.iter().any(|last| is_of_this_stop(&last)));
        let (rounds, mut delivered) = (open.map(|task| task.rounds).max().unwrap_or(0), Vec::new());
        for mut held in tasks {
            let step = match held.task.outcome.as_ref().filter(is_of_this_stop) {
                Some(given) => GateStep::Done { delivery: given.delivery.clone() },
                None => self.of_task(&mut held, rounds)?,
            };
            self.kernel.store(&mut held)?;
            match step {
                GateStep::Done { delivery } if delivery.decision == Permission::Allow => {
                    delivered.push(delivery)
                }
                step => return Ok(step),
            }
        }
        Ok(GateStep::Done { delivery: delivery::together(delivered) })
    }

    fn of_task(&self, held: &mut Held, rounds: u32) -> Result<GateStep> {
        let (mode, mut verdicts) = (held.task.mode(&self.user), Vec::new());
        if self.may_have_work(held) {
            held.task.rounds = rounds;
            match (mode != GateMode::Off).then(|| self.advance(held)).transpose() {
                Ok(Some(GateStep::Done { delivery: Delivery { review_id: None, verdicts: said, .. } })) => {
                    verdicts = said
                }
                Ok(Some(step)) => return Ok(step),
                Err(problem) if problem.code != Code::NOT_A_REPOSITORY => return Err(problem),
                // It is switched off, or the worktree is gone.
                _ => {}
            }
            held.task.is_delivered = true;
        }
        verdicts.extend(held.task.todos.take_empty_claims().filter(|_| mode != GateMode::Off));
        verdicts.extend(self.kernel.settle(&self.call, held)?);
        Ok(GateStep::Done { delivery: delivery::without_work(verdicts, mode) })
    }

    /// A host that has told of no tool at all may only lack the hook, unless another conversation has written here.
    fn may_have_work(&self, Held { repository, task, .. }: &Held) -> bool {
        if task.may_have_written || task.hears_tools {
            return task.may_have_written && !task.is_delivered;
        }
        let since = task.start.as_ref().map_or(i64::MAX, |start| start.at_ms);
        !self.kernel.gate.edits.any_since(since, |_, root| root == repository.root)
    }
}
