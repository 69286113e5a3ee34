//! Reads a unified diff as models write them, whose hunks' counts are often wrong or missing. A strict parser
//! would refuse those, or drop the lines beyond the count.

use proto::text::shorten;

const FILES: usize = 200;
/// Lines around a diff, and in Git's headers, that say nothing which matters here.
const IDLE: [&str; 8] = [
    "```",
    "diff ",
    "index ",
    "Index: ",
    "====",
    "similarity index ",
    "deleted file mode ",
    "new file mode 100644",
];
const UNSUPPORTED: [&str; 5] =
    ["old mode ", "new file mode ", "copy from ", "Binary files ", "GIT binary patch"];

/// A side that is absent is `/dev/null`.
#[derive(Debug, Default)]
pub struct FilePatch {
    pub from: Option<String>,
    pub to: Option<String>,
    pub hunks: Vec<Hunk>,
}

#[derive(Debug, Default)]
pub struct Hunk {
    /// Its first line in the old file, from 1, if it says so. One with no old lines comes after that line.
    pub line: Option<usize>,
    pub rows: Vec<(Row, String)>,
    /// Whether the file ends in a newline afterwards, if it says so.
    pub ends_in_newline: Option<bool>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Row {
    Kept,
    Removed,
    Added,
}

pub fn files(diff: &str) -> Result<Vec<FilePatch>, String> {
    let lines: Vec<&str> = diff.trim_start_matches('\u{FEFF}').lines().collect();
    let (mut files, mut rest) = (Vec::<FilePatch>::new(), &lines[..]);
    while let [line, after @ ..] = rest {
        let number = lines.len() - after.len();
        let fault = |cause: &str| format!("line {number} of the diff, `{}`, {cause}", shorten(line, 80));
        if let Some(file) = header(rest).or_else(|| rename(rest)) {
            if file.from.is_none() && file.to.is_none() {
                return Err(fault("names no file"));
            }
            // Git names a file that moves twice.
            files.pop_if(|last| last.hunks.is_empty() && (&last.from, &last.to) == (&file.from, &file.to));
            files.push(file);
            rest = &rest[2..];
            continue;
        }
        if line.starts_with("@@") {
            let file = files.last_mut().ok_or_else(|| fault("comes before `--- a/PATH` and `+++ b/PATH`"))?;
            let length = (0..after.len()).find(|&at| ends_hunk(&after[at..])).unwrap_or(after.len());
            file.hunks.push(hunk(line, &after[..length]));
            rest = &after[length..];
            continue;
        }
        if let Some(file) = empty_file(rest) {
            files.push(file);
        } else if !line.trim().is_empty() && !IDLE.iter().any(|idle| line.starts_with(idle)) {
            return Err(fault(match UNSUPPORTED.iter().any(|start| line.starts_with(start)) {
                true => "is about a mode, a copy or a binary file; do that with `run`",
                false => {
                    "is no header, and in no hunk; after `@@`, each line begins with a space, `-` or `+`"
                }
            }));
        }
        rest = after;
    }
    match files.len() {
        0 => Err("the diff names no file; begin it with `--- a/PATH` and `+++ b/PATH`".into()),
        1..=FILES => Ok(files),
        _ => Err(format!("the diff has more than {FILES} files")),
    }
}

fn header(lines: &[&str]) -> Option<FilePatch> {
    let [from, to, ..] = lines else { return None };
    let (from, to) = (name(from.strip_prefix("--- ")?), name(to.strip_prefix("+++ ")?));
    // A folder may well be named `a`, so each side has to have its own letter.
    let is_prefixed =
        from.iter().all(|from| from.starts_with("a/")) && to.iter().all(|to| to.starts_with("b/"));
    let [from, to] =
        [from, to].map(|side| side.map(|path| if is_prefixed { path[2..].into() } else { path }));
    Some(FilePatch { from, to, hunks: Vec::new() })
}

fn rename(lines: &[&str]) -> Option<FilePatch> {
    let [from, to, ..] = lines else { return None };
    let (from, to) = (name(from.strip_prefix("rename from ")?), name(to.strip_prefix("rename to ")?));
    Some(FilePatch { from, to, hunks: Vec::new() })
}

/// Git gives an empty file that comes or goes no `---` and `+++`.
fn empty_file(lines: &[&str]) -> Option<FilePatch> {
    let [first, mode, rest @ ..] = lines else { return None };
    let both = first.strip_prefix("diff --git ")?;
    let path = name(both.get(both.len() / 2 + 1..)?)?.strip_prefix("b/").map(String::from);
    let has_header = rest.iter().take(2).any(|line| line.starts_with("--- "));
    match mode.split_once(" file mode ").filter(|_| !has_header && path.is_some())?.0 {
        "new" => Some(FilePatch { to: path, ..FilePatch::default() }),
        _ => Some(FilePatch { from: path, ..FilePatch::default() }),
    }
}

/// A tab parts it from a date.
fn name(field: &str) -> Option<String> {
    let field = field.split('\t').next().unwrap_or_default().trim();
    let quoted = field.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    Some(quoted.map_or(field.into(), unescape)).filter(|name| name != "/dev/null")
}

/// Git writes the bytes beyond ASCII in octal.
fn unescape(quoted: &str) -> String {
    let (mut bytes, mut rest) = (Vec::new(), quoted.as_bytes());
    while let [first, after @ ..] = rest {
        let (byte, after) = match (first, after) {
            (b'\\', [a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', after @ ..]) => {
                ((a - b'0') * 64 + (b - b'0') * 8 + (c - b'0'), after)
            }
            (b'\\', [b't', after @ ..]) => (b'\t', after),
            (b'\\', [escaped, after @ ..]) => (*escaped, after),
            _ => (*first, after),
        };
        bytes.push(byte);
        rest = after;
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

fn ends_hunk(lines: &[&str]) -> bool {
    // A hunk may itself turn `-- x` into `++ y`. A header has a hunk after it, or else names what can only be a file.
    let is_header = header(lines).is_some()
        && (lines.get(2).is_some_and(|next| next.starts_with("@@"))
            || lines[0].starts_with("--- a/")
            || lines[..2].iter().any(|line| line.ends_with(" /dev/null")));
    is_header || !(lines[0].is_empty() || lines[0].starts_with([' ', '-', '+', '\\']))
}

fn hunk(opening: &str, lines: &[&str]) -> Hunk {
    let line = opening.strip_prefix("@@ -").and_then(|rest| rest.split([',', ' ']).next()?.parse().ok());
    let mut hunk = Hunk { line, ..Hunk::default() };
    // A blank line is context that lost its space, unless nothing follows it.
    let end = lines.iter().rposition(|line| !line.is_empty()).map_or(0, |last| last + 1);
    for line in &lines[..end] {
        let (sign, text) = line.split_at_checked(1).unwrap_or_default();
        match sign {
            "-" => hunk.rows.push((Row::Removed, text.into())),
            "+" => hunk.rows.push((Row::Added, text.into())),
            "\\" if matches!(hunk.rows.last(), Some((Row::Removed, _))) => {
                hunk.ends_in_newline = hunk.ends_in_newline.or(Some(true))
            }
            "\\" => hunk.ends_in_newline = Some(false),
            _ => hunk.rows.push((Row::Kept, text.into())),
        }
    }
    hunk
}
