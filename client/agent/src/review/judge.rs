//! The panel's judge: pass or fail, with what must be fixed.

use proto::method::Rule;
use proto::{Fence, PANEL_ROLES, Report, Result, Ruling, Seat};

use super::findings;
use crate::conversation::tokens;
use crate::endpoint::Endpoint;
use crate::material::Material;
use crate::session::Session;
use crate::toolbox::{Answer, Ending, Form, Reach};
use crate::turns::{Task, converse};

const SYSTEM: &str = include_str!("../../texts/judge.md");
const LARGEST_PROMPT_TOKENS: u64 = 48_000;

impl Answer for Ruling {
    const ENDING: Ending = Ending { tool: "give_verdict", key: "verdict" };
    const DESCRIPTION: &str = "Pass the change, or fail it with what must be fixed.";
}

pub async fn run(session: &Session, report: &Report, material: &Material) -> Result<()> {
    let review = &report.review_id;
    // With neither seat heard, a verdict would be one model's opinion under a panel's name.
    let mut seats = report.coverage.roles.iter().filter(|role| PANEL_ROLES.contains(&role.role.as_str()));
    if !seats.any(|seat| seat.submitted) {
        return Ok(());
    }
    let seated = report
        .models
        .iter()
        .flat_map(|models| &models.work)
        .filter(|work| PANEL_ROLES.contains(&work.subject.as_str()));
    let seated: Vec<String> =
        seated.flat_map(|work| &work.models).map(|speaker| speaker.name.clone()).collect();
    let chain = session.roster.independent(&Seat::Judge.to_string(), &seated);

    let room = (chain[0].input_tokens() * 2 / 3).min(LARGEST_PROMPT_TOKENS);
    let mut case = Fence::data("the review so far").around(&summary(report));
    for (index, finding) in report.findings.iter().enumerate() {
        if tokens(&case) > room / 2 {
            case += &format!("{} lesser findings do not fit here.\n", report.findings.len() - index);
            break;
        }
        case += &findings::describe(finding);
    }
    let prompt = material.background(|_| true, room.saturating_sub(tokens(&case))) + &case;
    let task = Task { seat: Seat::Judge, subject: String::new(), chain, system: SYSTEM, prompt };
    let reach = Reach { client: &session.client, review, role: None, may_run: false };
    let mut form = Form::new(Some(reach), async |judge: &Endpoint, ruling| {
        session
            .client
            .as_model(&judge.name, None)
            .call(Rule { review_id: review.clone(), ruling })
            .await
            .map(Some)
    });
    session.record(review, converse(session, task, &mut form).await.work).await
}

fn summary(report: &Report) -> String {
    let criteria = report.criteria.iter().map(|criterion| format!("{}: {}", criterion.id, criterion.verdict));
    let checks = report.checks.iter().map(|check| format!("Check {}: {}", check.command_id, check.answer));
    let errors =
        report.diagnostics.iter().filter(|diagnostic| diagnostic.level == proto::Level::Error).take(20);
    let errors = errors.map(|error| format!("{} at {}: {}", error.origin(), error.location(), error.message));
    let gaps = report.blind_spots.iter().map(|gap| format!("Not known: {}", gap.message));
    let findings = proto::text::count(report.findings.len(), "finding");
    criteria.chain(checks).chain(errors).chain(gaps).chain([findings]).collect::<Vec<_>>().join("\n")
}
