//! `submit`, and a person's judgement of a finding.

use std::collections::HashMap;
use std::rc::Rc;

use domain::source::Source;
use domain::submission::{self, FrozenFile};
use domain::{digest, gaps, secrets};
use proto::limits::{PROSE_CHARS, TEXT_BYTES};
use proto::method::{Judge, Submit, Submitted};
use proto::{Act, Code, Decision, Finding, FindingKey, Judgement, Problem, RepoPath, Result, Side};

use crate::ports::Write;
use crate::snapshot::Snapshot;
use crate::{Call, Kernel};

impl Kernel {
    pub fn submit(&self, call: &Call, params: Submit) -> Result<Submitted> {
        let open = self.find(call, params.review_id.as_deref())?;
        let role = call.acting_as(&open.bundle, &params.role)?;
        let mut files = CitedFiles { snapshot: self.snapshot(&open)?, kept: HashMap::new(), kept_bytes: 0 };
        let pages = (!params.pages.is_empty()).then(|| self.all_pages(&open, &role)).transpose()?;

        self.update(call, &open, |transaction| {
            let mut lookup = |path: &RepoPath, side| files.get(path, side);
            let accepted = submission::accept(
                &transaction.review,
                &role,
                &params.snapshot_hash,
                params.submission,
                &mut lookup,
            )?;

            let mut keys = Vec::new();
            let mut inherited = Vec::new();
            for finding in &accepted.findings {
                let key = FindingKey { role: role.clone(), finding_id: finding.claim.finding_id.clone() };
                let dismissal =
                    self.ports.ledger.dismissal(&open.repository.common_dir, &finding.fingerprint)?;
                let dismissal = dismissal.filter(|dismissal| self.is_vouched_for(call, dismissal));
                if let Some(judgement) = dismissal.filter(|_| transaction.review.claim(&key).is_none()) {
                    inherited.push(Act::Judged { finding: key.clone(), judgement });
                }
                keys.push(key);
            }
            if let Some(pages) = &pages {
                params.pages.iter().try_for_each(|number| pages.serve(transaction, &role, *number))?;
            }
            transaction.record(accepted.into_act(role.clone()))?;
            inherited.into_iter().try_for_each(|act| transaction.record(act))?;

            let findings: Vec<Finding> =
                keys.iter().filter_map(|key| transaction.review.finding(key)).collect();
            Ok(Submitted {
                review_id: open.bundle.review_id.clone(),
                findings: findings.iter().map(Finding::summary).collect(),
                coverage: transaction.review.coverage(&role),
                warnings: findings.iter().filter_map(gaps::moved).collect(),
            })
        })
    }

    pub fn judge(&self, call: &Call, params: Judge) -> Result<Finding> {
        let open = self.find(call, params.review_id.as_deref())?;
        if params.decision == Decision::Fix {
            let message = "a finding is not fixed by saying so";
            return Err(Problem::new(
                Code::FIX_UNPROVEN,
                message,
                "use `fix.propose`, and then `fix.confirm`",
            ));
        }
        let judgement = judgement(call, params.decision, &params.reason)?;

        self.update(call, &open, |transaction| {
            let key = transaction.review.resolve_finding(&params.finding, None)?;
            transaction.record(Act::Judged { finding: key.clone(), judgement: judgement.clone() })?;
            let finding =
                transaction.review.finding(&key).ok_or_else(|| Problem::internal("a finding vanished"))?;
            // Any other decision withdraws an earlier dismissal of this code.
            let heritage = Judgement { inherited_from: Some(open.bundle.review_id.clone()), ..judgement };
            transaction.write(Write::Dismissal {
                repository: open.repository.common_dir.clone(),
                fingerprint: finding.accepted.fingerprint.clone(),
                judgement: Some(heritage).filter(|judgement| judgement.decision == Decision::Dismiss),
            });
            Ok(finding)
        })
    }
}

pub(crate) fn judgement(call: &Call, decision: Decision, reason: &str) -> Result<Judgement> {
    if !(1..=PROSE_CHARS).contains(&reason.trim().chars().count()) {
        let message = format!("a judgement needs a reason, of at most {PROSE_CHARS} characters");
        return Err(Problem::new(Code::INVALID_ARGUMENT, message, "say what you checked, with `--reason`"));
    }
    let (reason, channel) = (secrets::redact(reason.trim()).into_owned(), call.caller.channel);
    let (fixed_in, inherited_from, committed_in) = (None, None, None);
    Ok(Judgement { decision, reason, channel, model: call.model(), fixed_in, inherited_from, committed_in })
}

/// Findings take turns among files, and each reading of one has to redact it anew.
struct CitedFiles {
    snapshot: Snapshot,
    kept: HashMap<proto::ObjectId, Rc<FrozenFile>>,
    kept_bytes: u64,
}

impl CitedFiles {
    fn get(&mut self, path: &RepoPath, side: Side) -> Result<Option<Rc<FrozenFile>>> {
        let Some(entry) = self.snapshot.entry(path, side)? else { return Ok(None) };
        if let Some(file) = self.kept.get(&entry.id) {
            return Ok(Some(file.clone()));
        }
        if self.kept_bytes > TEXT_BYTES {
            (self.kept, self.kept_bytes) = Default::default();
        }
        let bytes = self.snapshot.read_text(&entry)?;
        self.kept_bytes += bytes.as_ref().map_or(0, |bytes| bytes.len() as u64);
        let source = bytes.map(|bytes| Source::new(&bytes));
        let file = Rc::new(FrozenFile { digest: digest::of(&entry.id), source });
        self.kept.insert(entry.id, file.clone());
        Ok(Some(file))
    }
}
