//! Paths as text. One that begins with a mark lies nobody knows where.

use glob::{MatchOptions, Pattern};

use crate::marks;

pub const WILDCARDS: [char; 3] = ['*', '?', '['];

pub fn is_unplaced(path: &str) -> bool {
    path.starts_with(marks::ALL)
}

/// `word` as seen from `folder`, without `.` and `..`.
pub fn join(folder: &str, word: &str) -> String {
    let word = if cfg!(windows) { native(word) } else { word.into() };
    let is_absolute =
        word.starts_with('/') || is_unplaced(&word) || (cfg!(windows) && word.get(1..2) == Some(":"));
    let whole = if is_absolute { word } else { format!("{folder}/{word}") };
    let mut parts = whole.split('/');
    let mut kept = vec![parts.next().unwrap_or_default()];
    for part in parts {
        match part {
            "" | "." => {}
            ".." if kept.len() > 1 => drop(kept.pop()),
            ".." => {}
            _ => kept.push(part),
        }
    }
    if kept == [""] { "/".into() } else { kept.join("/") }
}

/// Git's Bash writes `C:\a` as `/c/a`.
fn native(word: &str) -> String {
    match word.as_bytes() {
        [b'/', drive, b'/', ..] => format!("{}:{}", drive.to_ascii_uppercase() as char, &word[2..]),
        _ => word.replace('\\', "/"),
    }
}

pub fn name(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().unwrap_or_default()
}

pub fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(above, _)| if above.is_empty() { "/" } else { above })
}

/// The rest of `path`, if it is `folder` or lies below it.
pub fn below<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    let rest = path.strip_prefix(folder.trim_end_matches('/'))?;
    if rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}

pub fn is_within(path: &str, folder: &str) -> bool {
    below(path, folder).is_some()
}

/// For the tables, whose names have at most one `*`. Case is ignored, as some file systems do.
pub fn fits(name: &str, listed: &str) -> bool {
    let same = |part: Option<&str>, listed: &str| part.is_some_and(|part| part.eq_ignore_ascii_case(listed));
    let Some((start, end)) = listed.split_once('*') else { return name.eq_ignore_ascii_case(listed) };
    name.len() >= start.len() + end.len()
        && same(name.get(..start.len()), start)
        && same(name.get(name.len() - end.len()..), end)
}

pub fn fits_any(name: &str, table: &str) -> bool {
    table.split_ascii_whitespace().any(|listed| fits(name, listed))
}

/// Whether `path` is a path of the table, or lies below one.
pub fn begins_with_any(path: &str, table: &str) -> bool {
    table.split_ascii_whitespace().any(|listed| {
        let mut parts = path.split('/');
        listed.split('/').all(|listed| parts.next().is_some_and(|part| fits(part, listed)))
    })
}

/// The same, starting from any of its folders.
pub fn passes_any(path: &str, table: &str) -> bool {
    path.match_indices('/').any(|(at, _)| begins_with_any(&path[at + 1..], table))
}

/// A shell's pattern. Text of unknown value may be anything.
pub struct Glob(Pattern, MatchOptions);

impl Glob {
    pub fn new(pattern: &str) -> Self {
        let text = pattern.replace(marks::ALL, "*");
        // `**` comes from `find`, which sees hidden files too.
        let require_literal_leading_dot = !text.contains("**/");
        let options = MatchOptions {
            case_sensitive: true,
            require_literal_separator: true,
            require_literal_leading_dot,
        };
        // Matching backtracks, so a pattern with very many stars is taken to match everything.
        let pattern = Some(&text)
            .filter(|text| text.matches('*').count() <= 8)
            .and_then(|text| Pattern::new(text).ok());
        Self(pattern.or_else(|| Pattern::new("*").ok()).unwrap_or_default(), options)
    }

    pub fn matches(&self, path: &str) -> bool {
        self.0.matches_with(path, self.1)
    }

    /// The path, or one of the folders that it is in.
    pub fn covers(&self, path: &str) -> bool {
        self.matches(path) || path.match_indices('/').any(|(at, _)| self.matches(&path[..at]))
    }
}
