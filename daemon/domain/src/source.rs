//! A frozen file as numbered lines.

use std::cell::OnceCell;
use std::ops::RangeInclusive;

use proto::Excerpt;
use proto::text::{shorten, visible};

use crate::secrets;

const EXCERPT_MARGIN: usize = 2;
const EXCERPT_LINES: usize = 12;
const EXCERPT_LINE_CHARS: usize = 240;

/// Lines are Git's: they end at a line feed and count from 1.
#[derive(Debug, Default)]
pub struct Source {
    /// Without a byte-order mark, and with CRLF as LF.
    text: String,
    redacted: OnceCell<String>,
    shown: OnceCell<Vec<String>>,
}

impl Source {
    pub fn new(bytes: &[u8]) -> Self {
        let text = String::from_utf8_lossy(bytes).replace("\r\n", "\n");
        // A mark that is the file's only line has to stay, or the line would vanish.
        let without_mark = text.strip_prefix('\u{FEFF}').filter(|rest| !rest.is_empty()).map(str::to_owned);
        Self { text: without_mark.unwrap_or(text), ..Self::default() }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn lines(&self) -> impl Iterator<Item = &str> {
        self.text.split_terminator('\n')
    }

    /// The lines as they count for "the same code". Indentation does, since it can take a line out of its `if`.
    pub fn code_lines(&self) -> Vec<&str> {
        self.lines().map(str::trim_end).collect()
    }

    fn redacted(&self) -> &str {
        self.redacted.get_or_init(|| secrets::redact(&self.text).into_owned())
    }

    /// The lines as reviewers and reports get them: secrets redacted, invisible characters spelled out.
    pub fn shown(&self) -> &[String] {
        self.shown.get_or_init(|| {
            self.redacted().split_terminator('\n').map(|line| visible(line).into_owned()).collect()
        })
    }

    /// A quote from `lines`, fit to store. A piece of a secret is no longer recognisable as one, so a
    /// quote that redaction of the file would have broken gives way to the redacted lines.
    pub fn shown_form_of(&self, quote: &str, lines: RangeInclusive<usize>) -> String {
        let redacted = self.redacted();
        if redacted == self.text || quote.lines().all(|line| redacted.contains(line.trim())) {
            return quote.into();
        }
        self.shown_lines(lines)
    }

    pub(crate) fn shown_lines(&self, lines: RangeInclusive<usize>) -> String {
        let shown = self.shown().iter().take(*lines.end()).skip(lines.start() - 1).take(EXCERPT_LINES);
        shown.map(|line| shorten(line.trim(), EXCERPT_LINE_CHARS)).collect::<Vec<_>>().join("\n")
    }

    /// A line as an excerpt would have it, with nothing redacted.
    pub(crate) fn excerpt_line(line: &str) -> String {
        shorten(&visible(line), EXCERPT_LINE_CHARS).into_owned()
    }

    pub fn excerpt(&self, lines: RangeInclusive<usize>) -> Excerpt {
        let first_line = lines.start().saturating_sub(EXCERPT_MARGIN).max(1);
        let count = (lines.end() + EXCERPT_MARGIN + 1 - first_line).min(EXCERPT_LINES);
        let shown = self.shown().iter().skip(first_line - 1).take(count);
        Excerpt {
            first_line,
            lines: shown.map(|line| shorten(line, EXCERPT_LINE_CHARS).into_owned()).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_numbered_as_git_numbers_them() {
        let source = Source::new(b"\xef\xbb\xbfone\r\ntwo\rstill two\n\ncaf\xe9");
        assert_eq!(source.shown(), ["one", "two<U+000D>still two", "", "caf\u{FFFD}"]);
        assert_eq!(source.excerpt(4..=4).first_line, 2);
        assert_eq!(Source::new(b"\xef\xbb\xbf").shown().len(), 1);
    }
}
