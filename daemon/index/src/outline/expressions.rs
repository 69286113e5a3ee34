//! Builds the expression of a syntax node, putting their values in the place of local variables.

use rustc_hash::FxHashMap;
use tree_sitter::Node;

use super::marks::{Capture, Mark};
use super::scopes::Origin;
use super::{Builder, Def, Ex, Expression};
use crate::languages::Modules;
use crate::word::{Word, is_name_byte};

/// Deeper than this an expression is unknown, which keeps the recursion bounded.
pub const DEEPEST: usize = 60;
/// Of a union's or a list's items, as many are kept.
const ALTERNATIVES: usize = 6;

#[derive(Default)]
pub struct Known {
    numbers: FxHashMap<Expression, Ex>,
    of_nodes: FxHashMap<usize, Ex>,
    of_bindings: FxHashMap<usize, Ex>,
}

impl<'a> Builder<'a> {
    pub(super) fn add(&mut self, expression: Expression) -> Ex {
        match expression {
            Expression::Unknown => Ex::default(),
            Expression::Call(inner)
            | Expression::Element(inner)
            | Expression::Container(inner)
            | Expression::Instance(inner)
            | Expression::Handed(inner)
            | Expression::Index(inner, _)
                if inner == Ex::default() =>
            {
                inner
            }
            _ => *self.expressions.numbers.entry(expression).or_insert_with(|| {
                self.outline.expressions.push(expression);
                Ex(self.outline.expressions.len() as u32 - 1)
            }),
        }
    }

    pub(super) fn either(&mut self, all: impl IntoIterator<Item = Ex>) -> Ex {
        let mut distinct = Vec::new();
        for one in all {
            if one != Ex::default() && !distinct.contains(&one) && distinct.len() < ALTERNATIVES {
                distinct.push(one);
            }
        }
        distinct.into_iter().reduce(|a, b| self.add(Expression::Either(a, b))).unwrap_or_default()
    }

    pub(super) fn expression(&mut self, node: Node<'a>, depth: usize) -> Ex {
        if let Some(known) = self.expressions.of_nodes.get(&node.id()) {
            return *known;
        }
        if depth > DEEPEST {
            return Ex::default();
        }
        let built = match self.marks.shape(node) {
            Some(mark) => self.shaped(mark, depth + 1),
            None => only_child(node).map(|child| self.expression(child, depth + 1)).unwrap_or_default(),
        };
        self.expressions.of_nodes.insert(node.id(), built);
        built
    }

    fn any_of(&mut self, nodes: impl Iterator<Item = Node<'a>>, depth: usize) -> Ex {
        let all: Vec<Ex> = nodes.take(ALTERNATIVES).map(|node| self.expression(node, depth)).collect();
        self.either(all)
    }

    fn shaped(&mut self, mark: &Mark<'a>, depth: usize) -> Ex {
        let inner = self.any_of(mark.parts(Capture::Inner), depth);
        let within = self.scopes.around(mark.node).within;
        let expression = match mark.capture {
            Capture::Word => return self.name(self.word_of(mark.node), mark.node, depth),
            Capture::Member => return self.member(mark, depth),
            Capture::Same => return inner,
            Capture::Require => return self.imported(mark, None),
            Capture::Part => Expression::Unknown,
            Capture::Path if mark.part(Capture::Argument).is_none() => {
                return self.path(mark.node, None, depth);
            }
            Capture::Path => Expression::Index(
                self.path(mark.node, None, depth),
                self.any_of(mark.parts(Capture::Argument), depth),
            ),
            Capture::Call => Expression::Call(self.callee(mark, depth)),
            Capture::Index => Expression::Index(inner, self.any_of(mark.parts(Capture::Argument), depth)),
            Capture::Element => Expression::Element(inner),
            Capture::Container if mark.part(Capture::Inner).is_some() => Expression::Container(inner),
            Capture::Container => {
                Expression::Container(self.any_of(mark.node.named_children(&mut mark.node.walk()), depth))
            }
            Capture::Instance => Expression::Instance(inner),
            Capture::This => within.map_or(Expression::Unknown, Expression::This),
            Capture::Super => within.map_or(Expression::Unknown, Expression::Super),
            _ => Expression::Literal,
        };
        self.add(expression)
    }

    pub(super) fn callee(&mut self, call: &Mark<'a>, depth: usize) -> Ex {
        match call.part(Capture::Callee) {
            Some(callee) => self.expression(callee, depth),
            None => self.member(call, depth),
        }
    }

    /// With no object, the name is one that no local variable can hide.
    fn member(&mut self, mark: &Mark<'a>, depth: usize) -> Ex {
        let Some(word) = mark.part(Capture::Name).map(|name| self.word_of(name)) else {
            return Ex::default();
        };
        let expression = match mark.part(Capture::Object) {
            Some(object) => Expression::Member(self.expression(object, depth), word),
            None => Expression::Name(word, self.scopes.around(mark.node).within),
        };
        self.add(expression)
    }

    pub(super) fn name(&mut self, word: Word, node: Node, depth: usize) -> Ex {
        let mut locals = self.scopes.locals(word, node);
        // In `order::parse(order)`, the first is a module, which no variable hides.
        let is_module = self.text.get(node.end_byte()..).is_some_and(|rest| rest.starts_with("::"));
        if is_module
            && self.rules.modules == Modules::Cargo
            && self.text_of(node).starts_with(char::is_lowercase)
        {
            locals.retain(|local| self.scopes.bindings[*local].is_item);
        }
        if locals.is_empty() {
            return self.add(Expression::Name(word, self.scopes.around(node).within));
        }
        // Where each branch of an `if` assigns it, the last may well be `None`.
        let values: Vec<Ex> = locals.iter().map(|binding| self.binding(*binding, depth)).collect();
        let is_informative =
            |value: &Ex| !matches!(self.outline[*value], Expression::Unknown | Expression::Literal);
        let latest = if self.rules.is_typed { None } else { values.iter().copied().find(is_informative) };
        latest.unwrap_or(values[0])
    }

    pub(super) fn binding(&mut self, binding: usize, depth: usize) -> Ex {
        if let Some(known) = self.expressions.of_bindings.get(&binding) {
            return *known;
        }
        // A binding that depends on itself finds this.
        self.expressions.of_bindings.insert(binding, Ex::default());
        let origins: Vec<_> =
            self.scopes.bindings[binding].origins.iter().take(ALTERNATIVES).cloned().collect();
        let values: Vec<Ex> = origins.iter().map(|origin| self.origin(origin, depth + 1)).collect();
        let value = self.either(values);
        self.expressions.of_bindings.insert(binding, value);
        value
    }

    fn origin(&mut self, origin: &Origin<'a>, depth: usize) -> Ex {
        let expression = match origin {
            Origin::Known(known) => return *known,
            Origin::Value(node) => return self.expression(*node, depth),
            Origin::Annotation(node) => Expression::Instance(self.expression(*node, depth)),
            Origin::Element(of) => Expression::Element(self.origin(of, depth)),
            Origin::Member(of, word) => Expression::Member(self.origin(of, depth), *word),
            Origin::Handed(lambda) => match self.marks.call_around(*lambda) {
                Some(call) => Expression::Handed(self.callee(call, depth)),
                None => Expression::Unknown,
            },
        };
        self.add(expression)
    }

    /// The same expression, as if it stood just outside a definition.
    pub(super) fn seen_from_outside(&mut self, expression: Ex, def: Def, depth: usize) -> Ex {
        let moved = match self.outline[expression] {
            _ if depth > DEEPEST => Expression::Unknown,
            Expression::Name(word, within) if within == Some(def) => {
                Expression::Name(word, self.outline[def].parent)
            }
            Expression::Member(of, word) => {
                Expression::Member(self.seen_from_outside(of, def, depth + 1), word)
            }
            Expression::Index(of, arguments) => {
                Expression::Index(self.seen_from_outside(of, def, depth + 1), arguments)
            }
            other => other,
        };
        self.add(moved)
    }

    /// `a.b`, `a::b` or `a\b`, after `start` if there is one.
    pub(super) fn path(&mut self, node: Node, start: Option<Ex>, depth: usize) -> Ex {
        let text = self.text_of(node);
        let Some(names) = segments(text) else { return Ex::default() };
        let mut chain = start.or_else(|| text.starts_with(['\\', ':']).then(|| self.add(Expression::Root)));
        for name in names {
            let word = self.rules.word(name);
            chain = Some(match chain {
                // In a list of imports, `self` is the prefix itself.
                Some(prefix) if name == "self" => prefix,
                Some(prefix) => self.add(Expression::Member(prefix, word)),
                None => self.name(word, node, depth),
            });
        }
        chain.unwrap_or_default()
    }
}

/// What an unmarked node stands for, such as the `a` of `(a)`, `&a` and `await a`.
pub fn only_child(node: Node) -> Option<Node> {
    (node.named_child_count() == 1).then(|| node.named_child(0)).flatten()
}

/// The names of a path, without their type arguments. Absent for any other text.
pub fn segments(text: &str) -> Option<Vec<&str>> {
    let (mut names, mut start, mut depth) = (Vec::new(), 0, 0_usize);
    for (at, byte) in text.bytes().chain([b' ']).enumerate() {
        if is_name_byte(byte) || byte == b'~' {
            continue;
        }
        if depth == 0 && start < at {
            names.push(&text[start..at]);
        }
        start = at + 1;
        match byte {
            b'<' | b'[' => depth += 1,
            b'>' | b']' => depth = depth.checked_sub(1)?,
            _ if depth > 0 || matches!(byte, b'.' | b':' | b'\\') || byte.is_ascii_whitespace() => {}
            _ => return None,
        }
    }
    (!names.is_empty() && names.len() <= DEEPEST).then_some(names)
}
