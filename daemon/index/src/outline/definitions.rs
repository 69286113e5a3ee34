//! Lists a file's functions, types and modules, and gives each the details that were marked inside it.

use proto::text::shorten;
use tree_sitter::Node;
use xxhash_rust::xxh3::Xxh3;

use super::expressions::segments;
use super::marks::{Capture, Mark};
use super::scopes::{Binding, Origin};
use super::{Builder, Def, Definition, Ex, Expression, Kind, Parameter, Traits, line_of};
use crate::word::{Word, names_in, token_digest};

const NAME_CHARS: usize = 120;

impl<'a> Builder<'a> {
    pub(super) fn add_definitions(&mut self) {
        let package = self.marks.of(&[Capture::Package]).next();
        self.outline.namespaces = vec![Word::ROOT];
        for name in package.and_then(|mark| segments(self.text_of(mark.node))).unwrap_or_default() {
            self.outline.namespaces.insert(0, self.outline.namespaces[0].then(Word::of(name)));
        }
        let guarded = self.marks.regions(&[Capture::Guarded]);
        for mark in &self.marks.definitions {
            let def = self.define_marked(mark);
            self.definition(def).traits.is_guarded = guarded.hold(mark.node);
        }
    }

    fn define_marked(&mut self, mark: &Mark<'a>) -> Def {
        let kind = match mark.capture {
            Capture::Property => Kind::Property,
            Capture::Type => Kind::Type,
            Capture::Interface => Kind::Interface,
            Capture::Extension => Kind::Extension,
            Capture::Module => Kind::Module,
            Capture::Namespace => Kind::Namespace,
            _ => Kind::Function,
        };
        let name = mark.part(Capture::Name).or(mark.part(Capture::Owner));
        let text = name.map_or("", |name| self.name_of(name));
        // `A::f` is defined outside `A`. A test's title may hold anything.
        let mut names = segments(text).filter(|_| mark.capture != Capture::Test).unwrap_or(vec![text]);
        let def = Def(self.outline.definitions.len() as u32);
        let scope = self.scopes.outside(mark.node, def);
        let parent = self.scopes.get(scope).within.map(|parent| self.outline[parent].kind);
        let is_member = parent.is_some_and(Kind::has_members) && !self.scopes.get(scope).is_local;
        if kind == Kind::Extension {
            names = vec![type_name(text)];
        } else if let Some(owner) = mark.part(Capture::Owner).filter(|_| !is_member) {
            names.insert(0, type_name(self.text_of(owner)));
        }
        self.define(&names, kind, scope, mark.node);
        let definition = self.definition(def);
        definition.line = line_of(name.unwrap_or(mark.node));
        definition.traits.is_test = mark.capture == Capture::Test;
        let is_stray = mark.capture == Capture::Method && !is_member && mark.part(Capture::Owner).is_none();
        let is_nameless = mark.capture == Capture::Test || is_stray;
        definition.traits.is_local |= is_nameless;
        if mark.capture == Capture::Constructor {
            definition.word = Word::CONSTRUCTOR;
        }
        if self.scopes.get(scope).is_local && !is_nameless && mark.part(Capture::Owner).is_none() {
            let (word, origins) =
                (self.outline[def].word, vec![Origin::Known(self.add(Expression::Local(def)))]);
            let start = mark.node.start_byte();
            self.scopes.bind(
                scope,
                word,
                Binding { declaration: start..start, origins, definition: None, is_item: true },
            );
        }
        def
    }

    /// `names` ends in its own.
    pub(super) fn define(&mut self, names: &[&str], kind: Kind, scope: usize, node: Node) -> Def {
        let scope = self.scopes.get(scope);
        let (own, qualifiers) = names.split_last().unwrap_or((&"", &[]));
        let around = scope.within.map(|parent| &self.outline[parent]);
        let home = match around {
            // An anonymous namespace adds nothing to a path.
            Some(parent) if parent.name.is_empty() => parent.home,
            Some(parent) => parent.home.then(parent.word),
            None => self.outline.namespaces[0],
        };
        // A node that takes in the end of its last line ends at column 0 of the next.
        let last_line = node.end_position().row as u32 + u32::from(node.end_position().column > 0);
        let is_in_interface = around.is_some_and(|parent| parent.kind == Kind::Interface);
        self.outline.definitions.push(Definition {
            name: shorten(&names.join("."), NAME_CHARS).into(),
            word: self.rules.word(own),
            kind,
            parent: scope.within,
            home: qualifiers.iter().fold(home, |home, name| home.then(Word::of(name))),
            span: [line_of(node), last_line.max(line_of(node))],
            line: line_of(node),
            owner: None,
            supertypes: Vec::new(),
            value: Ex::default(),
            parameters: Vec::new(),
            signature: Word::ROOT,
            body: Word::ROOT,
            traits: Traits {
                is_public: self.rules.is_public_by_default || is_in_interface,
                is_local: scope.is_local,
                ..Traits::default()
            },
        });
        Def(self.outline.definitions.len() as u32 - 1)
    }

    pub(super) fn definition(&mut self, def: Def) -> &mut Definition {
        &mut self.outline.definitions[def.0 as usize]
    }

    /// The definition that a mark describes: the innermost around it, with no lambda between.
    fn described(&self, node: Node) -> Option<Def> {
        Some(self.scopes.around(node)).filter(|scope| scope.lambda.is_none())?.within
    }

    /// Needs every binding, since a detail's expression may name any.
    pub(super) fn add_details(&mut self) {
        let marks = self.marks;
        for (mark, def) in marks.definitions.iter().zip((0..).map(Def)) {
            self.definition(def).owner = self.owner(mark, def);
        }
        self.add_parameters();
        self.add_results();
        for mark in marks.of(&[Capture::Supertype]) {
            // An anonymous class names its supertype before its body.
            let Some(def) = self.scopes.around(mark.part(Capture::Body).unwrap_or(mark.node)).within else {
                continue;
            };
            if !self.outline[def].kind.has_members() {
                continue;
            }
            let (supertype, digest) = (self.expression(mark.node, 0), token_digest(self.text_of(mark.node)));
            // Sought from inside, a supertype's name would first be sought among the members that it gives.
            let outside = self.seen_from_outside(supertype, def, 0);
            let supertype = self.either([outside, supertype]);
            let definition = self.definition(def);
            definition.supertypes.push(supertype);
            definition.signature = definition.signature.then(digest);
        }
        for mark in marks.of(&[Capture::Public, Capture::Private]) {
            let is_marked = |def: &Def| marks.definitions[def.0 as usize].node == mark.node;
            if let Some(def) = self.described(mark.node).filter(is_marked) {
                self.definition(def).traits.is_public = mark.capture == Capture::Public;
            }
        }
        for def in
            marks.of(&[Capture::Abstract]).filter_map(|mark| self.described(mark.node)).collect::<Vec<_>>()
        {
            self.definition(def).traits.is_abstract = true;
        }
        for mark in marks.of(&[Capture::Open]) {
            let within = self.outline.outwards(self.scopes.around(mark.node).within);
            let around = within.into_iter().find(|def| self.outline[*def].kind.has_members());
            match around {
                Some(def) => self.definition(def).traits.is_open = true,
                None => self.outline.is_open = true,
            }
        }
        let starts = self.add_decorators();
        self.add_digests(&starts);
    }

    fn owner(&mut self, mark: &Mark<'a>, def: Def) -> Option<Ex> {
        if let Some(owner) = mark.part(Capture::Owner) {
            return Some(self.expression(owner, 0));
        }
        let is_qualified = self.outline[def].kind.is_callable() && self.outline[def].name.contains('.');
        let path = self.path(mark.part(Capture::Name).filter(|_| is_qualified)?, None, 0);
        match self.outline[path] {
            Expression::Member(owner, _) => Some(owner),
            _ => None,
        }
    }

    fn add_parameters(&mut self) {
        let marks: Vec<_> = self
            .marks
            .of(&[Capture::Parameter, Capture::OptionalParameter, Capture::RestParameter])
            .collect();
        for same in marks.chunk_by(|a, b| a.node == b.node) {
            let node = same[0].node;
            let Some(def) = self.described(node) else { continue };
            let annotation = same.iter().find_map(|mark| mark.part(Capture::Annotation));
            let parameter = Parameter {
                name: Word::of(names_in(self.text_of(node)).next().unwrap_or_default()),
                need: same.iter().map(|mark| mark.need()).fold(same[0].need(), Ord::max),
                digest: token_digest(self.text_of(node))
                    .then(token_digest(annotation.map_or("", |annotation| self.text_of(annotation)))),
                annotation: annotation.map(|annotation| self.expression(annotation, 0)).unwrap_or_default(),
            };
            self.definition(def).parameters.push(parameter);
        }
    }

    /// A declared type comes first; what the `return` statements give stands in for a missing one.
    fn add_results(&mut self) {
        let mut returned = vec![Vec::new(); self.marks.definitions.len()];
        for mark in self.marks.of(&[Capture::Returns, Capture::Return]) {
            let Some(def) = self.described(mark.node) else { continue };
            let value = self.expression(mark.node, 0);
            if mark.capture == Capture::Return {
                returned[def.0 as usize].push(value);
                continue;
            }
            let (value, digest) =
                (self.add(Expression::Instance(value)), token_digest(self.text_of(mark.node)));
            let definition = self.definition(def);
            (definition.value, definition.signature) = (value, definition.signature.then(digest));
        }
        for (values, def) in returned.into_iter().zip((0..).map(Def)) {
            // A fixture that yields is declared to return a generator, and gives its tests what it yields.
            if self.outline[def].value == Ex::default() || !self.rules.is_typed {
                self.definition(def).value = self.either([self.outline[def].value].into_iter().chain(values));
            }
        }
    }

    /// Gives the byte at which each marked definition begins, with its decorators.
    fn add_decorators(&mut self) -> Vec<usize> {
        use Capture::{Decorator, FixtureDecorator, PropertyDecorator, TestDecorator};
        let definitions = &self.marks.definitions;
        let mut starts: Vec<usize> = definitions.iter().map(|mark| mark.node.start_byte()).collect();
        let decorators: Vec<_> =
            self.marks.of(&[Decorator, TestDecorator, FixtureDecorator, PropertyDecorator]).collect();
        // From the last, so that each of a stack of decorators finds the definition extended up to it.
        for mark in decorators.into_iter().rev() {
            let (start, end) = (mark.node.start_byte(), mark.node.end_byte());
            let next = definitions.partition_point(|definition| definition.node.start_byte() < end);
            let is_next = starts.get(next).is_some_and(|next| {
                names_in(self.text.get(end..*next).unwrap_or_default())
                    .all(|name| matches!(name, "export" | "default"))
            });
            let is_in_header = |def: &Def| {
                definitions[def.0 as usize].part(Capture::Name).is_some_and(|name| end <= name.start_byte())
            };
            let around = self.scopes.around(mark.node).within.filter(is_in_header);
            let Some(def) = around.or(is_next.then_some(Def(next as u32))) else { continue };
            starts[def.0 as usize] = starts[def.0 as usize].min(start);
            let digest = token_digest(self.text_of(mark.node));
            let definition = self.definition(def);
            definition.span[0] = definition.span[0].min(line_of(mark.node));
            definition.traits.is_decorated = true;
            definition.traits.is_test |= mark.capture == TestDecorator;
            definition.traits.is_fixture |= mark.capture == FixtureDecorator;
            if mark.capture == PropertyDecorator {
                definition.kind = Kind::Property;
            }
            // A type's decorators may generate its members.
            if definition.kind.is_type() {
                definition.signature = definition.signature.then(digest);
            }
        }
        starts
    }

    fn add_digests(&mut self, starts: &[usize]) {
        let definitions = &self.marks.definitions;
        let name_range = |mark: &Mark| mark.part(Capture::Name).map(|name| name.byte_range());
        let mut holes: Vec<Vec<_>> =
            definitions.iter().map(|mark| name_range(mark).into_iter().collect()).collect();
        for (index, mark) in definitions.iter().enumerate() {
            let parent = self.outline.definitions[index].parent;
            if let Some(parent) = parent.filter(|parent| !self.outline[*parent].kind.is_callable()) {
                holes[parent.0 as usize].push(starts[index]..mark.node.end_byte());
            }
        }
        for (index, mut holes) in holes.into_iter().enumerate() {
            let end = definitions[index].node.end_byte();
            holes.push(end..end);
            holes.sort_by_key(|hole| hole.start);
            let (mut digest, mut from) = (Xxh3::new(), starts[index]);
            let is_function = self.outline.definitions[index].kind.is_callable();
            for hole in holes {
                // Indentation can take a statement out of its `if`, and says nothing between members.
                let lines = self.text.get(from..hole.start).unwrap_or_default().lines();
                let lines = lines.map(|line| if is_function { line.trim_end() } else { line.trim() });
                lines.for_each(|line| digest.update(line.as_bytes()));
                from = from.max(hole.end);
            }
            self.outline.definitions[index].body = Word(digest.digest());
        }
    }
}

/// `Cart`, of `*shop::Cart<T>`.
fn type_name(text: &str) -> &str {
    let plain = text.split(['<', '[']).find(|part| names_in(part).next().is_some());
    plain.and_then(|plain| names_in(plain).next_back()).unwrap_or(text)
}
