//! What a file or a line is for, as far as its spelling tells.

use std::sync::LazyLock;

use proto::RepoPath;
use regex::Regex;

use crate::patterns::pattern;

pub fn is_test(path: &RepoPath) -> bool {
    TEST.is_match(&path.text())
}

pub fn is_source(path: &RepoPath) -> bool {
    SOURCE.is_match(&path.text())
}

pub fn is_manifest(path: &RepoPath) -> bool {
    MANIFEST.is_match(&path.text())
}

pub fn is_prose(path: &RepoPath) -> bool {
    PROSE.is_match(&path.text())
}

pub fn is_import(line: &str) -> bool {
    IMPORT.is_match(line)
}

static SOURCE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)\.(pyi?|[cm]?[jt]sx?|vue|svelte|html?|go|rs|java|kts?|scala|groovy|gradle|cs|[ch](c|h|pp|xx)?|mm?|swift|rb|php|p[lm]|lua|(ba|z)?sh|ps1|bat|cmd|sql|ya?ml|toml|json)$",
    )
});
static TEST: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(^|/)(tests?|specs?|__tests__|testdata)/|(^|/)(test_[^/]*|conftest\.py|tests?\.[a-z]+)$|([._-](test|spec)s?|[a-z0-9](Tests?|IT))\.[a-z]+$",
    )
});
static PROSE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\.(md|rst|txt|adoc)$"));
static MANIFEST: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(^|/)(Cargo\.toml|package\.json|pyproject\.toml|setup\.(py|cfg)|requirements[^/]*\.txt|go\.mod|pom\.xml|build\.gradle(\.kts)?|Gemfile|composer\.json|[^/]*\.csproj)$",
    )
});
static IMPORT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(import|from|use|pub use|mod|pub mod|using|package|#include|require)[ (]"));
