//! Gathers what stands around a change within a budget of bytes, and remembers what did not fit.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use proto::text::{shorten, some_of};
use proto::{RepoPath, SectionKind, Symbol};

use super::assignment::Assignment;
use super::diff::{self, GAP};
use super::frozen::Text;
use super::paging::{self, json_bytes};

/// With these, all the pages for a diff of 2 KB stay within 16 KB.
const BASE_BYTES: usize = 6_000;
const BYTES_PER_CHANGED_LINE: usize = 30;
const MOST_BYTES: usize = 200_000;
/// A smaller item may fit where a larger did not, but each try may read a file.
const TRIES_PAST_THE_BUDGET: usize = 10;
/// A minified caller has one line, of any length.
const QUOTED_LINE_CHARS: usize = 200;
const LABEL_CHARS: usize = 100;

#[derive(Clone, Copy, PartialEq)]
pub enum Priority {
    /// Shown whatever the budget, and charged to it.
    Always,
    /// May take twice the default budget, though no more than a configured one.
    High,
    Normal,
}

/// One thing that a role would like to show.
pub struct Offer<'a> {
    /// Names it among what was left out.
    pub label: String,
    pub content: Content<'a>,
}

pub enum Content<'a> {
    /// The label says it all.
    Label,
    Note(String),
    /// The heading, and the lines from `span[0]` to `span[1]`. Of those that are shown elsewhere, only
    /// `key_line` is repeated.
    Code {
        heading: String,
        path: &'a RepoPath,
        span: [usize; 2],
        key_line: usize,
    },
    /// Further lines of a changed file, shown in its diff.
    InDiff {
        path: &'a RepoPath,
        spans: Vec<[usize; 2]>,
    },
}

impl<'a> Offer<'a> {
    pub fn line(label: String) -> Self {
        Self { label, content: Content::Label }
    }

    pub fn note(label: String, note: String) -> Self {
        Self { label, content: Content::Note(note) }
    }

    pub fn whole(symbol: &'a Symbol) -> Self {
        let spans = vec![[symbol.line, symbol.end_line]];
        Self { label: place(symbol), content: Content::InDiff { path: &symbol.id.path, spans } }
    }
}

/// `Cart.total (cart.py:12)`.
pub fn place(symbol: &Symbol) -> String {
    format!("{} ({}:{})", symbol.id.name, symbol.id.path, symbol.line)
}

type Lines<'a> = HashMap<&'a RepoPath, BTreeSet<usize>>;

pub struct Surroundings<'a> {
    assignment: &'a Assignment<'a>,
    budget: usize,
    high_budget: usize,
    used: usize,
    pub widened: Lines<'a>,
    quoted: Lines<'a>,
    pub sections: BTreeMap<SectionKind, Vec<String>>,
    left_out: BTreeMap<SectionKind, Vec<String>>,
}

impl<'a> Surroundings<'a> {
    pub fn new(assignment: &'a Assignment<'a>) -> Self {
        let hunks = assignment.diffs().flat_map(|due| &due.served.hunks);
        let lines: usize = hunks.map(|hunk| hunk.added + hunk.removed).sum();
        let grown = (BASE_BYTES + lines * BYTES_PER_CHANGED_LINE).min(MOST_BYTES);
        let (budget, high_budget) = match assignment.bundle.baseline.config.context.budget_bytes {
            Some(bytes) => (bytes.get() as usize, bytes.get() as usize),
            None => (grown, 2 * grown),
        };
        let (widened, quoted, sections, left_out) = Default::default();
        Self { assignment, budget, high_budget, used: 0, widened, quoted, sections, left_out }
    }

    /// Takes each that still fits, so the riskiest must come first.
    pub fn offer(
        &mut self,
        kind: SectionKind,
        priority: Priority,
        offers: impl IntoIterator<Item = Offer<'a>>,
    ) {
        let limit = match priority {
            Priority::Always => usize::MAX,
            Priority::High => self.high_budget,
            Priority::Normal => self.budget,
        };
        let mut refusals = 0;
        for offer in offers {
            let may_try = refusals < TRIES_PAST_THE_BUDGET;
            if !(self.is_in_diff(&offer.content) || (may_try && self.take(kind, limit, &offer))) {
                refusals += 1;
                self.left_out.entry(kind).or_default().push(offer.label);
            }
        }
    }

    /// For what is seldom worth its bytes: only the first few are offered, however much room there is.
    pub fn offer_first(
        &mut self,
        kind: SectionKind,
        few: usize,
        mut offers: impl Iterator<Item = Offer<'a>>,
    ) {
        self.offer(kind, Priority::Normal, offers.by_ref().take(few));
        offers.for_each(|offer| self.left_out.entry(kind).or_default().push(offer.label));
    }

    /// One line for each kind of which something was left out.
    pub fn omissions(&self) -> impl Iterator<Item = String> {
        self.left_out.iter().map(|(kind, labels)| {
            let what =
                if *kind == SectionKind::Diff { "Unchanged lines around".into() } else { kind.to_string() };
            let labels = labels.iter().map(|label| crate::secrets::redact(label).into_owned());
            let labels = some_of(labels.map(|label| shorten(&label, LABEL_CHARS).into_owned()));
            format!("Left out, with a budget of {} bytes. {what}: {labels}.", self.budget)
        })
    }

    /// Told without reading the file, so that a new function is never listed as left out.
    fn is_in_diff(&self, content: &Content) -> bool {
        let Content::InDiff { path, spans } = content else { return false };
        let file = self.assignment.diff_of(path);
        let mut lines = spans.iter().flat_map(|&[first, last]| first..=last);
        lines.all(|line| file.is_some_and(|file| diff::shows_any(file, line, line)))
    }

    fn take(&mut self, kind: SectionKind, limit: usize, offer: &Offer<'a>) -> bool {
        let (rows, lines) = match &offer.content {
            Content::Label => (paging::prose_rows(&offer.label), None),
            Content::Note(note) => (paging::prose_rows(note), None),
            Content::Code { heading, path, span, key_line } => {
                let text = self.assignment.candidate(path);
                let mut lines = self.unshown(path, &text, &[*span]);
                lines.extend((1..=text.last_line()).contains(key_line).then_some(key_line));
                ([paging::prose_rows(heading), quote(&text, &lines)].concat(), Some((*path, lines)))
            }
            Content::InDiff { path, spans } => {
                let text = self.assignment.candidate(path);
                let lines = self.unshown(path, &text, spans);
                let rows = lines.iter().flat_map(|&line| paging::numbered(line, ' ', text.line(line)));
                (rows.collect(), Some((*path, lines)))
            }
        };
        let cost: usize = rows.iter().map(|row| json_bytes(row)).sum();
        if cost > limit.saturating_sub(self.used) {
            return false;
        }
        self.used += cost;
        let shown = if matches!(offer.content, Content::InDiff { .. }) {
            &mut self.widened
        } else {
            self.sections.entry(kind).or_default().extend(rows);
            &mut self.quoted
        };
        if let Some((path, lines)) = lines {
            shown.entry(path).or_default().extend(lines);
        }
        true
    }

    fn unshown(&self, path: &RepoPath, text: &Text, spans: &[[usize; 2]]) -> BTreeSet<usize> {
        let file = self.assignment.diff_of(path);
        let elsewhere = [self.widened.get(path), self.quoted.get(path)];
        let is_shown = |line: &usize| {
            file.is_some_and(|file| diff::shows_any(file, *line, *line))
                || elsewhere.iter().flatten().any(|lines| lines.contains(line))
        };
        let lines = spans.iter().flat_map(|&[first, last]| first.max(1)..=last.min(text.last_line()));
        lines.filter(|line| !is_shown(line)).collect()
    }
}

fn quote(text: &Text, lines: &BTreeSet<usize>) -> Vec<String> {
    if lines.is_empty() {
        return vec!["      (its code could not be read)".into()];
    }
    let mut rows = Vec::new();
    for &line in lines {
        if !rows.is_empty() && !lines.contains(&(line - 1)) {
            rows.push(GAP.into());
        }
        rows.extend(paging::numbered(line, ' ', &shorten(text.line(line), QUOTED_LINE_CHARS)));
    }
    rows
}
