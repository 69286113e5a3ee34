//! Prompts that come from a flag or a pipe. Replies go to standard output, and all else to standard error.

use std::io::{self, IsTerminal};

use proto::limits::REQUEST_BYTES;
use proto::{Code, GateResult, Permission, Problem, Result};
use serde::Serialize;
use shell::{Chat, EndReason, Event, TurnEnd};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader, Stdin};

use super::console::Console;
use crate::output::Output;
use crate::view::shell::Markdown;
use crate::{Exit, view};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Document<'a> {
    conversation_id: &'a str,
    #[serde(flatten)]
    end: &'a TurnEnd,
    events: &'a [Event],
}

pub async fn answer(chat: &mut Chat, console: &mut Console, output: Output, prompt: &str) -> Result<Exit> {
    let Some(end) = console.turn(chat, prompt).await.transpose()? else { return Ok(Exit::Interrupted) };
    let events = std::mem::take(&mut console.events);
    let document = Document { conversation_id: chat.id(), end: &end, events: &events };
    output.show(&document, |_| result(&end, &events))?;
    Ok(exit(&end))
}

/// Each line of standard input is a prompt. The first that does not succeed is the last.
pub async fn answer_lines(chat: &mut Chat, console: &mut Console, output: Output) -> Result<Exit> {
    let mut input = BufReader::new(tokio::io::stdin());
    // A turn may have ended well just as the shell was told to.
    while console.told_to_end.is_none() {
        let line = tokio::select! {
            line = next_line(&mut input) => line?,
            _ = console.stops.next() => return Ok(Exit::Interrupted),
        };
        match line.as_deref().map(|line| line.trim_start_matches('\u{FEFF}').trim()) {
            None | Some("/exit") => return Ok(Exit::Success),
            Some("") => {}
            Some(prompt) => match answer(chat, console, output, prompt).await? {
                Exit::Success => {}
                exit => return Ok(exit),
            },
        }
    }
    Ok(Exit::Interrupted)
}

/// It gives up on a line that no prompt could be, since that may never end.
async fn next_line(input: &mut BufReader<Stdin>) -> Result<Option<String>> {
    let hint = "send one prompt a line, in UTF-8";
    let unreadable = |error: &dyn std::error::Error| {
        Problem::new(Code::INPUT_UNREADABLE, format!("cannot read standard input: {error}"), hint)
    };
    let (mut line, mut limited) = (Vec::new(), input.take(REQUEST_BYTES as u64));
    match limited.read_until(b'\n', &mut line).await.map_err(|error| unreadable(&error))? {
        0 => Ok(None),
        REQUEST_BYTES => {
            Err(Problem::new(Code::REQUEST_TOO_LARGE, "the line is too long for a prompt", hint))
        }
        _ => String::from_utf8(line).map(Some).map_err(|error| unreadable(&error)),
    }
}

/// The report that a command asked for, or else the last reply.
fn result(end: &TurnEnd, events: &[Event]) -> String {
    match events.last() {
        Some(Event::Report { report }) => view::findings_and_outcome(report),
        _ if io::stdout().is_terminal() => Markdown::whole(&end.text),
        _ => view::plain_lines(&end.text),
    }
}

fn exit(end: &TurnEnd) -> Exit {
    let mut verdicts = end.delivery.iter().flat_map(|delivery| &delivery.verdicts);
    let is_blocked = end.delivery.as_ref().is_some_and(|delivery| delivery.decision == Permission::Block);
    match end.reason {
        EndReason::Cancelled => Exit::Interrupted,
        _ if is_blocked || verdicts.clone().any(|verdict| verdict.result == GateResult::Failed) => {
            Exit::Negative
        }
        EndReason::Failed => Exit::Unfinished,
        _ if verdicts.any(|verdict| verdict.result == GateResult::NotVerified) => Exit::Unfinished,
        EndReason::Done => Exit::Success,
    }
}
