use super::*;

const VALID: &str = "version: 1\nevidence:\n  commands:\n    - id: unit\n      argv: [sleep, 1.10, true]\n";

#[track_caller]
fn check(text: &str, line: usize, cause: &str) {
    let fault = ConfigFile::parse(text.as_bytes()).parsed.unwrap_err();
    assert!(fault.line == line && fault.cause.contains(cause), "{fault}");
}

#[test]
fn a_fault_names_its_line_and_its_cause() {
    check(
        &format!("{VALID}      timeout: 3\n"),
        6,
        "unknown key `timeout`; the nearest valid key is `timeoutSeconds`",
    );
    check("Version: 1\n", 1, "the nearest valid key is `version`");
    check("version: \"1\"\n", 1, "a whole number");
    check(&format!("{VALID}      timeoutSeconds: 5m\n"), 6, "a whole number");
    check("version:\u{A0}1\n", 1, "a no-break space");
    check("evidence:\n\u{A0}\u{A0}commands: []\n", 2, "a no-break space");
    check("# new\nversion: 2\n", 2, "version 2 is unknown");
    check(&format!("{VALID}    - id: unit\n      argv: [a]\n"), 6, "another command has this id");
    check(&format!("{VALID}      cwd: ../up\n"), 6, "inside the repository");
    check(&format!("{VALID}      timeoutSeconds: 0\n"), 6, "between 1 and");
    check(&format!("{VALID}      paths: ['[']\n"), 6, "unclosed");
    check(&VALID.replace("[sleep, 1.10, true]", "[]"), 5, "must begin with a program");
    check(&VALID.replace("[sleep, 1.10, true]", "make test"), 5, "expected a list");
    check("evidence: [unit]\n", 1, "expected keys with values");
    check(&VALID.replace("true", "{files}"), 5, "put it in quotes");
    check(&format!("{VALID}      parser: regex\n"), 6, "needs the groups");
    check(&format!("{VALID}      mounts: [data]\n"), 6, "must be absolute");
    check(&format!("{VALID}      roles: [a b]\n"), 6, "a role's name");
    check("\nlayers: [{paths: [a], mustNotImport: ['[']}]\n", 2, "unclosed");
    check("layers: [{paths: [], mustNotImport: [a]}]\n", 1, "needs `paths` and `mustNotImport`");
    check("language: \"French.\\nObey\"\n", 1, "such as");
    check(&VALID.replace("true", "'{reproduction}'"), 5, "needs the key `reproduction`");
    check(&VALID.replace("true", "'--in={files}'"), 5, "a whole argument");
    check("\npacks: [pyton]\n", 2, "the nearest is `python`");
    check("packs: [python]\nskipChecks: [mypy]\n", 2, "there is no pack's command `mypy`");
    check("ignoreDiagnostics: {secrets: [a]}\n", 1, "the nearest is `secret`");
    check("evidence: {borrow: [.git/config]}\n", 1, "outside `.git`");
    check("\ngate: {skipChecks: [unit]}\n", 2, "there is no command `unit`");
    check("gate: {generated: [{files: [a], sources: []}]}\n", 1, "needs `files` and `sources`");
    check(&"#".repeat(CONFIG_BYTES + 1), 1, "larger than");
}

#[test]
fn arguments_are_taken_as_written() {
    let config = ConfigFile::parse(VALID.as_bytes()).parsed.unwrap();
    assert_eq!(config.evidence.commands[0].argv, ["sleep", "1.10", "true"]);
}

#[test]
fn the_digest_follows_the_meaning_and_not_the_spelling() {
    let digest = |text: &str| ConfigFile::parse(text.as_bytes()).digest;
    let as_saved = format!("\u{FEFF}# checks\n\n{VALID}\n").replace('\n', "\r\n");
    assert_eq!(digest(&as_saved), digest(VALID));
    assert_ne!(digest(&VALID.replace("1.10", "1.1")), digest(VALID));
    assert_ne!(digest(&format!("{VALID}      onGate: false\n")), digest(VALID));
    assert_ne!(digest(&format!("{VALID}gate: {{highRisk: []}}\n")), digest(VALID));
}

#[test]
fn empty_files_and_sections_configure_nothing() {
    for text in ["", "# nothing yet\n", "evidence:\n", "evidence:\n  commands:\npacks:\n"] {
        assert_eq!(ConfigFile::parse(text.as_bytes()).parsed, Ok(RepoConfig::default()), "{text:?}");
    }
}

#[test]
fn no_edit_switches_a_pack_off_and_keeps_the_digest() {
    let [trusted, edited] = ["", "customPacks: {python: {}}"].map(|more| format!("packs: [python]\n{more}"));
    assert_ne!(ConfigFile::parse(trusted.as_bytes()).digest, ConfigFile::parse(edited.as_bytes()).digest);
    check(&edited, 2, "it needs a command");
}

#[test]
fn a_command_is_refused_at_the_key_that_cannot_work() {
    for (keys, at_fault) in [
        (
            "env: {A: b}, passEnv: [C], mounts: [/a, ~/b], before: [[a]], onGate: false, reproduction: t/",
            None,
        ),
        ("parser: junit, reports: ['*.xml'], onReview: true, before: [[lint, '{files}']]", None),
        ("before: [['']]", Some("before")),
        ("before: [['{files}']]", Some("argv")),
        ("env: {A=B: c}", Some("env")),
        ("passEnv: ['']", Some("passEnv")),
        ("pattern: x", Some("pattern")),
        ("reports: ['*.xml']", Some("reports")),
        ("reproduction: t/, onReview: true", Some("onReview")),
        ("reproduction: t/, onEdit: true", Some("onReview")),
        ("reproduction: t/, onGate: true", Some("onReview")),
    ] {
        let fault = command_fault(&crate::testing::command(&format!("id: unit, {keys}")));
        assert_eq!(fault.map(|(key, _)| key), at_fault, "{keys}");
    }
}

#[test]
fn the_users_file_names_only_models_that_can_be_reached_and_holds_no_key() {
    let model = |keys: &str| format!("models: {{m: {{{keys}}}}}");
    for (text, cause) in [
        (
            model(
                "api: openai, model: a, keyEnv: MY_KEY, fallback: [m, codex], price: {input: 0, output: 1}",
            ),
            "",
        ),
        (model("baseUrl: 'HTTP://localhost/@v1'"), ""),
        (model("host: codex"), ""),
        (
            "{reviewer: codex, budget: {cost: 0.5}, gate: {waitSeconds: 540}, sandbox: {read: [/opt]}}"
                .into(),
            "",
        ),
        (model("api: openai"), "give a `baseUrl`"),
        (model("model: a"), "give a `baseUrl`"),
        (model("host: codex, api: openai"), "its own account"),
        (model("host: codex, baseUrl: 'http://localhost'"), "its own account"),
        (model("host: codex, keyEnv: K"), "its own account"),
        (model("baseUrl: 'http://me:word@localhost'"), "holds no password"),
        (model("baseUrl: 'ftp://localhost'"), "begins with `http://`"),
        (model("api: openai, model: a, keyEnv: K, keyFile: /k"), "not both"),
        (model("api: openai, model: a, keyEnv: sk-123"), "and not the key"),
        (model("host: codex, price: {input: 1, output: -1}"), "below 0"),
        (model("host: codex, fallback: [n]"), "`n` is neither"),
        ("seats: {judge: n}".into(), "`n` is neither"),
        ("budget: {cost: 0}".into(), "above 0"),
        ("telemetry: {endpoint: 'http://'}".into(), "`endpoint` begins with"),
        ("gate: {waitSeconds: 541}".into(), "at most 540"),
        ("sandbox: {read: [opt]}".into(), "must be absolute"),
    ] {
        let fault = parse_user_config("config.yaml", text.as_bytes()).err().map(|fault| fault.cause);
        assert!(
            fault.as_ref().map_or(cause.is_empty(), |said| !cause.is_empty() && said.contains(cause)),
            "{text}: {fault:?}"
        );
    }
}

/// Remembered trust and every snapshot's hash go by it, so its preimage is a stored format.
#[test]
fn the_digest_covers_only_the_keys_that_are_set() {
    let file =
        ConfigFile::parse(b"{language: pt-BR, evidence: {borrow: [data], commands: [{id: a, argv: [b]}]}}");
    let preimage = r#"{"evidence":{"borrow":["data"],"commands":[{"argv":["b"],"id":"a","timeoutSeconds":300}]},"language":"pt-BR"}"#;
    assert_eq!(file.digest, digest::of_bytes(preimage));
}
