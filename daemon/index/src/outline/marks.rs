//! Runs a language's queries, and sorts what they capture. `queries/README.md` explains each capture.

use std::ops::{ControlFlow, Range};
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;
use strum::EnumString;
use tree_sitter::{
    Node, ParseOptions, Parser, Query, QueryCursor, QueryCursorOptions, StreamingIterator, Tree,
};

use super::Need;
use crate::languages::Language;

/// For one file. Real ones take milliseconds, but recovery from errors has no bound of its own.
const PATIENCE: Duration = Duration::from_secs(10);
/// Real code stays below a hundred levels, and the cost of a query grows with the square of the depth.
const DEEPEST: u32 = 500;
const EXPRESSIONS_BEFORE_LAMBDA: usize = 200;

/// The groups are told apart by their order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Capture {
    // Definitions.
    Function,
    Method,
    Constructor,
    Property,
    Test,
    Type,
    Interface,
    Extension,
    Module,
    Namespace,
    // What the definition around them has.
    Supertype,
    Returns,
    Return,
    Public,
    Private,
    Abstract,
    Open,
    Decorator,
    TestDecorator,
    FixtureDecorator,
    PropertyDecorator,
    // Bindings.
    Variable,
    Reassigned,
    Field,
    Receiver,
    Injected,
    Parameter,
    OptionalParameter,
    RestParameter,
    Import,
    ImportAll,
    ImportDefault,
    ImportPackage,
    Package,
    // Regions.
    Block,
    Lambda,
    Prefix,
    Deferred,
    Guarded,
    Tokens,
    Spread,
    Ignore,
    // Expressions.
    Word,
    Path,
    Member,
    Call,
    Index,
    Element,
    Container,
    Part,
    Require,
    Same,
    Instance,
    This,
    Super,
    Literal,
    // The parts of any of these.
    Name,
    Owner,
    Body,
    Value,
    Elements,
    Annotation,
    Source,
    Alias,
    Object,
    Callee,
    Arguments,
    Argument,
    Inner,
    Relative,
}

/// A captured node, with the other captures of its match.
pub struct Mark<'a> {
    pub node: Node<'a>,
    pub capture: Capture,
    pattern: usize,
    parts: Vec<(Capture, Node<'a>)>,
}

impl<'a> Mark<'a> {
    pub fn part(&self, wanted: Capture) -> Option<Node<'a>> {
        self.parts(wanted).next()
    }

    pub fn parts(&self, wanted: Capture) -> impl Iterator<Item = Node<'a>> {
        self.parts.iter().filter(move |(capture, _)| *capture == wanted).map(|(_, node)| *node)
    }

    /// From the first of its captures to the last.
    pub fn extent(&self) -> Range<usize> {
        let ranges = self.parts.iter().map(|(_, node)| node.byte_range());
        ranges.fold(self.node.byte_range(), |all, one| all.start.min(one.start)..all.end.max(one.end))
    }

    /// How much it says of a binding.
    pub fn detail(&self) -> (bool, usize) {
        (self.capture == Capture::Receiver, self.parts.len())
    }

    pub fn need(&self) -> Need {
        match self.capture {
            Capture::OptionalParameter => Need::Optional,
            Capture::RestParameter => Need::Rest,
            _ if self.part(Capture::Receiver).is_some() => Need::Receiver,
            _ => Need::Required,
        }
    }
}

/// Each list is in the order of the text, outer nodes first.
#[derive(Default)]
pub struct Marks<'a> {
    /// One for each node.
    pub definitions: Vec<Mark<'a>>,
    /// One for each node.
    pub expressions: Vec<Mark<'a>>,
    shapes: FxHashMap<usize, usize>,
    others: Vec<Mark<'a>>,
}

impl<'a> Marks<'a> {
    pub fn shape(&self, node: Node) -> Option<&Mark<'a>> {
        self.shapes.get(&node.id()).map(|index| &self.expressions[*index])
    }

    pub fn of(&self, wanted: &[Capture]) -> impl Iterator<Item = &Mark<'a>> {
        self.others.iter().filter(|mark| wanted.contains(&mark.capture))
    }

    /// The call that a lambda is passed to.
    pub fn call_around(&self, lambda: Node) -> Option<&Mark<'a>> {
        let before = self.expressions.partition_point(|mark| mark.node.start_byte() < lambda.start_byte());
        let near = self.expressions[..before].iter().rev().take(EXPRESSIONS_BEFORE_LAMBDA);
        near.into_iter()
            .find(|mark| mark.capture == Capture::Call && lambda.end_byte() <= mark.node.end_byte())
    }

    pub fn regions(&self, wanted: &[Capture]) -> Regions {
        Regions::new(self.of(wanted).map(|mark| mark.node.byte_range()))
    }
}

/// Stretches of the text, none inside another.
pub struct Regions(Vec<Range<usize>>);

impl Regions {
    pub fn new(ranges: impl Iterator<Item = Range<usize>>) -> Self {
        let mut ranges: Vec<_> = ranges.collect();
        ranges.sort_by_key(|range| (range.start, std::cmp::Reverse(range.end)));
        ranges.dedup_by(|next, kept| next.end <= kept.end);
        Self(ranges)
    }

    pub fn around(&self, node: Node) -> Option<&Range<usize>> {
        let before = &self.0[..self.0.partition_point(|range| range.start <= node.start_byte())];
        before.last().filter(|range| node.end_byte() <= range.end)
    }

    pub fn hold(&self, node: Node) -> bool {
        self.around(node).is_some()
    }
}

/// A grammar with its compiled queries.
pub struct Reader {
    grammar: tree_sitter::Language,
    query: Query,
    /// By the query's own numbers. Those that begin with `_` serve a predicate alone.
    captures: Vec<Option<Capture>>,
}

impl Reader {
    pub fn new(language: &Language) -> Self {
        let grammar = language.grammar.into();
        let query = Query::new(&grammar, &language.queries.concat())
            .unwrap_or_else(|error| panic!("the queries of {} are invalid: {error}", language.name));
        let known = |name: &&str| {
            let parse = || name.parse().unwrap_or_else(|_| panic!("{} captures `{name}`", language.name));
            (!name.starts_with('_')).then(parse)
        };
        Self { captures: query.capture_names().iter().map(known).collect(), grammar, query }
    }

    pub fn parse(&self, text: &str) -> Option<Tree> {
        let mut parser = Parser::new();
        parser.set_language(&self.grammar).ok()?;
        let started = Instant::now();
        let mut watch = |_: &_| patience(started);
        let options = ParseOptions::new().progress_callback(&mut watch);
        parser.parse_with_options(
            &mut |at, _| text.as_bytes().get(at..).unwrap_or_default(),
            None,
            Some(options),
        )
    }

    pub fn mark<'a>(&self, tree: &'a Tree, text: &str) -> Option<Marks<'a>> {
        let started = Instant::now();
        let mut watch = |_: &_| patience(started);
        let options = QueryCursorOptions::new().progress_callback(&mut watch);
        let mut cursor = QueryCursor::new();
        cursor.set_max_start_depth(Some(DEEPEST));
        let mut matches =
            cursor.matches_with_options(&self.query, tree.root_node(), text.as_bytes(), options);
        let mut marks = Marks::default();
        while let Some(found) = matches.next() {
            let named =
                found.captures().iter().filter_map(|it| Some((self.captures[it.index as usize]?, it.node)));
            for (capture, node) in named.clone() {
                let list = match capture {
                    _ if capture < Capture::Supertype => &mut marks.definitions,
                    _ if capture < Capture::Word => &mut marks.others,
                    _ if capture < Capture::Name => &mut marks.expressions,
                    _ => continue,
                };
                let parts = named.clone().filter(|(other, _)| *other != capture).collect();
                list.push(Mark { node, capture, pattern: found.pattern_index, parts });
            }
        }
        for list in [&mut marks.definitions, &mut marks.expressions, &mut marks.others] {
            list.sort_by_cached_key(|it| {
                (it.node.start_byte(), std::cmp::Reverse(it.node.end_byte()), it.node.id(), it.pattern)
            });
        }
        // The earliest pattern says what a node is, and all that agree with it add their parts.
        for list in [&mut marks.definitions, &mut marks.expressions] {
            list.dedup_by(|later, first| {
                if later.node == first.node && later.capture == first.capture {
                    first.parts.append(&mut later.parts);
                }
                later.node == first.node
            });
        }
        marks.shapes =
            marks.expressions.iter().enumerate().map(|(index, it)| (it.node.id(), index)).collect();
        patience(started).is_continue().then_some(marks)
    }
}

fn patience(started: Instant) -> ControlFlow<()> {
    if started.elapsed() < PATIENCE { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
}

pub fn first_fault(tree: &Tree) -> Option<u32> {
    let root = Some(tree.root_node()).filter(Node::has_error);
    let faulty = std::iter::successors(root, |node| node.children(&mut node.walk()).find(Node::has_error));
    faulty.last().or_else(|| first_too_deep(tree)).map(super::line_of)
}

fn first_too_deep(tree: &Tree) -> Option<Node<'_>> {
    let (mut unvisited, mut cursor) = (vec![(tree.root_node(), 0)], tree.walk());
    while let Some((node, depth)) = unvisited.pop() {
        if depth > DEEPEST as usize {
            return Some(node);
        }
        // Few nodes hold enough others to reach that depth.
        let large = node.children(&mut cursor).filter(|it| depth + it.descendant_count() > DEEPEST as usize);
        let first = unvisited.len();
        unvisited.extend(large.map(|child| (child, depth + 1)));
        unvisited[first..].reverse();
    }
    None
}
