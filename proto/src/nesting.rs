//! The TOML parsers bound brackets and the parts of a key separately. Their product is deep enough to overflow a stack.

use toml_parser::Source;
use toml_parser::lexer::TokenKind::{
    Comma, Dot, LeftCurlyBracket, LeftSquareBracket, Newline, RightCurlyBracket, RightSquareBracket,
};

use crate::limits::TOML_LEVELS;

/// To be asked before the text is parsed.
pub fn is_too_deep_toml(text: &str) -> bool {
    // For each open bracket, the one that closes it and the depth within it.
    let (mut open, mut depth) = (Vec::new(), 0);
    Source::new(text).lex().any(|token| {
        match (token.kind(), open.last().copied()) {
            (Dot, _) => depth += 1,
            (kind @ (LeftCurlyBracket | LeftSquareBracket), _) => {
                depth += 1;
                open.push((
                    if kind == LeftCurlyBracket { RightCurlyBracket } else { RightSquareBracket },
                    depth,
                ));
            }
            (kind, Some((closing, within))) if kind == closing => {
                open.pop();
                depth = within - 1;
            }
            (Comma, Some((_, within))) => depth = within,
            (Newline, None) => depth = 0,
            _ => {}
        }
        depth > TOML_LEVELS
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brackets_and_the_parts_of_keys_count_together() {
        let nested = |opening: &str, times| format!("a = {}1{}", opening.repeat(times), "}".repeat(times));
        for opening in ["{a.a.a.a = ", "{b = '}', a.a.a.a = ", "{ # }\nb.b = [1.5], a.a.a.a\n= "] {
            assert!(!is_too_deep_toml(&nested(opening, TOML_LEVELS / 4)), "{opening}");
            assert!(is_too_deep_toml(&nested(opening, TOML_LEVELS / 4 + 1)), "{opening}");
        }
    }

    #[test]
    fn length_is_not_depth() {
        assert!(!is_too_deep_toml(&"[[a.b]]\nc.d = {e = '{.'}\n".repeat(1000)));
        assert!(!is_too_deep_toml(&format!("a = [{}]", "1.5, {b.c = 1},\n".repeat(1000))));
    }
}
