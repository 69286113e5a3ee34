//! Sees tests and checks being made easier to pass: by deleting, skipping, focusing or suppressing.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::LazyLock;

use proto::text::count;
use proto::{ChangedFile, Hunk};
use regex::Regex;

use crate::patterns::pattern;
use crate::purpose;
use crate::source::Source;
use crate::test_code::{self, Definition};

pub const DELETED: &str = "test-deleted";
pub const SKIPPED: &str = "test-skipped";
pub const FOCUSED: &str = "test-focused";
pub const ASSERTION_REMOVED: &str = "assertion-removed";
pub const SUPPRESSION: &str = "suppression-added";
pub const RULES: [&str; 5] = [DELETED, SKIPPED, FOCUSED, ASSERTION_REMOVED, SUPPRESSION];

static SKIP: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^\s*(@(\w+\.)*(skip\w*|xfail|expectedFailure|Disabled\w*|Ignore)\b|#\[ignore\b|(pytest\.(skip|xfail)|self\.skipTest|t\.Skip\w*|x(it|test|describe))\(|(it|test|describe)\.(skip\w*|fails)\b|pytestmark = .*\.skip)",
    )
});
static FOCUS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"^\s*((it|test|describe|suite)(\.\w+)*\.only\b|f(it|describe)\(\s*['"`])"#));
static SUPPRESS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(#|//|/\*)\s*((ruff: |flake8: )?noqa|(type|pyright|mypy): ?ignore|(pylint|rubocop): ?disable|nosec|pragma: no cover|eslint-disable|biome-ignore|@ts-(ignore|nocheck|expect-error)|nolint|NOLINT|NOSONAR|CHECKSTYLE:OFF|shellcheck disable)|^\s*(#!?\[(allow|expect)\(|@Suppress\w*\(|#pragma warning disable)",
    )
});
static ASSERTION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^\s*(await |with )?((\w+(\.|::))*(prop_)?[aA]ssert\w*\b|expect\(|verify\(|require\.\w+\(|t\.(Error|Fatal)f?\(|pytest\.raises\()",
    )
});

/// A line of the candidate, if there is one to point at, and what was seen.
pub type Seen = (Option<usize>, String);

/// One changed file, with both sides' lines.
pub struct Edit<'a> {
    file: &'a ChangedFile,
    base: Vec<&'a str>,
    candidate: Vec<&'a str>,
    /// Those of the base, and of the candidate.
    tests: [Vec<Definition>; 2],
}

impl<'a> Edit<'a> {
    /// Absent for what is not code.
    pub fn new(file: &'a ChangedFile, base: &'a Source, candidate: &'a Source) -> Option<Self> {
        let tests = |(path, source)| {
            if test_code::may_hold_tests(path) { test_code::definitions(source) } else { Vec::new() }
        };
        // A file can stop being a test by its name alone.
        let is_readable = file.kind.is_served() || file.kind == proto::FileKind::SameContent;
        (is_readable && !purpose::is_prose(file.base_path())).then(|| Self {
            file,
            base: base.lines().collect(),
            candidate: candidate.lines().collect(),
            tests: [(file.base_path(), base), (&file.path, candidate)].map(tests),
        })
    }

    pub fn on_lines(&self) -> [(&'static str, Vec<Seen>); 4] {
        let in_tests = |seen| if test_code::may_hold_tests(&self.file.path) { seen } else { Vec::new() };
        [
            (SKIPPED, in_tests(self.newly_matching(&SKIP, "A test is now skipped, or expected to fail"))),
            (FOCUSED, in_tests(self.newly_matching(&FOCUS, "A focused test keeps all others from running"))),
            (SUPPRESSION, self.newly_matching(&SUPPRESS, "A new suppression of a linter or type checker")),
            (ASSERTION_REMOVED, self.removed_assertions()),
        ]
    }

    /// The names of tests that this file gains, which may have left another.
    pub fn gained_tests(&self) -> impl Iterator<Item = String> {
        only_in(&self.tests[1], &self.tests[0]).into_iter().map(|test| test.name.clone())
    }

    /// Tests that this file loses, each with its place. One replaced where it stood was renamed.
    pub fn lost_tests(&self) -> Vec<(Option<usize>, String)> {
        let mut gained = only_in(&self.tests[1], &self.tests[0]);
        let lost = only_in(&self.tests[0], &self.tests[1]).into_iter().filter_map(|test| {
            let hunk = self.file.hunks.iter().find(|hunk| removed(hunk).contains(&test.line));
            let successor =
                hunk.and_then(|hunk| gained.iter().position(|new| added(hunk).contains(&new.line)));
            successor
                .map(|index| gained.remove(index))
                .is_none()
                .then(|| (hunk.and_then(|hunk| self.place(hunk)), test.name.clone()))
        });
        lost.collect()
    }

    /// Added lines that match, unless they only move or edit a line that did.
    fn newly_matching(&self, pattern: &Regex, message: &str) -> Vec<Seen> {
        let surplus = self.surplus(pattern, (&self.candidate, added), (&self.base, removed), |_, _| true);
        surplus.into_iter().flat_map(|(_, lines)| lines).map(|line| (Some(line), message.into())).collect()
    }

    fn removed_assertions(&self) -> Vec<Seen> {
        // Outside a test, an assertion is ordinary code; and a deleted test is reported as such.
        let first_test = if purpose::is_test(&self.file.path) {
            Some(0)
        } else {
            self.tests[0].first().map(|test| test.line)
        };
        let Some(first_test) = first_test.filter(|_| self.file.candidate.is_some()) else {
            return Vec::new();
        };
        let is_in_kept_test = |hunk: &Hunk, line: usize| {
            let within = |side: usize, lines: Range<usize>| {
                self.tests[side].iter().filter(move |test| lines.contains(&test.line))
            };
            line >= first_test && within(0, hunk.base_line..line).count() <= within(1, added(hunk)).count()
        };
        let surplus = self
            .surplus(&ASSERTION, (&self.base, removed), (&self.candidate, added), is_in_kept_test)
            .into_iter();
        surplus
            .map(|(hunk, lines)| {
                (self.place(hunk), format!("{} removed from a test", count(lines.len(), "assertion")))
            })
            .collect()
    }

    /// For each hunk, the matching lines of one side that `counts`, and that the other side has no counterpart for.
    fn surplus(
        &self,
        pattern: &Regex,
        own: Half,
        other: Half,
        counts: impl Fn(&Hunk, usize) -> bool,
    ) -> Vec<(&Hunk, Vec<usize>)> {
        let matching = |(lines, span): Half<'_>, hunk: &Hunk| -> Vec<(usize, String)> {
            let numbered = span(hunk).filter_map(|number| Some((number, *lines.get(number - 1)?)));
            numbered
                .filter(|(_, text)| pattern.is_match(text))
                .map(|(number, text)| (number, text.trim().into()))
                .collect()
        };
        let mut hunks: Vec<_> =
            self.file.hunks.iter().map(|hunk| (hunk, matching(own, hunk), matching(other, hunk))).collect();
        let mut balance: HashMap<String, (usize, usize)> = HashMap::new();
        for (_, own, other) in &hunks {
            own.iter().for_each(|(_, text)| balance.entry(text.clone()).or_default().0 += 1);
            other.iter().for_each(|(_, text)| balance.entry(text.clone()).or_default().1 += 1);
        }
        let is_unmoved = |left: &mut usize| std::mem::replace(left, left.saturating_sub(1)) == 0;
        for (hunk, own, other) in &mut hunks {
            own.retain(|(_, text)| is_unmoved(&mut balance.entry(text.clone()).or_default().1));
            own.retain(|(line, _)| counts(hunk, *line));
            other.retain(|(_, text)| is_unmoved(&mut balance.entry(text.clone()).or_default().0));
        }
        let surplus = hunks.into_iter().filter(|(_, own, other)| own.len() > other.len());
        surplus
            .map(|(hunk, own, other)| (hunk, own[other.len()..].iter().map(|(line, _)| *line).collect()))
            .collect()
    }

    fn place(&self, hunk: &Hunk) -> Option<usize> {
        Some(hunk.candidate_line.min(self.candidate.len())).filter(|line| *line > 0)
    }
}

/// One side's lines, and which of them a hunk covers.
type Half<'a> = (&'a [&'a str], fn(&Hunk) -> Range<usize>);

fn added(hunk: &Hunk) -> Range<usize> {
    hunk.candidate_line..hunk.candidate_line + hunk.added
}

fn removed(hunk: &Hunk) -> Range<usize> {
    hunk.base_line..hunk.base_line + hunk.removed
}

fn only_in<'a>(these: &'a [Definition], others: &[Definition]) -> Vec<&'a Definition> {
    let others: HashSet<&str> = others.iter().map(|test| test.name.as_str()).collect();
    these.iter().filter(|test| !others.contains(test.name.as_str())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::edited;

    #[test]
    fn a_weakening_is_what_a_change_adds_or_takes_away_and_not_what_it_moves() {
        const TWO: &str = "def test_a():\n  assert a\n  assert b\ndef test_b():\n  assert c\n";
        let two = |old, new| TWO.replace(old, new);
        for (path, base, candidate, expected) in [
            ("test_a.py", TWO, &*two("def test_b", "@skip\ndef test_b"), "test-skipped 4"),
            ("a.py", TWO, &two("def test_b", "@skip\ndef test_b"), ""),
            ("a.test.js", "it('a', f)\n", "it.only('a', f)\n", "test-focused 1"),
            ("a.py", "a  # noqa\nb\n", "c  # noqa\nb\nd  # noqa\n", "suppression-added 3"),
            ("a.py", "a  # noqa\nb\nc\n", "b\nc\na  # noqa\n", ""),
            ("a.py", "a  # noqa\nb\nc\n", "d  # noqa\nb\nc\na  # noqa\n", "suppression-added 1"),
            ("a.md", "a\n", "a  # noqa\n", ""),
            ("test_a.py", TWO, &two("  assert b\n", ""), "assertion-removed 3"),
            ("test_a.py", TWO, &two("assert b", "assert d"), ""),
            ("test_a.py", TWO, &two("def test_b():\n  assert c\n", ""), "test_b 3"),
            ("test_a.py", TWO, &two("test_b", "test_c"), ""),
            ("test_a.py", TWO, "", "test_a 0, test_b 0"),
            (
                "a.rs",
                "assert!(a);\n#[test]\nfn t() {\nassert!(b);\n}\n",
                "#[test]\nfn t() {\n}\n",
                "assertion-removed 3",
            ),
        ] {
            let (file, sources) =
                (edited(path, base, candidate), [base, candidate].map(|text| Source::new(text.as_bytes())));
            let edit = Edit::new(&file, &sources[0], &sources[1]);
            let on_lines = edit
                .iter()
                .flat_map(Edit::on_lines)
                .flat_map(|(rule, seen)| seen.into_iter().map(|(line, _)| (line, rule.to_owned())));
            let all = on_lines
                .chain(edit.iter().flat_map(Edit::lost_tests))
                .map(|(line, what)| format!("{what} {}", line.unwrap_or(0)));
            assert_eq!(Vec::from_iter(all).join(", "), expected, "{path}: {candidate}");
        }
    }
}
