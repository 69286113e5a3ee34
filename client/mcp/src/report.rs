//! The tool that gives the report, whole or in pages.

use proto::limits::PAGE_BYTES;
use proto::method::{DocumentFormat, GetReport, Render};
use proto::{Code, Problem, Result};
use rpc::Client;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::tools::Tool;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GetReviewReport {
    review_id: String,
    #[serde(default)]
    format: ReportFormat,
    /// Page through one list of the JSON report, such as findings, diagnostics, evidence or files.
    section: Option<String>,
    /// The previous reply's nextCursor.
    cursor: Option<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum ReportFormat {
    #[default]
    Json,
    Markdown,
}

impl Tool for GetReviewReport {
    const NAME: &str = "get_review_report";
    const DESCRIPTION: &str =
        "The report: outcome, findings, evidence, coverage and blind spots. A draft until finalized.";
    const READ_ONLY: bool = true;

    async fn run(self, client: &Client) -> Result<Value> {
        let cursor = self.cursor.map(|text| Cursor::parse(&text).ok_or_else(bad_cursor)).transpose()?;
        let (review_id, as_of) = (Some(self.review_id), cursor.map(|cursor| cursor.as_of));
        let report = || client.call(GetReport { review_id: review_id.clone(), as_of });
        let blame_cursor = |problem: Problem| {
            if as_of.is_some() && problem.code == Code::INVALID_ARGUMENT { bad_cursor() } else { problem }
        };
        if let ReportFormat::Markdown = self.format {
            let cursor = match cursor {
                Some(cursor) => cursor,
                None => Cursor { as_of: report().await?.as_of, start: 0 },
            };
            let render = Render { review_id, as_of: Some(cursor.as_of), format: DocumentFormat::Markdown };
            let document = client.call(render).await.map_err(blame_cursor)?;
            let pieces = pieces(&document.text);
            let (page, next) = cursor.page(&pieces)?;
            let text: String = page.iter().filter_map(Value::as_str).collect();
            return Ok(json!({"format": document.format, "text": text, "nextCursor": next}));
        }
        let report = report().await.map_err(blame_cursor)?;
        let (cursor, report) = (cursor.unwrap_or(Cursor { as_of: report.as_of, start: 0 }), json!(report));
        let Some(section) = self.section else { return Ok(report) };
        let items = report.pointer(&format!("/{section}")).and_then(Value::as_array).ok_or_else(|| {
            let message = format!("the report has no list `{}`", proto::text::shorten(&section, 60));
            Problem::new(
                Code::INVALID_ARGUMENT,
                message,
                "name one of the lists under `abridged`, such as `findings`",
            )
        })?;
        let (page, next) = cursor.page(items)?;
        Ok(json!({"section": section, "total": items.len(), "items": page, "nextCursor": next}))
    }
}

/// It names the revision, since a finding that arrives between two pages would shift the rest.
#[derive(Clone, Copy)]
struct Cursor {
    as_of: u64,
    start: usize,
}

impl Cursor {
    fn parse(text: &str) -> Option<Self> {
        let (as_of, start) = text.split_once('.')?;
        Some(Self { as_of: as_of.parse().ok()?, start: start.parse().ok()? })
    }

    /// The items from here on that fit one reply, and the cursor after them.
    fn page(self, items: &[Value]) -> Result<(&[Value], Option<String>)> {
        let (rest, mut used) = (items.get(self.start..).ok_or_else(bad_cursor)?, 0);
        let fitting = rest.iter().take_while(|item| {
            used += item.to_string().len() + 1;
            used <= PAGE_BYTES
        });
        let count = fitting.count().max(1).min(rest.len());
        Ok((&rest[..count], (count < rest.len()).then(|| format!("{}.{}", self.as_of, self.start + count))))
    }
}

fn bad_cursor() -> Problem {
    let hint = "pass the previous reply's `nextCursor`";
    Problem::new(Code::INVALID_CURSOR, "that is not a cursor of this listing", hint)
}

/// A document in pieces that end with a line where they can, and that join up to it exactly.
fn pieces(document: &str) -> Vec<Value> {
    let mut pieces = Vec::new();
    for mut line in document.split_inclusive('\n') {
        while !line.is_empty() {
            let piece;
            (piece, line) = line.split_at(line.floor_char_boundary(1_000));
            pieces.push(piece.into());
        }
    }
    pieces
}
