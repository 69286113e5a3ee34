//! The samples are short, and have the shape of what each tool prints.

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

#[track_caller]
fn check_console(stdout: &str, stderr: &str, expected: &[&str]) {
    for (stdout, stderr) in spellings(stdout).iter().zip(spellings(stderr)) {
        let found: Vec<String> = recognise(stdout, &stderr).unwrap().iter().map(describe).collect();
        assert_eq!(found, expected, "{stdout:?}");
    }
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

#[test]
fn sarif_paths() {
    let bases = json!({
        "ROOT": { "uri": "file:///r/" },
        "SRC": { "uri": "src/", "uriBaseId": "ROOT" },
        "CIRCLE": { "uriBaseId": "CIRCLE" },
    });
    for (artifact, path) in [
        (json!({ "uri": "file:///r/a%20b.py" }), "/r/a b.py"),
        (json!({ "uri": "file:/r/a.py" }), "/r/a.py"),
        (json!({ "uri": "src/a.py" }), "src/a.py"),
        (json!({ "uri": "a.py", "uriBaseId": "SRC" }), "/r/src/a.py"),
        (json!({ "uri": "file:///other/a.py", "uriBaseId": "SRC" }), "/other/a.py"),
        (json!({ "uri": "a.py", "uriBaseId": "%SRCROOT%" }), "a.py"),
        (json!({ "uri": "a.py", "uriBaseId": "CIRCLE" }), "a.py"),
        (json!({ "index": 0 }), "/r/listed.py"),
    ] {
        let place = json!({ "artifactLocation": artifact, "region": { "startLine": 3 } });
        let log = json!({ "runs": [{
            "originalUriBaseIds": bases,
            "artifacts": [{ "location": { "uri": "listed.py", "uriBaseId": "ROOT" } }],
            "results": [{
                "ruleId": "F401", "level": "error", "message": { "text": "unused" },
                "locations": [{ "physicalLocation": place }],
            }],
        }] });
        check(Sarif, &format!("{log:#}"), &[&format!("Error F401 {path}:3: unused")]);
    }
}

#[test]
fn sarif_results_fall_back_on_their_rule() {
    let rule = json!({
        "id": "R1",
        "defaultConfiguration": { "level": "note" },
        "messageStrings": { "default": { "text": "{0} hides {1}" } },
    });
    let log = json!({ "runs": [{ "tool": { "driver": { "rules": [rule] } }, "results": [
        { "ruleIndex": 0, "message": { "id": "default", "arguments": ["a", "b"] } },
        { "ruleId": "R2", "message": { "text": "kept" }, "suppressions": [{ "status": "rejected" }] },
        { "ruleId": "R2", "message": { "text": "suppressed" }, "suppressions": [{ "kind": "inSource" }] },
        { "ruleId": "R2", "message": { "text": "no fault" }, "kind": "pass" },
    ] }] });
    check(Sarif, &log.to_string(), &["Note R1 : a hides b", "Warning R2 : kept"]);
}

#[test]
fn checkstyle() {
    let report = r#"<?xml version="1.0" encoding="UTF-8"?>
<checkstyle version="8.36.1">
<file name="/r/A.java">
<error line="3" column="8" severity="error" message="Unused &apos;Map&apos;." source="c.imports.UnusedImportsCheck"/>
<error line="0" severity="warning" message="No newline."/>
<error line="4" severity="ignore" message="Hidden." source="Quiet"/>
</file>
</checkstyle>
"#;
    let unused = "Error UnusedImportsCheck /r/A.java:3: Unused 'Map'.";
    check(Checkstyle, report, &[unused, "Warning checkstyle /r/A.java: No newline."]);
}

#[test]
fn eslint() {
    let report = json!([{ "filePath": "/r/a.js", "errorCount": 1, "messages": [
        { "ruleId": "no-var", "severity": 1, "message": "Unexpected var.", "line": 2, "column": 1 },
        { "ruleId": null, "fatal": true, "severity": 2, "message": "Parsing error", "line": 5 },
    ] }]);
    let expected = ["Warning no-var /r/a.js:2: Unexpected var.", "Error eslint /r/a.js:5: Parsing error"];
    check(Eslint, &report.to_string(), &expected);
}

#[test]
fn ruff() {
    let report = json!([
        { "code": "F401", "filename": "/r/a.py", "location": { "column": 8, "row": 1 }, "message": "unused" },
        { "code": null, "filename": "/r/b.py", "location": { "column": 1, "row": 2 }, "message": "Expected" },
    ]);
    let expected = ["Error F401 /r/a.py:1: unused", "Error invalid-syntax /r/b.py:2: Expected"];
    check(Ruff, &format!("{report:#}"), &expected);
}

#[test]
fn mypy() {
    let output = r#"{"file": "a.py", "line": 3, "message": "Bad: error: x", "hint": null, "code": "assignment", "severity": "error"}
{"file": "b.py", "line": -1, "message": "Duplicate module", "hint": "See", "code": null, "severity": "error"}
c.py:7: error: invalid syntax  [syntax]
Found 3 errors in 3 files (errors prevented further checking)
"#;
    let expected = [
        "Error assignment a.py:3: Bad: error: x",
        "Error mypy b.py: Duplicate module",
        "Error syntax c.py:7: invalid syntax",
    ];
    check(Mypy, output, &expected);
}

#[test]
fn tsc() {
    let output = "\
app/(shop)/a.ts(2,7): error TS2322: Type 'A' is not assignable to type 'B'.
  Types of property 'x' are incompatible.
error TS2688: Cannot find type definition file for 'node'.
";
    let expected = [
        "Error TS2322 app/(shop)/a.ts:2: Type 'A' is not assignable to type 'B'.",
        "Error TS2688 : Cannot find type definition file for 'node'.",
    ];
    check(Tsc, output, &expected);
}

#[test]
fn cargo() {
    let span =
        |file, line| json!({ "file_name": file, "line_start": line, "byte_start": line, "is_primary": true });
    let said = |level, code, text, spans| {
        let message = json!({ "level": level, "code": code, "message": text, "spans": spans });
        json!({ "reason": "compiler-message", "message": message }).to_string()
    };
    let mut in_macro = span("/rustc/library/core/src/macros/mod.rs", 40);
    in_macro["expansion"] = json!({ "span": span("src/b.rs", 9) });
    let lint = said("warning", json!({ "code": "clippy::eq_op" }), "equal", json!([span("src/a.rs", 2)]));
    let output = [
        &lint,
        "printed by a macro",
        &lint,
        &said("error", json!(null), "mismatched", json!([in_macro])),
        &said("failure-note", json!(null), "For more information", json!([])),
        r#"{"reason": "build-finished", "success": false}"#,
    ];
    let expected = ["Warning clippy::eq_op src/a.rs:2: equal", "Error rustc src/b.rs:9: mismatched"];
    check(Cargo, &output.join("\n"), &expected);
}

#[test]
fn go_vet_on_either_stream() {
    let report = r#"{
	"m/p": {
		"printf": [
			{
				"posn": "/r/p/a.go:11:28",
				"message": "wrong type"
			}
		]
	}
}
"#;
    let unbuilt = "# m/q\nvet: q/b.go:9:48: undefined: c\n";
    let expected = ["Error compile q/b.go:9: undefined: c", "Error printf /r/p/a.go:11: wrong type"];
    check_streams(GoVet, report, unbuilt, &expected);
    check_streams(GoVet, "", &format!("# m/p\n{report}{unbuilt}"), &expected);
}

#[test]
fn a_pattern_reads_both_streams() {
    let expected = ["Warning SC1 a.sh:1: quote it", "Error SC2 b.sh:2: no end"];
    let (stdout, stderr) = ("a.sh:1: warning: quote it [SC1]\nchatter\n", "b.sh:2: fatal: no end [SC2]\n");
    check_streams(proto::Parser::Regex, stdout, stderr, &expected);
    for faulty in ["(?<path>.*)", "(?<path>.*)(?<message>"] {
        assert!(compile_pattern(faulty).is_err(), "{faulty}");
    }
}

#[test]
fn junit_of_pytest() {
    let report = r#"<?xml version="1.0" encoding="utf-8"?><testsuites name="pytest tests"><testsuite name="pytest">
<testcase classname="" name="tests.test_b"><error message="collection failure">b.py:1: in module
E   SyntaxError: invalid syntax</error></testcase>
<testcase classname="tests.test_a" name="test_ok[1]" time="0.001" />
<testcase classname="tests.test_a" name="test_sum"><failure message="assert -1 == 5&#10; + where">trace</failure></testcase>
<testcase classname="tests.test_a" name="test_later"><skipped type="pytest.skip" message="later" /></testcase>
</testsuite></testsuites>"#;
    let expected = [
        "NotLoaded tests.test_b: SyntaxError: invalid syntax",
        "Passed tests.test_a.test_ok[1]",
        "Failed tests.test_a.test_sum: assert -1 == 5",
        "Skipped tests.test_a.test_later",
    ];
    check(Junit, report, &expected);
}

#[test]
fn junit_of_surefire() {
    let report = r#"<testsuite name="shop.ATest" tests="2">
  <properties><property name="java.version" value="17"/></properties>
  <testcase name="adds" classname="shop.ATest"><error type="E"><![CDATA[java.lang.NullPointerException
	at shop.ATest.adds(ATest.java:5)]]></error></testcase>
  <testcase name="retried" classname="shop.ATest"><flakyFailure message="once"/></testcase>
</testsuite>"#;
    check(
        Junit,
        report,
        &["Failed shop.ATest.adds: java.lang.NullPointerException", "Passed shop.ATest.retried"],
    );
}

#[test]
fn jest_and_vitest() {
    let passed = json!({ "fullName": "keeps", "status": "passed", "failureMessages": [] });
    let report = json!({ "success": false, "testResults": [
        { "name": "a.test.js", "status": "failed", "message": "", "assertionResults": [
            { "fullName": " sums adds", "status": "failed", "failureMessages": ["Error: \x1b[2mnot 5\x1b[22m\n at"] },
            { "fullName": "later", "status": "todo", "failureMessages": null },
        ] },
        { "name": "b.test.js", "status": "failed", "assertionResults": [],
          "message": "  ● Test suite failed to run\n\n    Cannot find module 'abacus'" },
        { "name": "c.test.js", "status": "failed", "message": "afterAll threw", "assertionResults": [passed] },
    ] });
    let expected = [
        "Failed a.test.js > sums adds: Error: not 5",
        "Skipped a.test.js > later",
        "NotLoaded b.test.js: Cannot find module 'abacus'",
        "Failed c.test.js: afterAll threw",
        "Passed c.test.js > keeps",
    ];
    check(Jest, &report.to_string(), &expected);
}

#[test]
fn go_test() {
    let output = r##"{"ImportPath":"m/new [m/new.test]","Action":"build-output","Output":"# m/new\n"}
{"ImportPath":"m/new [m/new.test]","Action":"build-output","Output":"new/a.go:9:4: undefined: c\n"}
{"Action":"fail","Package":"m/new","FailedBuild":"m/new [m/new.test]"}
FAIL	m/old [build failed]
{"Action":"output","Package":"m/p","Test":"TestA","Output":"=== RUN   TestA\n"}
{"Action":"output","Package":"m/p","Test":"TestA","Output":"    a_test.go:6: not 5\n"}
{"Action":"fail","Package":"m/p","Test":"TestA","Elapsed":0}
{"Action":"pass","Package":"m/p","Test":"TestB/empty"}
{"Action":"skip","Package":"m/p","Test":"TestC"}
{"Action":"fail","Package":"m/p"}
{"Action":"output","Package":"m/q","Output":"panic: in init\n"}
{"Action":"fail","Package":"m/q"}
{"Action":"skip","Package":"m/untested"}
"##;
    let expected = [
        "NotLoaded m/new: new/a.go:9:4: undefined: c",
        "NotLoaded m/old",
        "Failed m/p.TestA: a_test.go:6: not 5",
        "Passed m/p.TestB/empty",
        "Skipped m/p.TestC",
        "Failed m/q: panic: in init",
    ];
    check(GoTest, output, &expected);
}

#[test]
fn a_go_test_that_ends_its_process_is_not_hidden_by_an_earlier_failure() {
    let output = r#"{"Action":"run","Package":"m/p","Test":"TestOld"}
{"Action":"fail","Package":"m/p","Test":"TestOld"}
{"Action":"run","Package":"m/p","Test":"TestExits"}
{"Action":"output","Package":"m/p","Test":"TestExits","Output":"no settings\n"}
{"Action":"fail","Package":"m/p"}
"#;
    check(GoTest, output, &["Failed m/p.TestOld", "Failed m/p.TestExits: no settings"]);
}

#[test]
fn libtest() {
    let stdout = "
running 3 tests
test tests::adds ... FAILED
test tests::later ... ignored, slow
test tests::refuses - should panic ... ok

failures:

---- tests::adds stdout ----

thread 'tests::adds' (12) panicked at src/lib.rs:16:9:
assertion failed

test result: FAILED. 1 passed; 1 failed; 1 ignored

running 1 test

running 1 test
test src/lib.rs - total (line 1) ... ok

test result: ok. 1 passed; 0 failed
";
    let stderr = "     Running unittests src/lib.rs (/c/debug/deps/shop-0123456789abcdef)
     Running tests/aborts.rs (/c/debug/deps/aborts-0123456789abcdef)
   Doc-tests shop
";
    let expected = [
        "Failed shop tests::adds: assertion failed",
        "Skipped shop tests::later",
        "Passed shop tests::refuses",
        "Failed aborts (test binary): it ended before its summary",
        "Passed src/lib.rs - total",
    ];
    check_streams(Libtest, stdout, stderr, &expected);
    check_console(stdout, stderr, &expected);
}

#[test]
fn quiet_libtest_on_the_console() {
    let stdout =
        "\nrunning 2 tests\n. 1/2\nadds --- FAILED\n\nfailures:\n\n---- adds stdout ----\nError: Full\n
test result: FAILED. 1 passed; 1 failed\n";
    check_console(stdout, "", &["Failed adds"]);
}

#[test]
fn pytest_on_the_console() {
    let stdout = "\
tests/test_a.py::test_ok[a b] PASSED                [ 50%]
ERROR this is a line of the captured log
=========== short test summary info ===========
FAILED tests/test_a.py::test_sum[1 - 2] - assert -1 == 5
ERROR tests/test_b.py
======= 1 failed, 1 passed, 1 error in 0.03s =======
";
    let expected = [
        "Failed tests/test_a.py::test_sum[1 - 2]: assert -1 == 5",
        "NotLoaded tests/test_b.py",
        "Passed tests/test_a.py::test_ok[a b]",
    ];
    check_console(stdout, "", &expected);
    check_console("..  [100%]\n2 passed in 0.01s\n", "", &[]);
}

#[test]
fn unittest_on_the_console() {
    let (double, single) = ("=".repeat(70), "-".repeat(70));
    let stderr = format!(
        "test_ok (a.A.test_ok) ... ok

{double}
ERROR: b (unittest.loader._FailedTest.b)
{single}
ImportError: Failed to import test module: b
ModuleNotFoundError: No module named 'abacus'

{double}
FAIL: test_sum (a.A.test_sum)
{single}
AssertionError: -1 != 5

{single}
Ran 3 tests in 0.001s
"
    );
    let expected = [
        "NotLoaded b (unittest.loader._FailedTest.b): ModuleNotFoundError: No module named 'abacus'",
        "Failed test_sum (a.A.test_sum): AssertionError: -1 != 5",
        "Passed test_ok (a.A.test_ok)",
    ];
    check_console("", &stderr, &expected);
}

#[test]
fn go_on_the_console() {
    let stdout = "\
--- FAIL: TestA (0.00s)
    --- FAIL: TestA/empty (0.00s)
FAIL
FAIL\tm/p\t0.007s
ok  \tm/q\t(cached)
--- FAIL: TestOld (0.00s)
exit status 1
FAIL\tm/r\t0.002s
FAIL\tm/s [setup failed]
";
    let expected =
        ["Failed m/p.TestA", "Failed m/p.TestA/empty", "Failed m/r", "Failed m/r.TestOld", "NotLoaded m/s"];
    check_console(stdout, "", &expected);
}

#[test]
fn tap_on_the_console() {
    let stdout =
        "TAP version 13\nok 1 - keeps\n    not ok 1 - adds\nok 2 - later # SKIP\nnot ok 3 - /r/b.test.js\n";
    check_console(stdout, "", &["Passed keeps", "Failed adds", "Skipped later", "NotLoaded /r/b.test.js"]);
}

#[test]
fn other_output_is_not_taken_for_tests() {
    for text in ["", "FAILED to connect\n", "ok 1 - looks like TAP\n", "Ran out of patience\n"] {
        assert_eq!(recognise(text, text), None, "{text}");
    }
}

#[test]
fn a_tools_name_for_a_file_becomes_the_repositorys() {
    let exists = |path: &RepoPath| ["a.py", "web/a.py", "web/src/b.ts", "lib/c.rs"].contains(&&*path.text());
    for (named, cwd, expected) in [
        ("/r/web/a.py", "", "web/a.py"),
        ("/r/web/../a.py", "web", "a.py"),
        ("a.py", "web", "web/a.py"),
        ("./src/b.ts", "web", "web/src/b.ts"),
        ("../a.py", "web", "a.py"),
        ("lib/c.rs", "lib", "lib/c.rs"),
        ("generated.ts", "web", "web/generated.ts"),
        ("../../a.py", "web", "../../a.py"),
        ("/root/a.py", "", "/root/a.py"),
        ("", "web", "."),
    ] {
        assert_eq!(locate(&named.into(), "/r", &cwd.into(), exists).text(), expected, "{named} in {cwd}");
    }
}

#[test]
fn a_windows_tool_names_files_in_its_own_ways() {
    let found = |named: &str| locate(&named.into(), r"C:\r", &"web".into(), |_| true).to_string();
    for named in [r"C:\r\web\src\a.ts", "c:/r/web/src/a.ts", "/C:/r/web/src/a.ts", r".\src\a.ts"] {
        assert_eq!(found(named), "web/src/a.ts", "{named}");
    }
    assert_eq!(found(r"D:\a.ts"), r"D:\a.ts");
}
