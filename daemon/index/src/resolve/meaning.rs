//! What an expression may stand for, and on which grounds.

use rustc_hash::FxHashSet;

use crate::codebase::FileId;
use crate::outline::Def;
use crate::word::Word;

/// Of the things that one expression may be, as many are kept.
const ALTERNATIVES: usize = 24;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DefId {
    pub file: FileId,
    pub def: Def,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Value {
    File(FileId),
    /// A folder, named by a file below it and by how many parts its path has.
    Folder(FileId, usize),
    /// A path of names that may be a namespace of the repository, or something outside it.
    Namespace(Word),
    /// With the type of the value whose member it is, if it was reached through one.
    Definition(DefId, Option<DefId>),
    Instance(DefId),
    /// The supertypes of a type, as `super` sees them.
    Super(DefId),
    /// An outside container, or function, that holds instances of this type.
    Held(DefId),
    /// What came out of such a container: an instance, or another container.
    Loose(DefId),
    /// Not of the repository.
    Outside,
    /// Sought in every place where it could be, and not there.
    Missing,
}

/// The weakest step on the way to a value. The later, the weaker.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Basis {
    Scope,
    Import,
    Inheritance,
    Annotation,
    Constructor,
    Result,
    Fixture,
    Override,
    Element,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Found {
    pub value: Value,
    pub basis: Basis,
}

/// All that an expression may be. Empty where that is not known.
pub type Meaning = Vec<Found>;

impl Value {
    pub(super) fn on(self, basis: Basis) -> Found {
        Found { value: self, basis }
    }

    pub(super) fn alone(self) -> Meaning {
        vec![self.on(Basis::Scope)]
    }

    /// Whether it is something that the repository defines.
    pub fn is_own(self) -> bool {
        !matches!(self, Self::Namespace(_) | Self::Outside | Self::Missing)
    }

    pub(super) fn held_type(self) -> Option<DefId> {
        match self {
            Self::Instance(of) | Self::Held(of) | Self::Loose(of) => Some(of),
            _ => None,
        }
    }
}

impl Found {
    pub fn definition(self) -> Option<DefId> {
        if let Value::Definition(id, _) = self.value { Some(id) } else { None }
    }
}

pub(super) fn weakened(mut meaning: Meaning, basis: Basis) -> Meaning {
    meaning.iter_mut().for_each(|found| found.basis = found.basis.max(basis));
    meaning
}

pub(super) fn has_own(meaning: &[Found]) -> bool {
    meaning.iter().any(|found| found.value.is_own())
}

/// Takes each of `from` one step further. What the repository defines displaces what it does not.
pub(super) fn each(from: Meaning, mut step: impl FnMut(Value) -> Meaning) -> Meaning {
    let steps: Vec<Meaning> =
        from.into_iter().map(|found| weakened(step(found.value), found.basis)).collect();
    let (is_own, is_unknown) = (steps.iter().any(|step| has_own(step)), steps.iter().any(Vec::is_empty));
    let mut seen = FxHashSet::default();
    let all = steps.into_iter().flatten().filter(|found| found.value.is_own() || !(is_own || is_unknown));
    all.filter(|found| seen.insert(found.value)).take(ALTERNATIVES).collect()
}
