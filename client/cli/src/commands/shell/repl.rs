//! Prompt after prompt, at a terminal.

use std::path::Path;

use proto::Result;
use shell::{Chat, Event};

use super::completion::Completion;
use super::console::Console;
use super::editor::{Editor, Typed};
use super::signals::Stop;
use crate::{Exit, view};

const TURNS_REPLAYED: usize = 3;

pub async fn run(chat: &mut Chat, console: &mut Console, state: &Path) -> Result<Exit> {
    let mut editor = Editor::new(state, console.screen.has_colour)?;
    console.transcript.say(&view::shell::welcome(chat.root(), &chat.model()));
    replay(chat, console);
    while let Some(line) = next_line(chat, console, &mut editor).await? {
        editor.remember(&line);
        if line == "/exit" {
            break;
        }
        if let Some(Err(problem)) = console.turn(chat, &line).await {
            console.transcript.say(&view::problem(&problem));
        } else if line == "/help" {
            console.transcript.say(&view::shell::keys());
        }
    }
    drop(editor);
    if !chat.replay().is_empty() {
        console.transcript.say(&view::shell::farewell(chat.id()));
    }
    console.flush();
    Ok(if console.told_to_end.is_some() { Exit::Interrupted } else { Exit::Success })
}

fn replay(chat: &Chat, console: &mut Console) {
    let events = chat.replay();
    let is_prompt = |index: &usize| matches!(events[*index], Event::Prompt { .. });
    let prompts: Vec<usize> = (0..events.len()).filter(is_prompt).collect();
    let skipped = prompts.len().saturating_sub(TURNS_REPLAYED);
    let Some(&first) = prompts.get(skipped) else { return };
    console.transcript.say(&view::shell::resumed(chat.id(), skipped));
    // The plan is still in force, however long ago it was made.
    let is_plan = |event: &&Event| matches!(event, Event::Todos { .. });
    let (earlier, shown) = events.split_at(first);
    let plan = earlier.iter().rfind(is_plan).filter(|_| !shown.iter().any(|event| is_plan(&event)));
    for event in plan.into_iter().chain(shown) {
        if matches!(event, Event::Prompt { .. }) {
            console.transcript.settle();
        }
        console.transcript.add(event);
    }
    console.transcript.settle();
}

/// Absent when it is time to leave.
async fn next_line(chat: &Chat, console: &mut Console, editor: &mut Editor) -> Result<Option<String>> {
    while console.told_to_end.is_none() {
        if let Some(line) = console.queued.pop_front() {
            console.transcript.say(&view::shell::prompt(&line, chat.is_planning()));
            return Ok(Some(line.trim().into()));
        }
        console.transcript.skip_line();
        console.flush();
        let reading = editor.read(
            chat.is_planning(),
            std::mem::take(&mut console.draft),
            Completion::new(chat, console.screen.has_colour),
        );
        let told_to_end = async { while console.stops.next().await != Stop::Shell {} };
        let typed = tokio::select! {
            typed = reading => Some(typed?),
            () = told_to_end => None,
        };
        match typed {
            Some(Typed::Line(line)) if line.trim().is_empty() => {}
            Some(Typed::Line(line)) => return Ok(Some(line.trim().into())),
            Some(Typed::Dropped) => console.screen.draw(&view::shell::aside("Ctrl-D or /exit leaves."), &[]),
            Some(Typed::End) => break,
            None => console.told_to_end = Some(std::time::Instant::now()),
        }
    }
    Ok(None)
}
