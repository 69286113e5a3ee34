//! Keeps the head and the tail of a command's output in bounded memory, and redacts both.

use std::collections::VecDeque;

use proto::limits::OUTPUT_END_BYTES;

use crate::secrets;

/// Held beyond each cut and then dropped, so that a secret lying across the cut is still recognised.
const MARGIN: usize = 8 * 1024;
const HELD: usize = OUTPUT_END_BYTES + MARGIN;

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

    /// `known` values are hidden along with whatever looks like a credential.
    pub fn finish(mut self, known: &[String]) -> Kept {
        self.head.extend(self.tail);
        let text = String::from_utf8_lossy(&self.head);
        let found = secrets::find(&text, known);
        let dropped = self.total.saturating_sub(2 * OUTPUT_END_BYTES as u64);
        if dropped == 0 {
            return Kept { text: secrets::redact_part(&text, 0..text.len(), &found), truncated: false };
        }
        let head = secrets::redact_part(&text, 0..text.floor_char_boundary(OUTPUT_END_BYTES), &found);
        let tail_start = text.ceil_char_boundary(text.len() - OUTPUT_END_BYTES);
        let tail = secrets::redact_part(&text, tail_start..text.len(), &found);
        Kept { text: format!("{head}\n[… {dropped} bytes dropped …]\n{tail}"), truncated: true }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kept(output: &str, known: &[String]) -> Kept {
        let mut capture = Capture::default();
        output.as_bytes().chunks(1000).for_each(|chunk| capture.push(chunk));
        capture.finish(known)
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
    fn no_half_of_a_secret_survives_a_cut() {
        let edge = ".".repeat(OUTPUT_END_BYTES - 5);
        let output = format!("{edge}swordfish-99{}swordfish-99{edge}", ".".repeat(500_000));
        let text = kept(&output, &["swordfish-99".into()]).text;
        assert!(!text.contains("sword") && !text.contains("-99"));
        assert_eq!(text.matches("[REDACTED:passed-variable]").count(), 2);
    }
}
