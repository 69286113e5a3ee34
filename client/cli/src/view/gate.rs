//! The gate's verdicts, the guard's, and waivers.

use anstyle::Style;
use proto::text::{count, some_of};
use proto::{Delivery, GateLayer, GateResult, Guarded, Permission, Waiver, WaiverKind};

use super::page::{DIM, GREEN, PLAIN, Page, RED, YELLOW, paint};

fn permission(decision: Permission) -> String {
    let style = match decision {
        Permission::Allow => GREEN,
        Permission::Ask => YELLOW,
        Permission::Block => RED,
    };
    format!("{}  ", paint(style, decision))
}

fn style(result: GateResult) -> Style {
    match result {
        GateResult::Passed => GREEN,
        GateResult::Failed => RED,
        GateResult::Skipped => DIM,
        _ => YELLOW,
    }
}

pub fn delivery(delivery: &Delivery) -> String {
    verdicts(delivery, false)
}

/// Someone who watches the agent needs only a sample of what it has to repair.
const WATCHED_DETAILS: usize = 5;

/// A block is the agent's to deal with.
pub fn delivery_by_agent(delivery: &Delivery) -> String {
    verdicts(delivery, true)
}

fn verdicts(delivery: &Delivery, is_by_agent: bool) -> String {
    let mut page = Page::default();
    let width = delivery.verdicts.iter().map(|verdict| verdict.result.to_string().len()).max().unwrap_or(0);
    for verdict in &delivery.verdicts {
        let lead = format!("{}  ", paint(style(verdict.result), format!("{:width$}", verdict.result)));
        page.prose(0, &lead, &verdict.message);
        let is_cut = is_by_agent
            && delivery.decision == Permission::Block
            && verdict.details.len() > WATCHED_DETAILS + 1;
        let rest = is_cut.then(|| "and more, which the agent is told".to_owned());
        let shown = verdict.details.iter().take(if is_cut { WATCHED_DETAILS } else { usize::MAX });
        for line in shown.chain(&rest) {
            page.line(width + 2, paint(DIM, "│ ") + &paint(PLAIN, line));
        }
    }
    let has = |result| delivery.verdicts.iter().any(|verdict| verdict.result == result);
    let files = count(delivery.files.len(), "file");
    let is_review = delivery.verdicts.first().is_some_and(|first| first.layer == GateLayer::Review);
    let kind = if is_review { WaiverKind::ReviewAccepted } else { WaiverKind::VerifySkipped };
    let conclusion = match (&delivery.review_id, delivery.decision) {
        (None, _) => "No change was found to check.".into(),
        (_, Permission::Block) if is_by_agent => format!("The change to {files} goes back to the agent."),
        (Some(review), Permission::Block) => format!(
            "The change to {files} is not ready. `agent-review report {review}` shows more. To let it through: `agent-review waive {kind} --reason TEXT`."
        ),
        _ if has(GateResult::Failed) => format!("The change to {files} is let through, with failures."),
        _ if has(GateResult::NotVerified) => format!("The change to {files} is let through, not verified."),
        _ => format!("The change to {files} may be delivered."),
    };
    page.gap().prose(0, &permission(delivery.decision), &conclusion).finish()
}

pub fn guarded(guarded: &Guarded) -> String {
    let reasons = if guarded.reasons.is_empty() {
        "The guard has no objection.".into()
    } else {
        guarded.reasons.join("\n")
    };
    Page::default().prose(0, &permission(guarded.decision), &reasons).finish()
}

pub fn waiver(waiver: &Waiver) -> String {
    let files =
        if waiver.files.is_empty() { String::new() } else { format!(" ({})", some_of(&waiver.files)) };
    let text = format!(
        "Waived {} for the files as they are now{files}. Any edit ends the waiver. Its reason stays in the brief as an \
         open question, until `agent-review memory close`.",
        waiver.kind
    );
    Page::default().prose(0, "", &text).finish()
}
