//! SARIF 2.1.

use percent_encoding::percent_decode_str;
use proto::Diagnostic;
use serde_json::Value;

use super::{Parsed, diagnostic, json, level};

/// A base may refer to another, and a faulty file may do so in a circle.
const MOST_BASES: usize = 8;

pub fn parse(text: &str) -> Parsed<Diagnostic> {
    let log: Value = json(text)?;
    let mut found = Vec::new();
    for run in log["runs"].as_array().ok_or("it has no `runs`")? {
        // The standard tells "found nothing", an empty list, from "did not run", no list.
        let results = run["results"].as_array().ok_or("a run has no `results`")?;
        let mut invocations = run["invocations"].as_array().into_iter().flatten();
        if results.is_empty() && invocations.any(|invocation| invocation["executionSuccessful"] == false) {
            return Err("it says that the tool failed".into());
        }
        found.extend(results.iter().filter(|result| counts(result)).map(|result| convert(run, result)));
    }
    Ok(found)
}

fn counts(result: &Value) -> bool {
    let mut suppressions = result["suppressions"].as_array().into_iter().flatten();
    !matches!(result["kind"].as_str(), Some("pass" | "notApplicable"))
        && !suppressions.any(|suppression| matches!(suppression["status"].as_str(), None | Some("accepted")))
}

fn convert(run: &Value, result: &Value) -> Diagnostic {
    let id = result["ruleId"].as_str().or(result["rule"]["id"].as_str());
    let rules = &run["tool"]["driver"]["rules"];
    let by_id = || rules.as_array()?.iter().find(|rule| rule["id"].as_str() == id);
    let rule = item(rules, &result["ruleIndex"]).or_else(by_id).unwrap_or(&Value::Null);

    let place = &result["locations"][0]["physicalLocation"];
    let message = &result["message"];
    let template = || rule["messageStrings"][message["id"].as_str()?]["text"].as_str();
    let text = message["text"].as_str().or_else(template).unwrap_or_default();
    let arguments = message["arguments"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let text = arguments
        .enumerate()
        .fold(text.to_owned(), |text, (n, word)| text.replacen(&format!("{{{n}}}"), word, 1));
    diagnostic(
        id.or(rule["id"].as_str()).unwrap_or("sarif"),
        level(
            result["level"].as_str().or(rule["defaultConfiguration"]["level"].as_str()).unwrap_or("warning"),
        ),
        &path(run, &place["artifactLocation"]),
        place["region"]["startLine"].as_u64().map(|line| line as usize),
        &text,
    )
}

fn path(run: &Value, artifact: &Value) -> String {
    let listed = item(&run["artifacts"], &artifact["index"]).filter(|_| artifact["uri"].is_null());
    let first = listed.map_or(artifact, |listed| &listed["location"]);
    let bases =
        std::iter::successors(Some(first), |at| run["originalUriBaseIds"].get(at["uriBaseId"].as_str()?));
    let mut uri = String::new();
    for location in bases.take(MOST_BASES) {
        if !uri.starts_with('/') && !uri.starts_with("file:") {
            uri.insert_str(0, location["uri"].as_str().unwrap_or_default());
        }
    }
    let path = ["file://localhost", "file://", "file:"].iter().find_map(|scheme| uri.strip_prefix(scheme));
    percent_decode_str(path.unwrap_or(&uri)).decode_utf8_lossy().into_owned()
}

fn item<'a>(list: &'a Value, index: &Value) -> Option<&'a Value> {
    list.get(usize::try_from(index.as_u64()?).ok()?)
}
