//! Pairs the candidate's diagnostics with the base's, through renames, shifts, moves and edits.

use std::collections::HashMap;
use std::sync::LazyLock;

use proto::{Bundle, ChangedFile, Diagnostic, Level, RepoPath, Side};
use regex::Regex;

use crate::patterns::pattern;
use crate::source::Source;

/// Where a diagnostic stands, in terms that mean the same on both sides.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Place {
    /// An untouched line by its number in the base, or a whole file.
    Kept(RepoPath, Option<usize>),
    /// A changed line by its text, wherever it went.
    Moved(String),
    /// Any line of one hunk.
    Edited(RepoPath, usize),
}

/// Those of the candidate that pair with none of the base.
pub fn introduced(
    bundle: &Bundle,
    candidate: &[Diagnostic],
    base: &[Diagnostic],
    read: &impl Fn(&RepoPath, Side) -> Source,
) -> Vec<Diagnostic> {
    let [mut new, mut old] =
        [(candidate, Side::Candidate), (base, Side::Base)].map(|(all, side)| placed(bundle, all, side, read));
    // The surest pairings go first, so that a looser one cannot take their partner.
    for attempt in 0..2 {
        let key = |(diagnostic, places): &(&Diagnostic, Vec<Place>)| {
            Some((kind(diagnostic), places.get(attempt)?.clone()))
        };
        let mut unpaired: HashMap<_, Vec<_>> = HashMap::new();
        old.into_iter().for_each(|item| unpaired.entry(key(&item)).or_default().push(item));
        new.retain(|item| key(item).and_then(|key| unpaired.get_mut(&Some(key))?.pop()).is_none());
        old = unpaired.into_values().flatten().collect();
    }
    new.into_iter().map(|(diagnostic, _)| diagnostic.clone()).collect()
}

/// Numbers in a message are mostly lines and lengths, which any edit nearby changes.
fn kind(diagnostic: &Diagnostic) -> (Level, String, String) {
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?-u)\b\d+\b"));
    (diagnostic.level, diagnostic.rule_id.clone(), NUMBER.replace_all(&diagnostic.message, "#").into_owned())
}

fn placed<'a>(
    bundle: &Bundle,
    all: &'a [Diagnostic],
    side: Side,
    read: &impl Fn(&RepoPath, Side) -> Source,
) -> Vec<(&'a Diagnostic, Vec<Place>)> {
    let on_side = bundle
        .files
        .iter()
        .map(|file| (if side == Side::Base { file.base_path() } else { &file.path }, file));
    let files: HashMap<&RepoPath, &ChangedFile> = on_side.collect();
    let mut lines: HashMap<&RepoPath, Vec<String>> = HashMap::new();
    let places = all.iter().map(|diagnostic| {
        let file = files.get(&diagnostic.path);
        let path = file.map_or(&diagnostic.path, |file| &file.path).clone();
        let Some((file, line)) = file.zip(diagnostic.line) else {
            return (diagnostic, vec![Place::Kept(path, diagnostic.line)]);
        };
        let places = match find(file, line, side) {
            Ok(base_line) => vec![Place::Kept(path, Some(base_line))],
            Err(hunk) => {
                let trimmed =
                    || read(&diagnostic.path, side).lines().map(|line| line.trim().to_owned()).collect();
                let text = lines.entry(&diagnostic.path).or_insert_with(trimmed).get(line - 1).cloned();
                vec![Place::Moved(text.unwrap_or_default()), Place::Edited(path, hunk)]
            }
        };
        (diagnostic, places)
    });
    places.collect()
}

/// An untouched line's number in the base, or else the index of the hunk that holds the line.
fn find(file: &ChangedFile, line: usize, side: Side) -> Result<usize, usize> {
    let span = |hunk: &proto::Hunk| match side {
        Side::Base => hunk.base_line..hunk.base_line + hunk.removed,
        Side::Candidate => hunk.candidate_line..hunk.candidate_line + hunk.added,
    };
    let Some(index) = file.hunks.partition_point(|hunk| span(hunk).start <= line).checked_sub(1) else {
        return Ok(line);
    };
    let hunk = &file.hunks[index];
    line.checked_sub(span(hunk).end)
        .map(|after| after.saturating_add(hunk.base_line + hunk.removed))
        .ok_or(index)
}
