//! Compares the outlines of a changed file's two sides.

use std::collections::BTreeMap;

use domain::gaps::listing;
use proto::limits::SEARCHED_BYTES;
use proto::{ChangedFile, ChangedSymbol, FileKind, SymbolChange, SymbolKind, Warning, WarningCode};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Graph;
use super::uses::Effort;
use crate::codebase::FileId;
use crate::languages::{Language, Modules};
use crate::outline::{Definition, Kind, Need};
use crate::resolve::DefId;

/// Both sides of all changed files together.
const COMPARED_BYTES: u64 = 2 * SEARCHED_BYTES;
/// A name such as `get` stands in most files, and few of them say whose it is.
const PATIENCE: u64 = 192 * 1024;

/// Files with these endings hold no code that calls or is called.
const INERT: &[&str] = &[
    "adoc",
    "cfg",
    "conf",
    "csproj",
    "css",
    "csv",
    "html",
    "ini",
    "json",
    "jsonc",
    "lock",
    "md",
    "mod",
    "po",
    "properties",
    "rst",
    "snap",
    "sum",
    "svg",
    "toml",
    "tsv",
    "txt",
    "xml",
    "yaml",
    "yml",
];

/// A changed file that is in one of the languages.
pub struct Pair<'a> {
    pub file: &'a ChangedFile,
    pub before: Option<FileId>,
    pub after: Option<FileId>,
}

pub struct Change {
    pub symbol: ChangedSymbol,
    /// In the base, for a removal.
    pub id: DefId,
    /// What it was in the base.
    pub earlier: Option<DefId>,
    /// What moved, or was only passed on, is a change only if something still seeks it in the old place.
    pub is_listed: bool,
}

impl Change {
    /// The likelier that it breaks its users, the further they are sought.
    pub fn effort(&self) -> Effort {
        match (self.symbol.change, self.symbol.symbol.kind) {
            (SymbolChange::Removed, _) if self.is_listed => Effort::thorough(SEARCHED_BYTES / 2),
            (SymbolChange::SignatureChanged, SymbolKind::Function) => Effort::thorough(SEARCHED_BYTES / 4),
            (SymbolChange::BodyChanged, SymbolKind::Function) => {
                Effort { bytes: SEARCHED_BYTES / 4, patience: PATIENCE }
            }
            _ => Effort { bytes: SEARCHED_BYTES / 32, patience: PATIENCE / 2 },
        }
    }
}

pub fn is_symbol(definition: &Definition) -> bool {
    !matches!(definition.kind, Kind::Extension | Kind::Module | Kind::Namespace | Kind::Field | Kind::Import)
        && !matches!(&*definition.name, "" | "_")
}

impl<'a> Graph<'a> {
    pub(super) fn changes(&self, blind_spots: &mut Vec<Warning>) -> (Vec<Pair<'a>>, Vec<Change>) {
        let written = self
            .code
            .subject
            .files
            .iter()
            .filter(|file| file.kind.is_served() || file.kind == FileKind::SameContent);
        let source = |file: Option<FileId>| file.filter(|file| self.code[*file].language.is_some());
        let pair = |file: &'a ChangedFile| Pair {
            file,
            before: source(file.base.as_ref().and_then(|_| self.code.in_base(file.base_path()))),
            after: source(file.candidate.as_ref().and_then(|_| self.code.in_candidate(&file.path))),
        };
        let pairs: Vec<Pair> =
            written.map(pair).filter(|pair| pair.before.or(pair.after).is_some()).collect();
        let sides = |pair: &Pair| pair.before.into_iter().chain(pair.after);
        let mut files: Vec<FileId> = pairs.iter().flat_map(sides).collect();
        self.code.take_in(&mut files, &mut { COMPARED_BYTES });
        let files: FxHashSet<FileId> = files.into_iter().collect();
        let (pairs, left): (Vec<_>, Vec<_>) =
            pairs.into_iter().partition(|pair| sides(pair).all(|it| files.contains(&it)));
        let lead = "The change is too large to find the symbols of";
        blind_spots.extend(listing(
            WarningCode::INDEX_INCOMPLETE,
            lead,
            left.iter().map(|pair| &pair.file.path),
        ));

        pairs.iter().filter_map(|pair| pair.after).for_each(|file| self.code.rely_on(file));
        let readable = pairs.iter().filter(|pair| sides(pair).all(|file| self.code.outline(file).was_read()));
        let mut changes: Vec<Change> = readable.flat_map(|pair| self.compare(pair)).collect();
        self.note_renames(&mut changes);
        (pairs, changes)
    }

    fn compare(&self, pair: &Pair) -> Vec<Change> {
        let mut by_name: BTreeMap<String, [Vec<DefId>; 2]> = BTreeMap::new();
        for (side, file) in [pair.before, pair.after].into_iter().enumerate() {
            let Some((file, outline)) = file.map(|file| (file, self.code.outline(file))) else { continue };
            for (def, _) in outline.all().filter(|(_, it)| is_symbol(it)) {
                by_name.entry(outline.qualified_name(def)).or_default()[side].push(DefId { file, def });
            }
        }
        let mut changes = Vec::new();
        let head = |id: DefId| {
            self.now.with(id, |it| it.parameters.iter().fold(it.signature, |all, it| all.then(it.digest)))
        };
        let whole = |id: DefId| head(id).then(self.now.with(id, |it| it.body));
        let is_public = |id: DefId| self.now.with(id, |it| it.traits.is_public);
        changes.extend(self.dropped_imports(pair));
        for (name, [mut before, mut after]) in by_name {
            let home = |ids: &[DefId]| ids.first().map(|id| self.now.with(*id, |it| it.home));
            if !after.is_empty() && (pair.file.old_path.is_some() || home(&before) != home(&after)) {
                let movable = before.iter().filter(|_| !name.contains('.'));
                changes.extend(movable.take(1).map(|id| {
                    let mut moved = self.change(SymbolChange::Removed, *id, None);
                    (moved.is_listed, moved.symbol.renamed_to) = (false, Some(self.symbol_id(after[0])));
                    moved
                }));
            }
            // Overloads share a name, so they are paired by their text, then by their heads, then in order.
            let same = take_matching(&mut before, &mut after, whole).into_iter().map(|pair| (None, pair));
            let edited = take_matching(&mut before, &mut after, head)
                .into_iter()
                .map(|pair| (Some(SymbolChange::BodyChanged), pair));
            let reshaped = take_matching(&mut before, &mut after, |_| ())
                .into_iter()
                .map(|pair| (Some(SymbolChange::SignatureChanged), pair));
            for (how, (old, new)) in same.chain(edited).chain(reshaped) {
                let how = if is_public(old) && !is_public(new) {
                    Some(SymbolChange::SignatureChanged)
                } else {
                    how
                };
                changes.extend(how.map(|how| self.change(how, new, Some(old))));
            }
            changes.extend(before.into_iter().map(|id| self.change(SymbolChange::Removed, id, None)));
            changes.extend(after.into_iter().map(|id| self.change(SymbolChange::Added, id, None)));
        }
        // The variables of a type that came or went say nothing that the type does not.
        let whole_types: FxHashSet<DefId> =
            changes.iter().filter(|it| it.earlier.is_none()).map(|it| it.id).collect();
        changes.retain(|change| {
            let (kind, parent) = self.now.with(change.id, |it| (it.kind, it.parent));
            kind != Kind::Variable
                || !parent.is_some_and(|def| whole_types.contains(&DefId { def, ..change.id }))
        });
        changes
    }

    /// The repository's names that a module imported and no longer has, which others may have taken from it.
    fn dropped_imports(&self, pair: &Pair) -> Vec<Change> {
        let (Some(file), Some(after)) = (pair.before, pair.after) else { return Vec::new() };
        if matches!(self.code.rules(file).modules, Modules::Go | Modules::Namespaces) {
            return Vec::new();
        }
        let (old, new) = (self.code.outline(file), self.code.outline(after));
        let dropped = old.all().filter(|(_, it)| {
            it.kind == Kind::Import
                && it.parent.is_none()
                && !it.traits.is_local
                && new.named(it.word).next().is_none()
        });
        let own = dropped
            .filter(|(_, it)| self.now.denote(file, it.value).iter().any(|it| it.definition().is_some()));
        own.map(|(def, _)| Change {
            is_listed: false,
            ..self.change(SymbolChange::Removed, DefId { file, def }, None)
        })
        .collect()
    }

    fn change(&self, how: SymbolChange, id: DefId, earlier: Option<DefId>) -> Change {
        let outline = self.code.outline(id.file);
        let is_public = outline.outwards(Some(id.def)).all(|def| {
            let definition = &outline[def];
            !definition.traits.is_local
                && (definition.traits.is_public
                    || matches!(definition.kind, Kind::Extension | Kind::Namespace))
        });
        let only_gained_options = |earlier: DefId| {
            self.now.with(earlier, |old| {
                let new = &outline[id.def];
                let (kept, gained) = new.parameters.split_at(old.parameters.len().min(new.parameters.len()));
                old.signature == new.signature
                    && (new.traits.is_public || !old.traits.is_public)
                    && kept.iter().map(|it| it.digest).eq(old.parameters.iter().map(|it| it.digest))
                    && gained.iter().all(|it| it.need != Need::Required)
            })
        };
        let symbol = ChangedSymbol {
            symbol: self.symbol(id),
            change: how,
            is_public: is_public && !self.is_test_code(id.file, Some(id.def)),
            renamed_to: None,
            is_compatible: how == SymbolChange::SignatureChanged && earlier.is_some_and(only_gained_options),
            is_tested: None,
        };
        Change { symbol, id, earlier, is_listed: true }
    }

    /// A removed symbol was renamed, or moved, if just one added symbol has its text.
    fn note_renames(&self, changes: &mut [Change]) {
        let text = |change: &Change| self.now.with(change.id, |it| (it.kind, it.body));
        let mut added: FxHashMap<_, Vec<DefId>> = FxHashMap::default();
        for change in changes.iter().filter(|change| change.symbol.change == SymbolChange::Added) {
            added.entry(text(change)).or_default().push(change.id);
        }
        for change in
            changes.iter_mut().filter(|it| it.symbol.change == SymbolChange::Removed && it.is_listed)
        {
            if let Some([only]) = added.get(&text(change)).map(Vec::as_slice) {
                change.symbol.renamed_to = Some(self.symbol_id(*only));
            }
        }
    }
}

/// Takes from both lists the pairs that have the same key.
fn take_matching<K: std::hash::Hash + Eq>(
    before: &mut Vec<DefId>,
    after: &mut Vec<DefId>,
    key: impl Fn(DefId) -> K,
) -> Vec<(DefId, DefId)> {
    let mut waiting: FxHashMap<K, Vec<DefId>> = FxHashMap::default();
    before.drain(..).rev().for_each(|old| waiting.entry(key(old)).or_default().push(old));
    let mut pairs = Vec::new();
    after.retain(|new| {
        waiting.get_mut(&key(*new)).and_then(Vec::pop).map(|old| pairs.push((old, *new))).is_none()
    });
    before.extend(waiting.into_values().flatten());
    before.sort();
    pairs
}

/// Names the changed files that may be code, in none of the languages.
pub fn foreign_files(files: &[ChangedFile]) -> Option<Warning> {
    let paths = files.iter().filter(|file| file.kind.is_served()).map(|file| &file.path);
    let foreign = paths.filter(|path| Language::of(path).is_none() && may_be_code(&path.file_name()));
    listing(
        WarningCode::LANGUAGE_NOT_INDEXED,
        "Symbols and callers are not known for the language of",
        foreign,
    )
}

fn may_be_code(file_name: &str) -> bool {
    match file_name.rsplit_once('.') {
        Some((stem, extension)) => {
            !stem.is_empty() && !INERT.iter().any(|it| it.eq_ignore_ascii_case(extension))
        }
        // `LICENSE` and its like.
        None => file_name.contains(char::is_lowercase),
    }
}
