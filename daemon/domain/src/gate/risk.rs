//! Which changes are code, and which of those call for a review.

use std::sync::LazyLock;

use proto::text::{count, some_of};
use proto::{ChangedFile, FileKind, GateConfig, RepoPath};
use regex::Regex;

use crate::patterns::{Patterns, pattern};
use crate::purpose;

const REVIEW_FILES: usize = 3;

/// Whole words of a path, so that `author.py` is not one.
static HIGH_RISK: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?-u)^(?i:o?auth[nz2]?|authenticat(e|ion|or)|authori[sz](e|ation|er)|log(in|on)|signin|sso|saml|jwt|passwords?|credentials?|permissions?|payments?|payouts?|billing|refunds?|migrations?|migrate)$",
    )
});
/// The last capital of a run begins the next word, as in `JWTService`.
static WORDS: LazyLock<Regex> = LazyLock::new(|| pattern(r"([A-Z]*)([A-Z][a-z]+)|([a-z]+|[A-Z]+)"));
static DOCUMENT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i-u)\.(md|markdown|mdx|rst|adoc)$|(^|/)(?-i:README|LICEN[CS]E|COPYING|NOTICE|AUTHORS|CHANGES|CHANGELOG|NEWS)(-[a-z0-9]+)?(\.txt)?$|(^|/)docs?/(?u:.)*\.(txt|png|jpe?g|gif|svg|webp|pdf)$",
    )
});

pub fn is_documentation(file: &ChangedFile) -> bool {
    [&file.path, file.base_path()]
        .iter()
        .all(|path| DOCUMENT.is_match(&path.text()) && !purpose::is_manifest(path))
}

/// Why the change calls for a review, if it does.
pub fn review_cause(files: &[ChangedFile], config: &GateConfig) -> Option<String> {
    let code = || files.iter().filter(|file| !is_documentation(file));
    let configured = config.high_risk.as_deref().map(Patterns::validated);
    let is_risky = |path: &&RepoPath| match &configured {
        Some(patterns) => patterns.matches(path),
        None => WORDS
            .captures_iter(&path.text())
            .any(|words| words.iter().skip(1).flatten().any(|word| HIGH_RISK.is_match(word.as_str()))),
    };
    let risky = some_of(code().filter_map(|file| [&file.path, file.base_path()].into_iter().find(is_risky)));
    if !risky.is_empty() {
        return Some(format!("it touches a high-risk path ({risky})"));
    }
    let written = code()
        .filter(|file| !matches!(file.kind, FileKind::LockFile | FileKind::Generated | FileKind::Binary));
    let (written, least) = (written.count(), config.review_files.map_or(REVIEW_FILES, |n| n.get() as usize));
    (written >= least).then(|| format!("it changes {} of code", count(written, "file")))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::changed;

    fn is_due(paths: &[&str], config: &GateConfig) -> bool {
        review_cause(&Vec::from_iter(paths.iter().map(|path| changed(path, None, Some("x")))), config)
            .is_some()
    }

    #[test]
    fn risky_paths_and_wide_changes_call_for_a_review() {
        let usual = GateConfig::default();
        for path in [
            "src/auth/token.py",
            "PaymentService.java",
            "db/migrate/1.rb",
            "oauth2.go",
            "web/useAuth.ts",
            "JWTService.java",
            "OAuth2.cs",
            "APIAuth.go",
        ] {
            assert!(is_due(&[path], &usual), "{path}");
        }
        for path in ["src/author.py", "payload.rs", "docs/auth.md", "logging.py"] {
            assert!(!is_due(&[path], &usual), "{path}");
        }
        assert!(is_due(&["bin/news", "docs/conf.py", "docs/requirements.txt"], &usual));
        assert!(!is_due(&["a.py", "b.py", "README.md", "LICENSE-MIT", "docs/guide.txt"], &usual));
    }

    #[test]
    fn a_configured_list_replaces_the_usual_one() {
        let config = GateConfig { high_risk: Some(vec!["core/".into()]), ..GateConfig::default() };
        assert!(is_due(&["core/a.py"], &config) && !is_due(&["auth.py"], &config));
    }
}
