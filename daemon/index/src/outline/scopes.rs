//! Which scope a place in the text is in, and which binding a name has there.

use std::cmp::Reverse;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use tree_sitter::Node;

use super::marks::{Capture, Marks};
use super::{Def, Ex};
use crate::word::Word;

/// Of a name that a scope binds again and again, as many earlier bindings are tried.
const REBINDINGS_TRIED: usize = 8;

pub struct Scope<'a> {
    range: Range<usize>,
    parent: Option<usize>,
    /// The innermost definition that it is, or lies in.
    pub within: Option<Def>,
    /// Whether it is that definition, or else a block or a lambda.
    pub is_definition: bool,
    /// Whether its names end with it. Those of a file, module or type can be reached from outside.
    pub is_local: bool,
    /// The lambda that it is or lies in, with no definition between.
    pub lambda: Option<Node<'a>>,
}

/// Where a name gets its value.
#[derive(Clone)]
pub enum Origin<'a> {
    Known(Ex),
    Value(Node<'a>),
    Annotation(Node<'a>),
    Element(Box<Self>),
    Member(Box<Self>, Word),
    Handed(Node<'a>),
}

pub struct Binding<'a> {
    /// A use within this is one of an earlier binding, as on the right of `let x = x + 1`.
    pub declaration: Range<usize>,
    pub origins: Vec<Origin<'a>>,
    /// Its definition, unless it is local.
    pub definition: Option<Def>,
    /// Whether it is an import or a definition, or else a variable.
    pub is_item: bool,
}

pub struct Scopes<'a> {
    /// In the order of the text, the file first.
    all: Vec<Scope<'a>>,
    pub bindings: Vec<Binding<'a>>,
    /// Each list is sorted by where its declarations end.
    by_name: FxHashMap<(usize, Word), Vec<usize>>,
}

impl<'a> Scopes<'a> {
    /// The definitions get the numbers of their marks.
    pub fn new(marks: &Marks<'a>) -> Self {
        let bodies: FxHashSet<usize> = marks
            .definitions
            .iter()
            .flat_map(|mark| mark.parts(Capture::Body))
            .map(|body| body.id())
            .collect();
        let unnamed =
            marks.of(&[Capture::Block, Capture::Lambda]).filter(|it| !bodies.contains(&it.node.id()));
        let named = marks.definitions.iter().zip((0..).map(|number| Some(Def(number))));
        let mut marked: Vec<_> = named.chain(unnamed.map(|mark| (mark, None))).collect();
        marked.sort_by_cached_key(|(mark, _)| (mark.node.start_byte(), Reverse(mark.node.end_byte())));

        let file = Scope {
            range: 0..usize::MAX,
            parent: None,
            within: None,
            is_definition: true,
            is_local: false,
            lambda: None,
        };
        let mut scopes = Self { all: vec![file], bindings: Vec::new(), by_name: FxHashMap::default() };
        for (mark, def) in marked {
            let parent = scopes.at(mark.node);
            let is_shared = matches!(
                mark.capture,
                Capture::Type
                    | Capture::Interface
                    | Capture::Extension
                    | Capture::Module
                    | Capture::Namespace
            );
            scopes.all.push(Scope {
                range: mark.node.byte_range(),
                parent: Some(parent),
                within: def.or(scopes.all[parent].within),
                is_definition: def.is_some(),
                is_local: !is_shared,
                lambda: match mark.capture {
                    Capture::Lambda => Some(mark.node),
                    Capture::Block => scopes.all[parent].lambda,
                    _ => None,
                },
            });
        }
        scopes
    }

    /// The number of the innermost scope that holds the node, which may be the node's own.
    pub fn at(&self, node: Node) -> usize {
        let last = self.all.partition_point(|scope| scope.range.start <= node.start_byte()) - 1;
        self.outwards(last).find(|scope| node.end_byte() <= self.all[*scope].range.end).unwrap_or(0)
    }

    pub fn around(&self, node: Node) -> &Scope<'a> {
        self.get(self.at(node))
    }

    pub fn get(&self, scope: usize) -> &Scope<'a> {
        &self.all[scope]
    }

    /// The scope in which a definition stands.
    pub fn outside(&self, definition: Node, def: Def) -> usize {
        self.outwards(self.at(definition)).find(|scope| self.all[*scope].within != Some(def)).unwrap_or(0)
    }

    /// The scope of the nearest definition that passes `wanted`.
    pub fn of_enclosing(&self, node: Node, wanted: impl Fn(Def) -> bool) -> Option<usize> {
        let is_wanted = |scope: &Scope| scope.is_definition && scope.within.is_some_and(&wanted);
        self.outwards(self.at(node)).find(|scope| is_wanted(&self.all[*scope]))
    }

    fn outwards(&self, from: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(from), |scope| self.all[*scope].parent)
    }

    pub fn bind(&mut self, scope: usize, word: Word, binding: Binding<'a>) {
        let same_name = self.by_name.entry((scope, word)).or_default();
        let place =
            same_name.partition_point(|it| self.bindings[*it].declaration.end <= binding.declaration.end);
        same_name.insert(place, self.bindings.len());
        self.bindings.push(binding);
    }

    pub fn first_in(&self, scope: usize, word: Word) -> Option<usize> {
        self.by_name.get(&(scope, word))?.first().copied()
    }

    /// The local bindings that may give `word` its value at `node`, the likeliest first.
    pub fn locals(&self, word: Word, node: Node) -> Vec<usize> {
        let at = node.start_byte();
        let local = self.outwards(self.at(node)).filter(|scope| self.all[*scope].is_local);
        let mut hoisted = None;
        for same_name in local.filter_map(|scope| self.by_name.get(&(scope, word))) {
            let (before, after) =
                same_name.split_at(same_name.partition_point(|it| self.bindings[*it].declaration.end <= at));
            if !before.is_empty() {
                return before.iter().rev().take(REBINDINGS_TRIED).copied().collect();
            }
            // A closure, or a comprehension, may stand before the binding that it reads.
            let later = after.first().filter(|it| !self.bindings[**it].declaration.contains(&at));
            hoisted = hoisted.or(later.copied());
        }
        hoisted.into_iter().collect()
    }
}
