//! One role's review, in as many conversations as its change needs.

use mcp::tools::{GetReviewContext, SubmitFindings, Tool};
use proto::method::{Prepared, Submit};
use proto::text::count;
use proto::{Code, Problem, Result, Seat, Usage, Work, WorkResult};
use serde_json::{Value, json};

use super::plan::Assignment;
use crate::conversation::ToolSpec;
use crate::endpoint::Endpoint;
use crate::material::{Page, next_part};
use crate::session::Session;
use crate::toolbox::{Ending, Reach, Stage, Toolbox, spec_of};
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
        let reach = Reach {
            client: &session.client,
            review: &prepared.review_id,
            role: Some(role),
            may_run: super::can_run(prepared),
        };
        let mut desk =
            Desk { reach, prepared, assignment, part, is_split, stage: Stage::Unanswered, refused: 0 };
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

/// A reviewer's tools.
struct Desk<'a> {
    reach: Reach<'a>,
    prepared: &'a Prepared,
    assignment: &'a Assignment,
    part: &'a [Page],
    is_split: bool,
    stage: Stage,
    /// The most findings that a refused or unreadable submission had.
    refused: usize,
}

impl Desk<'_> {
    async fn submit(&mut self, caller: &Endpoint, arguments: Value) -> Result<Value> {
        let mut submission = mcp::without_blanks(arguments).as_object().cloned().unwrap_or_default();
        submission.retain(|name, _| {
            !["reviewId", "role", "snapshotHash", "wait_for_previous"].contains(&name.as_str())
        });
        if let Some(findings) = submission.get_mut("findings")
            && let Some(Ok(list)) = findings.as_str().map(serde_json::from_str)
        {
            *findings = list;
        }
        let mut submission = Value::from(submission);
        let offered = submission["findings"].as_array().map(Vec::len);
        match offered {
            Some(0) if self.refused > 0 => {
                let hint = "submit them mended; cite a whole file if you cannot quote a line, and give one that you withdraw the severity INFO";
                return Err(Problem::new(
                    Code::INVALID_SUBMISSION,
                    "your findings were refused, and this leaves them all out",
                    hint,
                ));
            }
            Some(fewer) if fewer < self.refused => {
                let note = json!(format!(
                    "The reviewer dropped {} that could not be accepted.",
                    count(self.refused - fewer, "finding")
                ));
                match &mut submission["openQuestions"] {
                    Value::Array(questions) => questions.push(note),
                    none => *none = json!([note]),
                }
            }
            Some(_) => {}
            None => self.notice_unreadable(&submission.to_string()),
        }
        self.keep_ids_apart(&mut submission);
        let params = Submit {
            review_id: Some(self.prepared.review_id.to_string()),
            role: self.assignment.role.to_string(),
            snapshot_hash: self.prepared.snapshot_hash.to_string(),
            submission,
            pages: self.part.iter().map(|page| page.number).collect(),
        };
        let submitted = self.reach.client_for(caller).call(params).await;
        self.refused = if submitted.is_ok() { 0 } else { self.refused.max(offered.unwrap_or(0)) };
        let submitted = submitted?;
        let may_prove =
            self.reach.may_run && submitted.findings.iter().any(|finding| finding.severity >= super::SERIOUS);
        self.stage = if may_prove { Stage::Answered } else { Stage::Closed };
        let next = if may_prove {
            "You may support a serious finding with run_evidence. Then say that you are done."
        } else {
            "You are done."
        };
        Ok(json!({"accepted": submitted.findings, "warnings": submitted.warnings, "next": next}))
    }

    /// The conversations of one role know nothing of each other's ids.
    fn keep_ids_apart(&self, submission: &mut Value) {
        let Some(page) = self.part.iter().find(|page| page.has_change()).filter(|_| self.is_split) else {
            return;
        };
        let suffix = format!(".p{}", page.number);
        for finding in submission.get_mut("findings").and_then(Value::as_array_mut).into_iter().flatten() {
            if let Some(Value::String(id)) = finding.get_mut("findingId")
                && !id.ends_with(&suffix)
            {
                *id += &suffix;
            }
        }
    }
}

impl Toolbox for Desk<'_> {
    fn tools(&self) -> Vec<ToolSpec> {
        [self.reach.tools(), vec![spec_of::<SubmitFindings>()]].concat()
    }

    fn ending(&self) -> Option<Ending> {
        Some(Ending { tool: SubmitFindings::NAME, key: "findings" })
    }

    fn stage(&self) -> Stage {
        self.stage
    }

    async fn call(&mut self, caller: &Endpoint, tool: &str, arguments: Value) -> Result<Value> {
        let given = mcp::without_blanks(arguments.clone());
        let wants_context = ["path", "search", "symbol"].iter().all(|name| given.get(name).is_none());
        match tool {
            SubmitFindings::NAME => self.submit(caller, arguments).await,
            GetReviewContext::NAME if wants_context => {
                Ok("Your task holds all of your context. Pass path, search or symbol to look further.".into())
            }
            _ => self.reach.call(caller, tool, arguments).await,
        }
    }

    fn notice_unreadable(&mut self, text: &str) {
        self.refused = self.refused.max(usize::from(text.contains("findingId") || text.contains("severity")));
    }
}
