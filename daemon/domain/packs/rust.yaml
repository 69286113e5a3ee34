commands:
  - id: clippy
    description: Lint with clippy
    argv: [cargo, clippy, --offline, --workspace, --all-targets, --keep-going, --message-format, json]
    parser: cargo
    when: &cargo [{ file: Cargo.toml }]
    paths: ["*.rs", Cargo.toml, Cargo.lock, clippy.toml]
    roles: [correctness, security, architecture]
    onReview: true
    onEdit: true
    timeoutSeconds: 1800
  - id: test
    description: Run the tests with cargo
    argv: [cargo, test, --offline, --workspace, --no-fail-fast]
    parser: libtest
    when: *cargo
    paths: ["*.rs", Cargo.toml, Cargo.lock, tests/]
    roles: [correctness, test]
    onReview: true
    timeoutSeconds: 1800
  - id: reproduce
    description: Run one new integration test file
    argv: [cargo, test, --offline, --workspace, --test, "{reproductionName}"]
    parser: libtest
    when: *cargo
    reproduction: "**/tests/*.rs"
    timeoutSeconds: 1800
