//! Checks an archive's chain, and that each event could have happened at its place.

use std::sync::Arc;

use proto::limits::{ARCHIVE_EVENTS, ARCHIVE_EVIDENCE};
use proto::method::FlawCode;
use proto::{Act, Bundle, Record};

use super::Flaws;
use crate::chain::Sealed;
use crate::digest;
use crate::review::Review;

pub fn read(text: &str, flaws: &mut Flaws) -> Option<(Vec<Sealed>, Vec<Record>)> {
    let Some(lines) = text.strip_suffix('\n') else {
        return flaws.stop(FlawCode::MALFORMED, "the events do not end with a whole line");
    };
    if lines.split('\n').nth(ARCHIVE_EVENTS).is_some() {
        return flaws.stop(FlawCode::PAST_LIMIT, format!("it has more than {ARCHIVE_EVENTS} events"));
    }
    let event = |(line, position): (&str, usize)| {
        let (_, record) = super::parse::<Record>(line, &format!("event {position}"), flaws)?;
        Some((Sealed { text: line.into(), hash: digest::of_bytes(line) }, record))
    };
    let (events, records): (_, Vec<Record>) = lines.split('\n').zip(1..).map(event).collect::<Option<_>>()?;
    let mut requests = records.iter().filter(|record| matches!(record.act, Act::EvidenceRequested { .. }));
    if requests.nth(ARCHIVE_EVIDENCE).is_some() {
        return flaws
            .stop(FlawCode::PAST_LIMIT, format!("it has more than {ARCHIVE_EVIDENCE} runs of evidence"));
    }
    Some((events, records))
}

pub fn replay(
    bundle: &Arc<Bundle>,
    bundle_text: &str,
    events: &[Sealed],
    records: &[Record],
    flaws: &mut Flaws,
) -> Review {
    let mut review = Review::new(bundle.clone());
    for ((event, record), position) in events.iter().zip(records).zip(1..) {
        let fault = match &record.act {
            _ if record.review_id != bundle.review_id => Some("is of another review"),
            _ if record.position != position => Some("has another position"),
            _ if record.previous.as_ref() != review.chain_hash() => Some("does not follow the one before it"),
            Act::Prepared { .. } if position > 1 => Some("prepares the review again"),
            Act::Prepared { bundle_digest } => {
                (*bundle_digest != digest::of_bytes(bundle_text)).then_some("is of another bundle")
            }
            _ if position == 1 => Some("does not prepare the review"),
            act => impossibility(&review, act),
        };
        if let Some(fault) = fault {
            flaws.add(FlawCode::CHAIN_BROKEN, format!("event {position} {fault}"));
        }
        review.apply(record, &event.hash);
    }
    review
}

fn impossibility(review: &Review, act: &Act) -> Option<&'static str> {
    let bundle = review.bundle();
    let (holds, fault) = match act {
        Act::ContextServed { role, .. } | Act::Submitted { role, .. } => (
            !review.is_finalized() && bundle.roles.contains(role),
            "comes after finalization, or from a role that the review lacks",
        ),
        Act::Finalized { .. } => (!review.is_finalized(), "finalizes the review again"),
        Act::Judged { finding, .. } => (review.claim(finding).is_some(), "judges a finding that nobody made"),
        Act::EvidenceRequested { request } => (
            request.evidence_id == review.next_evidence_id()
                && bundle.command(&request.command_id).is_some_and(|command| command.argv == request.argv)
                && request.finding.iter().all(|finding| review.claim(finding).is_some()),
            "asks for evidence out of turn, or with a command or a finding that the review lacks",
        ),
        Act::EvidenceStarted { evidence_id }
        | Act::CancellationRequested { evidence_id }
        | Act::EvidenceFinished { evidence_id, .. } => (
            review.all_evidence().iter().any(|asked| asked.request.evidence_id == *evidence_id),
            "is about evidence that nobody asked for",
        ),
        Act::Ruled { .. } => (bundle.has_panel(), "is the ruling of a panel that the review lacks"),
        _ => return None,
    };
    (!holds).then_some(fault)
}
