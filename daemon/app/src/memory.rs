//! A repository's memory, the brief that is made of it, and `evolve`.

use domain::gate::delivery::Question;
use domain::gate::{brief, evolve};
use domain::secrets;
use proto::limits::{CONFIG_BYTES, MEMORY_CHARS};
use proto::method::{AddMemory, Brief, CloseMemory, Evolution, Evolve, GetBrief, ListMemory, Memories};
use proto::text::{shorten, unwrapped};
use proto::{Closure, Code, Memory, MemoryKind, Problem, RepoPath, Result};

use crate::clock::now;
use crate::ports::{Repository, Sight, Write};
use crate::{Call, Kernel};

/// What `evolve` reads: the latest reviews that have findings.
const REVIEWS_READ: usize = 500;

impl Kernel {
    pub fn brief(&self, call: &Call, params: GetBrief) -> Result<Brief> {
        let open = self.list_memory(call, ListMemory { all: false })?.entries;
        let anchor =
            params.conversation.map(|conversation| self.anchor(call, &conversation)).transpose()?.flatten();
        Ok(Brief {
            text: brief::write(anchor.as_ref(), &(self.ports.user_config)()?.principles, &open),
            open_questions: open.iter().filter(|entry| entry.kind == MemoryKind::Question).count(),
        })
    }

    pub fn list_memory(&self, call: &Call, ListMemory { all }: ListMemory) -> Result<Memories> {
        let repository = self.repository(call)?;
        self.settle_all(call, &repository)?;
        let mut entries = self.ports.ledger.memory(&repository.common_dir)?;
        entries.retain(|entry| all || entry.closed.is_none());
        Ok(Memories { entries })
    }

    pub fn add_memory(&self, call: &Call, AddMemory { kind, text }: AddMemory) -> Result<Memory> {
        let (repository, text) = (self.repository(call)?, prose(&text, "an entry")?);
        let _turn = self.remembering.lock();
        let entry = self.new_entry(call, &repository, kind, Question { text, details: Vec::new() })?;
        self.commit(
            call,
            vec![Write::Memory { repository: repository.common_dir, entry: entry.clone() }],
            entry,
        )
    }

    pub fn close_memory(&self, call: &Call, params: CloseMemory) -> Result<Memory> {
        let repository = self.repository(call)?.common_dir;
        let reason = params.reason.map(|reason| prose(&reason, "a reason")).transpose()?;
        let id = format!("M{}", params.id.trim().trim_start_matches(['m', 'M']));
        let _turn = self.remembering.lock();
        let mut entry =
            self.ports.ledger.memory(&repository)?.into_iter().find(|entry| entry.id == id).ok_or_else(
                || {
                    let message =
                        format!("this repository's memory has no entry `{}`", shorten(&params.id, 40));
                    Problem::new(Code::UNKNOWN_MEMORY, message, "`agent-review memory` lists them")
                },
            )?;
        entry.closed.get_or_insert(Closure { reason, channel: call.caller.channel, at: now() });
        self.commit(call, vec![Write::Memory { repository, entry: entry.clone() }], entry)
    }

    pub fn evolve(&self, call: &Call, _: Evolve) -> Result<Evolution> {
        let repository = self.repository(call)?;
        let (mut reviews, mut findings) = (0, Vec::new());
        for open in self.open_each(self.ports.ledger.reviews_with_findings(&repository.common_dir)?) {
            let open = open?;
            if self.counts(call, &open) != Ok(false) {
                findings.extend(self.view(&open, |review| Ok(review.findings(None)))?);
                reviews += 1;
            }
            if reviews == REVIEWS_READ {
                break;
            }
        }
        let waivers = self.ports.ledger.waivers(&repository.common_dir, None)?;
        let worktree = self.ports.git.worktree(&repository, call.env(), Sight::Scanned)?;
        let read = |path: &RepoPath| worktree.file_on_disk(path, CONFIG_BYTES).ok()?;
        let (proposals, patch) = evolve::propose(&findings, &waivers, read);
        Ok(Evolution { reviews, waivers: waivers.len(), proposals, patch })
    }

    /// Adds open questions, but none that is open already.
    pub(crate) fn ask_later(
        &self,
        call: &Call,
        repository: &Repository,
        questions: Vec<Question>,
    ) -> Result<()> {
        let _turn = self.remembering.lock();
        questions.into_iter().try_for_each(|question| {
            let entry = self.new_entry(call, repository, MemoryKind::Question, question)?;
            self.ports.ledger.commit(&[Write::Memory { repository: repository.common_dir.clone(), entry }])
        })
    }

    /// The open entry that says this, or else the next one. The caller holds `remembering` until it is stored.
    pub(crate) fn new_entry(
        &self,
        call: &Call,
        repository: &Repository,
        kind: MemoryKind,
        Question { text, details }: Question,
    ) -> Result<Memory> {
        let all = self.ports.ledger.memory(&repository.common_dir)?;
        let id = format!("M{}", all.len() + 1);
        let is_same = |old: &Memory| {
            old.closed.is_none() && (old.kind, &old.text, &old.details) == (kind, &text, &details)
        };
        let known = all.into_iter().find(is_same);
        Ok(known.unwrap_or(Memory {
            id,
            kind,
            text,
            details,
            channel: call.caller.channel,
            at: now(),
            closed: None,
        }))
    }
}

/// What someone typed, as one line that is fit for the ledger.
pub(crate) fn prose(text: &str, what: &str) -> Result<String> {
    if (1..=MEMORY_CHARS).contains(&text.trim().chars().count()) {
        return Ok(unwrapped(&secrets::redact(text)));
    }
    let message = format!("{what} must have 1 to {MEMORY_CHARS} characters");
    Err(Problem::new(Code::INVALID_ARGUMENT, message, "say it in a sentence or two"))
}
