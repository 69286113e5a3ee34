//! A page's words, with its headings, lists, links and code marked as in Markdown.
//!
//! It builds no tree, so neither time nor stack grows with how deep a page nests.

use html5gum::{DefaultEmitter, StartTag, Token, Tokenizer};
use reqwest::Url;

use super::BODY_BYTES;

/// With all that is in them.
const UNSEEN: [&str; 8] = ["script", "style", "noscript", "template", "svg", "iframe", "select", "nav"];
const BLOCKS: &str = "
    address article aside blockquote br caption dd details div dl dt figcaption figure footer form header hr main ol p
    section summary table title tr ul";

pub fn text(html: &str, address: &Url) -> String {
    let mut emitter = DefaultEmitter::default();
    emitter.naively_switch_states(true);
    let mut writer = Writer::default();
    for Ok(token) in Tokenizer::new_with_emitter(html, emitter) {
        match token {
            Token::StartTag(tag) => writer.open(&tag, address),
            Token::EndTag(tag) => writer.close(&String::from_utf8_lossy(&tag.name)),
            Token::String(text) => writer.words(&String::from_utf8_lossy(&text)),
            _ => {}
        }
        // Each link grows by the page's address, so the text can be far longer than the page.
        if writer.text.len() > BODY_BYTES {
            writer.line("[The rest is too long to show.]");
            break;
        }
    }
    writer.text.trim().into()
}

#[derive(Default)]
struct Writer {
    text: String,
    /// How many elements of `UNSEEN` are open.
    unseen: usize,
    is_verbatim: bool,
    /// Where the open link leads.
    link: Option<Url>,
}

impl Writer {
    fn open(&mut self, tag: &StartTag<()>, address: &Url) {
        let attribute =
            |name: &str| tag.attributes.get(name.as_bytes()).map(|value| String::from_utf8_lossy(value));
        match &*String::from_utf8_lossy(&tag.name) {
            name if UNSEEN.contains(&name) => self.unseen += usize::from(!tag.self_closing),
            _ if self.unseen > 0 => {}
            "br" if self.is_verbatim => self.text.push('\n'),
            _ if self.is_verbatim => {}
            "pre" => {
                self.line("```\n");
                self.is_verbatim = true;
            }
            name @ ("h1" | "h2" | "h3" | "h4" | "h5" | "h6") => {
                self.line(&format!("{} ", "#".repeat(name[1..].parse().unwrap_or(1))));
            }
            "li" => self.line("- "),
            "td" | "th" => self.words(" | "),
            "code" => self.text.push('`'),
            "img" => self.words(&attribute("alt").unwrap_or_default()),
            "a" => {
                let target = attribute("href").filter(|href| !href.starts_with('#'));
                let target = target.and_then(|href| address.join(&href).ok());
                self.link = target.filter(|url| matches!(url.scheme(), "http" | "https"));
                self.text.extend(self.link.as_ref().map(|_| '['));
            }
            name if is_block(name) => self.line(""),
            _ => {}
        }
    }

    fn close(&mut self, name: &str) {
        match name {
            _ if UNSEEN.contains(&name) => self.unseen = self.unseen.saturating_sub(1),
            _ if self.unseen > 0 => {}
            "pre" if self.is_verbatim => {
                self.is_verbatim = false;
                self.line("```\n");
            }
            _ if self.is_verbatim => {}
            "code" => self.text.push('`'),
            "a" => self.text.extend(self.link.take().map(|url| format!("]({url})"))),
            "li" | "h1" | "h2" | "h3" | "h4" | "h5" | "h6" => self.line(""),
            _ if is_block(name) => self.line(""),
            _ => {}
        }
    }

    fn words(&mut self, words: &str) {
        for c in words.chars().filter(|_| self.unseen == 0) {
            if self.is_verbatim || !c.is_whitespace() {
                self.text.push(c);
            } else if !self.text.ends_with([' ', '\n']) {
                self.text.push(' ');
            }
        }
    }

    /// Begins a line with `mark`.
    fn line(&mut self, mark: &str) {
        // An item's first paragraph stays beside its dash.
        if mark.is_empty() && self.text.ends_with("\n- ") {
            return;
        }
        self.text.truncate(self.text.trim_end().len());
        self.text.extend(["\n", mark]);
    }
}

fn is_block(name: &str) -> bool {
    BLOCKS.split_ascii_whitespace().any(|block| block == name)
}
