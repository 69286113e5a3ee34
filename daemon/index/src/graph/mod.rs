//! Answers a review's questions by walking from definitions to their uses, and back.

mod callees;
mod changes;
mod imports;
mod likeness;
mod related;
mod removals;
mod signatures;
mod uses;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use domain::gaps::listing;
use proto::limits::SEARCHED_BYTES;
use proto::text::count;
use proto::{
    Confidence, Impact, Link, RepoPath, Sightings, Symbol, SymbolChange, SymbolId, SymbolKind, TOP_LEVEL,
    Warning, WarningCode,
};
use rustc_hash::FxHashMap;

use self::changes::Change;
pub use self::changes::foreign_files;
use self::uses::{Effort, Search, Use};
use crate::codebase::{Codebase, FileId};
use crate::outline::{Def, Kind, Usage};
use crate::resolve::{Basis, DefId, Resolver};
use crate::word::Word;

/// Changed symbols whose uses are sought, the riskiest first.
const SEARCHED_SYMBOLS: usize = 2_000;
/// Definitions that a look-up gives.
const SIGHTED_DEFINITIONS: usize = 50;

pub struct Graph<'a> {
    code: &'a Codebase<'a>,
    /// Sees the candidate.
    now: Resolver<'a>,
    /// Sees what was removed, too.
    with_removed: Resolver<'a>,
    searches: RefCell<FxHashMap<DefId, Rc<Search>>>,
}

impl<'a> Graph<'a> {
    pub fn new(code: &'a Codebase<'a>) -> Self {
        Self {
            code,
            now: Resolver::new(code, false),
            with_removed: Resolver::new(code, true),
            searches: Default::default(),
        }
    }

    pub fn impact(&self, blind_spots: Vec<Warning>) -> Impact {
        let mut impact = Impact { blind_spots, ..Impact::default() };
        let (pairs, mut changes) = self.changes(&mut impact.blind_spots);
        // A rare name costs little, so the common ones are those that the budget cuts short.
        changes.sort_by_key(|change| change.symbol.change);
        let searched = changes.len().min(SEARCHED_SYMBOLS);
        changes[..searched].sort_by_cached_key(|change| (change.symbol.change, self.commonness(change.id)));

        let (mut budget, mut unsearched) = (SEARCHED_BYTES, BTreeMap::new());
        for change in &mut changes[..searched] {
            let search = self.search_within(change.id, change.effort(), &mut budget);
            if search.files_left > 0 {
                unsearched.insert(change.symbol.symbol.id.name.clone(), search.files_left);
            }
            change.is_listed |= search.uses.iter().any(|found| found.basis.is_some());
            if change.is_listed {
                self.add_links(change, &search, &mut impact);
            }
        }
        let unsearched =
            unsearched.iter().map(|(name, files)| format!("`{name}` ({})", count(*files, "more file")));
        let skipped = changes[searched..].iter().map(|change| format!("`{}`", change.symbol.symbol.id.name));
        let lead = "Not every file that may use them was searched for";
        impact.blind_spots.extend(listing(WarningCode::INDEX_INCOMPLETE, lead, unsearched.chain(skipped)));

        changes.retain(|change| change.is_listed);
        let searched = searched.min(changes.len());
        impact.callees = self.callees(&changes[..searched]);
        impact.tests = self.related_tests(&pairs, &mut changes[..searched]);
        impact.imports = pairs.iter().flat_map(|pair| self.new_imports(pair)).collect();
        impact.symbols = changes.into_iter().map(|change| change.symbol).collect();
        impact.blind_spots.extend(self.code.blind_spots());
        impact
    }

    fn add_links(&self, change: &Change, search: &Search, impact: &mut Impact) {
        let is_broken =
            change.symbol.change == SymbolChange::Removed && search.uses.iter().any(|it| it.basis.is_some());
        let removal = is_broken.then(|| self.removal(change, search));
        for found in &search.uses {
            let breakage = match &removal {
                Some(removal) => self.use_of_removed(change, found, removal),
                None => self.shut_out(change, found).or_else(|| self.misfit(change, found)),
            };
            let list = match (found.basis, self.is_call(change.id, found)) {
                (Some(_), true) => &mut impact.callers,
                (Some(_), false) => &mut impact.uses,
                (None, true) => &mut impact.possible_callers,
                (None, false) => continue,
            };
            list.push(Link { breakage, ..self.link(change.id, found) });
        }
    }

    pub fn look_up(mut self, name: &str, within: &RepoPath, with_callers: bool) -> Sightings {
        let name = name.trim().trim_end_matches("()").replace("::", ".").replace(['#', '\\'], ".");
        let own = name.rsplit('.').next().unwrap_or_default();
        let spelled: Vec<Word> = crate::word::names_in(&name).map(Word::of).collect();
        let mut families: Vec<FileId> = Vec::new();
        for file in self.code.below(&RepoPath::default()).filter(|file| self.code[*file].language.is_some()) {
            if self.code[file].path.is_within(within)
                && !families.iter().any(|it| self.code.is_kin(*it, file))
            {
                families.push(file);
            }
        }
        let may_define = |file: FileId, names: &crate::vocabulary::Vocabulary| {
            self.code.is_live(file)
                && self.code[file].path.is_within(within)
                && spelled.iter().all(|it| names.mentions(*it))
        };
        let mut files: Vec<FileId> =
            families.iter().flat_map(|family| self.code.find(*family, may_define)).collect();
        files.sort_by_key(|file| {
            !self.code.vocabulary(*file).is_some_and(|names| names.declares(Word::of(own)))
        });
        let mut allowance = SEARCHED_BYTES / 4;
        let mut files_left = self.code.take_in(&mut files, &mut allowance).len();

        let mut found = Vec::new();
        for file in files {
            let outline = self.code.outline(file);
            let is_wanted =
                |def: Def| format!(".{}", outline.qualified_name(def)).ends_with(&format!(".{name}"));
            let named = outline
                .all()
                .filter(|(def, it)| it.name.ends_with(own) && changes::is_symbol(it) && is_wanted(*def));
            found.extend(named.map(|(def, _)| DefId { file, def }));
        }
        found.sort_by_key(|id| {
            (self.is_test_code(id.file, Some(id.def)), self.now.kind(*id) == Kind::Variable)
        });
        let more = found.split_off(found.len().min(SIGHTED_DEFINITIONS)).len();
        self.now.pinned.extend(found.iter().map(|id| id.file));

        let mut sightings = Sightings {
            definitions: found.iter().map(|id| self.symbol(*id)).collect(),
            ..Sightings::default()
        };
        let mut budget = SEARCHED_BYTES;
        for id in found.into_iter().filter(|_| with_callers) {
            let search = self.search_within(id, Effort::thorough(SEARCHED_BYTES), &mut budget);
            files_left = files_left.max(search.files_left);
            let listed = search.uses.iter().filter(|it| {
                it.reference.usage != Usage::Import && (it.basis.is_some() || self.is_call(id, it))
            });
            sightings.callers.extend(listed.map(|found| self.link(id, found)));
        }
        sightings.callers.sort_by(|a, b| {
            (a.confidence, a.in_test, &a.path, a.line).cmp(&(b.confidence, b.in_test, &b.path, b.line))
        });
        sightings.callers.dedup_by(|a, b| (&a.path, a.line) == (&b.path, b.line));
        let cuts = [
            (files_left, "more file", "with that name went unsearched"),
            (more, "more definition", "went unlisted"),
        ];
        for (number, noun, fate) in cuts.into_iter().filter(|(number, ..)| *number > 0) {
            let message = format!("{} {fate}. Qualify the name, or give a path.", count(number, noun));
            sightings.blind_spots.push(Warning::new(WarningCode::INDEX_INCOMPLETE, message));
        }
        sightings.blind_spots.extend(self.code.blind_spots());
        sightings
    }

    fn is_call(&self, target: DefId, found: &Use) -> bool {
        match found.reference.usage {
            Usage::Call(_) => true,
            Usage::Read => self.now.kind(target) == Kind::Property,
            Usage::Import => false,
        }
    }

    fn symbol_id(&self, id: DefId) -> SymbolId {
        SymbolId {
            path: self.code[id.file].path.clone(),
            name: self.code.outline(id.file).qualified_name(id.def),
        }
    }

    fn symbol(&self, id: DefId) -> Symbol {
        let (kind, [line, end_line]) = self.now.with(id, |it| (it.kind, it.span.map(|line| line as usize)));
        let kind = match kind {
            _ if self.is_test(id) => SymbolKind::Test,
            Kind::Function | Kind::Property => SymbolKind::Function,
            Kind::Type | Kind::Interface => SymbolKind::Type,
            _ => SymbolKind::Variable,
        };
        Symbol { id: self.symbol_id(id), kind, line, end_line }
    }

    fn link(&self, target: DefId, found: &Use) -> Link {
        let (outline, line) = (self.code.outline(found.file), found.reference.line as usize);
        let within = found.reference.within;
        let function = within.filter(|def| outline[*def].kind.is_callable());
        let name = within.map(|def| outline.qualified_name(def)).filter(|name| !name.is_empty());
        let (confidence, reason) = self.weigh(found.file, found.basis);
        Link {
            path: self.code[found.file].path.clone(),
            name: name.unwrap_or_else(|| TOP_LEVEL.into()),
            line,
            span: function.map_or([line; 2], |def| outline[def].span.map(|line| line as usize)),
            symbol: self.symbol_id(target),
            confidence: if found.is_one_of_several { confidence.max(Confidence::Likely) } else { confidence },
            reason: reason.into(),
            in_test: self.is_test_code(found.file, within),
            breakage: None,
        }
    }

    fn weigh(&self, file: FileId, basis: Option<Basis>) -> (Confidence, &'static str) {
        let inferred = if self.code.rules(file).is_typed { Confidence::Certain } else { Confidence::Likely };
        match basis {
            Some(Basis::Scope) => (Confidence::Certain, "the name is in scope"),
            Some(Basis::Import) => (Confidence::Certain, "the name is imported"),
            Some(Basis::Inheritance) => (Confidence::Certain, "the member is inherited"),
            Some(Basis::Annotation) => (inferred, "the receiver's type is declared"),
            Some(Basis::Constructor) => (inferred, "the receiver comes from a constructor"),
            Some(Basis::Result) => (inferred, "the receiver is a function's result"),
            Some(Basis::Fixture) => (Confidence::Likely, "the receiver comes from a fixture"),
            Some(Basis::Override) => (Confidence::Likely, "it overrides the method that is named"),
            Some(Basis::Element) => (Confidence::Likely, "the receiver comes out of a container"),
            None => (Confidence::Possible, "only the name matches"),
        }
    }

    fn is_test(&self, id: DefId) -> bool {
        self.now.with(id, |it| {
            let is_named_so = ["test", "Test", "Benchmark", "Example", "Fuzz"]
                .iter()
                .any(|start| it.own_name().starts_with(start));
            let is_plain = it.kind.is_callable() && !it.traits.is_local && !it.traits.is_fixture;
            it.traits.is_test || (is_plain && is_named_so && self.code[id.file].is_test())
        })
    }

    /// Tests, and their helpers.
    fn is_test_code(&self, file: FileId, within: Option<Def>) -> bool {
        let outline = self.code.outline(file);
        let is_for_tests = |def: Def| {
            outline[def].traits.is_test
                || (outline[def].kind == Kind::Module && matches!(&*outline[def].name, "test" | "tests"))
        };
        self.code[file].is_test() || outline.outwards(within).any(is_for_tests)
    }
}
