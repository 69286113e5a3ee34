//! One role's review, in as many conversations as its change needs.

use proto::method::Prepared;
use proto::{Result, Seat, Usage, Work, WorkResult};

use super::desk::Desk;
use super::plan::Assignment;
use crate::material::{Page, next_part};
use crate::session::Session;
use crate::turns::{Task, converse};

const SYSTEM: &str = include_str!("../../texts/reviewer.md");
const ONE_PART: &str = "This is one part of a larger change, and other conversations review the rest. Do not list their files \
    as skipped. Give a criterion a verdict only if this part decides it.\n";

pub async fn run(session: &Session, prepared: &Prepared, assignment: &Assignment) -> Result<()> {
    let Assignment { role, chain, material, .. } = assignment;
    let (mut rest, left_out) = assignment.pages();
    let changes = |pages: &[Page]| pages.iter().filter(|page| page.has_change()).count();
    let (mut most, mut wasted) = (u64::MAX, Usage::default());
    while !rest.is_empty() {
        let (part, after) = next_part(rest, assignment.room().min(most));
        let is_split = changes(part) < changes(&material.pages);
        let prompt = material.prompt(part) + if is_split { ONE_PART } else { "" };
        let task = Task {
            seat: Seat::Reviewer,
            subject: role.to_string(),
            chain: chain.clone(),
            system: SYSTEM,
            prompt,
        };
        let mut desk = Desk::new(&session.client, prepared, role, part, is_split);
        let mut ended = converse(session, task, &mut desk).await;
        ended.work.usage += std::mem::take(&mut wasted);
        if ended.was_too_much && part.len() > 1 {
            (most, wasted) =
                (part.iter().map(|page| page.tokens).sum::<u64>().saturating_sub(1) / 2, ended.work.usage);
            continue;
        }
        let result = ended.work.result;
        session.record(&prepared.review_id, ended.work).await?;
        if result != WorkResult::Done {
            return Ok(());
        }
        rest = after;
    }
    if left_out == 0 {
        return Ok(());
    }
    let unread = Work {
        seat: Seat::Reviewer,
        subject: role.to_string(),
        models: vec![chain[0].speaker()],
        result: WorkResult::OverBudget,
        cause: Some("the budget allows only the riskiest part of the change".into()),
        reply: None,
        usage: Usage::default(),
        duration_ms: 0,
        switches: Vec::new(),
    };
    session.record(&prepared.review_id, unread).await
}
