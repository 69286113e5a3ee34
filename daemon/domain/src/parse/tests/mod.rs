//! The samples are short, and have the shape of what each tool prints.

mod console;
mod lint;
mod paths;
mod sarif;
mod suites;

use proto::Parser::*;
use serde_json::json;

use super::*;

const PATTERN: &str = r"^(?<path>[^:\n]+):(?<line>\d+): (?<level>\w+): (?<message>.*) \[(?<rule>\w+)\]$";

/// One line for each test and diagnostic.
fn read(parser: Parser, document: &str, stderr: &str) -> Result<Vec<String>, String> {
    let command = serde_json::from_value(json!({ "id": "c", "argv": ["c"], "pattern": PATTERN })).unwrap();
    let Observations { tests, diagnostics } = parse(parser, &command, document, stderr)?;
    let diagnostics = diagnostics.iter().map(|Diagnostic { rule_id, level, path, line, message, .. }| {
        let line = line.map(|line| format!(":{line}")).unwrap_or_default();
        format!("{level:?} {rule_id} {path}{line}: {message}")
    });
    Ok(tests.iter().map(describe).chain(diagnostics).collect())
}

fn describe(TestCase { name, status, message }: &TestCase) -> String {
    format!("{status:?} {name}: {message}").trim_end_matches([':', ' ']).into()
}

/// As it is, as a Windows program would write it, and in colour.
fn spellings(text: &str) -> [String; 3] {
    [
        text.into(),
        format!("\u{FEFF}{}", text.replace('\n', "\r\n")),
        text.replace('\n', "\x1b[0m\n\x1b[1;31m"),
    ]
}

#[track_caller]
fn check_streams(parser: Parser, stdout: &str, stderr: &str, expected: &[&str]) {
    for (stdout, stderr) in spellings(stdout).iter().zip(spellings(stderr)) {
        assert_eq!(read(parser, stdout, &stderr).unwrap(), expected, "{stdout:?}");
    }
}

#[track_caller]
fn check(parser: Parser, document: &str, expected: &[&str]) {
    check_streams(parser, document, "", expected);
}

#[test]
fn output_that_cannot_be_read_is_an_error() {
    for parser in [Sarif, Checkstyle, Eslint, Ruff, Mypy, Tsc, Cargo, GoVet, Junit, Jest, GoTest, Libtest] {
        for text in ["Segmentation fault\n", "{\"runs\": [{\"res", "<html></html>", "{\"a\": 1}\n"] {
            assert!(read(parser, text, "").is_err(), "{parser} on {text}");
        }
    }
    for parser in [Sarif, Checkstyle, Eslint, Ruff, Cargo, Junit, Jest, GoTest, Libtest] {
        assert!(read(parser, "", "").is_err(), "{parser} on nothing");
    }
    for (parser, text) in [
        (Sarif, r#"{"runs": [{"tool": {}}]}"#),
        (Sarif, r#"{"runs": [{"results": [], "invocations": [{"executionSuccessful": false}]}]}"#),
        (Checkstyle, r#"<checkstyle><file name="A.java"><exception>no</exception></file></checkstyle>"#),
        (Cargo, r#"{"reason": "compiler-artifact"}"#),
        (GoVet, "{\n\t\"m/p\": {\n\t\t\"printf\": {\"error\": \"analysis skipped\"}\n\t}\n}\n"),
        (GoTest, r#"{"Action": "run", "Package": "m/p", "Test": "TestA"}"#),
        (Junit, r#"<testsuite><testcase name="a"/>"#),
    ] {
        assert!(read(parser, text, "").is_err(), "{parser} on {text}");
    }
}

#[test]
fn a_long_name_cannot_be_multiplied_by_the_entries_that_share_it() {
    let (name, entries) = ("n".repeat(PARSED_BYTES / 1000), 1001);
    let many = |entry| vec![entry; entries];
    let sarif =
        |rule, result| json!({ "runs": [{ "tool": { "driver": { "rules": [rule] } }, "results": result }] });
    let placeholders = json!({ "text": "{0}".repeat(entries), "arguments": [name] });
    let tests = many(json!({ "fullName": "t", "status": "passed" }));
    for (parser, report) in [
        (Eslint, json!([{ "filePath": name, "messages": many(json!({ "severity": 1, "message": "m" })) }])),
        (Jest, json!({ "testResults": [{ "name": name, "status": "passed", "assertionResults": tests }] })),
        (Sarif, sarif(json!({ "id": name }), many(json!({ "ruleIndex": 0 })))),
        (Sarif, sarif(json!({}), vec![json!({ "message": placeholders })])),
        (GoVet, json!({ "m/p": { &name: many(json!({ "posn": "a.go:1", "message": "m" })) } })),
    ] {
        assert!(
            read(parser, &report.to_string(), "").unwrap_err().ends_with("larger than 64 MiB"),
            "{parser}"
        );
    }
    let errors =
        format!(r#"<checkstyle><file name="{name}">{}</file></checkstyle>"#, "<error/>".repeat(entries));
    assert!(read(Checkstyle, &errors, "").is_err());
    assert!(recognise(&format!("{}ok  \t{name}\t1s", "--- PASS: T (0s)\n".repeat(entries)), "").is_none());
}

#[test]
fn a_clean_report_holds_nothing() {
    for (parser, text) in [
        (Sarif, r#"{"runs": [{"results": []}]}"#),
        (Checkstyle, "<checkstyle version=\"8\">\n<file name=\"A.java\">\n</file>\n</checkstyle>\n"),
        (Eslint, r#"[{"filePath": "/r/a.js", "messages": []}]"#),
        (Ruff, "[]"),
        (Mypy, "\n"),
        (Mypy, "Success: no issues found in 2 source files\n"),
        (Tsc, ""),
        (Cargo, r#"{"reason": "build-finished", "success": true}"#),
        (GoVet, "# m/p\n{}\n"),
        (proto::Parser::Regex, "all is well\n"),
    ] {
        check(parser, text, &[]);
    }
}
