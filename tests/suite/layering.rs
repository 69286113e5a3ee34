//! Dependencies point one way.

use cargo_metadata::{DependencyKind, MetadataCommand};

/// Each crate of ours, and those of ours that it may use.
const LAYERS: &[(&str, &[&str])] = &[
    ("proto", &[]),
    ("migrations", &[]),
    ("home", &["proto"]),
    ("domain", &["proto"]),
    ("guard", &["proto"]),
    ("app", &["proto", "domain", "guard"]),
    ("adapters", &["proto", "domain", "app", "migrations"]),
    ("index", &["proto", "domain", "app"]),
    ("server", &["proto", "home", "domain", "app", "adapters", "index"]),
    ("rpc", &["proto", "home"]),
    ("mcp", &["proto", "rpc"]),
    ("hosts", &["proto", "home"]),
    ("agent", &["proto", "rpc", "mcp"]),
    ("shell", &["proto", "home", "rpc", "mcp", "agent"]),
    ("ui", &["proto", "rpc", "shell"]),
    ("cli", &["proto", "home", "rpc", "mcp", "hosts", "agent", "shell", "ui"]),
];

const WITHOUT_IO: [&str; 4] = ["proto", "domain", "guard", "app"];
const IO_CRATES: [&str; 7] = ["tokio", "rusqlite", "git2", "rustix", "hyper", "axum", "tempfile"];

#[test]
fn each_crate_uses_only_the_layers_below_it() {
    let metadata = MetadataCommand::new().current_dir(crate::support::project()).no_deps().exec().unwrap();
    assert_eq!(
        metadata.workspace_default_members.len(),
        LAYERS.len() + 1,
        "list every crate here and in `default-members`"
    );

    for package in &metadata.packages {
        let Some(name) = package.name.strip_prefix("agent-review-") else { continue };
        let (_, allowed) = LAYERS.iter().find(|(layer, _)| *layer == name).unwrap();
        assert!(!package.targets.iter().any(|target| target.is_bin()), "only the root package has binaries");
        for used in package.dependencies.iter().filter(|used| used.kind != DependencyKind::Development) {
            let is_allowed = match used.name.strip_prefix("agent-review-") {
                Some(ours) => allowed.contains(&ours),
                None => !(WITHOUT_IO.contains(&name) && IO_CRATES.contains(&used.name.as_str())),
            };
            assert!(is_allowed, "{name} must not depend on {}", used.name);
        }
    }
}
