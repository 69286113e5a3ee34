//! SARIF 2.1.

use std::collections::HashMap;

use percent_encoding::percent_decode_str;
use proto::Diagnostic;
use serde_json::Value;

use super::{Copies, Parsed, diagnostic, json, level};

/// A base may refer to another, and a faulty file may do so in a circle.
const MOST_BASES: usize = 8;

pub fn parse(text: &str) -> Parsed<Diagnostic> {
    let log: Value = json(text)?;
    let (mut found, mut copies) = (Vec::new(), Copies::default());
    for run in log["runs"].as_array().ok_or("it has no `runs`")? {
        // The standard tells "found nothing", an empty list, from "did not run", no list.
        let results = run["results"].as_array().ok_or("a run has no `results`")?;
        let mut invocations = run["invocations"].as_array().into_iter().flatten();
        if results.is_empty() && invocations.any(|invocation| invocation["executionSuccessful"] == false) {
            return Err("it says that the tool failed".into());
        }
        let rules = &run["tool"]["driver"]["rules"];
        let by_id: HashMap<&str, &Value> = rules
            .as_array()
            .into_iter()
            .flatten()
            .rev()
            .filter_map(|rule| Some((rule["id"].as_str()?, rule)))
            .collect();
        for result in results.iter().filter(|result| counts(result)) {
            let rule = item(rules, &result["ruleIndex"]).or_else(|| by_id.get(rule_id(result)?).copied());
            found.push(convert(run, rule.unwrap_or(&Value::Null), result, &mut copies)?);
        }
    }
    Ok(found)
}

fn counts(result: &Value) -> bool {
    let mut suppressions = result["suppressions"].as_array().into_iter().flatten();
    !matches!(result["kind"].as_str(), Some("pass" | "notApplicable"))
        && !suppressions.any(|suppression| matches!(suppression["status"].as_str(), None | Some("accepted")))
}

fn rule_id(result: &Value) -> Option<&str> {
    result["ruleId"].as_str().or(result["rule"]["id"].as_str())
}

fn convert(run: &Value, rule: &Value, result: &Value, copies: &mut Copies) -> Result<Diagnostic, String> {
    let place = &result["locations"][0]["physicalLocation"];
    let stated_level = result["level"].as_str().or(rule["defaultConfiguration"]["level"].as_str());
    Ok(diagnostic(
        copies.of(rule_id(result).or(rule["id"].as_str()).unwrap_or("sarif"))?,
        level(copies.of(stated_level.unwrap_or("warning"))?),
        &path(run, &place["artifactLocation"], copies)?,
        place["region"]["startLine"].as_u64().map(|line| line as usize),
        &text(&result["message"], rule, copies)?,
    ))
}

/// With an argument in place of each `{0}`, `{1}` and so on.
fn text(message: &Value, rule: &Value, copies: &mut Copies) -> Result<String, String> {
    let template = || rule["messageStrings"][message["id"].as_str()?]["text"].as_str();
    let mut pieces = copies.of(message["text"].as_str().or_else(template).unwrap_or_default())?.split('{');
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let filled = piece.split_once('}').and_then(|(number, rest)| {
            Some((message["arguments"][number.parse::<usize>().ok()?].as_str()?, rest))
        });
        let (argument, rest) = filled.unwrap_or(("{", piece));
        text.extend([copies.of(argument)?, rest]);
    }
    Ok(text)
}

fn path(run: &Value, artifact: &Value, copies: &mut Copies) -> Result<String, String> {
    let listed = item(&run["artifacts"], &artifact["index"]).filter(|_| artifact["uri"].is_null());
    let first = listed.map_or(artifact, |listed| &listed["location"]);
    let bases =
        std::iter::successors(Some(first), |at| run["originalUriBaseIds"].get(at["uriBaseId"].as_str()?));
    let mut uri = String::new();
    for location in bases.take(MOST_BASES) {
        if !uri.starts_with('/') && !uri.starts_with("file:") {
            uri.insert_str(0, copies.of(location["uri"].as_str().unwrap_or_default())?);
        }
    }
    let path = ["file://localhost", "file://", "file:"].iter().find_map(|scheme| uri.strip_prefix(scheme));
    Ok(percent_decode_str(path.unwrap_or(&uri)).decode_utf8_lossy().into_owned())
}

fn item<'a>(list: &'a Value, index: &Value) -> Option<&'a Value> {
    list.get(usize::try_from(index.as_u64()?).ok()?)
}
