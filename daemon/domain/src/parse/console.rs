//! What common test runners print for people. It lets a command with no parser, even one behind `make`,
//! be compared test by test.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use super::TestStatus::{self, Failed, NotLoaded, Passed, Skipped};
use super::{Copies, TestCase, plain};
use crate::patterns::pattern;

/// Absent unless a known runner's summary is there. Quiet runners name only their failures.
pub fn recognise(stdout: &str, stderr: &str) -> Option<Vec<TestCase>> {
    let [stdout, stderr] = [stdout, stderr].map(plain);
    let both = format!("{stdout}\n{stderr}");
    let found = [unittest(&both), pytest(&both), libtest(&stdout, &stderr), go(&both), tap(&both)];
    found.into_iter().flatten().reduce(|all, more| [all, more].concat())
}

/// How many tests passed, by the summaries of unittest, pytest and Rust's harness.
pub fn summarised_passes(output: &str) -> Option<usize> {
    static SUMMARY: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?m)^Ran ([0-9]+) tests? in .*\s+(?:\w+ \((.*)\))?|^(?:=+ |test result: \w+\. |)(?:[0-9]+ failed, )?([0-9]+) passed\b.* in [0-9.]+s",
        )
    });
    let passes = |groups: regex::Captures| {
        let others = groups.get(2).into_iter().flat_map(|counts| counts.as_str().split(", "));
        let others = others
            .filter_map(|count| count.rsplit('=').next()?.parse::<usize>().ok())
            .fold(0, usize::saturating_add);
        Some(groups.get(1).or(groups.get(3))?.as_str().parse::<usize>().ok()?.saturating_sub(others))
    };
    SUMMARY.captures_iter(&plain(output)).filter_map(passes).reduce(usize::saturating_add)
}

fn unittest(text: &str) -> Option<Vec<TestCase>> {
    static SUMMARY: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^Ran [0-9]+ tests? in "));
    static VERBOSE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?m)^(\S+ \(\S+\))(?:\n.*)? \.\.\. (ok|skipped)"));
    static RAISED: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^[\w.]+(Error|Exception)\b.*"));
    if !text.contains("\nRan ") || !SUMMARY.is_match(text) {
        return None;
    }
    let separator = format!("{}\n", "=".repeat(70));
    let failures = text.split(&separator).skip(1).filter_map(|block| {
        let (_, name) = block.lines().next()?.split_once(": ")?;
        let status = if name.contains("unittest.loader._FailedTest") { NotLoaded } else { Failed };
        Some(TestCase::new(name, status, RAISED.find_iter(block).last().map_or("", |line| line.as_str())))
    });
    let others = VERBOSE.captures_iter(text);
    Some(failures.chain(others.map(|groups| TestCase::new(&groups[1], status(&groups[2]), ""))).collect())
}

fn pytest(text: &str) -> Option<Vec<TestCase>> {
    static SUMMARY: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?m)^=* ?[0-9]+ (passed|failed|errors?|skipped).* in [0-9.]+s"));
    static FAILURE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?m)^(?:FAILED|ERROR) (\S[^\[\n]*?(?:\[.*?\])?)(?: - (.*))?$"));
    static VERBOSE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^(\S+::.+?) (PASSED|SKIPPED)"));
    SUMMARY.find(text)?;
    let short_summary = text.split(" short test summary info ").skip(1);
    let failures = short_summary.flat_map(|part| FAILURE.captures_iter(part)).map(|groups| {
        let status = if groups[1].contains("::") { Failed } else { NotLoaded };
        TestCase::new(&groups[1], status, groups.get(2).map_or("", |message| message.as_str()))
    });
    let others = VERBOSE.captures_iter(text);
    Some(failures.chain(others.map(|groups| TestCase::new(&groups[1], status(&groups[2]), ""))).collect())
}

/// Rust's harness. Cargo names each binary on one stream while its tests come on the other.
pub fn libtest(stdout: &str, stderr: &str) -> Option<Vec<TestCase>> {
    static START: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^running [0-9]+ tests?$"));
    static BINARY: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?m)^ +(?:Running .*/([^/]+)-[0-9a-f]{16}\)?|(Doc-tests) \S+)$"));
    // A documentation test's line moves with any edit above it.
    static VERDICT: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?m)^test (.+?)(?: \(line [0-9]+\))?(?: - should panic| - compile(?: fail)?)? \.\.\. (ok|FAILED|ignored)",
        )
    });
    static OUTPUT: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"(?m)^---- (.+?)(?: \(line [0-9]+\))? stdout ----\n(?:\n*thread .* panicked at .*\n(.*))?")
    });
    START.find(stdout)?;
    let blocks: Vec<&str> = START.split(stdout).skip(1).collect();
    let binaries: Vec<&str> =
        BINARY.captures_iter(stderr).filter_map(|groups| Some(groups.get(1)?.as_str())).collect();
    // A binary with a harness of its own prints no block, and then the names cannot be paired.
    let is_documentation = |block: &str| block.contains(" (line ") || !VERDICT.is_match(block);
    let are_paired = blocks.len() >= binaries.len()
        && blocks[binaries.len()..].iter().all(|block| is_documentation(block));

    let (mut cases, mut copies) = (Vec::new(), Copies::default());
    for (index, block) in blocks.iter().enumerate() {
        let binary =
            binaries.get(index).filter(|_| are_paired).map(|name| format!("{name} ")).unwrap_or_default();
        let mut named = |test: &str| Some(format!("{}{test}", copies.of(&binary).ok()?));
        let mut messages: BTreeMap<&str, &str> = OUTPUT
            .captures_iter(block)
            .filter_map(|groups| {
                Some((groups.get(1)?.as_str(), groups.get(2).map_or("", |line| line.as_str())))
            })
            .collect();
        for groups in VERDICT.captures_iter(block) {
            let message = messages.remove(&groups[1]).unwrap_or_default();
            cases.push(TestCase::new(named(&groups[1])?, status(&groups[2]), message));
        }
        // With `--quiet`, a failure is named only above its output.
        if block.contains("\ntest result: FAILED") {
            for (name, message) in messages {
                cases.push(TestCase::new(named(name)?, Failed, message));
            }
        }
        if !block.contains("\ntest result: ") {
            cases.push(TestCase::new(named("(test binary)")?, Failed, "it ended before its summary"));
        }
    }
    Some(cases)
}

fn go(text: &str) -> Option<Vec<TestCase>> {
    static PACKAGE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(ok  |FAIL)\t(\S+)\t"));
    static VERDICT: LazyLock<Regex> = LazyLock::new(|| pattern(r"^ *--- (PASS|FAIL|SKIP): (\S+) \("));
    if !text.contains("ok  \t") && !text.contains("FAIL\t") {
        return None;
    }
    let (mut cases, mut unplaced) = (Vec::new(), Vec::<TestCase>::new());
    let (mut has_finished, mut copies) = (false, Copies::default());
    for line in text.lines() {
        has_finished |= line == "FAIL";
        if let Some(package) = go_unbuilt(line) {
            cases.push(TestCase::new(package, NotLoaded, ""));
        } else if let Some(groups) = VERDICT.captures(line) {
            unplaced.push(TestCase::new(&groups[2], status(&groups[1]), ""));
        } else if let Some(groups) = PACKAGE.captures(line) {
            // A binary that dies before its last word has failed in more than the tests it named.
            let is_explained = std::mem::take(&mut has_finished) && unplaced.iter().any(TestCase::fails);
            if &groups[1] == "FAIL" && !is_explained {
                cases.push(TestCase::new(&groups[2], Failed, ""));
            }
            for case in unplaced.drain(..) {
                let name = format!("{}.{}", copies.of(&groups[2]).ok()?, case.name);
                cases.push(TestCase { name, ..case });
            }
        }
    }
    Some(cases)
}

pub fn go_unbuilt(line: &str) -> Option<&str> {
    let rest = line.strip_prefix("FAIL\t")?;
    rest.strip_suffix(" [build failed]").or(rest.strip_suffix(" [setup failed]"))
}

/// The Test Anything Protocol, as `node --test` prints it into a pipe.
fn tap(text: &str) -> Option<Vec<TestCase>> {
    static VERDICT: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?m)^ *(not ok|ok) [0-9]+ (?:- )?(.*?)( # (?i:skip|todo).*)?$"));
    let (_, report) = text.split_once("TAP version ")?;
    let cases = VERDICT.captures_iter(report).map(|groups| {
        let status = match status(&groups[1]) {
            _ if groups.get(3).is_some() => Skipped,
            // Node names a file that it could not run by its path.
            Failed if groups[2].starts_with('/') && super::is_script(&groups[2]) => NotLoaded,
            other => other,
        };
        TestCase::new(&groups[2], status, "")
    });
    Some(cases.collect())
}

fn status(word: &str) -> TestStatus {
    match word {
        "ok" | "PASS" | "PASSED" => Passed,
        "not ok" | "FAIL" | "FAILED" => Failed,
        _ => Skipped,
    }
}
