//! `report`, and a report in each format.

use proto::method::{DocumentFormat, GetReport, ListCommands, Render};
use proto::{Report, Result};
use rpc::Client;
use serde_json::json;

use crate::arguments::Format;
use crate::output::Output;
use crate::view;

pub async fn run(client: &Client, output: Output, params: GetReport, format: Format) -> Result<()> {
    let report = client.call(params).await?;
    // A report is the same on every machine, so it cannot say this itself.
    if !client.call(ListCommands { review_id: Some(report.review_id.to_string()) }).await?.imported {
        return print(client, output, &report, format).await;
    }
    if format == Format::Terminal && !output.json {
        return output.show(&report, view::imported_report);
    }
    print(client, output, &report, format).await?;
    output.notice(&view::import_note());
    Ok(())
}

pub async fn print(client: &Client, output: Output, report: &Report, format: Format) -> Result<()> {
    let format = match format {
        Format::Terminal | Format::Json => return output.show(report, view::report),
        Format::Html => {
            let text = ui::html_report(client, report).await?;
            return output.verbatim(&json!({"format": "html", "text": text}), text.as_bytes());
        }
        Format::Markdown => DocumentFormat::Markdown,
        Format::Sarif => DocumentFormat::Sarif,
        Format::Rdjson => DocumentFormat::Rdjson,
        Format::Summary => DocumentFormat::Summary,
    };
    let params = Render { review_id: Some(report.review_id.to_string()), as_of: Some(report.as_of), format };
    let document = client.call(params).await?;
    output.verbatim(&document, document.text.as_bytes())
}
