//! The file of dismissals: one a line, as `PATH ROLE FINGERPRINT REASON`. A line stands alone, in any order
//! and any number of times, so that keeping both sides is always a right merge.

use std::collections::BTreeMap;

use proto::limits::{DISMISSALS_BYTES, PROSE_CHARS};
use proto::text::{unwrapped, visible};
use proto::{Digest, Dismissal, DismissalFault, JudgedCode, RepoPath, Role, saved};

use crate::request::is_identifier;
use crate::secrets;

const HEADER: &str = "\
# Findings that Agent Review sets aside, for as long as their code stays the same.
# A line applies once it is on the trusted branch. Delete it to take it back.
# PATH ROLE FINGERPRINT REASON

";
const MOST_FAULTS: usize = 20;

#[derive(Debug, Default)]
pub struct File {
    /// Sorted, each once.
    pub entries: Vec<Dismissal>,
    pub faults: Vec<DismissalFault>,
    /// Absent if it could not be read at all.
    text: Option<String>,
}

impl File {
    pub fn parse(bytes: &[u8]) -> Self {
        if bytes.len() > DISMISSALS_BYTES {
            return Self::unreadable(saved::too_large(DISMISSALS_BYTES));
        }
        let text = saved::lossy_text(bytes).into_owned();
        let (mut entries, mut faults) = (BTreeMap::new(), Vec::new());
        for (line, number) in lines(&text).zip(1..) {
            match entry(line) {
                Ok(Some(entry)) => _ = entries.entry(entry.code.clone()).or_insert(entry),
                Err(cause) if faults.len() < MOST_FAULTS => {
                    faults.push(DismissalFault { line: Some(number), cause });
                }
                _ => {}
            }
        }
        Self { entries: entries.into_values().collect(), faults, text: Some(text) }
    }

    pub fn unreadable(cause: impl Into<String>) -> Self {
        Self { faults: vec![DismissalFault { line: None, cause: cause.into() }], ..Self::default() }
    }

    /// The text with `new` lines, each at its sorted place: two branches then seldom edit the same spot.
    /// Everything else stays as it was written. Absent if the file could not be read.
    pub fn with(&self, new: &[Dismissal]) -> Option<String> {
        let text = self.text.as_deref()?;
        let text = if text.trim().is_empty() { HEADER } else { text };
        let code = |line: &str| entry(line).ok().flatten().map(|entry| entry.code);
        let mut all: Vec<(Option<JudgedCode>, String)> =
            lines(text).map(|line| (code(line), line.into())).collect();
        for Dismissal { code, reason } in new {
            let before = all.iter().rposition(|(old, _)| old.as_ref().is_some_and(|old| old < code));
            let place = before.map_or_else(|| start_of_entries(&all), |index| index + 1);
            let reason = unwrapped(reason);
            all.insert(place, (Some(code.clone()), format!("{} {}", line_start(code), fitted(&reason))));
        }
        let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
        Some(all.into_iter().map(|(_, line)| line + line_end).collect())
    }
}

/// A line, up to its reason.
pub fn line_start(JudgedCode { path, role, fingerprint }: &JudgedCode) -> String {
    let path = path.text();
    if !path.starts_with(['"', '#', '<', '=', '>', '|'])
        && !path.contains(char::is_whitespace)
        && visible(&path) == path
    {
        return format!("{path} {role} {fingerprint}");
    }
    // Spaces too, since the line is copied from pages that would fold them.
    let escaped = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        ' ' if !path.contains("  ") => c.into(),
        _ if c.is_whitespace() || c.is_control() || proto::text::is_invisible(c) => {
            c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect()
        }
        _ => c.into(),
    };
    format!("\"{}\" {role} {fingerprint}", path.chars().map(escaped).collect::<String>())
}

/// Spelling out what is invisible can take a reason past the limit that it was given under.
fn fitted(reason: &str) -> String {
    visible(reason).chars().take(PROSE_CHARS).collect()
}

/// Above the first entry and the comment that belongs to it, but below a comment that opens the file.
fn start_of_entries(lines: &[(Option<JudgedCode>, String)]) -> usize {
    let Some(first) = lines.iter().position(|(code, _)| code.is_some()) else { return lines.len() };
    lines[..first].iter().rposition(|(_, line)| line.trim().is_empty()).map_or(first, |blank| blank + 1)
}

/// A merge can move a byte-order mark to any line.
fn lines(text: &str) -> impl Iterator<Item = &str> {
    let lines = text.lines().flat_map(|line| line.trim_end_matches('\r').split('\r'));
    lines.map(|line| line.trim_start_matches('\u{FEFF}'))
}

/// Nothing for a blank line or a comment. No cause quotes the line, which may hold anything.
fn entry(line: &str) -> Result<Option<Dismissal>, String> {
    let line = line.trim();
    if line.is_empty() || line.starts_with('#') {
        return Ok(None);
    }
    if ["<<<<<<<", "=======", ">>>>>>>", "|||||||"].iter().any(|marker| line.starts_with(marker)) {
        return Err("it is a conflict marker; delete it, and keep both sides".into());
    }
    let (path, rest) = path(line).ok_or("its path is neither a word nor a JSON string")?;
    let (role, rest) = word(rest);
    let (fingerprint, reason) = word(rest);
    let digits = fingerprint.strip_prefix("sha256:").unwrap_or_default();
    if !is_identifier(role) || digits.len() != 64 || !digits.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Err(
            "it is not `PATH ROLE FINGERPRINT REASON`, with `sha256:` and 64 digits as the third".into()
        );
    }
    if !(1..=PROSE_CHARS).contains(&reason.chars().count()) {
        return Err(format!("it needs a reason after the fingerprint, of at most {PROSE_CHARS} characters"));
    }
    let fingerprint = Digest::new(fingerprint.to_ascii_lowercase());
    let code = JudgedCode { path, role: Role::new(role), fingerprint };
    Ok(Some(Dismissal { code, reason: secrets::redact(reason).into_owned() }))
}

fn path(line: &str) -> Option<(RepoPath, &str)> {
    if !line.starts_with('"') {
        let (path, rest) = word(line);
        return Some((path.into(), rest));
    }
    let mut strings = serde_json::Deserializer::from_str(line).into_iter::<String>();
    let path = strings.next()?.ok()?;
    Some((path.into(), line[strings.byte_offset()..].trim_start()))
}

fn word(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace).map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::digest;

    fn dismissal(path: impl Into<RepoPath>) -> Dismissal {
        let code = JudgedCode { path: path.into(), role: Role::new("test"), fingerprint: digest::of(&1) };
        Dismissal { code, reason: "It is meant; see #4.".into() }
    }

    fn line(path: &str) -> String {
        format!("{} It is meant; see #4.", line_start(&dismissal(path).code))
    }

    #[test]
    fn any_path_is_read_back() {
        let odd = [
            "a b",
            "a  b",
            "#a",
            "\"a",
            "a\\b",
            "a\nb",
            "caf\u{e9}\u{a0}",
            "\u{FEFF}a",
            "\u{E0041}",
            "=======",
        ];
        for path in odd.map(RepoPath::from).into_iter().chain([RepoPath::from_bytes(*b"caf\xe9")]) {
            let written = [dismissal(path)];
            let read = File::parse(File::parse(b"").with(&written).unwrap().as_bytes());
            assert_eq!((&read.entries[..], &read.faults[..]), (&written[..], &[][..]));
        }
    }

    #[test]
    fn it_is_read_however_it_was_saved() {
        let text = format!("\u{FEFF}# Ours\r\n\r\n  {}\t\r\n\u{FEFF}{}\r{}", line("b"), line("a"), line("b"));
        let wide = |unit: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(unit).collect();
        for bytes in [text.clone().into_bytes(), wide(u16::to_le_bytes), wide(u16::to_be_bytes)] {
            let file = File::parse(&bytes);
            assert_eq!((file.entries, file.faults), (vec![dismissal("a"), dismissal("b")], vec![]));
        }
    }

    #[test]
    fn a_faulty_line_is_named_and_the_others_stand() {
        let unexplained = line_start(&dismissal("b").code);
        let text = format!("<<<<<<< ours\n{}\n{unexplained}\nc test sha256:12 Why\n\"d test", line("a"));
        let file = File::parse(text.as_bytes());
        assert_eq!(file.entries, [dismissal("a")]);
        assert_eq!(file.faults.iter().flat_map(|fault| fault.line).collect::<Vec<_>>(), [1, 3, 4, 5]);

        let large = File::parse(&vec![b'\n'; DISMISSALS_BYTES + 1]);
        assert_eq!((large.faults[0].line, large.with(&[])), (None, None));
    }

    #[test]
    fn new_lines_part_no_comment_from_its_entry() {
        let [a, b, c, d] = ["a", "b", "c", "d"].map(line);
        let file = File::parse(format!("# Top\r\n\r\n# On b\r\n{b}\r\n# On d\r\n{d}").as_bytes());
        assert_eq!(
            file.with(&[dismissal("c"), dismissal("a")]).unwrap(),
            format!("# Top\r\n\r\n{a}\r\n# On b\r\n{b}\r\n{c}\r\n# On d\r\n{d}\r\n")
        );
    }

    #[test]
    fn a_path_is_written_so_that_a_page_neither_folds_nor_hides_any_of_it() {
        for (path, written) in [
            ("a b", r#""a b""#),
            ("a  b", r#""a\u0020\u0020b""#),
            ("a\u{200B}", r#""a\u200b""#),
            ("a\u{A0}", r#""a\u00a0""#),
        ] {
            assert!(line(path).starts_with(&format!("{written} test ")), "{}", line(path));
        }
    }
}
