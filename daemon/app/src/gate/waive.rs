//! Waivers: explicit, recorded, and valid for one content.

use domain::gate::delivery::{self, Question};
use domain::identity;
use proto::method::Waive;
use proto::text::some_of;
use proto::{GateResult, MemoryKind, ObjectId, RepoConfig, Result, Waiver, WaiverKind};

use super::Held;
use crate::clock::now;
use crate::memory::prose;
use crate::ports::Write;
use crate::{Call, Kernel, changes};

impl Kernel {
    pub fn waive(&self, call: &Call, Waive { kind, reason }: Waive) -> Result<Waiver> {
        let reason = prose(&reason, "a waiver's reason")?;
        let repository = self.repository(call)?;
        let _unswept = self.stores.read();
        let present = self.bench(call, &repository)?.present()?;
        let objects = self.ports.git.objects(&repository)?;
        let (files, _) = changes::describe(&*objects, present.frozen.changes, &RepoConfig::default())?;

        let outcomes = self.tasks_here(&repository)?.filter_map(|task| task.outcome);
        let last =
            outcomes.filter(|outcome| outcome.tree == present.tree).max_by_key(|outcome| outcome.at_ms);
        let last = last.map(|outcome| outcome.delivery);
        let verdicts =
            || last.iter().flat_map(|last| &last.verdicts).filter(|verdict| verdict.layer == kind.layer());
        let failed = verdicts().filter(|verdict| verdict.result == GateResult::Failed);
        let waiver = Waiver {
            failed_checks: failed.filter_map(|verdict| verdict.command_id.clone()).collect(),
            content_id: identity::content_id(&present.head.tree, &files),
            files: last
                .as_ref()
                .map_or_else(|| files.into_iter().map(|file| file.path).collect(), |last| last.files.clone()),
            tree: present.tree,
            channel: call.caller.channel,
            at: now(),
            kind,
            reason,
        };

        let place = Some(some_of(&waiver.files))
            .filter(|files| !files.is_empty())
            .map(|files| format!(" (in {files})"));
        let text = format!("Waived {kind}: \"{}\"{}.", waiver.reason, place.unwrap_or_default());
        let _turn = self.remembering.lock();
        let question = Question { text, details: delivery::unfixed(verdicts()) };
        let entry = self.new_entry(call, &repository, MemoryKind::Question, question)?;
        let repository = repository.common_dir;
        let writes = vec![
            Write::Memory { repository: repository.clone(), entry },
            Write::Waiver { repository, waiver: waiver.clone() },
        ];
        self.commit(call, writes, waiver)
    }

    pub(super) fn waiver(&self, held: &Held, tree: &ObjectId, kind: WaiverKind) -> Result<Option<Waiver>> {
        Ok(self
            .ports
            .ledger
            .waivers(&held.repository.common_dir, Some(tree))?
            .into_iter()
            .find(|w| w.kind == kind))
    }
}
