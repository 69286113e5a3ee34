//! An independent look at a serious finding, and at its duplicates.

use proto::method::Judge;
use proto::text::some_of;
use proto::{Code, Decision, Finding, Problem, Result, ReviewId, Seat, Work};
use schemars::JsonSchema;
use serde::Deserialize;

use super::findings;
use crate::endpoint::Endpoint;
use crate::material::Material;
use crate::session::Session;
use crate::toolbox::{Answer, Ending, Form, Reach};
use crate::turns::{Task, converse};

const SYSTEM: &str = include_str!("../../texts/verifier.md");
/// Of the change, beside the finding. More would cost much, for each finding anew.
pub const BACKGROUND_TOKENS: u64 = 12_000;

#[derive(Deserialize, JsonSchema)]
struct Judgement {
    /// As role/id. Leave it out to judge all that you were shown alike.
    finding: Option<String>,
    verdict: Verdict,
    /// What you checked, and what it showed.
    reason: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
enum Verdict {
    #[serde(alias = "verified")]
    Verified,
    #[serde(alias = "refuted")]
    Refuted,
    #[serde(alias = "unsure")]
    Unsure,
}

impl Answer for Judgement {
    const ENDING: Ending = Ending { tool: "judge_finding", key: "verdict" };
    const DESCRIPTION: &str = "Record whether the finding is real.";
}

pub async fn run(
    session: &Session,
    review: &ReviewId,
    material: &Material,
    group: Vec<&Finding>,
    may_run: bool,
) -> Result<Work> {
    let authors: Vec<String> = group.iter().filter_map(|finding| finding.model.clone()).collect();
    let chain = session.roster.independent(&Seat::Verifier.to_string(), &authors);
    let is_cited = |path: &_| group.iter().any(|finding| finding.claim().location.path == *path);
    let background = material.background(is_cited, BACKGROUND_TOKENS.min(chain[0].input_tokens() / 3));
    let prompt = background + &group.iter().map(|finding| findings::describe(finding)).collect::<String>();
    let task =
        Task { seat: Seat::Verifier, subject: group[0].key().to_string(), chain, system: SYSTEM, prompt };

    let mut open = group.clone();
    let reach = Reach { client: &session.client, review, role: None, may_run };
    let mut form =
        Form::new(Some(reach), async |verifier: &Endpoint, Judgement { finding, verdict, reason }| {
            let is_meant = |open: &&Finding| {
                finding
                    .as_ref()
                    .is_none_or(|typed| *typed == open.key().to_string() || *typed == open.claim().finding_id)
            };
            let (meant, rest): (Vec<&Finding>, Vec<_>) = open.iter().copied().partition(is_meant);
            if meant.is_empty() {
                let hint = format!("judge {}", some_of(rest.iter().map(|finding| finding.key())));
                return Err(Problem::new(Code::UNKNOWN_FINDING, "that finding is not yours to judge", hint));
            }
            let decision = match verdict {
                Verdict::Verified => Some(Decision::Verify),
                Verdict::Refuted => Some(Decision::Refute),
                Verdict::Unsure => None,
            };
            // One that is judged already was only to be reproduced.
            for (finding, decision) in
                meant.iter().filter(|finding| finding.judgements.is_empty()).zip(decision.into_iter().cycle())
            {
                let judge = Judge {
                    review_id: Some(review.to_string()),
                    finding: finding.key().to_string(),
                    decision,
                    reason: reason.clone(),
                };
                session.client.as_model(&verifier.name, None).call(judge).await?;
            }
            open = rest;
            Ok(open.is_empty().then_some(()))
        });
    let work = converse(session, task, &mut form).await.work;
    session.record(review, work.clone()).await.map(|()| work)
}
