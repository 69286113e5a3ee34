//! Test runners' structured reports.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde::Deserialize;

use super::TestStatus::{Failed, NotLoaded, Passed, Skipped};
use super::{Copies, Parsed, TestCase, json, xml};

pub fn junit(text: &str) -> Parsed<TestCase> {
    let document = xml(text, &["testsuites", "testsuite"])?;
    let cases = document.descendants().filter(|node| node.has_tag_name("testcase")).map(|case| {
        let [class, name] = ["classname", "name"].map(|key| case.attribute(key).unwrap_or_default());
        let child = |names: &[&str]| case.children().find(|child| names.contains(&child.tag_name().name()));
        let failure = child(&["failure", "error"]);
        let (said, body) = failure.map(|node| (node.attribute("message"), node.text())).unwrap_or_default();
        let (status, message) = match (failure, said) {
            (None, _) => (if child(&["skipped"]).is_some() { Skipped } else { Passed }, None),
            // pytest gives the cause on the last line.
            (_, Some("collection failure")) => (
                NotLoaded,
                body.and_then(|body| body.trim().lines().last()).map(|line| line.trim_start_matches("E ")),
            ),
            // Vitest names the file as its own test.
            _ if class == name && super::is_script(name) => (NotLoaded, said.or(body)),
            _ => (Failed, said.or(body)),
        };
        let name = if class.is_empty() || class == name { name.into() } else { format!("{class}.{name}") };
        TestCase::new(name, status, message.unwrap_or_default())
    });
    Ok(cases.collect())
}

/// `jest --json`, and `vitest --reporter json`.
pub fn jest(text: &str) -> Parsed<TestCase> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Report {
        test_results: Vec<File>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct File {
        name: String,
        status: String,
        message: Option<String>,
        assertion_results: Vec<Test>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Test {
        full_name: String,
        status: String,
        failure_messages: Option<Vec<String>>,
    }
    let (mut cases, mut copies) = (Vec::new(), Copies::default());
    for file in json::<Report>(text)?.test_results {
        if file.status == "failed" && file.assertion_results.iter().all(|test| test.status != "failed") {
            let status = if file.assertion_results.is_empty() { NotLoaded } else { Failed };
            let message = file.message.unwrap_or_default().replace("● Test suite failed to run", "");
            cases.push(TestCase::new(&file.name, status, &message));
        }
        for test in &file.assertion_results {
            let status = match test.status.as_str() {
                "passed" => Passed,
                "failed" => Failed,
                _ => Skipped,
            };
            let message = test.failure_messages.iter().flatten().next().map_or("", String::as_str);
            let name = format!("{} > {}", copies.of(&file.name)?, test.full_name.trim());
            cases.push(TestCase::new(name, status, message));
        }
    }
    Ok(cases)
}

/// `go test -json`.
pub fn go_test(text: &str) -> Parsed<TestCase> {
    #[derive(Deserialize, Default)]
    #[serde(rename_all = "PascalCase", default)]
    struct Event {
        action: String,
        package: String,
        import_path: String,
        test: Option<String>,
        output: String,
        failed_build: Option<String>,
    }
    let (mut cases, mut copies) = (Vec::new(), Copies::default());
    let mut first_words: HashMap<String, String> = HashMap::new();
    let (mut explained, mut has_ended) = (HashSet::new(), false);
    let mut running: HashMap<String, BTreeSet<String>> = HashMap::new();
    for line in text.lines() {
        // Before version 1.24, a failed build is a plain line.
        if let Some(package) = super::console::go_unbuilt(line) {
            has_ended = true;
            cases.push(TestCase::new(package, NotLoaded, ""));
        }
        if !line.starts_with('{') {
            continue;
        }
        let Event { action, package, import_path, test, output, failed_build } = json(line)?;
        let name = test.as_ref().map_or(package.clone(), |test| format!("{package}.{test}"));
        let is_framing = ["===", "---", "#", "FAIL"].iter().any(|mark| output.trim_start().starts_with(mark));
        let mut said = |key: &String| copies.of(first_words.get(key).map_or("", String::as_str));
        match (action.as_str(), test.is_some()) {
            ("run", true) => _ = running.entry(package.clone()).or_default().insert(name.clone()),
            ("pass" | "fail" | "skip", true) => {
                _ = running.get_mut(&package).map(|tests| tests.remove(&name))
            }
            // A test that exits or hangs never reports its own end.
            ("fail", false) => {
                for name in running.remove(&package).unwrap_or_default() {
                    cases.push(TestCase::new(&name, Failed, said(&name)?));
                    explained.insert(package.clone());
                }
            }
            _ => {}
        }
        has_ended |= test.is_none() && matches!(action.as_str(), "pass" | "fail" | "skip");
        match (action.as_str(), test.is_some(), failed_build) {
            ("output", ..) if !is_framing => drop(first_words.entry(name).or_insert(output)),
            ("build-output", ..) if !is_framing => drop(first_words.entry(import_path).or_insert(output)),
            ("pass", true, _) => cases.push(TestCase::new(name, Passed, "")),
            ("skip", true, _) => cases.push(TestCase::new(name, Skipped, "")),
            ("fail", _, Some(unbuilt)) => cases.push(TestCase::new(name, NotLoaded, said(&unbuilt)?)),
            // A package fails with any of its tests, and by itself when it panics outside one.
            ("fail", is_test, None) if is_test || !explained.contains(&package) => {
                cases.push(TestCase::new(&name, Failed, said(&name)?));
                explained.insert(package);
            }
            _ => {}
        }
    }
    if has_ended { Ok(cases) } else { Err("no package reported its end".into()) }
}
