//! Keeps a conversation inside its model's window, by the cheapest means that will do.

mod stages;

use agent::Session;
use agent::talk::{Conversation, Message};
use proto::method::GetBrief;
use proto::text::grouped;
use proto::{Fence, WorkResult};
use serde::{Deserialize, Serialize};

use self::stages::{cut, recent, size};
use crate::bench::Bench;
use crate::signal::Event;

/// After this many in a row, no summary is asked for until the user does.
const FAILURES: u32 = 3;
/// A window with less to spare is of no use. Its server will say so.
const LEAST_ROOM: u64 = 1_000;

/// What no compaction may lose.
#[derive(Default, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Anchor {
    /// The first prompt.
    pub goal: String,
    /// The latest one.
    pub request: String,
    summary: String,
    failures: u32,
}

impl Anchor {
    pub fn to(goal: &str) -> Self {
        Self { goal: goal.into(), ..Self::default() }
    }

    pub fn may_summarise(&self) -> bool {
        self.failures < FAILURES
    }
}

/// So that one result never fills the window.
pub fn fit_result(bench: &Bench, mut text: String) -> String {
    cut(&mut text, bench.voice.borrow().room() as usize * 3 / 4);
    text
}

pub struct Compactor<'a> {
    pub bench: &'a Bench,
    pub anchor: &'a mut Anchor,
}

impl Compactor<'_> {
    /// It begins at 85 % and aims at 60 %, so that a server's cache of the prompt is seldom lost.
    pub async fn make_room(&mut self, conversation: &mut Conversation) {
        let (room, messages) = (self.room(conversation), &mut conversation.messages);
        if size(messages) <= room * 85 / 100 {
            return;
        }
        let (older, is_enough) =
            (recent(messages, room / 4), |messages: &[Message]| size(messages) <= room * 60 / 100);
        stages::trim_results(messages, older);
        if !is_enough(messages) {
            stages::drop_stale(messages, older);
        }
        if !is_enough(messages) {
            stages::fold_steps(messages, older);
        }
        if is_enough(messages) {
            return;
        }
        let older = recent(messages, room / 4);
        if older > 0 {
            let was_summarised =
                self.anchor.may_summarise() && self.summarise(&messages[..older], "", room).await;
            let opening = self.opening(room, was_summarised).await;
            messages.splice(..older, [opening]);
        }
        if size(messages) > room * 85 / 100 {
            let (opening, rest) = messages.split_at_mut(older.min(1));
            stages::squeeze(rest, (room * 80 / 100).saturating_sub(size(opening)));
        }
    }

    pub async fn summarise_all(&mut self, conversation: &mut Conversation, focus: &str) -> bool {
        let room = self.room(conversation);
        let has_worked = self.summarise(&conversation.messages, focus, room).await;
        if has_worked {
            conversation.messages = vec![self.opening(room, true).await];
        }
        has_worked
    }

    /// What the instructions and the tools leave for messages.
    fn room(&self, conversation: &Conversation) -> u64 {
        let fixed = conversation.tokens() - size(&conversation.messages);
        self.bench.voice.borrow().room().saturating_sub(fixed).max(LEAST_ROOM)
    }

    /// It is not streamed to the user, and a prompt's budget does not cut it short.
    fn session(&self) -> Session {
        self.bench.voice.borrow().session(self.bench.client(), Default::default(), |_| ())
    }

    async fn summarise(&mut self, messages: &[Message], focus: &str, room: u64) -> bool {
        let (voice, user, session) = (self.bench.voice.borrow().clone(), &self.bench.user, self.session());
        user.show(Event::Progress { text: "Summarising the conversation".into() });
        let transcript: String = messages.iter().map(said).collect();
        let (mut rest, mut notes) = (transcript.as_str(), String::new());
        // In pieces, for a conversation that was held with a larger window. Fencing lengthens each.
        while !rest.is_empty() {
            let piece;
            (piece, rest) =
                rest.split_at(rest.floor_char_boundary(voice.room().max(LEAST_ROOM) as usize * 3 / 2));
            let earlier =
                (!notes.is_empty()).then(|| Fence::data("your notes on the part before").around(&notes));
            let prompt = format!(
                "{}{}Write at most {} words. {focus}",
                earlier.unwrap_or_default(),
                Fence::data("the conversation").around(piece),
                (room / 16).min(1_500),
            );
            let ended = voice.ask(&session, include_str!("../../texts/compactor.md"), prompt).await;
            if ended.work.result != WorkResult::Done {
                self.anchor.failures += 1;
                let next = if self.anchor.failures == FAILURES {
                    " No more will be tried, except by /compact."
                } else {
                    ""
                };
                user.notice(format!("The summary failed: {}.{next}", ended.work.cause.unwrap_or_default()));
                return false;
            }
            notes = ended.text;
            cut(&mut notes, room as usize * 3 / 6);
        }
        user.notice(format!("Summarised about {} tokens of the conversation.", grouped(size(messages))));
        (self.anchor.summary, self.anchor.failures) = (notes, 0);
        true
    }

    /// Stands for all that came before. Its parts take at most half of the room.
    async fn opening(&self, room: u64, was_summarised: bool) -> Message {
        let Bench { conversation, agent, notes, .. } = self.bench;
        let brief = match agent {
            None => {
                self.bench.client().call(GetBrief { conversation: Some(conversation.clone()) }).await.ok()
            }
            Some(_) => None,
        };
        let (Anchor { goal, request, summary, .. }, notes) = (&*self.anchor, notes.borrow());
        let todos = notes.todos.iter().map(|todo| format!("- {:?}: {}\n", todo.status, todo.text));
        let parts = [
            ("The first request", goal.clone(), 16),
            ("The plan that the user accepted", notes.plan.clone().unwrap_or_default(), 16),
            ("Your notes", summary.clone(), 6),
            ("Your to-dos", todos.collect(), 24),
            ("The task's state", brief.map(|brief| brief.text).unwrap_or_default(), 12),
            ("The latest request", if request == goal { String::new() } else { request.clone() }, 12),
        ];
        let mut text = match was_summarised {
            true => "[The conversation so far was summarised to make room.]",
            false => "[Earlier messages were dropped to make room, and your notes do not cover them.]",
        }
        .to_owned();
        let session = self.session();
        for (title, part, share) in parts.into_iter().filter(|(_, part, _)| !part.is_empty()) {
            let mut part = session.redacted(&part);
            cut(&mut part, room as usize * 3 / share);
            text += &format!("\n\n## {title}\n{part}");
        }
        if notes.planning {
            text.extend(["\n\n", crate::planning::REMINDER]);
        }
        Message::User(text)
    }
}

fn said(message: &Message) -> String {
    match message {
        Message::User(text) => format!("User: {text}\n"),
        Message::Assistant(reply) => format!("Agent: {}\n", reply.transcript()),
        Message::Results(_) => message.transcript(),
    }
}
