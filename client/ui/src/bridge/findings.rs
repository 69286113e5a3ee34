//! The open findings of the worktree's latest review, sent whole whenever they change.

use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;
use std::path::Path;
use std::time::Duration;

use proto::limits::WAIT_MS;
use proto::method::{GetDrift, GetReport, ListEvents};
use proto::{Act, Code, Drift, Finding, Record, Report, Result, ReviewId, Side};
use rpc::Client;

use super::message::{Findings, Notice, Outbox, PlacedFinding};

const MOST: usize = 1_000;
const RETRY: Duration = Duration::from_secs(2);
/// No event has a greater number.
const LAST: u64 = u64::MAX;

/// Never returns. A fault that lasts is told once.
pub async fn follow(client: &Client, root: &Path, outbox: &Outbox) {
    let (mut sent, mut told) = (None, None);
    loop {
        let round = async {
            let after = client.call(ListEvents { after: LAST, ..ListEvents::default() }).await?.latest;
            let now = current(client, root).await?;
            if sent.as_ref() != Some(&now) {
                outbox.send(Notice::Findings(now.clone()));
            }
            let now = sent.insert(now);
            let watched = now.review_id.as_ref().filter(|_| !now.findings.is_empty());
            tokio::select! {
                changed = next_change(client, after, now.review_id.as_ref()) => changed,
                Err(problem) = record_drift(client, watched) => Err(problem),
            }
        };
        let fault = round.await.err();
        if let Some(problem) = &fault {
            if fault != told {
                outbox.fail(problem.clone());
            }
            tokio::time::sleep(RETRY).await;
        }
        told = fault;
    }
}

/// It also returns after a quiet wait, since `gc` takes a review away without an event.
async fn next_change(client: &Client, mut after: u64, review: Option<&ReviewId>) -> Result<()> {
    let matters = |record: &Record| match record.act {
        Act::Prepared { .. } | Act::Submitted { .. } | Act::Ruled { .. } => true,
        Act::Judged { .. } | Act::EvidenceFinished { .. } | Act::Drifted { .. } => {
            Some(&record.review_id) == review
        }
        _ => false,
    };
    loop {
        let events =
            client.call(ListEvents { after, wait_ms: WAIT_MS, ..ListEvents::default() }).await?.events;
        match events.last() {
            Some(last) if !events.iter().any(|event| matters(&event.record)) => after = last.number,
            _ => return Ok(()),
        }
    }
}

/// The daemon turns edits into events only while someone asks it to.
async fn record_drift(client: &Client, review: Option<&ReviewId>) -> Result<Infallible> {
    let Some(review) = review else { return std::future::pending().await };
    loop {
        let review_id = Some(review.to_string());
        client.call(ListEvents { after: LAST, review_id, wait_ms: WAIT_MS, drift: true }).await?;
    }
}

async fn current(client: &Client, root: &Path) -> Result<Findings> {
    let Report { review_id: latest, mut findings, .. } =
        match client.call(GetReport { review_id: None, as_of: None }).await {
            Err(problem) if problem.code == Code::UNKNOWN_REVIEW => return Ok(Findings::default()),
            report => report?,
        };
    let review_id = Some(latest.to_string());
    findings.retain(Finding::is_open);
    let omitted = findings.len().saturating_sub(MOST);
    findings.truncate(MOST);
    let findings = match findings.is_empty() {
        true => Vec::new(),
        false => place(&findings, &client.call(GetDrift { review_id }).await?, root),
    };
    Ok(Findings { review_id: Some(latest), findings, omitted })
}

fn place(findings: &[Finding], drift: &Drift, root: &Path) -> Vec<PlacedFinding> {
    let stale: BTreeSet<&String> = drift.stale_findings.iter().collect();
    let moved: BTreeMap<_, _> = drift.moved_findings.iter().map(|now| (&now.finding, now)).collect();
    let placed = |finding: &Finding| {
        let (key, claim) = (finding.key(), finding.claim());
        let (id, then, now) = (key.to_string(), &claim.location, moved.get(&key));
        let line = now.map(|now| now.line).or(then.line).filter(|_| then.side == Side::Candidate);
        let more_lines = then.end_line.zip(then.line).map_or(0, |(last, first)| last.saturating_sub(first));
        PlacedFinding {
            stale: stale.contains(&id) || stale.contains(&claim.finding_id),
            id,
            severity: claim.severity,
            status: finding.status,
            title: claim.title.clone(),
            description: claim.description.clone(),
            path: root.join(&*now.map_or(&then.path, |now| &now.path).text()),
            line,
            end_line: line.map(|line| line + more_lines),
        }
    };
    findings.iter().map(placed).collect()
}
