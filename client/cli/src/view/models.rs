//! What models are doing, and what came of `fix`, `consult` and `eval`.

use agent::Progress;
use agent::consult::{Consultation, Opinion};
use agent::eval::{Evaluation, Score};
use agent::fix::Fixing;
use agent::review::Plan;
use proto::method::Prepared;
use proto::text::{count, some_of};
use proto::{Allowance, ModelReport, Switch, Usage, Work, WorkResult};

use super::code::diff_line;
use super::page::{BOLD, DIM, GREEN, PLAIN, Page, RED, Tone, YELLOW, paint};
use super::words::time;

const WORK_SHOWN: usize = 20;

pub fn plan(prepared: &Prepared, plan: &Plan, budget: Allowance) -> String {
    let mut page = Page::default();
    let mut by_model: Vec<(&str, Vec<&str>)> = Vec::new();
    for (role, model) in plan.seats() {
        match by_model.iter_mut().find(|(name, _)| *name == model) {
            Some((_, roles)) => roles.push(role.as_str()),
            None => by_model.push((model, vec![role.as_str()])),
        }
    }
    let seats: Vec<String> =
        by_model.iter().map(|(model, roles)| format!("{model} for {}", roles.join(", "))).collect();
    let seats = if seats.is_empty() { "no role is left to review".into() } else { seats.join("; ") };
    let verb = if prepared.resumed { "Resuming the review of" } else { "Reviewing" };
    page.prose(0, "", &format!("{verb} {}: {seats}.", count(prepared.files.len(), "file")));
    page.prose(0, "", &format!("Estimate: {}. Budget: {budget}.", plan.estimate())).finish()
}

pub fn model_progress(progress: &Progress) -> String {
    let mut page = Page::default();
    match progress {
        Progress::Started { title, model } => page.line(2, paint(DIM, format!("{title}: asking {model}"))),
        Progress::Called { title, tool } => page.line(2, paint(DIM, format!("{title}: {tool}"))),
        Progress::Waiting { model, cause, time } => {
            page.prose(2, "", &format!("Waiting {:.0} s for {model}: {cause}.", time.as_secs_f64().ceil()))
        }
        Progress::Switched(Switch { from, to, cause }) => {
            page.prose(2, &paint(YELLOW, "Switching "), &format!("from {from} to {to}: {cause}."))
        }
        Progress::Finished(work) => {
            let lead = format!("{}: {}  ", paint(PLAIN, work.title()), work.result.painted());
            page.line(
                2,
                lead + &paint(
                    DIM,
                    format!("{}, {}, {}", work.model_names(), work.usage, time(work.duration_ms)),
                ),
            );
            work.cause.iter().for_each(|cause| _ = page.prose(4, "", cause));
            &mut page
        }
        Progress::Wrote(_) | Progress::Retracted => &mut page,
        Progress::Step(text) => page.line(0, paint(PLAIN, text)),
    }
    .finish()
}

pub(super) fn usage(page: &mut Page, models: &ModelReport) {
    let row = |work: &Work| {
        let used = format!("{}, {}", work.usage, time(work.duration_ms));
        vec![
            paint(PLAIN, work.title()),
            paint(BOLD, work.model_names()),
            work.result.painted(),
            paint(DIM, used),
        ]
    };
    page.heading("Models").table(2, models.work.iter().take(WORK_SHOWN).map(row));
    page.more(2, models.work.len(), WORK_SHOWN);
    page.prose(2, "", &models.describe());
}

pub fn fixing(fixing: &Fixing) -> String {
    let Fixing { review_id, finding, status, patch, applied, drifted, rounds, failure, usage, .. } = fixing;
    let mut page = Page::default();
    for (round, number) in rounds.iter().zip(1..).filter(|(round, _)| !round.obstacles.is_empty()) {
        page.heading(&format!("Round {number} was refused, as review {}", round.review_id));
        round.obstacles.iter().for_each(|obstacle| _ = page.prose(2, "- ", obstacle));
    }
    page.gap();
    patch.iter().flat_map(|patch| patch.lines()).for_each(|line| _ = page.line(0, diff_line(line)));
    page.gap();
    let mut said = Vec::from_iter(failure.clone());
    if let Some((round, verifier)) =
        rounds.last().filter(|_| patch.is_some()).and_then(|round| Some((round, round.verifier.as_ref()?)))
    {
        let verifier =
            if *verifier == round.fixer { "the same model, in a new conversation," } else { verifier };
        said.push(format!(
            "Model {} wrote this, its evidence passes in review {}, and {verifier} confirmed it.",
            round.fixer, round.review_id
        ));
    }
    said.extend((*usage != Usage::default()).then(|| format!("Used {usage}.")));
    said.push(match (patch, applied) {
        (None, _) => "No fix was confirmed, and nothing was written.".into(),
        (_, true) => "It is applied to the working tree.".into(),
        _ if !drifted.is_empty() => {
            format!("It was not applied: the working tree has changed in {}.", some_of(drifted))
        }
        _ => "To apply it, run this:".into(),
    });

    let lead = format!("{}  ", paint(if patch.is_some() { GREEN } else { RED }, status));
    page.prose(0, &lead, &format!("{finding}. {}", said.join(" ")));
    if patch.is_some() && !applied && drifted.is_empty() {
        page.gap().line(2, paint(BOLD, format!("agent-review fix {review_id} {finding} --apply")));
    }
    page.finish()
}

pub fn consultation(consultation: &Consultation) -> String {
    let mut page = Page::default();
    let mut add = |title: String, Opinion { text, work }: &Opinion| {
        page.heading(&format!("{title}, by {}", work.model_names()));
        let failure = || format!("It did not finish: {}.", work.cause.as_deref().unwrap_or_default());
        page.prose(2, "", &text.clone().unwrap_or_else(failure));
    };
    consultation.answers.iter().for_each(|answer| add(format!("Answer {}", answer.work.subject), answer));
    consultation.summary.iter().for_each(|summary| add("Summary".into(), summary));
    page.warnings("Warnings", &consultation.warnings).gap();
    let alone = if consultation.summary.is_none() {
        "With fewer than two answers, there is nothing to compare. "
    } else {
        ""
    };
    page.prose(0, "", &format!("{alone}Used {}.", consultation.usage)).finish()
}

pub fn evaluation(evaluation: &Evaluation) -> String {
    let mut page = Page::default();
    let row = |style, name: &str, score: &Score, usage: Usage, duration_ms| {
        let share = |share: Option<f64>| share.map_or("-".into(), |share| format!("{:.0} %", share * 100.0));
        let Score { known, reported, matched, precision, recall } = *score;
        let cells = [
            name.into(),
            known.to_string(),
            reported.to_string(),
            matched.to_string(),
            share(precision),
            share(recall),
            usage.to_string(),
            time(duration_ms),
        ];
        cells.map(|cell| paint(style, cell)).to_vec()
    };
    let head = ["Case", "Known", "Reported", "Matched", "Precision", "Recall", "Used", "Time"]
        .map(|name| paint(DIM, name))
        .to_vec();
    let reviewed = evaluation.cases.iter().filter(|case| case.review_id.is_some());
    let cases = reviewed.map(|case| row(PLAIN, &case.name, &case.score, case.usage, case.duration_ms));
    let total = row(BOLD, "Total", &evaluation.score, evaluation.usage, evaluation.duration_ms);
    page.table(0, [head].into_iter().chain(cases).chain([total])).gap();
    for case in &evaluation.cases {
        let what = if case.review_id.is_some() { "is unfinished" } else { "was not run, and is in no total" };
        case.failure
            .iter()
            .for_each(|cause| _ = page.prose(0, "- ", &format!("{} {what}: {cause}", case.name)));
    }
    page.gap().prose(0, "", &format!("Findings were matched by {}.", evaluation.matched_by)).finish()
}

impl Tone for WorkResult {
    fn style(self) -> anstyle::Style {
        match self {
            Self::Done => GREEN,
            Self::Failed => RED,
            _ => YELLOW,
        }
    }
}
