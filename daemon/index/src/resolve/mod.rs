//! Says what an expression stands for, across files.
//!
//! It follows imports, declared types, constructors and results, and never guesses from a name alone.

mod manifests;
mod meaning;
mod members;
mod modules;
mod names;
mod values;

use std::cell::{Cell, RefCell};
use std::hash::Hash;

use rustc_hash::{FxHashMap, FxHashSet};

use self::manifests::Manifests;
pub use self::meaning::{Basis, DefId, Found, Value};
use self::meaning::{Meaning, each, has_own, weakened};
use crate::codebase::{Codebase, FileId};
use crate::languages::Rules;
use crate::outline::{Definition, Ex, Kind, Reference, Usage};
use crate::word::Word;

const DEEPEST: usize = 100;

/// Remembers answers. A question that comes up while it is being answered gets the default.
struct Memo<K, V>(RefCell<FxHashMap<K, V>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<K: Hash + Eq + Clone, V: Clone + Default> Memo<K, V> {
    fn get(&self, key: K, answer: impl FnOnce() -> V) -> V {
        if let Some(known) = self.0.borrow().get(&key) {
            return known.clone();
        }
        self.0.borrow_mut().insert(key.clone(), V::default());
        let value = answer();
        self.0.borrow_mut().insert(key, value.clone());
        value
    }
}

pub struct Resolver<'a> {
    pub code: &'a Codebase<'a>,
    /// Whether what the candidate lacks is sought in the base, which shows who still needs it.
    sees_removed: bool,
    /// Files that are searched for a definition even where their vocabulary does not suggest one.
    pub pinned: FxHashSet<FileId>,
    depth: Cell<usize>,
    meanings: Memo<(FileId, Ex), Meaning>,
    contents: Memo<Value, Meaning>,
    lineages: Memo<DefId, members::Lineage>,
    own_members: Memo<(DefId, Word), Vec<DefId>>,
    declarations: Memo<(*const Rules, Word), Vec<DefId>>,
    packages: Memo<(FileId, Word), Vec<DefId>>,
    manifests: Manifests,
}

impl<'a> Resolver<'a> {
    pub fn new(code: &'a Codebase<'a>, sees_removed: bool) -> Self {
        let (pinned, depth, meanings, contents, lineages, own_members, declarations, packages, manifests) =
            Default::default();
        Self {
            code,
            sees_removed,
            pinned,
            depth,
            meanings,
            contents,
            lineages,
            own_members,
            declarations,
            packages,
            manifests,
        }
    }

    pub fn with<T>(&self, id: DefId, look: impl FnOnce(&Definition) -> T) -> T {
        look(&self.code.outline(id.file)[id.def])
    }

    pub fn kind(&self, id: DefId) -> Kind {
        self.with(id, |definition| definition.kind)
    }

    /// What a reference leads to. For a call that is what runs: the fitting overload, or a constructor.
    pub fn targets(&self, file: FileId, reference: &Reference) -> Meaning {
        let named = self.denote(file, reference.expression);
        let Usage::Call(arguments) = reference.usage else { return self.without_replaced(named) };
        let mut called = each(self.callees(named.clone()), |callee| match callee {
            Value::Definition(of, _) if self.kind(of).is_type() => self.constructors(Value::Instance(of)),
            Value::Instance(_) | Value::Super(_) if reference.word == Word::CONSTRUCTOR => {
                self.constructors(callee)
            }
            Value::Definition(..) => callee.alone(),
            _ => Vec::new(),
        });
        let fits = |found: &Found| arguments.is_none_or(|arguments| self.accepts(*found, arguments));
        let is_known = |found: &Found| found.definition().is_some();
        if called.iter().any(|found| is_known(found) && fits(found)) {
            called.retain(fits);
        }
        let mut called = self.without_replaced(called);
        // An override hides what it overrides.
        let owner = |found: &Found| found.definition().map(|id| self.with(id, |it| it.home));
        if self.code.rules(file).has_overloads()
            && called.iter().any(|found| found.basis == Basis::Inheritance)
        {
            let first = called.first().and_then(owner);
            called.retain(|found| owner(found) == first);
        }
        // Calling a type or a variable is a use of that too.
        let is_named_too = |found: &Found| found.definition().is_none_or(|id| !self.kind(id).is_callable());
        called.extend(named.into_iter().filter(is_named_too));
        called
    }

    /// A removed overload is meant only where none that remains will do.
    fn without_replaced(&self, mut meaning: Meaning) -> Meaning {
        let is_live = |found: &Found| found.definition().is_some_and(|id| self.code.is_live(id.file));
        if self.sees_removed && meaning.iter().any(is_live) {
            meaning.retain(|found| {
                is_live(found) || found.definition().is_none_or(|id| !self.kind(id).is_callable())
            });
        }
        meaning
    }

    pub fn accepts(&self, callee: Found, arguments: u8) -> bool {
        let Value::Definition(id, receiver) = callee.value else { return true };
        let is_lenient =
            self.code[id.file].language.is_some_and(|it| matches!(it.name, "JavaScript" | "PHP"));
        self.with(id, |it| {
            let arguments = if is_lenient {
                arguments.min(it.parameters.len().try_into().unwrap_or(u8::MAX))
            } else {
                arguments
            };
            it.accepts(arguments, false) || (receiver.is_none() && it.accepts(arguments, true))
        })
    }

    /// What an expression names. A variable or a property stays itself, and an import is followed.
    pub fn denote(&self, file: FileId, expression: Ex) -> Meaning {
        self.nested(|| self.meanings.get((file, expression), || self.work_out(file, expression)))
    }

    /// Every way in which resolution can come back to itself passes through here, or a long chain in the
    /// reviewed code would overflow the stack.
    fn nested<T: Default>(&self, work: impl FnOnce() -> T) -> T {
        if self.depth.get() > DEEPEST {
            return T::default();
        }
        self.depth.update(|depth| depth + 1);
        let answer = work();
        self.depth.update(|depth| depth - 1);
        answer
    }
}
