//! From a prompt to its delivery: the agent works, and the gate sends it back until it lets go.

use agent::Session;
use agent::gate::{self, Errand, PAUSE};
use agent::requirement::criteria_in;
use proto::limits::GOAL_CHARS;
use proto::method::{BeforeTool, BeginTask, GetBrief, GetReport};
use proto::text::shorten;
use proto::{
    Code, Delivery, GateLayer, GateResult, GateVerdict, Permission, Problem, Result, ToolUse, WorkResult,
};

use crate::bench::Bench;
use crate::chat::Chat;
use crate::extensions::{Extensions, Moment};
use crate::signal::{EndReason, Event};
use crate::tools::run::has_running_jobs;
use crate::{planning, reviewing};

/// How often in one turn a plugin's hook may send the agent back.
const HOOK_ROUNDS: usize = 2;

pub fn system(own: &str, bench: &Bench, extensions: &Extensions) -> String {
    let (root, system) = (bench.root.display(), std::env::consts::OS);
    format!("{own}\nPaths are relative to {root}, on {system}.\n\n{}", extensions.instructions())
}

pub async fn take(chat: &mut Chat, prompt: &str) -> Result<()> {
    let session = open(chat, prompt).await?;
    finish(chat, &session).await;
    Ok(())
}

/// All that comes before the first request.
pub async fn open(chat: &mut Chat, prompt: &str) -> Result<Session> {
    chat.equip().await;
    let session = chat.worker.session();
    let context = begin(chat, prompt).await?;
    let anchor = &mut chat.worker.anchor;
    anchor.request = session.redacted(prompt);
    if anchor.goal.is_empty() {
        anchor.goal = anchor.request.clone();
    }
    chat.worker.tell(&session, &[&context[..], &[prompt.to_owned()]].concat().join("\n\n"));
    Ok(session)
}

/// Until the gate lets go, or the agent fails.
pub async fn finish(chat: &mut Chat, session: &Session) {
    let (bench, extensions) = (chat.worker.bench.clone(), chat.worker.extensions.clone());
    let mut hook_rounds = 0;
    loop {
        let ended = chat.worker.work(session).await;
        chat.end.usage += ended.work.usage;
        if ended.work.result != WorkResult::Done {
            (chat.end.reason, chat.end.cause) = (EndReason::Failed, ended.work.cause);
            chat.end.ran_out_of_tokens = ended.was_too_much;
            return;
        }
        chat.end.text = ended.text;
        if chat.team.has_news().await {
            continue;
        }
        let hooked =
            extensions.hook(&bench, Moment::Stop { again: hook_rounds > 0, reply: &chat.end.text }).await;
        if hooked.decision == Permission::Block && hook_rounds < HOOK_ROUNDS {
            hook_rounds += 1;
            let text = format!("A plugin's hook says that you are not done: {}", hooked.reasons.join(" "));
            bench.user.notice(&text);
            chat.worker.tell(session, &text);
        } else if passes_gate(chat, session).await {
            return;
        }
    }
}

/// The user and the agent are both told the verdict.
pub async fn passes_gate(chat: &mut Chat, session: &Session) -> bool {
    let bench = chat.worker.bench.clone();
    let delivery = deliver(&bench).await.unwrap_or_else(broken);
    let passes = delivery.decision != Permission::Block;
    bench.notes.borrow_mut().is_unchecked = !passes;
    // Work that was taken back has no verdict, and the one that sent it back no longer stands.
    chat.end.delivery = Some(delivery).filter(|delivery| !delivery.summary.is_empty());
    if let Some(delivery) = &chat.end.delivery {
        show(&bench, delivery).await;
        chat.worker.tell(session, &delivery.summary);
    }
    if passes && has_running_jobs(&bench).await {
        bench
            .user
            .notice("A command still runs in the background. What it writes from now on is not checked yet.");
    }
    passes
}

/// After each prompt or command, however it ended.
pub async fn leave(bench: &Bench, reason: EndReason) {
    let is_unchecked = bench.notes.borrow().is_unchecked;
    if is_unchecked && reason != EndReason::Done {
        bench.user.notice("The work so far has not passed the gate. The next turn's end checks it.");
    }
    // The gate takes what changes after the last tool for the user's own, unless it knows of one that has not ended.
    if (is_unchecked && !bench.jobs.is_empty()) || has_running_jobs(bench).await {
        let unended = BeforeTool { conversation: bench.conversation.clone(), tool: ToolUse::Other };
        if let Err(problem) = bench.client().call(unended).await {
            bench
                .user
                .notice(format!("The gate may miss what background commands write: {}.", problem.message));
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
        context.push(bench.client().call(GetBrief::default()).await?.text);
        context.extend(extensions.hook(bench, Moment::Start).await.reasons);
    }
    let (goal, criteria) = (shorten(prompt, GOAL_CHARS).into(), criteria_in(prompt));
    let news = bench
        .client()
        .call(BeginTask { conversation: bench.conversation.clone(), goal, criteria })
        .await?
        .text;
    if !news.is_empty() {
        bench.user.notice(&news);
    }
    context.extend(hooked.reasons.into_iter().chain([news]));
    context.extend(bench.is_planning().then(|| planning::REMINDER.into()));
    context.retain(|text| !text.is_empty());
    Ok(context)
}

async fn deliver(bench: &Bench) -> Result<Delivery> {
    let attend = async |errand: Errand<'_>| {
        match errand {
            Errand::Checks { review, pending } => reviewing::await_checks(bench, review, pending).await?,
            Errand::Panel(review) => {
                bench.user.show(Event::Progress { text: "The panel is reviewing the change".into() });
                gate::start_panel(&bench.client(), review).await?;
            }
            Errand::Pause => tokio::time::sleep(PAUSE).await,
        }
        Ok(true)
    };
    Ok(gate::advance(&bench.client(), Some(bench.conversation.clone()), None, attend)
        .await?
        .unwrap_or_default())
}

/// A gate that is itself broken lets the work through, and says so.
fn broken(Problem { code, message, hint, .. }: Problem) -> Delivery {
    let message =
        format!("INCOMPLETE: the gate is broken, and lets this through: {message} [{code}]. Hint: {hint}.");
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
        && let Ok(report) =
            bench.client().call(GetReport { review_id: Some(review.to_string()), as_of: None }).await
        && report.panel.is_some()
    {
        reviewing::show(bench, &report);
    }
    bench.user.show(Event::Delivery { delivery: delivery.clone() });
}
