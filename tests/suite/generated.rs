//! Files derived from the code are committed, and cannot drift from it.

use std::fs;

use clap_markdown::MarkdownOptions;
use serde_json::{Value, json};

use crate::support::reference::Reference;
use crate::support::{Repo, assert_schema, finding, project};

#[track_caller]
fn assert_current(path: &str, expected: &str) {
    let path = project().join(path);
    if std::env::var_os("UPDATE_GENERATED").is_some() {
        fs::write(&path, expected).unwrap();
    }
    let is_current = fs::read_to_string(&path).is_ok_and(|committed| committed == expected);
    assert!(
        is_current,
        "{} is stale; run `UPDATE_GENERATED=1 cargo test --test suite generated`",
        path.display()
    );
}

#[test]
fn the_schemas_are_current() {
    let published = proto::schema::published();
    for (name, schema) in &published {
        assert_current(&format!("schemas/{name}.schema.json"), &format!("{:#}\n", schema.as_value()));
    }
    assert_eq!(fs::read_dir(project().join("schemas")).unwrap().count(), published.len());
}

#[test]
fn the_command_reference_is_current() {
    let options =
        MarkdownOptions::new().title("Commands".into()).show_footer(false).show_table_of_contents(false);
    let reference = clap_markdown::help_markdown_custom::<cli::arguments::Arguments>(&options);
    assert_current("docs/cli.md", &format!("{}\n", reference.trim_end()));
}

#[test]
fn the_configuration_reference_is_current() {
    let published = std::collections::BTreeMap::from_iter(proto::schema::published());
    let [repository, user] = ["repository-config", "user-config"].map(|name| published[name].as_value());
    let mut reference = Reference::new([&repository["$defs"], &user["$defs"]], true);
    let page = format!(
        "# Configuration keys\n\n[Configuration](configuration.md) says where the two files are, and which copy is \
         obeyed. `a.b` is the key `b` under `a`.\n\n## The repository's\n\n{}## The user's\n\n{}## Entries\n\n{}",
        reference.table(repository),
        reference.table(user),
        reference.types(),
    );
    assert_current("docs/keys.md", &format!("{}\n", page.trim_end()));
}

#[test]
fn the_method_reference_is_current() {
    let document = proto::schema::open_rpc();
    let mut reference = Reference::new([&document["components"]["schemas"]], false);
    let mut table = |parameters: Vec<&Value>| {
        let own = parameters.iter().filter_map(|one| Some((one["name"].as_str()?, one["schema"].clone())));
        let required = parameters.iter().filter(|one| one["required"] == true).map(|one| &one["name"]);
        reference.table(&json!({"properties": Value::from_iter(own), "required": Vec::from_iter(required)}))
    };
    let shared = table(document["components"]["contentDescriptors"].as_object().unwrap().values().collect());
    let methods = document["methods"].as_array().unwrap();
    let tables: Vec<String> =
        methods.iter().map(|method| table(method["params"].as_array().unwrap().iter().collect())).collect();

    let mut page = format!(
        "# RPC methods\n\n[Protocol](protocol.md) says how to call them, and what each audience means. \
         Every method takes these beside its own parameters:\n\n{shared}## Methods\n\n"
    );
    for (method, parameters) in methods.iter().zip(tables) {
        let [name, summary, audience] =
            ["name", "summary", "x-audience"].map(|key| method[key].as_str().unwrap());
        let reply = reference.kind(&method["result"]["schema"]);
        page += &format!("### `{name}`\n\n{summary} Audience: {audience}. Reply: {reply}.\n\n{parameters}");
    }
    assert_current("docs/rpc.md", &format!("{page}## Types\n\n{}\n", reference.types().trim_end()));
}

#[test]
fn the_code_reference_is_current() {
    let table = |codes: &[(&str, &str)]| {
        let rows: String =
            codes.iter().map(|(code, meaning)| format!("| `{code}` | {meaning} |\n")).collect();
        format!("| Code | Meaning |\n| --- | --- |\n{rows}")
    };
    let (errors, warnings) = (table(proto::Code::ALL), table(proto::WarningCode::ALL));
    let lead = "Programs branch on these. Later versions may add codes, and keep the meaning of each.";
    assert_current(
        "docs/codes.md",
        &format!("# Codes\n\n{lead}\n\n## Errors\n\n{errors}\n## Warnings and blind spots\n\n{warnings}"),
    );
}

/// Reports, evidence and errors are validated wherever a test receives one.
#[test]
fn real_documents_satisfy_their_schemas() {
    let command = json!({"id": "unit", "argv": ["true"], "onReview": true, "timeoutSeconds": 5});
    let repo = Repo::edited(std::slice::from_ref(&command));
    let review = repo.prepare(&["--requirement", "Pay once", "--acceptance-criterion", "One key"]);
    let submission = json!({
        "findings": [finding("f", "app.py", 2, "uuid4()")],
        "criteria": [{"id": "AC1", "verdict": "NOT_MET", "reason": "See f."}],
        "skipped": ["app.py"],
    });
    review.try_submit("test", &submission).reply();

    assert_schema("submission", &submission);
    assert_schema("bundle", &repo.json(&["bundle"]));
    assert_schema("context", &review.pages("test")[0]);
    assert_schema("evidence", &review.run("unit", &["--no-wait"]));
    assert_schema("report", &review.finalize());
    assert_schema("repository-config", &json!({"version": 1, "evidence": {"commands": [command]}}));
    assert_schema(
        "user-config",
        &json!({"reviewer": "main", "models": {"main": {"api": "openai", "model": "m"}}}),
    );
}
