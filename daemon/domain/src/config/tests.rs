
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
    check("# new\nversion: 2\n", 2, "version 2 is unknown");
    check(&format!("{VALID}    - id: unit\n      argv: [a]\n"), 6, "another command has this id");
    check(&format!("{VALID}      cwd: ../up\n"), 6, "inside the repository");
    check(&format!("{VALID}      timeoutSeconds: 0\n"), 6, "between 1 and");
    check(&format!("{VALID}      paths: ['[']\n"), 6, "unclosed");
    check(&VALID.replace("[sleep, 1.10, true]", "[]"), 5, "must begin with a program");
    check(&VALID.replace("[sleep, 1.10, true]", "make test"), 5, "sequence");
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
