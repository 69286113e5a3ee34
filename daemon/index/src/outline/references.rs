//! Lists every place where a file names something that is not one of its local variables.

use rustc_hash::{FxHashMap, FxHashSet};
use tree_sitter::Node;

use super::expressions::{DEEPEST, only_child};
use super::marks::{Capture, Mark, Regions};
use super::{Builder, Ex, Expression, Reference, Usage, line_of};
use crate::word::Word;

impl<'a> Builder<'a> {
    /// `declared` holds the nodes that give something a name.
    pub(super) fn add_references(&mut self, mut declared: FxHashSet<usize>) {
        let marks = self.marks;
        let members = marks.expressions.iter().filter_map(|mark| mark.part(Capture::Name));
        declared.extend(members.map(|name| name.id()));
        let unread = marks.regions(&[Capture::Ignore, Capture::Tokens, Capture::Package]);
        let paths = marks.expressions.iter().filter(|mark| mark.capture == Capture::Path).map(|mark| {
            let length = self.text_of(mark.node).find('<').unwrap_or(mark.node.byte_range().len());
            mark.node.start_byte()..mark.node.start_byte() + length
        });
        let (paths, guarded) = (Regions::new(paths), marks.regions(&[Capture::Guarded]));
        let calls = self.called_nodes();

        for mark in marks.expressions.iter().filter(|mark| !unread.hold(mark.node)) {
            let is_in_path = paths.around(mark.node).is_some_and(|path| *path != mark.node.byte_range());
            if is_in_path || declared.contains(&mark.node.id()) {
                continue;
            }
            let usage = calls.get(&mark.node.id()).copied().unwrap_or(Usage::Read);
            let expression = match mark.capture {
                Capture::Call if mark.part(Capture::Callee).is_none() => self.callee(mark, 0),
                Capture::Word | Capture::Member | Capture::Path => self.expression(mark.node, 0),
                Capture::This | Capture::Super if usage != Usage::Read => self.expression(mark.node, 0),
                _ => continue,
            };
            let is_local = mark.capture == Capture::Word
                && self.outline.last_word(expression) != Some(self.word_of(mark.node));
            if !(is_local && usage == Usage::Read) {
                let at = mark.part(Capture::Name).unwrap_or(mark.node);
                self.refer(expression, at, usage, guarded.hold(at), mark.capture == Capture::Path);
            }
        }
        let mut scanned_to = 0;
        for mark in marks.of(&[Capture::Tokens]) {
            if mark.node.start_byte() >= scanned_to {
                scanned_to = mark.node.end_byte();
                self.add_token_references(mark.node);
            }
        }
        self.outline.references.sort_by_key(|reference| (reference.word, reference.line));
    }

    /// A path is a reference to each of its beginnings too, which have no nodes of their own.
    pub(super) fn refer(
        &mut self,
        mut expression: Ex,
        at: Node,
        mut usage: Usage,
        is_guarded: bool,
        is_path: bool,
    ) {
        let (line, within) = (line_of(at), self.scopes.around(at).within);
        for _ in 0..DEEPEST {
            let word = match self.outline[expression] {
                Expression::This(_) | Expression::Super(_) => Some(Word::CONSTRUCTOR),
                _ => self.outline.last_word(expression),
            };
            let reference = |word| Reference { word, expression, line, within, usage, is_guarded };
            self.outline.references.extend(word.map(reference));
            match self.outline[expression] {
                Expression::Member(start, _) if is_path => expression = start,
                _ => return,
            }
            usage = if usage == Usage::Import { usage } else { Usage::Read };
        }
    }

    /// The node that names what each call calls.
    fn called_nodes(&self) -> FxHashMap<usize, Usage> {
        let spreads: FxHashSet<usize> =
            self.marks.of(&[Capture::Spread]).map(|mark| mark.node.id()).collect();
        let count = |call: &Mark| {
            let list = call.part(Capture::Arguments)?;
            let mut cursor = list.walk();
            let mut arguments = list.named_children(&mut cursor).filter(|argument| !argument.is_extra());
            arguments.try_fold(0_u8, |sum, it| sum.checked_add(1).filter(|_| !spreads.contains(&it.id())))
        };
        let unwrap = |node: &Node<'a>| match self.marks.shape(*node) {
            Some(mark) if matches!(mark.capture, Capture::Same | Capture::Index) => mark.part(Capture::Inner),
            Some(_) => None,
            None => only_child(*node),
        };
        let calls = self.marks.expressions.iter().filter(|mark| mark.capture == Capture::Call);
        let named = calls.map(|call| {
            let callee = std::iter::successors(call.part(Capture::Callee), unwrap).last();
            (callee.unwrap_or(call.node).id(), Usage::Call(count(call)))
        });
        named.collect()
    }
}
