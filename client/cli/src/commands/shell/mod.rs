//! `shell`: a conversation in a terminal, or in a script. The crate `shell` decides; this draws and asks.

mod asking;
mod completion;
mod console;
mod editor;
mod keyboard;
mod repl;
mod screen;
mod script;
mod signals;
mod transcript;

use std::io::{self, IsTerminal};
use std::path::Path;

use proto::{Code, Problem, Result};
use rpc::Client;
use serde_json::json;
use shell::{Chat, Options, Resume};
use tokio::sync::mpsc;
use tokio::task::LocalSet;

use self::console::{Console, Manner};
use crate::arguments::Shell;
use crate::output::Output;
use crate::{Exit, input, view};

pub async fn run(client: &Client, output: Output, flags: Shell) -> Result<Exit> {
    if flags.list {
        let conversations = shell::conversations(client).await?;
        let listed = json!({"conversations": conversations});
        output.show(&listed, |_| view::shell::conversations(&conversations))?;
    } else if let Some(id) = &flags.forget {
        shell::forget(client, id).await?;
        output.show(&json!({"forgotten": id}), |_| "The conversation is deleted.\n".into())?;
    } else {
        // On the heap, so that no other command pays for the size of this future.
        return Box::pin(LocalSet::new().run_until(converse(client, output, flags))).await;
    }
    Ok(Exit::Success)
}

async fn converse(client: &Client, output: Output, flags: Shell) -> Result<Exit> {
    let prompt = match flags.prompt {
        Some(prompt) if prompt == "-" => Some(input::text(Path::new("-"))?),
        prompt => prompt,
    };
    if prompt.as_ref().map_or(output.json, |prompt| prompt.trim().is_empty()) {
        let message =
            if prompt.is_some() { "the prompt is empty" } else { "`--json` needs one prompt to answer" };
        let hint = "give it as `-p PROMPT`, or on standard input with `-p -`";
        return Err(Problem::new(Code::INVALID_ARGUMENT, message, hint));
    }
    let can_ask = io::stdin().is_terminal() && screen::can_redraw(&io::stderr());
    let manner = match prompt {
        None if can_ask && io::stdout().is_terminal() => Manner::Repl,
        _ => Manner::Script { can_ask: can_ask && prompt.is_some() },
    };
    let resume = match flags.resume {
        Some(id) => Resume::Id(id),
        None if flags.latest => Resume::Latest,
        None => Resume::No,
    };
    let options = Options { resume, model: flags.with, allow: flags.allow, ..Options::default() };

    let (sender, signals) = mpsc::unbounded_channel();
    let mut console = Console::new(manner, signals)?;
    let Some(opened) = console.wait("Starting", Chat::open(client.clone(), options, sender)).await else {
        return Ok(Exit::Interrupted);
    };
    let mut chat = opened?;
    console.transcript.root = chat.root().into();
    let exit = match prompt {
        Some(prompt) => script::answer(&mut chat, &mut console, output, prompt.trim()).await,
        None if manner == Manner::Repl => repl::run(&mut chat, &mut console, client.home().state()).await,
        None => script::answer_lines(&mut chat, &mut console, output).await,
    };
    console.wait("Closing", chat.close()).await;
    exit
}
