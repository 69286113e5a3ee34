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
use crate::word::{Word, is_name_byte, names_in};

/// Aliases and subclasses that one search follows.
const MOST_SPELLINGS: usize = 200;

/// How much source a search may read, in bytes.
#[derive(Clone, Copy)]
pub struct Effort {
    pub bytes: u64,
    /// Of files with nothing but the name to recommend them, before it gives up for want of a sure use.
    pub patience: u64,
}

impl Effort {
    pub fn thorough(bytes: u64) -> Self {
        Self { bytes, patience: bytes }
    }
}

#[derive(Default)]
pub struct Search {
    pub uses: Vec<Use>,
    /// The files that were searched.
    pub files: FxHashSet<FileId>,
    /// How many others may hold the name.
    pub files_left: usize,
    spellings: Vec<Spelling>,
    seen: FxHashSet<(FileId, Word)>,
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
    /// Takes what it reads from `budget`, which several searches share.
    pub(super) fn search_within(&self, target: DefId, effort: Effort, budget: &mut u64) -> Rc<Search> {
        let share = effort.bytes.min(*budget);
        let mut effort = Effort { bytes: share, ..effort };
        let search = self.search(target, &mut effort);
        *budget -= share - effort.bytes;
        search
    }

    fn search(&self, target: DefId, effort: &mut Effort) -> Rc<Search> {
        if let Some(known) = self.searches.borrow().get(&target) {
            return known.clone();
        }
        let resolver = if self.code.is_live(target.file) { &self.now } else { &self.with_removed };
        let mut search = Search { spellings: self.spellings(resolver, target), ..Search::default() };
        let mut next = 0;
        while let Some(spelling) = search.spellings.get(next).copied().filter(|_| next < MOST_SPELLINGS) {
            next += 1;
            let (mut files, mut others) = self.files_with(spelling, target);
            let left = self.code.take_in(&mut files, &mut effort.bytes);
            files.iter().for_each(|file| self.search_file(resolver, target, *file, spelling, &mut search));
            // The others are read by the armful, for as long as each gives a sure use.
            while let Some(first) = others.first() {
                let share = effort.bytes.min(effort.patience.max(self.code.size(*first)));
                let before = search.uses.len();
                let (mut files, mut unspent) = (others, share);
                others = self.code.take_in(&mut files, &mut unspent);
                effort.bytes -= share - unspent;
                files
                    .iter()
                    .for_each(|file| self.search_file(resolver, target, *file, spelling, &mut search));
                if search.uses[before..].iter().all(|found| found.basis.is_none()) {
                    break;
                }
            }
            search.files_left += left.len() + others.len();
        }
        search.files_left += search.spellings.len() - next;
        search.uses.extend(self.requests_for_fixture(target, &search.files));
        self.searches.borrow_mut().entry(target).or_insert(Rc::new(search)).clone()
    }

    fn search_file(
        &self,
        resolver: &Resolver,
        target: DefId,
        file: FileId,
        spelling: Spelling,
        search: &mut Search,
    ) {
        search.files.insert(file);
        let outline = self.code.outline(file);
        // `super(…)` and `cls(…)` name no type.
        let unnamed = resolver.with(target, |it| Some(it.word).filter(|word| *word == Word::CONSTRUCTOR));
        for word in
            [spelling.word].into_iter().chain(unnamed).filter(|word| search.seen.insert((file, *word)))
        {
            let uses =
                outline.references_to(word).iter().filter_map(|it| self.judge(resolver, target, file, it));
            search.uses.extend(uses.filter(|found| found.basis.is_some() || !spelling.is_alias));
        }
        if outline.fault.is_some() && outline.references_to(spelling.word).is_empty() {
            self.code.rely_on(file);
        }
        for alias in self.aliases(resolver, target, file, &outline, spelling.word) {
            if !search.spellings.contains(&alias) {
                search.spellings.push(alias);
            }
        }
    }

    /// How many files may hold its name.
    pub(super) fn commonness(&self, target: DefId) -> usize {
        let files = self.spellings(&self.with_removed, target).first().map(|it| self.files_with(*it, target));
        files.map_or(0, |(promising, others)| promising.len() + others.len())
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

    /// The files that also name the target's type or module, and the others. In each the likeliest come first.
    fn files_with(&self, spelling: Spelling, target: DefId) -> (Vec<FileId>, Vec<FileId>) {
        let Spelling { word, origin, reach, is_alias } = spelling;
        let (outline, rules) = (self.code.outline(target.file), self.code.rules(target.file));
        let definition = &outline[target.def];
        let owner = definition.owner.and_then(|owner| outline.last_word(owner));
        let owner = owner
            .or(definition.parent.map(|parent| outline[parent].word))
            .filter(|_| word == definition.word);
        let is_member =
            owner.is_some() && definition.parent.is_none_or(|parent| outline[parent].kind.has_members());
        // A removed member's namesakes count too, and a fixture is asked for by its bare name.
        let is_selected = is_member
            && !rules.has_implicit_receiver
            && self.code.is_live(target.file)
            && !definition.traits.is_fixture
            && definition.own_name().bytes().all(is_name_byte);

        let module = names_in(&String::from_utf8_lossy(self.code[origin].stem())).next_back().map(Word::of);
        let mentions_module = |names: &Vocabulary| module.is_some_and(|module| names.mentions(module));
        // A package's front file is imported as `..`, or under the package's name.
        let is_front = self.code[origin].is_front();
        let passes = |file: FileId, names: &Vocabulary| {
            let may_import = || file == origin || is_front || mentions_module(names);
            self.code.is_live(file)
                && match word {
                    // Whoever imports these calls them what they like.
                    Word::DEFAULT | Word::EXPORTS => may_import(),
                    _ if is_selected && file != origin => names.selects(word),
                    _ => names.mentions(word) && (!is_alias || may_import()),
                }
        };
        let mut files = match reach {
            Reach::File => self.code.later(origin).into_iter().collect(),
            Reach::Folder => self.code.find_beside(origin, passes),
            Reach::Anywhere => self.code.find(origin, passes),
        };
        let signs = |file: FileId| {
            let names = self.code.vocabulary(file);
            let is_named = |names: &Vocabulary| match owner {
                Some(owner) => names.mentions(owner),
                // Where names are global, or the folder is the package, a caller need not name the file.
                None => matches!(rules.modules, Modules::Namespaces | Modules::Go) || mentions_module(names),
            };
            let is_promising = self.code.is_touched(file) || names.is_some_and(is_named);
            (is_promising, self.code.is_touched(file), names.is_some_and(mentions_module))
        };
        files.sort_by_cached_key(|it| {
            Reverse((signs(*it), !self.code[*it].is_test(), self.code.nearness(*it, origin)))
        });
        files.into_iter().partition(|file| signs(*file).0)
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
            let applies = match self.code.is_live(target.file) {
                true => named.basis != Basis::Constructor,
                false => owners.iter().any(|owner| self.is_left_without(*owner, method)),
            };
            applies && resolver.with(method, |it| it.word) == word && owners.iter().any(overrides)
        };
        if word != Word::CONSTRUCTOR && targets.iter().any(is_overridden) {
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
