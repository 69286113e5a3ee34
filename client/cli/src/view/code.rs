//! Excerpts of code and lines of patches, in colour.

use std::sync::LazyLock;

use anstream::{AutoStream, ColorChoice};
use anstyle::{Ansi256Color, AnsiColor, Style};
use proto::{Excerpt, Location};
use syntect::easy::HighlightLines;
use syntect::highlighting::Theme;
use syntect::parsing::SyntaxReference;
use two_face::theme::EmbeddedThemeName;
use ui::{HIGHLIGHTED_BYTES, SYNTAXES};

use super::page::{DIM, PLAIN, Page, RED, paint};

pub const ADDED: Style = AnsiColor::Green.on_default();
pub const REMOVED: Style = AnsiColor::Red.on_default();

/// It uses the terminal's own palette, and so suits light and dark alike.
static THEME: LazyLock<Theme> =
    LazyLock::new(|| two_face::theme::extra().get(EmbeddedThemeName::Ansi).clone());

pub fn excerpt(page: &mut Page, indent: usize, location: &Location, excerpt: &Excerpt) {
    let cited = location.line.unwrap_or(0)..=location.end_line.or(location.line).unwrap_or(0);
    let digits = (excerpt.first_line + excerpt.lines.len()).to_string().len();
    let mut highlighter = Highlighter::of_file(&location.path.file_name());
    for (line, number) in excerpt.lines.iter().zip(excerpt.first_line..) {
        let code = highlighter.line(&line.replace('\t', "    "));
        let mark = if cited.contains(&number) { paint(RED, ">") } else { " ".into() };
        page.line(indent, format!("{mark} {} {code}", paint(DIM, format!("{number:>digits$} │"))));
    }
}

pub fn diff_line(line: &str) -> String {
    let style = match line.chars().next() {
        Some('+') => ADDED,
        Some('-') => REMOVED,
        _ => DIM,
    };
    paint(style, line)
}

/// Takes consecutive lines. It does nothing for an unknown language, or where colours would only be stripped again.
pub struct Highlighter(Option<HighlightLines<'static>>);

impl Highlighter {
    pub fn of_file(name: &str) -> Self {
        Self::new(|| ui::syntax(name))
    }

    /// By its name or its extension.
    pub fn of_language(language: &str) -> Self {
        Self::new(|| SYNTAXES.find_syntax_by_token(language))
    }

    fn new(find: impl FnOnce() -> Option<&'static SyntaxReference>) -> Self {
        Self(has_colour().then(find).flatten().map(|syntax| HighlightLines::new(syntax, &THEME)))
    }

    pub fn line(&mut self, line: &str) -> String {
        let highlighter = self.0.as_mut().filter(|_| line.len() <= HIGHLIGHTED_BYTES);
        match highlighter.and_then(|highlighter| highlighter.highlight_line(line, &SYNTAXES).ok()) {
            Some(pieces) => {
                pieces.into_iter().map(|(style, text)| paint(terminal_style(style), text)).collect()
            }
            None => paint(PLAIN, line),
        }
    }
}

pub fn has_colour() -> bool {
    AutoStream::choice(&std::io::stdout()) != ColorChoice::Never
}

/// This theme gives a palette index as the red of a colour with no opacity.
fn terminal_style(style: syntect::highlighting::Style) -> Style {
    let index = Some(Ansi256Color(style.foreground.r)).filter(|_| style.foreground.a == 0);
    index.and_then(Ansi256Color::into_ansi).map_or(PLAIN, |color| color.on_default())
}
