//! A model's Markdown, rewritten as it arrives so that it holds no image and no HTML. An editor would load
//! those at once, and so send what their address holds to a host that nobody approved.
//!
//! Editors parse Markdown differently, so nothing is guessed: the only text left as it is lies in fences that
//! are written here, at the margin, where no list or quote can end them.

use std::mem::take;

use proto::text::visible;

use crate::Fence;

#[derive(Default)]
pub struct Reply {
    /// What has not been passed on of the last line.
    held: String,
    is_mid_line: bool,
    fence: Option<Fence>,
}

impl Reply {
    pub fn whole(text: &str) -> String {
        let mut reply = Self::default();
        reply.push(text) + &reply.finish()
    }

    /// What nothing that follows can change the meaning of.
    pub fn push(&mut self, piece: &str) -> String {
        let mut ready = String::new();
        for part in piece.split_inclusive('\n') {
            self.held += part;
            ready += &if part.ends_with('\n') { self.end_line() + "\n" } else { self.whole_words() };
        }
        ready
    }

    /// An open fence is closed, since an editor may join the next message to this one.
    pub fn finish(mut self) -> String {
        let last = self.end_line();
        let gap = if last.is_empty() { "" } else { "\n" };
        self.fence.map_or(last.clone(), |fence| format!("{last}{gap}{}", fence.marker))
    }

    fn whole_words(&mut self) -> String {
        let before_code = self.held.split('`').next().unwrap_or_default();
        let words = &before_code[..before_code.rfind(' ').map_or(0, |space| space + 1)];
        let may_open_fence = !self.is_mid_line && words.trim_start().chars().next().is_none_or(|c| c == '~');
        if self.fence.is_some() || may_open_fence {
            return String::new();
        }
        let words: String = self.held.drain(..words.len()).collect();
        let ready = self.prose(&words);
        self.is_mid_line = true;
        ready
    }

    fn end_line(&mut self) -> String {
        let held = take(&mut self.held);
        let line = held.trim_end_matches(['\n', '\r']);
        let ready = match self.fence.take() {
            Some(fence) if fence.is_closed_by(line) => fence.marker,
            Some(fence) => {
                let code = visible(fence.code(line)).into_owned();
                self.fence = Some(fence);
                code
            }
            None => match Fence::opened_by(line).filter(|_| !self.is_mid_line) {
                Some(fence) => {
                    let Fence { marker, language, .. } = self.fence.insert(fence);
                    format!("{marker}{}", undrawn(language))
                }
                None => self.prose(line),
            },
        };
        self.is_mid_line = false;
        ready
    }

    fn prose(&self, text: &str) -> String {
        // At the margin these may begin front matter, inside which a fence is none.
        let is_front_matter = !self.is_mid_line && (text.starts_with("---") || text.starts_with("+++"));
        let (mut ready, text) = (String::from(if is_front_matter { " " } else { "" }), visible(text));
        let mut rest = &*text;
        while let Some(c) = rest.chars().next() {
            let kept = match c {
                '`' => harmless_span(rest),
                '\\' if rest[1..].starts_with(|next: char| next.is_ascii_punctuation()) => Some(2),
                '\\' | '<' | '$' => None,
                '[' if ready.ends_with('!') => None,
                // A link's definition may have a title that swallows a fence.
                ':' if ready.ends_with(']') => None,
                '~' if rest.starts_with("~~~") => None,
                _ => Some(c.len_utf8()),
            };
            let (piece, after) = rest.split_at(kept.unwrap_or(1));
            ready.extend([if kept.is_some() { "" } else { "\\" }, piece]);
            rest = after;
            if kept.is_none() && c == '`' {
                // The rest of this span is text too, and its end must not begin another.
                let length = rest.find('`').map_or(0, |end| end + 1);
                ready += &super::markdown::escaped(&rest[..length]);
                rest = &rest[length..];
            }
        }
        ready
    }
}

/// The length of the code span that `text` starts with, if it would do nothing where an editor takes it for
/// prose, as it does across a table's cells.
fn harmless_span(text: &str) -> Option<usize> {
    let (code, _) = text[1..].split_once('`')?;
    (!code.is_empty() && !["<", "![", "]:"].iter().any(|sign| code.contains(sign))).then_some(code.len() + 2)
}

/// Editors draw some languages, and a diagram can hold an image.
fn undrawn(language: &str) -> &str {
    let is_drawn = ["mermaid", "plantuml", "puml", "svg"].contains(&&*language.to_lowercase());
    if is_drawn { "text" } else { language }
}
