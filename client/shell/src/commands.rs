//! Commands that begin with a slash.

use agent::talk::Voice;
use proto::method::{AfterTool, GetReport};
use proto::text::{grouped, nearest, shorten};
use proto::{Code, Problem, Report, Result, ToolUse};
use serde::Serialize;

use crate::bench::Notes;
use crate::chat::Chat;
use crate::extensions::Extensions;
use crate::signal::{EndReason, Event};
use crate::{fixing, planning, reviewing, tools, turn};

const OWN: [(&str, &str, &str); 9] = [
    ("plan", "[TASK]", "Only read, until you accept a plan. Alone, it switches that on or off"),
    ("review", "[SCOPE]", "Review the uncommitted work or, with none, the branch"),
    ("findings", "[REVIEW]", "Show the latest review, and tell the agent of it"),
    ("fix", "FINDING", "Have a fix written, tested and confirmed, and offer it"),
    ("skills", "", "List the skills, plugins and tool servers"),
    ("model", "[NAME]", "List the models, or switch to one"),
    ("compact", "[FOCUS]", "Replace the conversation with a summary"),
    ("clear", "", "Forget the conversation. Approvals stay"),
    ("help", "", "List the commands"),
];

#[derive(Debug, Clone, Serialize)]
pub struct SlashCommand {
    /// Without the slash.
    pub name: String,
    pub description: String,
    /// What may follow it.
    pub hint: Option<String>,
}

/// No extension can take the name of one of ours.
pub fn all(extensions: &Extensions) -> Vec<SlashCommand> {
    let own = OWN.map(|(name, hint, description)| SlashCommand {
        name: name.into(),
        description: description.into(),
        hint: (!hint.is_empty()).then(|| hint.into()),
    });
    let added = extensions.commands().into_iter();
    own.into_iter().chain(added.filter(|added| OWN.iter().all(|(name, ..)| *name != added.name))).collect()
}

/// A prompt may begin with a path, as in `/etc/hosts is wrong`.
fn split(line: &str) -> Option<(String, &str)> {
    let line = line.strip_prefix('/')?;
    let (name, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    (!name.contains(['/', '.'])).then(|| (name.to_lowercase(), rest.trim()))
}

pub async fn answer(chat: &mut Chat, line: &str) -> Result<()> {
    let Some((name, rest)) = split(line) else { return turn::take(chat, line).await };
    let bench = chat.worker.bench.clone();
    let text = match &*name {
        "plan" => {
            planning::set(&bench, !rest.is_empty() || !chat.is_planning());
            return if rest.is_empty() { Ok(()) } else { turn::take(chat, rest).await };
        }
        "review" => {
            let scope = (!rest.is_empty()).then(|| rest.parse()).transpose().map_err(|_| {
                let message = format!("there is no scope `{}`", shorten(rest, 60));
                Problem::new(Code::INVALID_ARGUMENT, message, "name working-tree, staged, branch or commit")
            })?;
            share(chat, &reviewing::review(&bench, scope).await?);
            return Ok(());
        }
        "findings" => {
            let review_id = (!rest.is_empty()).then(|| rest.to_owned());
            let report = bench.client().call(GetReport { review_id, as_of: None }).await?;
            share(chat, &report);
            reviewing::show(&bench, &report);
            return Ok(());
        }
        "fix" => return fixing::fix(chat, rest).await,
        "skills" => chat.worker.extensions.listing(),
        "model" => model(chat, rest).await?,
        "compact" => compact(chat, rest).await,
        "clear" => clear(chat).await,
        "help" => help(chat),
        _ => return added(chat, &name, rest).await,
    };
    chat.end.text = text.clone();
    bench.user.show(Event::Answer { text });
    Ok(())
}

/// So that "explain the first one" means something.
fn share(chat: &mut Chat, report: &Report) {
    chat.end.text = report.conclusion.clone();
    let text = format!("The user is looking at this review.\n{}", reviewing::digest(report));
    let session = chat.worker.session();
    chat.worker.tell(&session, &text);
}

async fn model(chat: &Chat, name: &str) -> Result<String> {
    let bench = &chat.worker.bench;
    if !name.is_empty() {
        bench.voice.replace(Voice::named(&bench.client(), name).await?);
        bench.credit(&chat.model());
        return Ok(format!("The model is now `{}`.", chat.model()));
    }
    let (used, room) = (grouped(chat.worker.conversation.tokens()), grouped(bench.voice.borrow().room()));
    let line = |name: String| match name == chat.model() {
        true => format!("- **{name}**, in use: about {used} of {room} tokens\n"),
        false => format!("- {name}\n"),
    };
    Ok(chat.models().into_iter().map(line).collect())
}

async fn compact(chat: &mut Chat, focus: &str) -> String {
    if chat.worker.conversation.messages.is_empty() {
        return "There is nothing to compact.".into();
    }
    match chat.worker.compact(focus).await {
        true => "The conversation was replaced with its summary.".into(),
        false => "The conversation was left as it is.".into(),
    }
}

/// What the agent has written still has to pass the gate.
async fn clear(chat: &mut Chat) -> String {
    let bench = &chat.worker.bench;
    chat.team.dismiss().await;
    turn::leave(bench, EndReason::Done).await;
    tools::run::end_jobs(bench).await;
    // The gate would go on naming the forgotten to-dos. That is only a warning, so a failure here costs little.
    let tool = ToolUse::Todos { todos: Vec::new(), partial: false };
    let _ = bench.client().call(AfterTool { conversation: bench.conversation.clone(), tool }).await;
    chat.worker.conversation.messages.clear();
    chat.worker.anchor = Default::default();
    let Notes { planning, is_unchecked, reviews, .. } = bench.notes.take();
    bench.notes.replace(Notes { planning, is_unchecked, reviews, ..Notes::default() });
    bench.user.show(Event::Todos { todos: Vec::new() });
    "The agent has forgotten the conversation.".into()
}

fn help(chat: &Chat) -> String {
    let line = |SlashCommand { name, description, hint }| {
        let usage = format!("`/{name}{}`", hint.map(|hint| format!(" {hint}")).unwrap_or_default());
        let cells = [usage, description].map(|cell| cell.replace('|', "\\|").replace('\n', " "));
        format!("| {} |\n", cells.join(" | "))
    };
    format!(
        "| Command | Does |\n| --- | --- |\n{}",
        chat.commands().into_iter().map(line).collect::<String>()
    )
}

/// A skill, or a plugin's command.
async fn added(chat: &mut Chat, name: &str, arguments: &str) -> Result<()> {
    let commands = chat.commands();
    let Some(command) = commands.iter().find(|command| command.name.to_lowercase() == name) else {
        let nearest = nearest(name, commands.iter().map(|command| &*command.name)).unwrap_or_default();
        let message = format!("there is no command `/{}`", shorten(name, 60));
        return Err(Problem::new(
            Code::INVALID_ARGUMENT,
            message,
            format!("the nearest is `/{nearest}`; `/help` lists them"),
        ));
    };
    let prompt = chat.worker.extensions.expand(&chat.worker.bench, &command.name, arguments).await?;
    // Anthropic would refuse this request, and every later one that had it in its history.
    if prompt.trim().is_empty() {
        let message = format!("`/{}` comes to an empty prompt", command.name);
        return Err(Problem::new(Code::EXTENSION_INVALID, message, "give it arguments, or its file a text"));
    }
    turn::take(chat, &prompt).await
}
