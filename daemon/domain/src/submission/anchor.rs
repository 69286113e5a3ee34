//! Finds a quote in a frozen file.

use std::ops::RangeInclusive;

use proto::text::{shorten, some_of};

use crate::source::Source;

/// The lines on which a finding stands: those claimed if the quote is there, else the quote's only place.
/// Indentation and space at the ends of lines do not count. The error says why there is no such place.
pub fn locate(
    source: &Source,
    quote: &str,
    claimed: RangeInclusive<usize>,
) -> Result<RangeInclusive<usize>, String> {
    let quote = Trimmed::new(quote.trim().lines()).text;
    let further_lines = quote.matches('\n').count();
    // A reviewer may copy the frozen bytes, or the redacted form that its context showed.
    let forms = [Trimmed::new(source.lines()), Trimmed::new(source.shown().iter().map(String::as_str))];
    let last_line = source.shown().len();

    let earliest = claimed.start().saturating_sub(further_lines).max(1);
    let stands_there =
        |form: &Trimmed| form.find(&quote, earliest).is_some_and(|line| line <= *claimed.end());
    if forms.iter().any(stands_there) {
        return Ok(*claimed.start()..=last_line.min(*claimed.end()));
    }

    let places_in = |form: &Trimmed| -> Vec<usize> {
        std::iter::successors(form.find(&quote, 1), |line| form.find(&quote, line + 1)).take(50).collect()
    };
    let places = forms.iter().map(places_in).find(|places| !places.is_empty()).unwrap_or_default();
    let there = match source.shown().get(claimed.start() - 1) {
        Some(line) => format!("line {} reads `{}`", claimed.start(), shorten(line.trim(), 120)),
        None => format!("the file has {last_line} lines"),
    };
    match places[..] {
        [only] => Ok(only..=only + further_lines),
        [] => Err(format!("not found in the frozen file; {there}")),
        _ => Err(format!("stands at lines {}, but {there}; name the one you mean", some_of(places))),
    }
}

struct Trimmed {
    text: String,
    /// The offset in `text` of each line.
    starts: Vec<usize>,
}

impl Trimmed {
    fn new<'a>(lines: impl Iterator<Item = &'a str>) -> Self {
        let (mut text, mut starts) = (String::new(), Vec::new());
        for line in lines {
            if !starts.is_empty() {
                text.push('\n');
            }
            starts.push(text.len());
            text.push_str(line.trim());
        }
        Self { text, starts }
    }

    /// The first line, from `line` on, where the quote begins.
    fn find(&self, quote: &str, line: usize) -> Option<usize> {
        let from = *self.starts.get(line - 1)?;
        let offset = from + self.text[from..].find(quote)?;
        Some(self.starts.partition_point(|&start| start <= offset))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FILE: &str =
        "def charge():\r\n    key = uuid4()\r\n    send(key)\r\n    send(key)\r\nis\u{200B}ok\r\n";

    #[track_caller]
    fn check(quote: &str, claimed: RangeInclusive<usize>, expected: Result<RangeInclusive<usize>, &str>) {
        assert_eq!(locate(&Source::new(FILE.as_bytes()), quote, claimed), expected.map_err(String::from));
    }

    #[test]
    fn a_quote_at_its_line_stays() {
        check("uuid4()", 2..=2, Ok(2..=2));
        check("send(key)", 4..=4, Ok(4..=4));
        check("key = uuid4()\n\tsend(key)\n", 3..=3, Ok(3..=3));
        check("send(key)", 1..=99, Ok(1..=5));
        check("is<U+200B>ok", 5..=5, Ok(5..=5));
        check("is\u{200B}ok", 5..=5, Ok(5..=5));
    }

    #[test]
    fn a_quote_at_one_other_place_moves() {
        check("uuid4()", 1..=1, Ok(2..=2));
        check("uuid4()\nsend", 400..=400, Ok(2..=3));
    }

    #[test]
    fn any_other_quote_is_refused_with_what_stands_there() {
        check("uuid1()", 2..=2, Err("not found in the frozen file; line 2 reads `key = uuid4()`"));
        check(
            "send(key)",
            9..=9,
            Err("stands at lines 3, 4, but the file has 5 lines; name the one you mean"),
        );
    }
}
