//! One file's changes, highlighted and cut down to what a reader needs.

use proto::method::{DiffLine, ReadDiff};
use proto::{Location, RepoPath, Result, Side};
use rpc::Client;
use serde::{Deserialize, Serialize};

use crate::highlight::{self, Highlighter, Pieces};

/// Unchanged lines that are shown on each side of a change or a finding.
const MARGIN: usize = 3;
/// And those that are read, so that a change below a long comment or string is coloured rightly.
const LEAD: usize = 40;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Wanted {
    pub review_id: String,
    pub path: RepoPath,
    #[serde(default)]
    pub whole: bool,
    /// Places to show even where nothing changed, if they are near a change.
    #[serde(default)]
    pub around: Vec<Location>,
    pub cursor: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Diff {
    pub rows: Vec<Row>,
    notes: Vec<String>,
    next_cursor: Option<String>,
}

#[derive(Serialize)]
pub struct Row {
    base: Option<usize>,
    candidate: Option<usize>,
    pieces: Pieces,
}

pub async fn fetch(client: &Client, wanted: Wanted) -> Result<Diff> {
    let Wanted { review_id, path, whole, around, cursor } = wanted;
    let margin = (!whole).then_some(LEAD);
    let page =
        client.call(ReadDiff { review_id: Some(review_id), path: path.clone(), margin, cursor }).await?;
    highlight::off_thread(move || {
        let lines = &page.lines;
        let marked: Vec<bool> = lines.iter().map(|line| whole || is_marked(line, &around)).collect();
        let is_near =
            |at: usize| marked.iter().take(at + MARGIN + 1).skip(at.saturating_sub(MARGIN)).any(|m| *m);
        // The mark of a gap would take the room of a single line.
        let is_shown = |at: usize| is_near(at) || ((at == 0 || is_near(at - 1)) && is_near(at + 1));
        let needed = (0..lines.len()).rfind(|at| is_shown(*at)).map_or(0, |last| last + 1);
        let rows = highlighted(&path, &lines[..needed]).into_iter().enumerate();
        let rows = rows.filter_map(|(at, row)| is_shown(at).then_some(row)).collect();
        Diff { rows, notes: page.notes, next_cursor: page.next_cursor }
    })
    .await
}

fn is_marked(line: &DiffLine, around: &[Location]) -> bool {
    let (Some(base), Some(candidate)) = (line.base, line.candidate) else { return true };
    around.iter().any(|place| {
        let number = if place.side == Side::Base { base } else { candidate };
        place.lines().is_some_and(|lines| lines.contains(&number))
    })
}

fn highlighted(path: &RepoPath, lines: &[DiffLine]) -> Vec<Row> {
    let mut candidate = Highlighter::new(path);
    // Removed lines branch off from what came before them, and leave the candidate's state alone.
    let mut base = None;
    let mut next = 1;
    let rows = lines.iter().map(|line| {
        let pieces = match line.candidate {
            None => base.get_or_insert_with(|| candidate.clone()).line(&line.text),
            Some(number) => {
                if number != next {
                    candidate = Highlighter::new(path);
                }
                (base, next) = (None, number + 1);
                candidate.line(&line.text)
            }
        };
        Row { base: line.base, candidate: line.candidate, pieces }
    });
    rows.collect()
}
