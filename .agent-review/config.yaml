version: 1
packs: [generic, rust]
# The whole suite starts sandboxes of its own and takes many minutes, so `.ci/run` has it.
skipChecks: [rust.test, rust.reproduce]
evidence:
  commands:
    - id: format
      description: Check the formatting
      argv: [cargo, fmt, --all, --check]
      paths: ["*.rs", rustfmt.toml]
      onReview: true
      onEdit: true
    - id: unit
      description: The crates' own tests
      argv: [cargo, test, --offline, --locked, --lib, --no-fail-fast]
      parser: libtest
      paths: ["*.rs", Cargo.toml, Cargo.lock]
      onReview: true
      timeoutSeconds: 1800
    - id: suite
      description: The tests that drive the real programs
      argv: [cargo, test, --offline, --locked, --test, suite]
      parser: libtest
      timeoutSeconds: 3600
generated: [/schemas/, docs/cli.md, docs/codes.md, docs/keys.md, docs/rpc.md]
ignoreDiagnostics:
  secret: [tests/suite/samples/]
layers:
  - paths: [/proto/, daemon/domain/, daemon/guard/]
    mustNotImport: [tokio, rusqlite, git2]
    reason: The rules do no I/O
  - paths: [/client/]
    mustNotImport: [/daemon/]
    reason: Clients know the daemon only by its RPC methods
gate:
  highRisk: [migrations/sql/, daemon/adapters/src/sandbox/, daemon/guard/, proto/src/secrets.rs]
  generated:
    - files: [docs/codes.md]
      sources: [proto/src/warning.rs]
      rebuild: UPDATE_GENERATED=1 cargo test --test suite generated
