//! Finds where tests are defined, by how the common frameworks spell them.

use std::sync::LazyLock;

use proto::RepoPath;
use regex::Regex;

use crate::patterns::pattern;
use crate::purpose;
use crate::source::Source;

#[derive(Debug, Clone, PartialEq)]
pub struct Definition {
    /// Of the name, from 1.
    pub line: usize,
    pub name: String,
}

static NAMED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"^\s*(?:async )?def (test\w*)|^func (Test\w*)\(|^\s*(?:it|test|fit|xit|xtest)(?:\.\w+)*[( ]\s*(?:'(.+?)'|"(.+?)"|`(.+?)`)\s*(?:,|do)"#,
    )
});
static MARK: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^\s*(#\[(\w+::)*(test|rstest)\b|@(Parameterized)?Test\b|\[(Fact|Theory|Test)\b)")
});
static FUNCTION: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b(?:fn|void|fun|Task) (\w+)"));

/// Rust keeps tests beside the code.
pub fn may_hold_tests(path: &RepoPath) -> bool {
    purpose::is_test(path) || path.as_bytes().ends_with(b".rs")
}

pub fn definitions(source: &Source) -> Vec<Definition> {
    let mut is_marked = false;
    let found = source.lines().zip(1..).filter_map(|(text, line)| {
        is_marked |= MARK.is_match(text);
        let groups = if is_marked { FUNCTION.captures(text) } else { NAMED.captures(text) }?;
        is_marked = false;
        Some(Definition { line, name: groups.iter().skip(1).flatten().next()?.as_str().into() })
    });
    found.collect()
}

/// Those of the candidate whose name the base lacks.
pub fn added(base: &Source, candidate: &Source) -> Vec<Definition> {
    let old: std::collections::HashSet<String> =
        definitions(base).into_iter().map(|test| test.name).collect();
    definitions(candidate).into_iter().filter(|test| !old.contains(&test.name)).collect()
}
