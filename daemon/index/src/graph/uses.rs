//! Finds the uses of one definition: under its own name, under aliases, and through what it overrides.

use std::cmp::Reverse;
use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::Graph;
use crate::codebase::FileId;
use crate::languages::{Modules, Reach};
use crate::outline::{Expression, Kind, Outline, Reference, Usage};
use crate::resolve::{Basis, DefId, Found, Resolver, Value};
use crate::vocabulary::Vocabulary;
use crate::word::Word;

/// Aliases and subclasses that one search follows.
const MOST_SPELLINGS: usize = 200;

#[derive(Default)]
pub struct Search {
    pub uses: Vec<Use>,
    /// The files that were searched.
    pub files: FxHashSet<FileId>,
    /// How many others may hold the name.
    pub files_left: usize,
}

pub struct Use {
    pub file: FileId,
    pub reference: Reference,
    /// Absent where only the name matches.
    pub basis: Option<Basis>,
    /// It may as well be of another function.
    pub is_one_of_several: bool,
}

/// A name under which the definition may be used, and the file that gives it that name.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Spelling {
    word: Word,
    origin: FileId,
    reach: Reach,
    is_alias: bool,
}

impl Graph<'_> {
    /// Reads at most `allowance` more bytes of source, and takes them from it.
    pub(super) fn search(&self, target: DefId, allowance: &mut u64) -> Rc<Search> {
        if let Some(known) = self.searches.borrow().get(&target) {
            return known.clone();
        }
        let resolver = if self.code.is_live(target.file) { &self.now } else { &self.with_removed };
        let is_constructor = resolver.with(target, |it| it.word) == Word::CONSTRUCTOR;
        let mut spellings = self.spellings(resolver, target);
        let (mut search, mut seen) = (Search::default(), FxHashSet::default());
        let mut next = 0;
        while let Some(spelling) = spellings.get(next).copied().filter(|_| next < MOST_SPELLINGS) {
            next += 1;
            let mut files = self.files_with(spelling, target);
            search.files_left += self.code.take_in(&mut files, allowance);
            for file in files {
                search.files.insert(file);
                let outline = self.code.outline(file);
                let words = [spelling.word].into_iter().chain(is_constructor.then_some(Word::CONSTRUCTOR));
                for word in words.filter(|word| seen.insert((file, *word))) {
                    let uses = outline
                        .references_to(word)
                        .iter()
                        .filter_map(|it| self.judge(resolver, target, file, it));
                    search.uses.extend(uses.filter(|found| found.basis.is_some() || !spelling.is_alias));
                }
                if !outline.was_read()
                    || (outline.fault.is_some() && outline.references_to(spelling.word).is_empty())
                {
                    self.code.rely_on(file);
                }
                for alias in self.aliases(resolver, target, file, &outline, spelling.word) {
                    if !spellings.contains(&alias) {
                        spellings.push(alias);
                    }
                }
            }
        }
        search.files_left += spellings.len() - next;
        search.uses.extend(self.requests_for_fixture(target, &search.files));
        self.searches.borrow_mut().entry(target).or_insert(Rc::new(search)).clone()
    }

    /// How many files may hold its name.
    pub(super) fn commonness(&self, target: DefId) -> usize {
        self.spellings(&self.with_removed, target)
            .first()
            .map_or(0, |first| self.files_with(*first, target).len())
    }

    fn spellings(&self, resolver: &Resolver, target: DefId) -> Vec<Spelling> {
        let outline = self.code.outline(target.file);
        let definition = &outline[target.def];
        let is_header = self.code[target.file].language.is_some_and(|language| language.name == "C++");
        let reach = match definition.traits {
            _ if self.is_test(target) => return Vec::new(),
            traits if traits.is_local => Reach::File,
            traits if traits.is_public || is_header => Reach::Anywhere,
            _ => self.code.rules(target.file).private_reach,
        };
        let word = match definition.word {
            Word::CONSTRUCTOR => resolver
                .owners(target)
                .first()
                .map_or(Word::CONSTRUCTOR, |it| resolver.with(*it, |it| it.word)),
            word => word,
        };
        vec![Spelling { word, origin: target.file, reach, is_alias: false }]
    }

    /// The likeliest first, in case that not all can be read.
    fn files_with(&self, spelling: Spelling, target: DefId) -> Vec<FileId> {
        let Spelling { word, origin, reach, is_alias } = spelling;
        let module = crate::word::names_in(&String::from_utf8_lossy(self.code[origin].stem()))
            .next_back()
            .map(Word::of);
        // A package's front file is imported as `..`, or under the package's name.
        let is_front = self.code[origin].is_front();
        let mentions_module =
            |names: &Vocabulary| is_front || module.is_some_and(|module| names.mentions(module));
        let passes = |file: FileId, names: &Vocabulary| {
            self.code.is_live(file)
                && match word {
                    // Whoever imports these calls them what they like.
                    Word::DEFAULT | Word::EXPORTS => mentions_module(names),
                    _ => names.mentions(word) && (!is_alias || file == origin || mentions_module(names)),
                }
        };
        let mut files = match reach {
            Reach::File => {
                let files = self.code.subject.files;
                let moved = files.iter().find(|file| file.old_path.as_ref() == Some(&self.code[origin].path));
                return self
                    .code
                    .in_candidate(moved.map_or(&self.code[origin].path, |file| &file.path))
                    .into_iter()
                    .collect();
            }
            Reach::Folder => self.code.find_beside(origin, passes),
            Reach::Anywhere => self.code.find(origin, passes),
        };
        let outline = self.code.outline(target.file);
        let owner = outline[target.def].parent.map(|parent| outline[parent].word);
        files.sort_by_cached_key(|file| {
            let signs = self
                .code
                .vocabulary(*file)
                .map(|names| (owner.is_some_and(|it| names.mentions(it)), mentions_module(names)));
            Reverse((
                self.code.is_touched(*file),
                signs,
                !self.code[*file].is_test(),
                self.code.nearness(*file, origin),
            ))
        });
        files
    }

    /// The other names that a file gives to what it knows as `word`.
    fn aliases(
        &self,
        resolver: &Resolver,
        target: DefId,
        file: FileId,
        outline: &Outline,
        word: Word,
    ) -> Vec<Spelling> {
        let is_constructor = resolver.with(target, |it| it.word) == Word::CONSTRUCTOR;
        let leads_to_target = |expression| {
            outline.last_word(expression) == Some(word) && {
                let usage = if is_constructor { Usage::Call(None) } else { Usage::Read };
                let reference =
                    Reference { word, expression, line: 0, within: None, usage, is_guarded: false };
                let named = resolver.targets(file, &reference);
                let held = if is_constructor { Vec::new() } else { resolver.value(file, expression) };
                let is_module = |it: &Found| it.value == Value::File(target.file) && word == Word::EXPORTS;
                named.iter().chain(&held).any(|it| it.definition() == Some(target) || is_module(it))
            }
        };
        let is_alias = |it: &&crate::outline::Definition| match it.kind {
            Kind::Import | Kind::Variable => it.word != word && leads_to_target(it.value),
            // A subclass is another name for the constructor that it inherits.
            Kind::Type => is_constructor && it.supertypes.iter().any(|supertype| leads_to_target(*supertype)),
            _ => false,
        };
        let spelling = |it: &crate::outline::Definition| {
            let is_private = it.traits.is_local
                || (it.kind == Kind::Import && self.code.rules(file).modules == Modules::Namespaces);
            let reach = if is_private { Reach::File } else { Reach::Anywhere };
            Spelling {
                word: it.word,
                origin: file,
                reach,
                is_alias: it.kind != Kind::Type && it.parent.is_none(),
            }
        };
        outline.definitions.iter().filter(is_alias).map(spelling).collect()
    }

    fn judge(&self, resolver: &Resolver, target: DefId, file: FileId, reference: &Reference) -> Option<Use> {
        let targets = resolver.targets(file, reference);
        let found =
            |basis, is_one_of_several| Some(Use { file, reference: *reference, basis, is_one_of_several });
        let function = |it: &Found| it.definition().filter(|id| resolver.kind(*id).is_callable());
        let is_target = |it: &&Found| it.definition() == Some(target);
        let mut direct = targets.iter().find(is_target).copied();
        if direct.is_none() && reference.usage == Usage::Read && resolver.kind(target) == Kind::Property {
            direct = resolver.value(file, reference.expression).iter().find(is_target).copied();
        }
        if let Some(direct) = direct {
            return found(
                Some(direct.basis),
                resolver.kind(target) != Kind::Import
                    && targets.iter().filter_map(function).any(|other| other != target),
            );
        }
        let (word, is_nested) =
            resolver.with(target, |it| (it.word, it.traits.is_local && it.parent.is_some()));
        let owners = resolver.owners(target);
        let is_overridden = |named: &Found| {
            let Value::Definition(method, Some(receiver)) = named.value else { return false };
            let overrides = |owner: &DefId| {
                resolver.may_be(receiver, *owner)
                    && !resolver.owners(method).iter().any(|it| resolver.is_same_type(*it, *owner))
            };
            named.basis != Basis::Constructor
                && resolver.with(method, |it| it.word) == word
                && owners.iter().any(overrides)
        };
        if word != Word::CONSTRUCTOR && self.code.is_live(target.file) && targets.iter().any(is_overridden) {
            return found(Some(Basis::Override), true);
        }

        let outline = self.code.outline(file);
        let (is_bare, is_member) =
            (matches!(outline[reference.expression], Expression::Name(..)), !owners.is_empty());
        let is_unresolved = targets.iter().all(|it| match it.value {
            Value::Missing => is_bare || is_member,
            Value::Namespace(_) => is_bare,
            Value::Outside => false,
            Value::Definition(..) => false,
            _ => is_member,
        });
        let could_be_meant = match outline[reference.expression] {
            Expression::Name(..) => !is_member || self.code.rules(file).has_implicit_receiver,
            Expression::Injected(..) | Expression::Local(_) => false,
            _ => !is_nested,
        };
        (is_unresolved && could_be_meant && word == reference.word).then(|| found(None, true))?
    }

    /// A test asks for a fixture by naming a parameter after it.
    fn requests_for_fixture(&self, target: DefId, files: &FxHashSet<FileId>) -> Vec<Use> {
        let Some(word) = self.now.with(target, |it| it.traits.is_fixture.then_some(it.word)) else {
            return Vec::new();
        };
        let mut uses = Vec::new();
        for &file in files {
            let outline = self.code.outline(file);
            let asking = outline.all().filter(|(_, it)| it.parameters.iter().any(|it| it.name == word));
            for (def, function) in asking {
                if self
                    .now
                    .fixture(DefId { file, def }, word)
                    .iter()
                    .any(|it| it.definition() == Some(target))
                {
                    let (line, usage) = (function.line, Usage::Call(None));
                    let reference = Reference {
                        word,
                        expression: Default::default(),
                        line,
                        within: Some(def),
                        usage,
                        is_guarded: false,
                    };
                    uses.push(Use { file, reference, basis: Some(Basis::Fixture), is_one_of_several: false });
                }
            }
        }
        uses
    }
}
