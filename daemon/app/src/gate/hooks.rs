//! What a host tells of a conversation as it goes: the prompt, and each tool's call.

use std::mem::take;
use std::path::Path;

use domain::gate::{Task, delivery};
use proto::method::{AfterTool, BeforeTool, BeginTask, Guard, Told};
use proto::{Code, GATE_VOICE, GateMode, Guarded, Permission, RepoPath, Result, ToolUse};

use super::{Held, checked};
use crate::ports::Repository;
use crate::{Call, Kernel};

impl Kernel {
    pub fn begin_task(&self, call: &Call, params: BeginTask) -> Result<Told> {
        let _turn = self.gate.turns.enter(checked(&params.conversation)?);
        let mut held = self.hold(self.relocate(call)?, &params.conversation)?;
        let mut all: Vec<Held> =
            self.ports.ledger.tasks_of(&params.conversation)?.into_iter().map(Held::from).collect();
        let is_blocked = |held: &Held| held.task.rounds > 0 && !held.task.is_delivered;
        if params.goal.contains(GATE_VOICE) && all.iter().any(is_blocked) {
            return Ok(Told::default());
        }
        self.settle(call, &mut held)?;
        let (goes_on, is_last_word) = (held.task.goes_on(), held.task.hears_tools || held.task.is_delivered);
        if !goes_on {
            self.begin_next(call, &mut held, Some(&params.goal))?;
        }
        // What changed between the turns is the user's. If that cannot be told, it is only checked as well.
        if let (Some(start), Some(left), true) =
            (&mut held.task.start, held.task.left_as.take(), is_last_word)
        {
            let _unswept = self.stores.read();
            held.task.left_as =
                self.bench(call, &held.repository).and_then(|bench| bench.absorb(start, &left)).ok();
        }
        if held.task.add_prompt(&params.goal, &params.criteria) || !goes_on {
            all.retain(|other| other.repository.root != held.repository.root);
            all.iter_mut().chain([&mut held]).for_each(|held| held.task.rounds = 0);
            all.iter_mut().try_for_each(|other| self.store(other))?;
        }
        let news = take(&mut held.task.news);
        self.tell(&mut held, news)
    }

    pub fn before_tool(&self, call: &Call, BeforeTool { conversation, tool }: BeforeTool) -> Result<Guarded> {
        // A host has safeguards of its own, so the user may switch ours off there. Our own agent has no others.
        let is_off = !call.is_by_own_model() && (self.ports.user_config)().is_ok_and(|user| !user.gate.guard);
        let guarded =
            if is_off { Guarded::default() } else { self.guard(call, Guard { tool: tool.clone() })? };
        if guarded.decision == Permission::Block {
            return Ok(guarded);
        }
        let note = || {
            let _turn = self.gate.turns.enter(checked(&conversation)?);
            let mut held = self.hold(self.worktree_of(call, &tool)?, &conversation)?;
            if may_write(&tool) {
                // The host fired no hook at the prompt, or the conversation has moved to this worktree.
                if held.task.is_delivered || (held.task.start.is_none() && held.task.fault.is_none()) {
                    self.begin_next(call, &mut held, None)?;
                }
                self.note_write(&mut held, None);
            }
            held.task.hears_tools = true;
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
        let mut held = self.hold(self.worktree_of(call, &tool)?, &conversation)?;
        if may_write(&tool) {
            held.task.todos.note_work();
            self.note_write(&mut held, Some(call));
        }
        let is_list = matches!(tool, ToolUse::Todos { .. });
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
        // The answer to a list is for the agent alone, so news waits for the next event.
        let said = if is_list { Vec::from_iter(warning) } else { take(&mut held.task.news) };
        self.tell(&mut held, said)
    }

    pub(crate) fn anchor(&self, call: &Call, conversation: &str) -> Result<Option<Task>> {
        Ok(self.hold(self.remembered_repository(call)?, checked(conversation)?)?.stored)
    }

    /// What the gate let go of in any conversation may have become an open question since.
    pub(crate) fn settle_all(&self, call: &Call, repository: &Repository) -> Result<()> {
        let all = self.ports.ledger.tasks_in(Some(&repository.common_dir), super::TASKS_LOOKED_AT)?;
        for awaited in all.into_iter().filter(|stored| stored.task.is_awaited) {
            let _turn = self.gate.turns.enter(&awaited.task.conversation);
            let mut held = self.hold(awaited.repository, &awaited.task.conversation)?;
            self.settle(call, &mut held)?;
            self.store(&mut held)?;
        }
        Ok(())
    }

    /// The caller's, unless the tool edits a file in another worktree of the same repository.
    fn worktree_of(&self, call: &Call, tool: &ToolUse) -> Result<Repository> {
        let own = self.remembered_repository(call)?;
        let ToolUse::Edit { paths } = tool else { return Ok(own) };
        let outside =
            paths.iter().map(Path::new).find(|path| path.is_absolute() && !path.starts_with(&own.root));
        let other = outside.and_then(|path| {
            path.ancestors()
                .find(|above| above.is_dir())
                .and_then(|folder| self.ports.git.locate(folder, call.env()).ok())
        });
        Ok(other.filter(|other| other.common_dir == own.common_dir).unwrap_or(own))
    }

    fn note_write(&self, held: &mut Held, ended_by: Option<&Call>) {
        (held.task.may_have_written, held.task.left_as) = (true, None);
        self.gate.edits.note(held, ended_by);
    }

    /// A start that cannot be pinned is said at delivery, and not tried again at every tool.
    fn begin_next(&self, call: &Call, held: &mut Held, prompt: Option<&str>) -> Result<()> {
        self.abandon(call, held.task.background.take())?;
        held.task = std::mem::take(&mut held.task).successor(prompt);
        held.task.is_enforced = call.is_by_own_model();
        let is_off = (self.ports.user_config)().is_ok_and(|user| user.gate.mode == Some(GateMode::Off));
        if held.task.start.is_some() || (is_off && !held.task.is_enforced) {
            return Ok(());
        }
        let _unswept = self.stores.read();
        let pinned = self.bench(call, &held.repository).and_then(|bench| {
            let present = bench.present()?;
            bench.start_at(present.head, present.tree)
        });
        match pinned {
            Ok(start) => held.task.start = Some(start),
            Err(problem) => held.task.fault = Some(format!("{}; {}", problem.message, problem.hint)),
        }
        // Before `gc` can look, since nothing else keeps the start's objects.
        self.store(held)
    }

    fn tell(&self, held: &mut Held, said: Vec<String>) -> Result<Told> {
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
