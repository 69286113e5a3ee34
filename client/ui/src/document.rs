//! The report as one HTML file. It has no clock and no absolute path, and its policy forbids every request.

use std::collections::{BTreeMap, BTreeSet};

use base64::prelude::{BASE64_STANDARD, Engine};
use proto::limits::{HTML_DIFF_FILES, HTML_DIFF_LINES};
use proto::method::GetImpact;
use proto::text::visible;
use proto::{Code, Diagnostic, Impact, Location, Problem, RepoPath, Report, Result};
use rpc::Client;
use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::assets;
use crate::diff::{self, Diff, Wanted};
use crate::highlight::{self, Pieces};

/// What `report.js` is given.
#[derive(Serialize)]
struct Contents<'a> {
    report: &'a Report,
    impact: Option<Impact>,
    diffs: Vec<(&'a RepoPath, Diff)>,
    /// By `role/id`.
    excerpts: Vec<(String, Vec<Pieces>)>,
}

pub async fn html_report(client: &Client, report: &Report) -> Result<String> {
    let impact = match client.call(GetImpact { review_id: Some(report.review_id.to_string()) }).await {
        Ok(reply) => Some(reply.impact),
        Err(problem) if problem.code == Code::PROVIDER_UNAVAILABLE => None,
        Err(problem) => return Err(problem),
    };
    let excerpts = report.findings.iter().filter_map(|finding| {
        let lines = &finding.accepted.excerpt.as_ref()?.lines;
        Some((finding.key().to_string(), highlight::excerpt(&finding.claim().location.path, lines)))
    });
    let contents =
        Contents { report, impact, diffs: diffs(client, report).await?, excerpts: excerpts.collect() };
    // With no `<`, nothing in the data can end its element.
    let data = serde_json::to_string(&contents).map_err(Problem::internal)?.replace('<', "\\u003c");

    let (style, script) = (assets::report_style(), assets::report_script());
    let hash = |text: &str| BASE64_STANDARD.encode(Sha256::digest(text));
    let (style_hash, script_hash) = (hash(&style), hash(&script));
    let (outcome, summary) = (report.outcome, without_scripts(report));
    Ok(format!(
        r#"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'sha256-{script_hash}'; style-src 'sha256-{style_hash}'; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Agent Review: {outcome}</title>
<style>{style}</style>
</head>
<body>
<noscript><main class="page plain">{summary}</main></noscript>
<script type="application/json" id="contents">{data}</script>
<script type="module">{script}</script>
</body>
</html>
"#
    ))
}

/// As many as the limits allow, beginning with the files that have findings or diagnostics.
async fn diffs<'a>(client: &Client, report: &'a Report) -> Result<Vec<(&'a RepoPath, Diff)>> {
    let of_findings = report.findings.iter().map(|finding| finding.claim().location.clone());
    let mut places: BTreeMap<RepoPath, Vec<Location>> = BTreeMap::new();
    for place in of_findings.chain(report.diagnostics.iter().map(Diagnostic::location)) {
        places.entry(place.path.clone()).or_default().push(place);
    }
    let with_findings: BTreeSet<_> = report.findings.iter().map(|f| &f.claim().location.path).collect();
    let mut files: Vec<_> = report.files.iter().filter(|file| file.kind.is_served()).collect();
    files.sort_by_key(|file| (!with_findings.contains(&file.path), !places.contains_key(&file.path)));

    let (mut diffs, mut rows) = (Vec::new(), 0);
    for file in files.into_iter().take(HTML_DIFF_FILES) {
        let wanted = Wanted {
            review_id: report.review_id.to_string(),
            path: file.path.clone(),
            whole: false,
            around: places.remove(&file.path).unwrap_or_default(),
            cursor: None,
        };
        let diff = diff::fetch(client, wanted).await?;
        rows += diff.rows.len();
        if rows > HTML_DIFF_LINES {
            break;
        }
        diffs.push((&file.path, diff));
    }
    Ok(diffs)
}

/// For a viewer that runs no script, such as a mail program's preview.
fn without_scripts(report: &Report) -> String {
    let list = |title: &str, items: Vec<String>| {
        let items: String = items.iter().map(|item| format!("<li>{}</li>", escaped(item))).collect();
        if items.is_empty() { items } else { format!("<h2>{title}</h2><ul>{items}</ul>") }
    };
    let findings = report.findings.iter().map(|finding| {
        let claim = finding.claim();
        format!("{}, {}: {} ({})", claim.severity, finding.status, claim.title, claim.location)
    });
    format!(
        "<h1>{}</h1><p>{}</p>{}{}<p>The rest of this report needs JavaScript.</p>",
        report.outcome,
        escaped(&report.conclusion),
        list("Not read or not run", report.blind_spots.iter().map(|gap| gap.message.clone()).collect()),
        list("Findings", findings.collect()),
    )
}

fn escaped(text: &str) -> String {
    visible(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
