//! The delivery gate. Its state is one task for each conversation and worktree, which the ledger keeps.

mod advance;
mod assess;
mod background;
mod hooks;
mod stop;
mod waive;
mod work;

use std::collections::HashMap;
use std::path::PathBuf;

use domain::gate::Task;
use parking_lot::Mutex;
use proto::{Code, Problem, Result};

use self::background::Edits;
use crate::ports::{Repository, StoredTask, Write};
use crate::turns::Turns;
use crate::{Call, Kernel};

const CONVERSATION_BYTES: usize = 400;
const FOLDERS_KEPT: usize = 256;
/// Of a repository's tasks, the latest.
const TASKS_LOOKED_AT: u32 = 50;

#[derive(Default)]
pub(crate) struct Gate {
    /// By conversation. A task is read, changed and stored in one turn.
    turns: Turns,
    /// Asking Git would take a third of the time that a hook has.
    folders: Mutex<HashMap<PathBuf, Repository>>,
    edits: Edits,
}

/// A task, and how the ledger has it.
pub(crate) struct Held {
    pub repository: Repository,
    pub task: Task,
    stored: Option<Task>,
}

impl From<StoredTask> for Held {
    fn from(StoredTask { repository, task }: StoredTask) -> Self {
        Self { repository, stored: Some(task.clone()), task }
    }
}

impl Kernel {
    fn remembered_repository(&self, call: &Call) -> Result<Repository> {
        let known =
            call.caller.repository.as_ref().and_then(|folder| self.gate.folders.lock().get(folder).cloned());
        known.map_or_else(|| self.relocate(call), Ok)
    }

    fn relocate(&self, call: &Call) -> Result<Repository> {
        let repository = self.repository(call)?;
        let mut folders = self.gate.folders.lock();
        if folders.len() >= FOLDERS_KEPT {
            folders.clear();
        }
        folders.extend(call.caller.repository.clone().map(|folder| (folder, repository.clone())));
        Ok(repository)
    }

    /// A conversation that is new here has a task with no start.
    fn hold(&self, repository: Repository, conversation: &str) -> Result<Held> {
        let mut all = self.ports.ledger.tasks_of(conversation)?.into_iter();
        Ok(match all.find(|stored| stored.repository.root == repository.root) {
            Some(stored) => Held { repository, ..stored.into() },
            None => Held {
                repository,
                task: Task { conversation: conversation.into(), ..Task::default() },
                stored: None,
            },
        })
    }

    /// Most hooks change nothing, and then wait for no disk.
    fn store(&self, held: &mut Held) -> Result<()> {
        if held.stored.as_ref() != Some(&held.task) {
            let stored = StoredTask { repository: held.repository.clone(), task: held.task.clone() };
            self.ports.ledger.commit(&[Write::Task(Box::new(stored))])?;
            held.stored = Some(held.task.clone());
        }
        Ok(())
    }

    /// Newest first.
    fn tasks_here(&self, repository: &Repository) -> Result<impl Iterator<Item = Task>> {
        let all = self.ports.ledger.tasks_in(Some(&repository.common_dir), TASKS_LOOKED_AT)?.into_iter();
        Ok(all.filter(|stored| stored.repository.root == repository.root).map(|stored| stored.task))
    }
}

fn checked(conversation: &str) -> Result<&str> {
    if (1..=CONVERSATION_BYTES).contains(&conversation.len()) {
        return Ok(conversation);
    }
    let message = format!("`conversation` must have 1 to {CONVERSATION_BYTES} bytes");
    Err(Problem::new(Code::INVALID_ARGUMENT, message, "pass the host's id of the session"))
}
