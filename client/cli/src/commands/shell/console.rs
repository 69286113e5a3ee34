//! Attends to the user while the conversation works: draws what it signals, and passes on answers and stops.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use proto::{Problem, Result};
use shell::{Chat, Event, Signal, Stopper, TurnEnd};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::MissedTickBehavior;

use super::asking::{Asking, Heard, Subject};
use super::keyboard::{Key, Keyboard};
use super::screen::Screen;
use super::signals::{Stop, Stops};
use super::transcript::Transcript;
use crate::view;

const FRAME: Duration = Duration::from_millis(50);
/// How long work may take to end, once the shell has been told to.
const GRACE: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, PartialEq)]
pub enum Manner {
    Repl,
    /// The keyboard is left alone, but for a question.
    Script {
        can_ask: bool,
    },
}

pub struct Console {
    manner: Manner,
    signals: UnboundedReceiver<Signal>,
    pub stops: Stops,
    pub screen: Screen,
    pub transcript: Transcript,
    /// All that a script was told.
    pub events: Vec<Event>,
    keyboard: Option<Keyboard>,
    asking: Option<Asking>,
    /// Prompts that were typed during a turn, and the start of another.
    pub queued: VecDeque<String>,
    pub draft: String,
    is_stopping: bool,
    pub told_to_end: Option<Instant>,
}

impl Console {
    pub fn new(manner: Manner, signals: UnboundedReceiver<Signal>) -> Result<Self> {
        let screen = Screen::new();
        Ok(Self {
            manner,
            signals,
            stops: Stops::listen().map_err(Problem::internal)?,
            transcript: Transcript::new(screen.is_live, manner != Manner::Repl),
            screen,
            events: Vec::new(),
            keyboard: None,
            asking: None,
            queued: VecDeque::new(),
            draft: String::new(),
            is_stopping: false,
            told_to_end: None,
        })
    }

    /// Absent if the user would not wait.
    pub async fn wait<T>(&mut self, label: &str, work: impl Future<Output = T>) -> Option<T> {
        let done = self.attend(label, work, None).await;
        self.flush();
        done
    }

    /// Absent if the turn did not end in time after the shell was told to.
    pub async fn turn(&mut self, chat: &mut Chat, line: &str) -> Option<Result<TurnEnd>> {
        let (began, stopper) = (Instant::now(), chat.stopper());
        let end = self.attend("Working", chat.send(line), Some(stopper)).await;
        if let Some(Ok(end)) = &end {
            self.transcript.end_turn(end, began.elapsed());
        }
        self.flush();
        end
    }

    /// Draws all that lasts, and takes away what does not.
    pub fn flush(&mut self) {
        self.screen.draw(&self.transcript.take(), &[]);
    }

    async fn attend<T>(
        &mut self,
        label: &str,
        work: impl Future<Output = T>,
        stopper: Option<Stopper>,
    ) -> Option<T> {
        let (began, mut work) = (Instant::now(), std::pin::pin!(work));
        let mut frames = tokio::time::interval_at((began + FRAME).into(), FRAME);
        frames.set_missed_tick_behavior(MissedTickBehavior::Delay);
        self.is_stopping = false;
        if self.manner == Manner::Repl && stopper.is_some() {
            self.keyboard = Keyboard::listen().ok();
        }
        let done = loop {
            tokio::select! {
                // The work is first, so that it has begun before it is stopped.
                biased;
                done = &mut work => break Some(done),
                stop = self.stops.next() => self.stop(stop),
                _ = frames.tick() => self.draw(label, began.elapsed()).await,
                key = next_key(&mut self.keyboard) => match key {
                    Some(key) => self.hear(key),
                    None => {
                        self.keyboard = None;
                        self.stop(Stop::Shell);
                    }
                },
                // Other agents' lines must not come between what is asked and its answer.
                Some(signal) = self.signals.recv(), if self.asking.is_none() => self.receive(signal),
            }
            match &stopper {
                _ if self.told_to_end.is_some_and(|told| told.max(began).elapsed() > GRACE) => break None,
                Some(stopper) if self.is_stopping => stopper.stop(),
                None if self.is_stopping => break None,
                _ => {}
            }
        };
        while let Ok(signal) = self.signals.try_recv() {
            self.receive(signal);
        }
        self.asking = None;
        self.release_keyboard().await;
        self.transcript.settle();
        done
    }

    async fn release_keyboard(&mut self) {
        if let Some(keyboard) = self.keyboard.take() {
            keyboard.close().await.into_iter().for_each(|key| self.hear(key));
        }
    }

    async fn draw(&mut self, label: &str, elapsed: Duration) {
        self.asking.take_if(|asking| asking.is_withdrawn());
        if self.manner != Manner::Repl && self.asking.is_none() {
            self.release_keyboard().await;
        }
        let passing = self.asking.as_ref().and_then(Asking::lines).unwrap_or_else(|| {
            let label = match &self.asking {
                _ if self.is_stopping => "Stopping",
                Some(_) if self.draft.is_empty() => "Waiting for you",
                Some(_) => "Stop typing to answer",
                None => self.transcript.progress().unwrap_or(label),
            };
            let mut lines = self.transcript.passing();
            lines.extend([String::new(), view::shell::status(label, elapsed)]);
            lines.extend(self.queued.iter().map(|line| view::shell::queued(line)));
            lines.extend((!self.draft.is_empty()).then(|| view::shell::typed("> ", &self.draft)));
            lines
        });
        self.screen.draw(&self.transcript.take(), &passing);
    }

    fn stop(&mut self, stop: Stop) {
        self.is_stopping = true;
        if stop == Stop::Shell {
            self.told_to_end.get_or_insert_with(Instant::now);
        }
        // What was typed ahead counted on the turn's end, so it is offered for editing rather than sent.
        let typed = self.queued.drain(..).chain([std::mem::take(&mut self.draft)]);
        self.draft = typed.filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
    }

    fn hear(&mut self, key: Key) {
        if matches!(key, Key::Stop) {
            return self.stop(Stop::Turn);
        }
        let key = match self.asking.take() {
            None => key,
            Some(asking) => match asking.hear(key) {
                Heard::Answered(words) => return self.transcript.answered(&words),
                Heard::Taken(asking) => return self.asking = Some(asking),
                Heard::Ignored(asking, key) => {
                    self.asking = Some(asking);
                    key
                }
            },
        };
        match key {
            _ if self.manner != Manner::Repl => {}
            Key::Enter if self.draft.trim().is_empty() => {}
            Key::Enter => self.queued.push_back(std::mem::take(&mut self.draft)),
            Key::End if self.draft.is_empty() => self.queued.push_back("/exit".into()),
            _ => key.edit(&mut self.draft),
        }
    }

    fn receive(&mut self, signal: Signal) {
        match signal {
            Signal::Event(event) => self.tell(event),
            Signal::Approve(_, reply) if reply.is_closed() => {}
            Signal::Ask(_, reply) if reply.is_closed() => {}
            Signal::Approve(approval, reply) if self.can_ask() => {
                self.transcript.approval(&approval);
                self.ask(Subject::Approval { title: approval.call.title, grant: approval.grant, reply });
            }
            Signal::Ask(question, reply) if self.can_ask() => {
                self.transcript.question(&question);
                self.ask(Subject::Question { question, reply });
            }
            Signal::Approve(approval, _) => {
                let text = view::shell::unasked(&approval);
                self.transcript.refused(&approval.call, &text);
                self.events.push(Event::Notice { text });
            }
            Signal::Ask(question, _) => {
                self.tell(Event::Notice { text: format!("There is no terminal to ask: {}", question.text) });
            }
        }
    }

    fn can_ask(&mut self) -> bool {
        if self.keyboard.is_none() && self.manner != (Manner::Script { can_ask: false }) {
            self.keyboard = Keyboard::listen().ok();
        }
        self.keyboard.is_some()
    }

    fn ask(&mut self, subject: Subject) {
        self.flush();
        self.asking = Some(Asking::new(subject));
    }

    fn tell(&mut self, event: Event) {
        self.transcript.add(&event);
        match (self.events.last_mut(), event) {
            _ if self.manner == Manner::Repl => {}
            (Some(Event::Text { text }), Event::Text { text: more }) => *text += &more,
            (_, event) => self.events.push(event),
        }
    }
}

async fn next_key(keyboard: &mut Option<Keyboard>) -> Option<Key> {
    match keyboard {
        Some(keyboard) => keyboard.next().await,
        None => std::future::pending().await,
    }
}
