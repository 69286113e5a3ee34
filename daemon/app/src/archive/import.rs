//! `import`: adds a verified review to the ledger, to be read.

use domain::archive::{Sound, standing};
use proto::method::{Import, ImportEffect, Imported, SIGNERS_FILE, Signer};
use proto::{Code, Decision, Judgement, Problem, Result, ReviewId, Warning, WarningCode};

use super::Checked;
use crate::ports::{Arrival, Repository, Write};
use crate::{Call, Kernel};

impl Kernel {
    pub fn import(&self, call: &Call, params: Import) -> Result<Imported> {
        let repository = self.repository(call)?;
        let Checked { members, sound, signed, mut verification } =
            self.check_archive(call, &params.file, Some(&repository), None)?;
        verification.report = None;
        let Some(sound) = sound else {
            return Ok(Imported { verification, review_id: None, effect: ImportEffect::Refused });
        };
        let id = sound.bundle.review_id.clone();
        let (_turn, _unswept) = (self.importing.lock(), self.stores.read());
        let effect = self.effect_of(call, &repository, &sound, verification.signer.as_ref())?;
        let mut reply = Imported { verification, review_id: Some(id.clone()), effect };
        if effect == ImportEffect::Unchanged {
            return Ok(reply);
        }

        let Imported { verification, .. } = &mut reply;
        if !self.keep_files(&repository, &sound.bundle, &members)? {
            let message = "This clone lacks the review's base, so only its changed files can be read.";
            verification.warnings.push(Warning::new(WarningCode::BASE_NOT_IN_CLONE, message));
        }
        let counts = verification.signer.as_ref().is_some_and(|signer| signer.allowed);
        if !counts {
            let message = format!(
                "It can be read, and counts for nothing else until it is signed by a key in {SIGNERS_FILE} or in \
                 your own allowed_signers."
            );
            verification.warnings.push(Warning::new(WarningCode::SIGNER_NOT_ALLOWED, message));
        }
        // Each use checks their signer, who may be allowed later.
        let dismissals = signed.as_ref().map(|_| self.dismissals(call, &repository, &sound, counts));
        let mut writes = vec![
            Write::ForgetImport { review: id.clone() },
            Write::Review {
                id: id.clone(),
                repository: repository.clone(),
                bundle: sound.bundle_text.clone(),
                is_trial: false,
            },
            Write::Import { review: id.clone(), arrival: Arrival { signed } },
        ];
        writes.extend(dismissals.transpose()?.unwrap_or_default());
        let events = sound.events.into_iter().zip(1..);
        writes.extend(events.map(|(record, position)| Write::Event { review: id.clone(), position, record }));
        let reply = self.commit(call, writes, reply);
        self.reviews.forget(&id);
        reply
    }

    fn effect_of(
        &self,
        call: &Call,
        repository: &Repository,
        sound: &Sound,
        signer: Option<&Signer>,
    ) -> Result<ImportEffect> {
        let id = &sound.bundle.review_id;
        let open = match self.open(id) {
            Err(problem) if problem.code == Code::UNKNOWN_REVIEW => return Ok(ImportEffect::Added),
            open => open?,
        };
        let is_elsewhere = open.repository.common_dir != repository.common_dir;
        let events = self.ports.ledger.sealed_events(id)?;
        let held = standing::Copy {
            chain: events.iter().map(|event| &event.hash).collect(),
            is_local: open.arrival.is_none(),
            is_signed: open.arrival.as_ref().is_some_and(|arrival| arrival.signed.is_some()),
            // That clone may be gone.
            counts: self
                .counts(call, &open)
                .or_else(|problem| is_elsewhere.then_some(false).ok_or(problem))?,
        };
        let new = standing::Copy {
            chain: sound.events.iter().map(|event| &event.hash).collect(),
            is_local: false,
            is_signed: signer.is_some(),
            counts: signer.is_some_and(|signer| signer.allowed),
        };
        match standing::on_import(&held, &new) {
            // This repository's signers have no say over another's reviews.
            Ok(ImportEffect::Updated) if is_elsewhere && held.counts => {
                Err(conflict(id, &format!("is already imported into {}", open.repository.root.display())))
            }
            effect => effect.map_err(|cause| conflict(id, cause)),
        }
    }

    /// One that was made here, or came first, stays, unless nobody vouches for it and the new one `counts`.
    fn dismissals(
        &self,
        call: &Call,
        repository: &Repository,
        sound: &Sound,
        counts: bool,
    ) -> Result<Vec<Write>> {
        let (id, mut writes) = (Some(sound.bundle.review_id.clone()), Vec::new());
        for finding in &sound.report.findings {
            // One that is committed applies from our own baseline, or not at all.
            let last = finding.judgements.last().filter(|last| last.committed_in.is_none());
            let last = last.filter(|last| last.decision == Decision::Dismiss);
            let (Some(last), fingerprint) = (last, &finding.accepted.fingerprint) else { continue };
            let held = self.ports.ledger.dismissal(&repository.common_dir, fingerprint)?;
            if held
                .is_none_or(|held| held.inherited_from == id || (counts && !self.is_vouched_for(call, &held)))
            {
                writes.push(Write::Dismissal {
                    repository: repository.common_dir.clone(),
                    fingerprint: fingerprint.clone(),
                    judgement: Some(Judgement { inherited_from: id.clone(), ..last.clone() }),
                });
            }
        }
        Ok(writes)
    }
}

fn conflict(id: &ReviewId, cause: &str) -> Problem {
    let hint = "nothing was imported; `agent-review verify` still checks the archive";
    Problem::new(Code::IMPORT_CONFLICT, format!("review {id} {cause}"), hint)
}
