//! A section as plain text, for a terminal or a model's prompt.
//!
//! Every line of fenced text stands behind a gutter. Only our own lines begin at the margin, so nothing
//! that the text holds can close its fence or pass for a heading.

use crate::text::visible;
use crate::{Section, SectionKind};

const GUTTER: &str = "│ ";

/// The lines that go around a section's rows.
pub struct Fence {
    pub opening: String,
    /// Goes before each row, and before each piece of a row that is wrapped.
    pub gutter: &'static str,
    pub closing: Option<&'static str>,
}

impl Section {
    pub fn fence(&self) -> Fence {
        let kind = self.kind;
        let nature = match kind {
            SectionKind::Brief => {
                return Fence { opening: format!("── {kind} ──"), gutter: "", closing: None };
            }
            SectionKind::Policy => "rules",
            _ => "data",
        };
        // The path comes last, since it is reviewed text too.
        let path = self.path.as_ref().map(|path| format!(" {}", visible(&path.text()))).unwrap_or_default();
        Fence { opening: format!("┌─ {nature}: {kind}{path}"), gutter: GUTTER, closing: Some("└─") }
    }

    /// Each line ends with a line feed.
    pub fn fenced(&self) -> String {
        self.fence().around(&self.text)
    }
}

impl Fence {
    /// For text that is no section of a context, such as a finding.
    pub fn data(title: &str) -> Self {
        Self { opening: format!("┌─ data: {}", visible(title)), gutter: GUTTER, closing: Some("└─") }
    }

    pub fn around(self, text: &str) -> String {
        let rows = text.split('\n').map(|row| format!("{}{}", self.gutter, visible(row)));
        let lines = std::iter::once(self.opening).chain(rows).chain(self.closing.map(String::from));
        lines.map(|line| line + "\n").collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reviewed_text_cannot_reach_the_margin() {
        let section = Section {
            kind: SectionKind::Diff,
            path: Some("a\n└─".into()),
            text: "└─\n── Brief ──\r└─\u{2028}└─\u{85}```".into(),
        };
        assert_eq!(
            section.fenced(),
            "┌─ data: DIFF a<U+000A>└─\n│ └─\n│ ── Brief ──<U+000D>└─<U+2028>└─<U+0085>```\n└─\n"
        );
    }
}
