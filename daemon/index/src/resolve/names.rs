//! Finds what a bare name means: in the scopes around it, its file, its imports, and its package.

use std::cmp::Reverse;

use rustc_hash::FxHashSet;

use super::{Basis, DefId, Meaning, Resolver, Value, each, has_own, weakened};
use crate::codebase::FileId;
use crate::languages::{Modules, Reach};
use crate::outline::{Def, Kind};
use crate::vocabulary::Vocabulary;
use crate::word::Word;

/// Of the files that seem to define a name, as many are read, the nearest first.
const DECLARING_FILES: usize = 12;
/// Modules that one look-up follows wildcard imports into.
const WILDCARD_MODULES: usize = 200;
const FIXTURE_FILE: &str = "conftest.py";

impl Resolver<'_> {
    pub(super) fn name(&self, file: FileId, word: Word, within: Option<Def>) -> Meaning {
        let (outline, rules) = (self.code.outline(file), self.code.rules(file));
        if let Some(module) = self.relative_module(file, word, within) {
            return module;
        }
        let mut is_unsure = false;
        let mut namespaces = Vec::new();
        for def in outline.outwards(within) {
            let (id, definition) = (DefId { file, def }, &outline[def]);
            let found = match definition.kind {
                _ if rules.has_implicit_receiver
                    && (definition.kind.has_members() || definition.owner.is_some()) =>
                {
                    let on_receiver = |of| self.member(file, Value::Instance(of), word);
                    let found: Vec<Meaning> = self.receivers(id).into_iter().map(on_receiver).collect();
                    is_unsure |= found.iter().any(Vec::is_empty);
                    found.concat().into_iter().filter(|found| found.definition().is_some()).collect()
                }
                // A Python class's body sees its own names, and its methods do not.
                Kind::Type if Some(def) == within && rules.modules == Modules::Python => {
                    self.children(id, word)
                }
                Kind::Module => self.children(id, word),
                _ => Vec::new(),
            };
            if !found.is_empty() {
                return found;
            }
            if !definition.kind.is_callable() || definition.owner.is_some() {
                namespaces.extend([definition.home.then(definition.word), definition.home]);
            }
            if definition.kind == Kind::Namespace {
                let imported = self
                    .follow(self.in_scope(file, Some(def), word).filter(|id| self.kind(*id) == Kind::Import));
                if !imported.is_empty() {
                    return imported;
                }
                // `namespace A.B` is inside `A`.
                let outer = definition
                    .parent
                    .map_or(outline.namespaces[0], |it| outline[it].home.then(outline[it].word));
                namespaces.extend(definition.name.split('.').scan(outer, |path, name| {
                    *path = path.then(Word::of(name));
                    Some(*path)
                }));
            }
        }
        namespaces.extend(&outline.namespaces);
        let found = self.in_file(file, word, within, &namespaces);
        if has_own(&found) || !(is_unsure || outline.is_open) { found } else { Vec::new() }
    }

    fn in_file(&self, file: FileId, word: Word, within: Option<Def>, namespaces: &[Word]) -> Meaning {
        let (outline, modules) = (self.code.outline(file), self.code.rules(file).modules);
        let own: Vec<DefId> = self.in_scope(file, None, word).collect();
        // Overloads of a function may stand in other files of its namespace.
        let is_whole =
            modules != Modules::Namespaces || own.iter().any(|id| self.kind(*id) != Kind::Function);
        let found = self.follow(own.iter().copied());
        if !found.is_empty() && (is_whole || !self.code.rules(file).has_overloads()) {
            return found;
        }
        let is_in_scope =
            |import: Option<Def>| import.is_none() || outline.outwards(within).any(|def| Some(def) == import);
        let searches: [&dyn Fn() -> Meaning; 4] = [
            &|| match modules {
                Modules::Go => self.in_package(file, word),
                // Only a `mod` inside a macro is found this way. `benches/shop.rs` does not hide the crate `shop`.
                Modules::Cargo if self.library(word).is_empty() => self.submodule(Value::File(file), word),
                Modules::Namespaces => {
                    let mut found =
                        namespaces.iter().map(|namespace| self.in_namespace(file, *namespace, word));
                    found.find(|found| !found.is_empty()).unwrap_or_default()
                }
                _ => Vec::new(),
            },
            &|| {
                self.through_wildcards(file, word, &is_in_scope, &mut FxHashSet::default())
                    .unwrap_or_default()
            },
            &|| if modules == Modules::Cargo { self.library(word) } else { Vec::new() },
            &|| self.removed_from(file, None, word),
        ];
        let elsewhere = searches.iter().map(|search| search()).find(|found| !found.is_empty());
        match (elsewhere, modules) {
            (Some(elsewhere), _) => each([found, elsewhere].concat(), Value::alone),
            (None, _) if !own.is_empty() => found,
            (None, Modules::Namespaces) => namespaces
                .iter()
                .flat_map(|namespace| Value::Namespace(namespace.then(word)).alone())
                .collect(),
            (None, _) if self.has_unseen_wildcard(file) => Vec::new(),
            (None, _) => Value::Missing.alone(),
        }
    }

    /// The definitions of a name that stand directly in a file, or in one of its definitions.
    pub(super) fn in_scope(
        &self,
        file: FileId,
        parent: Option<Def>,
        word: Word,
    ) -> impl Iterator<Item = DefId> + use<> {
        let outline = self.code.outline(file);
        let named = outline.named(word).filter(|(_, it)| {
            it.parent == parent
                && !it.traits.is_local
                && !it.name.contains('.')
                && !matches!(it.kind, Kind::Extension | Kind::Namespace)
        });
        named.map(|(def, _)| DefId { file, def }).collect::<Vec<_>>().into_iter()
    }

    pub(super) fn follow(&self, definitions: impl Iterator<Item = DefId>) -> Meaning {
        let named = definitions.flat_map(|id| Value::Definition(id, None).alone());
        each(named.collect(), |named| match named {
            Value::Definition(id, _) if self.kind(id) == Kind::Import => {
                let followed = self.denote(id.file, self.with(id, |import| import.value));
                // What a module no longer passes on is missed as much as what it no longer defines.
                let is_dropped = !self.code.is_live(id.file)
                    && followed.iter().any(|it| it.definition().is_some_and(|it| self.code.is_live(it.file)));
                weakened(
                    [followed, if is_dropped { named.alone() } else { Vec::new() }].concat(),
                    Basis::Import,
                )
            }
            other => other.alone(),
        })
    }

    pub(super) fn children(&self, parent: DefId, word: Word) -> Meaning {
        let found = self.follow(self.in_scope(parent.file, Some(parent.def), word));
        if found.is_empty() { self.removed_from(parent.file, Some(parent.def), word) } else { found }
    }

    /// What the base had under this name, in a file or definition that the candidate still has.
    fn removed_from(&self, file: FileId, parent: Option<Def>, word: Word) -> Meaning {
        let Some(earlier) = self.code.earlier(file).filter(|_| self.sees_removed) else { return Vec::new() };
        match parent {
            None => self.follow(self.in_scope(earlier, None, word)),
            Some(def) => {
                let twins = self.twins(DefId { file, def }, earlier);
                self.follow(twins.into_iter().flat_map(|twin| self.in_scope(earlier, Some(twin.def), word)))
            }
        }
    }

    /// The definitions of another version of the file that have this one's qualified name.
    pub fn twins(&self, id: DefId, other: FileId) -> Vec<DefId> {
        let (own, theirs) = (self.code.outline(id.file), self.code.outline(other));
        let name = own.qualified_name(id.def);
        let same = theirs.named(own[id.def].word).filter(|(def, _)| theirs.qualified_name(*def) == name);
        same.map(|(def, _)| DefId { file: other, def }).collect()
    }

    /// What a module gives under a name to those who import it.
    pub(super) fn top_level(&self, file: FileId, word: Word) -> Meaning {
        self.exported(file, word, &mut FxHashSet::default())
    }

    fn exported(&self, file: FileId, word: Word, visited: &mut FxHashSet<FileId>) -> Meaning {
        let own: Vec<DefId> = self.in_scope(file, None, word).collect();
        let mut found = self.follow(own.iter().copied());
        if found.is_empty() {
            found = self.submodule(Value::File(file), word);
        }
        if found.is_empty() && own.is_empty() {
            found =
                self.through_wildcards(file, word, &|within| within.is_none(), visited).unwrap_or_default();
        }
        if found.is_empty() && own.is_empty() {
            found = self.removed_from(file, None, word);
        }
        let is_closed = own.is_empty() && !self.code.outline(file).is_open && !self.has_unseen_wildcard(file);
        if found.is_empty() && is_closed && visited.len() < WILDCARD_MODULES {
            Value::Missing.alone()
        } else {
            found
        }
    }

    fn through_wildcards(
        &self,
        file: FileId,
        word: Word,
        is_in_scope: &dyn Fn(Option<Def>) -> bool,
        visited: &mut FxHashSet<FileId>,
    ) -> Option<Meaning> {
        let outline = self.code.outline(file);
        let wildcards =
            outline.imports.iter().filter(|import| import.is_wildcard && is_in_scope(import.within));
        let mut sources = wildcards.flat_map(|import| self.value(file, import.expression));
        sources.find_map(|source| {
            let found = match source.value {
                Value::File(other) if visited.len() < WILDCARD_MODULES && visited.insert(other) => {
                    self.exported(other, word, visited)
                }
                Value::File(_) => Vec::new(),
                other => self.member(file, other, word),
            };
            let is_real =
                |found: &super::Found| !matches!(found.value, Value::Loose(_)) && found.value.is_own();
            found.iter().any(is_real).then(|| weakened(found, Basis::Import))
        })
    }

    /// A compiler would refuse a name that both such an import and the repository define.
    fn has_unseen_wildcard(&self, file: FileId) -> bool {
        let outline = self.code.outline(file);
        let mut wildcards = outline.imports.iter().filter(|import| import.is_wildcard);
        !self.code.rules(file).is_typed
            && wildcards.any(|import| !has_own(&self.value(file, import.expression)))
    }

    /// The candidate's, or failing that and where those are seen, the base's. Overloads are told apart at a call.
    pub(super) fn present(&self, mut all: Vec<DefId>) -> Vec<DefId> {
        let has_live = all.iter().any(|id| self.code.is_live(id.file));
        let has_live_function =
            all.iter().any(|id| self.code.is_live(id.file) && self.kind(*id).is_callable());
        // In Rust a field does not stand in for the method of its name.
        let is_told_apart = |id: DefId| {
            let rules = self.code.rules(id.file);
            self.kind(id) == Kind::Function
                && (rules.has_overloads() || (rules.modules == Modules::Cargo && !has_live_function))
        };
        all.retain(|id| {
            self.code.is_live(id.file) || (self.sees_removed && (!has_live || is_told_apart(*id)))
        });
        all
    }

    pub(super) fn is_seen(&self, file: FileId) -> bool {
        self.sees_removed || self.code.is_live(file)
    }

    /// In any file of the same folder.
    pub(super) fn in_package(&self, beside: FileId, word: Word) -> Meaning {
        let all = self.packages.get((beside, word), || {
            let files =
                self.code.find_beside(beside, |file, names| self.is_seen(file) && names.mentions(word));
            // Names in a `var (…)` or `const (…)` block follow no keyword.
            let (likely, rest): (Vec<_>, Vec<_>) = files
                .into_iter()
                .partition(|file| self.code.vocabulary(*file).is_some_and(|it| it.declares(word)));
            let defined = |files: Vec<FileId>| {
                self.present(files.into_iter().flat_map(|it| self.in_scope(it, None, word)).collect())
            };
            Some(defined(likely)).filter(|found| !found.is_empty()).unwrap_or_else(|| defined(rest))
        });
        self.follow(all.into_iter().filter(|id| self.kind(*id) != Kind::Import))
    }

    pub(super) fn in_namespace(&self, from: FileId, namespace: Word, word: Word) -> Meaning {
        let rules = self.code.rules(from);
        let outline = self.code.outline(from);
        let own = outline.named(word).map(|(def, _)| DefId { file: from, def });
        let is_visible = |id: &DefId| {
            let is_header =
                self.code[id.file].path.file_name().rsplit('.').next().is_some_and(|it| it.starts_with('h'));
            let is_own_file = id.file == from || self.code.earlier(from) == Some(id.file);
            self.with(*id, |it| {
                let is_hidden =
                    !it.traits.is_public && rules.private_reach == Reach::File && !is_own_file && !is_header;
                let is_member =
                    it.parent.is_some_and(|def| self.kind(DefId { file: id.file, def }) != Kind::Namespace);
                let is_named = !matches!(it.kind, Kind::Import | Kind::Extension | Kind::Namespace)
                    && !it.traits.is_local;
                it.home == namespace && is_named && !is_hidden && (!is_member || rules.reopens_types)
            })
        };
        let mut all: Vec<DefId> = own.chain(self.declaring(from, word)).filter(is_visible).collect();
        all.sort();
        all.dedup();
        let mut all = self.present(all);
        // Two programs in one repository may each have a `Main`, or a `parse`.
        let nearest = all.iter().map(|id| self.code.nearness(id.file, from)).max();
        all.retain(|id| {
            rules.reopens_types
                || Some(self.code.nearness(id.file, from)) == nearest
                || (self.kind(*id).is_callable() && nearest != Some(self.code[from].path.parts().count()))
        });
        self.follow(all.into_iter())
    }

    /// The definitions of a name in the files that seem to have one.
    pub(super) fn declaring(&self, from: FileId, word: Word) -> Vec<DefId> {
        self.declarations.get((self.code.rules(from), word), || {
            let files = self.likely_files(from, |file, names| {
                names.declares(word) || (self.is_pinned(file) && names.mentions(word))
            });
            let named = |file| {
                self.code.outline(file).named(word).map(|(def, _)| DefId { file, def }).collect::<Vec<_>>()
            };
            files.into_iter().flat_map(named).collect()
        })
    }

    pub(super) fn is_pinned(&self, file: FileId) -> bool {
        self.code.is_touched(file) || self.pinned.contains(&file)
    }

    pub(super) fn likely_files(
        &self,
        from: FileId,
        passes: impl Fn(FileId, &Vocabulary) -> bool,
    ) -> Vec<FileId> {
        let all = self.code.find(from, |file, names| self.is_seen(file) && passes(file, names));
        let (mut pinned, mut rest): (Vec<_>, Vec<_>) =
            all.into_iter().partition(|file| self.is_pinned(*file));
        for (files, most) in [(&mut pinned, 10 * DECLARING_FILES), (&mut rest, DECLARING_FILES)] {
            files.sort_by_cached_key(|file| Reverse(self.code.nearness(*file, from)));
            files.truncate(most);
        }
        [pinned, rest].concat()
    }

    /// The pytest fixture that fills a parameter of this test, or of this other fixture.
    pub fn fixture(&self, function: DefId, word: Word) -> Meaning {
        let outline = self.code.outline(function.file);
        if !(outline[function.def].traits.is_fixture || outline[function.def].name.starts_with("test")) {
            return Vec::new();
        }
        let around = outline.outwards(Some(function.def)).map(|def| (function.file, outline[def].parent));
        let folders = self.code[function.file].folder().ancestors();
        let shared = folders.filter_map(|folder| Some((self.file_at(&folder.join(FIXTURE_FILE))?, None)));
        let is_fixture = |found: &super::Found| {
            found.definition().is_some_and(|id| id != function && self.with(id, |it| it.traits.is_fixture))
        };
        let mut fixtures =
            around.chain(shared).flat_map(|(file, parent)| self.follow(self.in_scope(file, parent, word)));
        fixtures.find(is_fixture).into_iter().collect()
    }
}
