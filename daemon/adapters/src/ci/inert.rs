//! Someone else's text, for a forge's Markdown and its logs.
//!
//! Escapes are not enough there: mentions, references, links and emoji are found after Markdown is parsed,
//! in everything but code. So a word that could be one is set as code.

use std::sync::LazyLock;

use proto::text::{shorten, unwrapped, visible};
use regex::Regex;

use crate::markdown;

/// One line with no control character, and no command for GitHub's runner within it.
pub fn plain(raw: &str) -> String {
    visible(&unwrapped(raw)).replace("##[", "## [")
}

/// One line of Markdown, for anywhere but a table's cell. What its writer set in backticks stays code.
pub fn line(raw: &str) -> String {
    static PIECE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(\(?)`([^`]+)`([.,;:?!)]*)(?: |$)|[^ ]+"#).expect("a valid pattern"));
    let plain = plain(raw);
    let pieces = PIECE.captures_iter(&plain).enumerate().map(|(index, piece)| match piece.get(2) {
        Some(quoted) => format!("{}{}{}", &piece[1], code(quoted.as_str()), &piece[3]),
        None => word(&piece[0], index == 0),
    });
    pieces.collect::<Vec<_>>().join(" ")
}

fn word(word: &str, is_first: bool) -> String {
    if is_live(word) {
        let (word, stop) = word.split_at(word.trim_end_matches(['.', ',', ';']).len());
        format!("{}{stop}", code(word))
    } else if is_first {
        markdown::text(word)
    } else {
        // What opens a list does so only at the start.
        markdown::text(&format!("a {word}")).chars().skip(2).collect()
    }
}

/// At most `limit` characters of it, with its line breaks and its fenced code.
pub fn paragraphs(raw: &str, limit: usize) -> String {
    let shown = raw.lines().map(visible).collect::<Vec<_>>().join("\n");
    let shown = shorten(&shown, limit);
    let lines: Vec<&str> = shown.lines().collect();
    let is_fence = |line: &&str| line.trim().strip_prefix("```").is_some_and(|rest| !rest.contains(' '));
    let mut blocks = Vec::new();
    for (index, part) in lines.split(is_fence).enumerate().filter(|(_, part)| !part.is_empty()) {
        if index % 2 == 1 {
            blocks.push(fenced(part));
        } else {
            let paragraphs = part.split(|line| line.trim().is_empty()).filter(|lines| !lines.is_empty());
            blocks.extend(
                paragraphs.map(|lines| lines.iter().map(|raw| line(raw)).collect::<Vec<_>>().join("  \n")),
            );
        }
    }
    blocks.join("\n\n")
}

/// Always as `text`, since `suggestion` or `mermaid` would make a forge act. It starts a line whatever comes
/// before it, and its indent, which Markdown drops, hides each line from tools that read a comment's source.
fn fenced(lines: &[&str]) -> String {
    let body = lines.join("\n ").replace("##[", "## [");
    let fence = "`".repeat(markdown::longest_backticks(&body).max(2) + 1);
    format!("\n {fence}text\n {body}\n {fence}")
}

pub fn code(raw: &str) -> String {
    let plain = plain(raw);
    let fence = "`".repeat(markdown::longest_backticks(&plain) + 1);
    let pad = if plain.is_empty() || plain.contains('`') { " " } else { "" };
    format!("{fence}{pad}{plain}{pad}{fence}")
}

fn is_live(word: &str) -> bool {
    let mut pairs = word.chars().zip(word.chars().skip(1));
    let lowered = word.to_lowercase();
    // A slash begins one of GitLab's quick actions, which would run with the commenter's rights.
    word.starts_with('/')
        || ["www.", "gh-", "{+", "{-", "[+", "[-"].iter().any(|sign| {
            lowered.match_indices(sign).any(|(at, _)| !lowered[..at].ends_with(char::is_alphanumeric))
        })
        || pairs.any(|(sign, next)| match sign {
            '@' | '#' | ':' => true,
            '!' | '$' | '%' | '&' | '~' => next.is_alphanumeric() || next == '"',
            _ => false,
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_forge_would_act_on_is_code_and_the_rest_is_prose() {
        for (raw, shown) in [
            ("Note: a high-risk call - see 2. Stop!", "Note: a high-risk call - see 2. Stop!"),
            ("- ask @all about #1, !2 and GH-3", "\\- ask `@all` about `#1`, `!2` and `GH-3`"),
            ("/merge\n::error::x ##[group]y", "`/merge` `::error::x` `##` \\[group\\]y"),
            ("<b>*x*</b> [a](https://b.example)", "&lt;b&gt;\\*x\\*&lt;/b&gt; `[a](https://b.example)`"),
            ("`@a`@b www.b.example :tada:", "`` `@a`@b `` `www.b.example` `:tada:`"),
            ("call (`a <b> @c`), not `d", "call (`a <b> @c`), not \\`d"),
            ("&commat;a \u{1b}[2J", "`&commat;a` &lt;U+001B&gt;\\[2J"),
        ] {
            assert_eq!(line(raw), shown);
        }
    }

    #[test]
    fn fenced_code_keeps_its_shape_and_asks_for_nothing() {
        assert_eq!(
            paragraphs("So:\r\n- a\n```suggestion\nif a:\n    b = '```'\n```\nDone.\n\n```\n/merge", 100),
            "So:  \n\\- a\n\n\n ````text\n if a:\n     b = '```'\n ````\n\nDone.\n\n\n ```text\n /merge\n ```"
        );
    }
}
