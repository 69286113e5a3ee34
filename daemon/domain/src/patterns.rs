//! Patterns: those of files in configuration, and the built-in regular expressions.

use globset::{GlobBuilder, GlobSet};
use proto::RepoPath;
use regex::Regex;

/// They read as they do in `.gitignore`.
#[derive(Debug, Clone, Default)]
pub struct Patterns(GlobSet);

impl Patterns {
    /// A pattern with no slash inside it matches at any depth, and a folder matches all below it.
    pub fn new(patterns: &[String]) -> Result<Self, globset::Error> {
        let mut set = GlobSet::builder();
        for pattern in patterns {
            let pattern = pattern.trim_end_matches('/');
            let anchored = match pattern.contains('/') {
                true => pattern.trim_start_matches("./").trim_start_matches('/').to_owned(),
                false => format!("**/{pattern}"),
            };
            for glob in [format!("{anchored}/**"), anchored] {
                set.add(GlobBuilder::new(&glob).literal_separator(true).build()?);
            }
        }
        set.build().map(Self)
    }

    /// For patterns of a configuration that has passed validation.
    pub fn validated(patterns: &[String]) -> Self {
        Self::new(patterns).unwrap_or_default()
    }

    pub fn matches(&self, path: &RepoPath) -> bool {
        self.0.is_match(&*String::from_utf8_lossy(path.as_bytes()))
    }
}

pub(crate) fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the built-in patterns are valid")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_read_like_gitignore() {
        for (pattern, path, expected) in [
            ("*.py", "a/b.py", true),
            ("src/*.py", "src/a/b.py", false),
            ("tests/**/*.py", "tests/b.py", true),
            ("vendor", "a/vendor/b.go", true),
            ("/vendor/", "a/vendor/b.go", false),
            ("/vendor/", "vendor/b.go", true),
        ] {
            let patterns = Patterns::new(&[pattern.into()]).unwrap();
            assert_eq!(patterns.matches(&path.into()), expected, "{pattern} on {path}");
        }
    }
}
