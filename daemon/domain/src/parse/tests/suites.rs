//! The reports of test runners.

use super::*;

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
