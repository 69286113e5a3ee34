//! `export`: a review, with all that is needed to check it.

use std::collections::BTreeSet;

use domain::archive::{self, Flaws, MANIFEST, Member, SIGNATURE, objects};
use domain::chain::{self, Sealed};
use domain::{classify, digest, gaps, report, secrets};
use proto::limits::ARCHIVE_BYTES;
use proto::method::{Export, Exported, Verification};
use proto::text::some_of;
use proto::{Bundle, CONFIG_FILE, Code, Problem, Record, Report, Result, Side, Warning, WarningCode};

use crate::ports::Signed;
use crate::reviews::OpenReview;
use crate::{Call, Kernel};

impl Kernel {
    pub fn export(&self, call: &Call, params: Export) -> Result<Exported> {
        let file = params.file.as_deref().map(super::absolute).transpose()?;
        let open = self.find(call, params.review_id.as_deref())?;
        let report = report::build(&self.replay(&open, params.as_of.unwrap_or(u64::MAX).max(1))?);
        let mut members = self.members(&open, &report)?;

        // Whoever gets it would be the first to learn that it is past a limit.
        let mut flaws = Flaws::default();
        if archive::verify(&members, &mut flaws).is_none() {
            return Err(not_exportable(some_of(flaws.into_list().iter().map(|flaw| &flaw.message))));
        }
        let manifest = Member::find(&members, MANIFEST).unwrap_or_default().to_vec();
        let signed = match params.signature {
            Some(signature) => Some(Signed { manifest: manifest.clone(), signature: signature.into() }),
            // An import is passed on as it came.
            None => open.arrival.clone().and_then(|came| came.signed).filter(|old| old.manifest == manifest),
        };
        let mut signer = None;
        if let Some(signed) = signed {
            // The repository may be gone by now.
            let policy = self.policy_commit(call, &open.repository, None).ok().flatten();
            let lists = self.signer_lists(call, policy.as_ref().map(|commit| (&open.repository, commit)))?;
            signer = Some(self.signer(call, &signed, &lists)?.ok_or_else(|| {
                let message = "the signature is not one of this review's manifest";
                Problem::new(
                    Code::SIGNING_FAILED,
                    message,
                    "sign the manifest's exact bytes, and pass its `asOf`",
                )
            })?);
            members.insert(1, Member::new(SIGNATURE, signed.signature));
        }
        file.into_iter().try_for_each(|file| self.ports.archives.write(file, &members))?;

        let draft = "The review is not finalized, so the archive holds a draft.";
        let draft = (!report.finalized).then(|| Warning::new(WarningCode::NOT_FINALIZED, draft));
        let warnings = self.secrets_warning(&open, &report)?.into_iter().chain(draft).collect();
        Ok(Exported {
            verification: Verification { valid: true, signer, warnings, ..Verification::default() },
            review_id: report.review_id,
            as_of: report.as_of,
            manifest: file.is_none().then(|| String::from_utf8_lossy(&manifest).into_owned()),
            file: params.file,
        })
    }

    /// The events end where the report does, so that watching a review leaves its archive alone.
    fn members(&self, open: &OpenReview, report: &Report) -> Result<Vec<Member>> {
        let id = &open.bundle.review_id;
        let events: Vec<Sealed> =
            self.ports.ledger.sealed_events(id)?.into_iter().take(report.as_of as usize).collect();
        let records =
            events.iter().map(|event| chain::parse(&event.text)).collect::<Result<Vec<Record>>>()?;
        let (store, mut room) = (self.ports.git.objects(&open.repository)?, ARCHIVE_BYTES);
        let objects = objects::gather(&open.bundle, &archive::all_claims(&open.bundle, &records), |id| {
            let too_large =
                || not_exportable(format!("its files are larger than {} MiB", ARCHIVE_BYTES >> 20));
            room = room.checked_sub(store.size(id)?).ok_or_else(too_large)?;
            store.raw(id)
        })?;
        Ok(archive::assemble(&self.ports.ledger.review(id)?.bundle, &events, report, objects))
    }

    /// Both sides count: a change that removes a secret still carries it.
    fn secrets_warning(&self, open: &OpenReview, report: &Report) -> Result<Option<Warning>> {
        let snapshot = self.snapshot(open)?;
        let changed = open.bundle.files.iter().map(|file| &file.path);
        let changed = changed.flat_map(|path| [(path, Side::Base), (path, Side::Candidate)]);
        let quoted = report.findings.iter().map(|finding| &finding.claim().location);
        let quoted = quoted.filter(|at| at.line.is_some()).map(|at| (&at.path, at.side));
        let mut entries = Vec::new();
        for (path, side) in changed.chain(quoted) {
            entries.extend(snapshot.entry(path, side)?);
        }
        let revisions = open.bundle.since.iter().flat_map(|since| &since.revisions);
        entries.extend(
            revisions.filter_map(|one| crate::snapshot::entry(&one.path, &Some(one.earlier.clone()))),
        );
        entries.sort_by(|a, b| (&a.path, &a.id).cmp(&(&b.path, &b.id)));
        entries.dedup();

        let has_secret = |text: &str| !secrets::find(text, &[]).is_empty();
        let mut holding = BTreeSet::new();
        for entry in &entries {
            let bytes = snapshot.read(entry)?;
            if !classify::is_binary(&bytes) && has_secret(&String::from_utf8_lossy(&bytes)) {
                holding.insert(entry.path.to_string());
            }
        }
        let texts = unredacted_texts(&open.bundle).into_iter();
        holding.extend(texts.filter(|(_, text)| has_secret(text)).map(|(name, _)| name));
        let lead =
            "The archive holds files and requirements as they were given, and a secret was detected in";
        Ok(gaps::listing(WarningCode::SECRET_IN_ARCHIVE, lead, holding))
    }
}

/// What a bundle holds as it was given, each with its name. Other texts were redacted or refused on their way in.
fn unredacted_texts(Bundle { request, baseline, .. }: &Bundle) -> Vec<(String, String)> {
    let mut texts = vec![(CONFIG_FILE.into(), digest::canonical(&baseline.config))];
    texts.extend(request.requirement.iter().map(|text| ("the requirement".into(), text.clone())));
    texts.extend(request.criteria.iter().map(|one| (one.id.clone(), one.text.clone())));
    texts
}

fn not_exportable(cause: String) -> Problem {
    let message = format!("the review cannot be exported: {cause}");
    Problem::new(Code::EXPORT_FAILED, message, "review a smaller part with `--path`, and export that")
}
