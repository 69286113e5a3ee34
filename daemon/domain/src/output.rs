//! A command's output: kept in bounded memory, and redacted before it is stored or streamed.

use std::collections::VecDeque;

use bstr::ByteSlice;
use proto::limits::OUTPUT_END_BYTES;

use crate::secrets;

/// Held beyond each cut and then dropped, so that a secret lying across the cut is still recognised.
const MARGIN: usize = 8 * 1024;
const HELD: usize = OUTPUT_END_BYTES + MARGIN;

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
