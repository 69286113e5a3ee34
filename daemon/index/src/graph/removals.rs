//! Says what stands against being sure that a use of a removed symbol is broken.

use proto::{Breakage, ChangedFile, RepoPath};

use super::Graph;
use super::changes::Change;
use super::signatures::{doubt_about_use, first_that_holds};
use super::uses::{Search, Use};
use crate::codebase::FileId;
use crate::languages::Modules;
use crate::outline::{Expression, Kind, Usage};
use crate::resolve::{Basis, DefId, Found};
use crate::word::{Word, names_in, words};

/// Methods that every object of some language has, or that a common supertype gives.
const UNIVERSAL: &[Word] = words!(
    Equals GetHashCode Lock RLock RUnlock ToString Unlock clamp clone copy default dup equals fmt freeze ge gt
    hash hashCode inspect into le lt max min ne register to_owned to_s to_string toString valueOf
);

/// What is known of a removed symbol, whichever use is judged.
pub struct Removal {
    doubt: Option<&'static str>,
    is_member: bool,
    is_file_gone: bool,
    /// The remaining members of that name, in any type.
    namesakes: Vec<DefId>,
}

impl Graph<'_> {
    pub(super) fn removal(&self, change: &Change, search: &Search) -> Removal {
        let (id, rules) = (change.id, self.code.rules(change.id.file));
        let outline = self.code.outline(id.file);
        let definition = &outline[id.def];
        let parent = definition.parent.map(|parent| &outline[parent]);
        let is_member = definition.owner.is_some() || parent.is_some_and(|it| it.kind.has_members());
        let now = self.code.in_candidate(&self.code[id.file].path);

        let mut namesakes = Vec::new();
        for &file in &search.files {
            let other = self.code.outline(file);
            let alike = other.named(definition.word).filter(|(_, it)| {
                let is_alike = if is_member {
                    it.parent.is_some()
                } else {
                    it.home == definition.home && it.traits.is_public
                };
                is_alike && it.kind != Kind::Import && !it.traits.is_local
            });
            namesakes.extend(alike.map(|(def, _)| DefId { file, def }));
        }
        // Imports say which namesake is meant, whereas a linker or an autoloader picks its own.
        let is_global = !is_member && rules.modules == Modules::Namespaces;
        let is_cut_short = search.files_left > 0 || self.code.has_unscanned();
        let is_special = definition.own_name().starts_with("__") || definition.word == Word::CONSTRUCTOR;
        let is_of_trait =
            |it: &DefId| self.now.owners(*it).iter().any(|owner| self.now.kind(*owner) == Kind::Interface);
        let is_from_trait = parent.is_some_and(|it| it.kind == Kind::Extension && !it.supertypes.is_empty())
            || (rules.modules == Modules::Cargo && namesakes.iter().any(is_of_trait));
        let is_misread = |file: FileId| {
            self.code.outline(file).fault.is_some() && self.unexplained(file, id, 1..usize::MAX)
        };

        let is_relocated = || {
            self.adds_line(
                |path| path.as_bytes().ends_with(b".rs"),
                |line| line.contains("path = \"") || line.contains("#[path"),
            )
        };

        let doubt = first_that_holds([
            (now.is_none() && rules.modules == Modules::Cargo && is_relocated(), "`#[path]` may lead to it"),
            (definition.traits.is_guarded, "it was defined only under a condition"),
            (is_member && (is_special || UNIVERSAL.contains(&definition.word)), "the language may supply it"),
            (is_from_trait, "a trait may supply it"),
            (now.is_some_and(|now| self.is_redecorated(id, now)), "a decorator of its type may supply it"),
            (
                is_member && definition.kind == Kind::Variable && !rules.is_typed,
                "it may be assigned elsewhere",
            ),
            (is_global && !namesakes.is_empty(), "another definition has that name"),
            (
                is_cut_short && (is_global || (is_member && !rules.is_typed)),
                "a file that was not searched may define it",
            ),
            (now.is_some_and(is_misread), "its file does not parse"),
            (now.is_none() && self.is_now_a_dependency(id.file), "a new dependency may supply it"),
            (
                self.is_named_by_new_text(id, search),
                "the change names it in a string or a macro, which may define it",
            ),
        ]);
        Removal { doubt, is_member, is_file_gone: now.is_none(), namesakes }
    }

    pub(super) fn use_of_removed(&self, change: &Change, found: &Use, removal: &Removal) -> Option<Breakage> {
        let (basis, file, reference) = (found.basis?, found.file, &found.reference);
        let (outline, rules) = (self.code.outline(file), self.code.rules(file));
        let is_bare = matches!(outline[reference.expression], Expression::Name(..));

        let meaning = self.now.value(file, reference.expression);
        // Other overloads remain, and the call fits none of them. C++ keeps default arguments in declarations.
        let is_spare = |it: &Found| {
            let is_counted =
                matches!(reference.usage, Usage::Call(Some(arguments)) if !self.now.accepts(*it, arguments));
            is_counted && self.code[change.id.file].language.is_some_and(|language| language.name != "C++")
        };
        let is_open = || self.now.owners(change.id).iter().any(|owner| self.now.lineage(*owner).is_open);
        let is_unseen = match meaning.iter().any(|it| it.value.is_own()) {
            true => !meaning.iter().all(is_spare) || is_open(),
            false => meaning.is_empty() && (removal.is_member || !removal.is_file_gone),
        };
        // Nothing checks that the receiver is not of a subclass, or that `self` has no other base.
        let is_on_self = basis <= Basis::Inheritance;
        let is_in_subclass = |namesake: &DefId| {
            let owners = self.with_removed.owners(change.id);
            self.now
                .owners(*namesake)
                .iter()
                .any(|sub| owners.iter().any(|owner| self.now.may_be(*owner, *sub)))
        };
        let may_be_namesake = !rules.is_typed
            && removal.is_member
            && basis != Basis::Constructor
            && removal.namesakes.iter().any(|namesake| is_on_self || is_in_subclass(namesake));

        let doubt = removal.doubt.or(doubt_about_use(found, basis)).or(first_that_holds([
            (is_unseen, "something that the index cannot see may supply it"),
            (may_be_namesake, "another type has a member of that name"),
            (
                is_bare
                    && rules.builtins.contains(&reference.word)
                    && outline.named(reference.word).next().is_none(),
                "the language has one of that name",
            ),
            (is_bare && self.gained_broad_import(file), "a new import may supply it"),
            (
                is_bare && reference.usage == Usage::Read && outline.fault.is_some(),
                "this file does not parse",
            ),
        ]));
        Some(Breakage { cause: "it no longer exists".into(), doubt: doubt.map(Into::into) })
    }

    /// Whether a type still stands, and now has no body for a method that it must define.
    pub(super) fn is_left_without(&self, owner: DefId, required: DefId) -> bool {
        let (word, is_required) = self.now.with(required, |it| (it.word, it.traits.is_abstract));
        let file = self.code.later(owner.file).filter(|_| is_required && self.code.is_live(required.file));
        file.into_iter()
            .flat_map(|file| self.now.twins(owner, file))
            .filter(|it| self.now.kind(*it) == Kind::Type)
            .any(|now| {
                let types = self.now.lineage(now).types.into_iter();
                let members: Vec<DefId> = types.flat_map(|it| self.now.own_members(it, word)).collect();
                members.iter().all(|member| self.now.with(*member, |it| it.traits.is_abstract))
                    && (members.contains(&required) || self.code.rules(owner.file).modules == Modules::Go)
            })
    }

    /// Whether the type that held a removed member has other decorators now.
    fn is_redecorated(&self, member: DefId, now: FileId) -> bool {
        let Some(def) = self.now.with(member, |it| it.parent) else { return false };
        let (kind, signature) = self.now.with(DefId { def, ..member }, |it| (it.kind, it.signature));
        let differs = |twin| {
            self.now.with(twin, |it| it.kind == kind && it.traits.is_decorated && it.signature != signature)
        };
        kind.is_type() && self.now.twins(DefId { def, ..member }, now).into_iter().any(differs)
    }

    fn gained_broad_import(&self, file: FileId) -> bool {
        let Some(before) = self.code.earlier(file).map(|earlier| self.code.outline(earlier)) else {
            return false;
        };
        let outline = self.code.outline(file);
        let mut broad = outline.imports.iter().filter(|it| it.is_wildcard || it.text.starts_with('<'));
        broad.any(|import| before.imports.iter().all(|it| it.text != import.text))
    }

    /// Whether a manifest gained a line that names a deleted file, or a folder above it.
    fn is_now_a_dependency(&self, deleted: FileId) -> bool {
        let path = self.code[deleted].path.text().to_lowercase();
        let parts: Vec<&str> = names_in(path.rsplit_once('.').map_or(&*path, |(plain, _)| plain)).collect();
        self.adds_line(domain::purpose::is_manifest, |line| {
            names_in(line).any(|name| parts.contains(&&*name.to_lowercase()))
        })
    }

    fn adds_line(&self, is_file: impl Fn(&RepoPath) -> bool, is_line: impl Fn(&str) -> bool) -> bool {
        self.code.subject.files.iter().filter(|file| is_file(&file.path)).any(|file| {
            let text = file.candidate.as_ref().map(|it| self.code.text_of(&it.object_id)).unwrap_or_default();
            let lines: Vec<&str> = text.lines().collect();
            added_lines(file).filter_map(|line| lines.get(line - 1)).any(|line| is_line(line))
        })
    }

    fn is_named_by_new_text(&self, removed: DefId, search: &Search) -> bool {
        let is_named_in = |file: &FileId| {
            self.code
                .change_of(*file)
                .is_some_and(|change| self.unexplained(*file, removed, added_lines(change)))
        };
        search.files.iter().any(is_named_in)
    }

    /// Whether one of these lines, in order, has the name in code that the outline knows nothing of.
    fn unexplained(&self, file: FileId, named: DefId, lines: impl Iterator<Item = usize>) -> bool {
        let (name, word) = self.now.with(named, |it| (it.own_name().to_owned(), it.word));
        let (source, outline) = (self.code.text(file), self.code.outline(file));
        let texts: Vec<&str> = source.lines().collect();
        let mut lines = lines.map_while(|line| Some((line as u32, texts.get(line - 1)?.trim_start())));
        lines.any(|(line, text)| {
            names_in(text).any(|it| Some(it) == names_in(&name).next())
                && !is_prose(text)
                && !outline.references_to(word).iter().any(|it| it.line == line)
                && !outline.named(word).any(|(_, it)| it.line == line)
        })
    }
}

fn added_lines(file: &ChangedFile) -> impl Iterator<Item = usize> {
    file.hunks.iter().flat_map(|hunk| hunk.candidate_line..hunk.candidate_line + hunk.added)
}

/// A comment, or a sentence of a docstring.
fn is_prose(line: &str) -> bool {
    ["//", "/*", "* ", "# ", "\"\"\"", "'''"].iter().any(|start| line.starts_with(start))
        || (line.trim_end().ends_with('.') && !line.contains(['=', '(']))
}
