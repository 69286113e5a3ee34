//! `hook gate`: one event of a coding host, put to the daemon. It always exits with 0.

use std::io::{self, Read};
use std::time::Duration;

use hosts::{Answer, Event, Host, Moment};
use proto::limits::{GATE_EVENT_SECONDS, GATE_HOOK_SECONDS, GOAL_CHARS, HOOK_INPUT_BYTES};
use proto::method::{AfterTool, BeforeTool, BeginTask, GetBrief};
use proto::text::{shorten, visible};
use proto::{Code, Permission, Problem, Result};
use rpc::Client;

use super::gate;
use crate::Exit;
use crate::output::Output;

/// The hook gives up this long before its host would, which might not say why.
const MARGIN_SECONDS: u32 = 5;

pub async fn run(client: &Client, output: Output, host: &Host) -> Exit {
    let event = match read(host) {
        Ok(Some(event)) => event,
        Ok(None) => return Exit::Success,
        Err(problem) => return report(output, host, &problem),
    };
    let allowed = if matches!(event.moment, Moment::Stop) { GATE_HOOK_SECONDS } else { GATE_EVENT_SECONDS };
    let seconds = allowed - MARGIN_SECONDS;
    let answered =
        tokio::time::timeout(Duration::from_secs(seconds.into()), ask(client, output, host, &event));
    let answered = answered.await.unwrap_or_else(|_| {
        let message = format!("the daemon did not answer within {seconds} s");
        Err(Problem::new(Code::DAEMON_UNAVAILABLE, message, "run `agent-review daemon restart`"))
    });
    match answered {
        Ok(Some(answer)) => say(output, host, Some(&event), answer),
        Err(problem) if problem.code != Code::NOT_A_REPOSITORY => report(output, host, &problem),
        _ => Exit::Success,
    }
}

/// Tells the user that the gate is broken.
pub fn report(output: Output, host: &Host, Problem { code, message, hint, .. }: &Problem) -> Exit {
    let cause = visible(message);
    let text =
        format!("INCOMPLETE: the gate is broken, and lets this through: {cause} [{code}]. Hint: {hint}.");
    say(output, host, None, Answer::Notice(text))
}

fn read(host: &Host) -> Result<Option<Event>> {
    let unreadable = |cause: String| {
        let message = format!("cannot read the hook's input: {cause}");
        Problem::new(Code::INPUT_UNREADABLE, message, "run `agent-review gate` to check the work")
    };
    let mut bytes = Vec::new();
    let read = io::stdin().take(HOOK_INPUT_BYTES + 1).read_to_end(&mut bytes);
    if read.map_err(|error| unreadable(error.to_string()))? as u64 > HOOK_INPUT_BYTES {
        return Err(unreadable(format!("it is larger than {} MiB", HOOK_INPUT_BYTES >> 20)));
    }
    Event::read(host, &bytes)
}

async fn ask(client: &Client, output: Output, host: &Host, event: &Event) -> Result<Option<Answer>> {
    let (client, conversation) = (client.clone().at(event.folder.as_deref())?, event.conversation.clone());
    let context = match &event.moment {
        Moment::Start { has_history } => {
            client.call(GetBrief { conversation: has_history.then_some(conversation) }).await?.text
        }
        Moment::Prompt(prompt) => {
            let (goal, criteria) =
                (shorten(prompt, GOAL_CHARS).into(), agent::requirement::criteria_in(prompt));
            client.call(BeginTask { conversation, goal, criteria }).await?.text
        }
        Moment::AfterTool(tool) => client.call(AfterTool { conversation, tool: tool.clone() }).await?.text,
        Moment::BeforeTool(tool) => {
            let guarded = client.call(BeforeTool { conversation, tool: tool.clone() }).await?;
            return Ok(Answer::of_guard(host, guarded));
        }
        Moment::Trespass => return Ok(Some(Answer::to_trespass())),
        Moment::Stop => {
            let delivery = gate::deliver(&client, output, Some(conversation)).await?;
            return Ok(match delivery.decision {
                Permission::Block => Some(Answer::Block(delivery.summary)),
                _ => (!delivery.summary.is_empty()).then_some(Answer::Notice(delivery.summary)),
            });
        }
    };
    Ok((!context.is_empty()).then_some(Answer::Context(context)))
}

fn say(output: Output, host: &Host, event: Option<&Event>, answer: Answer) -> Exit {
    match answer.spelled(host, event) {
        // If the host no longer listens, there is nobody to tell.
        Ok(reply) => _ = output.bytes(format!("{reply}\n").as_bytes()),
        Err(words) => output.notice(&format!("{words}\n")),
    }
    Exit::Success
}
