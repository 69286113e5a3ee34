//! Accepts a submission whole, or refuses it whole with every fault, so that one retry can repair it.

mod anchor;
mod fields;
mod finding;

use std::collections::HashSet;

use proto::limits::{CHANGED_FILES, PROSE_CHARS, SUBMISSION_ITEMS};
use proto::text::{count, shorten, some_of};
use proto::{
    AcceptedClaim, Act, Bundle, Code, CriterionClaim, FindingKey, Problem, RepoPath, Result, Role, Skip,
};
use serde_json::Value;

pub(crate) use self::anchor::locate;
use self::fields::{Faults, Field};
pub use self::finding::{FrozenFile, Lookup, carried_to};
pub(crate) use self::finding::{code_at, fingerprint};
use crate::review::Review;
use crate::secrets;

const LISTS: [&str; 4] = ["findings", "criteria", "skipped", "openQuestions"];

#[derive(Debug, Default)]
pub struct Accepted {
    pub findings: Vec<AcceptedClaim>,
    pub criteria: Vec<CriterionClaim>,
    pub skipped: Vec<Skip>,
    pub open_questions: Vec<String>,
}

impl Accepted {
    pub fn into_act(self, role: Role) -> Act {
        let Self { findings, criteria, skipped, open_questions } = self;
        Act::Submitted { role, findings, criteria, skipped, open_questions }
    }
}

pub fn accept(
    review: &Review,
    role: &Role,
    snapshot_hash: &str,
    mut raw: Value,
    lookup: &mut Lookup,
) -> Result<Accepted> {
    check_open(review, snapshot_hash)?;
    decode_lists_sent_as_text(&mut raw);

    let faults = Faults::default();
    let mut accepted = Accepted::default();
    if let Some(root) = Field::root(&raw, &faults).object(&LISTS) {
        let findings = root.required("findings").and_then(|field| field.items(SUBMISSION_ITEMS));
        let mut ids = HashSet::new();
        for field in findings.unwrap_or_default() {
            let finding = finding::accept(&field, role, lookup)?;
            accepted
                .findings
                .extend(finding.and_then(|finding| unique(finding, &field, review, role, &mut ids)));
        }
        let bundle = review.bundle();
        accepted.criteria =
            root.list("criteria", SUBMISSION_ITEMS).iter().filter_map(|f| criterion(f, bundle)).collect();
        accepted.skipped =
            root.list("skipped", CHANGED_FILES).iter().filter_map(|f| skip(f, bundle)).collect();
        let questions = root.list("openQuestions", SUBMISSION_ITEMS);
        accepted.open_questions = questions.iter().filter_map(|field| prose(field, PROSE_CHARS)).collect();
    }

    let faults = faults.into_list();
    if faults.is_empty() {
        return Ok(accepted);
    }
    let listed = faults.iter().map(|fault| fault.at.as_str());
    let message = format!("the submission has {}: {}", count(faults.len(), "fault"), some_of(listed));
    let hint = "nothing was stored; repair every fault and submit the whole of it again";
    Err(Problem { faults, ..Problem::new(Code::INVALID_SUBMISSION, message, hint) })
}

fn check_open(review: &Review, snapshot_hash: &str) -> Result<()> {
    let Bundle { review_id, snapshot_hash: frozen, .. } = review.bundle();
    if review.is_finalized() {
        let message = format!("review {review_id} is finalized and takes no more submissions");
        return Err(Problem::new(
            Code::REVIEW_FINALIZED,
            message,
            "prepare a new review, and submit to that",
        ));
    }
    if snapshot_hash.trim() != frozen.as_str() {
        return Err(Problem::new(
            Code::SNAPSHOT_HASH_MISMATCH,
            format!("`{}` is not the snapshot hash of review {review_id}", shorten(snapshot_hash, 80)),
            "read this review's context, and pass the `snapshotHash` that it gives",
        ));
    }
    Ok(())
}

/// Some hosts hand an array over as a string that holds its JSON.
fn decode_lists_sent_as_text(raw: &mut Value) {
    for key in LISTS {
        if let Some(field) = raw.get_mut(key)
            && let Some(Ok(list @ Value::Array(_))) = field.as_str().map(serde_json::from_str)
        {
            *field = list;
        }
    }
}

/// An exact repeat of a stored finding passes, so that a reviewer may resend its whole list.
fn unique(
    finding: AcceptedClaim,
    field: &Field,
    review: &Review,
    role: &Role,
    ids: &mut HashSet<String>,
) -> Option<AcceptedClaim> {
    let key = FindingKey { role: role.clone(), finding_id: finding.claim.finding_id.clone() };
    let taken = review.claim(&key).is_some_and(|stored| stored.claim != finding.claim);
    if taken || !ids.insert(key.finding_id.clone()) {
        return field.refuse(format!("another finding of this role has the findingId `{}`", key.finding_id));
    }
    Some(finding)
}

fn criterion(field: &Field, bundle: &Bundle) -> Option<CriterionClaim> {
    let object = field.object(&["id", "verdict", "reason"])?;
    let criteria = &bundle.request.criteria;
    let id = object.required("id").and_then(|field| {
        let typed = field.text(PROSE_CHARS)?.trim();
        let known = criteria.iter().find(|criterion| criterion.id.eq_ignore_ascii_case(typed));
        known.map(|criterion| criterion.id.clone()).or_else(|| match criteria.len() {
            0 => field.refuse("this review has no acceptance criteria"),
            last => field.refuse(format!("this review's criteria are AC1 to AC{last}")),
        })
    });
    let verdict = object.required("verdict").and_then(|field| field.choice());
    let reason = object.optional("reason").and_then(|field| prose(&field, PROSE_CHARS));
    Some(CriterionClaim { id: id?, verdict: verdict?, reason: reason.unwrap_or_default() })
}

fn skip(field: &Field, bundle: &Bundle) -> Option<Skip> {
    let changed_path = |field: &Field| {
        let path = RepoPath::from(field.text(PROSE_CHARS)?).normalized();
        path.filter(|path| bundle.file(path).is_some())
            .or_else(|| field.refuse("is not a changed file of this review"))
    };
    if field.is_text() {
        return changed_path(field).map(Skip::Path);
    }
    let object = field.object(&["path", "reason"])?;
    let reason = object.optional("reason").and_then(|field| prose(&field, PROSE_CHARS));
    let path = changed_path(&object.required("path")?)?;
    Some(match reason {
        Some(reason) => Skip::Explained { path, reason },
        None => Skip::Path(path),
    })
}

/// A reviewer's words, which go into reports and so must not repeat a secret.
fn prose(field: &Field, limit: usize) -> Option<String> {
    field.text(limit).map(|text| secrets::redact(text).into_owned())
}

#[cfg(test)]
mod tests;
