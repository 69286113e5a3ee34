//! An approval or a question that waits for the user.

use std::time::{Duration, Instant};

use shell::{Consent, Question};
use tokio::sync::oneshot;

use super::keyboard::Key;
use crate::view;

/// How long the keyboard has to rest before it can answer. Until then, keys belong to the next prompt:
/// whoever typed them had not seen what is asked.
const REST: Duration = Duration::from_millis(400);

pub enum Subject {
    Approval { title: String, grant: Option<String>, reply: oneshot::Sender<Consent> },
    Question { question: Question, reply: oneshot::Sender<String> },
}

pub struct Asking {
    subject: Subject,
    /// When it was drawn, or a key was last typed.
    disturbed: Instant,
    is_open: bool,
    typed: String,
}

pub enum Heard {
    /// The key is not for this.
    Ignored(Asking, Key),
    Taken(Asking),
    /// With the answer in words.
    Answered(String),
}

impl Asking {
    /// For a subject that is on the screen.
    pub fn new(subject: Subject) -> Self {
        Self { subject, disturbed: Instant::now(), is_open: false, typed: String::new() }
    }

    pub fn is_withdrawn(&self) -> bool {
        match &self.subject {
            Subject::Approval { reply, .. } => reply.is_closed(),
            Subject::Question { reply, .. } => reply.is_closed(),
        }
    }

    /// Absent until a key would count.
    pub fn lines(&self) -> Option<Vec<String>> {
        self.is_open.then(|| match &self.subject {
            Subject::Approval { title, grant, .. } => {
                view::shell::choices(title, grant.as_deref(), &self.typed)
            }
            Subject::Question { .. } => vec![view::shell::typed("Answer: ", &self.typed)],
        })
    }

    pub fn hear(mut self, key: Key) -> Heard {
        match key {
            Key::Quiet(since) => self.is_open |= since >= self.disturbed + REST,
            _ if !self.is_open => {
                self.disturbed = Instant::now();
                return Heard::Ignored(self, key);
            }
            Key::Enter => return self.answer(),
            _ => key.edit(&mut self.typed),
        }
        Heard::Taken(self)
    }

    /// An empty line answers nothing.
    fn answer(mut self) -> Heard {
        let typed = std::mem::take(&mut self.typed);
        let typed = typed.trim();
        match self.subject {
            Subject::Approval { title, grant, reply } => {
                let (consent, words) = match (typed.to_lowercase().as_str(), &grant) {
                    ("y" | "yes", _) => (Consent::Once, "Allowed once.".into()),
                    ("n" | "no", _) => (Consent::No, "Refused.".into()),
                    ("a" | "always", Some(grant)) => (
                        Consent::Always,
                        format!("Allowed for this conversation: {}.", view::shell::scope(grant)),
                    ),
                    ("v" | "never", Some(grant)) => (
                        Consent::Never,
                        format!("Refused for this conversation: {}.", view::shell::scope(grant)),
                    ),
                    _ => {
                        return Heard::Taken(Self {
                            subject: Subject::Approval { title, grant, reply },
                            ..self
                        });
                    }
                };
                let _ = reply.send(consent);
                Heard::Answered(words)
            }
            Subject::Question { question, reply } if !typed.is_empty() => {
                let numbered = typed.parse::<usize>().ok().and_then(|number| number.checked_sub(1));
                let answer =
                    numbered.and_then(|index| question.options.get(index)).map_or(typed, |option| option);
                let _ = reply.send(answer.into());
                Heard::Answered(answer.into())
            }
            Subject::Question { .. } => Heard::Taken(self),
        }
    }
}
