//! What a host tells of a conversation as it goes: the prompt, and each tool's call.

use std::path::Path;

use domain::gate::{Task, delivery};
use proto::method::{AfterTool, BeforeTool, BeginTask, Guard, Told};
use proto::{Code, GATE_VOICE, GateMode, Guarded, Permission, RepoPath, Result, ToolUse};

use super::{Held, checked};
use crate::{Call, Kernel};

impl Kernel {
    pub fn begin_task(&self, call: &Call, params: BeginTask) -> Result<Told> {
        let _turn = self.gate.turns.enter(checked(&params.conversation)?);
        let mut held = self.hold(self.relocate(call)?, &params.conversation)?;
        let is_echo = params.goal.contains(GATE_VOICE) && held.task.rounds > 0;
        if is_echo && !held.task.is_delivered {
            return Ok(Told::default());
        }
        self.settle(call, &mut held)?;
        if !held.task.goes_on() {
            self.begin_next(call, &mut held)?;
        }
        held.task.add_prompt(&params.goal, &params.criteria);
        self.tell(&mut held, None)
    }

    pub fn before_tool(&self, call: &Call, BeforeTool { conversation, tool }: BeforeTool) -> Result<Guarded> {
        let may_write = may_write(&tool);
        let guarded = match (self.ports.user_config)().is_ok_and(|config| !config.gate.guard) {
            true => Guarded::default(),
            false => self.guard(call, Guard { tool })?,
        };
        if guarded.decision == Permission::Block {
            return Ok(guarded);
        }
        let note = || {
            let _turn = self.gate.turns.enter(checked(&conversation)?);
            let mut held = self.hold(self.remembered_repository(call)?, &conversation)?;
            // The host fired no hook at the prompt, or the conversation has moved to this worktree.
            if may_write
                && (held.task.is_delivered || (held.task.start.is_none() && held.task.fault.is_none()))
            {
                let Task { goal, criteria, .. } = held.task.clone();
                self.begin_next(call, &mut held)?;
                held.task.add_prompt(&goal, &criteria);
            }
            held.task.hears_tools = true;
            held.task.may_have_written |= may_write;
            self.store(&mut held)
        };
        match note() {
            Err(problem)
                if problem.code != Code::NOT_A_REPOSITORY && guarded.decision == Permission::Allow =>
            {
                Err(problem)
            }
            _ => Ok(guarded),
        }
    }

    pub fn after_tool(&self, call: &Call, AfterTool { conversation, tool }: AfterTool) -> Result<Told> {
        let _turn = self.gate.turns.enter(checked(&conversation)?);
        let mut held = self.hold(self.remembered_repository(call)?, &conversation)?;
        if may_write(&tool) {
            held.task.may_have_written = true;
            held.task.todos.note_work();
            self.gate.debouncer.note(call, &held);
        }
        let warning = match tool {
            ToolUse::Todos { todos, partial } => held.task.todos.update(todos, partial),
            ToolUse::Edit { paths } => {
                let folder = call.caller.repository.as_deref().unwrap_or(&held.repository.root);
                held.task.add_edited(
                    paths.iter().filter_map(|path| inside(&held.repository.root, &folder.join(path))),
                );
                None
            }
            _ => None,
        };
        self.settle(call, &mut held)?;
        let is_off = || (self.ports.user_config)().is_ok_and(|user| held.task.mode(&user) == GateMode::Off);
        let warning = warning.filter(|_| !is_off()).map(|warning| {
            format!("{}\nDo the work, or reopen the to-do and say why.", delivery::listing(&[warning]))
        });
        self.tell(&mut held, warning)
    }

    /// Settles what was still running in any conversation of the repository, and gives one's task.
    pub(crate) fn anchor(&self, call: &Call, conversation: Option<&str>) -> Result<Option<Task>> {
        let repository = self.remembered_repository(call)?;
        let all = self.ports.ledger.tasks_in(Some(&repository.common_dir), super::TASKS_LOOKED_AT)?;
        for awaited in all.into_iter().filter(|stored| stored.task.is_awaited) {
            let _turn = self.gate.turns.enter(&awaited.task.conversation);
            let mut held = self.hold(awaited.repository, &awaited.task.conversation)?;
            self.settle(call, &mut held)?;
            self.store(&mut held)?;
        }
        let held =
            conversation.map(|conversation| self.hold(repository, checked(conversation)?)).transpose()?;
        Ok(held.and_then(|held| held.stored))
    }

    /// A start that cannot be pinned is said at delivery, and not tried again at every tool.
    fn begin_next(&self, call: &Call, held: &mut Held) -> Result<()> {
        self.abandon(call, held.task.background.take())?;
        held.task = std::mem::take(&mut held.task).successor();
        if held.task.start.is_some() {
            return Ok(());
        }
        let _unswept = self.stores.read();
        let pinned = (self.ports.user_config)().and_then(|user| {
            let pin = || {
                let bench = self.bench(call, &held.repository)?;
                let present = bench.present()?;
                bench.start_at(present.head, present.tree)
            };
            (user.gate.mode != Some(GateMode::Off)).then(pin).transpose()
        });
        match pinned {
            Ok(start) => held.task.start = start,
            Err(problem) => held.task.fault = Some(format!("{}; {}", problem.message, problem.hint)),
        }
        // Before `gc` can look, since nothing else keeps the start's objects.
        self.store(held)
    }

    fn tell(&self, held: &mut Held, warning: Option<String>) -> Result<Told> {
        let said: Vec<String> = held.task.news.drain(..).chain(warning).collect();
        self.store(held)?;
        Ok(Told {
            text: if said.is_empty() { String::new() } else { format!("{GATE_VOICE} {}", said.join("\n")) },
        })
    }
}

fn may_write(tool: &ToolUse) -> bool {
    !matches!(tool, ToolUse::Read { .. } | ToolUse::Todos { .. })
}

fn inside(root: &Path, path: &Path) -> Option<RepoPath> {
    let parts: Vec<_> = path.strip_prefix(root).ok()?.iter().map(|part| part.to_string_lossy()).collect();
    RepoPath::from(parts.join("/")).normalized()
}
