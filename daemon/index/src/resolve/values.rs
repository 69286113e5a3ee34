//! Works out an expression from its parts: what a variable holds, a call returns, or a container gives.

use super::{Basis, DefId, Found, Meaning, Resolver, Value, each, has_own, weakened};
use crate::codebase::FileId;
use crate::languages::Modules;
use crate::outline::{Ex, Expression, Kind};
use crate::word::{Word, words};

/// Outside types through which a value is used as if it were what they hold.
const TRANSPARENT: &[Word] = words!(
    Annotated Arc Awaitable Awaited Box ClassVar Cow Final Mapped MutexGuard NonNullable Partial Pin Promise Rc
    Readonly Ref RefMut Required Self Task Type Union ValueTask make_shared make_unique shared_ptr type unique_ptr
);
/// Python's is transparent, and Java's and Rust's hold their value.
const OPTIONAL: Word = Word::known("Optional");

impl Resolver<'_> {
    pub(super) fn work_out(&self, file: FileId, expression: Ex) -> Meaning {
        let outline = self.code.outline(file);
        let id = |def| DefId { file, def };
        let each_type = |of: Meaning, make: fn(DefId) -> Value| {
            each(of, |value| self.type_in(value).map(|of| make(of).alone()).unwrap_or_default())
        };
        match outline[expression] {
            Expression::Unknown => Vec::new(),
            Expression::Literal => Value::Outside.alone(),
            Expression::Root => Value::Namespace(Word::ROOT).alone(),
            Expression::Name(word, within) => self.name(file, word, within),
            Expression::Local(def) => Value::Definition(id(def), None).alone(),
            Expression::Module(number) => {
                weakened(self.module(file, &outline.modules[number as usize]), Basis::Import)
            }
            Expression::Member(object, word) => {
                each(self.value(file, object), |of| self.member(file, of, word))
            }
            Expression::Call(callee) => {
                each(self.callees(self.denote(file, callee)), |callee| self.result(callee))
            }
            Expression::Index(base, arguments) => self.index(file, base, arguments),
            Expression::Element(of) => {
                weakened(each_type(self.value(file, of), Value::Loose), Basis::Element)
            }
            Expression::Container(of) => {
                let held = each_type(self.value(file, of), Value::Held);
                if held.is_empty() { Value::Outside.alone() } else { held }
            }
            Expression::Either(a, b) => {
                let sides = [self.denote(file, a), self.denote(file, b)];
                let is_unknown = sides.iter().any(Vec::is_empty);
                each(
                    sides.concat().into_iter().filter(|it| it.value.is_own() || !is_unknown).collect(),
                    Value::alone,
                )
            }
            Expression::Instance(of) => {
                weakened(each(self.value(file, of), |of| self.instance(of)), Basis::Annotation)
            }
            Expression::This(within) => {
                self.receivers(id(within)).into_iter().flat_map(|of| Value::Instance(of).alone()).collect()
            }
            Expression::Super(within) => {
                self.receivers(id(within)).into_iter().flat_map(|of| Value::Super(of).alone()).collect()
            }
            Expression::Injected(word, within) => {
                weakened(each(self.fixture(id(within), word), |fixture| self.result(fixture)), Basis::Fixture)
            }
            Expression::Handed(callee) => {
                weakened(each_type(self.handed(file, callee), Value::Loose), Basis::Element)
            }
        }
    }

    /// What an expression holds.
    pub fn value(&self, file: FileId, expression: Ex) -> Meaning {
        let mut named = self.denote(file, expression);
        let is_function =
            |found: &Found| found.definition().is_some_and(|id| self.kind(id) == Kind::Function);
        // A field and a method may share a name, and so may a variable and the function that it wraps.
        if named.len() > 1 && !named.iter().all(is_function) {
            named.retain(|found| !is_function(found));
        }
        each(named, |named| self.contents(named))
    }

    pub(super) fn contents(&self, named: Value) -> Meaning {
        let Value::Definition(id, _) = named else { return named.alone() };
        let (kind, value) = self.with(id, |definition| (definition.kind, definition.value));
        let held = || match kind {
            Kind::Property => self.result(named),
            _ => each(self.denote(id.file, value), |held| self.contents(held)),
        };
        match kind {
            Kind::Property | Kind::Variable | Kind::Field => self.nested(|| self.contents.get(named, held)),
            _ => named.alone(),
        }
    }

    pub(super) fn callees(&self, named: Meaning) -> Meaning {
        let is_callable = |found: &Found| found.definition().is_some_and(|id| self.kind(id).is_callable());
        if named.iter().any(is_callable) {
            return named.into_iter().filter(is_callable).collect();
        }
        let held = each(named, |named| self.contents(named));
        each(held, |callee| match callee {
            Value::File(file) => each(self.top_level(file, Word::EXPORTS), |main| self.contents(main)),
            other => other.alone(),
        })
    }

    fn result(&self, callee: Value) -> Meaning {
        match callee {
            Value::Definition(of, _) if self.kind(of).is_type() => {
                vec![Value::Instance(of).on(Basis::Constructor)]
            }
            Value::Definition(id, receiver) => {
                let returned = self.with(id, |definition| definition.value);
                let (outline, mut results) = (self.code.outline(id.file), self.value(id.file, returned));
                // A method that returns `self` returns a value of the receiver's own type.
                let declared = if let Expression::Instance(of) = outline[returned] { of } else { returned };
                if let (Expression::This(_), Some(receiver)) = (outline[declared], receiver) {
                    results = Value::Instance(receiver).alone();
                }
                // Before `class`, JavaScript made objects with a function whose name has a capital.
                let is_capital = || outline[id.def].own_name().starts_with(char::is_uppercase);
                if returned == Ex::default()
                    && self.code.rules(id.file).modules == Modules::Node
                    && is_capital()
                {
                    return vec![Value::Instance(id).on(Basis::Constructor)];
                }
                weakened(results, Basis::Result)
            }
            // An attribute that holds a class, or a named function type.
            Value::Instance(of) => match self.with(of, |definition| definition.value) {
                returned if returned == Ex::default() => vec![callee.on(Basis::Constructor)],
                returned => self.result_of_held(self.value(of.file, returned)),
            },
            Value::Held(of) | Value::Loose(of) => vec![Value::Loose(of).on(Basis::Element)],
            _ => Vec::new(),
        }
    }

    fn result_of_held(&self, held: Meaning) -> Meaning {
        each(held, |held| {
            held.held_type().map(|of| vec![Value::Loose(of).on(Basis::Element)]).unwrap_or_default()
        })
    }

    fn instance(&self, of: Value) -> Meaning {
        match of {
            Value::Definition(of, _) if self.kind(of).is_type() => Value::Instance(of).alone(),
            Value::Definition(..) | Value::File(_) | Value::Folder(..) => Vec::new(),
            // `Any`, `Object` and a type parameter are no evidence that the value is not ours.
            Value::Missing | Value::Namespace(_) | Value::Outside => Vec::new(),
            other => other.alone(),
        }
    }

    /// The type that a value is, is an instance of, or holds.
    fn type_in(&self, value: Value) -> Option<DefId> {
        match value {
            Value::Definition(of, _) => Some(of).filter(|of| self.kind(*of).is_type()),
            Value::Instance(of) => {
                // Go's `type List []Item`.
                let underlying = self.value(of.file, self.with(of, |definition| definition.value));
                underlying.iter().find_map(|found| found.value.held_type()).or(Some(of))
            }
            other => other.held_type(),
        }
    }

    fn index(&self, file: FileId, base: Ex, arguments: Ex) -> Meaning {
        let name = self.code.outline(file).last_word(base);
        let is_transparent = name.is_some_and(|name| {
            TRANSPARENT.contains(&name) || (name == OPTIONAL && !self.code.rules(file).is_typed)
        });
        let holding = || {
            let held =
                |argument| self.type_in(argument).map(|of| Value::Held(of).alone()).unwrap_or_default();
            each(self.value(file, arguments), held)
        };
        let bases = self.value(file, base);
        if !has_own(&bases) {
            let is_alias = self.denote(file, base).iter().any(|found| found.definition().is_some());
            return match (is_transparent, bases.is_empty() && !is_alias) {
                (true, _) => self.value(file, arguments),
                (_, true) => Vec::new(),
                _ => holding(),
            };
        }
        each(bases, |base| match base {
            Value::Definition(..) => base.alone(),
            // An alias such as `type Result<T> = std::result::Result<T, Error>`.
            Value::Held(_) if self.code.rules(file).is_typed && has_own(&holding()) => holding(),
            Value::Instance(_) if !self.code.rules(file).is_structural => Vec::new(),
            _ => self.type_in(base).map(|of| vec![Value::Loose(of).on(Basis::Element)]).unwrap_or_default(),
        })
    }

    /// What a lambda is given by the function that it is passed to.
    fn handed(&self, file: FileId, callee: Ex) -> Meaning {
        each(self.denote(file, callee), |callee| match callee {
            Value::Definition(id, _) => {
                let annotations: Vec<Ex> =
                    self.with(id, |it| it.parameters.iter().map(|it| it.annotation).collect());
                let types = annotations.into_iter().flat_map(|annotation| self.value(id.file, annotation));
                types.filter(|found| matches!(found.value, Value::Held(_))).collect()
            }
            Value::Loose(_) => callee.alone(),
            _ => Vec::new(),
        })
    }
}
