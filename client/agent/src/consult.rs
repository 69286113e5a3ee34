//! `consult`: several models answer one question independently, and one sums up.

use futures_util::future::join_all;
use proto::{Code, Fence, Problem, Result, Seat, Usage, Warning, WarningCode, Work, WorkResult};
use serde::Serialize;

use crate::roster::Chain;
use crate::session::{Progress, Session};
use crate::turns::{Task, converse};

#[derive(Serialize)]
pub struct Consultation {
    pub question: String,
    pub answers: Vec<Opinion>,
    /// Absent with fewer than two answers.
    pub summary: Option<Opinion>,
    pub warnings: Vec<Warning>,
    pub usage: Usage,
}

#[derive(Serialize)]
pub struct Opinion {
    /// Absent where its model failed.
    pub text: Option<String>,
    /// Its `subject` is the letter by which the summary calls it.
    #[serde(flatten)]
    pub work: Work,
}

impl Consultation {
    pub fn is_finished(&self) -> bool {
        self.summary.is_some()
            && self.answers.iter().chain(&self.summary).all(|opinion| opinion.text.is_some())
    }
}

/// `files` are names with their texts.
pub async fn run(session: &Session, question: String, files: &[(String, String)]) -> Result<Consultation> {
    session.roster.check_seats(&[])?;
    let (question, advisers) = (session.redacted(&question), session.roster.advisers());
    if advisers.len() < 2 {
        return Err(Problem::new(
            Code::UNKNOWN_MODEL,
            "a consultation needs two models or more",
            "name them, as in `--with claude --with codex`",
        ));
    }
    let prompt = format!(
        "{question}\n{}",
        files.iter().map(|(name, text)| Fence::data(name).around(text)).collect::<String>()
    );
    let asked = advisers.into_iter().zip('A'..).map(|(chain, letter)| {
        ask(session, letter.into(), chain, include_str!("../texts/adviser.md"), prompt.clone())
    });
    let answers = join_all(asked).await;

    let given: Vec<(&Work, &String)> =
        answers.iter().filter_map(|answer| Some((&answer.work, answer.text.as_ref()?))).collect();
    let mut summary = None;
    if given.len() > 1 {
        // Letters keep the summariser from favouring a name, its own included.
        let texts: String = given
            .iter()
            .map(|(work, text)| Fence::data(&format!("answer {}", work.subject)).around(text))
            .collect();
        let authors: Vec<String> =
            given.iter().flat_map(|(work, _)| &work.models).map(|speaker| speaker.name.clone()).collect();
        let chain = session.roster.independent(&Seat::Judge.to_string(), &authors);
        summary = Some(
            ask(
                session,
                "summing-up".into(),
                chain,
                include_str!("../texts/summariser.md"),
                format!("{question}\n{texts}"),
            )
            .await,
        );
    }
    let mut models: Vec<&String> =
        given.iter().flat_map(|(work, _)| &work.models).map(|speaker| &speaker.model).collect();
    models.sort();
    let shared = models.windows(2).find(|pair| pair[0] == pair[1]);
    let warnings = shared.map(|pair| {
        Warning::new(
            WarningCode::SEATS_SHARE_MODEL,
            format!("Model {} gave more than one of the answers.", pair[0]),
        )
    });
    Ok(Consultation {
        warnings: Vec::from_iter(warnings),
        question,
        answers,
        summary,
        usage: session.meter.spent(),
    })
}

async fn ask(
    session: &Session,
    subject: String,
    chain: Chain,
    system: &'static str,
    prompt: String,
) -> Opinion {
    let ended =
        converse(session, Task { seat: Seat::Adviser, subject, chain, system, prompt }, &mut ()).await;
    session.tell(Progress::Finished(&ended.work));
    Opinion { text: (ended.work.result == WorkResult::Done).then_some(ended.text), work: ended.work }
}
