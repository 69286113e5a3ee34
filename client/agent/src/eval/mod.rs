//! `eval`: reviews changes whose findings are known, and scores the result.

mod aacr;
mod cases;
mod score;

use std::path::Path;
use std::time::Instant;

use proto::method::{Finalize, Prepare};
use proto::{Code, Fence, Finding, Problem, Provider, Report, Result, ReviewId, Seat, Usage, WorkResult};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::cases::Source;
use self::cases::{Case, Known};
pub use self::score::Score;
use crate::endpoint::Endpoint;
use crate::review::{self, Plan};
use crate::roster::Chain;
use crate::session::{Progress, Session};
use crate::toolbox::{Answer, Ending, Form};
use crate::turns::{Task, converse};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Evaluation {
    /// `place`, or `place and meaning` with a judge.
    pub matched_by: &'static str,
    #[serde(flatten)]
    pub score: Score,
    pub usage: Usage,
    pub duration_ms: u64,
    pub cases: Vec<Scored>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Scored {
    pub name: String,
    /// Absent for a case that could not be set up, which counts in no total.
    pub review_id: Option<ReviewId>,
    #[serde(flatten)]
    pub score: Score,
    pub usage: Usage,
    pub duration_ms: u64,
    /// Why it was not reviewed or judged to the end.
    pub failure: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Likeness {
    /// Whether both point out the same problem.
    same: bool,
}

impl Answer for Likeness {
    const ENDING: Ending = Ending { tool: "judge_match", key: "same" };
    const DESCRIPTION: &str = "Say whether the comments agree.";
}

/// Each case has the whole budget.
pub async fn run(session: &Session, source: &Source, verifies: bool) -> Result<Evaluation> {
    let (cases, judge) = (source.cases()?, session.roster.chosen_for(&Seat::Judge.to_string()));
    let mut scored = Vec::new();
    for (case, number) in cases.iter().zip(1..).take_while(|_| !session.is_cancelled()) {
        session.tell(Progress::Step(&format!("Case {number} of {}: {}", cases.len(), case.name)));
        let result = evaluate(session, case, verifies, judge.as_ref()).await;
        let result = match result {
            Err(slip) if slip.code == Code::UNKNOWN_ROLE => return Err(slip),
            result => result
                .unwrap_or_else(|problem| Scored { failure: Some(problem.message), ..Scored::default() }),
        };
        scored.push(Scored { name: case.name.clone(), ..result });
    }
    Ok(Evaluation {
        matched_by: if judge.is_some() { "place and meaning" } else { "place" },
        score: Score::total(scored.iter().map(|case| &case.score)),
        usage: scored.iter().map(|case| case.usage).sum(),
        duration_ms: scored.iter().map(|case| case.duration_ms).sum(),
        cases: scored,
    })
}

async fn evaluate(session: &Session, case: &Case, verifies: bool, judge: Option<&Chain>) -> Result<Scored> {
    let scratch = tempfile::tempdir().map_err(Problem::internal)?;
    let (repository, change) = case.set_up(scratch.path())?;
    let started = Instant::now();
    let report = review(session, &repository, change, verifies).await?;
    let (usage, duration_ms) = (session.meter.spent(), started.elapsed().as_millis() as u64);
    let mut work = report.models.iter().flat_map(|models| &models.work);
    let mut failure = work.find(|work| work.result != WorkResult::Done).and_then(|work| work.cause.clone());
    failure = failure.or((!report.coverage.complete).then(|| "some files were not reviewed".into()));

    // Duplicates count once, as a reader sees them.
    let groups = report
        .finding_groups()
        .into_iter()
        .map(|group| group.into_iter().filter(|finding| finding.is_open()).collect::<Vec<_>>());
    let reported: Vec<Vec<&Finding>> = groups.filter(|group| !group.is_empty()).collect();
    let mut candidates = Vec::new();
    session.meter.start();
    for group in &reported {
        let mut matching = Vec::new();
        for (index, known) in case.known.iter().enumerate() {
            let Some(finding) =
                group.iter().find(|finding| score::is_at(&finding.claim().location, &known.location()))
            else {
                continue;
            };
            let is_same = match judge {
                Some(judge) => {
                    agree(session, judge, finding, known).await.map_err(|cause| failure = cause) == Ok(true)
                }
                None => true,
            };
            matching.extend(is_same.then_some(index));
        }
        candidates.push(matching);
    }
    let score = Score::new(case.known.len(), reported.len(), score::pairs(&candidates));
    Ok(Scored {
        name: String::new(),
        review_id: Some(report.review_id.clone()),
        score,
        usage,
        duration_ms,
        failure,
    })
}

/// No planned check runs, so that the score is the models' alone.
async fn review(session: &Session, repository: &Path, change: Prepare, verifies: bool) -> Result<Report> {
    let client = session.client.clone().at(Some(repository))?;
    let prepared = client.call(Prepare { trial: true, provider: Some(Provider::Auto), ..change }).await?;
    let mut plan = Plan::make(session, &prepared).await?;
    plan.keep_within_budget(session);
    review::run(session, &prepared, plan, verifies).await?;
    client.cancel_all_evidence(&prepared.review_id).await?;
    let finalized =
        client.call(Finalize { review_id: Some(prepared.review_id.to_string()), no_checks: true }).await?;
    finalized.report.ok_or_else(|| Problem::internal("finalizing gave no report"))
}

async fn agree(
    session: &Session,
    judge: &Chain,
    finding: &Finding,
    known: &Known,
) -> Result<bool, Option<String>> {
    let claim = finding.claim();
    let prompt = Fence::data("one comment").around(&known.note)
        + &Fence::data("the other").around(&format!("{}\n{}", claim.title, claim.description));
    let task = Task {
        seat: Seat::Judge,
        subject: finding.key().to_string(),
        chain: judge.clone(),
        system: include_str!("../../texts/matcher.md"),
        prompt,
    };
    let mut form = Form::new(None, async |_: &Endpoint, Likeness { same }| Ok(Some(same)));
    let work = converse(session, task, &mut form).await.work;
    form.accepted.ok_or(work.cause)
}
