//! A command's output: kept in bounded memory, and redacted before it is stored or streamed.

use std::collections::VecDeque;

use bstr::ByteSlice;
use proto::limits::{JOB_HEAD_BYTES, JOB_TAIL_BYTES, OUTPUT_END_BYTES};

use crate::secrets;

/// Held beyond each cut and then dropped, so that a secret lying across the cut is still recognised.
const MARGIN: usize = 8 * 1024;
const HELD: usize = OUTPUT_END_BYTES + MARGIN;
/// The longest line that a job's output keeps.
const LINE: usize = 256 * 1024;
/// What is held of the end of a job's output, for a reader who has fallen behind.
const SCROLLED: usize = 256 * 1024;

/// What must not be shown of a run: secrets, and the paths of this machine.
#[derive(Debug, Default)]
pub struct Disguise {
    /// Hidden along with whatever looks like a credential.
    pub known: Vec<String>,
    /// Folders and what stands for each, in the order in which they are replaced. An empty name makes
    /// paths relative.
    pub folders: Vec<(String, &'static str)>,
}

impl Disguise {
    pub fn apply(&self, text: &str) -> String {
        self.part(text, 0..text.len(), &secrets::find(text, &self.known))
    }

    fn part(&self, text: &str, part: std::ops::Range<usize>, found: &[secrets::Secret]) -> String {
        let redacted = secrets::redact_part(text, part, found);
        self.folders.iter().fold(redacted, |text, (folder, name)| rename(&text, folder, name))
    }
}

fn rename(text: &str, folder: &str, name: &str) -> String {
    let is_in_name = |c: char| c.is_alphanumeric() || matches!(c, '-' | '_' | '.' | '~');
    let (mut renamed, mut from) = (String::new(), 0);
    for (at, _) in text.match_indices(folder) {
        let after = &text[at + folder.len()..];
        if at < from
            || text[..at].ends_with(is_in_name)
            || after.trim_start_matches('.').starts_with(is_in_name)
        {
            continue;
        }
        let drops_slash = name.is_empty() && after.starts_with(std::path::is_separator);
        renamed.extend([&text[from..at], if name.is_empty() && !drops_slash { "." } else { name }]);
        from = at + folder.len() + usize::from(drops_slash);
    }
    renamed + &text[from..]
}

/// Releases output as it comes, but never a part that the next read could turn into a secret.
#[derive(Debug, Default)]
pub struct Trickle {
    held: Vec<u8>,
}

impl Trickle {
    pub fn push(&mut self, bytes: &[u8], disguise: &Disguise) -> String {
        self.held.extend(bytes);
        let line_after = |at: Option<usize>| at.map_or(0, |at| at + 1);
        let mut end = line_after(self.held.rfind_byte(b'\n'));
        // A private key is the one secret that spans lines.
        if let Some(begin) = self.held[..end].rfind("-----BEGIN ")
            && !self.held[begin..end].contains_str("-----END ")
            && end - begin < 2 * MARGIN
        {
            end = line_after(self.held[..begin].rfind_byte(b'\n'));
        }
        disguise.apply(&String::from_utf8_lossy(self.held.drain(..end).as_slice()))
    }

    pub fn finish(self, disguise: &Disguise) -> String {
        disguise.apply(&String::from_utf8_lossy(&self.held))
    }
}

/// A [`Trickle`] for a stream with no end. To stay in bounded memory, it drops the rest of a very long line.
#[derive(Debug, Default)]
pub struct EndlessTrickle {
    trickle: Trickle,
    is_dropping: bool,
}

impl EndlessTrickle {
    pub fn push(&mut self, mut bytes: &[u8], disguise: &Disguise) -> String {
        if self.is_dropping {
            let Some(end) = bytes.find_byte(b'\n') else { return String::new() };
            (bytes, self.is_dropping) = (&bytes[end + 1..], false);
        }
        let lines = self.trickle.push(bytes, disguise);
        if self.trickle.held.len() <= LINE + MARGIN {
            return lines;
        }
        self.is_dropping = true;
        let held = std::mem::take(&mut self.trickle.held);
        let text = String::from_utf8_lossy(&held);
        let start =
            disguise.part(&text, 0..text.floor_char_boundary(LINE), &secrets::find(&text, &disguise.known));
        format!("{lines}{start}[… the rest of the line is dropped …]\n")
    }

    pub fn finish(self, disguise: &Disguise) -> String {
        self.trickle.finish(disguise)
    }
}

/// The two ends of redacted output that is read while it grows. Positions count all that was ever pushed.
#[derive(Debug, Default)]
pub struct Scroll {
    head: String,
    tail: String,
    end: u64,
}

impl Scroll {
    pub fn push(&mut self, text: &str) {
        if self.head.len() as u64 == self.end {
            self.head += &text[..text.floor_char_boundary(JOB_HEAD_BYTES - self.head.len())];
        }
        self.end += text.len() as u64;
        self.tail += text;
        if self.tail.len() > 2 * SCROLLED {
            self.tail.drain(..self.tail.ceil_char_boundary(self.tail.len() - SCROLLED));
        }
    }

    pub fn end(&self) -> u64 {
        self.end
    }

    /// Without its middle, if it is long.
    pub fn after(&self, position: u64) -> String {
        let (position, tail_start) = (position.min(self.end), self.end - self.tail.len() as u64);
        let (text, offset) = match position.checked_sub(tail_start) {
            Some(offset) => (&self.tail, offset),
            None => (&self.head, position.min(self.head.len() as u64)),
        };
        let (rest, length) = (&text[text.ceil_char_boundary(offset as usize)..], self.end - position);
        if length <= (JOB_HEAD_BYTES + JOB_TAIL_BYTES) as u64 {
            return rest.into();
        }
        let head = &rest[..rest.floor_char_boundary(JOB_HEAD_BYTES)];
        let tail = &self.tail[self.tail.ceil_char_boundary(self.tail.len() - JOB_TAIL_BYTES)..];
        format!("{head}\n[… {} bytes dropped …]\n{tail}", length - (head.len() + tail.len()) as u64)
    }
}

#[derive(Debug, Default)]
pub struct Capture {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    total: u64,
}

/// What may be stored of one stream.
#[derive(Debug)]
pub struct Kept {
    pub text: String,
    pub truncated: bool,
}

impl Capture {
    pub fn push(&mut self, bytes: &[u8]) {
        self.total += bytes.len() as u64;
        let (for_head, for_tail) = bytes.split_at(bytes.len().min(HELD - self.head.len()));
        self.head.extend(for_head);
        self.tail.extend(for_tail);
        self.tail.drain(..self.tail.len().saturating_sub(HELD));
    }

    pub fn finish(mut self, disguise: &Disguise) -> Kept {
        self.head.extend(self.tail);
        let text = String::from_utf8_lossy(&self.head);
        let found = secrets::find(&text, &disguise.known);
        let dropped = self.total.saturating_sub(2 * OUTPUT_END_BYTES as u64);
        if dropped == 0 {
            return Kept { text: disguise.part(&text, 0..text.len(), &found), truncated: false };
        }
        let head = disguise.part(&text, 0..text.floor_char_boundary(OUTPUT_END_BYTES), &found);
        let tail_start = text.ceil_char_boundary(text.len() - OUTPUT_END_BYTES);
        let tail = disguise.part(&text, tail_start..text.len(), &found);
        Kept { text: format!("{head}\n[… {dropped} bytes dropped …]\n{tail}"), truncated: true }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kept(output: &str, known: &[String]) -> Kept {
        let mut capture = Capture::default();
        output.as_bytes().chunks(1000).for_each(|chunk| capture.push(chunk));
        capture.finish(&Disguise { known: known.into(), folders: Vec::new() })
    }

    #[test]
    fn output_up_to_the_limit_is_kept_whole() {
        let output = "é".repeat(OUTPUT_END_BYTES);
        let kept = kept(&output, &[]);
        assert!(!kept.truncated && kept.text == output);
    }

    #[test]
    fn the_head_and_the_tail_of_a_flood_are_kept() {
        let kept = kept(&format!("first{}last", "x".repeat(1_000_000)), &[]);
        assert!(kept.truncated && kept.text.starts_with("first") && kept.text.ends_with("last"));
        assert!(kept.text.contains(&format!("[… {} bytes dropped …]", 1_000_009 - 2 * OUTPUT_END_BYTES)));
    }

    #[test]
    fn no_way_of_splitting_the_reads_lets_a_secret_through() {
        let body = "Q7X2".repeat(16);
        let output = format!(
            "a swordfish-99 b\n-----BEGIN PRIVATE {0}-----\n{body}\n{body}\n-----END PRIVATE {0}-----\nAKIA{1} é",
            "KEY",
            &body[..16]
        );
        let disguise = Disguise { known: vec!["swordfish-99".into()], folders: Vec::new() };
        for size in 1..output.len() {
            let mut trickle = Trickle::default();
            let early: String =
                output.as_bytes().chunks(size).map(|read| trickle.push(read, &disguise)).collect();
            assert!(early.starts_with("a [REDACTED:passed-variable] b\n") && !early.contains("Q7X2"));
            assert_eq!(early + &trickle.finish(&disguise), disguise.apply(&output));
        }
    }

    #[test]
    fn an_endless_line_is_cut_with_no_half_of_a_secret() {
        let disguise = Disguise { known: vec!["swordfish-99".into()], folders: Vec::new() };
        let output = format!("{}swordfish-99{}\nnext\n", ".".repeat(LINE - 5), ".".repeat(LINE));
        let mut trickle = EndlessTrickle::default();
        let text: String =
            output.as_bytes().chunks(50_000).map(|read| trickle.push(read, &disguise)).collect();
        assert!(text.ends_with(".[REDACTED:passed-variable][… the rest of the line is dropped …]\nnext\n"));
    }

    #[test]
    fn a_scroll_gives_both_ends_from_any_position() {
        let (mut scroll, line) = (Scroll::default(), "é".repeat(500) + "\n");
        scroll.push("first");
        (0..1_000).for_each(|_| scroll.push(&line));
        scroll.push("last");
        assert!(scroll.after(0).starts_with("firsté"));
        assert_eq!([scroll.after(scroll.end() - 4), scroll.after(u64::MAX)], ["last", ""]);
        for position in (0..scroll.end() - 4).step_by(997) {
            let text = scroll.after(position);
            assert!(text.ends_with("last") && text.len() < JOB_HEAD_BYTES + JOB_TAIL_BYTES + 50);
        }
    }

    #[test]
    fn only_whole_folders_are_renamed() {
        let disguise =
            Disguise { known: Vec::new(), folders: vec![("/h/app".into(), ""), ("/h".into(), "~")] };
        assert_eq!(
            disguise.apply("/h/app/a.py:1 in /h/app, /h/app2 /x/h/app /h/.cargo"),
            "a.py:1 in ., ~/app2 /x/h/app ~/.cargo"
        );
    }

    #[test]
    fn no_half_of_a_secret_survives_a_cut() {
        let edge = ".".repeat(OUTPUT_END_BYTES - 5);
        let output = format!("{edge}swordfish-99{}swordfish-99{edge}", ".".repeat(500_000));
        let text = kept(&output, &["swordfish-99".into()]).text;
        assert!(!text.contains("sword") && !text.contains("-99"));
        assert_eq!(text.matches("[REDACTED:passed-variable]").count(), 2);
    }
}
