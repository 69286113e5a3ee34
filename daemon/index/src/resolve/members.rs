//! Finds a member of a module or a type: in the type's own text, its extensions, and its supertypes.

use super::{Basis, DefId, Meaning, Resolver, Value, each, has_own, weakened};
use crate::codebase::FileId;
use crate::languages::Modules;
use crate::outline::{Def, Kind};
use crate::word::{Word, words};

const ANCESTORS: usize = 64;

/// Methods that types get without defining them, and that give the value, or what it wraps.
const PASSING: &[Word] = words!(
    as_mut as_ref borrow borrow_mut catch clone default dup finally from get into_iter iter lock then to_owned
    value
);
/// A container's methods whose result is never one of its elements.
const MEASURING: &[Word] =
    words!(Count Length count indexOf is_empty isEmpty join len length size to_string toString);

/// Outside supertypes that give no members, or only those that any object may have.
const PLAIN: &[Word] = words!(
    ABC AsMut AsRef AutoCloseable Borrow Callable Clone Cloneable Closeable Comparable Copy Countable Debug
    Default Deserialize Display Drop Eq From FromIterator FromStr Generic Hash IAsyncDisposable ICloneable
    IComparable IDisposable IEquatable Index IndexMut Into IntoIterator IteratorAggregate JsonSerializable Mutex
    Ord PartialEq PartialOrd Protocol RWMutex Runnable Send Serializable Serialize Sized Stringable Sync TryFrom
    object
);

#[derive(Debug, Clone, Default)]
pub struct Lineage {
    /// The type itself, then its supertypes in the order in which a member is sought.
    pub types: Vec<DefId>,
    /// Whether it may have members that none of them shows.
    pub is_open: bool,
}

impl Resolver<'_> {
    pub(super) fn member(&self, from: FileId, of: Value, word: Word) -> Meaning {
        match of {
            // Rust's `super::super`.
            Value::File(file) if word == Word::known("super") => {
                self.parent_module(file).map(Value::alone).unwrap_or_default()
            }
            Value::File(file) => self.of_module(from, file, word),
            Value::Folder(file, _) if self.code.rules(file).modules == Modules::Go => {
                self.or_missing(self.in_package(file, word))
            }
            Value::Folder(..) => self.submodule(of, word),
            Value::Namespace(path) => match self.in_namespace(from, path, word) {
                found if found.is_empty() => Value::Namespace(path.then(word)).alone(),
                found => found,
            },
            Value::Definition(id, _) => match self.kind(id) {
                Kind::Module => self.or_missing(self.children(id, word)),
                kind if kind.has_members() => self.of_type(id, 0, word, None),
                // JavaScript hangs helpers on functions.
                _ => self.follow(self.own_members(id, word).into_iter()),
            },
            Value::Instance(id) => self.of_type(id, 0, word, Some(id)),
            Value::Super(id) => weakened(self.of_type(id, 1, word, None), Basis::Inheritance),
            Value::Held(_) if MEASURING.contains(&word) => Value::Outside.alone(),
            Value::Held(id) => vec![Value::Loose(id).on(Basis::Element)],
            Value::Loose(id) => match self.of_type(id, 0, word, Some(id)) {
                found if has_own(&found) => weakened(found, Basis::Element),
                _ if MEASURING.contains(&word) => Vec::new(),
                _ => of.alone(),
            },
            Value::Outside | Value::Missing => Value::Outside.alone(),
        }
    }

    fn or_missing(&self, found: Meaning) -> Meaning {
        if found.is_empty() { Value::Missing.alone() } else { found }
    }

    fn of_module(&self, from: FileId, file: FileId, word: Word) -> Meaning {
        let found = self.top_level(file, word);
        if has_own(&found) || self.code.rules(file).modules != Modules::Node {
            return found;
        }
        // CommonJS: the module is whatever was assigned to `module.exports`.
        let main = self.top_level(file, Word::EXPORTS);
        match word {
            Word::DEFAULT if has_own(&main) => main,
            _ if word == Word::EXPORTS || !has_own(&main) => found,
            _ => each(each(main, |main| self.contents(main)), |main| match main {
                // An object literal lists its names, and the file has none of this one.
                Value::Outside => found.clone(),
                Value::File(other) => self.top_level(other, word),
                main => self.member(from, main, word),
            }),
        }
    }

    pub(super) fn constructors(&self, of: Value) -> Meaning {
        let (Value::Instance(id) | Value::Super(id)) = of else { return Vec::new() };
        let found = self.of_type(id, usize::from(of == Value::Super(id)), Word::CONSTRUCTOR, Some(id));
        found.into_iter().filter(|found| found.definition().is_some()).collect()
    }

    /// Leaves out the first `skipped` types of the lineage.
    fn of_type(&self, id: DefId, skipped: usize, word: Word, receiver: Option<DefId>) -> Meaning {
        let (lineage, rules) = (self.lineage(id), self.code.rules(id.file));
        let mut found = Vec::new();
        for (ancestor, place) in lineage.types.iter().zip(0..).skip(skipped) {
            let basis = if place == 0 { Basis::Scope } else { Basis::Inheritance };
            let members = self.own_members(*ancestor, word).into_iter();
            found.extend(members.map(|member| Value::Definition(member, receiver).on(basis)));
            // A subclass's `self.x = …` says less than the declaration that it inherits.
            // Nor does a removed member hide one that is inherited now.
            let settles = |member: DefId| self.kind(member) != Kind::Field && self.code.is_live(member.file);
            let is_settled = found.iter().filter_map(|it| it.definition()).any(settles);
            if is_settled && (!rules.has_overloads() || word == Word::CONSTRUCTOR) {
                break;
            }
        }
        let present = self.present(found.iter().filter_map(|it| it.definition()).collect());
        found.retain(|it| it.definition().is_some_and(|it| present.contains(&it)));
        match found.is_empty() {
            true if PASSING.contains(&word) && !self.sees_removed => {
                vec![Value::Loose(id).on(Basis::Element)]
            }
            // Rust's traits lend methods to values. What they give a type itself has a few well-known names.
            true if !lineage.is_open || (receiver.is_none() && rules.modules == Modules::Cargo) => {
                Value::Missing.alone()
            }
            _ => found,
        }
    }

    pub fn own_members(&self, id: DefId, word: Word) -> Vec<DefId> {
        self.own_members.get((id, word), || {
            let (rules, name) = (self.code.rules(id.file), self.with(id, |it| it.word));
            let mut files = vec![id.file];
            files.extend(self.code.earlier(id.file).filter(|_| self.sees_removed));
            let spelled = if word == Word::CONSTRUCTOR { name } else { word };
            let may_extend = |file: FileId, names: &crate::vocabulary::Vocabulary| {
                let is_likely = || self.is_pinned(file) || names.declares(spelled) || names.declares(name);
                names.mentions(spelled) && names.mentions(name) && is_likely()
            };
            match rules.modules {
                Modules::Go => files.extend(
                    self.code.find_beside(id.file, |it, names| self.is_seen(it) && may_extend(it, names)),
                ),
                _ if rules.has_extensions => files.extend(self.likely_files(id.file, may_extend)),
                _ => {}
            }
            files.sort();
            files.dedup();
            let named = |file| {
                self.code.outline(file).named(word).map(|(def, _)| DefId { file, def }).collect::<Vec<_>>()
            };
            let is_member = |member: &DefId| {
                self.kind(*member) != Kind::Import
                    && self.owners(*member).into_iter().any(|owner| self.is_same_type(owner, id))
            };
            self.present(files.into_iter().flat_map(named).filter(is_member).collect())
        })
    }

    /// The types of which a definition is a member.
    pub fn owners(&self, id: DefId) -> Vec<DefId> {
        let outline = self.code.outline(id.file);
        let definition = &outline[id.def];
        match (definition.owner, definition.parent) {
            _ if definition.kind == Kind::Extension => Vec::new(),
            // A C# extension method is also a member of the class that holds it.
            (Some(_), parent) => {
                let holder = parent.filter(|def| outline[*def].kind.is_type()).map(|def| DefId { def, ..id });
                self.receivers(id).into_iter().chain(holder).collect()
            }
            (None, Some(def)) if outline[def].kind.has_members() && !definition.traits.is_local => {
                self.receivers(DefId { file: id.file, def })
            }
            _ => Vec::new(),
        }
    }

    /// The types that `this` may have inside a definition.
    pub(super) fn receivers(&self, within: DefId) -> Vec<DefId> {
        let (file, outline) = (within.file, self.code.outline(within.file));
        let has_receiver = |def: &Def| outline[*def].kind.has_members() || outline[*def].owner.is_some();
        let Some(def) = outline.outwards(Some(within.def)).find(has_receiver) else { return Vec::new() };
        let owners = outline[def].owner.map(|owner| self.value(file, owner)).unwrap_or_default();
        let owners: Vec<DefId> = owners.into_iter().filter_map(|owner| owner.definition()).collect();
        // An `impl` for an outside type still has its own methods.
        if owners.is_empty() && outline[def].kind.has_members() { vec![DefId { file, def }] } else { owners }
    }

    /// Also across the two sides of a change, and across the parts of a type that many files define.
    pub fn is_same_type(&self, a: DefId, b: DefId) -> bool {
        let path = |id| self.with(id, |it| (it.home, it.word, it.traits.is_local));
        let is_earlier = |a: DefId, b: DefId| self.code.earlier(a.file) == Some(b.file);
        a == b
            || (path(a) == path(b)
                && ((self.code.rules(a.file).reopens_types && !path(a).2)
                    || is_earlier(a, b)
                    || is_earlier(b, a)))
    }

    pub fn lineage(&self, id: DefId) -> Lineage {
        let trace = || {
            let mut lineage = Lineage { types: vec![id], is_open: false };
            for part in self.parts(id) {
                let (supertypes, is_open) = self.with(part, |it| (it.supertypes.clone(), it.traits.is_open));
                lineage.is_open |= is_open;
                for supertype in supertypes {
                    let mut found = self.value(part.file, supertype);
                    // `Comparable<Item>` and `From<Item>` give none of `Item`'s members.
                    found.retain(|it| !matches!(it.value, Value::Held(_)));
                    let name = self.code.outline(part.file).last_word(supertype);
                    lineage.is_open |= !has_own(&found) && !name.is_some_and(|name| PLAIN.contains(&name));
                    let direct = found.into_iter().filter_map(|it| it.definition().or(it.value.held_type()));
                    for inherited in direct.filter(|it| self.kind(*it).is_type()).map(|it| self.lineage(it)) {
                        // A base that two supertypes share comes after both.
                        lineage.types.retain(|it| *it == id || !inherited.types.contains(it));
                        lineage.types.extend(inherited.types.into_iter().filter(|it| *it != id));
                        lineage.is_open |= inherited.is_open;
                    }
                }
            }
            lineage.is_open |= lineage.types.len() > ANCESTORS;
            lineage.types.truncate(ANCESTORS);
            lineage
        };
        let known = self.nested(|| self.lineages.get(id, trace));
        // While its supertypes are being looked up, a type has none.
        if known.types.is_empty() {
            Lineage { types: vec![id], is_open: self.depth.get() > super::DEEPEST }
        } else {
            known
        }
    }

    /// The type, and every other definition that can give it a supertype.
    fn parts(&self, id: DefId) -> Vec<DefId> {
        let rules = self.code.rules(id.file);
        if !(rules.reopens_types || rules.modules == Modules::Cargo) || self.kind(id) == Kind::Extension {
            return vec![id];
        }
        let is_part = |other: &DefId| {
            *other != id
                && self.code.is_live(other.file)
                && self.kind(*other).has_members()
                && self.receivers(*other).into_iter().any(|it| self.is_same_type(it, id))
        };
        let word = self.with(id, |it| it.word);
        let outline = self.code.outline(id.file);
        let beside = outline.named(word).map(|(def, _)| DefId { file: id.file, def });
        let elsewhere = self.declaring(id.file, word).into_iter().filter(|other| other.file != id.file);
        [id].into_iter().chain(beside.chain(elsewhere).filter(is_part)).collect()
    }

    /// Whether a value declared as `general` may be a `particular`.
    pub fn may_be(&self, general: DefId, particular: DefId) -> bool {
        if self.lineage(particular).types.iter().any(|it| self.is_same_type(*it, general)) {
            return true;
        }
        if !(self.code.rules(general.file).is_structural && self.kind(general) == Kind::Interface) {
            return false;
        }
        let members_of = |interface: DefId| {
            let outline = self.code.outline(interface.file);
            let members = outline.definitions.iter().filter(|it| it.parent == Some(interface.def));
            members.map(|member| member.word).collect::<Vec<_>>()
        };
        let has =
            |word: Word| self.of_type(particular, 0, word, None).iter().any(|it| it.definition().is_some());
        self.lineage(general).types.into_iter().flat_map(members_of).all(has)
    }
}
