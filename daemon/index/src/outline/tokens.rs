//! Finds chains of names and calls in a macro's text, which no grammar parses.

use std::sync::LazyLock;

use regex::Regex;
use tree_sitter::Node;

use super::{Builder, Ex, Expression, Reference, Usage, line_of};
use crate::word::{Word, is_name_byte};

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r##"(?s)r#+".*?"#+|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'|//[^\n]*|/\*.*?\*/|\$?\w+|::|->|\.\.|\S"##,
    )
    .expect("the pattern is valid")
});

impl Builder<'_> {
    pub(super) fn add_token_references(&mut self, node: Node) {
        let text = self.text_of(node);
        let within = self.scopes.around(node).within;
        let mut tokens = TOKEN.find_iter(text).peekable();
        let (mut line, mut counted) = (line_of(node), 0);
        // The chain so far, and for each open bracket the chain that goes on after it.
        let (mut chain, mut suspended): (Option<Ex>, Vec<Option<Ex>>) = (None, Vec::new());
        let mut is_member = false;
        while let Some(token) = tokens.next() {
            let (spelling, follows_dot) = (token.as_str(), std::mem::take(&mut is_member));
            match spelling {
                "." | "::" | "->" => is_member = true,
                "(" => suspended.push(chain.take().map(|callee| self.add(Expression::Call(callee)))),
                "[" => suspended.push(chain.take().map(|list| self.add(Expression::Element(list)))),
                ")" | "]" => chain = suspended.pop().flatten(),
                "?" => chain = chain.map(|result| self.add(Expression::Element(result))),
                "self" | "Self" if !follows_dot => chain = within.map(|def| self.add(Expression::This(def))),
                "await" | "!" => {}
                _ if spelling.bytes().all(is_name_byte) => {
                    let word = Word::of(if spelling == "$crate" { "crate" } else { spelling });
                    let expression = match follows_dot {
                        true => self.add(Expression::Member(chain.unwrap_or_default(), word)),
                        false => self.name(word, node, 0),
                    };
                    chain = Some(expression);
                    line += text[counted..token.start()].matches('\n').count() as u32;
                    counted = token.start();
                    let next = tokens.peek().map(regex::Match::as_str);
                    // A bare word may be anything to a macro, so only a call or a path counts as a use.
                    if self.outline.last_word(expression) == Some(word)
                        && (follows_dot || matches!(next, Some("(" | "::" | "." | "!")))
                    {
                        let usage =
                            if matches!(next, Some("(" | "!")) { Usage::Call(None) } else { Usage::Read };
                        let reference =
                            Reference { word, expression, line, within, usage, is_guarded: false };
                        self.outline.references.push(reference);
                    }
                }
                _ => chain = None,
            }
        }
    }
}
