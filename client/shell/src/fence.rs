//! The fence of a code block in a model's Markdown, which every front end must read alike.

pub struct Fence {
    /// Three or more backticks or tildes.
    pub marker: String,
    /// In spaces.
    pub indent: usize,
    /// Empty if the block names none.
    pub language: String,
}

impl Fence {
    pub fn opened_by(line: &str) -> Option<Self> {
        let text = line.trim_start_matches(' ');
        let sign = text.chars().next().filter(|sign| ['`', '~'].contains(sign))?;
        let info = text.trim_start_matches(sign);
        let marker = &text[..text.len() - info.len()];
        let language = info.trim().split(|c: char| !c.is_ascii_alphanumeric() && !"+#".contains(c)).next()?;
        let fence = Self { marker: marker.into(), indent: indent(line), language: language.into() };
        (marker.len() >= 3 && !info.contains('`')).then_some(fence)
    }

    /// Errs towards closing: an editor that ends the block sooner than we do would draw the rest as Markdown.
    pub fn is_closed_by(&self, line: &str) -> bool {
        let text = line.trim();
        text.starts_with(&self.marker) && text.chars().all(|c| c.is_whitespace() || "`~".contains(c))
    }

    /// A line of the block, without the fence's own indent.
    pub fn code<'a>(&self, line: &'a str) -> &'a str {
        &line[indent(line).min(self.indent)..]
    }
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}
