//! The reports of linters and type checkers.

use super::*;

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
