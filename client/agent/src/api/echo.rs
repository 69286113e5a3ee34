//! Passes a reply's text on while it arrives.

use crate::session::{Progress, Session};

pub struct Echo<'a> {
    session: &'a Session,
    shown: String,
}

impl<'a> Echo<'a> {
    pub fn new(session: &'a Session) -> Self {
        Self { session, shown: String::new() }
    }

    /// `text` is all that has arrived. A word that has not ended waits, since it may be half of a key, and so
    /// does a text that opens with a tag, which may be reasoning.
    pub fn pass_on(&mut self, text: &str) {
        let text = text.trim_start();
        let whole_words = text.trim_end_matches(|c: char| c.is_ascii_graphic()).trim_end();
        if !text.starts_with('<') && whole_words.len() > self.shown.len() {
            self.show(&whole_words[self.shown.len()..]);
        }
    }

    /// `answer` is the reply's text without reasoning, unless the reply failed.
    pub fn finish(mut self, answer: Option<&str>) {
        let rest = answer.and_then(|answer| answer.strip_prefix(&self.shown));
        if rest.is_none() && !self.shown.is_empty() {
            self.session.tell(Progress::Retracted);
        }
        if let Some(rest) = rest.or(answer).filter(|rest| !rest.is_empty()) {
            self.show(rest);
        }
    }

    fn show(&mut self, piece: &str) {
        self.session.tell(Progress::Wrote(&self.session.without_keys(piece)));
        self.shown += piece;
    }
}
