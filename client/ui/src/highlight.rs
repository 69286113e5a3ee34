//! Cuts code into pieces, each with the name of a class that the style sheet colours.

use std::sync::LazyLock;

use proto::limits::DIFF_PAGE_LINES;
use proto::{Problem, RepoPath, Result};
use syntect::easy::ScopeRegionIterator;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxReference, SyntaxSet};

/// A longer line is minified or data, on which a grammar can take seconds.
pub const HIGHLIGHTED_BYTES: usize = 500;

pub static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_no_newlines);
static CLASSES: LazyLock<Vec<(Scope, &str)>> = LazyLock::new(|| {
    let classes = [
        ("comment", "comment"),
        ("string", "string"),
        ("constant", "constant"),
        ("keyword.operator", ""),
        ("keyword", "keyword"),
        ("storage", "keyword"),
        ("variable.language", "keyword"),
        ("entity.name.function", "function"),
        ("variable.function", "function"),
        ("support.function", "function"),
        ("entity", "type"),
        ("support", "type"),
        ("markup.heading", "keyword"),
    ];
    classes.into_iter().filter_map(|(scope, class)| Some((Scope::new(scope).ok()?, class))).collect()
});

/// Each piece's class, which may be empty, and its text.
pub type Pieces = Vec<(&'static str, String)>;

/// Takes the consecutive lines of one side of a file.
#[derive(Clone)]
pub struct Highlighter(Option<(ParseState, ScopeStack)>);

impl Highlighter {
    pub fn new(path: &RepoPath) -> Self {
        Self(syntax(&path.file_name()).map(|syntax| (ParseState::new(syntax), ScopeStack::new())))
    }

    pub fn line(&mut self, text: &str) -> Pieces {
        self.parse(text).unwrap_or_else(|| vec![("", text.into())])
    }

    fn parse(&mut self, text: &str) -> Option<Pieces> {
        let (state, stack) = self.0.as_mut().filter(|_| text.len() <= HIGHLIGHTED_BYTES)?;
        let mut pieces = Pieces::new();
        for (piece, step) in ScopeRegionIterator::new(&state.parse_line(text, &SYNTAXES).ok()?, text) {
            stack.apply(step).ok()?;
            let class_of = |scope: &Scope| CLASSES.iter().find(|(prefix, _)| prefix.is_prefix_of(*scope));
            let class = stack.as_slice().iter().rev().find_map(class_of).map_or("", |(_, class)| class);
            match pieces.last_mut() {
                Some((last, text)) if *last == class => text.push_str(piece),
                _ if piece.is_empty() => {}
                _ => pieces.push((class, piece.into())),
            }
        }
        Some(pieces)
    }
}

pub fn syntax(file_name: &str) -> Option<&'static SyntaxReference> {
    let by_extension = || SYNTAXES.find_syntax_by_extension(file_name.rsplit('.').next()?);
    SYNTAXES.find_syntax_by_extension(file_name).or_else(by_extension)
}

pub fn excerpt(path: &RepoPath, lines: &[String]) -> Vec<Pieces> {
    let mut highlighter = Highlighter::new(path);
    lines.iter().take(DIFF_PAGE_LINES).map(|line| highlighter.line(line)).collect()
}

/// The client's runtime has one thread, which also has to answer the other requests.
pub async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(Problem::internal)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_add_up_to_the_line_and_a_string_may_span_lines() {
        let lines = ["return \"\"\"<b>é", "", "still text\"\"\"  # why"].map(String::from);
        let found = excerpt(&"src/a.py".into(), &lines);
        let joined =
            found.iter().map(|pieces| pieces.iter().map(|(_, text)| text.as_str()).collect::<String>());
        assert_eq!(joined.collect::<Vec<_>>(), lines);
        assert_eq!(
            (found[0][0].0, found[2][0].0, found[2].last().unwrap().0),
            ("keyword", "string", "comment")
        );
        assert_eq!(excerpt(&"unknown".into(), &lines)[0], [("", lines[0].clone())]);
    }
}
