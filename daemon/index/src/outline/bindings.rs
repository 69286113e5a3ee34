//! Binds the names of variables, parameters and imports. Those that outlive a function become definitions.

use std::ops::Range;

use proto::text::shorten;
use rustc_hash::FxHashSet;
use tree_sitter::Node;

use super::expressions::{only_child, segments};
use super::marks::{Capture, Mark};
use super::scopes::{Binding, Origin};
use super::{Builder, Def, Ex, Expression, Import, Kind, Usage, line_of};
use crate::languages::Modules;
use crate::word::{Word, token_digest};

const DEEPEST_PATTERN: usize = 12;
const IMPORT_CHARS: usize = 200;
const IMPORTS: &[Capture] =
    &[Capture::Import, Capture::ImportAll, Capture::ImportDefault, Capture::ImportPackage];

impl<'a> Builder<'a> {
    /// Gives the nodes that declare a name, and so are no uses of it.
    pub(super) fn add_bindings(&mut self) -> FxHashSet<usize> {
        let marks = self.marks;
        let names = marks.definitions.iter().filter_map(|mark| mark.part(Capture::Name));
        let mut declared: FxHashSet<usize> = names.map(|name| name.id()).collect();
        self.add_imports();

        let bound =
            [Capture::Receiver, Capture::Injected, Capture::Variable, Capture::Field, Capture::Reassigned];
        let mut bound: Vec<&Mark> =
            marks.of(&bound).filter(|mark| !declared.contains(&mark.node.id())).collect();
        // Of the patterns that match one name, the one that says most about it holds.
        bound.sort_by_cached_key(|mark| {
            (mark.node.start_byte(), mark.capture == Capture::Field, std::cmp::Reverse(mark.detail()))
        });
        bound.dedup_by_key(|mark| (mark.node.id(), mark.capture == Capture::Field));
        for mark in bound {
            let origin = self.origin_of(mark);
            self.destructure(mark, mark.node, origin, 0, &mut declared);
        }
        for binding in 0..self.scopes.bindings.len() {
            if let Some(def) = self.scopes.bindings[binding].definition {
                self.definition(def).value = self.binding(binding, 0);
            }
        }
        declared
    }

    fn origin_of(&mut self, mark: &Mark<'a>) -> Origin<'a> {
        let scope = self.scopes.around(mark.node);
        let (within, lambda) = (scope.within, scope.lambda);
        let is_parameter = mark.part(Capture::Parameter).or(mark.part(Capture::OptionalParameter)).is_some();
        let annotation =
            mark.part(Capture::Annotation).filter(|it| !matches!(self.text_of(*it), "var" | "auto"));
        let given = (annotation.map(Origin::Annotation))
            .or(mark.part(Capture::Value).map(Origin::Value))
            .or(mark.part(Capture::Elements).map(|list| Origin::Element(Box::new(Origin::Value(list)))));
        match (mark.capture, within, given, lambda) {
            (Capture::Receiver, Some(def), ..) => Origin::Known(self.add(Expression::This(def))),
            (_, _, Some(given), _) if mark.part(Capture::RestParameter).is_none() => given,
            (Capture::Injected, Some(def), ..) => {
                Origin::Known(self.add(Expression::Injected(self.word_of(mark.node), def)))
            }
            (.., Some(lambda)) if is_parameter => Origin::Handed(lambda),
            _ => Origin::Known(Ex::default()),
        }
    }

    /// Binds each name of a pattern to its part of the value.
    fn destructure(
        &mut self,
        mark: &Mark<'a>,
        node: Node<'a>,
        origin: Origin<'a>,
        depth: usize,
        declared: &mut FxHashSet<usize>,
    ) {
        let shape = self.marks.shape(node);
        let inner = || shape.into_iter().flat_map(|shape| shape.parts(Capture::Inner)).collect::<Vec<_>>();
        let (parts, origin) = match shape.map(|shape| shape.capture) {
            _ if depth > DEEPEST_PATTERN => return,
            Some(Capture::Same) => (inner(), origin),
            Some(Capture::Container) if inner().is_empty() => {
                (node.named_children(&mut node.walk()).collect(), Origin::Element(Box::new(origin)))
            }
            Some(Capture::Container) => (inner(), Origin::Element(Box::new(origin))),
            Some(Capture::Part) => {
                let Some(name) = shape.and_then(|shape| shape.part(Capture::Name)) else { return };
                let origin = Origin::Member(Box::new(origin), self.word_of(name));
                if name == node {
                    return self.bind_name(mark, node, origin, declared);
                }
                (inner(), origin)
            }
            Some(Capture::Word) => return self.bind_name(mark, node, origin, declared),
            Some(_) => return,
            None if node.named_child_count() == 0 => return self.bind_name(mark, node, origin, declared),
            None => (only_child(node).into_iter().collect(), origin),
        };
        for part in parts {
            self.destructure(mark, part, origin.clone(), depth + 1, declared);
        }
    }

    fn bind_name(
        &mut self,
        mark: &Mark<'a>,
        node: Node<'a>,
        origin: Origin<'a>,
        declared: &mut FxHashSet<usize>,
    ) {
        let word = self.word_of(node);
        let has_members = |def: Def| self.outline[def].kind.has_members();
        let (scope, kind) = match mark.capture {
            Capture::Reassigned => {
                let earlier =
                    self.scopes.locals(word, node).first().copied().or(self.scopes.first_in(0, word));
                return earlier
                    .into_iter()
                    .for_each(|earlier| self.scopes.bindings[earlier].origins.push(origin.clone()));
            }
            Capture::Field => match self.scopes.of_enclosing(node, has_members) {
                Some(scope) => (scope, Kind::Field),
                None => return,
            },
            _ => (self.scopes.at(node), Kind::Variable),
        };
        // Go's embedded field has its type for a name.
        if mark.part(Capture::Annotation).is_none_or(|annotation| annotation.end_byte() != node.end_byte()) {
            declared.insert(node.id());
        }
        self.bind(scope, self.name_of(node), kind, mark, origin);
    }

    fn bind(&mut self, scope: usize, name: &str, kind: Kind, mark: &Mark<'a>, origin: Origin<'a>) {
        let (word, declaration) = (self.rules.word(name), mark.extent());
        let is_local = self.scopes.get(scope).is_local;
        // A shared name that is assigned in several places is one definition, with each of those values.
        if let Some(first) = self.scopes.first_in(scope, word).filter(|_| !is_local) {
            return self.scopes.bindings[first].origins.push(origin);
        }
        let definition = (!is_local).then(|| self.define(&[name], kind, scope, mark.node));
        if let Some(def) = definition {
            let last = mark.part(Capture::Value).unwrap_or(mark.node).end_position().row as u32 + 1;
            let body = self.digest_beside(&declaration, mark.node);
            let definition = self.definition(def);
            (definition.span[1], definition.body) = (definition.span[1].max(last), body);
            definition.traits.is_public &= !name.starts_with('_');
            definition.traits.is_public |= mark.part(Capture::Public).is_some();
        }
        self.scopes.bind(
            scope,
            word,
            Binding { declaration, origins: vec![origin], definition, is_item: kind == Kind::Import },
        );
    }

    /// Of a declaration without its name, so that a renamed variable can be recognised.
    fn digest_beside(&self, declaration: &Range<usize>, name: Node) -> Word {
        let [before, after] = [declaration.start..name.start_byte(), name.end_byte()..declaration.end]
            .map(|range| token_digest(self.text.get(range).unwrap_or_default()));
        before.then(after)
    }

    fn add_imports(&mut self) {
        let marks = self.marks;
        let (deferred, guarded) = (marks.regions(&[Capture::Deferred]), marks.regions(&[Capture::Guarded]));
        let mut prefixes: Vec<(&Mark, Ex)> = Vec::new();
        for mark in marks.of(&[IMPORTS, &[Capture::Prefix]].concat()) {
            prefixes.retain(|(prefix, _)| mark.node.end_byte() <= prefix.node.end_byte());
            let expression = self.imported(mark, prefixes.last().map(|(_, start)| *start));
            if mark.capture == Capture::Prefix {
                prefixes.push((mark, expression));
                continue;
            }
            let paths = prefixes
                .iter()
                .map(|(prefix, _)| *prefix)
                .chain([mark])
                .filter_map(|it| it.part(Capture::Name));
            let paths: Vec<&str> =
                paths.map(|path| self.text_of(path)).filter(|path| *path != "self").collect();
            let source = mark.part(Capture::Source).map(|source| self.text_of(source));
            let at = mark.part(Capture::Name).unwrap_or(mark.node);
            let scope = self.scopes.at(at);
            self.outline.imports.push(Import {
                text: shorten(source.unwrap_or(&paths.join("::")), IMPORT_CHARS).into(),
                expression,
                line: line_of(at),
                within: self.scopes.get(scope).within,
                is_wildcard: mark.capture == Capture::ImportAll,
                is_deferred: deferred.hold(at) || self.scopes.get(scope).is_local,
            });
            self.refer(expression, at, Usage::Import, guarded.hold(at), true);
            let name = match (mark.part(Capture::Alias), mark.capture) {
                (Some(alias), _) => Some(self.text_of(alias)),
                (None, Capture::ImportPackage) => source.map(package_name),
                (None, Capture::Import) => paths.last().and_then(|path| segments(path)?.pop()),
                _ => None,
            };
            if let Some(name) = name {
                self.bind(scope, name, Kind::Import, mark, Origin::Known(expression));
            }
        }
    }

    /// What an import leads to, after the prefix of the list that it stands in.
    pub(super) fn imported(&mut self, mark: &Mark<'a>, prefix: Option<Ex>) -> Ex {
        let module = mark.part(Capture::Source).map(|source| {
            self.outline.modules.push(self.text_of(source).into());
            self.add(Expression::Module(self.outline.modules.len() as u32 - 1))
        });
        let is_absolute = self.rules.modules == Modules::Namespaces && mark.part(Capture::Relative).is_none();
        let start = module.or(prefix).or_else(|| is_absolute.then(|| self.add(Expression::Root)));
        match (mark.part(Capture::Name), mark.capture) {
            (Some(name), _) => self.path(name, start, 0),
            (None, Capture::ImportDefault) => {
                self.add(Expression::Member(start.unwrap_or_default(), Word::DEFAULT))
            }
            (None, _) => start.unwrap_or_default(),
        }
    }
}

/// `yaml`, of `gopkg.in/yaml.v3`; `chi`, of `example.com/go-chi/v5`. A convention, and no rule of Go's.
fn package_name(path: &str) -> &str {
    let is_version = |part: &&str| part.strip_prefix('v').is_some_and(|rest| rest.parse::<u32>().is_ok());
    path.rsplit(['/', '.', '-']).find(|part| !is_version(part)).unwrap_or(path)
}
