//! From a prompt to its delivery: the agent works, and the gate sends it back until it lets go.

use agent::gate::{self, Errand, PAUSE};
use agent::requirement::criteria_in;
use proto::limits::GOAL_CHARS;
use proto::method::{BeginTask, GetBrief, GetReport};
use proto::text::shorten;
use proto::{Code, Delivery, GateLayer, GateResult, GateVerdict, Permission, Problem, Result, WorkResult};

use crate::bench::Bench;
use crate::chat::Chat;
use crate::extensions::{Extensions, Moment};
use crate::signal::{EndReason, Event};
use crate::{planning, reviewing};

/// How often in one turn a plugin's hook may send the agent back.
const HOOK_ROUNDS: usize = 2;

pub fn system(own: &str, bench: &Bench, extensions: &Extensions) -> String {
    let (root, system) = (bench.root.display(), std::env::consts::OS);
    format!("{own}\nPaths are relative to {root}, on {system}.\n\n{}", extensions.instructions())
}

pub async fn take(chat: &mut Chat, prompt: &str) -> Result<()> {
    chat.equip().await;
    let (bench, extensions) = (chat.worker.bench.clone(), chat.worker.extensions.clone());
    let session = chat.worker.session();
    let context = begin(chat, prompt).await?;
    let anchor = &mut chat.worker.anchor;
    anchor.request = session.redacted(prompt);
    if anchor.goal.is_empty() {
        anchor.goal = anchor.request.clone();
    }
    chat.worker.tell(&session, &[&context[..], &[prompt.to_owned()]].concat().join("\n\n"));

    let mut hook_rounds = 0;
    loop {
        let ended = chat.worker.work(&session).await;
        chat.end.usage += ended.work.usage;
        if ended.work.result != WorkResult::Done {
            (chat.end.reason, chat.end.cause) = (EndReason::Failed, ended.work.cause);
            return Ok(());
        }
        chat.end.text = ended.text;
        if chat.team.has_news().await {
            continue;
        }
        let hooked = extensions.hook(&bench, Moment::Stop { again: hook_rounds > 0 }).await;
        if hooked.decision == Permission::Block && hook_rounds < HOOK_ROUNDS {
            hook_rounds += 1;
            let text = format!("A plugin's hook says that you are not done: {}", hooked.reasons.join(" "));
            bench.user.notice(&text);
            chat.worker.tell(&session, &text);
            continue;
        }
        let delivery = deliver(&bench).await.unwrap_or_else(broken);
        if delivery.summary.is_empty() {
            return Ok(());
        }
        show(&bench, &delivery).await;
        chat.worker.tell(&session, &delivery.summary);
        if chat.end.delivery.insert(delivery).decision != Permission::Block {
            return Ok(());
        }
    }
}

/// Pins the task. Gives what the agent should know before it reads the prompt.
async fn begin(chat: &Chat, prompt: &str) -> Result<Vec<String>> {
    let (bench, extensions, mut context) = (&chat.worker.bench, &chat.worker.extensions, Vec::new());
    let hooked = extensions.hook(bench, Moment::Prompt(prompt)).await;
    if hooked.decision == Permission::Block {
        let message = format!("a hook refused the prompt: {}", hooked.reasons.join(" "));
        return Err(Problem::new(Code::NOT_APPROVED, message, "reword it, or remove that plugin"));
    }
    if chat.worker.anchor.goal.is_empty() {
        context.push(bench.client.call(GetBrief::default()).await?.text);
        context.extend(extensions.hook(bench, Moment::Start).await.reasons);
    }
    let (goal, criteria) = (shorten(prompt, GOAL_CHARS).into(), criteria_in(prompt));
    let news = bench.client.call(BeginTask { conversation: bench.conversation.clone(), goal, criteria }).await?.text;
    if !news.is_empty() {
        bench.user.notice(&news);
    }
    context.extend(hooked.reasons.into_iter().chain([news]));
    context.extend(bench.notes.borrow().planning.then(|| planning::REMINDER.into()));
    context.retain(|text| !text.is_empty());
    Ok(context)
}

async fn deliver(bench: &Bench) -> Result<Delivery> {
    let attend = async |errand: Errand<'_>| {
        match errand {
            Errand::Checks { review, pending } => reviewing::await_checks(bench, review, pending).await?,
            Errand::Panel(review) => {
                bench.user.show(Event::Progress { text: "The panel is reviewing the change".into() });
                gate::start_panel(&bench.client, review).await?;
            }
            Errand::Pause => tokio::time::sleep(PAUSE).await,
        }
        Ok(true)
    };
    Ok(gate::advance(&bench.client, Some(bench.conversation.clone()), None, attend).await?.unwrap_or_default())
}

/// A gate that is itself broken lets the work through, and says so.
fn broken(Problem { code, message, hint, .. }: Problem) -> Delivery {
    let message = format!("INCOMPLETE: the gate is broken, and lets this through: {message} [{code}]. Hint: {hint}.");
    let verdict = GateVerdict {
        layer: GateLayer::Gate,
        result: GateResult::NotVerified,
        message: message.clone(),
        details: Vec::new(),
        command_id: None,
    };
    Delivery { verdicts: vec![verdict], summary: message, ..Delivery::default() }
}

/// With the report, if a panel made one.
async fn show(bench: &Bench, delivery: &Delivery) {
    if let Some(review) = &delivery.review_id
        && let Ok(report) = bench.client.call(GetReport { review_id: Some(review.to_string()), as_of: None }).await
        && report.panel.is_some()
    {
        bench.user.show(Event::Report { report: report.into() });
    }
    bench.user.show(Event::Delivery { delivery: delivery.clone() });
}
