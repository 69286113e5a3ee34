use serde_json::json;

use super::*;

fn server(syntax: Syntax) -> Settings {
    Settings::new(syntax).server(&["servers", NAME], json!({"command": NAME, "args": ["mcp"]}))
}

fn hook() -> Settings {
    let ours = json!({"hooks": [{"command": "agent-review hook"}]});
    Settings::new(Syntax::Json).item(&["hooks", "Stop"], ours, "agent-review hook")
}

fn value(syntax: Syntax, text: &str) -> Value {
    syntax.parse(text).unwrap().value()
}

/// Adds, adds again and removes, with no backup to fall back on.
#[track_caller]
fn round_trip(settings: &Settings, text: &str) -> String {
    let added = settings.added_to(text).unwrap();
    assert_ne!(added, text);
    assert_eq!(settings.added_to(&added).unwrap(), added);
    assert_eq!(settings.removed_from(&added, None).unwrap(), text, "{added}");
    added
}

#[test]
fn comments_order_and_line_ends_survive() {
    let cases = [
        (
            Syntax::Json,
            "{\n  // Mine\n  \"z\": 1.50,\n  \"servers\": {\n    \"b\": {} /* last */\n  },\n  \"a\": []\n}\n",
        ),
        (Syntax::Json, "{\n\t\"z\": 1,\n}"),
        (Syntax::Json5, "{\n  z: 'one', // Mine\n  servers: {\n    b: {},\n  },\n}\n"),
        (Syntax::Toml, "# Mine\nz = 0x10\n\n[servers.b]\ncommand = 'b' # last\n\n[a]\n"),
    ];
    for (syntax, text) in cases {
        let plain = round_trip(&server(syntax), text);
        assert_eq!(value(syntax, &plain)["servers"][NAME]["args"], json!(["mcp"]));
        let as_on_windows = |text: &str| format!("{BYTE_ORDER_MARK}{}", text.replace('\n', "\r\n"));
        assert_eq!(round_trip(&server(syntax), &as_on_windows(text)), as_on_windows(&plain));
    }
}

#[test]
fn toml_keeps_every_byte_where_it_stood() {
    let text = "a.x = 1\r\nb = 2\na.y = 3\n[servers.b]\n# args = ['off']\n\n[tui]\n# The end\n";
    assert!(round_trip(&server(Syntax::Toml), text).starts_with(text));
}

#[test]
fn half_an_emoji_is_no_obstacle() {
    round_trip(&server(Syntax::Json), "{\n  \"last\": \"cut \\ud83d\"\n}");
}

#[test]
fn what_the_user_adds_to_our_entry_stays() {
    let text = r#"{"servers": {"agent-review": {"command": "/old/agent-review", "env": {"A": "b"}}}}"#;
    let added = value(Syntax::Json, &server(Syntax::Json).added_to(text).unwrap());
    assert_eq!(added["servers"][NAME], json!({"command": NAME, "env": {"A": "b"}, "args": ["mcp"]}));
}

#[test]
fn a_hook_that_the_user_put_in_our_group_stays() {
    let text = r#"{"hooks": {"Stop": [{"hooks": [{"command": "agent-review hook"}, {"command": "mine"}]}]}}"#;
    assert_eq!(hook().added_to(text).unwrap(), text);
    let removed = value(Syntax::Json, &hook().removed_from(text, None).unwrap());
    assert_eq!(removed, json!({"hooks": {"Stop": [{"hooks": [{"command": "mine"}]}]}}));
}

#[test]
fn a_preference_of_the_users_is_neither_changed_nor_removed() {
    let settings = Settings::new(Syntax::Json).preference(&["git"], false.into());
    let original = "{\n  \"a\": 1\n}";
    let added = settings.added_to(original).unwrap();
    assert_eq!(settings.removed_from(&added, Some(original)).unwrap(), original);
    assert_eq!(settings.removed_from(&added, None).unwrap(), added);
    for text in [r#"{"git": true}"#, r#"{"git": false}"#] {
        assert_eq!(settings.added_to(text).unwrap(), text);
        assert_eq!(settings.removed_from(text, Some(text)).unwrap(), text);
    }
}

#[test]
fn an_empty_table_goes_only_if_we_made_it() {
    let (settings, original) = (server(Syntax::Json), r#"{"servers": {}}"#);
    let added = settings.added_to(original).unwrap();
    let left = |original| value(Syntax::Json, &settings.removed_from(&added, original).unwrap());
    assert_eq!((left(Some(original)), left(None)), (json!({"servers": {}}), json!({})));
}

#[test]
fn what_cannot_be_edited_safely_is_refused_with_its_cause() {
    let deep = format!(r#"{{"a": {}}}"#, "[".repeat(100_000));
    let cases = [
        (Syntax::Json, "{\n  \"a\": 1\n  \"b\": 2\n}", "line 2"),
        (Syntax::Json, "[]", "JSON object"),
        (Syntax::Json, r#"{"servers": []}"#, "`servers` is not an object"),
        (Syntax::Json, r#"{"servers": {}, "servers": {}}"#, "`servers` twice"),
        (Syntax::Json, r#"{"servers": {"agent-review": {"command": "other"}}}"#, "starts another program"),
        (Syntax::Json, &deep, "depth"),
        (Syntax::Toml, "a = 1\nkey = secret", "line 2 column 7"),
        (Syntax::Toml, &format!("a = {}1{}", "{a.a.a = ".repeat(50), "}".repeat(50)), "nests"),
        (Syntax::Toml, "servers = 1", "not in a table"),
    ];
    for (syntax, text, cause) in cases {
        let said = server(syntax).added_to(text).unwrap_err();
        assert!(said.contains(cause) && !said.contains("secret"), "{said}");
    }
}
