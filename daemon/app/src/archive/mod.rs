//! Reviews that travel: `export`, `verify` and `import`.

mod commit;
mod export;
mod import;
mod rerun;
mod signers;

use std::path::Path;

use domain::archive::{self, Flaws, MANIFEST, Member, SIGNATURE, Sound, objects::Kind};
use proto::method::{FlawCode, Verification, Verify};
use proto::{Bundle, Code, Problem, Result};

use crate::ports::{Repository, Signed};
use crate::reviews::OpenReview;
use crate::{Call, Kernel};

/// An archive that has been checked.
struct Checked {
    members: Vec<Member>,
    /// Absent unless it is valid.
    sound: Option<Sound>,
    signed: Option<Signed>,
    verification: Verification,
}

impl Kernel {
    pub fn verify(&self, call: &Call, params: Verify) -> Result<Verification> {
        // A repository only adds its allowed signers.
        let repository = match self.history(call) {
            Err(problem) if params.trust.is_some() => return Err(problem),
            found => found.ok(),
        };
        let Checked { sound, mut verification, .. } =
            self.check_archive(call, &params.file, repository.as_ref(), params.trust.as_deref())?;
        if let Some((sound, trial)) = sound.zip(params.rerun_in) {
            self.compare_rerun(&sound, &*self.open(&trial)?, &mut verification)?;
        }
        Ok(verification)
    }

    fn check_archive(
        &self,
        call: &Call,
        file: &Path,
        repository: Option<&Repository>,
        trust: Option<&str>,
    ) -> Result<Checked> {
        let mut flaws = Flaws::default();
        let members = self.ports.archives.read(absolute(file)?, &mut flaws)?;
        let part = |name| Member::find(members.as_deref()?, name).map(Vec::from);
        let signed = part(MANIFEST).zip(part(SIGNATURE));
        let signed = signed.map(|(manifest, signature)| Signed { manifest, signature });

        let repository = repository.filter(|_| signed.is_some() || trust.is_some());
        let policy = repository.map(|repository| self.policy_commit(call, repository, trust)).transpose()?;
        let baseline = repository.zip(policy.flatten());
        let lists = || self.signer_lists(call, baseline.as_ref().map(|(repository, at)| (*repository, at)));
        let signer = signed.as_ref().map(|signed| self.signer(call, signed, &lists()?)).transpose()?;
        if signer == Some(None) {
            flaws.add(FlawCode::SIGNATURE_BAD, "the signature is not one of this manifest");
        }
        let sound = members.as_deref().and_then(|members| archive::verify(members, &mut flaws));
        let verification = Verification {
            valid: sound.is_some(),
            signer: signer.flatten(),
            problems: flaws.into_list(),
            report: sound.as_ref().map(|sound| sound.report.clone()),
            ..Verification::default()
        };
        Ok(Checked { members: members.unwrap_or_default(), sound, signed, verification })
    }

    /// Adds an archive's files to the frozen objects, and says whether the clone has the base for the rest.
    /// Its trees stay out: they are a part of a base, and would pass for the whole.
    fn keep_files(&self, repository: &Repository, bundle: &Bundle, members: &[Member]) -> Result<bool> {
        let is_sha256 = bundle.base.tree.as_str().len() == 64;
        if is_sha256 != (repository.object_format == "sha256") {
            let message = "the review is of a repository with another hash function than this one";
            return Err(Problem::new(Code::BASE_MISSING, message, "run this in a clone of that repository"));
        }
        for Member { name, bytes } in members {
            if let Some((Kind::Blob, _)) = Kind::of_member(name) {
                self.ports.git.keep(repository, bytes)?;
            }
        }
        self.ports.git.pin(repository, &bundle.base.tree)
    }
}

impl OpenReview {
    /// An import is a record of what happened elsewhere. Its bundle, a stranger's word, authorises nothing.
    pub(crate) fn require_local(&self) -> Result<()> {
        if self.arrival.is_none() {
            return Ok(());
        }
        let id = &self.bundle.review_id;
        Err(Problem::new(
            Code::REVIEW_IMPORTED,
            format!("review {id} was imported, so it can only be read"),
            format!(
                "rerun its evidence with `agent-review verify FILE --rerun`, or go on from it with `--since {id}`"
            ),
        ))
    }
}

fn absolute(file: &Path) -> Result<&Path> {
    let relative =
        || Problem::new(Code::INVALID_ARGUMENT, "`file` must be an absolute path", "name it in full");
    file.is_absolute().then_some(file).ok_or_else(relative)
}
