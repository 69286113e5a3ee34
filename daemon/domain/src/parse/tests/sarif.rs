//! SARIF logs.

use super::*;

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
fn each_placeholder_of_a_sarif_message_is_filled_once() {
    let message = json!({ "text": "{0} hides {1}; rename {0} {2} {x", "arguments": ["{1}", "b"] });
    let log = json!({ "runs": [{ "results": [{ "message": message }] }] });
    check(Sarif, &log.to_string(), &["Warning sarif : {1} hides b; rename {1} {2} {x"]);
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
