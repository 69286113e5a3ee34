//! Says which uses the change has broken, and what stands against being sure of that.

use proto::text::count;
use proto::{Breakage, SymbolChange};

use super::Graph;
use super::changes::Change;
use super::uses::{Search, Use};
use crate::codebase::FileId;
use crate::languages::Modules;
use crate::outline::{Expression, Kind, Need, Usage};
use crate::resolve::{Basis, DefId};
use crate::word::{Word, names_in, words};

/// Methods that every object of some language has.
const UNIVERSAL: &[Word] = words!(
    Equals GetHashCode ToString clone copy default dup eql equals fmt freeze hash hashCode inspect into name
    respond_to to_owned to_s to_string toString valueOf
);

impl Graph<'_> {
    /// What holds for all uses of a removed symbol.
    pub(super) fn doubt_about_removal(&self, change: &Change, search: &Search) -> Option<&'static str> {
        let (id, rules) = (change.id, self.code.rules(change.id.file));
        let outline = self.code.outline(id.file);
        let definition = &outline[id.def];
        let is_member =
            definition.owner.is_some() || definition.parent.is_some_and(|it| outline[it].kind.has_members());
        let is_special = definition.own_name().starts_with("__") || definition.word == Word::CONSTRUCTOR;
        let now = self.code.in_candidate(&self.code[id.file].path);

        let parent = definition.parent.map(|def| DefId { def, ..id });
        let is_redecorated = |parent: DefId, now: FileId| {
            let twins = self
                .now
                .twins(parent, now)
                .into_iter()
                .filter(|twin| self.now.kind(*twin) == outline[parent.def].kind);
            outline[parent.def].kind.is_type()
                && twins.into_iter().any(|twin| {
                    self.now.with(twin, |it| {
                        it.traits.is_decorated && it.signature != outline[parent.def].signature
                    })
                })
        };
        let is_from_trait = parent.is_some_and(|it| {
            outline[it.def].kind == Kind::Extension && !outline[it.def].supertypes.is_empty()
        });
        // Imports say which namesake is meant. A receiver may be of a subclass, and a linker picks its own.
        let may_be_namesake = if is_member { !rules.is_typed } else { rules.modules == Modules::Namespaces };
        let has_namesake = |file: &FileId| {
            let other = self.code.outline(*file);
            other.named(definition.word).any(|(_, it)| {
                let is_alike = if is_member { it.parent.is_some() } else { it.home == definition.home };
                is_alike
                    && it.kind != Kind::Import
                    && !it.traits.is_local
                    && (is_member || it.traits.is_public)
            })
        };
        let is_misread = |file: FileId| {
            self.code.outline(file).fault.is_some() && self.unexplained(file, id, 1..usize::MAX)
        };
        let edits_dependencies =
            || self.code.subject.files.iter().any(|file| domain::roles::is_manifest(&file.path));
        let doubts = [
            (search.uses.iter().all(|found| found.basis.is_none()), "only its name matches"),
            (definition.traits.is_guarded, "it was defined only under a condition"),
            (
                if is_member {
                    is_special || UNIVERSAL.contains(&definition.word)
                } else {
                    rules.builtins.contains(&definition.word)
                },
                "the language has one of that name",
            ),
            (
                is_from_trait || parent.zip(now).is_some_and(|(parent, now)| is_redecorated(parent, now)),
                "its type may get it from a trait or a decorator",
            ),
            (
                is_member && definition.kind == Kind::Variable && !rules.is_typed,
                "it may be assigned elsewhere",
            ),
            (may_be_namesake && search.files.iter().any(has_namesake), "another definition has that name"),
            (
                may_be_namesake && (search.files_left > 0 || self.code.has_unscanned()),
                "a file that was not searched may define it",
            ),
            (now.is_some_and(is_misread), "its file does not parse"),
            (
                now.is_none() && change.symbol.renamed_to.is_none() && edits_dependencies(),
                "a dependency may now provide it",
            ),
        ];
        let first = doubts.into_iter().find(|(holds, _)| *holds).map(|(_, doubt)| doubt);
        first.or_else(|| {
            self.is_named_by_new_text(id, search)
                .then_some("the change names it in a string or a macro, which may define it")
        })
    }

    fn is_named_by_new_text(&self, removed: DefId, search: &Search) -> bool {
        let files = self.code.subject.files;
        let changed = search.files.iter().filter_map(|file| {
            Some((*file, &files[files.binary_search_by(|it| it.path.cmp(&self.code[*file].path)).ok()?]))
        });
        let added = |file: &proto::ChangedFile| {
            file.hunks
                .iter()
                .flat_map(|hunk| hunk.candidate_line..hunk.candidate_line + hunk.added)
                .collect::<Vec<_>>()
        };
        changed.into_iter().any(|(file, change)| self.unexplained(file, removed, added(change)))
    }

    /// Whether one of these lines, in order, has the name in code that the outline knows nothing of.
    fn unexplained(&self, file: FileId, named: DefId, lines: impl IntoIterator<Item = usize>) -> bool {
        let (name, word) = self.now.with(named, |it| (it.own_name().to_owned(), it.word));
        let (source, outline) = (self.code.text(file), self.code.outline(file));
        let texts: Vec<&str> = source.lines().collect();
        let mut lines =
            lines.into_iter().map_while(|line| Some((line as u32, texts.get(line - 1)?.trim_start())));
        lines.any(|(line, text)| {
            names_in(text).any(|it| it == name)
                && !["//", "/*", "* ", "# "].iter().any(|comment| text.starts_with(comment))
                && !outline.references_to(word).iter().any(|it| it.line == line)
                && !outline.named(word).any(|(_, it)| it.line == line)
        })
    }

    pub(super) fn use_of_removed(
        &self,
        change: &Change,
        found: &Use,
        doubt: Option<&'static str>,
    ) -> Option<Breakage> {
        let basis = found.basis?;
        let meaning = self.now.value(found.file, found.reference.expression);
        let outline = self.code.outline(found.file);
        let is_bare = matches!(outline[found.reference.expression], Expression::Name(..));
        let gained_import = || {
            let before = self.code.earlier(found.file).map(|earlier| self.code.outline(earlier));
            let mut broad = outline.imports.iter().filter(|it| it.is_wildcard || it.text.starts_with('<'));
            before.is_some_and(|before| {
                broad.any(|import| before.imports.iter().all(|it| it.text != import.text))
            })
        };
        let is_loose_read = found.reference.usage == Usage::Read
            && is_bare
            && change.symbol.symbol.id.path != self.code[found.file].path;
        let doubts = [
            (
                meaning.is_empty() || meaning.iter().any(|it| it.value.is_own()),
                "something that the index cannot see may provide it",
            ),
            (is_bare && gained_import(), "a new import may provide it"),
            (is_loose_read && outline.fault.is_some(), "this file does not parse"),
        ];
        let own = doubts.into_iter().find(|(holds, _)| *holds).map(|(_, doubt)| doubt);
        let doubt = doubt.or(doubt_about_use(found, basis)).or(own);
        Some(Breakage { cause: "it no longer exists".into(), doubt: doubt.map(Into::into) })
    }

    /// A call whose number of arguments fitted the old signature, and fits no longer.
    pub(super) fn misfit(&self, change: &Change, found: &Use) -> Option<Breakage> {
        let (Usage::Call(Some(arguments)), SymbolChange::SignatureChanged) =
            (found.reference.usage, change.symbol.change)
        else {
            return None;
        };
        let (basis, earlier) = (found.basis.filter(|basis| *basis != Basis::Override)?, change.earlier?);
        let called = self.now.targets(found.file, &found.reference);
        let mut functions =
            called.iter().filter(|it| it.definition().is_some_and(|id| self.now.kind(id).is_callable()));
        let fitted =
            self.now.with(earlier, |old| old.accepts(arguments, false) || old.accepts(arguments, true));
        if !fitted
            || !self.now.kind(change.id).is_callable()
            || functions.any(|it| self.now.accepts(*it, arguments))
        {
            return None;
        }
        let (takes, is_decorated) = self.now.with(change.id, |new| {
            let with = |need| new.parameters.iter().filter(|it| it.need == need).count();
            let takes = match (with(Need::Required), with(Need::Optional), with(Need::Rest)) {
                (least, _, 1..) => format!("at least {least}"),
                (least, 0, _) => least.to_string(),
                (least, optional, _) => format!("{least} to {}", least + optional),
            };
            (takes, new.traits.is_decorated)
        });
        let language = |file: FileId| self.code[file].language.map(|language| language.name);
        let rules = self.code.rules(change.id.file);
        let is_open = self.now.owners(change.id).into_iter().any(|owner| self.now.lineage(owner).is_open);
        let doubts = [
            (is_decorated && !rules.is_typed, "a decorator may supply arguments"),
            (language(change.id.file) == Some("C++"), "a declaration may give default arguments"),
            (language(found.file) == Some("JavaScript"), "JavaScript checks no arguments"),
            (rules.has_overloads() && is_open, "an outside supertype may overload it"),
            (self.code.outline(change.id.file).fault.is_some(), "its file does not parse"),
        ];
        let doubt = doubt_about_use(found, basis)
            .or(doubts.into_iter().find(|(holds, _)| *holds).map(|(_, doubt)| doubt));
        let cause = format!("it is given {}, and takes {takes}", count(arguments.into(), "argument"));
        Some(Breakage { cause, doubt: doubt.map(Into::into) })
    }
}

fn doubt_about_use(found: &Use, basis: Basis) -> Option<&'static str> {
    match basis {
        _ if found.reference.is_guarded => Some("the code expects that it may fail"),
        Basis::Override | Basis::Element => Some("the receiver's type is inferred"),
        _ => found.is_one_of_several.then_some("another definition may be meant"),
    }
}
