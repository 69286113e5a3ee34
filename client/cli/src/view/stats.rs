//! What became of the findings, by role and by model.

use std::iter::once;

use proto::Usage;
use proto::method::{ModelStats, Stats, Tally};
use proto::text::{count, grouped, some_of};
use textwrap::core::display_width;

use super::page::{BOLD, DIM, PLAIN, Page, paint};
use super::words::time;

const COUNTS: [&str; 7] = ["Found", "Unverified", "Supported", "Verified", "Refuted", "Dismissed", "Fixed"];
const SPENT: [&str; 5] = ["Conversations", "Time", "Tokens in", "Tokens out", "Cost"];

pub fn stats(stats: &Stats, all: bool) -> String {
    let mut page = Page::default();
    let Stats { reviews, unreadable, by_role, by_model, total } = stats;
    let whose = if all { "all repositories" } else { "this repository" };
    page.line(0, paint(BOLD, format!("{} of {whose}", count(*reviews, "review"))));
    if !unreadable.is_empty() {
        page.prose(0, "", &format!("Left out, since the ledger cannot give them: {}.", some_of(unreadable)));
    }
    if by_role.is_empty() {
        return page
            .prose(0, "", "No finding yet. `agent-review review --with MODEL` adds reviewers.")
            .finish();
    }
    // Two tables, so that each fits 80 columns. The second says what each name stands for.
    let is_ambiguous = |row: &ModelStats| by_model.iter().filter(|other| other.name == row.name).count() > 1;
    page.gap().table(0, table(stats, &COUNTS, is_ambiguous, |tally| Some(counts(tally))));
    if total.conversations > 0 {
        let columns = &SPENT[..SPENT.len() - usize::from(total.usage.cost_millionths.is_none())];
        page.heading("What the models used").gap().table(0, table(stats, columns, |_| true, spent));
    }
    if total.usage.estimated {
        page.gap().prose(0, "", "~ Partly counted from the text, since a server did not name its tokens.");
    }
    page.finish()
}

/// The roles, the models and the total, without the rows that have no `cells`.
fn table(
    stats: &Stats,
    columns: &[&str],
    names_in_full: impl Fn(&ModelStats) -> bool,
    cells: impl Fn(&Tally) -> Option<Vec<String>>,
) -> Vec<Vec<String>> {
    let head =
        |title: &str| once(paint(BOLD, title)).chain(columns.iter().map(|name| paint(DIM, name))).collect();
    let row =
        |name: String, tally: &Tally| Some(once(name).chain(cells(tally)?).take(1 + columns.len()).collect());
    let role_name =
        |role: &Option<_>| role.as_ref().map_or(paint(DIM, "(no role)"), |role| paint(PLAIN, role));

    let mut rows: Vec<Vec<String>> = vec![head("Role")];
    rows.extend(stats.by_role.iter().filter_map(|each| row(role_name(&each.role), &each.tally)));
    rows.extend([Vec::new(), head("Model")]);
    rows.extend(
        stats.by_model.iter().filter_map(|each| row(model_name(each, names_in_full(each)), &each.tally)),
    );
    rows.push(Vec::new());
    rows.extend(row(paint(BOLD, "Total"), &stats.total));
    numbers_to_the_right(rows)
}

fn model_name(ModelStats { name, model, channel, .. }: &ModelStats, in_full: bool) -> String {
    match (name, model) {
        (Some(name), Some(model)) if in_full && name != model => {
            format!("{} {}", paint(PLAIN, name), paint(DIM, format!("({model})")))
        }
        (Some(name), _) => paint(PLAIN, name),
        (None, _) => paint(DIM, format!("(by {channel})")),
    }
}

fn counts(tally: &Tally) -> Vec<String> {
    let Tally { findings, unverified, supported, verified, refuted, dismissed, fixed, .. } = *tally;
    let counts = [findings, unverified, supported, verified, refuted, dismissed, fixed];
    counts.map(|number| paint(if number == 0 { DIM } else { PLAIN }, grouped(number as u64))).into()
}

fn spent(tally: &Tally) -> Option<Vec<String>> {
    let Usage { input_tokens, output_tokens, cost_millionths, estimated } = tally.usage;
    let tokens = |number| format!("{}{}", if estimated { "~" } else { "" }, grouped(number));
    let cost = cost_millionths.map_or(paint(DIM, "-"), |cost| format!("{:.4}", cost as f64 / 1e6));
    let conversations = grouped(tally.conversations as u64);
    (tally.conversations > 0).then(|| {
        vec![conversations, time(tally.duration_ms), tokens(input_tokens), tokens(output_tokens), cost]
    })
}

fn numbers_to_the_right(mut rows: Vec<Vec<String>>) -> Vec<Vec<String>> {
    for column in 1..rows.iter().map(Vec::len).max().unwrap_or(0) {
        let width = rows.iter().filter_map(|row| row.get(column)).map(|cell| display_width(cell)).max();
        for cell in rows.iter_mut().filter_map(|row| row.get_mut(column)) {
            cell.insert_str(0, &" ".repeat(width.unwrap_or(0) - display_width(cell)));
        }
    }
    rows
}
