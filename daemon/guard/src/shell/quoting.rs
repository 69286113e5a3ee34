//! From the grammar's words, strings and here-documents to [`Part`]s.

use tree_sitter::Node as Syntax;

use super::limits::Unreadable;
use super::parse::{Parsed, Reader, children, named, parse};
use super::syntax::{Node, Part, Word};

impl Reader<'_> {
    pub(super) fn word(self, syntax: Syntax) -> Parsed<Word> {
        self.parts(syntax, false)
    }

    fn parts(self, syntax: Syntax, quoted: bool) -> Parsed<Word> {
        let (inner, text) = (self.deeper()?, self.text(syntax).trim_start());
        let within = |opening: usize| text.get(opening..text.len().saturating_sub(1)).unwrap_or_default();
        let part = match syntax.kind() {
            "command_name" | "concatenation" | "translated_string" => {
                let pieces = if syntax.kind() == "concatenation" { children(syntax) } else { named(syntax) };
                let parts: Parsed<Vec<Word>> =
                    pieces.iter().map(|&piece| inner.parts(piece, quoted)).collect();
                return Ok(parts?.into_iter().flatten().collect());
            }
            "string" => {
                return inner.interpolated(syntax, syntax.end_byte() - text.len() + 1, syntax.end_byte() - 1);
            }
            "raw_string" => Part::Quoted(within(1).into()),
            "ansi_c_string" => Part::Quoted(decode_escapes(within(2))),
            "simple_expansion" => {
                Part::Variable { name: text.trim_start_matches('$').into(), default: None, quoted }
            }
            "expansion" => inner.expansion(syntax, quoted)?,
            // The grammar takes `a` `b` for one command.
            "command_substitution" if text.starts_with('`') => {
                let commands: Parsed<_> =
                    backquoted(text).iter().map(|text| parse(text, inner.depth, self.effort)).collect();
                Part::Output { of: Node::Sequence(commands?), quoted }
            }
            "command_substitution" => Part::Output { of: inner.sequence(syntax)?, quoted },
            "process_substitution" => {
                Part::Process { of: inner.sequence(syntax)?, is_fed: text.starts_with('>') }
            }
            "arithmetic_expansion" | "brace_expression" | "array" => Part::Opaque(inner.sequence(syntax)?),
            "``" => Part::Bare(" ".into()),
            _ if text.contains('\\') => Part::Quoted(unescape(text, |_| true)),
            _ => Part::Bare(text.into()),
        };
        Ok(vec![part])
    }

    fn expansion(self, syntax: Syntax, quoted: bool) -> Parsed<Part> {
        let all = children(syntax);
        let variable = |name: Syntax, default| {
            let name = self.text(name).trim_end_matches("[@]").trim_end_matches("[*]").into();
            Part::Variable { name, default, quoted }
        };
        Ok(match all.get(1..all.len().saturating_sub(1)).unwrap_or_default() {
            &[name] if !self.text(name).contains(['$', '`']) => variable(name, None),
            &[name, operator, value] if matches!(operator.kind(), ":-" | "-" | ":=" | "=") => {
                variable(name, Some(self.parts(value, quoted)?))
            }
            &[name, operator] | &[name, operator, _]
                if matches!(operator.kind(), ":?" | "?") && !self.text(syntax).contains(['(', '`']) =>
            {
                variable(name, None)
            }
            _ => Part::Opaque(self.sequence(syntax)?),
        })
    }

    pub(super) fn document(self, body: Syntax, is_raw: bool) -> Parsed<Word> {
        if is_raw {
            return Ok(vec![Part::Quoted(self.text(body).into())]);
        }
        let mut word = self.interpolated(body, body.start_byte(), body.end_byte())?;
        // The grammar overlooks backquotes here. The shell runs them.
        for text in backquoted(self.text(body)) {
            match parse(&text, self.depth, self.effort) {
                // Most often Markdown, which the shell cannot run either.
                Err(Unreadable::Syntax) => {}
                commands => word.push(Part::Opaque(commands?)),
            }
        }
        Ok(word)
    }

    /// The text from `start` to `end`, and the expansions in it.
    fn interpolated(self, syntax: Syntax, mut start: usize, end: usize) -> Parsed<Word> {
        let literal =
            |start, end| Part::Quoted(unescape(self.between(start, end), |c| "$`\"\\\n".contains(c)));
        let mut word = Vec::new();
        for child in named(syntax).into_iter().filter(|child| !child.kind().ends_with("_content")) {
            word.push(literal(start, child.end_byte() - self.text(child).trim_start().len()));
            word.extend(self.parts(child, true)?);
            start = child.end_byte();
        }
        word.push(literal(start, end));
        Ok(word)
    }
}

/// What stands between each pair of backquotes.
fn backquoted(text: &str) -> Vec<String> {
    let mut is_escaped = false;
    let is_quote = |c| {
        let was_escaped = is_escaped;
        is_escaped = c == '\\' && !was_escaped;
        c == '`' && !was_escaped
    };
    let pieces: Vec<&str> = text.split(is_quote).skip(1).collect();
    pieces.chunks_exact(2).map(|pair| unescape(pair[0], |c| "$`\\".contains(c))).collect()
}

fn unescape(text: &str, is_escapable: impl Fn(char) -> bool) -> String {
    let mut plain = String::with_capacity(text.len());
    let mut rest = text.chars().peekable();
    while let Some(c) = rest.next() {
        match rest.next_if(|&next| c == '\\' && is_escapable(next)) {
            Some('\n') => {}
            escaped => plain.push(escaped.unwrap_or(c)),
        }
    }
    plain
}

/// As `$'…'` and `printf` do.
pub fn decode_escapes(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    let mut rest = text.chars().peekable();
    while let Some(c) = rest.next() {
        let (radix, digits, mut code) = match rest.next_if(|_| c == '\\') {
            Some('x') => (16, 2, 0),
            Some('u') => (16, 4, 0),
            Some(first @ '0'..='7') => (8, 2, u32::from(first) - u32::from('0')),
            Some('n') => (0, 0, u32::from('\n')),
            Some('t') => (0, 0, u32::from('\t')),
            other => (0, 0, u32::from(other.unwrap_or(c))),
        };
        for _ in 0..digits {
            if let Some(digit) =
                rest.next_if(|next| next.is_digit(radix)).and_then(|next| next.to_digit(radix))
            {
                code = code * radix + digit;
            }
        }
        plain.extend(char::from_u32(code));
    }
    plain
}
