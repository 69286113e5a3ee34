//! Edits text as a model asks for it. A model is shown neither carriage returns nor secrets.

const MARK: &str = "[REDACTED:";
/// More than any file that may be written has, in any encoding. Places times `new` could fill all memory.
const GROWN_BYTES: u64 = 4 * proto::limits::TEXT_BYTES;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Places {
    One,
    All,
}

/// Puts `new` where `old` stands, with the line ends of that place. An error says how to repair the call.
pub fn replace(text: &str, old: &str, new: &str, places: Places) -> Result<String, &'static str> {
    let [plain, old, new] = [text, old, new].map(|part| part.replace("\r\n", "\n"));
    if old.is_empty() {
        return Err("it exists, so `old` is needed");
    }
    match plain.find(&old) {
        None if old.contains(MARK) => return Err("`old` holds a redaction mark; edit around that line"),
        None => return Err("`old` does not stand there; copy it exactly, with its indentation"),
        first if places == Places::One && first != plain.rfind(&old) => {
            return Err("`old` stands there several times; take in more lines");
        }
        Some(_) => {}
    }
    // Where each line ends in `plain`, and where those do that lost a carriage return.
    let ends: Vec<usize> = plain.match_indices('\n').map(|(at, _)| at).collect();
    let returns: Vec<usize> =
        text.match_indices("\r\n").enumerate().map(|(lost, (at, _))| at - lost).collect();
    let in_text = |at: usize| at + returns.partition_point(|&end| end < at);
    let (mut edited, mut from, new_with_returns) = (String::new(), 0, new.replace('\n', "\r\n"));
    for (at, _) in plain.match_indices(&old) {
        let end = ends.get(ends.partition_point(|&end| end < at)).or(ends.last());
        let is_crlf = end.is_some_and(|end| returns.binary_search(end).is_ok());
        edited += &text[from..in_text(at)];
        edited += if is_crlf { &new_with_returns } else { &new };
        from = in_text(at + old.len());
        if edited.len() as u64 > GROWN_BYTES {
            return Err("it would grow too large; replace fewer places");
        }
    }
    Ok(edited + &text[from..])
}

/// A file may speak of such marks, so only one more than it had is refused.
pub fn refuse_marks(before: &str, after: &str) -> Result<(), &'static str> {
    if after.matches(MARK).count() > before.matches(MARK).count() {
        return Err(
            "the new text holds a redaction mark, which would replace the real text; edit around that line",
        );
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_place_keeps_its_line_ends() {
        for (text, old, new, expected) in [
            ("a\r\nb\r\nc\r\n", "a\nb", "x\ny\nz", "x\r\ny\r\nz\r\nc\r\n"),
            ("a\r\nb\r\n", "\nb", "\nx\nb", "a\r\nx\r\nb\r\n"),
            ("a\r\nb\r\n", "a\n", "", "b\r\n"),
            ("a\r\nb", "b", "b\nc", "a\r\nb\r\nc"),
            ("é\r\nb\né\n", "é", "x\ny", "x\r\ny\r\nb\nx\ny\n"),
            ("a\nb\n", "a\r\nb", "x\r\ny", "x\ny\n"),
        ] {
            assert_eq!(replace(text, old, new, Places::All).as_deref(), Ok(expected));
        }
    }

    #[test]
    fn places_that_overlap_are_several() {
        assert!(replace("}\n}\n}\n", "}\n}", "}", Places::One).unwrap_err().contains("several times"));
    }
}
