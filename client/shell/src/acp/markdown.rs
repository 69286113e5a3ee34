//! Text from files and commands, as Markdown that shows it and does nothing else.

use proto::text::visible;

/// One line.
pub fn escaped(line: &str) -> String {
    let mut escaped = String::with_capacity(line.len());
    for c in visible(line).chars() {
        if "\\`*_[]<>#|~&$".contains(c) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

/// One line for a field that is plain text to some editors and Markdown to others, so that an escape would not do.
pub fn label(line: &str) -> String {
    let mut label = String::with_capacity(line.len());
    for c in line.chars() {
        if (c == '[' && label.ends_with('!')) || (c.is_ascii_alphabetic() && label.ends_with('<')) {
            label.push(' ');
        }
        label.push(c);
    }
    visible(&label).into_owned()
}

pub fn quoted(text: &str) -> String {
    text.lines().map(|line| format!("> {}", escaped(line.trim()))).collect::<Vec<_>>().join("  \n")
}

pub fn fenced(text: &str) -> String {
    let (fence, lines) = (fence(text), text.lines().map(visible).collect::<Vec<_>>());
    format!("{fence}text\n{}\n{fence}", lines.join("\n"))
}

/// One that nothing in `text` can close.
pub fn fence(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(longest.max(2) + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_and_control_characters_are_only_shown() {
        assert_eq!(quoted("![a](b)\r\n<img>\x1b"), "> !\\[a\\](b)  \n> \\<img\\>\\<U+001B\\>");
        assert_eq!(fenced("```\n![a](b)\r\u{202e}"), "````text\n```\n![a](b)<U+000D><U+202E>\n````");
    }
}
