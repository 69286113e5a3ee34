//! The models' part of a fix: reproducing, proposing and confirming, with the kernel's tests between.

use proto::method::{ConfirmFix, Fix, GetFix, ListCommands, ProposeFix, RunEvidence};
use proto::{Code, Evidence, Fence, Problem, Report, Result, Seat, Sides, Status};
use rpc::Client;
use schemars::JsonSchema;
use serde::Deserialize;

use super::scratch::Proposal;
use super::{Fixing, Round, failing, named, refuse_if_closed};
use crate::endpoint::Endpoint;
use crate::material::Material;
use crate::review::{self, findings, verifier};
use crate::session::{Progress, Session};
use crate::toolbox::{Answer, Ending, Form, Reach};
use crate::turns::{Task, converse};

const ROUNDS: usize = 2;

#[derive(Deserialize, JsonSchema)]
struct Confirmation {
    /// Whether the patch removes the cause, and keeps what the change is for.
    fixed: bool,
    reason: String,
}

impl Answer for Confirmation {
    const ENDING: Ending = Ending { tool: "judge_fix", key: "fixed" };
    const DESCRIPTION: &str = "Confirm the fix, or say what is wrong with it.";
}

impl Fixing {
    pub async fn run(&mut self, session: &Session) -> Result<()> {
        crate::traces::of_review(&self.review_id.clone(), self.try_rounds(session)).await
    }

    async fn try_rounds(&mut self, session: &Session) -> Result<()> {
        session.meter.start();
        let (report, material) = self.reproduce(session).await?;
        let finding = named(&report, &self.finding.to_string())?;
        self.status = finding.status;
        let path = &finding.claim().location.path;
        let room = verifier::BACKGROUND_TOKENS
            .min(session.roster.seat(&Seat::Fixer.to_string(), 0)[0].input_tokens() / 3);
        let failing: String = failing(&report, &self.finding).map(findings::evidence).collect();
        let case =
            material.background(|changed| changed == path, room) + &findings::describe(finding) + &failing;
        let mut history = String::new();
        while self.rounds.len() < ROUNDS
            && self.fix.is_none()
            && self.failure.is_none()
            && !session.is_cancelled()
        {
            history = self.round(session, &case, &history).await?;
        }
        self.usage = session.meter.spent();
        Ok(())
    }

    /// A verifier tries for failing evidence, where there is none.
    async fn reproduce(&mut self, session: &Session) -> Result<(Report, Material)> {
        let mut report = review::report(session, &self.review_id).await?;
        let material = Material::of_whole_change(&session.client, &report).await?;
        let commands =
            session.client.call(ListCommands { review_id: Some(self.review_id.to_string()) }).await?.commands;
        if failing(&report, &self.finding).next().is_none()
            && commands.iter().any(|command| !command.needs_trust)
        {
            let finding = named(&report, &self.finding.to_string())?;
            self.failure =
                failure(&verifier::run(session, &self.review_id, &material, vec![finding], true).await?);
            report = review::report(session, &self.review_id).await?;
        }
        refuse_if_closed(named(&report, &self.finding.to_string())?)?;
        if failing(&report, &self.finding).next().is_some() || self.failure.is_some() {
            return Ok((report, material));
        }
        let message =
            format!("no evidence fails for {}, so nothing could show that it is fixed", self.finding);
        let hint = match commands.is_empty() {
            true => "add your tests with `agent-review setup`, and review again",
            false => "support it first, with `agent-review evidence run COMMAND --finding ID`",
        };
        Err(Problem::new(Code::FIX_UNPROVEN, message, hint))
    }

    /// Gives what the next round has to know of this one.
    async fn round(&mut self, session: &Session, case: &str, history: &str) -> Result<String> {
        let Some((fixer, fix)) = self.propose(session, format!("{case}{history}")).await? else {
            return Ok(String::new());
        };
        session.tell(Progress::Step(&format!("Testing the fix, as review {}", fix.review_id)));
        let Some(runs) = session.unless_cancelled(test(&session.client, &fix)).await.transpose()? else {
            return session.client.cancel_all_evidence(&fix.review_id).await.map(|()| String::new());
        };
        let fix = session.client.call(GetFix { review_id: fix.review_id }).await?;
        let mut round = Round {
            review_id: fix.review_id.clone(),
            fixer,
            verifier: None,
            patch: fix.patch.clone(),
            obstacles: fix.obstacles.clone(),
        };
        if round.obstacles.is_empty() && self.confirm(session, case, &mut round).await? {
            (self.status, self.patch, self.fix) = (Status::Fixed, Some(fix.patch.clone()), Some(fix));
        }
        let failed =
            runs.iter().filter(|run| run.result() != Some(proto::RunResult::Pass)).map(findings::evidence);
        let history = format!(
            "An earlier attempt was refused. Start again from the frozen files.\n{}{}{}",
            Fence::data("its patch").around(&round.patch),
            Fence::data("why it was refused").around(&round.obstacles.join("\n")),
            failed.collect::<String>(),
        );
        self.rounds.push(round);
        Ok(history)
    }

    async fn propose(&mut self, session: &Session, prompt: String) -> Result<Option<(String, Fix)>> {
        let (review, finding) = (self.review_id.clone(), self.finding.to_string());
        let chain = session.roster.seat(&Seat::Fixer.to_string(), 0);
        let task = Task {
            seat: Seat::Fixer,
            subject: finding.clone(),
            chain,
            system: include_str!("../../texts/fixer.md"),
            prompt,
        };
        let reach = Reach { client: &session.client, review: &review, role: None, may_run: false };
        let mut form = Form::new(Some(reach), async |fixer: &Endpoint, proposal: Proposal| {
            let edits = proposal.carry_out(&session.client, &review).await?;
            let params = ProposeFix { review_id: Some(review.to_string()), finding: finding.clone(), edits };
            Ok(Some((fixer.name.clone(), session.client.as_model(&fixer.name, None).call(params).await?)))
        });
        let work = converse(session, task, &mut form).await.work;
        self.record(session, work).await?;
        Ok(form.accepted)
    }

    async fn confirm(&mut self, session: &Session, case: &str, round: &mut Round) -> Result<bool> {
        let chain =
            session.roster.independent(&Seat::Verifier.to_string(), std::slice::from_ref(&round.fixer));
        let prompt = format!("{case}{}", Fence::data("the fix").around(&round.patch));
        let (subject, system) = (self.finding.to_string(), include_str!("../../texts/confirmer.md"));
        let review_id = round.review_id.clone();
        let reach = Reach { client: &session.client, review: &review_id, role: None, may_run: false };
        let mut form = Form::new(Some(reach), async |verifier: &Endpoint, Confirmation { fixed, reason }| {
            if fixed {
                let params = ConfirmFix { review_id: review_id.clone(), reason: reason.clone() };
                session.client.as_model(&verifier.name, None).call(params).await?;
            }
            Ok(Some((verifier.name.clone(), fixed, reason)))
        });
        let work =
            converse(session, Task { seat: Seat::Confirmer, subject, chain, system, prompt }, &mut form)
                .await
                .work;
        self.record(session, work).await?;
        let Some((verifier, is_fixed, reason)) = form.accepted else {
            round.obstacles.push("no verifier confirmed it".into());
            return Ok(false);
        };
        round.verifier = Some(verifier);
        round.obstacles.extend((!is_fixed).then(|| format!("the verifier refused it: {reason}")));
        Ok(is_fixed)
    }

    async fn record(&mut self, session: &Session, work: proto::Work) -> Result<()> {
        self.failure = failure(&work);
        session.record(&self.review_id, work).await
    }
}

fn failure(work: &proto::Work) -> Option<String> {
    work.cause.as_ref().map(|cause| format!("The {} did not finish: {cause}.", work.title()))
}

/// Runs what failed for the finding, and the planned checks.
async fn test(client: &Client, fix: &Fix) -> Result<Vec<Evidence>> {
    let (review_id, mut ids) = (Some(fix.review_id.to_string()), Vec::new());
    for proof in fix.proofs.iter().cloned() {
        let (command_id, reproduction) = (proof.command_id, proof.reproduction);
        let request = RunEvidence {
            review_id: review_id.clone(),
            command_id,
            reproduction,
            side: Sides::Both,
            ..RunEvidence::default()
        };
        ids.push(client.start_evidence(request).await?.1.request.evidence_id);
    }
    let checks = client.start_checks(review_id).await?.pending;
    ids.extend(checks.into_iter().filter(|id| !ids.contains(id)).collect::<Vec<_>>());
    let mut runs = Vec::new();
    for id in &ids {
        runs.push(client.await_evidence(&fix.review_id, id, false, |_| ()).await?);
    }
    Ok(runs)
}
