//! Small helpers for the words that the daemon and its clients both show.

use std::borrow::Cow;
use std::fmt::Display;
use std::sync::LazyLock;

use regex::Regex;

/// `1 file`, `2 files`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// `1,234,567`.
pub fn grouped(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

/// `a, b, c, d, e and 4 more`.
pub fn some_of<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    let mut items = items.into_iter();
    let shown: Vec<String> = items.by_ref().take(5).map(|item| item.to_string()).collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// The choice that `typed` is most likely a slip for.
pub fn nearest<'a>(typed: &str, choices: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = shorten(typed, 200).to_lowercase();
    let likeness = |choice: &str| strsim::jaro_winkler(&typed, &choice.to_lowercase());
    let scored = choices.into_iter().map(|choice| (likeness(choice), choice));
    scored.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, choice)| choice)
}

/// One line, with single spaces between its words.
pub fn unwrapped(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// At most `limit` characters, with an ellipsis where some were dropped.
pub fn shorten(text: &str, limit: usize) -> Cow<'_, str> {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", &text[..end]).into(),
        None => text.into(),
    }
}

/// Some tools colour their output even for a pipe, and a project may force them to.
pub fn without_colours(output: &str) -> Cow<'_, str> {
    static COLOUR: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\x1b(\[[0-9;]*m|\(B)").expect("the pattern is valid"));
    COLOUR.replace_all(output, "")
}

/// Characters that reorder the text around them, so that code reads differently from how it runs.
pub fn is_bidirectional_control(c: char) -> bool {
    matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

/// Characters that take no room on a screen.
pub fn is_invisible(c: char) -> bool {
    is_bidirectional_control(c)
        || matches!(c,
            '\u{AD}' | '\u{61C}' | '\u{115F}' | '\u{1160}' | '\u{180E}' | '\u{200B}'..='\u{200F}'
            | '\u{2028}' | '\u{2029}' | '\u{2060}'..='\u{2064}' | '\u{3164}' | '\u{FEFF}' | '\u{FFA0}'
            | '\u{E0000}'..='\u{E007F}' | '\u{E0100}'..='\u{E01EF}')
}

/// One line of someone else's text, made harmless to show: control and invisible characters are
/// spelled out, as in `<U+001B>`.
pub fn visible(line: &str) -> Cow<'_, str> {
    let hidden = |c: char| (c.is_control() && c != '\t') || is_invisible(c);
    if !line.contains(hidden) {
        return line.into();
    }
    let mut shown = String::with_capacity(line.len());
    for c in line.chars() {
        if hidden(c) {
            shown.push_str(&format!("<U+{:04X}>", u32::from(c)));
        } else {
            shown.push(c);
        }
    }
    shown.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_sequences_and_reordering_are_spelled_out() {
        assert_eq!(visible("a\x1b[2J\tb\u{202e}é\n"), "a<U+001B>[2J\tb<U+202E>é<U+000A>");
    }

    #[test]
    fn the_nearest_choice_ignores_case() {
        assert_eq!(nearest("TimeOut", ["id", "argv", "timeoutSeconds"]), Some("timeoutSeconds"));
    }

    #[test]
    fn long_lists_say_how_much_is_left() {
        assert_eq!(some_of(1..=7), "1, 2, 3, 4, 5 and 2 more");
        assert_eq!(some_of(1..=2), "1, 2");
    }
}
