//! A reviewer's tools. They see to it that no failure of the model turns into "no findings".

use mcp::tools::{GetReviewContext, SubmitFindings, Tool};
use proto::method::{Prepared, Submit};
use proto::text::shorten;
use proto::{Code, Problem, Result, Role};
use regex::regex;
use rpc::Client;
use serde_json::{Value, json};

use crate::conversation::{Reply, ToolSpec};
use crate::endpoint::Endpoint;
use crate::material::Page;
use crate::toolbox::{Ending, Reach, Stage, Toolbox, spec_of};

const NOTE_CHARS: usize = 1_000;

pub struct Desk<'a> {
    reach: Reach<'a>,
    prepared: &'a Prepared,
    role: &'a Role,
    part: &'a [Page],
    is_split: bool,
    stage: Stage,
    /// The findings of refused submissions.
    refused: Vec<Value>,
    /// The last text that was no submission.
    unreadable: Option<String>,
}

impl<'a> Desk<'a> {
    pub fn new(
        client: &'a Client,
        prepared: &'a Prepared,
        role: &'a Role,
        part: &'a [Page],
        is_split: bool,
    ) -> Self {
        let reach = Reach {
            client,
            review: &prepared.review_id,
            role: Some(role),
            may_run: super::can_run(prepared),
        };
        Self {
            reach,
            prepared,
            role,
            part,
            is_split,
            stage: Stage::Unanswered,
            refused: Vec::new(),
            unreadable: None,
        }
    }

    async fn submit(&mut self, caller: &Endpoint, arguments: Value) -> Result<Value> {
        let mut submission = tidy(arguments);
        let offered = submission["findings"].as_array().cloned();
        match &offered {
            Some(findings) => self.account_for_the_rest(findings, &mut submission)?,
            None => self.notice_unreadable(&submission.to_string()),
        }
        self.keep_ids_apart(&mut submission);
        let params = Submit {
            review_id: Some(self.prepared.review_id.to_string()),
            role: self.role.to_string(),
            snapshot_hash: self.prepared.snapshot_hash.to_string(),
            submission,
            pages: self.part.iter().map(|page| page.number).collect(),
        };
        let submitted = self.reach.client_for(caller).call(params).await;
        let submitted = submitted.inspect_err(|_| self.refused.extend(offered.unwrap_or_default()))?;
        (self.refused, self.unreadable) = Default::default();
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

    /// What the model said before, and now leaves out, is asked for again or stays as an open question.
    fn account_for_the_rest(&self, findings: &[Value], submission: &mut Value) -> Result<()> {
        let skips = submission["skipped"].as_array().is_some_and(|skipped| !skipped.is_empty());
        if findings.is_empty() && !skips {
            refuse_if_unread(&submission["openQuestions"].to_string())?;
        }
        let had_findings =
            !self.refused.is_empty() || self.unreadable.as_ref().is_some_and(|text| names_a_finding(text));
        if findings.is_empty() && had_findings {
            let hint = "submit them mended; cite a whole file if you cannot quote a line, and give one that you withdraw the severity INFO";
            return Err(Problem::new(
                Code::INVALID_SUBMISSION,
                "your findings were refused, and this leaves them all out",
                hint,
            ));
        }
        let is_kept = |old: &Value| {
            findings.iter().any(|new| ["findingId", "title"].iter().any(|key| new[key] == old[key]))
        };
        let dropped = self.refused.iter().filter(|old| !is_kept(old)).map(|old| {
            let [severity, title] = ["severity", "title"].map(|key| old[key].as_str().unwrap_or("?"));
            format!("The reviewer dropped a finding that was refused: {severity}, {title}")
        });
        let prose = self.unreadable.iter().filter(|_| findings.is_empty());
        let notes = dropped
            .chain(prose.map(|text| format!("Before it submitted no findings, the reviewer wrote: {text}")));
        for note in notes.map(|note| json!(shorten(&note, NOTE_CHARS))) {
            match &mut submission["openQuestions"] {
                Value::Array(questions) => questions.push(note),
                none => *none = json!([note]),
            }
        }
        Ok(())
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

    fn hear(&mut self, reply: &Reply) -> Result<()> {
        match reply.calls.iter().filter(|call| call.name == SubmitFindings::NAME).count() {
            0 if !reply.calls.is_empty() => Ok(()),
            // A finding may well say that something cannot read the files.
            0 | 1 if names_a_finding(&reply.transcript()) => Ok(()),
            0 | 1 => refuse_if_unread(&reply.text),
            // The first would end the review, whatever became of the second.
            _ => {
                self.notice_unreadable(&reply.transcript());
                Err(Problem::new(
                    Code::INVALID_SUBMISSION,
                    "that was more than one submission",
                    "nothing was stored; submit all in one call",
                ))
            }
        }
    }

    fn notice_unreadable(&mut self, text: &str) {
        if self.unreadable.as_ref().is_none_or(|earlier| !names_a_finding(earlier)) {
            self.unreadable = Some(text.into());
        }
    }

    fn can_be_split(&self) -> bool {
        self.part.len() > 1
    }
}

fn names_a_finding(text: &str) -> bool {
    regex!(r"(?i:findingId|severity)|\b(CRITICAL|HIGH|MEDIUM)\b").is_match(text)
}

fn refuse_if_unread(text: &str) -> Result<()> {
    let hint = "it is in your task: review it, or list what you did not review under `skipped`";
    let admission = regex!(
        r"(?i)\b(could ?n[o']t|can ?not|can't|unable to|not able to|did ?n[o']t|failed to) (open|read|access|see|fetch|load|review) (the|this|any) (change|diff|code|files|context|patch)\b"
    );
    match admission.is_match(text) {
        true => {
            Err(Problem::new(Code::INVALID_SUBMISSION, "you say that you have not read the change", hint))
        }
        false => Ok(()),
    }
}

/// Without the arguments that we fill in or that a host adds, and with a list that came as text.
fn tidy(arguments: Value) -> Value {
    let mut submission = mcp::without_blanks(arguments).as_object().cloned().unwrap_or_default();
    submission.retain(|name, _| {
        !["reviewId", "role", "snapshotHash", "wait_for_previous"].contains(&name.as_str())
    });
    if let Some(findings) = submission.get_mut("findings")
        && let Some(Ok(list)) = findings.as_str().map(serde_json::from_str)
    {
        *findings = list;
    }
    submission.into()
}
